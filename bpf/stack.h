/* SPDX-License-Identifier: GPL-2.0-only */
/* Copies as much of the current thread's stack as the recorder needs to unwind it. */
#pragma once

#include "expr.h"
#include "stack_record.h"

#define SAMPLE_REACH (128 << 10)
#define CALLERS_REACH (32 << 10)
/* Of a stack whose end is not known, such as a fiber's. */
#define BLIND_REACH (32 << 10)
/* A stack pointer further than this from a frame, or from a stack's end, is on another stack. */
#define STACK_REACH (8 << 20)
/* The ABI lets a function keep data this far below the stack pointer. */
#define RED_ZONE 128
#define INSTRUCTION_MAX 15
/* Of `sched` in Go's struct g, which starts with the stack pointer and then the instruction's. */
#define GO_SCHED_OFF 56

int stack_send(struct thread *thread, __u32 kind, __u32 window, __u64 goroutine,
	       __u64 goroutine_id);

struct stack_parts {
	struct stack_part at[STACK_PARTS];
};

int stack_choose(struct thread *thread, __u32 kind, __u64 goroutine, struct stack_parts *parts);
int stack_add_registers(struct stack_record *record, __u64 goroutine);
int stack_add_roots(struct stack_record *record, struct thread *thread);
int stack_add_goroutine(struct stack_record *record, struct thread *thread);

struct stack_copy {
	struct bpf_dynptr *record;
	struct stack_parts parts;
};

static long copy_block(__u32 index, struct stack_copy *copy)
{
	void *to = bpf_dynptr_data(copy->record, sizeof(struct stack_record) + index * STACK_BLOCK,
				   STACK_BLOCK);
	__u64 vaddr = copy->parts.at[0].vaddr + (__u64)index * STACK_BLOCK;

	if (index >= copy->parts.at[0].blocks)
		vaddr = copy->parts.at[1].vaddr + (index - copy->parts.at[0].blocks) * STACK_BLOCK;
	/* A block that cannot be read is filled with zeros. */
	if (to)
		bpf_probe_read_user(to, STACK_BLOCK, (void *)vaddr);
	return !to;
}

static __always_inline struct stack_part part_of(__u64 start, __u64 end)
{
	start -= start % STACK_BLOCK;
	return (struct stack_part){ start, (end - start + STACK_BLOCK - 1) / STACK_BLOCK };
}

/* The C library puts a thread's control block, to which FS points, at the end of its stack. */
static __always_inline __u64 stack_end(struct task_struct *task, __u64 sp)
{
	if (sp - task->sas_ss_sp < task->sas_ss_size)
		return task->sas_ss_sp + task->sas_ss_size;

	__u64 start = pointer_at(&FOLLOW(task->mm)->start_stack);

	if (start - sp < STACK_REACH)
		return start + 8;
	return task->thread.fsbase - sp < STACK_REACH ? task->thread.fsbase : sp + BLIND_REACH;
}

/* Where the return address of a window's call is now; 0 if it is not a user function's call. */
static __always_inline __u64 root_of(const struct thread *thread, __u32 window)
{
	const struct slot *slot = &thread->slots[window];
	__u64 root = slot->frame + (slot->goroutine ? load(slot->goroutine + 8, 8) : 0);

	return (thread->open >> window & 1) && rules.windows[window].closes_on_return &&
			       (__s64)root > 0 ?
		       root :
		       0;
}

/* A sample ends at the outermost window's own frame, unless some window has none. */
static __always_inline __u64 sample_end(const struct thread *thread)
{
	__u64 end = 0;

	for (__u32 window = 0; thread && window < rules.windows_len && window < MAX_WINDOWS;
	     window++) {
		__u64 root = root_of(thread, window);

		if (!root && (thread->open >> window & 1))
			return 0;
		end = root && root + 8 > end ? root + 8 : end;
	}
	return end;
}

static __always_inline void choose_parts(struct task_struct *task, __u64 sp, __u64 end, __u64 reach,
					 struct stack_part *parts)
{
	if (end - sp > reach) {
		if (end > BLIND_REACH)
			parts[1] = part_of(end - BLIND_REACH, end);
		end = stack_end(task, sp);
		end = end - sp > reach ? sp + reach : end;
	}
	parts[0] = part_of(sp - RED_ZONE, end);
}

__noinline int stack_add_registers(struct stack_record *record, __u64 goroutine)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct uprobe_task *uprobes = task->utask;

	if (!record)
		return 0;
	bpf_probe_read_kernel(record->regs, sizeof(record->regs), (void *)bpf_task_pt_regs(task));
	/*
	 * The kernel single-steps a copy of a probed instruction, in a page of its own. It moves
	 * the instruction pointer there before it sets `active_uprobe`, so only the slot tells.
	 */
	if (uprobes && uprobes->xol_vaddr &&
	    record->regs[PT_IP] - uprobes->xol_vaddr <= INSTRUCTION_MAX)
		record->regs[PT_IP] += uprobes->vaddr - uprobes->xol_vaddr;
	bpf_probe_read_user(record->code, sizeof(record->code),
			    (void *)(record->regs[PT_IP] - CODE_BEFORE_IP));
	if (goroutine) {
		record->regs[PT_SP] = load(goroutine + GO_SCHED_OFF, 8);
		record->regs[PT_IP] = load(goroutine + GO_SCHED_OFF + 8, 8);
	}
	return 0;
}

