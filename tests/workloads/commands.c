// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs 20 quick `get` commands and 5 slow `keys`, whose fourth is slower still. A `get` of the key
 * 7 runs the most instructions, but takes less time than any `keys`. With an argument, it only
 * calls idle() nine times.
 */
#include <string.h>
#include <time.h>

#define STEP __attribute__((noipa))

struct command {
	char name[8];
	int key;
};

static volatile long sink;

STEP static void doze(long ms)
{
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
	sink++;
}

STEP static void resize(void)
{
	doze(1500);
	sink++;
}

STEP static void glue_inner(void (*step)(void))
{
	step();
	sink++;
}

STEP static void glue_outer(void (*step)(void))
{
	glue_inner(step);
	sink++;
}

STEP static void hash(int rounds)
{
	while (rounds--)
		sink++;
}

/* Many functions that take next to no time. */
#define CHORE(n)                         \
	STEP static void chore_##n(void) \
	{                                \
		sink += (n);             \
	}
#define TEN(make, n)                                                                            \
	make(n##0) make(n##1) make(n##2) make(n##3) make(n##4) make(n##5) make(n##6) make(n##7) \
		make(n##8) make(n##9)
#define FORTY(make) TEN(make, 1) TEN(make, 2) TEN(make, 3) TEN(make, 4)
#define DO_CHORE(n) chore_##n();

FORTY(CHORE)

STEP static void list_keys(int key)
{
	FORTY(DO_CHORE)
	doze(400);
	if (key == 3)
		glue_outer(resize);
	sink++;
}

STEP static int run(const struct command *command, int serial)
{
	if (!strcmp(command->name, "keys"))
		list_keys(command->key);
	else
		hash(command->key == 7 ? 5000 : 10);
	return serial;
}

STEP static void idle(void)
{
	sink++;
}

int main(int argc, char **argv)
{
	for (int i = 0; argc > 1 && i < 9; i++)
		idle();
	for (int i = 0; argc == 1 && i < 25; i++)
		run(i % 5 == 4 ? &(struct command){ "keys", i / 5 } : &(struct command){ "get", i },
		    i);
	return 0;
}
