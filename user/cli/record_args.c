// SPDX-License-Identifier: GPL-2.0-only
/* Parses and checks the arguments of `ptsnap record`. */
#include "cli/record_args.h"

#include <argp.h>
#include <ctype.h>
#include <fcntl.h>

#include "base/units.h"
#include "cli/commands.h"
#include "intel_pt/gates.h"
#include "sampler/sampler.h"

#define AUX_SIZE_MIN (8 << 10)
#define AUX_SIZE_MAX (1 << 30)
#define ROTATE_MIN_NS 100000000
#define PID_SEPARATORS ", \t\r\n"
#define OVERHEAD_MIN_PERCENT 0.01

/* The key of a window flag tells which field of struct window_flags takes its text. */
#define WINDOW_KEYS 0x1000
#define WINDOW_KEY(field) (WINDOW_KEYS + (int)offsetof(struct window_flags, field))

enum {
	CGROUP = 0x100,
	DURATION,
	MAX_SIZE,
	MAX_OVERHEAD,
	KERNEL,
	LIVE,
	JSON,
	DRY_RUN,
	READY_FD,
	NO_WAKERS,
	ROTATE,
	RETAIN,
	NOTE,
	WATCH,
};
enum { TRACER = 0x200, RATE, GATE, AUX_SIZE };

static const struct argp_option options[] = {
	{ .doc = "Windows:", .group = 1 },
	{ "trigger", WINDOW_KEY(trigger), "PROBE", 0,
	  "A call, from its entry to its return. Any PROBE may be followed by a /PREDICATE/" },
	{ "open", WINDOW_KEY(open), "PROBE", 0, "From this probe to --close, or for --for" },
	{ "close", WINDOW_KEY(close), "PROBE", 0, "Where an --open window ends" },
	{ "for", WINDOW_KEY(for_time), "TIME", 0, "How long an --open window lasts" },
	{ "at", WINDOW_KEY(at), "PROBE", 0, "Look back from this probe" },
	{ "before", WINDOW_KEY(before), "TIME", 0, "How far --at looks back" },
	{ "after", WINDOW_KEY(after), "TIME", 0, "How long --at goes on afterwards" },
	{ "script", 'e', "SCRIPT", 0, "The windows of this script" },
	{ "file", 'f', "FILE", 0, "The windows of the script in this file" },
	{ "note", NOTE, "NAME=EXPR", 0, "Save this value with each window; may be repeated" },
	{ "watch", WATCH, "PROBE", 0,
	  "Save the exact times, arguments and results of its calls inside windows; may be repeated" },
	{ .doc = "Which windows to keep:", .group = 2 },
	{ "keep", WINDOW_KEY(keep), "EXPR", 0, "Those for which EXPR holds at the close" },
	{ "slower-than", WINDOW_KEY(slower_than), "TIME", 0,
	  "Those that took longer than TIME, or than a percentile of those so far, such as p99" },
	{ "slowest", WINDOW_KEY(slowest), "N", 0, "Only the N slowest of each name" },
	{ "typical", WINDOW_KEY(typical), "N", 0, "Also N of about median duration, for `diff`" },
	{ "count", WINDOW_KEY(count), "N", 0, "Stop after N are kept" },
	{ "skip", WINDOW_KEY(skip), "N", 0, "Pass over the first N matches" },
	{ "every", WINDOW_KEY(every), "N", 0, "Open only one in N" },
	{ "timeout", WINDOW_KEY(timeout), "TIME", 0, "End a window that is open this long" },
	{ .doc = "Target, unless it is a COMMAND:", .group = 3 },
	{ "pid", 'p', "PID[,PID]", 0, "These processes, and their children" },
	{ "all", 'a', NULL, 0, "Every process" },
	{ "cgroup", CGROUP, "PATH", 0, "The processes of this cgroup" },
	{ .doc = "Recording:", .group = 4 },
	{ "output", 'o', "FILE", 0, "Write to FILE, not ptsnap.data; - is standard output" },
	{ "kernel", KERNEL, NULL, 0, "Trace the kernel too" },
	{ "no-wakers", NO_WAKERS, NULL, 0,
	  "Do not record who ends each wait, nor sample other threads meanwhile" },
	{ "duration", DURATION, "TIME", 0, "Stop after TIME" },
	{ "max-size", MAX_SIZE, "BYTES", 0, "Stop once the file is this large" },
	{ "rotate", ROTATE, "TIME|SIZE", 0,
	  "Start a new file, FILE.DATE, after so long or so much, and at SIGUSR2; `signal` only then" },
	{ "retain", RETAIN, "N", 0, "With --rotate, delete all but the last N finished files" },
	{ "max-overhead", MAX_OVERHEAD, "PERCENT", 0,
	  "Rest the probes whenever they cost the target more of its time, or none (default: 10, and none for a COMMAND)" },
	{ "live", LIVE, NULL, 0,
	  "Print each kept window as it closes, as `show` does with the options for trees below" },
	{ "json", JSON, NULL, 0, "With --live, print JSON" },
	{ "ready-fd", READY_FD, "N", 0,
	  "Write ptsnap's PID to descriptor N once probes are armed" },
	{ "dry-run", DRY_RUN, NULL, 0,
	  "Print the script that the flags stand for, and where a target would be probed" },
	{ .doc = "Tracer:", .group = 5 },
	{ "tracer", TRACER, "NAME", 0,
	  "pt (every call), samples (any machine), or auto: PT where the machine has it" },
	{ "rate", RATE, "HZ", 0, "Samples a second inside windows (default: 2000)" },
	{ "gate", GATE, "GATE", 0,
	  "With PT: kfunc, aux-action or always; by default the best there is" },
	{ "aux-size", AUX_SIZE, "BYTES", 0, "With PT: the trace ring of each CPU" },
	{ 0 },
};

