/* SPDX-License-Identifier: GPL-2.0-only */
/* The place in a window's tree that a sample shows: the frames from the root down. */
#pragma once

#include "flow/stack.h"

typedef VEC(struct frame) frame_vec;

/* Starts zeroed. Functions return 0 or -ENOMEM. */
struct sample_path {
	frame_vec frames; /* outermost first */
	const struct shape *shape; /* the owner sets it */
	bool shows_probes; /* the owner may set it, for a NODE_PROBE where a sample was in one */

	const struct trace_window *window;
	const struct function *root; /* NULL unless the window is a call */
	u64 caller_vaddr; /* within the instruction that called a kernel root, or 0 */

	u64 last_vaddr; /* in the innermost function of `frames`, or 0 */

	frame_vec watched_frames; /* down to the innermost watched call that is under way */
	struct table watched_functions; /* by id */
	size_t older_len; /* at most this many frames are of calls that began before the window */
	size_t watched_entered; /* how many calls have begun */
	size_t stretch, sample; /* where to look for the stack of the next watched call */
};

int sample_path_set_window(struct sample_path *path, const struct trace_window *window);
/* Makes the path that of @sample; for NULL, that of the innermost watched call or the root. */
int sample_path_read(struct sample_path *path, const struct trace_sample *sample);
/* Adds a frame that is no function. */
int sample_path_add(struct sample_path *path, enum node_kind kind, int detail, u8 flags);
void sample_path_fini(struct sample_path *path);

/* The path of @sample as it is, whatever is being watched. */
int sample_path_read_plain(struct sample_path *path, const struct trace_sample *sample);
/*
 * watched_path.c: says that the samples that follow are inside that watched call, as struct tick
 * counts them. A call is entered in order, and after the one that it is inside.
 */
int sample_path_enter(struct sample_path *path, u32 watched);
