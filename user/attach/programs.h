/* SPDX-License-Identifier: GPL-2.0-only */
/* The loaded BPF programs: their maps, their shared state, and requests to them. */
#pragma once

#include <bpf/libbpf.h>

#include "attach/target.h"
#include "probe/plan.h"

struct programs {
	struct ptsnap_bpf *skeleton;
	struct settings settings;
	/* BPF changes this while we read it. */
	volatile struct shared *shared;
	bool multi, kprobe_multi;
	u32 cpus_len; /* of possible CPUs */
};

/* Which of the optional programs to load. */
struct program_needs {
	bool kprobes, uprobes, stack_switches, tracepoints, ticks, finishes;
	bool watches, kernel_watches;
	bool multi; /* those of uprobes are for uprobe-multi links */
};

/* Loads the programs, and attaches those that follow threads. Reports its errors. */
int programs_new(const struct rules *rules, const struct settings *settings,
		 struct program_needs needs, struct programs **out);
void programs_free(struct programs *programs);
DEFINE_AUTO(programs_free)

const struct hook *programs_hook(const struct programs *programs, u32 hook);
/* The program that runs the hook of @attachment, unless that is a signal or manual. */
struct bpf_program *programs_for(const struct programs *programs,
				 const struct attachment *attachment);
/* Tells them of a uprobe that fires with @cookie. */
int programs_add_site(struct programs *programs, u64 cookie, const struct uprobe_site *site);
/* Sets all the script's variables to 0. */
void programs_reset_variables(struct programs *programs);

/* Tells the programs which processes, or which cgroup, the target is. */
int programs_set_target(struct programs *programs, const struct target *target);
/* As target_each_thread(), for the processes that they have followed, orphans included. */
int programs_each_thread(const struct programs *programs, int (*visit)(void *context, pid_t tid),
			 void *context);
/* Give them the event that takes a CPU's marks, and the one that the kfuncs switch. -1 clears. */
int programs_set_mark_event(struct programs *programs, int cpu, int fd);
int programs_set_trace_event(struct programs *programs, int cpu, int fd);
/*
 * Gives each of @cpus its ring of stacks; until then, no mark is written there. A number plus
 * `cpus_len` stands for that CPU's ring of sightings.
 */
int programs_set_stack_rings(struct programs *programs, const u32 *cpus, const int *fds, u32 len);

/* The ring buffer of struct bell. */
int programs_doorbell_fd(const struct programs *programs);
/* The ring buffer that asks for programs_rouse(). */
int programs_rousings_fd(const struct programs *programs);
/* Has @cpu sample its thread from now on, if that is the target's and a window waits. */
void programs_rouse(struct programs *programs, int cpu);
/* Whether @cpu is running the target. It is known for look-backs, manual windows and wakers. */
bool programs_run_target(const struct programs *programs, u32 cpu);
/* The kernel's function at @vaddr. The name lasts until the next call. */
const char *programs_name_kernel_code(struct programs *programs, u64 vaddr);
/* Says that process @pid, which was stopped as it copied its code, is about to go on. */
void programs_release_copier(struct programs *programs, u32 pid);

/* Sets the gate of @cpu as the thread that runs there needs it. An offline CPU is passed over. */
void programs_sync(struct programs *programs, int cpu);
/* Ends @windows of thread @tid, unless it moves between CPUs meanwhile. Says if it had any. */
bool programs_end_windows(struct programs *programs, u32 tid, u32 windows, enum mark_end end);
/* The same for every thread. */
bool programs_end_all_windows(struct programs *programs, u32 windows, enum mark_end end);

/* How often the kernel has skipped a probe's program, in any process, as BPF was running. */
u64 programs_count_misses(const struct programs *programs);
/* Has deadlines checked while thread @tid and its descendants run or, if that is -1, on @cpu. */
int programs_tick(struct programs *programs, u64 period_ns, pid_t tid, int cpu,
		  struct bpf_link **out);
