// SPDX-License-Identifier: GPL-2.0-only
/* Reads code through an address space, and decides where a block ends. */
#include "code/fetch.h"

/* Most addresses asked for lie a little after the last one, in the same function. */
int code_locate(struct code_fetcher *fetcher, u64 vaddr, struct code_place *out)
{
	u64 distance = vaddr - fetcher->place_vaddr;

	if (!fetcher->place.bytes || distance >= fetcher->place.size ||
	    vaddr >= fetcher->place.end_vaddr) {
		fetcher->place = (struct code_place){ 0 };
		fetcher->place_vaddr = vaddr;

		int err = fetcher->space.locate(fetcher->space.context, vaddr, &fetcher->place);

		if (err || !fetcher->place.bytes) {
			fetcher->place.bytes = NULL;
			fetcher->place.size = 0;
		}
		*out = fetcher->place;
		return err;
	}
	*out = fetcher->place;
	out->bytes += distance;
	out->size -= distance;
	return 0;
}

size_t code_read(struct code_fetcher *fetcher, u64 vaddr, u8 *bytes, size_t size)
{
	struct code_place place;
	size_t done = 0;

	while (done < size && !code_locate(fetcher, vaddr + done, &place) && place.size) {
		size_t part = MIN(size - done, place.size);

		memcpy(bytes + done, place.bytes, part);
		done += part;
	}
	return done;
}

/*
 * Zeros are valid x86, but so many are a part of an image that was not saved, or not yet written.
 */
static bool is_hole(const struct code_place *place)
{
	static const u8 zeros[16];

	return place->size >= sizeof(zeros) && !memcmp(place->bytes, zeros, sizeof(zeros));
}

static bool read_insn(struct code_fetcher *fetcher, const struct block *block, struct draft *draft,
		      struct code_place *place)
{
	u8 joined[INSN_MAX_SIZE];
	struct insn insn;

	draft->failure = BLOCK_NO_CODE;
	if (code_locate(fetcher, draft->next, place) || place->is_probe_page || is_hole(place))
		return false;
	if (!insn_decode(block_mode(block), place->bytes, place->size, draft->next, &insn)) {
		size_t size = code_read(fetcher, draft->next, joined, sizeof(joined));

		if (size == sizeof(joined))
			draft->failure = BLOCK_BAD_INSTRUCTION;
		if (!insn_decode(block_mode(block), joined, size, draft->next, &insn))
			return false;
	}
	if (fetcher->space.take_insn)
		fetcher->space.take_insn(fetcher->space.context, draft->next, &insn);
	draft->offsets[draft->len++] = (s32)(draft->next - block->vaddr);
	draft->next += insn.size;
	draft->last = insn;
	return true;
}

/* Whether the block can go on at @vaddr. An address occurs in it only once, as a FUP names one. */
static bool can_extend(const struct block *block, const struct draft *draft,
		       const struct code_place *place, u64 vaddr, bool jumped)
{
	s64 offset = (s64)(vaddr - block->vaddr);

	if (draft->len == BLOCK_MAX_INSNS || vaddr < place->start_vaddr ||
	    vaddr >= place->end_vaddr || offset != (s32)offset)
		return false;
	for (size_t i = 0; jumped && i < draft->len; i++)
		if (draft->offsets[i] == offset)
			return false;
	return true;
}

void code_read_draft(struct code_fetcher *fetcher, const struct block *block, struct draft *draft)
{
	struct code_place place;
	bool jumped = false;

	draft->len = 0;
	draft->next = block->vaddr;
	draft->last = (struct insn){ 0 };
	while (read_insn(fetcher, block, draft, &place)) {
		u64 vaddr = draft->next;

		if (draft->last.kind == INSN_JUMP && !(block->variant & VARIANT_DETAILED)) {
			vaddr = draft->last.target;
			jumped = true;
		} else if (draft->last.kind != INSN_PLAIN) {
			return;
		}
		if (!can_extend(block, draft, &place, vaddr, jumped))
			return;
		draft->next = vaddr;
		draft->last = (struct insn){ 0 };
	}
}
