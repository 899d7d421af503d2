// SPDX-License-Identifier: GPL-2.0-only
/* Records a forked copy of this process with the real recorder, and checks the call trees. */
#include "cli/selftest.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/diag.h"
#include "cli/commands.h"
#include "code/function.h"
#include "flow/flow.h"
#include "load/load.h"

#define CALLS 40 /* with the arguments 1 to CALLS; the even ones are traced */
#define LEAVES_PER_UNIT 10
#define SLEEP_NS 2000000
/* For samples, each call of the leaf takes this much of the CPU: several periods in each window. */
#define LEAF_NS 50000

/* make/doctor.mk exports these, so that they can be probed and named in a stripped ptsnap. */
u64 selftest_known_leaf(u64 value);
u64 selftest_known_root(u64 units);

static u64 leaf_ns;

__attribute__((noinline)) u64 selftest_known_leaf(u64 value)
{
	for (u64 end_ns = leaf_ns ? clock_ns(CLOCK_THREAD_CPUTIME_ID) + leaf_ns : 0;
	     end_ns && clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;)
		;
	return value + 1;
}

/* Calls through these pointers are never inlined or cloned. */
static u64 (*volatile known_leaf)(u64) = selftest_known_leaf;
static u64 (*volatile known_root)(u64) = selftest_known_root;

__attribute__((noinline)) u64 selftest_known_root(u64 units)
{
	struct timespec pause = { .tv_nsec = SLEEP_NS };
	u64 leaves = 0;

	while (leaves < units * LEAVES_PER_UNIT / 2)
		leaves = known_leaf(leaves);
	while (nanosleep(&pause, &pause) && errno == EINTR)
		;
	while (leaves < units * LEAVES_PER_UNIT)
		leaves = known_leaf(leaves);
	return leaves;
}

static int run_subject(int ready_fd)
{
	char byte;

	if (read(ready_fd, &byte, 1) != 1)
		return EXIT_FAILURE;
	for (u64 units = 1; units <= CALLS; units++)
		if (known_root(units) != units * LEAVES_PER_UNIT)
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static int run_recorder(const char *gate, const char *path, pid_t subject, int ready_fd)
{
	char trigger[] = "--trigger=selftest_known_root /arg0 % 2 == 0/", pid[16], fd[16];
	char *argv[] = { "ptsnap record",
			 trigger,
			 "--timeout=60s",
			 "--max-overhead=none",
			 gate ? "--gate" : "--tracer",
			 (char *)(gate ?: "samples"),
			 "-o",
			 (char *)path,
			 "-p",
			 pid,
			 "--ready-fd",
			 fd,
			 NULL };

	snprintf(pid, sizeof(pid), "%d", subject);
	snprintf(fd, sizeof(fd), "%d", ready_fd);
	/* The capture is ours, and not the invoking user's. */
	unsetenv("SUDO_UID");
	return record_main(ARRAY_SIZE(argv) - 1, argv);
}

static bool ends_well(pid_t pid)
{
	int status;

	return pid > 0 && waitpid(pid, &status, 0) == pid && !status;
}

static void show_messages(int fd)
{
	char text[4096];
	ssize_t size = pread(fd, text, sizeof(text), 0);

	fwrite(text, 1, MAX(size, 0), stderr);
}

static int record_subject(const char *gate, const char *path)
{
	AUTO(close) int messages_fd = memfd_create("messages", MFD_CLOEXEC);
	int ready[2];

	if (messages_fd < 0 || pipe(ready))
		return fail_errno(-errno, "cannot start the self-test");

	pid_t subject = fork();

	if (!subject) {
		close(ready[1]);
		leaf_ns = gate ? 0 : LEAF_NS;
		_exit(run_subject(ready[0]));
	}

	pid_t recorder = subject > 0 ? fork() : -1;

	if (!recorder) {
		dup2(messages_fd, STDERR_FILENO);
		_exit(run_recorder(gate, path, subject, ready[1]));
	}
	close(ready[0]);
	close(ready[1]);

	bool recorded = ends_well(recorder), unharmed = ends_well(subject);

	if (!recorded) {
		show_messages(messages_fd);
		return fail(-EIO, "the self-test's recording failed");
	}
	return unharmed ? 0 : fail(-EIO, "the known function went wrong while it was traced");
}

static u64 calls_of(const struct tree *tree, const char *name, u32 depth)
{
	u64 calls = 0;

	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++)
		calls += node->kind == NODE_CALL && node->depth == depth &&
			 strcmp(node->function->name, name) == 0;
	return calls;
}

