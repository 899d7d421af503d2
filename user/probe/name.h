/* SPDX-License-Identifier: GPL-2.0-only */
/* Matching the names that users write with those of symbols, and suggesting near ones. */
#pragma once

#include "base/glob.h"
#include "base/suggest.h"

enum name_match {
	MATCH_NONE,
	MATCH_WRAPPER, /* Go's entry for callers in assembly, or a function in assembly */
	MATCH_PART, /* the part of it that the compiler split off and did not inline */
	MATCH_CLONE, /* a specialised copy, whose arguments may differ */
	MATCH_WHOLE,
};

/*
 * How @symbol, as a symbol table has it, answers to @pattern. Versions, template arguments, ABI
 * tags and parameter types count only if @pattern has them.
 */
enum name_match name_match(const char *pattern, bool as_glob, const char *symbol);
/* Whether it answers at all: to @pattern as it is spelt, or to it as a glob. */
bool name_answers(const char *pattern, const char *symbol);
/* Cuts off the suffixes that compilers give to copies. No call enters a .cold part: MATCH_NONE. */
enum name_match name_cut_suffixes(char *name);
/* Cuts a demangled name down to the least that matches it. */
void name_cut_details(char *name);
/* The name and parameter types of a mangled @symbol, to be freed; else NULL. */
char *name_signature(const char *symbol);
/* Adds @symbol, as users write it. */
void suggestions_offer(struct suggestions *suggestions, const char *symbol);

#define SIEVE_WORDS_MAX 8

/* Words that a symbol must contain to match a pattern: a quick test that spares demangling. */
struct name_sieve {
	char words[SIEVE_WORDS_MAX][64];
	size_t len;
};

void name_sieve_init(struct name_sieve *sieve, const char *pattern);
bool name_sieve_passes(const struct name_sieve *sieve, const char *symbol);
