// SPDX-License-Identifier: GPL-2.0-only
/*
 * run() calls generated code, which calls alpha(). Then, by the argument: `exit` ends at once;
 * `rewrite` makes that code call beta(), which never runs; `both` runs it again after that;
 * `renamed` does so too, and names it "first" and then "second" in a perf map;
 * `late` names it only as it exits.
 * "SECRET_" lies wherever a program keeps data, also right beside the generated code.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "dialogue.h"

#define SIZE (1 << 20)
#define ANY_USE (PROT_READ | PROT_WRITE | PROT_EXEC)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

static const volatile char constant[] = "SECRET_constant";
static volatile char variable[] = "SECRET_variable";

TRACED int alpha(void)
{
	return 1;
}

TRACED int beta(void)
{
	return 2;
}

TRACED int run(int (*generated)(void))
{
	return generated() + constant[0] + variable[0];
}

/* push %rax; call @target; pop %rcx; ret */
static void generate(char *code, int (*target)(void))
{
	int32_t distance = (int32_t)((intptr_t)target - (intptr_t)(code + 6));

	memcpy(code, (char[]){ 0x50, (char)0xe8, 0, 0, 0, 0, 0x59, (char)0xc3 }, 8);
	memcpy(code + 2, &distance, sizeof(distance));
}

static void plant(volatile char *place)
{
	for (size_t i = 0; i < sizeof(variable); i++)
		place[i] = variable[i];
}

static void announce(const char *code, const char *name)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, strcmp(name, "second") ? "w" : "a");

	if (!map || fprintf(map, "%lx 8 %s\n", (uintptr_t)code, name) < 0 || fclose(map))
		abort();
}

int main(int argc, char **argv)
{
	const char *then = argc > 1 ? argv[1] : "";
	char *near = (char *)((uintptr_t)alpha / SIZE * SIZE - 2UL * SIZE), stack[64];
	char *code = mmap(near, SIZE, ANY_USE, PRIVATE | MAP_FIXED_NOREPLACE, -1, 0);

	plant(code + 8);
	plant(code + SIZE / 2);
	plant(mmap(NULL, SIZE, ANY_USE, PRIVATE, -1, 0));
	plant(stack);
	generate(code, alpha);
	if (!strcmp(then, "renamed"))
		announce(code, "first");
	run((void *)code);
	if (!strcmp(then, "late"))
		announce(code, "late_name");
	if (!strcmp(then, "exit") || !strcmp(then, "late"))
		_exit(0);
	generate(code, beta);
	if (!strcmp(then, "renamed"))
		announce(code, "second");
	if (!strcmp(then, "both") || !strcmp(then, "renamed"))
		run((void *)code);
	return 0;
}
