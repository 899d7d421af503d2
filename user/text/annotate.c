// SPDX-License-Identifier: GPL-2.0-only
/* Prints the source or the instructions of functions, beside what each line cost. */
#include "text/annotate.h"

#include <stdio.h>

#include "base/diag.h"
#include "output/escape.h"
#include "report/clock.h"
#include "report/location.h"
#include "report/source_text.h"

#define RUNS_WIDTH 11
#define BRANCHES_WIDTH 14
#define NUMBER_WIDTH 6
/* A longer stretch of source without code is left out. */
#define FILLER_LINES_MAX 40
#define SIGNATURE_LINES_MAX 4
/* A line is hot with one part in this many of the time, and an inlined one is listed. */
#define HOT_SHARE 5
#define LISTED_SHARE 100

struct printer {
	const struct report *report;
	const struct annotate_options *options;
	struct writer *out;
	struct fidelity fidelity;
	int sides;
	bool sampled, lacks_source, lacks_lines;
	struct source_text source;
	u64 total_ns[ANNOTATION_SIDES]; /* of the subject */
};

static void printer_fini(struct printer *printer)
{
	source_text_fini(&printer->source);
}

static size_t side_width(const struct printer *printer)
{
	size_t times = (printer->sides > 1 ? 1 : 2) * (COST_WIDTH + 1);

	return times + (printer->sampled ? 0 : RUNS_WIDTH + BRANCHES_WIDTH);
}

static void put_time(struct printer *printer, u64 ns, u64 executions, bool is_shared)
{
	bool is_estimate =
		printer->sampled || is_shared || ns < printer->fidelity.resolution_ns * executions;

	put_char(printer->out, ' ');
	if (ns)
		put_cost_cell(printer->out, printer->fidelity.clock, ns,
			      is_estimate && printer->fidelity.clock != CLOCK_INSTRUCTIONS);
	else
		put_spaces(printer->out, COST_WIDTH);
}

static void put_side(struct printer *printer, const struct code_cost *cost, bool is_insn)
{
	char text[2 * NUMBER_SIZE], *end = text;

	if (!printer->sampled)
		put_right(printer->out, text, print_grouped(text, cost->executions), RUNS_WIDTH);
	if (printer->sides == 1)
		put_time(printer, cost->self_ns, cost->executions, is_insn);
	put_time(printer, cost->total_ns, cost->executions,
		 is_insn && cost->total_ns == cost->self_ns);
	if (cost->taken + cost->not_taken) {
		*end++ = ' ';
		end = print_grouped(mempcpy(print_grouped(end, cost->taken), "/", 1),
				    cost->not_taken);
	}
	if (!printer->sampled)
		put_right(printer->out, text, end, BRANCHES_WIDTH);
}

/* Starts a row, and sets its style. @cost is NULL for a line without code. */
static void put_costs(struct printer *printer, const struct code_cost *cost, bool is_insn)
{
	bool is_hot = false, has_run = false;

	for (int side = 0; cost && side < printer->sides; side++) {
		is_hot |= cost[side].total_ns > printer->total_ns[side] / HOT_SHARE;
		has_run |= cost[side].executions || cost[side].total_ns;
	}

	bool is_one_sided =
		cost && printer->sides > 1 && !cost[0].executions != !cost[1].executions;

	put_style(printer->out, is_hot	     ? STYLE_HOT :
				is_one_sided ? STYLE_WARNING :
				has_run	     ? STYLE_PLAIN :
					       STYLE_DIM);
	put_char(printer->out, is_one_sided ? '!' : is_hot ? '*' : ' ');
	for (int side = 0; side < printer->sides; side++) {
		if (cost)
			put_side(printer, &cost[side], is_insn);
		else
			put_spaces(printer->out, side_width(printer));
		put_str(printer->out, printer->sides > 1 ? " |" : "");
	}
}

static void end_row(struct writer *out)
{
	put_style(out, STYLE_PLAIN);
	put_char(out, '\n');
}

static void put_columns(struct printer *printer, const char *last)
{
	const u64 windows[] = { printer->report->selection.first_window, printer->options->beside };
	struct writer *out = printer->out;
	char text[NUMBER_SIZE];

	put_style(out, STYLE_BOLD);
	for (int side = 0; printer->sides > 1 && side < printer->sides; side++) {
		snprintf(text, sizeof(text), "window %" PRIu64, windows[side]);
		put_format(out, "%*s |%s", (int)side_width(printer) + !side, text,
			   side ? "\n" : "");
	}
	put_style(out, STYLE_BOLD);
	put_char(out, ' ');
	for (int side = 0; side < printer->sides; side++) {
		if (!printer->sampled)
			put_format(out, "%*s", RUNS_WIDTH, "executions");
		if (printer->sides == 1)
			put_format(out, " %*s", COST_WIDTH, "self");
		put_format(out, " %*s", COST_WIDTH, "total");
		if (!printer->sampled)
			put_format(out, "%*s", BRANCHES_WIDTH, "taken/not");
		put_str(out, printer->sides > 1 ? " |" : "");
	}
	put_format(out, " %*s", NUMBER_WIDTH, last);
	end_row(out);
}

