// SPDX-License-Identifier: GPL-2.0-only
/* Prints wakers' work briefly: a chain of calls shares a row, and small calls get none. */
#include "text/wakers.h"

#include "analysis/blame.h"
#include "report/waker.h"

/* Deeper lines give their depth as a number: indenting a deep recursion takes quadratic space. */
#define INDENT_DEPTH_MAX 48
/*
 * The share of its caller's time that puts a callee on the same row, and the share of the wait that
 * earns a row.
 */
#define SAME_ROW_PERCENT 90
#define OWN_ROW_PERCENT 10
/* A longer path is shown by its two ends. */
#define PATH_SHOWN_MAX 24
#define RUNNABLE_SHOWN_PERCENT 5

void put_indent(struct writer *out, u32 depth)
{
	char *to = writer_reserve(out, 2 + 2 * INDENT_DEPTH_MAX);

	memset(to, ' ', 2 + 2 * INDENT_DEPTH_MAX);
	out->at += 2 + 2 * MIN(depth, INDENT_DEPTH_MAX);
	if (unlikely(depth > INDENT_DEPTH_MAX)) {
		put_char(out, '<');
		put_decimal(out, depth);
		put_str(out, "> ");
	}
}

static void put_names(struct writer *out, const struct blame *blame)
{
	char name[WAKER_NAME_SIZE];

	put_text(out, waker_name(name, &blame->waker->note));
	if (blame->others)
		put_format(out, " and %zu other%s", blame->others, blame->others == 1 ? "" : "s");
}

static void put_runnable(const struct waker_printer *printer, const struct blame *blame)
{
	if (blame->waker->note.kind == WAKER_PREEMPTOR ||
	    blame->runnable_ns <= blame->total_ns / 100 * RUNNABLE_SHOWN_PERCENT)
		return;
	put_str(printer->out, " (then ");
	put_cost(printer->out, printer->clock, blame->runnable_ns);
	put_str(printer->out, " for a CPU)");
}

/* The next on a path of callees that have @percent of the time, past any recursion; or 0. */
static u32 next_on_path(const struct blame *blame, u32 *at, u32 percent)
{
	const struct outline_entry *entries = blame->work.entries.at;
	u32 next;

	while ((next = blame_main_child(blame, *at, percent)) &&
	       entries[next].label == entries[*at].label)
		*at = next;
	return next;
}

/* Writes that path from @at on. Returns its last entry. */
static u32 put_path(struct writer *out, const struct blame *blame, u32 at, u32 percent)
{
	u32 len = 1, last = at;

	for (u32 next; (next = next_on_path(blame, &last, percent)); last = next)
		len++;
	for (u32 index = 0; at; at = next_on_path(blame, &at, percent), index++) {
		if (index < PATH_SHOWN_MAX / 2 || index + PATH_SHOWN_MAX / 2 >= len) {
			put_str(out, index ? " > " : "");
			put_marked_label(out, blame->work.entries.at[at].label);
		} else if (index == PATH_SHOWN_MAX / 2) {
			put_str(out, " > …");
		}
	}
	return last;
}

static bool has_row(const struct blame *blame, u32 at)
{
	return blame->work.entries.at[at].total_ns > blame->total_ns / 100 * OWN_ROW_PERCENT;
}

static bool has_rows(const struct blame *blame, u32 parent)
{
	u32 child = blame_main_child(blame, parent, 0);

	return child && has_row(blame, child) &&
	       (!blame_is_start(blame, child) || has_rows(blame, child));
}

static int put_work(const struct waker_printer *printer, const struct blame *blame, u32 parent,
		    u32 depth)
{
	const struct outline_entry *entries = blame->work.entries.at;
	struct writer *out = printer->out;
	int err = 0;

	for (u32 at = entries[parent].first_child; !err && at; at = entries[at].next) {
		if (!has_row(blame, at))
			continue;
		if (blame_is_start(blame, at)) {
			err = put_work(printer, blame, at, depth);
			continue;
		}
		put_style(out, STYLE_WAIT);
		put_char(out, ' ');
		put_cost_cell(out, printer->clock, entries[at].total_ns, true);
		put_indent(out, depth);

		u32 last = put_path(out, blame, at, SAME_ROW_PERCENT);

		err = put_waker_rows(printer, &blame->work, last, depth) ?:
			      put_work(printer, blame, last, depth + 1);
	}
	return err;
}

int put_waker_rows(const struct waker_printer *printer, const struct outline *outline, u32 at,
		   u32 depth)
{
	SCOPED(blame_fini) struct blame blame = { printer->shape, .work.labels = printer->labels };
	struct writer *out = printer->out;
	int err = blame_find(&blame, outline, at, false);

	if (blame.waker) {
		put_str(out, blame.waker->note.kind == WAKER_PREEMPTOR ? " by " : " woken by ");
		put_names(out, &blame);
		put_runnable(printer, &blame);
	}
	if (has_rows(&blame, 0))
		put_str(out, blame.others ? ", which were in:" : ", which was in:");
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
	return err || !has_rows(&blame, 0) ? err : put_work(printer, &blame, 0, depth + 1);
}

int put_waker_chain(const struct waker_printer *printer, struct waker_chain chain, bool has_work)
{
	SCOPED(blame_fini) struct blame blame = { printer->shape, .work.labels = printer->labels };
	struct writer *out = printer->out;
	int err = blame_find(&blame, chain.outline, chain.at, chain.descend);
	u32 first = blame_main_child(&blame, 0, 0);

	while (first && blame_is_start(&blame, first))
		first = blame_main_child(&blame, first, 0);
	if (err || !blame.waker || blame.off_cpu_ns <= chain.least_ns ||
	    has_work != (first && has_row(&blame, first)))
		return err;
	put_spaces(out, chain.indent);
	put_str(out, blame.waker->note.kind == WAKER_PREEMPTOR ? "preempted by " : "waited for ");
	put_names(out, &blame);
	put_runnable(printer, &blame);
	if (!has_work) {
		put_char(out, '\n');
		return 0;
	}
	put_str(out, blame.others ? ", which were in " : ", which was in ");
	chain = (struct waker_chain){ &blame.work, put_path(out, &blame, first, 50),
				      .indent = chain.indent + 2 };
	put_str(out, " (~");
	put_cost(out, printer->clock, blame.work.entries.at[chain.at].total_ns);
	put_str(out, ")\n");
	return put_waker_chain(printer, chain, true) ?: put_waker_chain(printer, chain, false);
}
