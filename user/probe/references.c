// SPDX-License-Identifier: GPL-2.0-only
/*
 * Searches a binary's bytes for references to a place. Only bytes that look like one are decoded,
 * and if that fails they count as one.
 */
#include "probe/spots.h"

/* How far to look for jumps into a function. The routines of one assembly file lie together. */
#define NEAR_SIZE (16 << 10)
#define SHORT_JUMP_REACH 130
#define SEARCHED_SIZE_MAX (64 << 20)
#define CALLS_MAX 64
#define PADDING_MAX 64

struct search {
	struct binary *binary;
	u64 first_vaddr, last_vaddr; /* of what is looked for */
	place_vec *calls; /* or NULL, if a call is like any other reference */
	bool has_other;
	int err;
};

static bool is_wanted(const struct search *search, u64 vaddr)
{
	return vaddr - search->first_vaddr <= search->last_vaddr - search->first_vaddr;
}

static void examine(struct search *search, u64 vaddr)
{
	struct instruction instruction;
	u64 target;

	if (!instruction_around((struct place){ search->binary, vaddr }, &instruction)) {
		search->has_other = true;
	} else if (instruction_target(&instruction, &target) && is_wanted(search, target)) {
		if (search->calls && instruction.info.mnemonic == ZYDIS_MNEMONIC_CALL &&
		    search->calls->len < CALLS_MAX)
			search->err = search->err ?:
						    places_add(search->calls,
							       (struct place){ search->binary,
									       instruction.vaddr });
		else
			search->has_other = true;
	} else if (instruction.info.mnemonic == ZYDIS_MNEMONIC_LEA) {
		search->has_other |=
			instruction_address(&instruction, 1, &target) && is_wanted(search, target);
	}
}

/* Whether a distance may follow: in a call, a jump, or an operand that is relative to RIP. */
static bool takes_distance(u8 byte)
{
	return byte == CALL_OPCODE || byte == 0xe9 || byte >> 4 == 8 || (byte & 0xc7) == 5;
}

/* Looks at the code of @segment within @reach of the place. */
static void search_code(struct search *search, const struct image_segment *segment, u64 reach)
{
	u64 start = MAX(segment->vaddr, search->first_vaddr - MIN(reach, search->first_vaddr));
	u64 end = MIN(segment->vaddr + segment->file_size, search->last_vaddr + reach);
	size_t size;
	const u8 *bytes = start < end ? image_at(search->binary->image, start, &size) : NULL;
	const struct search wanted = *search;

	for (u64 at = 1; bytes && start + at + sizeof(s32) <= end; at++) {
		s32 distance;

		memcpy(&distance, bytes + at, sizeof(distance));
		if (unlikely(is_wanted(&wanted, start + at + sizeof(s32) + distance)) &&
		    takes_distance(bytes[at - 1]) && !search->has_other)
			examine(search, start + at);
	}

	u64 near = MAX(start + SHORT_JUMP_REACH, search->first_vaddr) - SHORT_JUMP_REACH - start;

	for (u64 at = near + 1;
	     bytes && start + at < MIN(end, search->last_vaddr + SHORT_JUMP_REACH); at++)
		if ((bytes[at - 1] >> 4 == 7 || bytes[at - 1] >> 4 == 0xe) &&
		    is_wanted(search, start + at + 1 + (int8_t)bytes[at]))
			examine(search, start + at);
}

bool references_lead_into(struct place start, u64 end_vaddr)
{
	struct search search = { start.binary, start.vaddr + 1, end_vaddr };
	size_t len;
	const struct image_segment *segments = image_segments(start.binary->image, &len);

	for (size_t i = 0; i < len; i++)
		if (segments[i].executable)
			search_code(&search, &segments[i], NEAR_SIZE);
	return search.has_other;
}

/* Whether @segment holds @vaddr, as a pointer, a relocation's addend or an export would. */
static bool holds_address(const struct image *image, const struct image_segment *segment, u32 vaddr)
{
	size_t size;
	const u8 *bytes = image_at(image, segment->vaddr, &size);

	return bytes && memmem(bytes, size, &vaddr, sizeof(vaddr));
}

/* Assembly may run on, through padding, into the next function. */
static bool is_run_into(struct place entry)
{
	struct instruction last;

	for (struct place at = entry; entry.vaddr - at.vaddr < PADDING_MAX;) {
		at.vaddr--;
		if (instruction_around(at, &last) && last.info.mnemonic != ZYDIS_MNEMONIC_NOP)
			return !instruction_ends_run(&last) &&
			       last.info.mnemonic != ZYDIS_MNEMONIC_CALL &&
			       last.info.mnemonic != ZYDIS_MNEMONIC_INT3;
	}
	return false;
}

int references_find_calls(struct place entry, place_vec *calls)
{
	struct image *image = entry.binary->image;
	struct search search = { entry.binary, entry.vaddr, entry.vaddr, calls };
	size_t len, size = 0;
	const struct image_segment *segments = image_segments(image, &len);

	for (size_t i = 0; i < len; i++)
		size += segments[i].file_size;
	/* Go's tables of methods hold offsets, and 32-bit code reckons from its offset table. */
	search.has_other = size > SEARCHED_SIZE_MAX || image_has_go(image) ||
			   binary_is_32bit(entry.binary) || is_run_into(entry);
	for (size_t i = 0; i < len && !search.has_other; i++)
		search.has_other = holds_address(image, &segments[i], entry.vaddr);
	for (size_t i = 0; i < len && !search.has_other; i++)
		if (segments[i].executable)
			search_code(&search, &segments[i], UINT32_MAX);
	if (search.has_other)
		calls->len = 0;
	return search.err;
}
