/* SPDX-License-Identifier: GPL-2.0-only */
/* What code the target's processes have had mapped, and when. Nothing here touches the capture. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "maps/perf_map.h"
#include "perfdata/records.h"

#define ANONYMOUS_NAME "//anon"

struct mapping {
	u64 vaddr, size, offset;
	u64 device, inode; /* 0 without a file */
	u64 from_ns, until_ns; /* until a later mapping covered it, or the process changed */
	char *name;
	struct code_file *file; /* once it has been sought; see files.h */
	bool file_sought;
	bool is_declared; /* in the capture */
	bool is_writable; /* at any time; or shared, and so perhaps through another mapping */
	bool is_program; /* it maps the file that the process was started from */
	/* It is anonymous, but may hold a copy of the file's code, which it is described as. */
	bool is_copy;
	bool was_copied; /* and the user has been told that its probes are gone */
	u64 protected_ns; /* when it was last made executable */
};

struct traced_process {
	u32 pid;
	VEC(struct mapping) mappings; /* by from_ns */
	u64 gone_ns; /* when it was found to have exited, or 0 */
	u64 program_ns; /* of its fork or its last exec, or 0 */
	u64 version; /* changes with its mappings, and is no other process's */
	u64 vdso_version; /* `version`, when its vDSO was last looked for */
	struct perf_map perf_map;
};

struct processes {
	struct table by_pid;
	u64 start_ns; /* since when the kernel's records are followed */
	u64 last_version;
	bool follow_all; /* and not only the descendants of those that were read */
};

struct traced_process *processes_find(const struct processes *processes, u32 pid);
/* Reads one whose fork was lost, or came before the records began. Returns 0 or -ENOMEM. */
int processes_get(struct processes *processes, u32 pid, struct traced_process **out);
/* Adds the mappings that /proc shows and that are not yet known, as of @time_ns. */
int processes_read(struct processes *processes, u32 pid, u64 time_ns);
/* The same for every known process, after sideband was lost. */
int processes_read_again(struct processes *processes, u64 time_ns);
/* Follows an MMAP2, COMM or FORK record. They must come in order of time. */
int processes_apply(struct processes *processes, const struct perf_event_header *record,
		    u64 time_ns);
/* Drops what no window from @horizon_ns on can need. */
void processes_forget(struct processes *processes, u64 horizon_ns, u64 now_ns);
void processes_fini(struct processes *processes);

/* Whether it has executable memory that comes from no file, or can be written. */
bool process_generates_code(const struct traced_process *process);
/* Gives the times around @time_ns between which its mappings stayed, as far as is known. */
void process_span(const struct traced_process *process, u64 time_ns, u64 *from_ns, u64 *until_ns);
/* The mapping of @vaddr at @time_ns or, as clocks differ a little, the next one; or NULL. */
struct mapping *process_mapping_at(struct traced_process *process, u64 time_ns, u64 vaddr);
/* Gives a path that leads to the very file that @mapping maps, even if it was deleted. */
bool mapping_find_file(const struct mapping *mapping, u32 pid, char path[PATH_MAX]);
