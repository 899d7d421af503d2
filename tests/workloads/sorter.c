// SPDX-License-Identifier: GPL-2.0-only
/* Sorts three times with the C library, and prints how often its comparator was called. */
#include <stdlib.h>

#include "dialogue.h"

static long comparisons;

TRACED int compare(const void *left, const void *right)
{
	comparisons++;
	return *(const int *)left - *(const int *)right;
}

int main(void)
{
	int values[200];

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 200; i++)
			values[i] = (i * 7919 + round) % 211;
		qsort(values, 200, sizeof(*values), compare);
	}
	printf("%ld\n", comparisons);
	return 0;
}
