// SPDX-License-Identifier: GPL-2.0-only
/* The programs that follow threads, and serve the recorder. Those of probes are in probes.h. */
#include "copying.h"
#include "probes.h"
#include "watch.h"

char LICENSE[] SEC("license") = "GPL";
char symbol[SYMBOL_SIZE]; /* the answer of on_symbol() */

/* A thread joins the manual windows when it is first seen running after they were opened. */
static __always_inline void join_manual_windows(void *ctx, struct task_struct *task)
{
	if (!settings.manual_windows || !shared.manual_open || !is_target(pid_of(task)))
		return;

	struct thread *thread = thread_get(pid_of(task), tid_of(task));

	if (!thread || !thread_try_lock(thread))
		return;
	for (__u32 window = 0; window < rules.windows_len; window++) {
		struct slot *slot = slot_of(thread, window);

		if (!((settings.manual_windows & ~thread->open) >> window & 1) ||
		    slot->manual_round == shared.manual_round || window_is_spent(window))
			continue;
		slot->manual_round = shared.manual_round;
		slot->is_ambiguous = false;
		bpf_probe_read_kernel(thread->mark.comm, sizeof(thread->mark.comm), task->comm);
		/* A read that fails gives zeros. */
		bpf_probe_read_kernel(thread->mark.notes, sizeof(thread->mark.notes), NULL);
		if (window_admit(window))
			window_open(ctx, thread, window, NO_HOOK);
	}
	thread_unlock(thread);
}

static __always_inline void end_windows(void *ctx, struct thread *thread, __u32 windows, __u32 end)
{
	if (!thread || !thread->open || !thread_try_lock(thread))
		return;

	__builtin_memset(&thread->ending, 0, sizeof(thread->ending));
	thread->ending.pid = thread->pid;
	thread->ending.tid = thread->tid;
	windows_close(ctx, &thread->ending, thread, windows, end);
	thread_unlock(thread);
}

/* Ends calls that returned unseen, or the thread's coming sleep would count as theirs. */
static __always_inline void end_windows_left_unseen(void *ctx, struct thread *thread)
{
	__u32 windows = thread ? frames_left_unseen(thread) : 0;

	if (windows)
		end_windows(ctx, thread, windows, BY_UNWINDING);
}

static __always_inline void follow_switch(void *ctx, bool preempted, struct task_struct *prev,
					  struct task_struct *next)
{
	struct thread *leaving = thread_find(tid_of(prev)), *entering = thread_find(tid_of(next));
	struct cpu_state *cpu = cpu_here();
	struct mark mark = {
		.type = MARK_SWITCH,
		.flags = preempted * MARK_PREEMPTED,
		.tid = tid_of(prev),
		.traced_tid = tid_to_trace(pid_of(next), tid_of(next)),
	};

	if (entering)
		entering->cpu = bpf_get_smp_processor_id();
	if (settings.sees_wakers) {
		mark.sighting_ns = bpf_ktime_get_ns();
		if (!preempted)
			wait_begin(leaving, mark.sighting_ns);
		witness_switch(prev, next,
			       preempted * SIGHTING_PREEMPTED |
				       thread_is_traced(leaving) * SIGHTING_OF_THIS |
				       thread_is_traced(entering) * SIGHTING_OF_OTHER,
			       mark.sighting_ns);
		wait_end(entering);
		witness_arrival(next, mark.sighting_ns);
	}
	if (cpu && (cpu->traced_tid || mark.traced_tid)) {
		if (settings.gate == GATE_TIMER && cpu->traced_tid &&
		    cpu->traced_tid == tid_of(prev))
			take_leaving_sample(ctx, cpu);
		mark.syscall = ((struct pt_regs *)bpf_task_pt_regs(prev))->orig_ax;
		if (!announce(ctx, &mark, sizeof(mark)) && leaving)
			leaving->damaged = -1;
	}
	if (leaving)
		leaving->cpu = OFF_CPU;
}

/* Whether the recorder must know which CPUs are running the target. */
static __always_inline bool needs_running(void)
{
	return settings.looks_back || settings.manual_windows || settings.sees_wakers;
}

/* The write is atomic, so that it is seen before this CPU reads whether it should trace. */
static __always_inline void note_running(struct task_struct *task)
{
	if (!needs_running())
		return;

	__u64 bit = 1ULL << (bpf_get_smp_processor_id() / CPU_SLOTS % 64);
	__u64 *bits = &counts_here()->runs_target;

	if (is_target(pid_of(task)))
		__sync_fetch_and_or(bits, bit);
	else if (*bits & bit)
		__sync_fetch_and_and(bits, ~bit);
}

