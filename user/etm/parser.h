/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One trace unit's bytes to packets, or to elements: runs of instructions, and what comes between.
 * This is the only interface to OpenCSD. That library has global state, so calls from several
 * threads take turns, and a sink must not call back into a parser.
 */
#pragma once

#include "code/step.h"
#include "etm/unit.h"

#define ETM_NO_TID (-1)

struct etm_packet {
	u64 offset; /* from the last reset */
	u32 size;
	bool is_sync; /* decoding can start here */
	bool is_trace_on; /* untraced code ran before it */
	bool is_mispredict; /* it takes back a speculative atom */
	bool has_timestamp;
	s32 tid; /* the thread that it names, or ETM_NO_TID */
	u64 timestamp;
	const void *details; /* for etm_packet_text() */
};

enum etm_element_kind {
	ETM_RANGE, /* `insns` instructions from `vaddr` to `next` */
	ETM_EXCEPTION, /* it is to return to `next`, if that is not 0 */
	ETM_CONTEXT, /* `tid` runs from here on */
	ETM_TIMESTAMP,
	ETM_TRACE_ON, /* untraced code ran */
	ETM_GAP, /* at `vaddr` if there is no code, or if `insns` ran by a path that is not told */
	ETM_EVENT,
};

struct etm_element {
	enum etm_element_kind kind;
	/*
	 * The enum branch_type that was taken out of a range or is an exception; a cause; an event.
	 */
	u8 detail;
	bool indirect; /* that branch is indirect */
	bool thumb;
	u8 last_size; /* of a range's last instruction */
	u32 insns;
	s32 tid;
	u64 vaddr, next;
	u64 timestamp;
	u64 offset; /* of its packet, from the last reset */
};

/*
 * Either `packet`, or both `element` and `read`. A negative result ends the feed with that error.
 */
struct etm_sink {
	int (*packet)(void *context, const struct etm_packet *packet);
	int (*element)(void *context, const struct etm_element *element);
	/* Copies up to @size bytes of code, and returns how many there were. */
	size_t (*read)(void *context, u64 vaddr, u8 *bytes, size_t size);
	void *context;
};

struct etm_parser;

/* False in a build without OpenCSD, where no parser can be made. */
bool etm_available(void);

/* Copies @sink. Reset it before the first feed. */
int etm_parser_new(const struct etm_sink *sink, struct etm_parser **out);
void etm_parser_free(struct etm_parser *parser);
DEFINE_AUTO(etm_parser_free)

/* Starts on trace of @unit, which must outlive its use. -ENOTSUP if OpenCSD refuses the unit. */
int etm_parser_reset(struct etm_parser *parser, const struct etm_unit *unit);
/* Bad trace is no error: it gives an ETM_GAP, and parsing goes on at the next sync. */
int etm_parser_feed(struct etm_parser *parser, const u8 *bytes, size_t size);
/* Hands over what was held back for bytes that will not come. */
int etm_parser_end(struct etm_parser *parser);

/* Describes @packet, from within the sink that was given it. */
void etm_packet_text(const struct etm_packet *packet, char *text, size_t size);
