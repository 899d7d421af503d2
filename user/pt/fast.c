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

/* A block's size, branch and insns are laid out as a step's, so one word copies them. */
#define HEAD_BRANCH 0xffff00
#define HEAD_INSNS 0xff00000000
#define SAME_PLACE(in_block, in_step)                                       \
	(offsetof(struct block, in_block) - offsetof(struct block, kind) == \
	 offsetof(struct step, in_step))
_Static_assert(SAME_PLACE(size, size) && SAME_PLACE(branch, detail) && SAME_PLACE(insns, insns),
	       "see leave()");

struct cursor {
	const struct block *block;
	u64 insns;
	u64 time_ns; /* for steps: the decoder's floor_ns */
	u64 now_ns;
	const struct block_index *index; /* near branches stay in user or in kernel code */
	u64 until_ns; /* of the index's graph */
	struct step *out, *limit; /* below the limit there is room for two steps */
	unsigned int top;
	bool detailed, folds; /* constants in each copy of the loop */
	struct folder *folder;
};

HOT bool is_full(const struct cursor *cursor)
{
	return !cursor->folds && cursor->out >= cursor->limit;
}

HOT void put(struct cursor *cursor, u64 head, const struct block *to)
{
	struct step *step = cursor->out++;

	memcpy(step, &head, sizeof(head)); /* `kind` to `insns` in one store */
	step->time_ns = cursor->time_ns;
	step->next = cursor->block->next;
	step->to = to;
}

HOT void run(struct cursor *cursor)
{
	if (cursor->detailed)
		put(cursor, STEP_RUN | (u64)cursor->block->insns << 32, cursor->block);
	else
		cursor->insns += cursor->block->insns;
}

HOT void run_on(struct cursor *cursor, const struct block *to)
{
	run(cursor);
	cursor->block = to;
}

static __attribute__((noinline)) void fold_branch(struct folder *folder, u64 head, u64 time_ns,
						  u64 next, const struct block *to)
{
	struct step step = { .time_ns = time_ns, .next = next, .to = to };

	memcpy(&step, &head, sizeof(head));
	fold_step(folder, &step);
}

HOT void fold(struct cursor *cursor, enum step_kind kind, u64 head, const struct block *to)
{
	struct folder *folder = cursor->folder;
	u64 next = cursor->block->next;

	run_on(cursor, to);
	if (kind == STEP_CALL ? fold_call(folder, head, next, to, cursor->time_ns, cursor->insns) :
	    kind == STEP_RETURN ? fold_return(folder, to, cursor->time_ns, cursor->insns) :
				  fold_jump(folder, to))
		return;
	fold_branch(folder, head + (cursor->insns << 32) + kind, cursor->time_ns, next, to);
	cursor->insns = 0;
}

/* Runs the cursor's block, and goes on at @to: by its branch, or unless @taken by running on. */
HOT void leave(struct cursor *cursor, enum step_kind kind, const struct block *to, bool taken)
{
	u64 head = load_u64(&cursor->block->kind) & ((taken ? HEAD_BRANCH : 0) | HEAD_INSNS);

	if (cursor->folds)
		return fold(cursor, kind, head & HEAD_BRANCH, to);
	if (cursor->detailed) {
		run(cursor);
		head &= HEAD_BRANCH;
	}
	put(cursor, head + (cursor->insns << 32) + kind, to);
	cursor->insns = 0;
	cursor->block = to;
}

HOT void branch(struct cursor *cursor, enum step_kind kind, const struct block *to)
{
	leave(cursor, kind, to, true);
}

/* A conditional branch that may need a step. */
HOT void choose(struct cursor *cursor, bool taken)
{
	const struct block *block = cursor->block, *to = block->succ[taken];

	if (!(taken && cursor->detailed) && to->function == block->function)
		return run_on(cursor, to);
	leave(cursor, STEP_JUMP, to, taken);
}

HOT void call(struct pt_decoder *decoder, struct cursor *cursor, const struct block *to)
{
	__builtin_prefetch(cursor->block->succ[0]);
	decoder->returns.blocks[++cursor->top % RETURN_SLOTS] = cursor->block->succ[0];
	branch(cursor, STEP_CALL, to);
}

HOT void return_to(struct pt_decoder *decoder, struct cursor *cursor, const struct block *to)
{
	decoder->returns.blocks[cursor->top-- % RETURN_SLOTS] = NULL;
	branch(cursor, STEP_RETURN, to);
}

/* Leaves the cursor's block if it is a common direct one. */
HOT bool pass(struct pt_decoder *decoder, struct cursor *cursor, enum block_kind kind)
{
	const struct block *block = cursor->block;

	if (likely(kind == BLOCK_CALL))
		call(decoder, cursor, block->succ[1]);
	else if (kind == BLOCK_JUMP)
		branch(cursor, STEP_JUMP, block->succ[1]);
	else if (kind == BLOCK_CONTINUE && cursor->insns < MAX_UNCOUNTED)
		run_on(cursor, block->succ[1]);
	else
		return false;
	return true;
}

