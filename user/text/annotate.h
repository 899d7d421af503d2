/* SPDX-License-Identifier: GPL-2.0-only */
/* What the text and the JSON of `annotate` share. */
#pragma once

#include "analysis/annotation.h"
#include "code/graph.h"
#include "text/text.h"

/* The part of an annotation that is about one function. */
struct subject {
	const struct function *function;
	struct annotated_insn *const *insns;
	const struct annotated_line *lines;
	size_t insns_len, lines_len;
};

/* annotate_json.c */
void put_subject_json(const struct report *report, const struct annotate_options *options,
		      const struct subject *subject);

/* Its disassembly; "" unless it ran in a trace. */
static inline const char *insn_text(const struct annotated_insn *insn, char text[INSN_TEXT_SIZE])
{
	return insn->block && block_disassemble(insn->block, insn->vaddr, text, INSN_TEXT_SIZE) ?
		       text :
		       "";
}

/* Instructions that never ran may be known, as parts of a block. */
static inline bool insn_has_cost(const struct annotated_insn *insn)
{
	return insn->cost[0].executions || insn->cost[1].executions || insn->cost[0].total_ns ||
	       insn->cost[1].total_ns;
}
