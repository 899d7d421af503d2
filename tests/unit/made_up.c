// SPDX-License-Identifier: GPL-2.0-only
/* Makes a function and a block for each name that a test uses. */
#include "made_up.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#define FUNCTION_SIZE 64

static const struct {
	const char *part;
	u32 roles;
} roles[] = {
	{ "@plt", ROLE_HIDDEN },   { "retpoline", ROLE_HIDDEN | ROLE_RETPOLINE },
	{ "thunk", ROLE_HIDDEN },  { "setjmp", ROLE_SETJMP },
	{ "swap", ROLE_SWITCHER }, { "gogo", ROLE_SWITCHER },
};

static struct function functions[MADE_UP_FUNCTIONS];
static char names[ARRAY_SIZE(functions)][32];
static size_t functions_len;
static struct block blocks[ARRAY_SIZE(functions)][FUNCTION_SIZE];

/* Names that start with k_ are the kernel's. */
static const struct function *function_named(const char *name, size_t len)
{
	for (size_t i = 0; i < functions_len; i++)
		if (strlen(names[i]) == len && !memcmp(names[i], name, len))
			return &functions[i];

	const char *cold = memmem(name, len, ".cold", 5);
	const struct function *parent = cold ? function_named(name, cold - name) : NULL;
	size_t id = functions_len++;

	assert_true(id < ARRAY_SIZE(functions));
	snprintf(names[id], sizeof(names[id]), "%.*s", (int)len, name);
	functions[id] = (struct function){ .id = id, .name = names[id], .parent = parent };
	functions[id].start = (id + 1) * FUNCTION_SIZE + (strncmp(name, "k_", 2) ? 0 : 1ULL << 63);
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		functions[id].roles |= strstr(names[id], roles[i].part) ? roles[i].roles : 0;
	function_read_name(&functions[id]);
	return &functions[id];
}

const struct block *made_up_place(const char *text)
{
	size_t len = strcspn(text, "+>");

	if (!strncmp(text + len, "+0x", 3))
		len += 1 + strcspn(text + len + 1, "+>");

	const struct function *function = function_named(text, len);
	size_t offset = text[len] == '+' ? strtoul(text + len, NULL, 10) : 0;

	blocks[function->id][offset] =
		(struct block){ .vaddr = function->start + offset,
				.function = function,
				.is_entry = !offset,
				.is_plain_entry = !offset && function_is_plain(function) };
	return &blocks[function->id][offset];
}

struct step made_up_step(const char *text)
{
	static const struct {
		const char *name;
		u8 kind, detail;
	} kinds[] = {
		{ "call", STEP_CALL, BRANCH_CALL },
		{ "ret", STEP_RETURN, BRANCH_RETURN },
		{ "jmp", STEP_JUMP, BRANCH_JUMP },
		{ "jcc", STEP_JUMP, BRANCH_CONDITIONAL },
		{ "leave", STEP_END, BRANCH_SYSRET },
		{ "event", STEP_EVENT, EVENT_FREQUENCY },
		{ "irq", STEP_ASYNC, BRANCH_ASYNC },
		{ "iret", STEP_FAR_RETURN, BRANCH_IRET },
		{ "end", STEP_END, BRANCH_SYSCALL },
		{ "stop", STEP_END, BRANCH_ASYNC },
		{ "begin", STEP_BEGIN },
		{ "sync", STEP_SYNC },
		{ "gap", STEP_GAP, GAP_OVERFLOW },
	};
	char name[16], places[80] = "";
	size_t i = 0;

	assert_true(sscanf(text, "%15s %79s", name, places) > 0);
	while (i + 1 < ARRAY_SIZE(kinds) && strcmp(kinds[i].name, name) != 0)
		i++;
	assert_string_equal(kinds[i].name, name);

	struct step step = { .kind = kinds[i].kind, .detail = kinds[i].detail, .insns = 1 };
	const char *arrow = strchr(places, '>');

	if (arrow || step.kind == STEP_END)
		step.next = made_up_place(places)->vaddr;
	if (step.kind != STEP_END && step.kind < STEP_GAP)
		step.to = made_up_place(arrow ? arrow + 1 : places);
	return step;
}

void made_up_forget(void)
{
	functions_len = 0;
}
