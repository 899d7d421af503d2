/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The inside of a decoder. Packets drive it: each one moves the position through the block graph as
 * far as it proves that execution went, and no further, so the input may stop at any byte.
 *
 *   decoder.c   splits the input into packets
 *   fast.c      the common packets in the common state; it stops at anything else
 *   control.c   every packet that bears on control flow
 *   events.c    the packets that do not
 *   probe.c     puts probed instructions back in their place
 *   walk.c      moves the position, and writes the steps
 */
#pragma once

#include "code/decoder.h"
#include "code/fold.h"
#include "code/graph.h"
#include "pt/clock.h"
#include "pt/config.h"

#define RETURN_SLOTS 64 /* as deep as the CPU's stack for return compression */
#define MAX_HELD_EVENTS 16
/* TNT bits wait at the top of a word, the oldest highest, with a stop bit below them. */
#define TNT_EMPTY (1ull << 63)
/* Well before a step's count can overflow, a STEP_COUNT takes it. */
#define MAX_UNCOUNTED (1u << 30)

/* What the next FUP means. */
enum fup_role {
	FUP_ASYNC, /* the source of a transfer, whose target follows */
	FUP_ABORT, /* the same, for a transaction */
	FUP_ALONE, /* the address of an event, or where tracing resumes after an overflow */
	FUP_PTWRITE,
};

enum trap_phase {
	TRAP_NONE,
	TRAP_ENTERED, /* in the kernel, before the probed instruction */
	TRAP_STEPPING, /* running its copy */
	TRAP_STEPPED, /* in the kernel again, after it */
};

/* What holds from one PSB, or the start of a stretch, on. */
struct stream_state {
	bool synced; /* false while looking for a PSB */
	bool enabled; /* PacketEn, as far as is known */
	bool overflowed; /* and no address has come since */
	bool in_psb, psb_has_ip;
	bool async; /* a FUP waits for its TIP */
	bool start_pending; /* start_ip is the position, unless a TIP.PGE follows */
	bool in_tx, next_in_tx, in_guest, interrupts;
	u8 mode, next_mode;
	u8 fup_role, async_type, async_flags;
	u8 gap_cause; /* that emptied the return stack, else GAP_MISMATCH */
	u8 held_len, data_len;
	struct packet_context context;
	u64 last_ip, async_ip, start_ip, start_ns;
	u64 tnt; /* bits that came before the deferred TIP that they follow */
	struct pt_clock clock;
};

struct pt_decoder {
	const struct block *block; /* the position: its start. NULL if unknown, or not tracing */
	u64 insns; /* run since the last step */
	u64 floor_ns; /* the time of the last step, or of the last packet that moved the position */
	bool passing; /* a direct branch, which gets that time */
	step_vec *steps; /* during a call */
	struct folder *folder; /* or NULL. `insns` includes those of the calls that it has folded */
	int err;
	struct stream_state now;

	struct graph_lease {
		struct block_graph *graph;
		u64 until_ns;
	} leases[2]; /* user, kernel */

	/* A ring. When the code changes, the entries move from `blocks` to `vaddrs`. */
	struct {
		const struct block *blocks[RETURN_SLOTS];
		u64 vaddrs[RETURN_SLOTS];
		unsigned int top;
		bool used;
	} returns;

	struct {
		enum trap_phase phase;
		u64 site, slot;
		u64 diverted_site; /* of a trap that ended in a signal handler, or 0 */
	} trap;

	struct step held[MAX_HELD_EVENTS]; /* events that wait for their address */
	u8 carry[2 * PT_PACKET_MAX]; /* the start of a packet that the last feed cut */
	size_t carry_len;

	struct code_source source;
	struct pt_config config;
	u8 errata;
	u8 detail; /* VARIANT_DETAILED or 0 */
};

static inline u64 decoder_time_ns(const struct pt_decoder *decoder)
{
	return MAX(clock_ns(&decoder->now.clock), decoder->floor_ns);
}

/*
 * Gives @step its count, and its time unless it has one, and appends it. That is done field by
 * field, because a whole copy of a step that was just put together stalls the CPU.
 */
static __always_inline void walk_emit(struct pt_decoder *decoder, struct step step)
{
	u64 time_ns =
		step.time_ns || decoder->passing ? step.time_ns : clock_ns(&decoder->now.clock);
	u32 insns = step.kind == STEP_RUN ? step.insns : decoder->insns;

	if (step.kind != STEP_RUN)
		decoder->insns = 0;
	decoder->floor_ns = MAX(time_ns, decoder->floor_ns);
	if (vec_reserve(decoder->steps, 1)) {
		decoder->err = -ENOMEM;
		return;
	}

	struct step *out = &decoder->steps->at[decoder->steps->len++];

	out->kind = step.kind;
	out->size = step.size;
	out->detail = step.detail;
	out->flags = step.flags | (decoder->now.in_tx ? STEP_IN_TX : 0);
	out->insns = insns;
	out->time_ns = decoder->floor_ns;
	out->next = step.next;
	out->value = step.value;
}

/* fast.c: decodes packets from @at while it can, and returns where it stopped. */
const u8 *fast_decode(struct pt_decoder *decoder, const u8 *at, const u8 *end);

/* control.c */
void control_packet(struct pt_decoder *decoder, const struct packet *packet);
/* Takes the position that a FUP gave, if there is one still in doubt. */
void control_start(struct pt_decoder *decoder);

/* events.c */
void events_packet(struct pt_decoder *decoder, const struct packet *packet);
/* Adds an event that gets its address from the next packet that has one. */
void events_hold(struct pt_decoder *decoder, enum event_type type, u64 value, u8 size);
void events_release(struct pt_decoder *decoder, u64 ip);

/* probe.c: the address in the program that a FUP's @ip stands for. */
u64 probe_translate(struct pt_decoder *decoder, u64 ip);
/* Notes an interruption at the position, and returns its step's flags. */
u8 probe_interrupt(struct pt_decoder *decoder);
/* Emits @step, a far transfer or a start, which leads to @ip; and moves there. */
void probe_arrive(struct pt_decoder *decoder, struct step step, u64 ip);

/* walk.c: emits a STEP_COUNT if any instructions are uncounted. */
void walk_count(struct pt_decoder *decoder);
/* Emits a gap, and forgets the position. */
void walk_gap(struct pt_decoder *decoder, enum gap_cause cause);
void walk_clear_returns(struct pt_decoder *decoder);
/* The filled block at @ip in the current code and mode; NULL when out of memory. */
const struct block *walk_block_at(struct pt_decoder *decoder, u64 ip);
/* Counts the first @insns instructions of @block. */
void walk_run(struct pt_decoder *decoder, const struct block *block, u32 insns);
/* Runs the block at the position and its branch to @to. The return stack is left alone. */
void walk_branch(struct pt_decoder *decoder, const struct block *to, bool taken);

/* These need a position, and may end in a gap. */
void walk_tnt(struct pt_decoder *decoder);
void walk_tip(struct pt_decoder *decoder, u64 ip);
/* Runs to the branch that stops tracing. @target is 0 if the trace does not give it. */
void walk_out(struct pt_decoder *decoder, u64 target);
/* Runs up to @ip. Returns false, with no gap and no move, if the code does not lead there. */
bool walk_to(struct pt_decoder *decoder, u64 ip);
/* Runs through the next block with this @ending, and returns its last address; or stays, and 0. */
u64 walk_through(struct pt_decoder *decoder, enum block_kind ending);
