// SPDX-License-Identifier: GPL-2.0-only
/* flows MODE: small programs whose control flow is hard on a PT emulator. Also built as 32-bit. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, noclone))

static volatile sig_atomic_t ticks;
static volatile unsigned long sink;
static sigjmp_buf recovery;

static int compare(const void *left, const void *right)
{
	return *(const unsigned char *)left - *(const unsigned char *)right;
}

/* Goes deeper than the 64 calls that return compression remembers. */
static NOINLINE void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	sink++;
}

static void *work(void *result)
{
	unsigned char bytes[256];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = i * 167;
	qsort(bytes, sizeof(bytes), 1, compare);
	sched_yield();
	recurse(100);
	__atomic_fetch_add(&sink, bytes[1], __ATOMIC_SEQ_CST);
	return result;
}

static void run_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

static void on_signal(int number)
{
	if (number == SIGSEGV || number == SIGILL)
		siglongjmp(recovery, 1);
	ticks++;
}

/* One instruction that faults on each of its pages. */
static void fill_fresh_pages(void)
{
	size_t size = 5 * 4096;
	void *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	__asm__ volatile("rep stosb" : "+D"(pages), "+c"(size) : "a"(1) : "memory");
}

static void run_signals(void)
{
	static const int numbers[] = { SIGSEGV, SIGILL, SIGTRAP, SIGALRM, SIGUSR1 };
	const volatile char *forbidden = mmap(NULL, 1, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		signal(numbers[i], on_signal);
	raise(SIGUSR1);
	__asm__ volatile("int3");
	if (!sigsetjmp(recovery, 1))
		sink += *forbidden;
	if (!sigsetjmp(recovery, 1))
		((void (*)(void))forbidden)();
	if (!sigsetjmp(recovery, 1))
		__builtin_trap();
	fill_fresh_pages();
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 300 }, NULL);
	for (int i = 0; i < 3; i++)
		work(NULL);
}

static void run_children(const char *self)
{
	for (int i = 0; i < 2; i++) {
		if (fork())
			continue;
		if (i)
			execl(self, self, "work", NULL);
		work(NULL);
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
}

#ifdef __x86_64__
static void run_ptwrite(void)
{
	static volatile uint64_t global = 0x33;
	volatile uint64_t table[2] = { 0, 0x4444444444 };

	__asm__ volatile("ptwrite %0" : : "r"(UINT32_C(0x11)));
	__asm__ volatile("ptwrite %0" : : "r"(UINT64_C(0x2222222222)));
	global = 0x33;
	__asm__ volatile("ptwriteq %0" : : "m"(global));
	__asm__ volatile("ptwriteq -8(%0,%1,8)" : : "r"(table), "r"(2L) : "memory");
}
#endif

/* For address filters: ten calls of filtered(), each with a call that leaves it. */
NOINLINE void filtered(void);
NOINLINE void filtered(void)
{
	for (int i = 0; i < 3; i++)
		recurse(sink & 1);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "threads")) {
		run_threads();
	} else if (!strcmp(mode, "signals")) {
		run_signals();
		if (argc > 2)
			return execvp(argv[2], argv + 2);
	} else if (!strcmp(mode, "children")) {
		run_children(argv[0]);
	} else if (!strcmp(mode, "filtered")) {
		for (int i = 0; i < 10; i++)
			filtered();
#ifdef __x86_64__
	} else if (!strcmp(mode, "ptwrite")) {
		run_ptwrite();
#endif
	} else if (!strcmp(mode, "work")) {
		for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : 1; left > 0; left--)
			work(NULL);
	} else {
		fputs("usage: flows threads | signals [NEXT...] | children | filtered | ptwrite | work [N]\n",
		      stderr);
		return 2;
	}
	return 0;
}