static void put_line(struct printer *printer, const struct code_cost *cost, u32 number)
{
	put_costs(printer, cost, false);
	put_format(printer->out, " %*u", NUMBER_WIDTH, number);
	put_str(printer->out, number ? "" : "  [the compiler gave this code no line]");
	put_str(printer->out, source_line_is_blank(&printer->source, number) ? "" : "  ");
	put_source_line(printer->out, &printer->source, number);
	end_row(printer->out);
}

static int begin_file(struct printer *printer, const struct source_frame *place)
{
	const struct trace *trace = printer->report->trace;
	u64 recorded_ns = trace->windows.len ? trace->windows.at->note.unix_ns : 0;
	int err = source_text_open(&printer->source, place);

	printer->lacks_source |= !printer->source.starts.len;
	put_style(printer->out, STYLE_DIM);
	put_text(printer->out, printer->source.path);
	put_style(printer->out, STYLE_WARNING);
	if (!printer->source.starts.len)
		put_str(printer->out, " was not found");
	else if (recorded_ns && printer->source.changed_unix_ns > recorded_ns)
		put_str(printer->out, " is newer than the capture, so its lines may have moved");
	end_row(printer->out);
	return err;
}

/* The first line to show before @number, when the last that was shown is @last. */
static u32 filler_start(const struct printer *printer, u32 last, u32 number)
{
	u32 first = number;

	if (last && number - last <= FILLER_LINES_MAX && printer->source.starts.len)
		return last + 1;
	while (first > last + 1 && number - first < SIGNATURE_LINES_MAX &&
	       !source_line_is_blank(&printer->source, first - 1))
		first--;
	return first;
}

static bool is_listed(const struct printer *printer, const struct annotated_line *line)
{
	return line->cost[0].self_ns > printer->total_ns[0] / LISTED_SHARE ||
	       line->cost[1].self_ns > printer->total_ns[1] / LISTED_SHARE;
}

static int put_lines(struct printer *printer, const struct subject *subject)
{
	const struct annotated_line *last = NULL;
	int err = 0;

	put_columns(printer, "line");
	for (const struct annotated_line *line = subject->lines;
	     !err && line < subject->lines + subject->lines_len; line++) {
		if (line->is_inlined && !is_listed(printer, line))
			continue;
		if (line->is_inlined && (!last || !last->is_inlined)) {
			put_str(printer->out, "\nthe lines inlined in it that took most time:\n");
			last = NULL;
		}
		if (!last || strcmp(last->place.file, line->place.file) != 0) {
			err = begin_file(printer, &line->place);
			last = NULL;
		}
		for (u32 number =
			     filler_start(printer, last ? last->place.line : 0, line->place.line);
		     !line->is_inlined && number < line->place.line; number++)
			put_line(printer, NULL, number);
		put_line(printer, line->cost, line->place.line);
		last = line;
	}
	return err;
}

/* Introduces @insn with its source line, unless that is *@last. */
static int put_insn_source(struct printer *printer, const struct annotated_insn *insn,
			   struct source_frame *last)
{
	struct location location;

	location_at(insn->thread, insn->time_ns, insn->vaddr, &location);
	if (!location.len ||
	    (location.frames->line == last->line && location.frames->file == last->file))
		return 0;
	*last = *location.frames;

	int err = source_text_open(&printer->source, last);

	put_costs(printer, NULL, true);
	put_char(printer->out, ' ');
	put_text(printer->out, basename(last->file));
	put_format(printer->out, ":%u%s", last->line,
		   source_line_is_blank(&printer->source, last->line) ? "" : "  ");
	put_source_line(printer->out, &printer->source, last->line);
	end_row(printer->out);
	return err;
}

/* Says where a branch leads, as an address means nothing to a reader. */
static void put_target(struct writer *out, const struct annotated_insn *insn)
{
	const struct block *target =
		insn->ends_block && insn->block->size ? insn->block->succ[1] : NULL;
	u64 offset = 0;
	const char *name =
		target ? space_name_at(insn->thread->space, insn->time_ns, target->vaddr, &offset) :
			 NULL;

	if (!name && insn->callee) {
		put_str(out, "  calls ");
		put_name(out, insn->callee->name);
		put_str(out, insn->has_other_callees ? " and others" : "");
	}
	if (!name)
		return;
	put_str(out, "  <");
	if (target->function != insn->host || !offset)
		put_name(out, name);
	if (offset)
		put_format(out, "+%#" PRIx64, offset);
	put_char(out, '>');
}

