// SPDX-License-Identifier: GPL-2.0-only
/*
 * show_insns 32|64: reads an instruction in hex from each line, and prints it with the size and the
 * kind that user/code gives it, for tests to set beside objdump's view.
 */
#include <stdio.h>

#include "code/insn.h"

int main(int argc, char **argv)
{
	static const char *const kinds[INSN_SET_CR3 + 1] = {
		[INSN_CONDITIONAL] = "jcc",   [INSN_JUMP] = "jmp",
		[INSN_CALL] = "call",	      [INSN_RETURN] = "ret",
		[INSN_INDIRECT_JUMP] = "jmp", [INSN_INDIRECT_CALL] = "call",
		[INSN_FAR_CALL] = "far",      [INSN_FAR_RETURN] = "far",
	};
	enum code_mode mode = argc > 1 && !strcmp(argv[1], "32") ? CODE_X86_32 : CODE_X86_64;
	char line[256], text[128];

	while (scanf("%255s%*[^\n]", line) == 1) {
		u8 bytes[2 * INSN_MAX_SIZE] = { 0 };
		struct insn insn = { 0 };

		for (size_t i = 0; i < MIN(strlen(line) / 2, sizeof(bytes)); i++)
			bytes[i] = strtoul((char[]){ line[2 * i], line[2 * i + 1], 0 }, NULL, 16);
		if (insn_decode(mode, bytes, sizeof(bytes), 0, &insn) &&
		    insn_format(mode, bytes, sizeof(bytes), 0, text, sizeof(text)) == insn.size)
			printf("%s %u %s\n", line, insn.size, kinds[insn.kind] ?: "-");
		else
			printf("%s bad\n", line);
	}
	return 0;
}
