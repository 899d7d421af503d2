// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls functions of awkward shapes ten times each, and prints the sum of what they return. With an
 * argument it says "ready" and waits for a line first.
 */
#include <dlfcn.h>
#include <stdlib.h>

#include "../workloads/dialogue.h"

#define CALLS 10

/* In shapes.S and twin.c. */
int tail(int n), to_libc(const char *digits), with_cold(int n), by_table(int n);
int by_pointer(int n, int (*next)(int)), loops(int n), locked(int *counter), call_twin(int n);
void empty(void);

static volatile int sink;

TRACED static int twin(int n)
{
	return n + 1;
}

TRACED static int plain_choice(int n)
{
	return n + 2;
}

TRACED static int fancy_choice(int n)
{
	return n + 3;
}

static int (*choose(void))(int)
{
	return sink ? fancy_choice : plain_choice;
}

int chosen(int n) __attribute__((ifunc("choose")));

/* GCC makes cloned.constprop.0 of it. */
__attribute__((noinline)) static int cloned(int n, int factor)
{
	sink = n;
	return n * factor + sink / factor;
}

__attribute__((always_inline)) static inline int vanished(int n)
{
	sink = n;
	return sink * 3;
}

TRACED int first_host(int n)
{
	return vanished(n) + 1;
}

TRACED int second_host(int n)
{
	return vanished(n) + 2;
}

int main(int argc, char **argv)
{
	int sum = 0, counter = 0;

	if (argc > 1) {
		say("ready");
		await_line();
	}

	void *plugin = dlopen("libplugin.so", RTLD_NOW);
	int (*plugin_run)(int) = plugin ? dlsym(plugin, "plugin_run") : NULL;

	for (int n = 0; n < CALLS; n++) {
		sum += tail(n) + to_libc("12") + with_cold(n) + by_table(n % 3);
		sum += by_pointer(n, first_host) + second_host(n) + loops(3) + locked(&counter);
		sum += twin(n) + call_twin(n) + chosen(n) + cloned(n, 7);
		sum += plugin_run ? plugin_run(n) : 0;
		empty();
	}
	printf("%d\n", sum);
	return 0;
}
