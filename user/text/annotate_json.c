// SPDX-License-Identifier: GPL-2.0-only
/* Prints an annotation as JSON: an object a line for each source line, or each instruction. */
#include "output/escape.h"
#include "output/number.h"
#include "report/location.h"
#include "text/annotate.h"

static void put_cost_fields(struct writer *out, const struct code_cost *cost, bool sampled)
{
	put_json_known(out, "executions", cost->executions, !sampled);
	put_json_known(out, "taken", cost->taken, !sampled);
	put_json_known(out, "not_taken", cost->not_taken, !sampled);
	put_json_number(out, "self_ns", cost->self_ns);
	put_json_number(out, "total_ns", cost->total_ns);
}

static void begin_object(struct writer *out, const struct subject *subject,
			 const struct source_frame *place)
{
	put_str(out, "{\"function\": ");
	put_json_string(out, subject->function->name);
	put_json_text(out, "file", place ? place->file : NULL);
	put_json_known(out, "line", place ? place->line : 0, place);
}

static void end_object(const struct report *report, const struct annotate_options *options,
		       const struct code_cost cost[ANNOTATION_SIDES])
{
	bool sampled = trace_is_sampled(report->trace);
	struct writer *out = report->out;

	put_cost_fields(out, &cost[0], sampled);
	put_str(out, sampled ? ", \"estimated\": true" : "");
	if (options->beside) {
		put_format(out, ", \"beside\": {\"window\": %" PRIu64, options->beside);
		put_cost_fields(out, &cost[1], sampled);
		put_char(out, '}');
	}
	put_str(out, "}\n");
}

static void put_insn(const struct report *report, const struct annotate_options *options,
		     const struct subject *subject, const struct annotated_insn *insn)
{
	struct writer *out = report->out;
	char text[INSN_TEXT_SIZE];
	struct location location;

	location_at(insn->thread, insn->time_ns, insn->vaddr, &location);
	begin_object(out, subject, location.len ? location.frames : NULL);
	put_json_text(out, "symbol", insn->host->name);
	put_json_number(out, "offset", insn->offset);
	put_format(out, ", \"address\": \"%#" PRIx64 "\"", insn->vaddr);
	put_json_text(out, "instruction", insn->block ? insn_text(insn, text) : NULL);
	put_str(out, ", \"source\": ");
	put_location_json(out, &location);
	end_object(report, options, insn->cost);
}

void put_subject_json(const struct report *report, const struct annotate_options *options,
		      const struct subject *subject)
{
	if (options->instructions || !subject->lines_len) {
		for (size_t i = 0; i < subject->insns_len; i++)
			if (insn_has_cost(subject->insns[i]))
				put_insn(report, options, subject, subject->insns[i]);
		return;
	}
	for (size_t i = 0; i < subject->lines_len; i++) {
		const struct annotated_line *line = &subject->lines[i];

		begin_object(report->out, subject, &line->place);
		if (line->is_inlined)
			put_str(report->out, ", \"inlined\": true");
		end_object(report, options, line->cost);
	}
}
