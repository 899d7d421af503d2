// SPDX-License-Identifier: GPL-2.0-only
/* Flushes, compacts and rotates the capture. */
#include "record/journal.h"

#include "base/clock.h"
#include "base/diag.h"
#include "base/sort.h"

/* A file is written anew once half of it is stale, and at least this much. */
#define STALE_SIZE_MIN (256 << 10)

static int open_file(struct journal *journal, struct output *output)
{
	const struct record_options *options = journal->options;
	const char *name = options->rotates ? series_next_name(&journal->series) : options->output;

	journal->files++;
	journal->file_start_ns = clock_ns(CLOCK_MONOTONIC);
	return name ? output_open(output, name) : -ENOMEM;
}

int journal_init(struct journal *journal, const struct record_options *options)
{
	const struct plan *plan = options->plan;

	journal->options = options;
	journal->fd = -1;
	journal->series = (struct series){ options->output, options->series_id, options->retain };
	for (u32 i = 0; i < MAX_SCRIPT_WINDOWS && plan->windows[i].name; i++) {
		journal->rankings[i].rule = plan->rules.windows[i];
		ranking_restart(&journal->rankings[i]);
		journal->names[journal->names_len++] = strdup(plan->windows[i].name);
		if (!journal->names[i])
			return -ENOMEM;
	}
	journal->fd = series_adopt(&journal->series) ?: open_file(journal, &journal->output);
	return MIN(journal->fd, 0);
}

void journal_fini(struct journal *journal)
{
	for (u32 i = 0; i < journal->names_len; i++) {
		ranking_fini(&journal->rankings[i]);
		free(journal->names[i]);
	}
	vec_fini(&journal->dropped);
	series_fini(&journal->series);
	notes_free(journal->notes);
	close_auto(&journal->fd);
	output_fini(&journal->output);
}

static void announce_file(const struct journal *journal)
{
	if (journal->options->on_file)
		journal->options->on_file(journal->options->context, journal->output.fd);
}

int journal_begin(struct journal *journal, struct capture_origin *origin, u64 time_ns)
{
	if (journal->notes) {
		notes_set_time(journal->notes, time_ns);
		return 0;
	}
	origin->start.series = journal->series.id;
	journal->file_start_ns = clock_ns(CLOCK_MONOTONIC);
	announce_file(journal);
	return notes_new(TAKE_FD(journal->fd), journal->output.piped, origin, time_ns,
			 &journal->notes);
}

/* A window that --live has printed keeps its number, and so its place. */
enum rank journal_judge(const struct journal *journal, const struct long_mark *closing,
			struct held_window *replaced)
{
	enum rank rank = ranking_judge(&journal->rankings[closing->head.window], closing, replaced);

	if (journal->options->is_live)
		*replaced = (struct held_window){ 0 };
	return rank;
}

static void count(struct kept_totals *totals, const struct held_window *window, s64 times)
{
	const struct flaws *flaws = &window->flaws;

	totals->windows += times;
	totals->trace_bytes += times * window->trace_size;
	totals->damaged += times * flaws->damaged;
	totals->cut_short += times * flaws->cut_short;
	totals->with_gaps += times * (flaws->has_gaps || flaws->damaged);
	totals->unverified += times * flaws->unverified;
	totals->ambiguous += times * flaws->ambiguous;
}

int journal_add(struct journal *journal, u32 index, enum rank rank,
		const struct held_window *window, const struct held_window *replaced)
{
	count(&journal->kept, window, 1);
	journal->has_news = true;
	if (replaced->number) {
		count(&journal->kept, replaced, -1);
		journal->replaced++;
		journal->stale_size += replaced->file_size;
		if (!journal->output.piped && vec_push(&journal->dropped, replaced->number))
			return -ENOMEM;
	}
	return ranking_add(&journal->rankings[index], rank, window);
}

struct note_counts journal_counts(const struct journal *journal, struct note_counts counts)
{
	counts.kept = journal->kept.windows;
	counts.discarded += journal->replaced;
	return counts;
}

static int fail_write(const struct journal *journal, int err)
{
	diag_errno(err, "cannot write %s", journal->output.path);
	diag_hint("it opens up to its last whole window; -o and --max-size limit the next");
	return err;
}

