/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Which code an address space held when. A new generation starts only when code replaces other
 * code; what is mapped into free addresses counts from the start of its generation. So most
 * processes have one, and a trace whose clock lags behind the kernel's records still finds its
 * code.
 */
#pragma once

#include "space/object.h"

/* A range of addresses that holds a part of an object. */
struct placement {
	u64 start, end, offset;
	struct object *object;
};

struct map_event {
	u64 time_ns;
	size_t order; /* among those with the same time */
	struct placement mapping;
};

/* A mapping, or what is left of one, in generations `first` to `last`. */
struct piece {
	struct placement mapping;
	u32 first, last;
	u64 reach; /* the highest end in its subtree, with the array read as a binary tree */
};

struct generation {
	u64 start_ns;
	u64 hash; /* equal for generations that hold the same code, of whatever process */
	struct block_graph *graph; /* atomic; NULL until it is first asked for */
};

/* That of one process, or the kernel's. */
struct space {
	struct spaces *owner;
	struct code_source code; /* for a decoder: this space's code, and the kernel's */
	s32 pid;
	struct space *parent; /* that it was forked from, or NULL */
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

/* Works out the generations of @space, unless it is `built`. Returns 0 or -ENOMEM. */
int space_build(struct space *space);

/* These need a built space. */
u32 space_generation_at(const struct space *space, u64 time_ns);
const struct placement *space_find(const struct space *space, u32 generation, u64 vaddr);
