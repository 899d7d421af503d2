/* SPDX-License-Identifier: GPL-2.0-only */
/* The file in which a process names the code that it generates: perf-PID.map, in its own /tmp. */
#pragma once

#include "base/base.h"

/* Where the file is, which stays known after the process has gone. Zeroed, it is in our /tmp. */
struct perf_map {
	u32 inner_pid; /* in the process's own namespace, or 0 if not known */
	bool has_folder;
	int folder_fd;
};

/* Leaves @map alone if the process has gone. */
void perf_map_locate(struct perf_map *map, u32 pid);
void perf_map_inherit(struct perf_map *map, const struct perf_map *parent);
/* Returns a descriptor, or -1. */
int perf_map_open(struct perf_map *map, u32 pid);
void perf_map_fini(struct perf_map *map);
