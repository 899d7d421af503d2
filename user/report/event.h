/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes the payloads of events apart, for every output alike. */
#pragma once

#include "flow/tree.h"
#include "output/writer.h"

/* The most EVD payloads that one event lists. */
#define EVENT_DATA_MAX 8

/* The bits of a set of events: one for each enum event_type, and these. */
#define EVENTS_BRANCH (1ULL << 61)
#define EVENTS_GAP (1ULL << 62)
#define EVENTS_SWITCH (1ULL << 63)
#define EVENTS_ALL UINT64_MAX

/* Returns the bits that @name stands for in `dump --events=NAME`, or 0. */
u64 events_named(const char *name);

struct event_fields {
	struct event_field {
		char name[16];
		const char *text; /* if not NULL, it is the value; it needs no escaping */
		u64 number;
		bool hex;
	} at[4 + EVENT_DATA_MAX];
	size_t len;
};

/* @data holds the latest EVENT_DATA steps, from which a CFE takes its own. */
void event_fields_of(const struct step *event, const struct step *data, size_t data_len,
		     struct event_fields *out);
void event_fields_of_node(const struct tree *tree, const struct node *node,
			  struct event_fields *out);
/* " name: value" for each. */
void put_event_fields(struct writer *out, const struct event_fields *fields);
/* A comma and a JSON field for each. */
void put_event_fields_json(struct writer *out, const struct event_fields *fields);
