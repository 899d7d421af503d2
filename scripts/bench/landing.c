// SPDX-License-Identifier: GPL-2.0-only
/*
 * Functions that start with endbr64, as most distributions build them. For each number that it
 * reads, calls each so many times, and prints a line.
 */
#include <stdio.h>
#include <stdlib.h>

long leaf(long number);
long parse(const char *text);
long format(long number);

__attribute__((noinline)) long leaf(long number)
{
	return number * 3 + 1;
}

__attribute__((noinline)) long parse(const char *text)
{
	return strtol(text, NULL, 10) + 1;
}

__attribute__((noinline)) long format(long number)
{
	char text[32];

	snprintf(text, sizeof(text), "%ld", number);
	return parse(text);
}

int main(void)
{
	for (char line[16]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
		long sum = 0, calls = atol(line);

		for (long i = 0; i < calls; i++)
			sum += format(leaf(i));
		printf("%ld\n", sum);
	}
	return 0;
}
