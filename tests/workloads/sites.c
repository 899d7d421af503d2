// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls each function of sites_shapes.S with many arguments, and prints "NAME ARG0 ARG1 RESULT" for
 * each call.
 */
#include <limits.h>
#include <stdio.h>

#define LEN(array) (sizeof(array) / sizeof(*(array)))
#define SHAPES_MAX 64

/* It ends with zeros. */
extern const struct {
	const char *name;
	long (*call)(long a, long b, long *cell);
} shapes[];

void begin(void);

static const long pairs[][2] = { { 0, 0 },	  { 1, 2 },	    { 3, 1 }, { -1, 0x18000 },
				 { LONG_MIN, 1 }, { LONG_MAX, -1 }, { 1, 0 } };
static long results[SHAPES_MAX][LEN(pairs)];

__attribute__((noinline)) void begin(void)
{
	asm volatile("");
}

int main(void)
{
	long cell = 5;

	begin();
	for (size_t i = 0; shapes[i].name; i++)
		for (size_t j = 0; j < LEN(pairs); j++)
			results[i][j] = shapes[i].call(pairs[j][0], pairs[j][1], &cell);
	for (size_t i = 0; shapes[i].name; i++)
		for (size_t j = 0; j < LEN(pairs); j++)
			printf("%s 0x%lx 0x%lx 0x%lx\n", shapes[i].name, pairs[j][0], pairs[j][1],
			       results[i][j]);
	return 0;
}
