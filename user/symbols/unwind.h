/* SPDX-License-Identifier: GPL-2.0-only */
/* What an image's unwind and exception tables say of an address. */
#pragma once

#include "symbols/image.h"

/*
 * Where an exception thrown by the call that returns to @return_vaddr lands in the calling
 * function; 0 if it passes through.
 */
u64 image_landing_pad(struct image *image, u64 return_vaddr);

enum frame_kind {
	FRAME_UNKNOWN,
	FRAME_EMPTY, /* only the return address is on the stack, as at a function's entry */
	FRAME_POINTER, /* rbp points at the saved rbp, below the return address */
	FRAME_OTHER,
};

/* The shape of the x86-64 stack frame before the instruction at @vaddr. */
enum frame_kind image_frame_kind(struct image *image, u64 vaddr);
