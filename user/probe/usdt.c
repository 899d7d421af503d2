// SPDX-License-Identifier: GPL-2.0-only
/* Plans USDT probes, whose notes give each argument as an operand in assembly syntax. */
#include "probe/usdt.h"

#include <ctype.h>
#include <elf.h>
#include <stdio.h>

#include "probe/name.h"
#include "probe/types.h"

#define NT_STAPSDT 3

static bool parse_note(const struct binary *binary, const u8 *bytes, size_t size,
		       struct usdt_note *out)
{
	size_t word = binary_is_32bit(binary) ? 4 : 8, at = 3 * word;
	const char **strings[] = { &out->provider, &out->name, &out->arguments };
	struct image_section base;
	u64 words[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		if (at >= size || !memchr(bytes + at, '\0', size - at))
			return false;
		*strings[i] = (const char *)bytes + at;
		at += strlen(*strings[i]) + 1;
		memcpy(&words[i], bytes + i * word, word);
	}

	/* A tool that moves the code after linking leaves the notes as they were. */
	u64 moved =
		image_section(binary->image, ".stapsdt.base", &base) ? base.vaddr - words[1] : 0;

	out->vaddr = words[0] + moved;
	out->semaphore_vaddr = words[2] ? words[2] + moved : 0;
	return true;
}

bool usdt_next(const struct binary *binary, size_t *cursor, struct usdt_note *out)
{
	const u8 *note;
	size_t size;

	while ((note = image_next_note(binary->image, ".note.stapsdt", NT_STAPSDT, cursor, &size)))
		if (parse_note(binary, note, size, out))
			return true;
	return false;
}

/* Reads a name such as %rdi, %edi, %dil or %r8d. */
static bool parse_register(const char *text, size_t len, u8 *reg)
{
	static const char *const names[PT_REGS] = {
		[PT_AX] = " rax eax ax al ",	   [PT_BX] = " rbx ebx bx bl ",
		[PT_CX] = " rcx ecx cx cl ",	   [PT_DX] = " rdx edx dx dl ",
		[PT_SI] = " rsi esi si sil ",	   [PT_DI] = " rdi edi di dil ",
		[PT_BP] = " rbp ebp bp bpl ",	   [PT_SP] = " rsp esp sp spl ",
		[PT_R8] = " r8 r8d r8w r8b ",	   [PT_R9] = " r9 r9d r9w r9b ",
		[PT_R10] = " r10 r10d r10w r10b ", [PT_R11] = " r11 r11d r11w r11b ",
		[PT_R12] = " r12 r12d r12w r12b ", [PT_R13] = " r13 r13d r13w r13b ",
		[PT_R14] = " r14 r14d r14w r14b ", [PT_R15] = " r15 r15d r15w r15b ",
	};
	char word[8];

	if (len < 2 || len > 5 || *text != '%')
		return false;
	snprintf(word, sizeof(word), " %.*s ", (int)len - 1, text + 1);
	for (*reg = 0; *reg < PT_REGS; ++*reg)
		if (names[*reg] && strstr(names[*reg], word))
			return true;
	return false;
}

static bool parse_argument(const char *text, const char *end, struct arg *out)
{
	struct arg arg = { .kind = ARG_REG };
	char *rest;
	long long number = strtoll(text, &rest, 10);

	if (*rest == '@') {
		if (number < -8 || number > 8)
			return false;
		arg.size = llabs(number);
		arg.is_signed = number < 0;
		text = rest + 1;
	}
	if (*text == '%') {
		if (!parse_register(text, end - text, &arg.reg))
			return false;
	} else {
		arg.kind = *text == '$' ? ARG_CONST : ARG_MEMORY;
		number = strtoll(text + (*text == '$'), &rest, 0);
		arg.value = number;
		if (arg.value != number && (arg.size != 4 || number != (u32)number))
			return false;
		if (arg.kind == ARG_CONST ?
			    rest != end :
			    rest >= end || *rest != '(' || end[-1] != ')' ||
				    !parse_register(rest + 1, end - rest - 2, &arg.reg))
			return false;
	}
	*out = arg;
	return true;
}

static int plan_note(struct planner *planner, const struct use *use, struct binary *binary,
		     const struct usdt_note *note)
{
	struct place site = { binary, note->vaddr };
	const char *text = note->arguments;
	struct instruction instruction;
	struct hook hook = use->hook;
	struct probe_types types;

	probe_types_init(&types, planner, site);
	hook.flags = binary_is_32bit(binary) ? HOOK_32BIT : 0;
	for (int i = 0; i < MAX_ARGS; i++) {
		int len = strcspn(text, " ");

		if (!(len && parse_argument(text, text + len, &hook.args[i])) &&
		    use->values >> i & 1)
			return len ? use_fail(planner, use,
					      "arg%d of %s:%s is at '%.*s', which "
					      "ptsnap cannot read",
					      i, note->provider, note->name, len, text) :
				     use_fail(planner, use, "%s:%s has no arg%d", note->provider,
					      note->name, i);
		/* The hook extends the argument itself, so all 64 bits are part of it. */
		types.values.signature.values[i].readings =
			declared_type(hook.args[i].size, hook.args[i].is_signed).readings;
		text += len + strspn(text + len, " ");
	}
	if (!instruction_decode(site, &instruction) ||
	    instruction.info.mnemonic != ZYDIS_MNEMONIC_NOP || !site_settle(&site, 0))
		return use_fail(planner, use, "the note of %s:%s does not point at a probe site",
				note->provider, note->name);
	return planner_set_routine(planner, use, &types.values, &hook) ?:
		       planner_attach_site(planner, use->probe->span, (struct spot){ site },
					   note->semaphore_vaddr, &hook);
}

int plan_usdt(struct planner *planner, const struct use *use)
{
	SCOPED(binary_vec_fini) binary_vec binaries = { 0 };
	const struct probe *probe = use->probe;
	struct suggestions near = { .wanted = probe->name };
	int err = planner_find_binaries(planner, use, &binaries);
	struct usdt_note note;
	bool found = false;

	vec_for_each(binary, &binaries) {
		for (size_t cursor = 0; !err && usdt_next(*binary, &cursor, &note);) {
			char name[200];

			snprintf(name, sizeof(name), "%s:%s", note.provider, note.name);
			suggestions_offer(&near, name);
			/* The linker leaves the notes of the code that it drops, at address 0. */
			if (note.vaddr && glob_matches(probe->group, note.provider) &&
			    glob_matches(probe->name, note.name)) {
				found = true;
				err = plan_note(planner, use, *binary, &note);
			}
		}
	}
	if (err || found)
		return err;
	err = use_fail(planner, use, "there is no USDT probe %s:%s in %s", probe->group,
		       probe->name, probe->file ?: "the target");
	suggestions_report(&near);
	return err;
}
