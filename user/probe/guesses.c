// SPDX-License-Identifier: GPL-2.0-only
/*
 * Guesses where a call may end if its function is both called and left through pointers: after an
 * indirect call, or in a function whose address is taken. Neither is known before the program runs,
 * and a probe that is set once the first call has been seen comes too late for that call.
 */
#include "probe/exits.h"
#include "probe/loader.h"
#include "rules.h"

/* Of each kind, in one binary. More would take long to set, and fire too often to be left there. */
#define GUESSES_MAX 512
#define SEARCHED_SIZE_MAX (16 << 20)

/* Takes any four bytes for an address or, in code, for the distance to one. */
static int mark_mentions(struct binary *binary, const struct image_segment *segment,
			 const struct table *functions, struct table *taken)
{
	size_t size, len;
	const struct symbol *symbols = image_symbols(binary->image, &len);
	u64 lowest = len ? symbols[0].vaddr : 0, span = len ? symbols[len - 1].vaddr - lowest : 0;
	const u8 *bytes = image_at(binary->image, segment->vaddr, &size);

	for (size_t at = 1; bytes && at + sizeof(s32) <= MIN(size, segment->file_size); at++) {
		s32 word;

		memcpy(&word, bytes + at, sizeof(word));

		bool is_distance = segment->executable && bytes[at - 1] != CALL_OPCODE;
		u64 vaddrs[] = { (u32)word, segment->vaddr + at + sizeof(word) + word };

		for (int i = 0; i <= is_distance; i++)
			if (vaddrs[i] - lowest <= span && table_get(functions, vaddrs[i]) &&
			    table_put(taken, vaddrs[i], binary))
				return -ENOMEM;
	}
	return 0;
}

/* Fills @taken with the functions that may be reached in some other way than by a direct call. */
static int find_taken(struct binary *binary, struct table *taken)
{
	SCOPED(table_fini) struct table functions = { 0 };
	size_t symbols_len, len;
	const struct symbol *symbols = image_symbols(binary->image, &symbols_len);
	const struct image_segment *segments = image_segments(binary->image, &len);
	int err = 0;

	/* 32-bit code reckons addresses from its global offset table. */
	for (size_t i = 0; !err && i < symbols_len; i++)
		if (!(symbols[i].flags & SYMBOL_PLT))
			err = table_put(binary_is_32bit(binary) ? taken : &functions,
					symbols[i].vaddr, binary);
	for (size_t i = 0; !err && i < len; i++)
		err = mark_mentions(binary, &segments[i], &functions, taken);
	return err;
}

static bool is_searchable(const struct binary *binary)
{
	size_t len, size = 0;
	const struct image_segment *segments = image_segments(binary->image, &len);

	for (size_t i = 0; i < len; i++)
		size += segments[i].file_size;
	return binary_is_x86(binary) && size <= SEARCHED_SIZE_MAX;
}

/* A call through the global offset table says whom it calls. */
static bool may_call(struct binary *binary, const struct instruction *call, struct place entry)
{
	struct binding binding;
	struct symbol callee;
	u64 slot;

	if (call->info.mnemonic != ZYDIS_MNEMONIC_CALL ||
	    call->operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return false;
	if (!instruction_address(call, 0, &slot) || !loader_binding(binary, slot, &binding))
		return true;
	if (!binding.name)
		return binary == entry.binary && binding.vaddr == entry.vaddr;
	return image_find_symbol(entry.binary->image, entry.vaddr, &callee) &&
	       !strncmp(callee.name, binding.name, strlen(binding.name));
}

static int add_calls_of(struct binary *binary, const struct symbol *function, struct place entry,
			place_vec *found)
{
	u64 end = function->vaddr + function->size;
	struct place at = { binary, function->vaddr };
	struct instruction instruction;
	size_t known = found->len;

	for (; at.vaddr < end && instruction_skim(at, &instruction);
	     at.vaddr = instruction.next_vaddr) {
		struct place after = { binary, instruction.next_vaddr };

		if (may_call(binary, &instruction, entry) && site_settle(&after, 1 << PT_AX) &&
		    after.vaddr < end && places_add(found, after))
			return -ENOMEM;
	}
	/* What does not decode cleanly may hold data. */
	if (at.vaddr != end)
		found->len = known;
	return 0;
}

static int add_calls(struct binary *binary, struct place entry, place_vec *return_addresses)
{
	SCOPED(place_vec_fini) place_vec found = { 0 };
	size_t len;
	const struct symbol *symbols = image_symbols(binary->image, &len);
	int err = 0;

	for (size_t i = 0; !err && i < len && found.len <= GUESSES_MAX; i++)
		err = add_calls_of(binary, &symbols[i], entry, &found);
	return err || found.len > GUESSES_MAX ? err :
						vec_append(return_addresses, found.at, found.len);
}

static int add_returns(struct binaries *binaries, struct binary *binary, const struct table *taken,
		       place_vec *returns)
{
	SCOPED(exits_fini) struct exits exits = { binaries };
	size_t len;
	const struct symbol *symbols = image_symbols(binary->image, &len);
	int err = 0;

	for (size_t i = 0; !err && i < len && exits.returns.len <= GUESSES_MAX; i++)
		if (table_get(taken, symbols[i].vaddr))
			err = exits_add(&exits, (struct place){ binary, symbols[i].vaddr });
	if (err || exits.returns.len > GUESSES_MAX)
		return err;
	/* A library's are left out, as all of the program would pay for them. */
	vec_for_each(place, &exits.returns)
		if (place->binary == binary && places_add(returns, *place))
			return -ENOMEM;
	return 0;
}

int guesses_find(struct binaries *binaries, struct place entry, place_vec *returns,
		 place_vec *return_addresses)
{
	SCOPED(table_fini) struct table taken = { 0 };
	int err = is_searchable(entry.binary) ? find_taken(entry.binary, &taken) : 0;

	if (err || !table_get(&taken, entry.vaddr))
		return err;
	err = add_calls(entry.binary, entry, return_addresses) ?:
		      add_returns(binaries, entry.binary, &taken, returns);
	vec_for_each(binary, &binaries->all)
		if (!err && (*binary)->rank == RANK_EXECUTABLE && *binary != entry.binary &&
		    binaries_agree(*binary, entry.binary) && is_searchable(*binary))
			err = add_calls(*binary, entry, return_addresses);
	return err;
}
