/* SPDX-License-Identifier: GPL-2.0-only */
/* The parts of the kernel's types that bpf/ uses. CO-RE finds their offsets at load time. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct bpf_map {
	__u32 max_entries;
};

struct signal_struct {
	atomic_t live;
};

struct thread_struct {
	unsigned long fsbase, features;
};

struct list_head {
	struct list_head *next;
};

struct arch_uprobe {
	const void *ops;
};

struct uprobe {
	struct list_head consumers;
	long long offset;
	struct arch_uprobe arch;
};

struct mm_struct {
	int map_count;
	unsigned long start_code, end_code, start_stack;
};

struct uprobe_task {
	unsigned long vaddr, xol_vaddr;
	struct uprobe *active_uprobe;
	struct arch_uprobe *auprobe;
};

struct upid {
	int nr;
	void *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct task_struct {
	void *stack;
	unsigned int flags;
	int pid, tgid;
	struct pid *thread_pid;
	struct task_struct *group_leader;
	char comm[16];
	struct task_struct *real_parent;
	struct signal_struct *signal;
	struct mm_struct *mm;
	struct uprobe_task *utask;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct thread;
};

struct pt_regs {
	unsigned long orig_ax;
};

#pragma clang attribute pop
