// SPDX-License-Identifier: GPL-2.0-only
/* Passes and returns values whose bits alone do not tell their signs and widths. */
#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#include "../workloads/dialogue.h"

enum verdict { REFUSED = -1, ACCEPTED };

struct pair {
	long first, second;
};

struct large {
	long words[4];
};

static volatile long sink;
static volatile int table[8];

TRACED size_t reserve(size_t bytes)
{
	return bytes;
}

TRACED uint32_t hash(uint32_t seed)
{
	return seed;
}

TRACED long seek(long offset)
{
	return offset;
}

TRACED int negate(int value)
{
	return value;
}

TRACED enum verdict mixed(double ratio, int8_t tiny, struct large copy, uint16_t port,
			  const char *name)
{
	sink = (long)ratio + tiny + copy.words[3] + port + *name;
	return tiny < 0 ? REFUSED : ACCEPTED;
}

TRACED struct large build(short first, unsigned int second)
{
	return (struct large){ { first, second } };
}

TRACED bool after_pair(struct pair pair, int last)
{
	return pair.first + pair.second > last;
}

/* The code of these three shows what DWARF would. */
TRACED void look_up(int index)
{
	sink = table[index + 4L];
}

TRACED void clamp(long limit)
{
	if (limit > 100)
		sink++;
}

TRACED void share(unsigned int total, unsigned int parts)
{
	sink = total / parts;
}

/* Checks a range with one unsigned comparison, and so must not be taken for unsigned. */
TRACED void in_range(int value)
{
	if (value >= 0 && value < 10)
		sink++;
}

/* Uses only the low bits of a wide value. */
TRACED void align(size_t bytes)
{
	sink = bytes & 0xfff;
}

int main(void)
{
	static const size_t sizes[] = { 100, 3000000000, 4100000000, (size_t)5000000000, SIZE_MAX };
	/* The calling convention allows anything in the upper half of an int's register. */
	int (*volatile untidy)(long) = (int (*)(long))(void (*)(void))negate;

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
		sink = reserve(sizes[i]);
	sink = hash(1) + hash(0x90000001) + hash(0xf0000001);
	sink = seek(100) + seek((long)3000000000) + seek(-1);
	sink = negate(5) ^ negate(-1) ^ negate(-300000000) ^ negate(INT_MIN);
	sink = untidy((long)0x12345678fffffffe);
	sink = mixed(1.5, -3, build(-2, 7), 65535, "name");
	sink = after_pair((struct pair){ 1, 2 }, -1);
	look_up(-2);
	look_up(2);
	clamp(-1);
	share(4000000000, 2);
	in_range(-1);
	align(1);
	return 0;
}
