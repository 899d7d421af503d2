// SPDX-License-Identifier: GPL-2.0-only
/*
 * request() runs each part that is named on the command line, and then prints as JSON how many
 * nanoseconds each took by its own clock. Every part is a different trial for an unwinder.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "dialogue.h"

#define PART_NS 300000000
#define PAGE 4096
/* After a function's last call, this keeps that from being a jump. */
#define KEEP_FRAME() asm volatile("")

static int64_t deadline_ns;

static int64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

TRACED void spin(void)
{
	while (now_ns() < deadline_ns)
		for (volatile int i = 0; i < 1000; i++)
			;
}

TRACED void compute(void)
{
	spin();
	KEEP_FRAME();
}

TRACED int compare(const void *a, const void *b)
{
	spin();
	return *(const int *)a - *(const int *)b;
}

/* Debian's C library has no frame pointers. */
TRACED void sort(void)
{
	int pair[2] = { 0 };

	qsort(pair, 2, sizeof(*pair), compare);
}

TRACED void nap(void)
{
	usleep(PART_NS / 1000);
	KEEP_FRAME();
}

TRACED void read_zeros(void)
{
	static char zeros[1 << 20];
	int fd = open("/dev/zero", O_RDONLY);

	while (now_ns() < deadline_ns && read(fd, zeros, sizeof(zeros)) > 0)
		;
	close(fd);
}

TRACED void handler(int number)
{
	spin();
	signal(number, SIG_DFL);
}

static void raise_with(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	raise(SIGUSR1);
}

TRACED void signalled(void)
{
	raise_with(0);
	KEEP_FRAME();
}

TRACED void signalled_aside(void)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	raise_with(SA_ONSTACK);
	KEEP_FRAME();
}

static void (*generated_code)(void (*)(void));

static void generate(void)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];

	generated_code = memcpy(page, code, sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	fprintf(map, "%lx %zx jitted\n", (uintptr_t)page, sizeof(code));
	fclose(map);
}

TRACED void generated(void)
{
	generated_code(spin);
	KEEP_FRAME();
}

/* It has neither a table nor a frame pointer, so nothing says who called it. */
void opaque(void);
asm(".text; .type opaque, @function; opaque: push %rbp; xor %ebp, %ebp; call spin; pop %rbp; ret;"
    ".size opaque, . - opaque");

TRACED void hidden(void)
{
	opaque();
	KEEP_FRAME();
}

static volatile char *slow_page;

static void *supply_page(void *fd)
{
	struct uffdio_zeropage zero = { .range = { (uintptr_t)slow_page, PAGE } };
	struct uffd_msg fault;

	if (read((intptr_t)fd, &fault, sizeof(fault)) > 0)
		usleep(PART_NS / 1000);
	ioctl((intptr_t)fd, UFFDIO_ZEROPAGE, &zero);
	return NULL;
}

static void prepare_page(void)
{
	intptr_t fd = syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	pthread_t supplier;

	slow_page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) ||
	    ioctl(fd, UFFDIO_REGISTER,
		  &(struct uffdio_register){ .range = { (uintptr_t)slow_page, PAGE },
					     .mode = UFFDIO_REGISTER_MODE_MISSING })) {
		perror("userfaultfd");
		exit(1);
	}
	pthread_create(&supplier, NULL, supply_page, (void *)fd);
}

TRACED void fault(void)
{
	(void)*slow_page;
}

/* "SECRET_" exists only here, on the stack, between the trigger's frame and the samples. */
TRACED void secret(void)
{
	volatile char text[4096];

	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = "RDBQDS^"[i % 7] + 1;
	spin();
	usleep(1000);
	KEEP_FRAME();
}

static struct part {
	const char *name;
	void (*run)(void);
	void (*prepare)(void);
	bool is_chosen;
	int64_t ns;
} parts[] = {
	{ .name = "compute", .run = compute },
	{ .name = "sort", .run = sort },
	{ .name = "nap", .run = nap },
	{ .name = "read_zeros", .run = read_zeros },
	{ .name = "signalled", .run = signalled },
	{ .name = "signalled_aside", .run = signalled_aside },
	{ .name = "generated", .run = generated, .prepare = generate },
	{ .name = "hidden", .run = hidden },
	{ .name = "fault", .run = fault, .prepare = prepare_page },
	{ .name = "secret", .run = secret },
	{ .name = NULL },
};

TRACED int request(void)
{
	for (struct part *part = parts; part->name; part++) {
		int64_t start_ns = now_ns();

		if (!part->is_chosen)
			continue;
		deadline_ns = start_ns + PART_NS;
		part->run();
		part->ns = now_ns() - start_ns;
	}
	return 42;
}

int main(int argc, char **argv)
{
	const char *separator = "{";

	for (struct part *part = parts; part->name; part++) {
		for (int i = 1; i < argc; i++)
			part->is_chosen |= !strcmp(argv[i], part->name);
		if (part->is_chosen && part->prepare)
			part->prepare();
	}
	request();
	for (const struct part *part = parts; part->name; part++) {
		if (part->is_chosen) {
			printf("%s\"%s\": %ld", separator, part->name, part->ns);
			separator = ", ";
		}
	}
	say("}");
	return 0;
}