SEC("tp_btf/cpuhp_exit")
int BPF_PROG(on_hotplug)
{
	shared.hotplugs++;
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct cpu_state *cpu = cpu_here();

	if (settings.scope == SCOPE_CGROUP && needs_running())
		current_is_target(pid_of(prev));
	note_running(next);
	if (settings.may_miss_returns && shared.open_windows)
		end_windows_left_unseen(ctx, thread_find(tid_of(prev)));
	/* A thread that yields or is preempted on its way to user space is still runnable. */
	if (settings.looks_back || shared.open_windows || (cpu && cpu->traced_tid))
		follow_switch(ctx, preempted || !prev_state, prev, next);
	join_manual_windows(ctx, next);
	return 0;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *woken)
{
	if (settings.looks_back || shared.open_windows)
		witness_wake(ctx, woken);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	__u32 pid = pid_of(child);

	if (pid != pid_of(parent) && is_target(pid_of(parent)))
		bpf_map_update_elem(&targets, &pid, &pid, BPF_ANY);
	return 0;
}

SEC("tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task, int old_tid)
{
	__u32 calls = 0;

	if (shared.phase == PHASE_BEFORE_EXEC && is_target(pid_of(task))) {
		shared.phase = PHASE_RECORDING;
		if (settings.looks_back)
			sync_gate(ctx);
	}
	/* No call in user space returns from an exec. */
	for (__u32 window = 0; window < rules.windows_len; window++)
		calls |= rule_of(window)->closes_on_return << window;

	/* An exec gives a thread its leader's id. In a namespace, the old id is gone by now. */
	struct thread *thread = thread_find(
		old_tid == task->pid || settings.in_pid_namespace ? tid_of(task) : old_tid);

	for (__u32 window = 0; thread && window < rules.windows_len; window++)
		calls &= ~((slot_of(thread, window)->frame >> 63) << window);
	end_windows(ctx, thread, calls, BY_EXIT);
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(on_exit_thread, struct task_struct *task)
{
	__u32 pid = pid_of(task), tid = tid_of(task);
	struct thread *thread = thread_find(tid);

	if (thread) {
		end_windows(ctx, thread, -1, BY_EXIT);
		bpf_map_delete_elem(&threads, &tid);
	}
	if (!has_live_threads(task)) {
		bpf_map_delete_elem(&targets, &pid);
		bpf_map_delete_elem(&copiers, &pid);
	}
	return 0;
}

SEC("tp_btf/tlb_flush")
int BPF_PROG(on_flush, int reason)
{
	if (reason == TLB_LOCAL_SHOOTDOWN || reason == TLB_LOCAL_MM_SHOOTDOWN)
		watch_copying();
	return 0;
}

SEC("tp_btf/irq_work_entry")
int BPF_PROG(on_self_interrupt)
{
	timer_serve();
	return 0;
}

SEC("perf_event")
int on_tick(void *ctx)
{
	if (shared.open_windows)
		end_windows(ctx, thread_find(current_ids()), -1, BY_DEADLINE);
	return 0;
}

/* The recorder runs this on the CPU of its choice; see struct request. */
SEC("raw_tp")
int on_request(struct request *request)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_find(request->tid);

	if (settings.in_pid_namespace && !shared.pid_namespace) {
		struct pid *pid = (void *)pointer_at(&task->thread_pid);

		shared.pid_level = (__u32)pointer_at(&pid->level);
		shared.pid_namespace = pointer_at((void *)pid->numbers + shared.pid_level * 16 + 8);
		return 0;
	}
	if (request->rouses) {
		struct cpu_state *cpu = cpu_here();
		__u64 due_ns = cpu ? witness_tick(cpu) : 0;

		return cpu && due_ns ? timer_request(cpu, due_ns) : 0;
	}
	if (thread && (thread->cpu == OFF_CPU || thread->tid == tid_of(task)))
		end_windows(request, thread, request->windows, request->end);
	if (thread && (thread->tid & MADE_UP_TID) && !thread->open)
		holder_forget(thread);
	if (!request->tid) {
		current_is_target(pid_of(task));
		note_running(task);
		join_manual_windows(request, task);
		sync_gate(request);
	}
	return 0;
}

/* Names a kernel address, which spares the recorder the whole of /proc/kallsyms. */
SEC("raw_tp")
int on_symbol(__u64 *vaddr)
{
	static const char format[] = "%ps";
	__u64 argument = *vaddr;

	bpf_snprintf(symbol, sizeof(symbol), format, &argument, sizeof(argument));
	return 0;
}
