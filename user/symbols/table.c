// SPDX-License-Identifier: GPL-2.0-only
/* Sorted arrays of symbols, and the parser of perf maps. */
#include "symbols/table.h"

#include "base/sort.h"

/* How far back a lookup searches for a function that encloses smaller ones. */
#define NESTING_LIMIT 16

/* Lower is better: `read` before `__libc_read`, `free` before `cfree`, `strchr` before `index`. */
static u64 name_rank(const struct symbol *symbol)
{
	u64 rank = !symbol->size;

	rank = rank << 1 | !!(symbol->flags & SYMBOL_OLD_VERSION);
	rank = rank << 4 | MIN(strspn(symbol->name, "_"), 15);
	rank = rank << 1 | !!(symbol->flags & SYMBOL_LOCAL);
	rank = rank << 1 | !!(symbol->flags & SYMBOL_WEAK);
	return rank << 32 | (u32)strcspn(symbol->name, "@");
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->vaddr != b->vaddr)
		return a->vaddr < b->vaddr ? -1 : 1;

	u64 a_rank = name_rank(a), b_rank = name_rank(b);
	if (a_rank != b_rank)
		return a_rank < b_rank ? -1 : 1;
	return strcmp(a->name, b->name);
}

static u64 symbol_start(const void *symbol)
{
	return ((const struct symbol *)symbol)->vaddr;
}

static void sort_by_address_and_rank(struct symbol *symbols, size_t len)
{
	if (sort_by_key(symbols, len, sizeof(*symbols), symbol_start))
		return qsort(symbols, len, sizeof(*symbols), compare_symbols);
	for (size_t start = 0, end = 1; start < len; start = end++) {
		while (end < len && symbols[end].vaddr == symbols[start].vaddr)
			end++;
		if (end - start > 1)
			qsort(symbols + start, end - start, sizeof(*symbols), compare_symbols);
	}
}

void symbols_sort(symbol_vec *symbols)
{
	size_t kept = 1;

	if (!symbols->len)
		return;
	sort_by_address_and_rank(symbols->at, symbols->len);
	for (size_t i = 1; i < symbols->len; i++) {
		const struct symbol *last = &symbols->at[kept - 1], *symbol = &symbols->at[i];

		if (symbol->vaddr != last->vaddr || strcmp(symbol->name, last->name) != 0)
			symbols->at[kept++] = *symbol;
	}
	symbols->len = kept;
}

/* How many symbols start at or before @vaddr. */
static size_t count_up_to(const symbol_vec *symbols, u64 vaddr)
{
	return vec_partition(symbols, symbol, symbol->vaddr <= vaddr);
}

const struct symbol *symbols_find(const symbol_vec *symbols, u64 vaddr)
{
	const struct symbol *unsized = NULL;
	size_t end = count_up_to(symbols, vaddr);

	for (int tries = 0; end && tries < NESTING_LIMIT; tries++) {
		u64 start = symbols->at[end - 1].vaddr;

		while (end && symbols->at[end - 1].vaddr == start)
			end--;
		const struct symbol *best = &symbols->at[end];
		if (vaddr - start < best->size)
			return best;
		if (!tries && !best->size)
			unsized = best;
	}
	return unsized;
}

u64 symbols_next(const symbol_vec *symbols, u64 vaddr)
{
	size_t next = count_up_to(symbols, vaddr);

	return next < symbols->len ? symbols->at[next].vaddr : UINT64_MAX;
}

/* Returns the next whole line as a string, or NULL. */
static char *take_line(char **text, size_t *size)
{
	char *line = *text, *end = *size ? memchr(line, '\n', *size) : NULL;

	if (!end)
		return NULL;
	*end = '\0';
	*size -= end + 1 - line;
	*text = end + 1;
	return line;
}

/* Names point into the text, so the higher pointer is from the later line. */
static int compare_latest_first(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->vaddr != b->vaddr)
		return a->vaddr < b->vaddr ? -1 : 1;
	return (a->name < b->name) - (a->name > b->name);
}

int symbols_from_perf_map(char *text, size_t size, symbol_vec *symbols)
{
	for (char *line; (line = take_line(&text, &size));) {
		struct symbol symbol = { .vaddr = strtoull(line, &line, 16) };

		symbol.size = strtoull(line, &line, 16);
		symbol.name = line + strspn(line, " ");
		if (symbol.size && *symbol.name && vec_push(symbols, symbol))
			return -ENOMEM;
	}
	if (symbols->len)
		qsort(symbols->at, symbols->len, sizeof(*symbols->at), compare_latest_first);
	return 0;
}
