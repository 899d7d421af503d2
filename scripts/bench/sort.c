// SPDX-License-Identifier: GPL-2.0-only
/* Usage: sort COUNT. Sorts that many pseudo-random numbers with qsort(). */
#include <stdlib.h>

static int compare(const void *a, const void *b)
{
	unsigned int left = *(const unsigned int *)a, right = *(const unsigned int *)b;

	return (left > right) - (left < right);
}

int main(int argc, char **argv)
{
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	unsigned int *numbers = calloc(count, sizeof(*numbers)), state = 1;

	if (!numbers)
		return 1;
	for (size_t i = 0; i < count; i++)
		numbers[i] = state = state * 1664525 + 1013904223;
	qsort(numbers, count, sizeof(*numbers), compare);
	free(numbers);
	return 0;
}
