// SPDX-License-Identifier: GPL-2.0-only
/* Chooses windows by their durations, or by their instructions. */
#include "analysis/pick.h"

#include "analysis/latency.h"
#include "base/diag.h"
#include "output/number.h"

#define QUARTER 250000
/* If windows with the same notes take this much of the slowest's time, the notes are the cause. */
#define ALIKE_PERCENT 90

struct picker {
	const struct trace *trace;
	timed_window_vec kin; /* those of the slowest's name, sorted */
	struct timed_window slowest;
	const struct histogram *all; /* of their durations, if some were discarded; else NULL */
};

static void picker_fini(struct picker *picker)
{
	vec_fini(&picker->kin);
}

static const struct trace_window *window_of(const struct picker *picker,
					    const struct timed_window *window)
{
	return trace_window_from(picker->trace, window->number);
}

u32 windows_shared_notes(const struct trace_window *a, const struct trace_window *b)
{
	struct values rest = a->values;
	u32 shared = 0;

	for (struct value note; values_next(&rest, VALUE_NOTE, &note);) {
		const char *other = values_find(b->values, VALUE_NOTE, note.name);

		shared += other && !strcmp(other, note.text);
	}
	return shared;
}

static struct timed_window timed(const struct window_profile *window, bool by_instructions)
{
	return (struct timed_window){
		window->name,
		.duration_ns = by_instructions ? window->insns : window_duration_ns(window),
		.number = window->window->note.number,
		.is_known = window_duration_is_known(window),
	};
}

/* One that timed out may be the slowest of all. */
static int gather(struct picker *picker, const struct profile *profile, u64 slow,
		  bool by_instructions)
{
	vec_for_each(window, &profile->windows)
		if (slow ? window->window->note.number == slow :
			   timed(window, by_instructions).duration_ns >=
				    picker->slowest.duration_ns)
			picker->slowest = timed(window, by_instructions);
	vec_for_each(window, &profile->windows) {
		struct timed_window kin = timed(window, by_instructions);

		if (strcmp(kin.name, picker->slowest.name) != 0)
			continue;
		kin.name = picker->slowest.name;
		if (vec_push(&picker->kin, kin))
			return -ENOMEM;
	}
	latencies_sort(&picker->kin);
	return 0;
}

/* It lies within the middle half of all, or was kept as such. */
static bool is_typical(const struct picker *picker, const struct note_window *note)
{
	u32 bucket = bucket_of(note->counted_ns);

	return note->is_typical || (bucket >= histogram_bucket_at(picker->all, QUARTER) &&
				    bucket <= histogram_bucket_at(picker->all, 3 * QUARTER));
}

static u32 likeness(const struct picker *picker, const struct timed_window *window)
{
	return window->number == picker->slowest.number ?
		       0 :
		       windows_shared_notes(window_of(picker, &picker->slowest),
					    window_of(picker, window));
}

/* Among those that share at least @least notes with the slowest; or 0. */
static u64 nearest_to_median(const struct picker *picker, const struct latencies *kin, u32 least)
{
	u64 median_ns = histogram_estimate_ns(picker->all, 2 * QUARTER), nearest_ns = UINT64_MAX;
	u64 number = 0;

	for (const struct timed_window *window = kin->at; window < kin->at + kin->known; window++) {
		const struct note_window *note = &window_of(picker, window)->note;
		u64 distance_ns =
			MAX(note->counted_ns, median_ns) - MIN(note->counted_ns, median_ns);

		if (distance_ns >= nearest_ns || window->number == picker->slowest.number ||
		    likeness(picker, window) < least || !is_typical(picker, note))
			continue;
		nearest_ns = distance_ns;
		number = window->number;
	}
	return number;
}

/* Picks among the windows that share the most notes with the slowest: an id is never shared. */
static u64 pick_alike(const struct picker *picker, const struct latencies *kin)
{
	u32 most = 0;
	size_t count = 0;

	for (const struct timed_window *window = kin->at; window < kin->at + kin->known; window++) {
		u32 shared = likeness(picker, window);

		count = shared > most ? 1 : count + (shared == most);
		most = MAX(most, shared);
	}

	u64 typical = most && picker->all ? nearest_to_median(picker, kin, most) : 0;

	if (typical || !most)
		return typical;

	const struct timed_window *median = kin->at;

	for (size_t left = (count + 1) / 2; (left -= likeness(picker, median) == most);)
		median++;
	return median->duration_ns < picker->slowest.duration_ns / 100.0 * ALIKE_PERCENT ?
		       median->number :
		       0;
}

static const struct histogram *find_all(const struct report *report, const struct latencies *kin)
{
	const struct selection *selection = &report->selection;

	if (!report->trace->counts.discarded || selection->where || selection->shape.focus)
		return NULL;
	vec_for_each(durations, &report->trace->durations)
		if (!strcmp(durations->name, kin->name) &&
		    histogram_count(&durations->histogram) > kin->known)
			return &durations->histogram;
	return NULL;
}

int report_pick_windows(const struct report *report, u64 slow, struct picked_windows *picked)
{
	SCOPED(picker_fini) struct picker picker = { report->trace, .slowest.name = "" };
	SCOPED(profile_fini) struct profile profile = { 0 };
	struct selection selection = report->selection;
	struct latencies kin = { 0 };

	/* Inlined functions change no window's duration, unless one is the focus. */
	selection.shape.inlines &= selection.shape.focus != NULL;

	int err = report_check_capture(report)					 ?:
			  flow_list_windows(report->trace, &selection, &profile) ?:
			  gather(&picker, &profile, slow, report->selection.by_instructions);
	if (err)
		return err;

	if (!latencies_next(&picker.kin, &kin))
		return fail(-ENOENT, "there is no window to choose from");
	picker.all = find_all(report, &kin);
	*picked = (struct picked_windows){ picker.slowest.number,
					   latencies_percentile(&kin, 50)->number,
					   pick_alike(&picker, &kin), .has_others = kin.len > 1 };
	if (!picked->typical)
		picked->typical = picker.all ? nearest_to_median(&picker, &kin, 0) : picked->median;
	if (!picked->typical && picker.all)
		picked->all_median_ns = histogram_estimate_ns(picker.all, 2 * QUARTER);
	return 0;
}

int report_pick_typical(const struct report *report, u64 *slow, u64 *typical)
{
	struct picked_windows picked;
	char median[DURATION_TEXT_SIZE];

	int err = report_pick_windows(report, *slow, &picked);
	if (err)
		return err;

	u64 other = picked.typical ?: picked.median;

	if (other == picked.slowest && *slow && picked.has_others)
		return fail(-ENOENT,
			    "window %" PRIu64 " is the typical one: name another to set beside it",
			    other);
	if (other == picked.slowest)
		diag("window %" PRIu64
		     " has no other of its name to be compared with: the capture holds no typical window",
		     other);
	else if (!picked.typical)
		diag("the capture holds no typical window, of ~%s, so this compares two that were kept",
		     duration_text(median, picked.all_median_ns));
	if (other == picked.slowest || !picked.typical)
		diag_hint("record with --typical=3 to keep some");
	if (other == picked.slowest)
		return -ENOENT;
	*slow = picked.slowest;
	*typical = other;
	return 0;
}
