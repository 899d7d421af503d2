// SPDX-License-Identifier: GPL-2.0-only
/* Calls whose end is hard to tell from the stack pointer. The first argument names the scene. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "dialogue.h"

#define FIBERS 3
#define STACK_SIZE 65536

static volatile long sink;

static void nap(long ms)
{
	usleep(ms * 1000);
}

TRACED int countdown(int left);
static int (*volatile again)(int) = countdown;

/* One call of it tail-calls itself four times, through a pointer. */
TRACED int countdown(int left)
{
	nap(30);
	return left ? again(left - 1) : 99;
}

TRACED int interrupted(int is_outer)
{
	if (!is_outer)
		return 22;
	nap(100);
	raise(SIGUSR1);
	nap(100);
	return 11;
}

static void handler(int number)
{
	sink = interrupted(0) + number;
}

/* The handler's stack lies just above the frame that it interrupts. */
TRACED void signal_aside(void)
{
	char stack[STACK_SIZE];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	sink = interrupted(1);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

TRACED int operation(int id)
{
	return id % 10 ? 7 : -5;
}

static int (*volatile next_operation)(int) = operation;

TRACED int dispatch(int id)
{
	return next_operation(id);
}

static int (*volatile dispatcher)(int) = dispatch;

TRACED int linger(long ms)
{
	nap(ms);
	return ms > 1000 ? -1 : 0;
}

TRACED void begin(void)
{
}

TRACED void *finish(void *nothing)
{
	return nothing;
}

/* A switcher of our own, which no list of names would have. */
void change_stack(void **from, void *to);
asm(".text; .type change_stack, @function; change_stack: .cfi_startproc;"
    "push %rbp; .cfi_adjust_cfa_offset 8; push %rbx; .cfi_adjust_cfa_offset 8;"
    "push %r12; .cfi_adjust_cfa_offset 8; push %r13; .cfi_adjust_cfa_offset 8;"
    "push %r14; .cfi_adjust_cfa_offset 8; push %r15; .cfi_adjust_cfa_offset 8;"
    "mov %rsp, (%rdi); mov %rsi, %rsp;"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; .cfi_adjust_cfa_offset -48; ret;"
    ".cfi_endproc; .size change_stack, . - change_stack");

static struct fiber {
	ucontext_t context;
	void *sp;
	_Alignas(16) char stack[STACK_SIZE];
} fibers[FIBERS + 1], *running;
static struct fiber *const scheduler = &fibers[FIBERS];
static bool by_hand;

TRACED void switch_to(struct fiber *next)
{
	struct fiber *self = running;

	running = next;
	if (by_hand)
		change_stack(&self->sp, next->sp);
	else
		swapcontext(&self->context, &next->context);
	sink++;
}

TRACED void part(void)
{
}

/* It gives way id + 1 times. */
TRACED long job(long id)
{
	for (long i = 0; i <= id; i++) {
		part();
		switch_to(scheduler);
	}
	return id + 100;
}

static void run_fiber(void)
{
	sink = job(running - fibers);
	for (;;)
		switch_to(scheduler);
}

TRACED void *run_each_fiber(void *nothing)
{
	for (struct fiber *fiber = fibers; fiber < scheduler; fiber++)
		switch_to(fiber);
	return nothing;
}

static void prepare(struct fiber *fiber)
{
	void **top = (void **)(fiber->stack + STACK_SIZE);

	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){ .ss_sp = fiber->stack, .ss_size = STACK_SIZE };
	makecontext(&fiber->context, run_fiber, 0);
	if (by_hand) {
		top[-2] = run_fiber;
		fiber->sp = top - 8;
	}
}

/* Each round has a thread of its own. */
static void run_fibers(void)
{
	pthread_t thread;

	for (struct fiber *fiber = fibers; fiber < scheduler; fiber++)
		prepare(fiber);
	running = scheduler;
	for (int round = 0; round <= FIBERS; round++, nap(20))
		if (pthread_create(&thread, NULL, run_each_fiber, NULL) ||
		    pthread_join(thread, NULL))
			abort();
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t thread;

	by_hand = !strcmp(scene, "own-fibers");
	if (by_hand || !strcmp(scene, "fibers"))
		run_fibers();
	if (!strcmp(scene, "countdown"))
		sink = countdown(4);
	if (!strcmp(scene, "signal"))
		signal_aside();
	for (int id = 0; !strcmp(scene, "dispatch") && id < count; id++) {
		sink = dispatcher(id);
		if (argc > 3)
			nap(strtol(argv[3], NULL, 10));
	}
	if (!strcmp(scene, "linger"))
		sink = linger(1) + linger(count);
	if (!strcmp(scene, "hand-over")) {
		begin();
		if (pthread_create(&thread, NULL, finish, NULL) || pthread_join(thread, NULL))
			abort();
	}
	return 0;
}
