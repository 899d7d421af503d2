// SPDX-License-Identifier: GPL-2.0-only
/* Sums a recording up, and says what to do next. */
#include "cli/record_summary.h"

#include <stdio.h>
#include <sys/wait.h>

#include "base/diag.h"
#include "output/number.h"

#define TEXT_SIZE 32

static const char *format_size(char text[TEXT_SIZE], u64 bytes)
{
	if (bytes < 10 << 10)
		snprintf(text, TEXT_SIZE, "%" PRIu64 " bytes", bytes);
	else if (bytes < 1 << 20)
		snprintf(text, TEXT_SIZE, "%" PRIu64 " KiB", bytes >> 10);
	else
		snprintf(text, TEXT_SIZE, "%.1f MiB", (double)bytes / (1 << 20));
	return text;
}

static void print_command(const char *name, const int *status)
{
	if (!status)
		diag("%s is still running", name);
	else if (WIFEXITED(*status))
		diag("%s exited with status %d", name, WEXITSTATUS(*status));
	else
		diag("%s was killed by signal %d (SIG%s)", name, WTERMSIG(*status),
		     sigabbrev_np(WTERMSIG(*status)) ?: "RT");
}

static void print_losses(const struct record_result *result, const struct tracer *tracer)
{
	const struct note_counts *counts = &result->counts;

	if (counts->opened > counts->kept + counts->discarded + counts->lost)
		diag("%" PRIu64 " more windows were on their way to the file, and are lost",
		     counts->opened - counts->kept - counts->discarded - counts->lost);
	if (result->missed_hits)
		diag("the kernel skipped %" PRIu64
		     " probe hits, of any process, that came inside BPF",
		     result->missed_hits);
	if (result->kept.damaged > counts->lost_calls || result->lost_records)
		diag("%" PRIu64 " of the kept windows lack some trace; the kernel dropped %" PRIu64
		     " records",
		     result->kept.damaged, result->lost_records);
	if (result->counts.lost_stacks)
		diag("%" PRIu64 " samples or stacks of callers were lost",
		     result->counts.lost_stacks);
	if (counts->lost_sightings)
		diag("%" PRIu64
		     " sightings of threads were lost, so some waits lack their wakers or what those did",
		     counts->lost_sightings);
	if (result->freezes && result->counts.lost)
		diag_hint(
			"a trigger is lost if it fires while an earlier one's history is being saved");
	else if (result->was_crowded && counts->lost)
		diag_hint(
			"at most %d requests can be open: close each, or shorten the timeout after which they make room",
			MAX_REQUESTS);
	else if (result->kept.damaged > counts->lost_calls ||
		 result->counts.lost > counts->superseded || result->counts.lost_stacks)
		diag_hint("to lose less, %s", tracer->loss_hint);
}

static void print_count(u64 count, const char *thing, const char *what)
{
	if (count)
		diag("%" PRIu64 " %s%s %s", count, thing, count == 1 ? "" : "s", what);
}

static void print_keys(const struct note_counts *counts)
{
	print_count(counts->superseded, "request",
		    "had no close before the same key opened again: each is lost");
	print_count(counts->lost_calls, "call",
		    "began inside those of too many other requests: each is a gap");
	print_count(counts->stray_joins, "join", "had the key of no open request");
	print_count(counts->stray_closes, "close", "had the key of no open request");
}

static void print_odd_ends(const struct record_result *result, bool has_requests)
{
	const struct odd_ends *ends = &result->ends;

	print_count(result->counts.nested, "hit", "came inside an open window, and opened none");
	print_count(result->counts.timed_out, "window", "timed out");
	print_count(result->kept.cut_short, "window",
		    "went on past the timeout, where the trace stops");
	if (has_requests)
		print_keys(&result->counts);
	if (!has_requests && result->counts.stray_closes && !ends->closed_by_probe) {
		diag("the closing probe fired only on threads that had no window open");
		diag_hint(
			"a window closes on the thread that opened it; `key` follows it to others, and --for ends it by time");
	} else if (result->counts.timed_out || result->kept.cut_short) {
		diag_hint("--timeout sets a longer one");
	}
	print_count(ends->unsure, "call",
		    "left by an indirect jump to a caller with no probe yet: each has no result, "
		    "and was judged by a longer duration");
	print_count(result->kept.with_gaps, "window", "will show gaps");
	print_count(result->kept.unverified, "window",
		    "ran generated code that may have changed before it was read");
	print_count(result->kept.ambiguous, "window", "matched under only one reading of a value");
	if (result->kept.ambiguous)
		diag_hint("a cast, such as (int)arg0 or (u64)retval, says which is meant");
}

