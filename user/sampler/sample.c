// SPDX-License-Identifier: GPL-2.0-only
/* Turns a copied stack into a sample, and that into a call chain. */
#include "sampler/sample.h"

#include "attach/checks.h"

#define USER32_CS 0x23
#define RESUME_FLAG (1 << 16)
#define REP_PREFIX 0xf3

static struct note_sample describe(const struct stack_record *record)
{
	s64 syscall = record->regs[PT_ORIG_AX];
	bool has_user = record->parts[0].blocks;
	bool is_tick = record->kind == STACK_TICK || record->kind == STACK_WITNESS;
	struct note_sample note = { -1, is_tick ? 0 : SAMPLE_OFF_CPU };

	if (record->kind == STACK_WATCHED)
		note.flags = SAMPLE_WATCHED;
	if (record->kind == STACK_PARKED || record->kind == STACK_UNPARKED)
		return note;
	if (has_user && syscall >= 0) {
		note.flags |= SAMPLE_IN_SYSCALL;
		/* A 32-bit program's calls have other numbers, for which we have no names. */
		if (syscall <= INT16_MAX && (u16)record->regs[PT_CS] != USER32_CS)
			note.syscall = syscall;
	} else if ((record->regs[PT_FLAGS] & RESUME_FLAG) &&
		   (note.flags ||
		    (record->code[CODE_BEFORE_IP] != REP_PREFIX && !machine_is_emulated()))) {
		/* A fault sets that flag. So does an interrupt: in a REP, or any under QEMU. */
		note.flags |= SAMPLE_IN_FAULT;
	}
	return note;
}

static bool is_interrupt_entry(const char *name)
{
	return !strncmp(name, "asm_sysvec_", 11) || !strcmp(name, "asm_common_interrupt") ||
	       !strncmp(name, "asm_fred_entrypoint_", 20) || !strcmp(name, "__local_bh_enable_ip");
}

static bool is_tracepoint_entry(const char *name)
{
	return !strncmp(name, "bpf_trace_run", 13) || !strcmp(name, "__bpf_trace_sched_switch") ||
	       !strcmp(name, "__traceiter_sched_switch");
}

/* How many of the kernel's frames are only the timer's, or the tracepoint's, way to our program. */
static size_t count_own_frames(const struct stack_record *record, const u64 *frames,
			       struct kernel_names *kernel)
{
	size_t own = 0;

	/* A reader knows the frames of a probe. */
	if (record->kind == STACK_WATCHED)
		return 0;
	for (size_t i = 0; i < record->kernel_len; i++) {
		const struct symbol *symbol = kernel_names_find(kernel, frames[i] - 1);

		if (symbol && record->kind != STACK_OFF_CPU && is_interrupt_entry(symbol->name))
			return i + 1;
		if (symbol && record->kind == STACK_OFF_CPU && is_tracepoint_entry(symbol->name))
			own = i + 1;
	}
	return record->kind == STACK_OFF_CPU ? own : record->kernel_len;
}

static u64 *add_kernel_frames(u64 *to, const struct stack_record *record,
			      struct kernel_names *kernel)
{
	const u64 *frames = (const u64 *)(record + 1) +
			    (record->parts[0].blocks + record->parts[1].blocks) * STACK_BLOCK / 8;
	size_t first = count_own_frames(record, frames, kernel);

	/* All are return addresses, but for the one that the timer interrupted. */
	for (size_t i = first; i < record->kernel_len; i++)
		*to++ = frames[i] - (i > first || record->kind == STACK_OFF_CPU);
	if (record->kernel_len == KERNEL_FRAMES_MAX)
		*to++ = FRAME_MISSING;
	return to;
}

/*
 * Whether the call's own probe may be under way. The kernel then changes the registers one by one,
 * and the window may have been closed for the thread before its mark is written.
 */
static bool is_at_edge(const struct stack_record *record, u64 root)
{
	return !root || root - record->regs[PT_SP] + sizeof(u64) <= 2 * sizeof(u64);
}

/* In its trap, the instruction pointer is first just past the breakpoint, and then on it. */
static bool is_in_probe(const struct stack_record *record, u64 time_ns, struct unwinder *unwinder)
{
	struct traced_process *process = processes_find(unwinder->processes, record->pid);

	for (int back = 0; process && record->kind == STACK_TICK && back <= 1; back++) {
		if (record->code[CODE_BEFORE_IP - back] != BREAKPOINT)
			continue;

		u64 vaddr = record->regs[PT_IP] - back;
		struct code_at at = code_files_locate(unwinder->files, process, time_ns, vaddr);

		for (size_t i = 0; at.file && i < at.file->probe_offsets.len; i++)
			if (at.file->probe_offsets.at[i] ==
			    vaddr - at.mapping->vaddr + at.mapping->offset)
				return true;
	}
	return false;
}

int sample_append(byte_vec *bytes, const struct stack_record *record, u64 time_ns,
		  struct unwinder *unwinder, struct kernel_names *kernel)
{
	if (unwind(unwinder, record, time_ns) ||
	    vec_reserve(bytes, sizeof(struct sample) + (unwinder->frames.len + record->kernel_len +
							1) * sizeof(u64)))
		return -ENOMEM;

	struct sample *sample = (struct sample *)(bytes->at + bytes->len);
	u64 *frames = (u64 *)(sample + 1);
	u64 *to = kernel ? add_kernel_frames(frames, record, kernel) : frames;

	*sample = (struct sample){
		record->time_ns,    describe(record),
		to - frames,	    unwinder->frames.len,
		unwinder->sure_len, .complete = unwinder->complete || !record->parts[0].blocks
	};
	sample->note.flags |= is_in_probe(record, time_ns, unwinder) * SAMPLE_IN_PROBE;
	for (size_t i = 0; i < MAX_WINDOWS; i++) {
		sample->root_depths[i] = unwinder_depth_of(unwinder, record->roots[i]);
		sample->at_edges |= is_at_edge(record, record->roots[i]) << i;
	}
	vec_for_each(frame, &unwinder->frames)
		*to++ = frame->vaddr;
	bytes->len = (u8 *)to - bytes->at;
	return 0;
}

ssize_t sample_chain(const struct sample *sample, struct sample_cut cut, struct traced_code *code,
		     u64 chain[CHAIN_LEN_MAX])
{
	const u64 *frames = (const u64 *)(sample + 1);
	u64 *to = chain;

	for (size_t i = 0; i < sample->kernel_len + cut.user_len; i++) {
		if (i == 0 || i == sample->kernel_len)
			*to++ = i < sample->kernel_len ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		*to++ = frames[i];
		if (frames[i] > FRAME_SIGNAL &&
		    traced_code_name(code, cut.pid, cut.time_ns, frames[i]))
			return -ENOMEM;
	}
	if (!cut.complete && !cut.user_len)
		*to++ = PERF_CONTEXT_USER;
	if (!cut.complete)
		*to++ = FRAME_MISSING;
	return to - chain;
}
