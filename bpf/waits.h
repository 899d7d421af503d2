/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the recorder who leaves a CPU, who comes back and who wakes whom, while windows wait. */
#pragma once

#include "timer.h"

/* Who ran instead of a preempted thread is followed for this long. */
#define DISPLACEMENT_MAX_NS 1000000000
#define KERNEL_STACK_SIZE (16 << 10)
#define KERNEL_THREAD 0x00200000 /* PF_KTHREAD */
#define GO_M_OFF 48 /* of `m` in Go's struct g */

int wait_begin(struct thread *thread, __u64 now_ns);
int witness_goroutine(struct hit *hit, __u64 now_ns);

__noinline int wait_begin(struct thread *thread, __u64 now_ns)
{
	struct cpu_state *cpu = cpu_here();

	if (!cpu || !thread || !thread_is_traced(thread) ||
	    __sync_lock_test_and_set(&thread->is_waiter, 1))
		return 0;

	bool is_first = !__sync_fetch_and_add(&shared.waiters, 1);

	if (is_first)
		shared.waits_since_ns = now_ns;
	/* The other CPUs' timers have stopped, or slowed down. */
	if (is_first ||
	    (__s64)(now_ns - shared.last_wait_ns) > WITNESS_GAP_MIN_NS * WITNESS_GAP_PARTS) {
		shared.rouse_ns = now_ns;
		timer_request(cpu, now_ns + LONG_ABSENCE_NS);
	}
	shared.last_wait_ns = now_ns;
	return 0;
}

static __always_inline void wait_end(struct thread *thread)
{
	if (thread && thread->is_waiter && __sync_lock_test_and_set(&thread->is_waiter, 0))
		__sync_fetch_and_add(&shared.waiters, -1);
}

/* A look-back may turn out to need any wait, so there the target is always a witness. */
static __always_inline bool is_witness(__u32 pid)
{
	return (shared.waiters || settings.looks_back) && is_target(pid);
}

/* Begins a sighting of the current thread, which the caller submits. @size is a constant. */
static __always_inline struct sighting *sighting_reserve(__u32 kind, __u64 now_ns, __u32 size)
{
	void *ring = sighting_ring_here();
	struct sighting *sighting = ring ? bpf_ringbuf_reserve(ring, size, 0) : NULL;
	__u64 id = current_ids();

	if (!sighting) {
		count_lost_sighting();
		return NULL;
	}
	__builtin_memset(sighting, 0, sizeof(*sighting));
	sighting->time_ns = now_ns;
	sighting->pid = id >> 32;
	sighting->tid = id;
	sighting->kind = kind;
	bpf_get_current_comm(sighting->comm, sizeof(sighting->comm));
	return sighting;
}

static __always_inline __s16 syscall_of(struct task_struct *task)
{
	long number = ((struct pt_regs *)bpf_task_pt_regs(task))->orig_ax;

	return number == (__s16)number && FOLLOW(task->mm) ? number : -1;
}

static __always_inline __u8 follow_displacement(struct cpu_state *cpu, __u32 displaced_tid,
						__u32 next_tid, __u64 now_ns)
{
	if (displaced_tid) {
		cpu->displaced_tid = displaced_tid;
		cpu->displaced_ns = now_ns;
	} else if (!cpu->displaced_tid) {
		return 0;
	}
	if (next_tid == cpu->displaced_tid || now_ns - cpu->displaced_ns > DISPLACEMENT_MAX_NS)
		cpu->displaced_tid = 0;
	return SIGHTING_OF_CPU;
}

/* @flags has SIGHTING_PREEMPTED, and says which of the two threads have windows. */
static __noinline void witness_switch(struct task_struct *prev, struct task_struct *next,
				      __u32 flags, __u64 now_ns)
{
	struct cpu_state *cpu = cpu_here();

	if (!cpu)
		return;
	flags |= is_witness(pid_of(prev)) * SIGHTING_OF_THIS;
	flags |= is_witness(pid_of(next)) * SIGHTING_OF_OTHER;
	flags |= follow_displacement(
		cpu, (flags & SIGHTING_PREEMPTED) && (flags & SIGHTING_OF_THIS) ? tid_of(prev) : 0,
		tid_of(next), now_ns);
	if (flags <= SIGHTING_PREEMPTED)
		return;
	if (flags & SIGHTING_OF_THIS)
		*left_ns_of(tid_of(prev)) = now_ns;

	struct sighting *sighting = sighting_reserve(SIGHTING_SWITCH, now_ns, sizeof(*sighting));

	if (!sighting)
		return;
	sighting->flags = flags;
	sighting->other_tid = tid_of(next);
	sighting->other_pid = pid_of(next);
	sighting->syscall = syscall_of(prev);
	sighting->other_syscall = syscall_of(next);
	bpf_probe_read_kernel(sighting->comm, sizeof(sighting->comm), next->comm);
	bpf_ringbuf_submit(sighting, BPF_RB_NO_WAKEUP);
}