/* One comparison, as optimised code is full of branches to cold parts that it never takes. */
HOT bool stays_in_function(enum block_kind kind, bool taken)
{
	_Static_assert(BLOCK_CONDITIONAL == 0 && BLOCK_CONDITIONAL_EXIT == 1, "see below");
	return kind + taken <= BLOCK_CONDITIONAL_EXIT;
}

/* Returns the bits that it could not use. */
HOT u64 take_tnt(struct pt_decoder *decoder, struct cursor *cursor, u64 bits)
{
	do {
		const struct block *block = cursor->block;
		enum block_kind kind = block_kind(block);
		bool taken = bits >> 63;

		/* Blocks lie in the order in which they first ran, and often run so again. */
		__builtin_prefetch(block + 3);
		if (!cursor->detailed && likely(stays_in_function(kind, taken))) {
			cursor->time_ns = cursor->now_ns;
			run_on(cursor, block->succ[taken]);
		} else if (unlikely(is_full(cursor))) {
			return bits;
		} else if (kind == BLOCK_RETURN) {
			const struct block *to =
				decoder->returns.blocks[cursor->top % RETURN_SLOTS];

			if (unlikely(!to || !taken))
				break;
			cursor->time_ns = cursor->now_ns;
			return_to(decoder, cursor, to);
		} else if (kind <= BLOCK_CONDITIONAL_EXIT || kind == BLOCK_CONDITIONAL_AWAY) {
			cursor->time_ns = cursor->now_ns;
			choose(cursor, taken);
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
	if (unlikely(cursor->now_ns >= cursor->until_ns))
		return false;

	const struct block *to = block_index_find(cursor->index, ip);

	while (likely(to && !is_full(cursor))) {
		enum block_kind kind = block_kind(cursor->block);

		if (kind != BLOCK_INDIRECT_JUMP && kind != BLOCK_INDIRECT_CALL &&
		    kind != BLOCK_RETURN) {
			if (likely(pass(decoder, cursor, kind)))
				continue;
			break;
		}
		cursor->time_ns = cursor->now_ns;
		if (kind == BLOCK_INDIRECT_JUMP)
			branch(cursor, STEP_JUMP, to);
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

HOT const u8 *decode(struct pt_decoder *decoder, const u8 *at, const u8 *last, bool detailed,
		     bool folds)
{
	const struct graph_lease *lease = &decoder->leases[is_kernel_vaddr(decoder->block->vaddr)];
	step_vec *steps = decoder->steps;
	struct cursor cursor = {
		.block = decoder->block,
		.insns = decoder->insns,
		.time_ns = decoder->floor_ns,
		.now_ns = decoder_time_ns(decoder),
		.index = block_graph_index(lease->graph ?: decoder->block->graph,
					   decoder->now.mode | decoder->detail),
		.until_ns = lease->until_ns,
		.out = steps->at + steps->len,
		.limit = steps->at + steps->cap - 1,
		.top = decoder->returns.top,
		.detailed = detailed,
		.folds = folds,
		.folder = decoder->folder,
	};

	at = take_packets(decoder, &cursor, at, last);
	steps->len = cursor.out - steps->at;
	decoder->floor_ns = cursor.time_ns;
	decoder->block = cursor.block;
	decoder->insns = cursor.insns;
	decoder->returns.top = cursor.top;
	decoder->returns.used = true;
	return at;
}

/* The loop is compiled once for each kind of output, so that each has all the registers. */
static __attribute__((noinline)) const u8 *decode_calls(struct pt_decoder *decoder, const u8 *at,
							const u8 *last)
{
	return decode(decoder, at, last, false, false);
}

static __attribute__((noinline)) const u8 *decode_details(struct pt_decoder *decoder, const u8 *at,
							  const u8 *last)
{
	return decode(decoder, at, last, true, false);
}

static __attribute__((noinline)) const u8 *decode_sums(struct pt_decoder *decoder, const u8 *at,
						       const u8 *last)
{
	fold_steps(decoder->folder, decoder->steps);
	return decode(decoder, at, last, false, true);
}

const u8 *fast_decode(struct pt_decoder *decoder, const u8 *at, const u8 *end)
{
	if (end - at <= READ_AHEAD || !is_plain(&decoder->now) || decoder->insns >= MAX_UNCOUNTED ||
	    vec_reserve(decoder->steps, MIN_ROOM))
		return at;

	const u8 *last = at + MIN(end - at - READ_AHEAD, MAX_BYTES);

	at = (decoder->detail ? decode_details :
	      decoder->folder ? decode_sums :
				decode_calls)(decoder, at, last);
	walk_tnt(decoder);
	return at;
}
