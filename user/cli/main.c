// SPDX-License-Identifier: GPL-2.0-only
/* Finds the command that the arguments name, and runs it. */
#include <argp.h>
#include <stdio.h>

#include "base/diag.h"
#include "cli/commands.h"

struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
};

/* In the order of --help. */
static const struct command commands[] = {
	{ "record", record_main, "Trace windows of a program or the kernel; the default" },
	{ "show", show_main, "Print the timed call tree of each window" },
	{ "stats", stats_main, "Print latency histograms, and the time of each function" },
	{ "diff", diff_main, "Explain why one window took longer than another" },
	{ "annotate", annotate_main,
	  "Print a function's source, with the executions and time of each line" },
	{ "browse", browse_main, "Walk through windows, trees and source in the terminal" },
	{ "compare", compare_main, "Say what got slower from one capture to another" },
	{ "export", export_main,
	  "Write a Perfetto timeline, folded stacks, a pprof profile or tables" },
	{ "dump", dump_main, "List packets, events, branches or instructions" },
	{ "mark", mark_main, "Open or close the manual windows of a running ptsnap" },
	{ "list", list_main, "Print the functions and other probes that match a pattern" },
	{ "doctor", doctor_main, "Check that this machine can record" },
	{ NULL },
};

const char *argp_program_version = "ptsnap " PTSNAP_VERSION;

static void print_help(FILE *to)
{
	fputs("Usage: ptsnap [record] WINDOWS TARGET [OPTION...]\n"
	      "  or:  ptsnap COMMAND [FILE] [OPTION...]\n"
	      "Shows what a call did, and why it was slow: with Intel Processor Trace, or samples.\n"
	      "\nCommands:\n",
	      to);
	for (const struct command *command = commands; command->name; command++)
		fprintf(to, "  %-8s %s\n", command->name, command->summary);
	fputs("\nExamples:\n"
	      "  ptsnap --trigger=handle_request --slower-than=2ms -- ./server\n"
	      "  ptsnap --trigger='libc.so.6:qsort /arg1 > 1000/' --count=5 -p 4121\n"
	      "  ptsnap show --depth=3\n"
	      "  ptsnap diff\n"
	      "  ptsnap export --perfetto -o trace.pftrace\n"
	      "\n`ptsnap COMMAND --help` describes a command.\n",
	      to);
}

/* Runs the command @name. argv[0] is replaced, so that argp's messages name the command. */
static int run(const char *name, int argc, char **argv)
{
	static char program[32];

	for (const struct command *command = commands; command->name; command++) {
		if (strcmp(command->name, name) != 0)
			continue;
		snprintf(program, sizeof(program), "ptsnap %s", name);
		argv[0] = program;
		return command->run(argc, argv);
	}
	diag("'%s' is not a command", name);
	diag_hint("`ptsnap --help` lists the commands");
	return STATUS_USAGE;
}

static bool is_either(const char *word, const char *one, const char *other)
{
	return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return STATUS_USAGE;
	}
	if (is_either(argv[1], "--version", "-V")) {
		puts(argp_program_version);
		return STATUS_DONE;
	}
	if (strcmp(argv[1], "help") == 0 && argc > 2)
		return run(argv[2], 2, (char *[]){ NULL, "--help", NULL });
	if (is_either(argv[1], "--help", "-h") || is_either(argv[1], "help", "-?")) {
		print_help(stdout);
		return STATUS_DONE;
	}
	if (argv[1][0] == '-')
		return run("record", argc, argv);
	return run(argv[1], argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	argp_err_exit_status = STATUS_USAGE;

	int status = dispatch(argc, argv);

	if (fflush(stdout) || ferror(stdout)) {
		diag("cannot write to standard output");
		return STATUS_ERROR;
	}
	return status;
}