/* The memory of @next is not yet mapped, so an interrupt after the switch copies its stack. */
static __noinline void witness_arrival(struct task_struct *next, __u64 now_ns)
{
	struct cpu_state *cpu = cpu_here();

	if (!cpu || !shared.waiters || !is_target(pid_of(next)))
		return;
	timer_request(cpu, witness_due_ns(cpu, now_ns));
	/* Many short sleeps add up too, and a few of their stacks stand for the rest. */
	if ((was_long_absent(tid_of(next), now_ns) ||
	     (waits_are_long(now_ns) && now_ns > cpu->copies_paid_ns + WITNESS_GAP_MIN_NS)) &&
	    witness_may_copy(cpu, now_ns)) {
		cpu->resumed_tid = tid_of(next);
		interrupt_self();
	}
}

/* An interrupt runs on a stack of its own, unless it came from user space. */
static __always_inline bool is_on_other_stack(void *ctx, struct task_struct *task)
{
	return pointer_at(&ctx) - pointer_at(&task->stack) >= 2 * KERNEL_STACK_SIZE;
}

static __always_inline void witness_wake(void *ctx, struct task_struct *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = cpu_here();
	__u32 woken_tid = tid_of(woken), flags = 0;
	struct sighting *sighting;

	if (!cpu || !(thread_is_traced(thread_find(woken_tid)) || is_witness(pid_of(woken))))
		return;

	__u64 now_ns = bpf_ktime_get_ns();

	if (is_on_other_stack(ctx, task))
		flags |= SIGHTING_IN_INTERRUPT;
	if (was_long_absent(woken_tid, now_ns) && syscall_of(task) >= 0 &&
	    is_target(pid_of(task)) && witness_may_copy(cpu, now_ns) &&
	    witness_send_stack(STACK_WAKING, 0, 0))
		flags |= SIGHTING_AFTER_STACK;
	/* Only the kernel's frames tell a timer from a disk, and they take microseconds to find. */
	if ((flags & SIGHTING_IN_INTERRUPT) || (task->flags & KERNEL_THREAD) ||
	    syscall_of(task) < 0) {
		sighting = sighting_reserve(SIGHTING_WAKE, now_ns,
					    sizeof(*sighting) + WAKE_FRAMES_MAX * 8);
		if (!sighting)
			return;

		long size = bpf_get_stack(ctx, sighting + 1, WAKE_FRAMES_MAX * 8, 0);

		sighting->kernel_len = size > 0 ? (__u64)size / 8 : 0;
		cost_charge(counts_here(), bpf_ktime_get_ns() - now_ns);
	} else if (!(sighting = sighting_reserve(SIGHTING_WAKE, now_ns, sizeof(*sighting)))) {
		return;
	}
	sighting->flags = flags;
	sighting->other_tid = woken_tid;
	bpf_ringbuf_submit(sighting, BPF_RB_NO_WAKEUP);
}

static __always_inline __u64 go_arg(struct hit *hit, enum go_arg index)
{
	hit_load_arg(hit, index);
	return hit->top;
}

/* For a hook in Go's scheduler. Gives 0 if it is not known. */
static __always_inline __u64 goroutine_id(struct hit *hit, __u64 goroutine)
{
	__u64 id_off = hook_at(hit->hook)->args[GO_ARG_ID_OFF].value;

	return id_off && goroutine ? load(goroutine + id_off, 8) : 0;
}

static __always_inline bool resumes_after_growth(struct hit *hit)
{
	__u64 return_vaddr = load(hit->sp, 8);

	return return_vaddr - go_arg(hit, GO_ARG_GROWER) <
	       hook_at(hit->hook)->args[GO_ARG_GROWER_SIZE].value;
}

__noinline int witness_goroutine(struct hit *hit, __u64 now_ns)
{
	struct cpu_state *cpu = cpu_here();

	if (!hit || !cpu || !(hook_at(hit->hook)->flags & HOOK_GO) || !is_witness(hit->pid))
		return 0;

	__u32 role = hook_at(hit->hook)->role, flags = 0;
	__u64 other = go_arg(hit, GO_ARG_GOROUTINE), other_id = goroutine_id(hit, other), waker = 0;

	if (!other_id || (role == HOOK_RESUME && resumes_after_growth(hit)))
		return 0;
	if (role == HOOK_PARK)
		*left_ns_of(~other_id) = now_ns;
	/* The scheduler is on the thread's own stack: the waker is that thread's `curg`, if any. */
	if (role == HOOK_READY)
		waker = load(load(hit_register(hit, PT_R14) + GO_M_OFF, 8) +
				     go_arg(hit, GO_ARG_CURRENT_OFF),
			     8);
	if (waker && was_long_absent(~other_id, now_ns) && witness_may_copy(cpu, now_ns) &&
	    witness_send_stack(STACK_WAKING, waker, 0))
		flags = SIGHTING_AFTER_STACK;

	struct sighting *sighting =
		sighting_reserve(SIGHTING_PARK + role - HOOK_PARK, now_ns, sizeof(*sighting));

	if (!sighting)
		return 0;
	sighting->flags = flags;
	sighting->goroutine_id = goroutine_id(hit, waker);
	sighting->other_goroutine_id = other_id;
	bpf_ringbuf_submit(sighting, BPF_RB_NO_WAKEUP);
	if (role == HOOK_RESUME && was_long_absent(~other_id, now_ns) &&
	    witness_may_copy(cpu, now_ns))
		witness_send_stack(STACK_UNPARKED, other, other_id);
	return 0;
}
