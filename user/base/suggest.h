/* SPDX-License-Identifier: GPL-2.0-only */
/* The names that a misspelt one may have meant. */
#pragma once

#include "base/base.h"

#define SUGGESTIONS_MAX 5
#define SUGGESTION_SIZE 200

/* The names nearest to `wanted`. Zero the rest. */
struct suggestions {
	const char *wanted;
	struct suggestion {
		char name[SUGGESTION_SIZE];
		u32 distance;
	} best[SUGGESTIONS_MAX];
	u32 len;
};

void suggestions_add(struct suggestions *suggestions, const char *name);
/* Prints a hint with them, or returns false if there are none. */
bool suggestions_report(const struct suggestions *suggestions);
/* The name without its scopes: "run" of "app::Server::run" or of "main.(*Server).run". */
const char *name_last_part(const char *name);
