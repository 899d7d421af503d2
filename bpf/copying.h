/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sees a program put a copy of its code in the place of the original, as loaders do for huge pages.
 * The copy has our breakpoints, which the kernel no longer knows, and which would kill it. So it is
 * stopped as that system call returns, until the recorder has taken them out.
 *
 * A probe on system calls would slow them all. So this runs at TLB flushes, which the calls that
 * matter here must cause.
 */
#pragma once

#include <asm/unistd_64.h>

#include "expr.h"

#define TLB_LOCAL_SHOOTDOWN 2
#define TLB_LOCAL_MM_SHOOTDOWN 3
#define PROT_EXEC 4
#define MAP_FIXED 0x10
#define MAP_ANONYMOUS 0x20
#define MREMAP_FIXED 2
#define SIGSTOP 19

/* By pid, an enum copying. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, __u32);
} copiers SEC(".maps");

static __always_inline bool is_in_program(struct task_struct *task, __u64 start, __u64 size)
{
	struct mm_struct *mm = FOLLOW(task->mm);

	return start < pointer_at(&mm->end_code) && start + size > pointer_at(&mm->start_code);
}

int is_in_library(__u64 start, __u64 size);

/* Global, so that the verifier goes through the loop only once. */
__noinline int is_in_library(__u64 start, __u64 size)
{
	for (int i = 0; i < PROBED_RANGES; i++) {
		const struct probed_range *range = &shared.probed_ranges[i];

		/* Both differences are negative if the two overlap. */
		if ((__s64)((start - range->end) & (range->start - start - size)) < 0)
			return true;
	}
	return false;
}

static __always_inline bool is_probed(struct task_struct *task, __u64 start, __u64 size)
{
	return is_in_library(start, size) || is_in_program(task, start, size);
}

/* A library that is being mapped causes a flush when the kernel writes breakpoints into it. */
static __always_inline void remember_library(struct task_struct *task, __u64 start, __u64 size)
{
	if (!is_probed(task, start, size))
		shared.probed_ranges[__sync_fetch_and_add(&shared.probed_ranges_len, 1) %
				     PROBED_RANGES] = (struct probed_range){ start, start + size };
}

/* The process's enum copying after the current system call. */
static __always_inline __u32 copying_now(struct task_struct *task, const __u64 *regs, __u32 before)
{
	__u64 start = regs[PT_DI], size = regs[PT_SI], flags = regs[PT_R10];
	bool executes = regs[PT_DX] & PROT_EXEC;

	switch (regs[PT_ORIG_AX]) {
	case __NR_mremap:
		return (flags & MREMAP_FIXED) && is_probed(task, regs[PT_R8], regs[PT_DX]) ?
			       COPYING_STOPPED :
			       before;
	case __NR_munmap:
		return is_in_program(task, start, size) ? COPYING_BEGUN : before;
	case __NR_mmap:
		if (!(flags & MAP_FIXED))
			return before;
		if (!(flags & MAP_ANONYMOUS) && !is_in_program(task, start, size)) {
			if (executes)
				remember_library(task, start, size);
			return before;
		}
		if (!is_probed(task, start, size))
			return before;
		return executes ? COPYING_STOPPED : COPYING_BEGUN;
	default:
		return before && executes && is_probed(task, start, size) ? COPYING_STOPPED :
									    before;
	}
}

static __always_inline void watch_copying(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 regs[PT_REGS], saved = bpf_task_pt_regs(task), call = load(saved + PT_ORIG_AX * 8, 8);
	struct bell bell = { pid_of(task), tid_of(task) };

	if ((call != __NR_mmap && call != __NR_munmap && call != __NR_mremap &&
	     call != __NR_mprotect && call != __NR_pkey_mprotect) ||
	    shared.phase != PHASE_RECORDING || !current_is_target(bell.pid))
		return;
	bpf_probe_read_kernel(regs, sizeof(regs), (void *)saved);

	__u32 *known = bpf_map_lookup_elem(&copiers, &bell.pid), before = known ? *known : 0;
	__u32 now = before == COPYING_STOPPED ? before : copying_now(task, regs, before);

	if (now == before || bpf_map_update_elem(&copiers, &bell.pid, &now, BPF_ANY))
		return;
	if (now == COPYING_STOPPED &&
	    !bpf_ringbuf_output(&doorbell, &bell, sizeof(bell), BPF_RB_FORCE_WAKEUP))
		bpf_send_signal(SIGSTOP);
}
