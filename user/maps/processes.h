/* SPDX-License-Identifier: GPL-2.0-only */
/* What code the target's processes have had mapped, and when. Nothing here touches the capture. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "maps/perf_map.h"
#include "perfdata/records.h"

struct mapping {
	u64 vaddr, size, offset;
	u64 device, inode; /* 0 without a file */
	u64 from_ns, until_ns; /* until a later mapping covered it, or the process changed */
	char *name;
	struct code_file *file; /* once it has been sought; see files.h */
	bool file_sought;
	enum { MAPPING_UNSAVED, MAPPING_SAVED, MAPPING_SAVED_BY_PAGE } state;
	u32 *checksums; /* of each page as it was last saved; 0 if it never was */
};

struct traced_process {
	u32 pid;
	VEC(struct mapping) mappings; /* by from_ns */
	u64 gone_ns; /* when it was found to have exited, or 0 */
	u64 saved_round; /* the round in which its changing code was last saved */
	struct perf_map perf_map;
	u64 perf_map_size; /* how much of its perf map file is saved */
};

struct processes {
	struct table by_pid;
	u64 start_ns; /* since when the kernel's records are followed */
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

/* The mapping that held @vaddr at @time_ns, or NULL. */
struct mapping *process_mapping_at(struct traced_process *process, u64 time_ns, u64 vaddr);
/* Gives a path that leads to the very file that @mapping maps, even if it was deleted. */
bool mapping_find_file(const struct mapping *mapping, u32 pid, char path[PATH_MAX]);
