// SPDX-License-Identifier: GPL-2.0-only
/*
 * What outputs must survive: a thread with an odd name, functions for a test to give odd names,
 * and a recursion as deep as the argument says.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define STACK_SIZE (32 << 20)

#define DEFINE_LEAF(name)                             \
	__attribute__((noipa)) static void name(void) \
	{                                             \
		sink++;                               \
	}

static volatile long sink;

DEFINE_LEAF(long_name)
DEFINE_LEAF(quoted_name)
DEFINE_LEAF(broken_name)
DEFINE_LEAF(escaped_name)

__attribute__((noipa)) static void recurse(long depth)
{
	if (depth > 1)
		recurse(depth - 1);
	sink++;
}

static inline __attribute__((always_inline)) void inlined(void)
{
	quoted_name(); /* the inlined call */
	sink++;
}

__attribute__((noipa)) static void awkward(long depth)
{
	long_name();
	inlined(); /* inlined here */
	broken_name();
	escaped_name();
	recurse(depth);
	sink++;
}

static void *run(void *depth)
{
	prctl(PR_SET_NAME, "\"a;\n\033[2J\xff");
	awkward(strtol(depth, NULL, 10));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_attr_t attributes;
	pthread_t thread;

	return argc != 2 || pthread_attr_init(&attributes) ||
	       pthread_attr_setstacksize(&attributes, STACK_SIZE) ||
	       pthread_create(&thread, &attributes, run, argv[1]) || pthread_join(thread, NULL);
}
