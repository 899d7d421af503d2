/* SPDX-License-Identifier: GPL-2.0-only */
/* What the dynamic loader will do, worked out without running any of the target's code. */
#pragma once

#include "probe/binary.h"

/* These give 0 or -ENOMEM: a library that is missing is left out. */

/* Adds the libraries that @binary needs, and theirs. */
int loader_add_libraries(struct binaries *binaries, struct binary *binary);
/* Adds those in LD_PRELOAD. */
int loader_add_preloads(struct binaries *binaries, struct binary *executable);
/* Adds to @found what dlopen(@name) would load in @from, which may be NULL. */
int loader_search(struct binaries *binaries, const struct binary *from, const char *name,
		  enum binary_rank rank, binary_vec *found);

/* What the loader puts in a slot of the global offset table. */
struct binding {
	const char *name; /* of a function in any binary, or else NULL and: */
	u64 vaddr; /* a function of this binary */
	bool is_resolver; /* which is an IFUNC's */
};

/* binding.c: fails for any word that the program may change itself. */
bool loader_binding(const struct binary *binary, u64 slot_vaddr, struct binding *out);
