// SPDX-License-Identifier: GPL-2.0-only
/* Lists the instructions that ran. */
#include "base/diag.h"
#include "code/graph.h"
#include "text/listing.h"

#define IP_LINE_SIZE 17
#define CACHED_INSNS 4096

struct ip_lister {
	struct writer *out;
	u64 gaps;
};

struct insn_lister {
	struct writer *out;
	struct labels labels;
	struct line_prefix prefix;
	/* Disassembly costs many times what the rest of a line does. */
	struct cached_insn {
		const struct block *block;
		u64 vaddr;
		char text[INSN_TEXT_SIZE];
	} * cache;
};

static int put_ips(void *context, const struct step_batch *batch)
{
	struct ip_lister *lister = context;
	struct writer *out = lister->out;

	for (const struct step *step = batch->steps; step < batch->steps + batch->len; step++) {
		lister->gaps += step->kind == STEP_GAP;
		for (u32 i = 0; step->kind == STEP_RUN && i < step->insns; i++) {
			char *to = writer_reserve(out, IP_LINE_SIZE);

			*print_hex16(to, block_insn_vaddr(step->to, i)) = '\n';
			out->at = to + IP_LINE_SIZE;
		}
	}
	return out->err;
}

int report_ips(const struct report *report)
{
	struct ip_lister lister = { .out = report->out };
	int err = flow_steps(report->trace, &report->selection, FLOW_DETAILED, put_ips, &lister);

	/* The list has room for nothing but addresses. */
	if (!err && lister.gaps)
		diag("the list has %" PRIu64 " gap%s, which `ptsnap dump --events=gap` shows",
		     lister.gaps, lister.gaps == 1 ? "" : "s");
	return err;
}

static const char *insn_text(struct insn_lister *lister, const struct block *block, u64 vaddr)
{
	struct cached_insn *insn = &lister->cache[block_hash(vaddr) % CACHED_INSNS];

	if (insn->block == block && insn->vaddr == vaddr)
		return insn->text;
	if (!block_disassemble(block, vaddr, insn->text, sizeof(insn->text)))
		return "(unknown)";
	insn->block = block;
	insn->vaddr = vaddr;
	return insn->text;
}

static int put_run(struct insn_lister *lister, const struct step *run)
{
	const struct label *label = label_of_function(&lister->labels, run->to->function);
	struct writer *out = lister->out;

	if (!label)
		return -ENOMEM;
	for (u32 i = 0; i < run->insns; i++) {
		u64 vaddr = block_insn_vaddr(run->to, i);

		put_line_prefix(out, &lister->prefix, run->time_ns);
		put_hex(out, vaddr);
		put_char(out, ' ');
		put_label(out, label);
		put_str(out, "  ");
		put_str(out, insn_text(lister, run->to, vaddr));
		put_char(out, '\n');
	}
	return 0;
}

static int put_insns(void *context, const struct step_batch *batch)
{
	struct insn_lister *lister = context;
	int err = line_prefix_set_thread(&lister->prefix, batch);

	for (size_t i = 0; !err && i < batch->len; i++) {
		const struct step *step = &batch->steps[i];

		if (step->kind == STEP_RUN) {
			err = put_run(lister, step);
		} else if (step->kind == STEP_GAP) {
			put_line_prefix(lister->out, &lister->prefix, step->time_ns);
			put_format(lister->out, "[gap: %s]\n", gap_cause_name(step->detail));
		}
	}
	return err ?: lister->out->err;
}

int report_insns(const struct report *report)
{
	AUTO(free) struct cached_insn *cache = calloc(CACHED_INSNS, sizeof(*cache));
	if (!cache)
		return -ENOMEM;

	struct insn_lister lister = { .out = report->out,
				      .labels = { .escaping = ESCAPE_TEXT },
				      .cache = cache };
	int err = flow_steps(report->trace, &report->selection, FLOW_DETAILED, put_insns, &lister);

	labels_fini(&lister.labels);
	return err;
}
