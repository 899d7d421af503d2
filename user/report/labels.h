/* SPDX-License-Identifier: GPL-2.0-only */
/* What each node of a tree is called, escaped once however often it is printed. */
#pragma once

#include "base/table.h"
#include "code/function.h"
#include "flow/tree.h"
#include "output/escape.h"

/* Bytes that can be read after a label, so that a short one is copied without a call. */
#define LABEL_PADDING 32

/* Nodes that are called the same share one. */
struct label {
	u32 id; /* 1, 2, 3... in the order of first use */
	u32 len;
	enum node_kind kind;
	bool is_inlined;
	bool is_shared; /* by_name owns it */
	char text[]; /* with a NUL */
};

/* Set `escaping` and zero the rest. */
struct labels {
	enum escaping escaping;
	bool shortens; /* the owner may set it */
	VEC(struct label *) by_function;
	struct table by_detail;
	bool merges_names; /* functions of one name share a label; the owner may set it */
	bool merges_tiers; /* the same, for the compilations of one JavaScript function */
	struct table by_name;
	u32 len;
};

const struct label *labels_add_function(struct labels *labels, const struct function *function);
const struct label *label_of_other(struct labels *labels, const struct tree *tree,
				   const struct node *node);

/* These two return NULL if out of memory. A label lives until labels_fini(). */
static inline const struct label *label_of_function(struct labels *labels,
						    const struct function *function)
{
	if (likely(function->id < labels->by_function.len && labels->by_function.at[function->id]))
		return labels->by_function.at[function->id];
	return labels_add_function(labels, function);
}

static inline const struct label *label_of(struct labels *labels, const struct tree *tree,
					   const struct node *node)
{
	if (likely(node->kind == NODE_CALL))
		return label_of_function(labels, node->function);
	return label_of_other(labels, tree, node);
}

/* Forgets function ids, which the next trace uses for other functions. Needs `merges_names`. */
void labels_next_trace(struct labels *labels);
void labels_fini(struct labels *labels);

static inline void put_label(struct writer *out, const struct label *label)
{
	if (likely(label->len <= LABEL_PADDING)) {
		memcpy(writer_reserve(out, LABEL_PADDING), label->text, LABEL_PADDING);
		out->at += label->len;
	} else {
		put_bytes(out, label->text, label->len);
	}
}

/* The same, with " (inlined)" after the name of an inlined function. */
static inline void put_marked_label(struct writer *out, const struct label *label)
{
	put_label(out, label);
	if (unlikely(label->is_inlined))
		put_str(out, " (inlined)");
}

/* The value of the JSON field `kind`. */
const char *node_kind_name(enum node_kind kind);
/* The value of the JSON field `end`. */
const char *window_end_name(enum window_end end);
