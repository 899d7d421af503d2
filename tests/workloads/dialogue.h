/* SPDX-License-Identifier: GPL-2.0-only */
/* How a workload keeps step with its test: by lines on standard input and output, not by time. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* A function that is called as written: never inlined, cloned or merged. */
#ifdef __clang__
#define TRACED __attribute__((noinline))
#else
#define TRACED __attribute__((noipa))
#endif

static inline void say(const char *word)
{
	puts(word);
	fflush(stdout);
}

/* Returns false at the end of the input. */
static inline bool await_line(void)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) == 1)
		if (byte == '\n')
			return true;
	return false;
}
