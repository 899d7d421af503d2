// SPDX-License-Identifier: GPL-2.0-only
/* Finds the calls of a function, for one whose own code does not show where it returns. */
#include "probe/exits.h"
#include "rules.h"

#define CALLS_MAX 1024

static int add_calls_in(const struct image_segment *segment, struct place callee, place_vec *out)
{
	size_t size;
	const u8 *bytes = image_at(callee.binary->image, segment->vaddr, &size);

	for (size_t at = 0; bytes && at + CALL_SIZE <= size && out->len < CALLS_MAX; at++) {
		const u8 *call = memchr(bytes + at, CALL_OPCODE, size - CALL_SIZE + 1 - at);
		s32 offset;

		if (!call)
			break;
		at = call - bytes;
		memcpy(&offset, call + 1, sizeof(offset));

		struct place place = { callee.binary, segment->vaddr + at + CALL_SIZE };

		/* After a call that never returns, another function starts. */
		struct symbol caller;

		if (place.vaddr + offset == callee.vaddr &&
		    image_find_symbol(place.binary->image, place.vaddr, &caller) &&
		    caller.vaddr != place.vaddr && site_starts_instruction(place) &&
		    site_settle(&place, 1 << PT_AX) && places_add(out, place))
			return -ENOMEM;
	}
	return 0;
}

static int add_calls(struct place callee, place_vec *out)
{
	size_t len;
	const struct image_segment *segments = image_segments(callee.binary->image, &len);

	for (size_t i = 0; i < len; i++)
		if (segments[i].executable && add_calls_in(&segments[i], callee, out))
			return -ENOMEM;
	return 0;
}

static int add_calls_by_name(const struct binaries *binaries, const char *name, place_vec *out)
{
	size_t name_len = strcspn(name, "@");

	vec_for_each(binary, &binaries->all) {
		size_t len = 0;
		const struct symbol *symbols =
			binary_is_x86(*binary) ? image_symbols((*binary)->image, &len) : NULL;

		for (size_t i = 0; i < len; i++)
			if (symbols[i].flags & SYMBOL_PLT &&
			    !strncmp(symbols[i].name, name, name_len) &&
			    symbols[i].name[name_len] == '@' &&
			    add_calls((struct place){ *binary, symbols[i].vaddr }, out))
				return -ENOMEM;
	}
	return 0;
}

int callers_find(const struct binaries *binaries, struct place entry, place_vec *return_addresses)
{
	size_t len;
	const struct symbol *symbols = image_symbols(entry.binary->image, &len);
	int err = add_calls(entry, return_addresses);

	for (size_t i = 0; !err && i < len; i++)
		if (symbols[i].vaddr == entry.vaddr &&
		    !(symbols[i].flags & (SYMBOL_LOCAL | SYMBOL_PLT)))
			err = add_calls_by_name(binaries, symbols[i].name, return_addresses);
	return err;
}
