/* SPDX-License-Identifier: GPL-2.0-only */
/* The place in a window's tree that a sample shows: the frames from the root down. */
#pragma once

#include "flow/stack.h"

/* Set `trace`, and zero the rest. Functions return 0 or -ENOMEM. */
struct sample_path {
	VEC(struct frame) frames; /* outermost first */

	const struct trace_window *window;
	const struct function *root; /* NULL unless the window is a call */
	u64 caller_vaddr; /* within the instruction that called a kernel root, or 0 */
};

void sample_path_set_window(struct sample_path *path, const struct trace_window *window);
/* Makes the path that of @sample, or for NULL just the window's root. */
int sample_path_read(struct sample_path *path, const struct trace_sample *sample);
/* Adds a frame that is no function. */
int sample_path_add(struct sample_path *path, enum node_kind kind, int detail, u8 flags);