static __always_inline bool has_kernel(__u32 kind)
{
	return settings.samples_kernel &&
	       (kind < STACK_PARKED || kind == STACK_WITNESS || kind == STACK_RESUMED);
}

/*
 * bpf_get_stack() needs a context, which a timer lacks. bpf_get_task_stack() needs none but leaves
 * out the scheduler's functions, so the frames of a switch were saved beforehand.
 */
static __always_inline long read_kernel_frames(struct task_struct *task, __u32 kind, void *frames)
{
	struct cpu_state *cpu = cpu_here();

	if (kind != STACK_OFF_CPU || !cpu)
		return bpf_get_task_stack(task, frames, KERNEL_FRAMES_MAX * 8, 0);
	bpf_probe_read_kernel(frames, sizeof(cpu->leaving), cpu->leaving);
	return cpu->leaving_size;
}

__noinline int stack_choose(struct thread *thread, __u32 kind, __u64 goroutine,
			    struct stack_parts *parts)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 regs = bpf_task_pt_regs(task);

	if (!parts || !FOLLOW(task->mm) || !(load(regs + PT_CS * 8, 8) & 3))
		return 0;

	__u64 sp = load(goroutine ? goroutine + GO_SCHED_OFF : regs + PT_SP * 8, 8);

	if (kind == STACK_CALLERS || kind == STACK_WAKING)
		choose_parts(task, sp, 0, CALLERS_REACH, parts->at);
	else
		choose_parts(task, sp, settings.looks_back ? 0 : sample_end(thread), SAMPLE_REACH,
			     parts->at);
	return 0;
}

__noinline int stack_add_roots(struct stack_record *record, struct thread *thread)
{
	if (!record)
		return 0;
	for (__u32 i = 0; thread && i < rules.windows_len && i < MAX_WINDOWS; i++) {
		record->roots[i] = root_of(thread, i);
		record->serial = i == record->window ? thread->slots[i].serial : record->serial;
	}
	return 0;
}

__noinline int stack_add_goroutine(struct stack_record *record, struct thread *thread)
{
	__u64 goroutine = 0;

	for (__u32 i = 0; thread && i < rules.windows_len && i < MAX_WINDOWS; i++)
		goroutine =
			thread->open >> i & 1 ? thread->slots[i].goroutine ?: goroutine : goroutine;
	if (!record || !goroutine)
		return 0;
	bpf_probe_read_user(&record->goroutine.stack, sizeof(record->goroutine.stack),
			    (void *)goroutine);
	bpf_probe_read_user(&record->goroutine.saved, sizeof(record->goroutine.saved),
			    (void *)goroutine + GO_SCHED_OFF);
	return 0;
}

/*
 * @thread is the current thread, or NULL if it has no window. With a @goroutine, it sends that
 * goroutine's saved stack. Returns whether it was sent.
 */
__noinline int stack_send(struct thread *thread, __u32 kind, __u32 window, __u64 goroutine,
			  __u64 goroutine_id)
{
	void *ring = kind < STACK_WITNESS ? stack_ring_here() : sighting_ring_here();
	struct bpf_dynptr reserved;
	struct stack_copy copy = { &reserved };

	if (!ring)
		return false;
	stack_choose(thread, kind, goroutine, &copy.parts);

	__u32 blocks = copy.parts.at[0].blocks + copy.parts.at[1].blocks;
	__u32 kernel_at = sizeof(struct stack_record) + blocks * STACK_BLOCK;

	bpf_ringbuf_reserve_dynptr(ring, kernel_at + has_kernel(kind) * KERNEL_FRAMES_MAX * 8, 0,
				   &reserved);

	struct stack_record *record = bpf_dynptr_data(&reserved, 0, sizeof(*record));

	if (!record) {
		bpf_ringbuf_discard_dynptr(&reserved, BPF_RB_NO_WAKEUP);
		__sync_fetch_and_add(&shared.lost_stacks, 1);
		return false;
	}
	__builtin_memset(record, 0, sizeof(*record));
	record->time_ns = bpf_ktime_get_ns();
	record->kind = kind;
	record->window = window;
	record->goroutine_id = goroutine_id;
	record->parts[0] = copy.parts.at[0];
	record->parts[1] = copy.parts.at[1];
	record->pid = pid_of(bpf_get_current_task_btf());
	record->tid = tid_of(bpf_get_current_task_btf());
	stack_add_roots(record, thread);
	stack_add_goroutine(record, thread);
	if (blocks)
		stack_add_registers(record, goroutine);
	bpf_loop(blocks, copy_block, &copy, 0);

	void *frames = has_kernel(kind) ?
			       bpf_dynptr_data(&reserved, kernel_at, KERNEL_FRAMES_MAX * 8) :
			       NULL;
	long size = frames ? read_kernel_frames(bpf_get_current_task_btf(), kind, frames) : 0;

	record->kernel_len = size > 0 ? (__u64)size / 8 : 0;
	bpf_ringbuf_submit_dynptr(&reserved, BPF_RB_NO_WAKEUP);
	return true;
}
