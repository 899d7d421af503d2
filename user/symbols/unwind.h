/* SPDX-License-Identifier: GPL-2.0-only */
/* What an image's unwind and exception tables say of an address. */
#pragma once

#include <elfutils/libdw.h>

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
/* The rules of .eh_frame before the instruction at @vaddr, to be freed; or NULL. */
Dwarf_Frame *image_frame_rules(struct image *image, u64 vaddr);

struct go_frame {
	u32 size; /* from the stack pointer to the return address */
	bool is_outermost;
	bool switches_stack; /* so the size may not hold */
	bool is_injected; /* a signal handler faked its call, so it returns to no call site */
};

/* The frame of Go code before the instruction at @vaddr. Fails for any other code. */
bool image_go_frame(struct image *image, u64 vaddr, struct go_frame *out);