static void parse_pids(struct argp_state *state, const char *arg, pid_vec *pids)
{
	const char *at = arg;

	do {
		char *end;
		long pid = strtol(at, &end, 10);

		if (pid <= 0 || pid > INT_MAX || (*end && !strchr(PID_SEPARATORS, *end)))
			argp_error(state, "-p takes process ids, such as 4121 or 4121,4122");
		if (vec_push(pids, pid))
			argp_failure(state, STATUS_ERROR, ENOMEM, "-p");
		at = end + strspn(end, PID_SEPARATORS);
	} while (*at);
}

static size_t parse_aux_size(struct argp_state *state, const char *arg)
{
	size_t rounded = AUX_SIZE_MIN;
	u64 size = 0;

	if (size_parse(arg, &size) || !size || size > AUX_SIZE_MAX)
		argp_error(state, "--aux-size takes a size of up to 1G, such as 64K or 128M");
	while (rounded < size)
		rounded *= 2;
	return rounded;
}

static enum tracer_choice parse_tracer(struct argp_state *state, const char *arg)
{
	if (strcmp(arg, "pt") == 0)
		return TRACER_PT;
	if (strcmp(arg, "samples") == 0)
		return TRACER_SAMPLES;
	if (strcmp(arg, "auto") != 0)
		argp_error(state, "--tracer takes auto, pt or samples");
	return TRACER_AUTO;
}

static u32 parse_rate(struct argp_state *state, const char *arg)
{
	u64 rate_hz = 0;

	if (count_parse(arg, &rate_hz) || !rate_hz || rate_hz > SAMPLER_RATE_MAX)
		argp_error(state, "--rate takes a number of samples a second, from 1 to %d",
			   SAMPLER_RATE_MAX);
	return rate_hz;
}

static double parse_overhead(struct argp_state *state, const char *arg)
{
	double percent = 0;

	if (strcmp(arg, "none") == 0)
		return 0;
	if (percent_parse(arg, &percent) || percent < OVERHEAD_MIN_PERCENT || percent > 100)
		argp_error(state,
			   "--max-overhead takes a percentage from %g to 100, such as 5, or none",
			   OVERHEAD_MIN_PERCENT);
	return percent / 100;
}

