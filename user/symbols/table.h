/* SPDX-License-Identifier: GPL-2.0-only */
/* Sorted arrays of symbols, whether from ELF, kallsyms or a perf map. */
#pragma once

#include "base/vec.h"
#include "symbols/image.h"

typedef VEC(struct symbol) symbol_vec;

/* Sorts by address, the best of several names first, and drops repeats. */
void symbols_sort(symbol_vec *symbols);
/*
 * The symbol that holds @vaddr, or NULL. One without a size reaches to the next, and is chosen
 * only where none with a size applies.
 */
const struct symbol *symbols_find(const symbol_vec *symbols, u64 vaddr);
/* The address of the first symbol after @vaddr, or UINT64_MAX. */
u64 symbols_next(const symbol_vec *symbols, u64 vaddr);

/*
 * Parses @size bytes of lines "START SIZE NAME" in place; the names point into @text. A later line
 * replaces an earlier one with the same start. Returns 0 or -ENOMEM.
 */
int symbols_from_perf_map(char *text, size_t size, symbol_vec *symbols);
