// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap list: prints the probes that match a pattern. */
#include <argp.h>
#include <limits.h>

#include "attach/features.h"
#include "attach/tracefs.h"
#include "base/diag.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/outlines.h"
#include "output/escape.h"
#include "probe/list.h"
#include "probe/name.h"

struct list_options {
	const char *pattern, *binary;
	pid_t pid;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct list_options *options = state->input;
	u64 pid = 0;

	switch (key) {
	case 'p':
		if (count_parse(arg, &pid) || !pid || pid > INT_MAX)
			argp_error(state, "-p takes a process id, not '%s'", arg);
		options->pid = pid;
		return 0;
	case ARGP_KEY_ARG:
		if (options->binary)
			argp_error(state, "too many arguments (quote a pattern that holds * or ?)");
		*(options->pattern ? &options->binary : &options->pattern) = arg;
		return 0;
	case ARGP_KEY_END:
		if (!options->pattern)
			argp_error(state, "give a pattern, such as 'handle_*'");
		if (options->binary && options->pid)
			argp_error(state, "give BINARY or -p, not both");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp list_argp = {
	(const struct argp_option[]){
		{ "pid", 'p', "PID", 0, "Look in this process and its libraries" },
		{ 0 },
	},
	parse_option,
	"PATTERN [BINARY]",
	"Prints the probes that match PATTERN, as --trigger and scripts take them. * and ? are "
	"wildcards. With no BINARY or PID, a bare name is a kernel function. For a few user functions, standard error tells where a trigger's probes would go, and what a call would cost.\v"
	"Examples:\n"
	"  ptsnap list 'handle_*' ./server\n"
	"  ptsnap list '*::parse*' -p 4121\n"
	"  ptsnap list 'libc:*alloc'\n"
	"  ptsnap list 'usdt:*' python3\n"
	"  ptsnap list 'kprobe:tcp_*'\n"
	"  ptsnap list tracepoint:syscalls:sys_enter_write     with its fields",
};

static int print_lines(const probe_list *lines)
{
	struct writer out;

	int err = writer_open(&out, NULL, WRITER_PAGER);
	if (err)
		return err;

	vec_for_each(line, lines) {
		put_text(&out, *line);
		put_char(&out, '\n');
	}
	return writer_close(&out);
}

static int print_outlines(const probe_list *lines, struct plan_target target)
{
	if (!glob_matches("uprobe:*", lines->at[0]))
		return 0;
	if (lines->len > OUTLINES_MAX) {
		if (isatty(STDOUT_FILENO))
			diag_hint("for up to %d functions, `list` also gives their sites and costs",
				  OUTLINES_MAX);
		return 0;
	}
	return outlines_print_each(lines->at, lines->len, target);
}

int list_main(int argc, char **argv)
{
	SCOPED(probe_list_fini) probe_list lines = { 0 };
	struct list_options options = { 0 };

	if (argp_parse(&list_argp, argc, argv, 0, NULL, &options))
		return STATUS_USAGE;

	bool of_tracepoints = glob_matches("tracepoint:*", options.pattern) ||
			      glob_matches("t:*", options.pattern);
	AUTO(close) int tracefs_fd = of_tracepoints ? tracefs_open(true) : -1;
	struct plan_target target = { NULL, &options.pid, options.pid != 0, tracefs_fd,
				      kernel_can_finish() };
	int err = probe_list_find(options.pattern, options.binary, &target, &lines);

	if (err == -EINVAL)
		return STATUS_USAGE;
	return exit_status_of(err ?: print_lines(&lines) ?: print_outlines(&lines, target));
}
