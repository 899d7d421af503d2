// SPDX-License-Identifier: GPL-2.0-only
/*
 * The inner loop: short TNTs, TIPs, timing and padding, over blocks that are already built, with
 * its state in registers. It gives the steps that control.c and walk.c would, and leaves them
 * everything else. The property test holds the two together.
 */
#include "pt/encoding.h"
#include "pt/state.h"

#define HOT static inline __attribute__((always_inline))
#define READ_AHEAD 8 /* bytes after a packet's first that are read, whatever its size */
#define MIN_ROOM 64 /* steps */
#define MAX_BYTES (64 << 10) /* at a time, so that conditional branches cannot overflow a count */

struct cursor {
	const struct block *block;
	u64 insns;
	u64 time_ns; /* for steps: the decoder's floor_ns */
	u64 now_ns;
	struct step *out, *limit;
	unsigned int top;
};

/* Runs the cursor's block, and takes its branch to @to. */
HOT void branch(struct cursor *cursor, enum step_kind kind, u8 type, u8 size,
		const struct block *to)
{
	const struct block *block = cursor->block;
	struct step *step = cursor->out++;
	/* `kind` to `insns` in one store. */
	u64 head = kind | (u64)size << 8 | (u64)type << 16 | (cursor->insns + block->insns) << 32;

	memcpy(step, &head, sizeof(head));
	step->time_ns = cursor->time_ns;
	step->next = block->next;
	step->to = to;
	cursor->insns = 0;
	cursor->block = to;
}

HOT void run_on(struct cursor *cursor, const struct block *to)
{
	cursor->insns += cursor->block->insns;
	cursor->block = to;
}

HOT void call(struct pt_decoder *decoder, struct cursor *cursor, const struct block *to)
{
	decoder->returns.blocks[++cursor->top % RETURN_SLOTS] = cursor->block->succ[0];
	branch(cursor, STEP_CALL, BRANCH_CALL, cursor->block->size, to);
}

HOT void return_to(struct pt_decoder *decoder, struct cursor *cursor, const struct block *to)
{
	decoder->returns.blocks[cursor->top-- % RETURN_SLOTS] = NULL;
	branch(cursor, STEP_RETURN, BRANCH_RETURN, cursor->block->size, to);
}

/* Leaves the cursor's block if it is a common direct one. */
HOT bool pass(struct pt_decoder *decoder, struct cursor *cursor, enum block_kind kind)
{
	const struct block *block = cursor->block;

	if (likely(kind == BLOCK_CALL))
		call(decoder, cursor, block->succ[1]);
	else if (kind == BLOCK_JUMP)
		branch(cursor, STEP_JUMP, block->branch, block->size, block->succ[1]);
	else if (kind == BLOCK_CONTINUE && cursor->insns < MAX_UNCOUNTED)
		run_on(cursor, block->succ[1]);
	else
		return false;
	return true;
}

/* Returns the bits that it could not use. */
HOT u64 take_tnt(struct pt_decoder *decoder, struct cursor *cursor, u64 bits)
{
	do {
		const struct block *block = cursor->block;
		enum block_kind kind = block_kind(block);
		bool taken = bits >> 63;

		if (likely(kind == BLOCK_CONDITIONAL)) {
			run_on(cursor, block->succ[taken]);
		} else if (unlikely(cursor->out == cursor->limit)) {
			break;
		} else if (kind == BLOCK_RETURN) {
			const struct block *to =
				decoder->returns.blocks[cursor->top % RETURN_SLOTS];

			if (unlikely(!to || !taken))
				break;
			return_to(decoder, cursor, to);
		} else if (unlikely(kind == BLOCK_CONDITIONAL_AWAY)) {
			if (block->succ[taken]->function == block->function)
				run_on(cursor, block->succ[taken]);
			else
				branch(cursor, STEP_JUMP, taken ? BRANCH_CONDITIONAL : BRANCH_NONE,
				       taken ? block->size : 0, block->succ[taken]);
		} else if (likely(pass(decoder, cursor, kind))) {
			continue;
		} else {
			break;
		}
		bits <<= 1;
	} while (bits != TNT_EMPTY);
	return bits;
}

