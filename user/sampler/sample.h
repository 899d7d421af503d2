/* SPDX-License-Identifier: GPL-2.0-only */
/* One unwound stack, as it is held until a kept window needs it. */
#pragma once

#include "save/code.h"
#include "unwind/unwinder.h"

#define CHAIN_LEN_MAX (KERNEL_FRAMES_MAX + UNWIND_FRAMES_MAX + 8)

/* Its frames follow, innermost first: the kernel's, then the program's. */
struct sample {
	u64 time_ns;
	struct note_sample note;
	u16 kernel_len, user_len;
	u16 sure_len; /* the user frames to keep if the root is not found; see unwinder.h */
	u16 root_depths[MAX_WINDOWS]; /* how many user frames each window's call has; or 0 */
	u8 at_edges; /* a bit for each window whose call is just starting or ending */
	bool complete;
};

static inline size_t sample_size(const struct sample *sample)
{
	return sizeof(*sample) + (sample->kernel_len + sample->user_len) * sizeof(u64);
}

/* Unwinds @record, with the code as it was at @time_ns, and appends it. Returns 0 or -ENOMEM. */
int sample_append(byte_vec *bytes, const struct stack_record *record, u64 time_ns,
		  struct unwinder *unwinder, struct kernel_names *kernel);

/* The part of a sample that is to be saved. */
struct sample_cut {
	u32 pid;
	u64 time_ns;
	size_t user_len;
	bool complete;
};

/* Makes a call chain of perf's, and saves its names. Returns its length, or -ENOMEM. */
ssize_t sample_chain(const struct sample *sample, struct sample_cut cut, struct traced_code *code,
		     u64 chain[CHAIN_LEN_MAX]);