static void print_cost(const struct record_result *result)
{
	const struct note_counts *counts = &result->counts;
	char cost[DURATION_TEXT_SIZE], each[DURATION_TEXT_SIZE];
	bool has_rate = counts->hits && !counts->rested_ns;
	double percent = MIN(100.0 * result->guard.worst_cost_ns / MAX(counts->elapsed_ns, 1), 100);

	if (counts->probe_cost_ns)
		diag("the probes cost the target ~%s%s%s%s: ~%.1f%% of the time, where they were hit most",
		     duration_text(cost, counts->probe_cost_ns), has_rate ? ", or ~" : "",
		     has_rate ? duration_text(each, counts->probe_cost_ns / counts->hits) : "",
		     has_rate ? " a hit" : "", percent);
	if (counts->rested_ns)
		diag("watched %.3g%% of the time: the probes rested %u time%s, and missed the calls meanwhile",
		     100 * note_counts_watched(counts), result->guard.rests,
		     result->guard.rests == 1 ? "" : "s");
}

/* As a shell must be given it. Returns NULL when out of memory. */
static char *shell_word(const char *path)
{
	char *word = malloc(4 * strlen(path) + sizeof("./''"));
	const char *quote = strpbrk(path, " \t\n\"'$&()*;<>?[]\\`|{}#~!") ? "'" : "";

	if (!word)
		return NULL;

	char *to = stpcpy(stpcpy(word, quote), *path == '-' ? "./" : "");

	for (; *path; path++)
		to = *path == '\'' ? stpcpy(to, "'\\''") : mempcpy(to, path, 1);
	stpcpy(to, quote);
	return word;
}

static void print_next_step(const struct record_options *options, const struct note_counts *counts)
{
	const char *path = options->output;
	AUTO(free) char *word = shell_word(path);

	if (!counts->kept && counts->discarded)
		diag_hint("no window was kept: loosen --slower-than or the keep clause");
	else if (!counts->kept && !counts->opened && counts->hits)
		diag_hint("no window was kept: no hit passed the predicate, skip and every");
	else if (!counts->kept && !counts->opened)
		diag_hint("no window was kept: the probe never fired; `ptsnap list` shows others");
	else if (counts->kept && options->rotates)
		diag("next: ptsnap stats %s.*Z", word ?: path);
	else if (counts->kept && strcmp(path, "ptsnap.data") == 0)
		diag("next: ptsnap show");
	else if (counts->kept && strcmp(path, "-") != 0)
		diag("next: ptsnap show %s", word ?: path);
}

static void print_file(const struct record_options *options, const struct record_result *result)
{
	const char *path = options->output;
	char trace[TEXT_SIZE], file[TEXT_SIZE];

	if (options->rotates) {
		diag("%s of trace in %" PRIu64 " file%s %s.*Z (%s with the %s); %s",
		     format_size(trace, result->kept.trace_bytes), result->files,
		     result->files == 1 ? "" : "s", path, format_size(file, result->file_size),
		     options->tracer->needs_code ? "code" : "names", options->tracer->description);
		return print_count(result->deleted_files, "file",
				   "of the series went, to keep to --retain");
	}
	if (result->output == OUTPUT_UNNAMED) {
		diag("nothing was written, and the earlier %s is left as it was; %s", path,
		     options->tracer->description);
		return;
	}
	diag("%s of trace in %s (%s with the %s); %s", format_size(trace, result->kept.trace_bytes),
	     path, format_size(file, result->file_size),
	     options->tracer->needs_code ? "code" : "names", options->tracer->description);
	if (result->output == OUTPUT_NAMED_OVER_OLD)
		diag("the earlier %s is now %s.old", path, path);
}

void record_summary_print(const struct record_args *args, const struct record_result *result,
			  const int *command_status)
{
	const struct note_counts *counts = &result->counts;

	if (result->reason == STOP_SIZE)
		diag("stopped at --max-size");
	if (result->reason == STOP_SUSPENDED)
		diag("stopped, as the machine was suspended, which resets the clock of PT");
	if (result->reason == STOP_DISK) {
		diag("stopped before the disk is full");
		diag_hint("-o chooses another disk; with --max-size, that alone is the limit");
	}
	diag("%" PRIu64 " probe hit%s; windows: %" PRIu64 " opened, %" PRIu64 " kept, %" PRIu64
	     " discarded, %" PRIu64 " lost",
	     counts->hits, counts->hits == 1 ? "" : "s", counts->opened, counts->kept,
	     counts->discarded, counts->lost);
	print_file(&args->record, result);
	if (*args->record.tracer->fallback)
		diag("%s", args->record.tracer->fallback);
	print_losses(result, args->record.tracer);
	print_odd_ends(result, args->record.plan->rules.has_requests);
	print_cost(result);
	if (args->target.command)
		print_command(args->target.command[0], command_status);
	print_next_step(&args->record, counts);
}
