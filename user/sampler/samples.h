/* SPDX-License-Identifier: GPL-2.0-only */
/* Unwound stacks, as the bytes of a stretch and then as the samples of a capture. */
#pragma once

#include "drain/tracer.h"

/* Unwinds @record, and adds it to @stretch. @kernel may be NULL. Returns 0 or -ENOMEM. */
int samples_add(struct stretch *stretch, const struct stack_record *record,
		struct unwinder *unwinder, struct kernel_names *kernel);
/*
 * Writes the samples of @window, and the names that they need. Returns how many bytes they take in
 * the file, or -ENOMEM.
 */
s64 samples_save(struct kept_window *window, u32 period_ns, struct notes *notes,
		 struct traced_code *code);
