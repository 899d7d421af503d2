/* SPDX-License-Identifier: GPL-2.0-only */
/* The maps and variables of the BPF programs. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "marks.h"
#include "sighting.h"

const volatile struct rules rules;
const volatile struct settings settings;
struct shared shared;
__u64 globals[MAX_GLOBALS];

/*
 * A hash, not task storage: the recorder must reach a sleeping thread's windows by its id. A thread
 * is added when it first needs a window or a variable.
 */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u32);
	__type(value, struct thread);
} threads SEC(".maps");

/* The ids of the target's processes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, __u32);
	__type(value, __u32);
} targets SEC(".maps");

/* The id of the made-up thread that holds the windows of each parked strand. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_THREADS);
	__type(key, struct strand);
	__type(value, __u32);
} parked SEC(".maps");

/* The same for each request: by its process and key, and by its key alone. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 2 * MAX_REQUESTS);
	__type(key, struct strand);
	__type(value, __u32);
} keys SEC(".maps");

/* Of struct bell. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16384);
} doorbell SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} target_cgroup SEC(".maps");

struct cpu_state {
	__u32 traced_tid; /* or 0 */
	bool wants_timer, lost_sample;
	__u64 tick_ns; /* that the timer is set for, or was last */
	__u32 resumed_tid; /* whose stack the next self-interrupt is to copy, or 0 */
	__u32 displaced_tid; /* the last of the target to be preempted here, until it is back */
	__u64 displaced_ns;
	__u64 witnessed_ns; /* of the last STACK_WITNESS */
	__u64 copies_paid_ns; /* see witness_may_copy() */
	/* The kernel's frames, as the traced thread leaves the CPU. */
	__s64 leaving_size;
	__u64 leaving[KERNEL_FRAMES_MAX];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpus SEC(".maps");

struct stack_ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
};

/* The recorder makes one for each CPU, and after those, one more for the sightings of each. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, struct stack_ring);
} stack_rings SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, __u32);
	__type(value, __u32);
} trace_events SEC(".maps"), mark_events SEC(".maps");

static struct thread blank_thread;

int id_in_namespace(__u64 pid);

static __always_inline struct cpu_state *cpu_here(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&cpus, &zero);
}

static __always_inline struct cpu_counts *counts_here(void)
{
	__u64 number = bpf_get_smp_processor_id();

	barrier_var(number);
	return &shared.cpus[number % CPU_SLOTS];
}

/* The number of the kernel's struct pid at @pid in the recorder's namespace, or 0 outside that. */
__noinline int id_in_namespace(__u64 pid)
{
	struct {
		int nr;
		__u64 ns;
	} upid = { 0 };

	bpf_probe_read_kernel(&upid.nr, sizeof(upid.nr), &((struct pid *)pid)->level);
	if ((__u32)upid.nr < shared.pid_level)
		return 0;
	bpf_probe_read_kernel(&upid, sizeof(upid),
			      (void *)((struct pid *)pid)->numbers +
				      shared.pid_level * sizeof(upid));
	return upid.ns == shared.pid_namespace ? upid.nr : 0;
}

static __always_inline __u64 pointer_at(const void *address)
{
	__u64 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), address);
	return value;
}

/* For each pointer of a task that is followed plainly, the verifier searches all of BTF. */
#define FOLLOW(pointer) ((typeof(pointer))pointer_at(&(pointer)))

static __always_inline bool has_live_threads(struct task_struct *task)
{
	return (__u32)pointer_at(&FOLLOW(task->signal)->live);
}

static __always_inline __u32 tid_of(struct task_struct *task)
{
	return settings.in_pid_namespace ? id_in_namespace(pointer_at(&task->thread_pid)) :
					   task->pid;
}

static __always_inline __u32 pid_of(struct task_struct *task)
{
	return settings.in_pid_namespace ?
		       id_in_namespace(pointer_at(&FOLLOW(task->group_leader)->thread_pid)) :
		       task->tgid;
}

/* As bpf_get_current_pid_tgid(). */
static __always_inline __u64 current_ids(void)
{
	if (!settings.in_pid_namespace)
		return bpf_get_current_pid_tgid();

	struct task_struct *task = bpf_get_current_task_btf();

	return (__u64)pid_of(task) << 32 | tid_of(task);
}

static __always_inline void *stack_ring_here(void)
{
	__u32 number = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&stack_rings, &number);
}

static __always_inline void *sighting_ring_here(void)
{
	__u32 number = settings.cpus_len + bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&stack_rings, &number);
}

static __always_inline struct thread *thread_find(__u32 tid)
{
	return bpf_map_lookup_elem(&threads, &tid);
}

/* Returns NULL when the map is full. */
static __always_inline struct thread *thread_get(__u32 pid, __u32 tid)
{
	struct thread *thread = thread_find(tid);

	if (thread)
		return thread;
	bpf_map_update_elem(&threads, &tid, &blank_thread, BPF_NOEXIST);
	thread = thread_find(tid);
	if (thread) {
		thread->pid = pid;
		thread->tid = tid;
	}
	return thread;
}

static __always_inline bool thread_is_traced(const struct thread *thread)
{
	return thread && (thread->open & ~thread->overdue);
}

/* Fails in a program that has interrupted another on the same thread. */
static __always_inline bool thread_try_lock(struct thread *thread)
{
	return !__sync_lock_test_and_set(&thread->busy, 1);
}

static __always_inline void thread_unlock(struct thread *thread)
{
	barrier();
	*(volatile __u64 *)&thread->busy = 0;
}

static __always_inline bool is_target(__u32 pid)
{
	if (settings.scope == SCOPE_ALL)
		return pid && pid != settings.recorder_pid;
	/* Most hits come from the root, and are spared the lookup. */
	return (pid && pid == settings.only_root_pid) || bpf_map_lookup_elem(&targets, &pid);
}

int adopt_current(__u32 pid);

/*
 * The kernel skips the program that follows forks while a preempted run of it holds the CPU.
 * Global, so that the verifier goes through it only once.
 */
__noinline int adopt_current(__u32 pid)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (pid == settings.recorder_pid || !is_target(pid_of(task->real_parent)))
		return false;
	return has_live_threads(task) && !bpf_map_update_elem(&targets, &pid, &pid, BPF_ANY);
}

/* The kernel tells only the current task's cgroup, so this keeps the answer for is_target(). */
static __always_inline bool current_is_target(__u32 pid)
{
	if (settings.scope == SCOPE_ALL)
		return is_target(pid);
	if (settings.scope == SCOPE_PROCESSES)
		return is_target(pid) || adopt_current(pid);

	bool inside = pid && pid != settings.recorder_pid &&
		      bpf_current_task_under_cgroup(&target_cgroup, 0) == 1;

	if (inside == is_target(pid))
		return inside;
	if (inside)
		bpf_map_update_elem(&targets, &pid, &pid, BPF_ANY);
	else
		bpf_map_delete_elem(&targets, &pid);
	return inside;
}
