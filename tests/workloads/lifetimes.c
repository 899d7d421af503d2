// SPDX-License-Identifier: GPL-2.0-only
/*
 * Threads, processes and code that come and go. Each mode calls marker functions a known number of
 * times: family, plugins A.so B.so, jit FOLDER, vdso, beats, moves, spin ROUNDS or bpf.
 * `lifetimes bpf` must run under `lifetimes with-bpf COMMAND...`, which loads its program.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#define PROGRAM_FD 100

#define MARKER(name)                              \
	void name(void);                          \
	__attribute__((noinline)) void name(void) \
	{                                         \
		__asm__ volatile("# " #name);     \
	}

MARKER(in_thread)
MARKER(in_child)
MARKER(after_exec)
MARKER(in_loop)

static void check(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(1);
	}
}

static void repeat(void (*marker)(void), long times)
{
	for (long i = 0; i < times; i++)
		marker();
}

static void *run_thread(void *argument)
{
	for (int i = 0; i < 10; i++) {
		in_thread();
		sched_yield();
	}
	return argument;
}

/* 30 calls of in_thread(), 7 of in_child() and 5 of after_exec(). */
static void run_family(void)
{
	pthread_t threads[3];
	int status;

	pid_t child = fork();
	if (!child) {
		repeat(in_child, 7);
		execl("/proc/self/exe", "lifetimes", "execed", NULL);
		_exit(1);
	}
	for (int i = 0; i < 3; i++)
		check(!pthread_create(&threads[i], NULL, run_thread, NULL), "pthread_create");
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
	check(waitpid(child, &status, 0) == child && !status, "child");
}

/* Loads the libraries in turn, twice, and prints where each one's entry was. */
static void run_plugins(char **paths)
{
	for (int i = 0; i < 4; i++) {
		void *library = dlopen(paths[i % 2], RTLD_NOW);
		check(library != NULL, dlerror());

		void (*entry)(void) = dlsym(library, "plugin_entry");
		check(entry != NULL, "dlsym");
		printf("%p\n", (void *)entry);
		entry();
		dlclose(library);
	}
}

/* Lists @code in the jitdump file @fd, then puts it at @page and calls it @times. */
static void compile_and_run(int fd, void *page, const char name[8], const char code[8], int times)
{
	uint64_t record[9] = { (uint64_t)sizeof(record) << 32,
			       __rdtsc(),
			       getpid() * 0x100000001,
			       (uintptr_t)page,
			       (uintptr_t)page,
			       8,
			       times };

	memcpy(&record[7], name, 8);
	memcpy(&record[8], code, 8);
	check(write(fd, record, sizeof(record)) == sizeof(record), "write");
	memcpy(page, code, 8);
	repeat(page, times);
}

/* 3 calls of jit_one(), then 4 of jit_two() at the same address. */
static void run_jit(const char *folder)
{
	uint64_t header[] = { 0x14a695444, 40 | 62ULL << 32, (uint64_t)getpid() << 32, __rdtsc(),
			      1 };
	char path[4096];

	snprintf(path, sizeof(path), "%s/jit-%d.dump", folder, getpid());
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	check(fd >= 0 && write(fd, header, sizeof(header)) == sizeof(header), path);
	check(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED, "mmap");

	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	check(page != MAP_FAILED, "mmap");
	compile_and_run(fd, page, "jit_one", "\x90\x90\x90\xc3\xcc\xcc\xcc", 3);
	compile_and_run(fd, page, "jit_two", "\x31\xc0\x74\x01\xcc\xc3\xcc", 4);
}

/* 20 calls of in_loop(), each followed by a system call for perf to act on. */
static void run_beats(void)
{
	for (int i = 0; i < 20; i++) {
		in_loop();
		getppid();
	}
}

static void run_with_bpf(char **command)
{
	const struct bpf_insn insns[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					  { .code = BPF_JMP | BPF_EXIT } };
	static union bpf_attr attr = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				       .insn_cnt = 2,
				       .prog_name = "lifetimes" };

	attr.insns = (uintptr_t)insns;
	attr.license = (uintptr_t) "GPL";
	check(dup2(syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr)), PROGRAM_FD) >= 0, "bpf");
	check(!execvp(*command, command), *command);
}

/* 3 calls of the BPF program. */
static void run_bpf(void)
{
	static const char packet[64];
	static union bpf_attr attr = { .test = { .prog_fd = PROGRAM_FD,
						 .data_size_in = sizeof(packet) } };

	attr.test.data_in = (uintptr_t)packet;
	attr.test.repeat = 3;
	check(!syscall(SYS_bpf, BPF_PROG_TEST_RUN, &attr, sizeof(attr)), "bpf");
}

static void call_on(int cpu, long number)
{
	cpu_set_t cpus = { { 1 << cpu } };

	check(!sched_setaffinity(0, sizeof(cpus), &cpus), "sched_setaffinity");
	syscall(number, 0);
}

static void run_moves(void)
{
	call_on(0, SYS_getppid);
	call_on(1, SYS_getpgid);
	usleep(300000);
	call_on(0, SYS_getsid);
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "family"))
		run_family();
	else if (!strcmp(mode, "execed"))
		repeat(after_exec, 5);
	else if (!strcmp(mode, "plugins") && argc == 4)
		run_plugins(argv + 2);
	else if (!strcmp(mode, "jit") && argc == 3)
		run_jit(argv[2]);
	else if (!strcmp(mode, "vdso"))
		check(!clock_getres(CLOCK_MONOTONIC, &(struct timespec){ 0 }), "clock_getres");
	else if (!strcmp(mode, "beats"))
		run_beats();
	else if (!strcmp(mode, "moves"))
		run_moves();
	else if (!strcmp(mode, "with-bpf") && argc > 2)
		run_with_bpf(argv + 2);
	else if (!strcmp(mode, "bpf"))
		run_bpf();
	else if (!strcmp(mode, "spin") && argc == 3)
		repeat(in_loop, strtol(argv[2], NULL, 10));
	else
		return 2;
	return 0;
}
