/* SPDX-License-Identifier: GPL-2.0-only */
/* The start of each line of `dump`: who ran, where and when. It is formatted only as it changes. */
#pragma once

#include "output/number.h"
#include "report/labels.h"
#include "text/text.h"

/* A thread's name has up to 15 bytes, and an escape up to six for each. */
#define PREFIX_SIZE 320
#define PREFIX_USUAL_SIZE 64

struct line_prefix {
	bool json;
	u64 time_ns;
	size_t time_at, len;
	char text[PREFIX_SIZE];
};

/* Returns 0 or -ENOMEM. In JSON, the prefix opens an object. */
int line_prefix_set_thread(struct line_prefix *prefix, const struct step_batch *batch);
void line_prefix_set_time(struct line_prefix *prefix, u64 time_ns);

static inline void put_line_prefix(struct writer *out, struct line_prefix *prefix, u64 time_ns)
{
	char *to = writer_reserve(out, PREFIX_SIZE);

	if (time_ns != prefix->time_ns)
		line_prefix_set_time(prefix, time_ns);
	/* A copy of a constant size is a few moves. */
	if (likely(prefix->len <= PREFIX_USUAL_SIZE))
		memcpy(to, prefix->text, PREFIX_USUAL_SIZE);
	else
		memcpy(to, prefix->text, prefix->len);
	out->at += prefix->len;
}
