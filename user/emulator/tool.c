// SPDX-License-Identifier: GPL-2.0-only
/* pt-emulator: controls the emulator from inside the lab. */
#include <errno.h>
#include <error.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "hypercall.h"

#define EXIT_USAGE 2
#define EXIT_NOT_FOUND 127

static const char usage[] =
	"usage: pt-emulator set [NAME=VALUE...]       the habits at boot, with these changes\n"
	"       pt-emulator truth PREFIX COMMAND...   log what is traced to PREFIX.CPU\n"
	"       pt-emulator count COMMAND...          print how the counters grew, on stderr\n"
	"       pt-emulator counters                  print the counters since boot\n"
	"       pt-emulator tsc-khz                   measure the TSC's frequency\n";

static void request(const char *command, char *const *arguments)
{
	char text[HYPERCALL_TEXT_SIZE] = "";
	size_t used = snprintf(text, sizeof(text), "%s", command);

	for (; arguments && *arguments; arguments++) {
		used += snprintf(text + used, sizeof(text) - used, "\n%s", *arguments);
		if (used >= sizeof(text) || strchr(*arguments, '\n'))
			error(EXIT_USAGE, 0, "an argument is too long, or has a newline");
	}

	uint32_t result = lab_request(text);
	if (result == HYPERCALL_FAILED)
		error(EXIT_FAILURE, 0, "%s", text);
	if (result != HYPERCALL_DONE)
		error(EXIT_FAILURE, 0, "this works only inside ptsnap-lab");
}

static int run(char **command)
{
	pid_t child = fork();
	int status = 0;

	if (!child) {
		execvp(command[0], command);
		error(EXIT_NOT_FOUND, errno, "cannot run %s", command[0]);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		error(EXIT_FAILURE, errno, "cannot run %s", command[0]);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* The emulator creates the files from outside, so this checks that the guest could have. */
static int run_with_truth(const char *prefix, char **command)
{
	char folder[PATH_MAX], path[2 * PATH_MAX];

	if (!realpath(dirname(strdupa(prefix)), folder) || access(folder, W_OK))
		error(EXIT_FAILURE, errno, "cannot write beside %s", prefix);
	for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu++) {
		snprintf(path, sizeof(path), "%s.%ld", prefix, cpu);
		unlink(path);
	}
	snprintf(path, sizeof(path), "%s/%s", folder, basename(strdupa(prefix)));

	request("truth", (char *[]){ path, NULL });
	int status = run(command);
	request("truth", NULL);
	return status;
}

static void print_counters(FILE *out, struct lab_counters since)
{
	struct lab_counters now = lab_read_counters(HYPERCALL_ALL_CPUS);

	fprintf(out,
		"user %" PRIu64 "\nkernel %" PRIu64 "\ninterrupts %" PRIu64 "\ntraced %" PRIu64
		"\n",
		now.user_insns - since.user_insns, now.kernel_insns - since.kernel_insns,
		now.interrupts - since.interrupts, now.traced_insns - since.traced_insns);
}

static int run_counted(char **command)
{
	struct lab_counters before = lab_read_counters(HYPERCALL_ALL_CPUS);
	int status = run(command);

	print_counters(stderr, before);
	return status;
}

struct instant {
	uint64_t tsc;
	uint64_t time_ns;
};

/* Of many tries, the quickest was not preempted. */
static struct instant read_both_clocks(void)
{
	struct instant best = {};
	uint64_t quickest = UINT64_MAX;

	for (int i = 0; i < 100; i++) {
		struct timespec now;
		uint64_t before = __builtin_ia32_rdtsc();

		clock_gettime(CLOCK_MONOTONIC_RAW, &now);
		uint64_t taken = __builtin_ia32_rdtsc() - before;
		if (taken < quickest) {
			quickest = taken;
			best.tsc = before + taken / 2;
			best.time_ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
		}
	}
	return best;
}

static void print_tsc_khz(void)
{
	struct instant start = read_both_clocks();

	usleep(20000);
	struct instant end = read_both_clocks();
	printf("%.0f\n",
	       1e6 * (double)(end.tsc - start.tsc) / (double)(end.time_ns - start.time_ns));
}

int main(int argc, char **argv)
{
	const char *command = argc > 1 ? argv[1] : "";

	if (!strcmp(command, "truth") && argc > 3)
		return run_with_truth(argv[2], argv + 3);
	if (!strcmp(command, "count") && argc > 2) {
		request("ping", NULL);
		return run_counted(argv + 2);
	}

	if (!strcmp(command, "set")) {
		request("set", argv + 2);
	} else if (!strcmp(command, "counters") && argc == 2) {
		request("ping", NULL);
		print_counters(stdout, (struct lab_counters){});
	} else if (!strcmp(command, "tsc-khz") && argc == 2) {
		print_tsc_khz();
	} else {
		bool wants_help = !strcmp(command, "--help");

		fputs(usage, wants_help ? stdout : stderr);
		return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
	}
	return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