static int write_counts(struct journal *journal, struct note_counts counts, bool with_durations)
{
	u64 size = notes_file_size(journal->notes);
	struct histogram durations;

	for (u32 i = 0; with_durations && i < journal->names_len; i++) {
		ranking_file_durations(&journal->rankings[i], &durations);
		if (histogram_count(&durations) || durations.unknown)
			notes_durations(journal->notes, journal->names[i], &durations);
	}
	note_counts_add(&counts, &journal->filed, -1);

	int err = notes_flush(journal->notes, counts);

	journal->stale_size += notes_file_size(journal->notes) - size;
	return err ? fail_write(journal, err) : 0;
}

/* The old file keeps its name until the new one is whole, so a kill leaves one or the other. */
static int compact(struct journal *journal, struct note_counts counts, struct traced_code *code)
{
	SCOPED(output_fini) struct output successor = { 0 };
	number_vec *dropped = &journal->dropped;
	int fd = output_open_successor(&successor, &journal->output);

	if (fd < 0)
		return fd;
	if (dropped->len)
		qsort(dropped->at, dropped->len, sizeof(*dropped->at), compare_u64);

	int err = notes_restart(journal->notes, fd) ?:
			  capture_compact(journal->output.fd, dropped, code ? &code->user : NULL,
					  journal->notes);

	if (err)
		return fail_write(journal, err);
	for (u32 i = 0; i < journal->names_len; i++)
		ranking_renumber(&journal->rankings[i], dropped);
	dropped->len = 0;
	journal->stale_size = 0;
	return write_counts(journal, counts, true) ?: output_replace(&journal->output, &successor);
}

static bool needs_compaction(const struct journal *journal, bool is_final)
{
	bool is_bounded = false;

	for (u32 i = 0; i < journal->names_len; i++)
		is_bounded |= journal->rankings[i].rule.slowest > 0;
	/* perf would show the windows that were replaced. */
	return is_bounded &&
	       ((is_final && journal->dropped.len) ||
		journal->stale_size >= MAX(notes_file_size(journal->notes) / 2, STALE_SIZE_MIN));
}

int journal_flush(struct journal *journal, struct note_counts counts, bool with_durations,
		  struct traced_code *code)
{
	const struct record_options *options = journal->options;
	bool compacts = needs_compaction(journal, counts.final);
	struct note_counts first = counts;

	first.final &= !compacts;

	int err = write_counts(journal, first, with_durations);

	if (err)
		return err;
	journal->flushed_windows = counts.kept;
	err = journal->has_news ? output_publish(&journal->output, true) : 0;
	if (!err && compacts)
		err = compact(journal, counts, code) ?:
			      output_publish(&journal->output, counts.kept > journal->filed.kept);
	if (!err && journal->has_news && options->on_windows)
		options->on_windows(options->context);
	journal->has_news = false;
	return err;
}

bool journal_is_due(const struct journal *journal)
{
	const struct record_options *options = journal->options;

	if (options->rotate_ns)
		return clock_ns(CLOCK_MONOTONIC) - journal->file_start_ns >= options->rotate_ns;
	return options->rotate_size && journal->kept.windows > journal->filed.kept &&
	       notes_file_size(journal->notes) >= options->rotate_size;
}

int journal_finish(struct journal *journal, struct note_counts counts)
{
	counts.final = true;

	int err = journal_flush(journal, counts, true, NULL);

	return err ?: series_finish_file(&journal->series);
}

int journal_rotate(struct journal *journal, struct note_counts counts, struct traced_code *code)
{
	SCOPED(output_fini) struct output next = { 0 };
	struct note_counts ended = counts;

	ended.opened = counts.kept + counts.discarded + counts.lost;

	int err = journal_finish(journal, ended);
	int fd = err ?: open_file(journal, &next);

	if (fd < 0)
		return fd;
	journal->finished_size += notes_file_size(journal->notes);
	journal->filed = ended;
	journal->dropped.len = journal->stale_size = 0;
	for (u32 i = 0; i < journal->names_len; i++)
		ranking_restart(&journal->rankings[i]);
	next.reserve = journal->output.reserve;
	output_fini(&journal->output);
	journal->output = next;
	next = (struct output){ 0 };
	err = notes_restart(journal->notes, fd);
	if (err)
		return err;
	traced_code_restart(code);
	err = write_counts(journal, counts, false) ?: output_publish(&journal->output, false);
	if (!err)
		announce_file(journal);
	return err;
}
