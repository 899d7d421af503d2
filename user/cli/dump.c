// SPDX-License-Identifier: GPL-2.0-only
/* ptsnap dump: the trace at each level of decoding. */
#include "base/diag.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "report/event.h"

enum { KEY_PACKETS = READING_KEYS_END, KEY_EVENTS, KEY_BRANCHES, KEY_INSNS, KEY_IPS, KEY_JSON };

struct dump_command {
	struct reading reading;
	int level; /* the key of its option */
	u64 events;
	bool json;
};

static const struct argp_option options[] = {
	{ .doc = "What to list (choose one):", .group = 1 },
	{ "packets", KEY_PACKETS, NULL, 0, "The packets; this needs no code" },
	{ "events", KEY_EVENTS, "KIND,...", OPTION_ARG_OPTIONAL,
	  "Branches, gaps, context switches and hardware events, or only these kinds: `branch`, "
	  "`gap`, `switch`, `evt`, `ptwrite`, `cbr`..." },
	{ "branches", KEY_BRANCHES, NULL, 0, "Taken branches, with perf's flags, and gaps" },
	{ "insns", KEY_INSNS, NULL, 0, "Instructions, disassembled" },
	{ "ips", KEY_IPS, NULL, 0, "The address of each instruction, and nothing else" },
	{ .doc = "Output:", .group = 2 },
	{ "json", KEY_JSON, NULL, 0, "One JSON object a line, for --events and --branches" },
	{ 0 },
};

static const char doc[] =
	"List what the trace in FILE (default: ptsnap.data) holds, a line for each."
	"\vExamples:\n"
	"  ptsnap dump --insns --window=3\n"
	"  ptsnap dump perf.data --events=evt,switch --json\n"
	"  ptsnap dump --ips --raw trace.pt --image=a.out:0x1000:0x401000";

static u64 parse_events(const struct argp_state *state, char *names)
{
	u64 events = 0;

	for (const char *name; (name = strsep(&names, ","));) {
		if (!events_named(name))
			argp_error(state, "'%s' is not a kind of event", name);
		events |= events_named(name);
	}
	return events;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct dump_command *command = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &command->reading;
		return 0;
	case KEY_PACKETS ... KEY_IPS:
		if (command->level && command->level != key)
			argp_error(state, "only one thing can be listed at a time");
		command->level = key;
		if (key == KEY_EVENTS)
			command->events |= arg ? parse_events(state, arg) : EVENTS_ALL;
		if (key == KEY_BRANCHES)
			command->events = EVENTS_BRANCH | EVENTS_GAP;
		return 0;
	case KEY_JSON:
		command->json = true;
		return 0;
	case ARGP_KEY_END:
		if (command->reading.questions.focus || command->reading.questions.hidden.len)
			argp_error(state,
				   "--focus and --hide change call trees, and `dump` has none");
		if (!command->level)
			argp_error(state,
				   "choose --packets, --events, --branches, --insns or --ips");
		if (command->json && !command->events)
			argp_error(state, "--json goes with --events or --branches");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int dump(const struct dump_command *command)
{
	const struct report *report = &command->reading.report;

	if (trace_is_sampled(report->trace)) {
		diag("dump needs PT: %s holds samples, and no packets, branches or instructions",
		     command->reading.input.path);
		diag_hint(
			"`ptsnap show --no-fold` lists its stacks in order; for every instruction, "
			"record with --tracer=pt, on Intel hardware or in ptsnap-lab");
		return -ENOTSUP;
	}
	switch (command->level) {
	case KEY_PACKETS:
		return report_packets(report);
	case KEY_INSNS:
		return report_insns(report);
	case KEY_IPS:
		return report_ips(report);
	default:
		return report_events(report, command->events, command->json);
	}
}

int dump_main(int argc, char **argv)
{
	const struct argp argp = { options, parse_option, "[FILE]", doc, reading_children };
	struct dump_command command = { .reading.needs_only_selected = true };

	argp_parse(&argp, argc, argv, 0, NULL, &command);
	command.reading.output_flags = command.json ? 0 : WRITER_PAGER;
	return reading_close(&command.reading, reading_open(&command.reading) ?: dump(&command));
}