static void parse_rotation(struct argp_state *state, const char *arg, struct record_options *record)
{
	size_t len = strlen(arg);

	record->rotates = true;
	record->rotate_ns = record->rotate_size = 0;
	if (strcmp(arg, "signal") == 0)
		return;
	if (!time_parse(arg, &record->rotate_ns)) {
		if (record->rotate_ns < ROTATE_MIN_NS)
			argp_error(state, "--rotate takes a time of 100ms or more");
	} else if (size_parse(arg, &record->rotate_size) || !record->rotate_size ||
		   isdigit((u8)arg[len - 1])) {
		argp_error(
			state,
			"--rotate takes a time or a size with a unit, such as 1h or 100M, or `signal`");
	} else if (arg[len - 1] == 'm') {
		argp_error(state, "--rotate=%s may be a time or a size: write %sin, or %.*sM", arg,
			   arg, (int)len - 1, arg);
	}
}

static void settle_tracer(struct argp_state *state, struct record_args *args)
{
	bool asks_for_pt = args->gate != GATE_BEST || args->aux_size;

	if (asks_for_pt && args->tracer == TRACER_SAMPLES)
		argp_error(state, "--gate and --aux-size are for PT; leave them out with "
				  "--tracer=samples");
	if (asks_for_pt)
		args->tracer = TRACER_PT;
	if (args->rate_hz && args->tracer == TRACER_PT)
		argp_error(state, "--rate is for samples, and --tracer=pt, --gate and --aux-size "
				  "ask for PT; leave out one or the other");
	if (args->rate_hz)
		args->tracer = TRACER_SAMPLES;
}

static int parse_ready_fd(struct argp_state *state, const char *arg)
{
	u64 fd = 0;

	if (count_parse(arg, &fd) || fd > INT_MAX || fcntl(fd, F_GETFD) < 0)
		argp_error(state, "--ready-fd takes an open descriptor, as in --ready-fd=3 3>FIFO");
	if (fd > STDERR_FILENO)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

static bool has_view(const struct record_args *args)
{
	const struct questions *questions = &args->questions;
	const struct show_options *show = &args->live.show;

	return questions->where || questions->focus || questions->hidden.len ||
	       questions->whole_names || questions->inlines || questions->no_inlines ||
	       show->source || show->no_fold || show->brevity || show->filter.min_duration_ns ||
	       show->filter.max_depth != ALL_NODES.max_depth;
}

static void check_args(struct argp_state *state, const struct record_args *args)
{
	const struct target_options *target = &args->target;
	int targets = !!target->command + !!target->pids.len + !!target->cgroup + target->all;

	if (targets > 1)
		argp_error(state, "give only one of -- COMMAND, -p, -a and --cgroup");
	if (!targets && !args->dry_run)
		argp_error(state, "say where to trace, with -- COMMAND, -p PID, -a or --cgroup");
	if (args->live.json && !args->record.is_live)
		argp_error(state, "--json goes with --live; `ptsnap show --json` reads a capture");
	if (has_view(args) && !args->record.is_live)
		argp_error(
			state,
			"the options of `show` go with --live, and change only what is printed; --keep chooses the windows to save");
	if (args->record.retain && !args->record.rotates)
		argp_error(state, "--retain goes with --rotate");
	if (args->record.max_size && args->record.rotates)
		argp_error(
			state,
			"--max-size is for one file; --rotate=SIZE with --retain limits a series");
	if (!*args->record.output)
		argp_error(state, "-o needs the name of a file");
}

static void set_once(struct argp_state *state, int key, const char **field, const char *arg)
{
	const struct argp_option *option = options;

	while (option->key != key)
		option++;
	if (*field)
		argp_error(state, "--%s is given twice; a script can hold several windows",
			   option->name);
	*field = arg;
}

static bool parse_recording_option(int key, char *arg, struct argp_state *state)
{
	struct record_args *args = state->input;
	struct record_options *record = &args->record;

	switch (key) {
	case 'o':
		record->output = arg;
		return true;
	case DURATION:
		if (time_parse(arg, &record->duration_ns) || !record->duration_ns)
			argp_error(state, "--duration takes a time with a unit (" TIME_UNITS ")");
		return true;
	case MAX_SIZE:
		if (size_parse(arg, &record->max_size) || !record->max_size)
			argp_error(state, "--max-size takes a size, such as 500M");
		return true;
	case ROTATE:
		parse_rotation(state, arg, record);
		return true;
	case RETAIN:
		if (count_parse(arg, &record->retain) || !record->retain)
			argp_error(state, "--retain takes a number of files, 1 or more");
		return true;
	case NO_WAKERS:
		args->no_wakers = true;
		return true;
	case MAX_OVERHEAD:
		record->max_overhead = parse_overhead(state, arg);
		return true;
	case TRACER:
		args->tracer = parse_tracer(state, arg);
		return true;
	case RATE:
		args->rate_hz = parse_rate(state, arg);
		return true;
	case GATE:
		args->gate = gate_parse(arg);
		if (args->gate < 0)
			argp_error(state, "--gate takes kfunc, aux-action or always");
		return true;
	case AUX_SIZE:
		args->aux_size = parse_aux_size(state, arg);
		return true;
	case READY_FD:
		args->ready_fd = parse_ready_fd(state, arg);
		return true;
	default:
		record->kernel |= key == KERNEL;
		record->is_live |= key == LIVE;
		args->live.json |= key == JSON;
		args->dry_run |= key == DRY_RUN;
		return key == KERNEL || key == LIVE || key == JSON || key == DRY_RUN;
	}
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct record_args *args = state->input;

	if (key >= WINDOW_KEYS && key < WINDOW_KEYS + (int)sizeof(args->windows)) {
		set_once(state, key, (const char **)((u8 *)&args->windows + key - WINDOW_KEYS),
			 arg);
		return 0;
	}
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &args->live.show;
		state->child_inputs[1] = &args->live.show.filter;
		state->child_inputs[2] = &args->questions;
		return 0;
	case NOTE:
		if (!strchr(arg, '='))
			argp_error(state, "--note takes NAME=EXPR, as in --note='size=arg2'");
		return vec_push(&args->windows.notes, arg) ? ENOMEM : 0;
	case WATCH:
		if (!*arg)
			argp_error(state, "--watch needs a function");
		return vec_push(&args->windows.watches, arg) ? ENOMEM : 0;
	case 'e':
	case 'f':
		set_once(state, key, key == 'e' ? &args->windows.script : &args->windows.file, arg);
		return 0;
	case 'p':
		parse_pids(state, arg, &args->target.pids);
		return 0;
	case 'a':
		args->target.all = true;
		return 0;
	case CGROUP:
		args->target.cgroup = arg;
		return 0;
	case ARGP_KEY_ARG:
		args->target.command = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		check_args(state, args);
		settle_tracer(state, args);
		questions_apply(&args->questions, &args->live.selection);
		args->live.whole_names = args->questions.whole_names;
		if (args->record.max_overhead < 0)
			args->record.max_overhead = args->target.command ? 0 : GUARD_LIMIT_DEFAULT;
		return 0;
	default:
		return parse_recording_option(key, arg, state) ? 0 : ARGP_ERR_UNKNOWN;
	}
}

