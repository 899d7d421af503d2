/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the kernel's code, as it is patched while the probes are attached, in the capture. */
#pragma once

#include "save/notes.h"

struct kernel_code;

/* Saves the symbols, and the text of the kernel, its modules and BPF programs. Reports errors. */
int kernel_code_new(struct notes *notes, u64 time_ns, struct kernel_code **out);
void kernel_code_free(struct kernel_code *code);
DEFINE_AUTO(kernel_code_free)

/* Saves the change that a TEXT_POKE or KSYMBOL record tells of. */
int kernel_code_apply(struct kernel_code *code, const struct perf_event_header *record,
		      u64 time_ns);
