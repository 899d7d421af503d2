// SPDX-License-Identifier: GPL-2.0-only
/*
 * Adds instructions up by line. In each inlined copy, a line ran as often as the instruction of it
 * that ran most. One with no instruction of its own ran as often as the first that it had inlined.
 */
#include "analysis/annotation.h"

#include "report/location.h"

/* One instruction's part in one line. */
struct part {
	struct annotated_line line;
	uintptr_t copy; /* the same for the parts in one copy of a function */
	bool is_own;
	u64 order;
};

typedef VEC(struct part) part_vec;

static void part_vec_fini(part_vec *parts)
{
	vec_fini(parts);
}

static int compare_numbers(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

/* The id comes last, as it depends on which worker met a function first. */
static int compare_functions(const struct function *a, const struct function *b)
{
	if (a == b)
		return 0;
	return strcmp(a->name, b->name)				     ?:
		       compare_numbers(a->is_inlined, b->is_inlined) ?:
		       strcmp(a->file ?: "", b->file ?: "") ?:
		       compare_numbers(a->start, b->start) ?:
							     compare_numbers(a->id, b->id);
}

static int compare_insns(const void *left, const void *right)
{
	const struct annotated_insn *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_functions(a->subject, b->subject)   ?:
		       compare_functions(a->host, b->host) ?:
							     compare_numbers(a->offset, b->offset);
}

static int compare_places(const struct annotated_line *a, const struct annotated_line *b)
{
	return compare_functions(a->subject, b->subject)    ?:
		       strcmp(a->place.file, b->place.file) ?:
		       compare_numbers(a->place.line, b->place.line);
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	return compare_places(&a->line, &b->line)	     ?:
		       compare_numbers(a->copy, b->copy)     ?:
		       compare_numbers(b->is_own, a->is_own) ?:
							       compare_numbers(a->order, b->order);
}

static int compare_lines(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;

	return compare_functions(a->subject, b->subject)	     ?:
		       compare_numbers(a->is_inlined, b->is_inlined) ?:
								       compare_places(a, b);
}

static bool is_among(const struct source_frame *frame, const struct source_frame *inner)
{
	for (; inner < frame; inner++)
		if (inner->line == frame->line && !strcmp(inner->file, frame->file))
			return true;
	return false;
}

static int add_parts(part_vec *parts, const struct annotated_insn *insn)
{
	const struct code_scope *scope = insn->scope;
	struct location location;

	location_at(insn->thread, insn->time_ns, insn->vaddr, &location);
	for (size_t i = 0; i < location.len && i <= insn->inlined; i++) {
		struct part part = { { insn->subject, location.frames[i], i < insn->inlined },
				     (uintptr_t)scope,
				     !i,
				     insn->order };
		bool is_counted = is_among(&location.frames[i], location.frames);

		for (int side = 0; side < ANNOTATION_SIDES; side++) {
			const struct code_cost *cost = &insn->cost[side];

			part.line.cost[side] =
				i ? (struct code_cost){ cost->executions,
							.total_ns =
								is_counted ? 0 : cost->total_ns } :
				    *cost;
		}
		if (vec_push(parts, part))
			return -ENOMEM;
		scope = scope ? scope->parent : NULL;
	}
	return 0;
}

/* Adds the lines of the real function that holds @known, so that those that never ran are there. */
static int add_idle_lines(part_vec *parts, const struct annotated_insn *known)
{
	u64 start = known->vaddr - known->offset,
	    end = start + known->host->end - known->host->start;
	struct location location;

	for (u64 vaddr = start; vaddr < end;
	     vaddr = space_next_line(known->thread->space, known->time_ns, vaddr)) {
		location_at(known->thread, known->time_ns, vaddr, &location);
		if (location.len && location.frames[location.len - 1].line &&
		    vec_push(parts, (struct part){ { known->subject,
						     location.frames[location.len - 1] } }))
			return -ENOMEM;
	}
	return 0;
}

/* Adds the @len parts of one copy to @line. */
static void add_copy(struct annotated_line *line, const struct part *parts, size_t len)
{
	for (int side = 0; side < ANNOTATION_SIDES; side++) {
		struct code_cost *sum = &line->cost[side];
		u64 executions = 0;

		for (const struct part *part = parts; part < parts + len; part++) {
			const struct code_cost *cost = &part->line.cost[side];

			if (part->is_own || !executions)
				executions = MAX(executions, cost->executions);
			sum->taken += cost->taken;
			sum->not_taken += cost->not_taken;
			sum->self_ns += cost->self_ns;
			sum->total_ns += cost->total_ns;
			line->is_inlined &= part->line.is_inlined;
		}
		sum->executions += executions;
	}
}

static int add_lines(struct annotation *annotation, const part_vec *parts)
{
	__typeof__(annotation->lines) *lines = &annotation->lines;

	for (size_t at = 0, len; at < parts->len; at += len) {
		const struct part *first = &parts->at[at];

		for (len = 1; at + len < parts->len && first[len].copy == first->copy &&
			      !compare_places(&first->line, &first[len].line);)
			len++;
		if ((!at || compare_places(&first[-1].line, &first->line)) &&
		    vec_push(lines, (struct annotated_line){ first->line.subject, first->line.place,
							     true }))
			return -ENOMEM;
		add_copy(&lines->at[lines->len - 1], first, len);
	}
	qsort(lines->at, lines->len, sizeof(*lines->at), compare_lines);
	return 0;
}

int annotation_finish(struct annotation *annotation)
{
	SCOPED(part_vec_fini) part_vec parts = { 0 };
	const struct function *host = NULL;
	int err = 0;

	if (annotation->insns.len)
		qsort(annotation->insns.at, annotation->insns.len, sizeof(*annotation->insns.at),
		      compare_insns);
	vec_for_each(each, &annotation->insns) {
		const struct annotated_insn *insn = *each;

		err = err ?: add_parts(&parts, insn);
		if (!err && insn->host != host && insn->scope && !insn->subject->is_inlined &&
		    !insn->host->is_nameless)
			err = add_idle_lines(&parts, insn);
		host = insn->host;
	}
	if (err || !parts.len)
		return err;
	qsort(parts.at, parts.len, sizeof(*parts.at), compare_parts);
	return add_lines(annotation, &parts);
}
