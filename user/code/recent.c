// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sizes instructions without knowing them (SDM volume 2, chapter 2, and Intel's APX specification).
 * In each of the newer opcode maps, all have a ModRM byte and the same immediate, and none
 * branches.
 */
#include "code/recent.h"

#include "base/reader.h"
#include "code/step.h"

enum { ESCAPE = 0x0f, REX = 0x40, EVEX = 0x62, VEX3 = 0xc4, VEX2 = 0xc5, REX2 = 0xd5 };
enum { MAP_0F = 1, MAP_0F38, MAP_0F3A, MAP_PROMOTED, MAP_5, MAP_6, MAP_MSR };

#define ADDRESS_SIZE_PREFIX 0x67
#define REX2_MAP_0F 0x80

static const struct branch {
	u8 opcode[4], mask[4];
	const char *name;
	struct insn insn;
} branches[] = {
	{ "\xf2\x0f\x01\xca", "\xff\xff\xff\xff", "erets", { 4, INSN_FAR_RETURN, BRANCH_IRET } },
	{ "\xf3\x0f\x01\xca", "\xff\xff\xff\xff", "eretu", { 4, INSN_FAR_RETURN, BRANCH_IRET } },
	/* Its target is in the instruction, but the CPU traces it like an indirect jump. */
	{ "\xd5\x00\xa1", "\xff\x88\xff", "jmpabs", { 11, INSN_INDIRECT_JUMP, BRANCH_JUMP } },
};

static const struct branch *find_branch(const u8 *bytes, size_t size)
{
	for (const struct branch *branch = branches; branch < branches + ARRAY_SIZE(branches);
	     branch++) {
		bool same = size >= branch->insn.size;

		for (size_t i = 0; same && i < sizeof(branch->opcode); i++)
			same = (bytes[i] & branch->mask[i]) == branch->opcode[i];
		if (same)
			return branch;
	}
	return NULL;
}

static bool is_among(u8 byte, const char *set)
{
	return byte && strchr(set, byte);
}

static size_t count_prefixes(const u8 *bytes, size_t size)
{
	size_t count = 0;

	while (count < size &&
	       is_among(bytes[count], "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"))
		count++;
	return count;
}

/* Passes over a ModRM byte with its SIB byte and displacement, and returns it. */
static u8 take_modrm(struct reader *in)
{
	u8 modrm = reader_u8(in), mod = modrm >> 6;
	u8 base = (mod != 3 && (modrm & 7) == 4 ? reader_u8(in) : modrm) & 7;

	reader_take(in, mod == 1 ? 1 : mod == 2 || (!mod && base == 5) ? 4 : 0);
	return modrm;
}

/* APX's forms of the integer instructions keep the immediates that those had. */
static size_t promoted_immediate_size(u8 opcode, u8 modrm, bool narrow)
{
	bool is_test = (modrm >> 3 & 7) < 2;

	if (opcode == 0x69 || opcode == 0x81 || (opcode == 0xf7 && is_test))
		return narrow ? 2 : 4;
	return is_among(opcode, "\x24\x2c\x6b\x80\x83\xc0\xc1") || (opcode == 0xf6 && is_test);
}

/* Passes over what follows @prefix, which starts a VEX or an EVEX instruction. */
static bool take_vector(struct reader *in, u8 prefix)
{
	u8 map = prefix == VEX2 ? MAP_0F : reader_u8(in) & (prefix == EVEX ? 0x07 : 0x1f);
	bool narrow = (reader_u8(in) & 0x83) == 1; /* no W, and the 0x66 prefix */

	reader_take(in, prefix == EVEX);

	u8 opcode = reader_u8(in), modrm = take_modrm(in);

	if (map == MAP_0F && opcode == 0x77)
		return false; /* vzeroupper's place, the only one without a ModRM byte */
	if (map == MAP_0F)
		reader_take(in, is_among(opcode, "\x70\x71\x72\x73\xc2\xc4\xc5\xc6"));
	else if (map == MAP_PROMOTED)
		reader_take(in, promoted_immediate_size(opcode, modrm, narrow));
	else
		reader_take(in, map == MAP_0F3A ? 1 : map == MAP_MSR ? 4 : 0);
	return map && map <= MAP_MSR && (map != MAP_PROMOTED || prefix == EVEX);
}

/* Passes over what follows ESCAPE, in the maps and groups that are still being filled. */
static bool take_escaped(struct reader *in)
{
	u8 opcode = reader_u8(in);

	reader_take(in, opcode == 0x38 || opcode == 0x3a);

	u8 modrm = take_modrm(in);

	reader_take(in, opcode == 0x3a);
	if (!opcode)
		return (modrm >> 3 & 7) == 6; /* lkgs */
	return opcode == 0x38 || opcode == 0x3a ||
	       (is_among(opcode, "\x01\xa6\xa7") && modrm >> 6 == 3);
}

bool recent_insn_decode(enum code_mode mode, const u8 *bytes, size_t size, struct insn *out,
			const char **name)
{
	const struct branch *branch = mode == CODE_X86_64 ? find_branch(bytes, size) : NULL;
	size_t prefixes = count_prefixes(bytes, size);
	struct reader in = reader_from(reader_of(bytes, MIN(size, INSN_MAX_SIZE)), prefixes);
	u8 first = reader_u8(&in);
	bool vex = first == VEX2 || first == VEX3 || first == EVEX;

	*name = branch ? branch->name : NULL;
	if (branch) {
		*out = branch->insn;
		return true;
	}
	if (mode == CODE_X86_64) {
		if ((first & 0xf0) == REX)
			first = reader_u8(&in);
	} else if (mode != CODE_X86_32 || memchr(bytes, ADDRESS_SIZE_PREFIX, prefixes) ||
		   (vex && reader_left(&in) && *in.at >> 6 != 3)) {
		return false; /* 16-bit addresses; or les, lds or bound */
	}
	if (!(vex ? take_vector(&in, first) : first == ESCAPE && take_escaped(&in)) || in.failed)
		return false;
	*out = (struct insn){ .size = in.at - bytes };
	return true;
}

size_t recent_without_rex2(const u8 *bytes, size_t size, u8 out[INSN_MAX_SIZE], u8 *shorter)
{
	size = MIN(size, INSN_MAX_SIZE);

	size_t at = count_prefixes(bytes, size);
	if (size - at < 3 || bytes[at] != REX2)
		return 0;

	u8 payload = bytes[at + 1], opcode = bytes[at + 2], row = opcode >> 4;
	bool escaped = payload & REX2_MAP_0F;
	/* REX2 cannot precede a prefix, an escape, or the opcode rows that name no register. */
	if (escaped ? row == 0x3 || row == 0x8 :
		      row == 0x4 || row == 0x7 || row == 0xa || row == 0xe || opcode == ESCAPE ||
			      count_prefixes(&opcode, 1))
		return 0;

	*shorter = !escaped;
	memcpy(out, bytes, at);
	out[at] = REX | (payload & 0x0f);
	out[at + 1] = ESCAPE;
	memcpy(out + at + 1 + escaped, bytes + at + 2, size - at - 2);
	return size - *shorter;
}
