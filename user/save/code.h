/* SPDX-License-Identifier: GPL-2.0-only */
/* The code that the target runs: followed as it is mapped, and saved as kept windows need it. */
#pragma once

#include "save/kernel_code.h"
#include "save/user_code.h"

struct traced_code {
	struct processes processes;
	struct user_code user;
	struct kernel_code *kernel; /* or NULL */
	bool maps_are_stale; /* records of mappings may have been lost */
	u64 round;
};

/* Follows one of the kernel's records. They must come in order of time. */
int traced_code_apply(struct traced_code *code, const struct perf_event_header *record,
		      u64 time_ns);
/* Saves what process @pid may have run between the two times. */
int traced_code_save(struct traced_code *code, u32 pid, u64 start_ns, u64 end_ns);
/* All records from before @time_ns have been applied. */
int traced_code_end_round(struct traced_code *code, u64 time_ns);
void traced_code_fini(struct traced_code *code);
