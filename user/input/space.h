/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An address space over time. It starts a new generation only when code replaces other code; what
 * is mapped into free addresses counts from the start of its generation. So most processes have
 * one, and a trace whose clock lags behind the sideband's still finds its code.
 */
#pragma once

#include "input/module.h"

struct mapping {
	u64 start, end, offset;
	struct module *module;
};

struct map_event {
	u64 time_ns;
	size_t order; /* among those with the same time */
	struct mapping mapping;
};

/* A mapping, or what is left of one, in generations `first` to `last`. */
struct piece {
	struct mapping mapping;
	u32 first, last;
	u64 reach; /* the highest end in its subtree, with the array read as a binary tree */
};

struct generation {
	u64 start_ns;
	u64 hash; /* equal for generations that hold the same code, of whatever process */
};

struct process {
	s32 pid;
	struct process *parent; /* that it was forked from, or NULL */
	u64 start_ns;
	struct name_list *names; /* for its code outside files, or NULL */
	bool has_jitdump;
	VEC(struct map_event) events;

	bool built; /* the rest follows from the events */
	bool replaces_code;
	struct name_list *names_in_use; /* its own, or else those of its parent */
	VEC(struct piece) pieces; /* by address */
	VEC(struct generation) generations; /* by time; never empty */
};

void process_fini(struct process *process);
/* From @time_ns on, @size bytes at @vaddr hold @module from @offset. Returns 0 or -ENOMEM. */
int process_map(struct process *process, u64 time_ns, u64 vaddr, u64 size, struct module *module,
		u64 offset);
/* Works out the generations of @process, unless it is `built`. Returns 0 or -ENOMEM. */
int process_build(struct process *process);

/* These need a built process. */
u32 process_generation_at(const struct process *process, u64 time_ns);
const struct mapping *process_find(const struct process *process, u32 generation, u64 vaddr);
