/* SPDX-License-Identifier: GPL-2.0-only */
/* How decoders get at the traced code. user/space implements both, and so does the recorder. */
#pragma once

#include "code/function.h"

struct block_graph;
struct insn;

/* What lies at an address. Everything that it points to outlives the graph. */
struct code_place {
	const u8 *bytes; /* from the address on; NULL where the code is not known */
	size_t size; /* an instruction may run on into the next place */
	/* Never NULL: a ROLE_UNNAMED one where there is no symbol, or no code at all. */
	const struct function *function;
	u64 start_vaddr, end_vaddr; /* a range around the address, all of it in that function */
	bool is_entry; /* start_vaddr is the function's first instruction */
	bool is_probe_page; /* the address is in the [uprobes] page */
};

/*
 * One generation of one address space: answers never change. The graph calls these with its mutex
 * held, from any thread; two graphs may call at the same time.
 */
struct code_space {
	/* Fills in @place, which starts zeroed. Returns 0 or -ENOMEM. */
	int (*locate)(void *context, u64 vaddr, struct code_place *place);
	/* Whether a uprobe sits at @vaddr. NULL if none sits anywhere. It alone gets no mutex. */
	bool (*is_probe_site)(void *context, u64 vaddr);
	void *context;
	/* Optional. Told of each instruction that goes into a block. */
	void (*take_insn)(void *context, u64 vaddr, const struct insn *insn);
};

/* The code of one stream over time. A decoder calls it from its own thread. */
struct code_source {
	/*
	 * Returns the graph of the kernel, or of the process that runs, at @time_ns (0 in a trace
	 * without time); NULL only when out of memory. It holds for times below *@until_ns, which
	 * starts as UINT64_MAX. The decoder asks again at the first indirect branch, or start of
	 * tracing, from then on. Graphs must outlive the steps that point into them.
	 */
	struct block_graph *(*graph_at)(void *context, bool kernel, u64 time_ns, u64 *until_ns);
	void *context;
};
