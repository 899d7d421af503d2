/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A function that leaves by an indirect jump returns from code that cannot be known beforehand, so
 * its windows are closed at their return addresses. The plan has those of direct calls. For calls
 * through pointers it has guesses, which other calls hit too, and so they stay only for a while.
 * Each return address that is seen gets a probe of its own.
 */
#pragma once

#include <pthread.h>

#include "attach/probes.h"
#include "drain/tracer.h"
#include "maps/files.h"

struct return_probes {
	/* The owner sets these, and zeroes the rest. */
	const struct plan *plan;
	const struct tracer *tracer;
	struct probes *probes;
	struct code_files *files;

	struct table sites; /* the return addresses that were seen, by file and offset */
	u32 tries; /* to set a probe on one */
	struct probes guesses;
	bool has_guesses, is_removing;
	u64 guesses_end_ns; /* or 0, while they are in place */
	pthread_t remover;
};

/* Attaches the plan's hooks with HOOK_GUESSED. */
int return_probes_guess(struct return_probes *returns);
/* Removes those if they have cost the target too much, at @hits so far. */
void return_probes_review(struct return_probes *returns, u64 hits);
/* Attaches @hook to @vaddr of @process, unless it is NO_HOOK, or that is needless or unsafe. */
int return_probes_add(struct return_probes *returns, struct traced_process *process, u64 time_ns,
		      u64 vaddr, u32 hook);
/* Whether a return to @vaddr would have hit a probe at any time from @start_ns to @end_ns. */
bool return_probes_cover(const struct return_probes *returns, struct traced_process *process,
			 u64 vaddr, u64 start_ns, u64 end_ns);
/* Returns once the guesses are gone. */
void return_probes_stop(struct return_probes *returns);
void return_probes_fini(struct return_probes *returns);
