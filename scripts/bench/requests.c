// SPDX-License-Identifier: GPL-2.0-only
/* Usage: requests COUNT. Calls request() that often. Each call sorts and prints a few numbers. */
#include <stdio.h>
#include <stdlib.h>

#define NUMBERS 6

static int compare(const void *a, const void *b)
{
	unsigned int left = *(const unsigned int *)a, right = *(const unsigned int *)b;

	return (left > right) - (left < right);
}

int request(unsigned int id);

/*
 * It begins with a push, which the kernel emulates for a uprobe. It would step most other
 * instructions in a page of its own, whose code libipt and perf do not have.
 */
__attribute__((noinline, optimize("no-omit-frame-pointer"))) int request(unsigned int id)
{
	unsigned int numbers[NUMBERS];
	char text[32];

	for (int i = 0; i < NUMBERS; i++)
		numbers[i] = id = id * 1664525 + 1013904223;
	qsort(numbers, NUMBERS, sizeof(*numbers), compare);
	return snprintf(text, sizeof(text), "%u %u", numbers[0], numbers[NUMBERS - 1]);
}

int main(int argc, char **argv)
{
	unsigned long count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1, length = 0;

	for (unsigned long id = 0; id < count; id++)
		length += request(id);
	return length < count;
}
