/* SPDX-License-Identifier: GPL-2.0-only */
/* What each instruction and each source line of some functions cost, in one selection or two. */
#pragma once

#include "report/report.h"

#define ANNOTATION_SIDES 2

struct code_cost {
	u64 executions; /* 0 with samples */
	u64 taken, not_taken; /* of conditional branches */
	u64 self_ns;
	u64 total_ns; /* with what it called, waited for or had inlined in it */
};

struct annotated_insn {
	/* The function that was asked for, which may have been inlined in `host`. */
	const struct function *subject;
	const struct function *host; /* the symbol that holds it */
	u64 offset; /* from the host's start; in the file, if it has no name */
	const struct code_scope *scope; /* or NULL */
	u32 inlined; /* how many functions deep it is in the subject */
	u64 order; /* in which they were first met */

	/* Where one of the traced processes had it. */
	const struct trace_thread *thread;
	u64 time_ns, vaddr;
	const struct block *block; /* NULL unless it ran in a trace */
	bool ends_block;

	const struct function *callee; /* the first that it was seen to call, or NULL */
	bool has_other_callees;

	struct code_cost cost[ANNOTATION_SIDES];
};

struct annotated_line {
	const struct function *subject;
	struct source_frame place;
	bool is_inlined; /* it is a line of a function that was inlined in the subject */
	struct code_cost cost[ANNOTATION_SIDES];
};

/* Set one of the first two, and zero the rest. Functions return 0 or -errno. */
struct annotation {
	const char *pattern;
	const struct function *function;

	VEC(struct annotated_insn *) insns;
	VEC(struct annotated_line) lines; /* by subject: first its own, by file and number */
	struct table by_offset, by_site, by_block;
	byte_vec verdicts; /* by function id */
	const struct function *similar; /* one that ran, and has the pattern in its name */
};

/* Adds what the report selects. */
int annotation_add(struct annotation *annotation, const struct report *report, int side);
/* annotation_lines.c: sorts `insns` by subject and address, and fills `lines`. */
int annotation_finish(struct annotation *annotation);
void annotation_fini(struct annotation *annotation);
