// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts a copy of some of its code in the place of the original, as loaders do for huge pages, and
 * then runs it. The first argument says how; with a second, it waits for a line of input between.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "dialogue.h"

#define PAGE 4096
#define HOT TRACED __attribute__((section("hot")))
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)

/* The linker makes these. NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern char __start_hot[], __stop_hot[];
asm(".section hot, \"ax\"; .balign 4096; .subsection 1; .balign 4096; .text");

static volatile long sink;

HOT long leaf(long value)
{
	sink += value;
	return value + 1;
}

HOT long work(long value)
{
	long sum = 0;

	for (volatile int i = 0; i < 3; i++)
		sum += leaf(value + i);
	return sink = sum;
}

TRACED long outer(long value)
{
	return sink = work(value);
}

int main(int argc, char **argv)
{
	const char *how = argc > 1 ? argv[1] : "";
	size_t size = __stop_hot - __start_hot;
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, PRIVATE, -1, 0);
	int protection = PROT_READ | PROT_WRITE | (strcmp(how, "rwx") ? 0 : PROT_EXEC);

	memcpy(copy, __start_hot, size);
	if (!strcmp(how, "mremap")) {
		mprotect(copy, size, PROT_READ | PROT_EXEC);
		mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, __start_hot);
	} else {
		if (!strcmp(how, "munmap"))
			munmap(__start_hot, size);
		memcpy(mmap(__start_hot, size, protection, PRIVATE | MAP_FIXED, -1, 0), copy, size);
		if (!(protection & PROT_EXEC))
			mprotect(__start_hot, size, PROT_READ | PROT_EXEC);
	}
	if (argc > 2) {
		say("ready");
		await_line();
	}
	printf("finished %ld\n", outer(1));
	return 0;
}
