/* SPDX-License-Identifier: GPL-2.0-only */
/* Adjusts a hit for where its uprobe really is, and emulates the probed instruction. */
#pragma once

#include <bpf/bpf_core_read.h>

#include "cost.h"

#define SHARERS_MAX 16
#define SHADOW_STACK 1 /* ARCH_SHSTK_SHSTK */
#define TRAP_FLAG 0x100

/* By SITE_KEY(). */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_SITES);
	__type(key, __u64);
	__type(value, struct site);
} sites SEC(".maps");

int site_adjust(const struct site *site, struct hit *hit);

static __noinline struct site *site_of(__u64 *regs)
{
	__u64 key = SITE_KEY(bpf_get_attach_cookie(regs), regs[PT_IP]);

	return bpf_map_lookup_elem(&sites, &key);
}

/*
 * The opcodes test, in pairs: overflow, below, equal, below or equal, sign, parity, less, and less
 * or equal.
 */
static __always_inline bool jump_is_taken(__u8 opcode, __u64 flags)
{
	__u64 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u64 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	__u64 tests = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		      parity << 5 | less << 6 | (less | zero) << 7;

	return (tests >> (opcode >> 1 & 7) ^ opcode) & 1;
}

/* Moves @hit to the entry or return that @site stands for. Says if the thread will get there. */
__noinline int site_adjust(const struct site *site, struct hit *hit)
{
	if (!site || !hit || site->kind == SITE_EXACT)
		return true;
	if (site->condition && !jump_is_taken(site->condition, hit_register(hit, PT_FLAGS)))
		return false;
	hit->sp = hit_value(hit, &site->sp);
	hit->ax = hit_value(hit, &site->result);
	hit->site_kind = site->kind;
	hit->distance = site->distance;
	return true;
}

/* Another tool's handler may run after ours, and must find the registers as they were. */
static __always_inline bool site_is_only_ours(const struct site *site, struct task_struct *task,
					      __u64 vaddr)
{
	struct uprobe *uprobe = (void *)FOLLOW(FOLLOW(task->utask)->auprobe) -
				bpf_core_field_offset(struct uprobe, arch);
	__u64 head = (__u64)&uprobe->consumers, node = pointer_at((void *)head);
	__u32 handlers = 0;

	for (; handlers < SHARERS_MAX && node != head; handlers++)
		node = pointer_at((void *)node);
	return node == head && handlers == site->sharers &&
	       (pointer_at(&uprobe->offset) - vaddr) % 4096 == 0;
}

/* PT would not show the instruction, and a shadow stack would not know of a return. */
static __always_inline bool site_may_finish(const struct site *site, const __u64 *regs)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = cpu_here();

	if (!cpu || settings.gate == GATE_ALWAYS ||
	    (settings.gate != GATE_TIMER && cpu->traced_tid) || (regs[PT_FLAGS] & TRAP_FLAG))
		return false;
	if (!site->distance && bpf_core_field_exists(task->thread.features) &&
	    (task->thread.features & SHADOW_STACK))
		return false;
	return site_is_only_ours(site, task, regs[PT_IP]);
}

/* The kernel skips an instruction if its probe has changed the instruction pointer. */
static __always_inline bool site_finish(const struct site *site, __u64 *regs)
{
	__u64 to = regs[PT_IP] + site->distance;

	if (!site_may_finish(site, regs))
		return false;
	if (!site->distance) {
		/* What would fault is left to the CPU. */
		if (bpf_probe_read_user(&to, sizeof(to), (void *)regs[PT_SP]) || to >> 47 ||
		    to == regs[PT_IP])
			return false;
		regs[PT_SP] += 8;
	}
	regs[PT_IP] = to;
	return true;
}
