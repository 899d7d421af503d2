/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs of `watch`. They tell what they see, and the recorder pairs starts with ends. */
#pragma once

#include "probes.h"

#define WATCH_MARK_SIZE __builtin_offsetof(struct long_mark, callers)

/* The current thread, if a window of its own wants to know of @hit. */
static __always_inline struct thread *watcher_of(struct hit *hit)
{
	const volatile struct hook *hook = hook_at(hit->hook);
	__u32 windows =
		hook->moment == HOOK_OPEN ? 1 << hook->window | rule_of(hook->window)->calls : -1;

	hit_set_current(hit);

	struct thread *thread = thread_find(hit->tid);

	return thread && (thread->open & ~thread->overdue & windows) ? thread : NULL;
}

/* The outermost frame that the thread leaves at @hit. */
static __always_inline __u64 frame_left(const struct hit *hit, __u8 moment)
{
	if (moment == HOOK_LONGJMP)
		return longjmp_target_sp(hit) - word_size(hit);
	return frame_of(hit) - (moment == HOOK_RETURNED ? word_size(hit) : 0);
}

static __noinline void watch_announce(void *ctx, struct hit *hit, struct thread *thread,
				      __u64 vaddr)
{
	const volatile struct hook *hook = hook_at(hit->hook);
	__u64 words[WATCH_MARK_SIZE / 8] = { 0 };
	struct long_mark *mark = (void *)words;
	__u8 moment = hook->moment;

	mark->head.type = moment == HOOK_OPEN ? MARK_ENTER : MARK_LEAVE;
	mark->head.window = hook->window;
	mark->head.end = moment >= HOOK_CATCH ? BY_UNWINDING : BY_RETURN;
	mark->head.pid = hit->pid;
	mark->head.tid = hit->tid;
	mark->head.hook = hit->hook;
	mark->vaddr = vaddr;
	mark->retval = hit->ax;
	mark->frame = frame_left(hit, moment);
#pragma unroll
	for (__u32 i = 0; i < MAX_ARGS; i++) {
		if (moment == HOOK_OPEN)
			hit_load_arg(hit, i);
		mark->args[i] = hit->top;
	}
	if (bpf_perf_event_output(ctx, &mark_events, BPF_F_CURRENT_CPU, words, sizeof(words)))
		thread->damaged = -1;
}

/* The sampler needs the call's place in the tree. That is copied first, outside the call's time. */
static __always_inline void watch(void *ctx, struct hit *hit, __u64 vaddr)
{
	struct thread *thread = watcher_of(hit);

	if (!thread)
		return;
	cost_begin(hit);
	if (settings.gate == GATE_TIMER && hook_at(hit->hook)->moment == HOOK_OPEN)
		stack_send(thread, STACK_WATCHED, 0, 0, 0);
	watch_announce(ctx, hit, thread, vaddr);
}

SEC("kprobe")
int on_watch(__u64 *regs)
{
	struct hit hit = { (__u64)regs, regs[PT_AX], regs[PT_SP],
			   .hook = bpf_get_attach_cookie(regs) };
	struct site *site = enter_site(regs, hit.hook);

	if (!site)
		return 0;
	if (!hook_is_idle(hit.hook) && site_adjust(site, &hit))
		watch(regs, &hit, regs[PT_IP] + hit.distance);
	cost_end(&hit);
	return 0;
}

SEC("kprobe")
int on_kernel_watch(__u64 *regs)
{
	struct hit hit = { (__u64)regs, regs[PT_AX], regs[PT_SP],
			   .hook = bpf_get_attach_cookie(regs) };

	cost_begin(&hit);
	if (!hook_is_idle(hit.hook))
		watch(regs, &hit, bpf_get_func_ip(regs));
	cost_end(&hit);
	return 0;
}
