/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's code as it changes, and putting the functions that ran in the capture. */
#pragma once

#include "code/source.h"
#include "save/kernel_names.h"

struct kernel_code;

/* Reads the kernel's text as it is at @time_ns. Reports its errors. */
int kernel_code_new(struct notes *notes, struct kernel_names *names, u64 time_ns,
		    struct kernel_code **out);
void kernel_code_free(struct kernel_code *code);
DEFINE_AUTO(kernel_code_free)

/* Forgets what was saved, for a new file. */
void kernel_code_restart(struct kernel_code *code);

/* The rest return 0 or -ENOMEM. */

/* Follows a TEXT_POKE or KSYMBOL record. */
int kernel_code_apply(struct kernel_code *code, const struct perf_event_header *record,
		      u64 time_ns);
/* Gives the times around @time_ns between which the code stayed as it was, as far as is known. */
void kernel_code_span(const struct kernel_code *code, u64 time_ns, u64 *from_ns, u64 *until_ns);
/* Sets the bytes and size of @place. */
int kernel_code_locate(struct kernel_code *code, u64 time_ns, u64 vaddr, struct code_place *place);
/* Saves the functions that hold located code. */
int kernel_code_save(struct kernel_code *code, u64 time_ns, u64 vaddr, u64 size);