static int put_insns(struct printer *printer, const struct subject *subject)
{
	const struct annotated_insn *last = NULL;
	struct source_frame line = { 0 };
	struct writer *out = printer->out;
	char text[INSN_TEXT_SIZE];
	int err = 0;

	put_columns(printer, "offset");
	for (size_t i = 0; !err && i < subject->insns_len; i++) {
		const struct annotated_insn *insn = subject->insns[i];

		if (!insn_has_cost(insn))
			continue;
		if (insn->host != (last ? last->host : subject->function)) {
			put_str(out, "in ");
			put_name(out, insn->host->name);
			end_row(out);
		} else if (last && last->ends_block &&
			   last->block->next - last->vaddr < insn->offset - last->offset) {
			put_costs(printer, NULL, true);
			put_format(out, " %*s", NUMBER_WIDTH, "...");
			end_row(out);
		}
		err = put_insn_source(printer, insn, &line);
		put_costs(printer, insn->cost, true);
		snprintf(text, sizeof(text), "+0x%" PRIx64, insn->offset);
		put_format(out, " %*s%s", NUMBER_WIDTH, text, insn->block ? "  " : "");
		put_str(out, insn_text(insn, text));
		put_target(out, insn);
		end_row(out);
		last = insn;
	}
	return err;
}

static int put_subject(struct printer *printer, const struct subject *subject)
{
	struct writer *out = printer->out;

	for (int side = 0; side < ANNOTATION_SIDES; side++) {
		printer->total_ns[side] = 0;
		for (size_t i = 0; i < subject->insns_len; i++)
			printer->total_ns[side] += subject->insns[i]->cost[side].total_ns;
	}
	put_style(out, STYLE_BOLD);
	put_name(out, subject->function->name);
	put_str(out, subject->function->is_inlined ? " (inlined)" : "");
	put_style(out, STYLE_PLAIN);
	put_str(out, " in ");
	put_text(out, subject->function->file ?: "?");
	for (int side = 0; side < printer->sides; side++) {
		put_str(out, side ? " and " : ": ");
		put_str(out, printer->sampled ? "~" : "");
		put_cost(out, printer->fidelity.clock, printer->total_ns[side]);
	}
	end_row(out);
	printer->lacks_lines |= !subject->lines_len;
	if (printer->options->instructions || !subject->lines_len)
		return put_insns(printer, subject);
	return put_lines(printer, subject);
}

/* Moves @subject, which starts zeroed, to the next. Returns false after the last. */
static bool next_subject(const struct annotation *annotation, struct subject *subject)
{
	size_t insn =
		subject->insns ? subject->insns + subject->insns_len - annotation->insns.at : 0;
	size_t line =
		subject->lines ? subject->lines + subject->lines_len - annotation->lines.at : 0;

	if (insn == annotation->insns.len)
		return false;
	*subject =
		(struct subject){ annotation->insns.at[insn]->subject, &annotation->insns.at[insn],
				  annotation->lines.len ? &annotation->lines.at[line] : NULL };
	while (insn < annotation->insns.len &&
	       annotation->insns.at[insn++]->subject == subject->function)
		subject->insns_len++;
	while (line < annotation->lines.len &&
	       annotation->lines.at[line++].subject == subject->function)
		subject->lines_len++;
	return true;
}

static int fail_to_find(const struct report *report, const struct annotation *annotation)
{
	diag("%s %s",
	     trace_is_sampled(report->trace) ? "no sample fell in" :
					       "the trace has no instruction of",
	     annotation->pattern ?: annotation->function->name);
	if (annotation->similar)
		diag_hint("did you mean %s?", annotation->similar->name);
	else
		diag_hint("`ptsnap stats --inlines --top=0` lists the functions that ran");
	return -ENOENT;
}

static int gather(const struct report *report, const struct annotate_options *options,
		  struct annotation *annotation)
{
	struct report beside = { report->trace, window_selection(report, options->beside) };

	if (options->instructions && trace_is_sampled(report->trace)) {
		diag("--asm needs PT: this capture holds samples, and no code");
		diag_hint("leave it out for the source, or record with --tracer=pt");
		return -ENOTSUP;
	}

	int err = annotation_add(annotation, report, 0);

	if (!err && options->beside)
		err = report_check_window(report, options->beside) ?:
			      annotation_add(annotation, &beside, 1);
	if (!err && !annotation->insns.len)
		return fail_to_find(report, annotation);
	return err ?: annotation_finish(annotation);
}

int report_annotation(const struct report *report, const struct annotate_options *options)
{
	SCOPED(annotation_fini)
	struct annotation annotation = { options->pattern, options->function };
	SCOPED(printer_fini)
	struct printer printer = { report,
				   options,
				   report->out,
				   fidelity_of(report->trace),
				   options->beside ? 2 : 1,
				   trace_is_sampled(report->trace),
				   .source = { options->source_folder,
					       report->trace->spaces.catalog.symfs } };
	int err = gather(report, options, &annotation);

	if (!err && !options->json)
		put_clock_note(report->out, printer.fidelity);
	for (struct subject subject = { 0 }; !err && next_subject(&annotation, &subject);) {
		if (options->json) {
			put_subject_json(report, options, &subject);
			continue;
		}
		put_str(report->out, subject.insns == annotation.insns.at ? "" : "\n");
		err = put_subject(&printer, &subject);
	}
	if (printer.lacks_source)
		put_str(report->out, "note: --source-dir=DIR says where the source is\n");
	if (printer.lacks_lines)
		put_str(report->out,
			"note: no source lines were found: build with -g, install the debug symbols, or give --symfs the folder of the same build\n");
	return err ?: report->out->err;
}