/* The trace's own clock must see the sleep. It may run a little apart from the timer's. */
static bool shows_sleep(const struct tree *tree)
{
	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++)
		if (node->depth == 1 && node->end_ns - node->start_ns >= SLEEP_NS * 9 / 10)
			return true;
	return false;
}

struct findings {
	u64 windows, sleeps;
	u64 samples, leaf_samples;
};

static void count_samples(struct findings *findings, const struct tree *tree)
{
	findings->samples += tree->samples;
	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++)
		if (node->kind == NODE_CALL && node->depth == 1 &&
		    strcmp(node->function->name, "selftest_known_leaf") == 0)
			findings->leaf_samples += node->samples;
}

static int check_window(void *context, const struct tree *tree)
{
	struct findings *findings = context;
	u64 *windows = &findings->windows, units = 2 * ++*windows, leaves = units * LEAVES_PER_UNIT;
	const struct note_window *note = &tree->window->note;
	u64 seen = calls_of(tree, "selftest_known_leaf", 1);

	if (tree->gaps)
		return fail(-EIO, "window %" PRIu64 " has a gap", *windows);
	if (tree->end != END_RETURN || note->args[0] != units || note->retval != leaves)
		return fail(-EIO, "window %" PRIu64 " has the wrong argument or result", *windows);
	if (tree->sampled)
		count_samples(findings, tree);
	if (calls_of(tree, "selftest_known_root", 0) != 1 || (!tree->sampled && seen != leaves))
		return fail(-EIO, "window %" PRIu64 " has %" PRIu64 " calls, not %" PRIu64,
			    *windows, seen, leaves);
	findings->sleeps += shows_sleep(tree);
	if (!tree->sampled && findings->sleeps != *windows)
		return fail(-EIO, "window %" PRIu64 " does not show its sleep", *windows);
	return 0;
}

static int check_capture(const char *path)
{
	AUTO(trace_free) struct trace *trace = NULL;
	struct findings found = { 0 };
	int err = trace_open(&(struct trace_options){ .path = path }, &trace);

	err = err ?: flow_trees(trace, &(struct selection){ .jobs = 1 }, check_window, &found);
	if (err)
		return err;
	if (found.windows != CALLS / 2)
		return fail(-EIO, "%" PRIu64 " windows were kept, not %d", found.windows,
			    CALLS / 2);
	/* A slow machine spends much of a sleep on the way into it, where no sample need fall. */
	if (found.sleeps <= found.windows / 2)
		return fail(-EIO, "only %" PRIu64 " windows show their sleep", found.sleeps);
	if (trace->format == TRACE_SAMPLES && found.leaf_samples <= found.samples / 2)
		return fail(-EIO,
			    "only %" PRIu64 " of %" PRIu64 " samples are in the busy function",
			    found.leaf_samples, found.samples);
	return 0;
}

int selftest_run(const char *gate, const char *keep_in)
{
	char folder[PATH_MAX], path[PATH_MAX + 16];

	if (keep_in) {
		snprintf(path, sizeof(path), "%s/%s.data", keep_in, gate ?: "samples");
		return record_subject(gate, path) ?: check_capture(path);
	}
	snprintf(folder, sizeof(folder), "%s/ptsnap-selftest.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(folder))
		return fail_errno(-errno, "cannot create %s", folder);
	snprintf(path, sizeof(path), "%s/ptsnap.data", folder);

	int err = record_subject(gate, path) ?: check_capture(path);

	if (!err)
		unlink(path);
	if (rmdir(folder))
		diag_hint("%s is kept; for a bug report, run this again with --report=FILE", path);
	return err;
}
