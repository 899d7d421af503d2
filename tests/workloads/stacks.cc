// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: stacks [longjmp] [siglongjmp] [throw] [alarm] [fibers]
 * Leaves frames in a way that is hard to follow, again and again, and calls landed() or caught()
 * after each time. Those calls always have the same callers. Prints how often landed() ran.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

#define FUNCTION extern "C" __attribute__((noipa))
/* After a call, so that it is no tail call. */
#define GO_ON() asm volatile("" ::: "memory")

enum { LONGJMPS = 1000, ROUNDS = 20, ALARMS = 50, TURNS = 100, RECURSION = 6, CATCHER = 3 };

static volatile sig_atomic_t landings, alarms;
static sigjmp_buf target;

FUNCTION void landed()
{
	landings = landings + 1;
}

FUNCTION void caught()
{
	GO_ON();
}

FUNCTION void descend(int calls, void (*leave)())
{
	if (calls > 1)
		descend(calls - 1, leave);
	else
		leave();
	GO_ON();
}

FUNCTION void run_longjmp()
{
	for (volatile int i = 0; i < LONGJMPS; i = i + 1) {
		if (!_setjmp(target))
			descend(3, [] { _longjmp(target, 1); });
		landed();
	}
}

FUNCTION void run_siglongjmp()
{
	signal(SIGUSR1, [](int) { siglongjmp(target, 1); });
	for (volatile int i = 0; i < ROUNDS; i = i + 1) {
		if (!sigsetjmp(target, 1))
			descend(3, [] { raise(SIGUSR1); });
		landed();
	}
}

FUNCTION void destroyed()
{
	GO_ON();
}

struct guard {
	~guard()
	{
		destroyed();
	}
};

FUNCTION void guarded(int frames)
{
	guard held;

	if (frames == 1)
		throw 1;
	guarded(frames - 1);
}

FUNCTION void rethrower()
{
	try {
		guarded(5);
	} catch (int) {
		throw;
	}
}

FUNCTION void recurse(int level)
{
	if (level == RECURSION) {
		rethrower();
	} else if (level != CATCHER) {
		recurse(level + 1);
	} else {
		try {
			recurse(level + 1);
		} catch (int) {
			caught();
		}
	}
	GO_ON();
}

FUNCTION void run_throw()
{
	for (int i = 0; i < ROUNDS; i++) {
		recurse(1);
		landed();
	}
}

static void set_alarm(long period_us)
{
	itimerval timer = { { 0, period_us }, { 0, period_us } };

	setitimer(ITIMER_REAL, &timer, nullptr);
}

FUNCTION void on_alarm(int)
{
	alarms = alarms + 1;
	if (alarms == ALARMS)
		set_alarm(0);
}

/* Divisions take time and make no trace, so the size of the trace has a small bound. */
FUNCTION void divide()
{
	asm volatile(".rept 2000; xor %%edx, %%edx; div %%rcx; .endr" ::"c"(1L) : "rax", "rdx");
}

FUNCTION void run_alarm()
{
	signal(SIGALRM, on_alarm);
	set_alarm(1000);
	do {
		descend(3, divide);
		landed();
	} while (alarms < ALARMS);
}

static ucontext_t home, fibers[2];

FUNCTION void take_turns(int self)
{
	for (int i = 0; i < TURNS; i++) {
		landed();
		swapcontext(&fibers[self], &fibers[!self]);
	}
}

FUNCTION void fiber_a()
{
	take_turns(0);
	GO_ON();
}

FUNCTION void fiber_b()
{
	take_turns(1);
	GO_ON();
}

FUNCTION void run_fibers()
{
	static char stacks[2][1 << 16];

	for (int i = 0; i < 2; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = { stacks[i], 0, sizeof(stacks[i]) };
		fibers[i].uc_link = &home;
		makecontext(&fibers[i], i ? fiber_b : fiber_a, 0);
	}
	swapcontext(&home, &fibers[0]);
	caught();
	GO_ON();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)();
	} cases[] = { { "longjmp", run_longjmp },
		      { "siglongjmp", run_siglongjmp },
		      { "throw", run_throw },
		      { "alarm", run_alarm },
		      { "fibers", run_fibers } };

	for (int i = 1; i < argc; i++)
		for (const auto &one : cases)
			if (!strcmp(argv[i], one.name))
				one.run();
	printf("%d\n", landings);
	return 0;
}
