/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Probes on return addresses. A function that leaves by an indirect jump returns from code that
 * cannot be known beforehand, so its windows are closed in its callers, once those have been seen.
 */
#pragma once

#include "attach/probes.h"
#include "maps/files.h"

struct return_probes {
	struct probes *probes;
	struct code_files *files;
	struct table seen; /* by file and offset */
};

/* Attaches @hook to @vaddr of @process, unless that has been done or is unsafe. */
int return_probes_add(struct return_probes *returns, struct traced_process *process, u64 time_ns,
		      u64 vaddr, u32 hook);
void return_probes_fini(struct return_probes *returns);
