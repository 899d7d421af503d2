/* SPDX-License-Identifier: GPL-2.0-only */
/* A call tree in which repeated calls are added up into one entry. */
#pragma once

#include "report/labels.h"

/* Entry 0 stands above the roots, so 0 also means "none" in a link. */
struct outline_entry {
	const struct label *label;
	const struct node *first; /* the first of its nodes; it lives as long as that tree */
	u64 count, total_ns, longest_ns, insns;
	u32 parent, first_child, last_child, next;
	u32 depth; /* 0 for a root */
	u32 last_wait; /* an index into `waits`, plus 1; or 0 */
	u8 flags; /* those that all of its nodes have, and NODE_ESTIMATED if any has */
};

/* One of an entry's NODE_OFF_CPU nodes whose waker is known. */
struct outline_wait {
	const struct trace_waker *waker;
	u64 total_ns, runnable_ns;
	u32 earlier; /* the entry's wait before this one, plus 1; or 0 */
};

enum outline_mode {
	/*
	 * Keeps the order of events, and adds up only the rounds of a loop. A gap between two
	 * rounds splits the loop, and so does a long interrupt or time off CPU.
	 */
	OUTLINE_LOOPS,
	OUTLINE_PATHS, /* adds up all calls that have the same callers */
	OUTLINE_ROOTS, /* the same, but the roots keep their order as in OUTLINE_LOOPS */
};

/* Set `mode` and `labels`, and zero the rest. */
struct outline {
	enum outline_mode mode;
	struct labels *labels;
	/* The owner may set these, to keep all watched calls, or one, from being added up. */
	bool parts_watched;
	const struct trace_watched *parted;
	VEC(struct outline_entry) entries; /* a parent comes before its children */
	VEC(struct outline_wait) waits;

	struct table index; /* from a scope and a label to an entry */
	VEC(struct outline_level) levels;
	VEC(u64) last_seen; /* by label, for finding loops */
	u64 clock;
	u32 scopes;
};

/* Returns 0 or -ENOMEM. */
int outline_add(struct outline *outline, const struct tree *tree);
/* Forgets the waits of the trees so far. */
void outline_clear_waits(struct outline *outline);
/* Forgets the entries. */
void outline_clear(struct outline *outline);
void outline_fini(struct outline *outline);

/* The entry after @at in preorder, or 0. Its descendants are passed over unless @descend. */
u32 outline_next(const struct outline *outline, u32 at, bool descend);
