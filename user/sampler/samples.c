// SPDX-License-Identifier: GPL-2.0-only
/* Holds samples until their window's verdict, and then cuts each down to what lies inside it. */
#include "sampler/samples.h"

#include "drain/windows.h"
#include "save/code.h"
#include "unwind/unwinder.h"

#define USER32_CS 0x23
#define RESUME_FLAG (1 << 16)
#define REP_PREFIX 0xf3

/* Its frames follow, innermost first: the kernel's, then the program's. */
struct sample {
	u64 time_ns;
	struct note_sample note;
	u16 kernel_len, user_len;
	u16 root_depths[MAX_WINDOWS]; /* how many user frames each window's call has; or 0 */
	u8 at_edges; /* a bit for each window */
	bool complete;
	u16 unused[3];
};

static struct note_sample describe(const struct stack_record *record)
{
	s64 syscall = record->regs[PT_ORIG_AX];
	bool has_user = record->parts[0].blocks;
	struct note_sample note = { -1, record->kind == STACK_TICK ? 0 : SAMPLE_OFF_CPU };

	if (record->kind == STACK_PARKED)
		return note;
	if (has_user && syscall >= 0) {
		note.flags |= SAMPLE_IN_SYSCALL;
		/* A 32-bit program's calls have other numbers, for which we have no names. */
		if (syscall <= INT16_MAX && (u16)record->regs[PT_CS] != USER32_CS)
			note.syscall = syscall;
	} else if ((record->regs[PT_FLAGS] & RESUME_FLAG) &&
		   (note.flags || record->code[CODE_BEFORE_IP] != REP_PREFIX)) {
		/* The CPU sets that flag at a fault, and when it interrupts a string instruction.
		 */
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

	for (size_t i = 0; i < record->kernel_len; i++) {
		const struct symbol *symbol = kernel_names_find(kernel, frames[i] - 1);

		if (symbol && record->kind == STACK_TICK && is_interrupt_entry(symbol->name))
			return i + 1;
		if (symbol && record->kind == STACK_OFF_CPU && is_tracepoint_entry(symbol->name))
			own = i + 1;
	}
	return record->kind == STACK_TICK ? record->kernel_len : own;
}

static u64 *add_kernel_frames(u64 *to, const struct stack_record *record,
			      struct kernel_names *kernel)
{
	const u64 *frames = (const u64 *)(record + 1) +
			    (record->parts[0].blocks + record->parts[1].blocks) * STACK_BLOCK / 8;
	size_t first = count_own_frames(record, frames, kernel);

	/* All are return addresses, but for the one that the timer interrupted. */
	for (size_t i = first; i < record->kernel_len; i++)
		*to++ = frames[i] - (i > first || record->kind != STACK_TICK);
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

int samples_add(struct stretch *stretch, const struct stack_record *record,
		struct unwinder *unwinder, struct kernel_names *kernel)
{
	byte_vec *bytes = &stretch->bytes;

	if (record->tid != stretch->tid)
		return 0;
	if (bytes->len > WINDOW_SIZE_MAX) {
		stretch->note.flags |= STRETCH_LOST_AFTER;
		return 0;
	}
	if (unwind(unwinder, record, record->time_ns) ||
	    vec_reserve(bytes, sizeof(struct sample) + (unwinder->frames.len + KERNEL_FRAMES_MAX +
							1) * sizeof(u64)))
		return -ENOMEM;

	struct sample *sample = (struct sample *)(bytes->at + bytes->len);
	u64 *frames = (u64 *)(sample + 1);
	u64 *to = kernel ? add_kernel_frames(frames, record, kernel) : frames;

	*sample = (struct sample){ record->time_ns, describe(record), to - frames,
				   unwinder->frames.len,
				   .complete = unwinder->complete || !record->parts[0].blocks };
	for (size_t i = 0; i < MAX_WINDOWS; i++) {
		sample->root_depths[i] = unwinder_depth_of(unwinder, record->roots[i]);
		sample->at_edges |= is_at_edge(record, record->roots[i]) << i;
	}
	vec_for_each(frame, &unwinder->frames)
		*to++ = frame->vaddr;
	bytes->len = (u8 *)to - bytes->at;
	return 0;
}

static size_t size_of(const struct sample *sample)
{
	return sizeof(*sample) + (sample->kernel_len + sample->user_len) * sizeof(u64);
}

struct saving {
	struct kept_window *window;
	u32 period_ns;
	struct notes *notes;
	struct traced_code *code;
	u64 size;
};

/* Writes @sample as a call chain of perf's. */
static int save_sample(struct saving *saving, const struct sample *sample,
		       const struct note_stretch *stretch)
{
	const struct kept_window *window = saving->window;
	const u64 *frames = (const u64 *)(sample + 1);
	u64 chain[KERNEL_FRAMES_MAX + UNWIND_FRAMES_MAX + 8], *to = chain;
	size_t user_len = sample->user_len;
	bool complete = sample->complete;

	if (window->note.start == START_USER_CALL) {
		size_t depth = sample->root_depths[window->index];

		complete = depth || (sample->at_edges >> window->index & 1);
		user_len = complete ? depth : user_len;
	} else if (window->note.start == START_KERNEL_CALL) {
		complete = true;
		user_len = 0;
	}
	for (size_t i = 0; i < sample->kernel_len + user_len; i++) {
		if (i == 0 || i == sample->kernel_len)
			*to++ = i < sample->kernel_len ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
		*to++ = frames[i];
		if (frames[i] > FRAME_SIGNAL &&
		    traced_code_name(saving->code, window->note.pid, sample->time_ns, frames[i]))
			return -ENOMEM;
	}
	saving->window->has_gaps |= !complete;
	if (!complete && !user_len)
		*to++ = PERF_CONTEXT_USER;
	if (!complete)
		*to++ = FRAME_MISSING;

	u64 size = notes_file_size(saving->notes);

	notes_sample(saving->notes, &window->note,
		     &(struct kept_sample){
			     MIN(MAX(sample->time_ns, stretch->start_ns), stretch->end_ns),
			     stretch->cpu,
			     sample->note.flags & SAMPLE_OFF_CPU ? 0 : saving->period_ns,
			     sample->note, chain, to - chain });
	saving->size += notes_file_size(saving->notes) - size;
	return 0;
}

/* A look-back, or a deadline that was noticed late, cuts a stretch short of some of its samples. */
static bool belongs(const struct sample *sample, const struct kept_window *window,
		    const struct note_stretch *stretch)
{
	if (sample->note.flags & SAMPLE_OFF_CPU)
		return stretch->flags & STRETCH_LEFT_CPU;
	return sample->time_ns >= window->note.start_ns && sample->time_ns <= window->note.end_ns;
}

s64 samples_save(struct kept_window *window, u32 period_ns, struct notes *notes,
		 struct traced_code *code)
{
	struct saving saving = { window, period_ns, notes, code };
	size_t offset = 0;

	for (size_t i = 0; i < window->stretches_len; i++) {
		struct note_stretch *stretch = &window->stretches[i];
		size_t end = offset + stretch->size;

		stretch->size = 0;
		/* The limit on a window's size may have cut the last one in two. */
		while (end - offset >= sizeof(struct sample)) {
			const struct sample *sample = (const void *)(window->bytes + offset);

			if (size_of(sample) > end - offset)
				break;
			offset += size_of(sample);
			if (!belongs(sample, window, stretch))
				continue;
			if (save_sample(&saving, sample, stretch))
				return -ENOMEM;
			stretch->size++;
		}
		offset = end;
	}
	return saving.size;
}
