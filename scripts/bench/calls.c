// SPDX-License-Identifier: GPL-2.0-only
/* Usage: calls COUNT. One call of work() makes that many small ones, in three levels. */
#include <stdlib.h>

void work(long count);

static volatile long sink;

static __attribute__((noipa)) void leaf(void)
{
	sink++;
}

static __attribute__((noipa)) void pair(void)
{
	leaf();
	leaf();
	sink++;
}

__attribute__((noipa)) void work(long count)
{
	for (long i = 0; i < count; i += 4) {
		pair();
		leaf();
	}
}

int main(int argc, char **argv)
{
	work(argc > 1 ? strtol(argv[1], NULL, 10) : 1);
	return 0;
}
