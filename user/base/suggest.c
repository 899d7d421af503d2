// SPDX-License-Identifier: GPL-2.0-only
/* Suggests the names that a misspelt one may have meant. */
#include "base/suggest.h"

#include <ctype.h>
#include <stdio.h>

#include "base/diag.h"

#define COMPARED_MAX 128
#define FAR UINT32_MAX

/* Edits between the names, whatever their case; swapping two neighbours is one. */
static u32 edit_distance(const char *a, const char *b, u32 limit)
{
	size_t a_len = strlen(a), b_len = strlen(b);
	u32 rows[3][COMPARED_MAX + 1];

	if (MAX(a_len, b_len) > MIN(COMPARED_MAX, MIN(a_len, b_len) + limit))
		return FAR;
	for (size_t j = 0; j <= b_len; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		u32 *row = rows[i % 3], *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			bool differ = tolower((u8)a[i - 1]) != tolower((u8)b[j - 1]);

			row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], before[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len] <= limit ? rows[a_len % 3][b_len] : FAR;
}

const char *name_last_part(const char *name)
{
	const char *last = name;
	int depth = 0;

	for (const char *c = name; *c; c++) {
		depth += !!strchr("(<[", *c) - !!strchr(")>]", *c);
		if (!depth && (*c == ':' || *c == '.') && c[1])
			last = c + 1;
	}
	return last;
}

static u32 distance_to(const char *wanted, const char *name)
{
	const char *last = name_last_part(wanted);
	u32 limit = MIN(1 + strlen(last) / 5, 3);
	u32 distance = edit_distance(wanted, name, limit);

	if (distance == FAR)
		distance = edit_distance(last, name_last_part(name), limit);
	if (distance == FAR && strlen(last) >= 4 && strcasestr(name, last))
		distance = limit + 1 + strlen(name) - strlen(last);
	return distance;
}

void suggestions_add(struct suggestions *suggestions, const char *name)
{
	struct suggestion *best = suggestions->best, offer;
	u32 at = 0;

	if (snprintf(offer.name, sizeof(offer.name), "%s", name) >= (int)sizeof(offer.name))
		return;
	offer.distance = distance_to(suggestions->wanted, offer.name);
	for (; at < suggestions->len && best[at].distance <= offer.distance; at++)
		if (!strcmp(best[at].name, offer.name))
			return;
	if (offer.distance == FAR || at == SUGGESTIONS_MAX)
		return;
	suggestions->len = MIN(suggestions->len + 1, SUGGESTIONS_MAX);
	memmove(best + at + 1, best + at, (suggestions->len - at - 1) * sizeof(*best));
	best[at] = offer;
}

bool suggestions_report(const struct suggestions *suggestions)
{
	char text[SUGGESTIONS_MAX * (sizeof(suggestions->best[0].name) + 4)];
	size_t len = 0;

	for (u32 i = 0; i < suggestions->len; i++) {
		const char *joint = i + 1 < suggestions->len ? ", " : " or ";

		len += snprintf(text + len, sizeof(text) - len, "%s%s", i ? joint : "",
				suggestions->best[i].name);
	}
	if (len)
		diag_hint("did you mean %s?", text);
	return len;
}
