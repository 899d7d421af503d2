/* SPDX-License-Identifier: GPL-2.0-only */
/* The graph's view of the code. A fetcher serves one thread at a time. */
#pragma once

#include "code/block.h"

/* Set `space`, and zero the rest. */
struct code_fetcher {
	struct code_space space;
	struct code_place place; /* the last one looked up, which is at place_vaddr */
	u64 place_vaddr;
};

/* A block's instructions, while they are being read. */
struct draft {
	s32 offsets[BLOCK_MAX_INSNS];
	size_t len;
	struct insn last; /* INSN_PLAIN if no branch ends the block */
	u64 next;
	enum block_kind failure; /* why the first instruction could not be read */
};

/* Returns 0 or -ENOMEM. */
int code_locate(struct code_fetcher *fetcher, u64 vaddr, struct code_place *out);
/* Copies up to @size bytes, across places, and returns how many there were. */
size_t code_read(struct code_fetcher *fetcher, u64 vaddr, u8 *bytes, size_t size);
/* Reads the instructions of the stub @block. */
void code_read_draft(struct code_fetcher *fetcher, const struct block *block, struct draft *draft);