/* If it returns false, it has gone no further than the branch that the TIP is for. */
HOT bool take_tip(struct pt_decoder *decoder, struct cursor *cursor, u64 ip)
{
	const struct graph_lease *lease = &decoder->leases[ip_is_kernel(ip)];

	if (unlikely(cursor->now_ns >= lease->until_ns))
		return false;

	const struct block *to = block_graph_find(lease->graph, ip, decoder->now.mode);

	while (likely(to && cursor->out != cursor->limit)) {
		enum block_kind kind = block_kind(cursor->block);

		if (kind != BLOCK_INDIRECT_JUMP && kind != BLOCK_INDIRECT_CALL &&
		    kind != BLOCK_RETURN) {
			if (likely(pass(decoder, cursor, kind)))
				continue;
			break;
		}
		cursor->time_ns = cursor->now_ns;
		if (kind == BLOCK_INDIRECT_JUMP)
			branch(cursor, STEP_JUMP, BRANCH_JUMP, cursor->block->size, to);
		else if (kind == BLOCK_INDIRECT_CALL)
			call(decoder, cursor, to);
		else
			return_to(decoder, cursor, to);
		return true;
	}
	return false;
}

static bool is_plain(const struct stream_state *now)
{
	return now->tnt == TNT_EMPTY && now->fup_role == FUP_ASYNC && now->mode == now->next_mode &&
	       !(now->in_psb | now->async | now->in_tx | now->next_in_tx | now->held_len |
		 now->context.item_size);
}

HOT const u8 *take_packets(struct pt_decoder *decoder, struct cursor *cursor, const u8 *at,
			   const u8 *last)
{
	struct stream_state *now = &decoder->now;

	while (at < last) {
		u64 first = at[0];

		if (likely(!(first & 1) && first > OP_EXTENDED)) {
			u64 bits = (first | 1) << 1 << __builtin_clzll(first);

			at++;
			cursor->time_ns = cursor->now_ns;
			bits = take_tnt(decoder, cursor, bits);
			if (unlikely(bits != TNT_EMPTY)) {
				now->tnt = bits;
				break;
			}
		} else if ((first & IP_OPCODE_MASK) == OP_TIP) {
			const u8 valid = 1 << IP_LOW_16 | 1 << IP_LOW_32 | 1 << IP_SIGNED_48 |
					 1 << IP_LOW_48 | 1 << IP_FULL;
			u8 form = first >> IP_FORM_SHIFT;
			u64 ip = ip_expand(form, load_u64(at + 1), now->last_ip);

			if (unlikely(!(valid >> form & 1) || !take_tip(decoder, cursor, ip)))
				break;
			now->last_ip = ip;
			at += 1 + ip_size(form);
		} else if ((first & OP_CYC) == OP_CYC) {
			u64 longer = first >> 2 & 1, second = at[1] & -longer;

			if (unlikely(second & 1 || (second == OP_EXTENDED && at[2] == EXT_OVF)))
				break;
			now->clock.cycles += first >> 3 | second << 4;
			cursor->now_ns = MAX(cursor->time_ns, clock_ns(&now->clock));
			at += 1 + longer;
		} else if (first == OP_MTC) {
			clock_mtc(&now->clock, &decoder->config, at[1]);
			cursor->now_ns = MAX(cursor->time_ns, clock_ns(&now->clock));
			at += 2;
		} else if (first == OP_PAD) {
			at++;
		} else {
			break;
		}
	}
	return at;
}

const u8 *fast_decode(struct pt_decoder *decoder, const u8 *at, const u8 *end)
{
	step_vec *steps = decoder->steps;

	if (end - at <= READ_AHEAD || !is_plain(&decoder->now) || decoder->insns >= MAX_UNCOUNTED ||
	    vec_reserve(steps, MIN_ROOM))
		return at;

	struct cursor cursor = {
		.block = decoder->block,
		.insns = decoder->insns,
		.time_ns = decoder->floor_ns,
		.now_ns = decoder_time_ns(decoder),
		.out = steps->at + steps->len,
		.limit = steps->at + steps->cap,
		.top = decoder->returns.top,
	};

	at = take_packets(decoder, &cursor, at, at + MIN(end - at - READ_AHEAD, MAX_BYTES));
	steps->len = cursor.out - steps->at;
	decoder->floor_ns = cursor.time_ns;
	decoder->block = cursor.block;
	decoder->insns = cursor.insns;
	decoder->returns.top = cursor.top;
	decoder->returns.used = true;
	walk_tnt(decoder);
	return at;
}