void record_args_parse(int argc, char **argv, struct record_args *args)
{
	static const struct argp_child children[] = {
		{ &show_argp }, { &filter_argp }, { &questions_argp }, { 0 }
	};
	static const struct argp argp = {
		.children = children,
		.options = options,
		.parser = parse_option,
		.args_doc = "[-- COMMAND...]",
		.doc = "Traces windows of a program's or the kernel's work, and keeps those that "
		       "matter.\v"
		       "Examples:\n"
		       "  ptsnap --trigger=handle_request --slower-than=2ms -- ./server\n"
		       "  ptsnap --trigger='libc.so.6:qsort /arg1 > 1000/' --count=5 -p 4121\n"
		       "  ptsnap --trigger=call --slowest=20 --typical=3 --rotate=1h -p 4121\n"
		       "  ptsnap --trigger=call --note='cmd=str(args.c->cmd->fullname)' -p 4121\n"
		       "  ptsnap --trigger='kprobe:vfs_read /arg2 > 65536/' -a --duration=1s\n"
		       "  ptsnap --at=signal:SIGSEGV --before=5ms -- ./crasher\n"
		       "\nExit status: 0 done, 1 error, 2 bad usage or script, 3 no window kept.",
	};

	*args = (struct record_args){
		.record = { .output = "ptsnap.data", .max_overhead = -1 },
		.gate = GATE_BEST,
		.ready_fd = -1,
	};
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, args);
}

void record_args_fini(struct record_args *args)
{
	vec_fini(&args->target.pids);
	vec_fini(&args->windows.notes);
	vec_fini(&args->windows.watches);
	questions_fini(&args->questions);
}
