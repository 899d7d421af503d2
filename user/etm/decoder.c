// SPDX-License-Identifier: GPL-2.0-only
/*
 * Elements to steps. A range says how it ends but not where that leads, so each branch waits for
 * the element after it.
 */
#include "etm/decoder.h"

#include "code/graph.h"

#define ARM_INSN_SIZE 4

enum state {
	STATE_UNSYNCED, /* the next range is a STEP_SYNC */
	STATE_IN_GAP, /* the same, and the gap has been reported */
	STATE_OFF, /* the next range is a STEP_BEGIN */
	STATE_RUNNING,
};

/* How the last range, or exception, ended. */
struct exit {
	enum branch_type branch;
	bool indirect;
	u8 size;
	u64 next;
};

struct etm_decoder {
	struct etm_parser *parser;
	bool detailed;
	const struct etm_turn *turn;
	const struct code_source *source;
	step_vec *steps;
	int err; /* the first; everything after it is dropped */

	struct {
		struct block_graph *graph;
		u64 until_ns;
	} spaces[2]; /* the process's, and the kernel's */

	bool ours; /* the turn's thread is the one that runs */
	enum state state;
	struct exit exit;
	const struct function *function;
	u32 insns; /* not yet in a step */
	u64 time_ns;
};

static struct block_graph *graph_of(struct etm_decoder *decoder, u64 vaddr)
{
	__typeof__(decoder->spaces[0]) *space = &decoder->spaces[is_kernel_vaddr(vaddr)];
	u64 time_ns = decoder->time_ns;

	if (!space->graph || time_ns >= space->until_ns) {
		space->until_ns = UINT64_MAX;
		space->graph =
			decoder->source->graph_at(decoder->source->context, is_kernel_vaddr(vaddr),
						  time_ns, &space->until_ns);
	}
	if (!space->graph)
		decoder->err = -ENOMEM;
	return space->graph;
}

static size_t read_code(void *context, u64 vaddr, u8 *bytes, size_t size)
{
	struct etm_decoder *decoder = context;

	/* Other threads are followed through the kernel, which keeps the return stack right. */
	if (!decoder->ours && !is_kernel_vaddr(vaddr))
		return 0;

	struct block_graph *graph = graph_of(decoder, vaddr);

	return graph ? block_graph_read(graph, vaddr, bytes, size) : 0;
}

/* Returns the filled block at @vaddr; NULL after an error. */
static const struct block *block_at(struct etm_decoder *decoder, u64 vaddr)
{
	struct block_graph *graph = graph_of(decoder, vaddr);
	const struct block *block = graph ? block_graph_find(graph, vaddr, CODE_ARM64) : NULL;

	if (graph && !block)
		block = block_graph_get(graph, vaddr, CODE_ARM64);
	if (!block || (block_kind(block) == BLOCK_STUB && block_fill(block)))
		decoder->err = -ENOMEM;
	return decoder->err ? NULL : block;
}

static void emit(struct etm_decoder *decoder, struct step step)
{
	step.time_ns = decoder->time_ns;
	step.insns += decoder->insns;
	decoder->insns = 0;
	if (!decoder->err)
		decoder->err = vec_push(decoder->steps, step);
}

static enum step_kind kind_of(enum branch_type branch)
{
	switch (branch) {
	case BRANCH_CALL:
		return STEP_CALL;
	case BRANCH_RETURN:
		return STEP_RETURN;
	case BRANCH_SYSCALL:
		return STEP_FAR_CALL;
	case BRANCH_IRET:
		return STEP_FAR_RETURN;
	case BRANCH_ASYNC:
		return STEP_ASYNC;
	default:
		return STEP_JUMP;
	}
}

/* Execution has reached @vaddr: gives the step that led there, if that is worth one. */
static const struct block *arrive(struct etm_decoder *decoder, u64 vaddr)
{
	const struct block *block = block_at(decoder, vaddr);
	const struct exit *exit = &decoder->exit;

	if (!block)
		return NULL;

	struct step step = { kind_of(exit->branch), exit->size, exit->branch, .next = exit->next,
			     .to = block };

	if (decoder->state != STATE_RUNNING)
		emit(decoder, (struct step){ decoder->state == STATE_OFF ? STEP_BEGIN : STEP_SYNC,
					     .to = block });
	else if (step.kind != STEP_JUMP || block->function != decoder->function ||
		 (exit->branch != BRANCH_NONE && (exit->indirect || decoder->detailed)))
		emit(decoder, step);

	decoder->state = STATE_RUNNING;
	decoder->function = block->function;
	decoder->exit = (struct exit){ .next = vaddr };
	return block;
}

static void add_gap(struct etm_decoder *decoder, enum gap_cause cause, u64 vaddr)
{
	if (decoder->state == STATE_IN_GAP)
		return;
	if (cause == GAP_NO_CODE)
		arrive(decoder, vaddr);
	emit(decoder,
	     (struct step){ STEP_GAP, .detail = cause,
			    .next = decoder->state == STATE_RUNNING ? decoder->exit.next : 0 });
	decoder->state = STATE_IN_GAP;
}

/* A first halfword from 0xe800 up starts a 32-bit instruction. */
static u8 thumb_insn_size(const struct block *block)
{
	u8 bytes[2] = { 0 };

	block_graph_read(block->graph, block->vaddr, bytes, sizeof(bytes));
	return bytes[1] >= 0xe8 ? 4 : 2;
}

static void run_range(struct etm_decoder *decoder, const struct etm_element *range)
{
	u64 vaddr = range->vaddr;

	for (u32 left = range->insns, count; left; left -= count) {
		const struct block *block = arrive(decoder, vaddr);

		if (!block)
			return;
		/* ETE can name a range by its end, which OpenCSD then takes on trust. */
		if (!block->insns)
			return add_gap(decoder, GAP_NO_CODE, vaddr);
		count = range->thumb ? 1 : MIN(left, block->insns);
		vaddr += range->thumb ? thumb_insn_size(block) : count * ARM_INSN_SIZE;
		decoder->exit.next = vaddr;
		if (decoder->detailed) {
			emit(decoder,
			     (struct step){ STEP_RUN, .insns = count, .next = vaddr, .to = block });
			continue;
		}
		decoder->insns += count;
		if (decoder->insns > INT32_MAX)
			emit(decoder, (struct step){ STEP_COUNT, .next = vaddr });
	}
	if (range->detail != BRANCH_NONE)
		decoder->exit = (struct exit){ range->detail, range->indirect, range->last_size,
					       range->next };
}

static void take_exception(struct etm_decoder *decoder, const struct etm_element *exception)
{
	struct exit *exit = &decoder->exit;
	u8 size = 0;

	if (decoder->state != STATE_RUNNING)
		return;
	/* It came before the first instruction at the target of a branch. */
	if (exception->next && exit->branch != BRANCH_NONE)
		arrive(decoder, exception->next);
	else if (exception->detail == BRANCH_SYSCALL)
		size = ARM_INSN_SIZE;
	*exit = (struct exit){ exception->detail, true, size, exception->next ?: exit->next };
}

static void stop(struct etm_decoder *decoder)
{
	const struct exit *exit = &decoder->exit;

	if (decoder->state != STATE_RUNNING)
		return;
	emit(decoder, (struct step){ STEP_END, exit->size, exit->branch, .next = exit->next });
	decoder->state = STATE_OFF;
}

static void follow(struct etm_decoder *decoder, const struct etm_element *element)
{
	const struct etm_clock *clock = decoder->turn->clock;

	switch (element->kind) {
	case ETM_RANGE:
		run_range(decoder, element);
		break;
	case ETM_EXCEPTION:
		take_exception(decoder, element);
		break;
	case ETM_TIMESTAMP:
		if (clock)
			decoder->time_ns =
				MAX(decoder->time_ns, etm_clock_ns(clock, element->timestamp));
		break;
	case ETM_TRACE_ON:
		stop(decoder);
		if (decoder->state == STATE_UNSYNCED)
			decoder->state = STATE_OFF;
		break;
	case ETM_GAP:
		if (element->insns && arrive(decoder, element->vaddr) && !decoder->detailed)
			decoder->insns += MIN(element->insns, INT32_MAX);
		add_gap(decoder, element->detail, element->vaddr);
		break;
	default:
		emit(decoder, (struct step){ STEP_EVENT, .detail = element->detail });
	}
}

static int on_element(void *context, const struct etm_element *element)
{
	struct etm_decoder *decoder = context;

	if (element->kind == ETM_CONTEXT)
		decoder->ours = element->tid == decoder->turn->tid;
	if (!decoder->ours)
		stop(decoder);
	else if (element->kind != ETM_CONTEXT && element->offset >= decoder->turn->lead_in)
		follow(decoder, element);
	return decoder->err;
}

static int create(const void *config, bool detailed, void **out)
{
	AUTO(free) struct etm_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return -ENOMEM;

	struct etm_sink sink = { .element = on_element, .read = read_code, .context = decoder };
	int err = etm_parser_new(&sink, &decoder->parser);

	if (err)
		return err;
	decoder->detailed = detailed;
	*out = TAKE(decoder);
	return 0;
}

static void destroy(void *decoder)
{
	etm_parser_free(((struct etm_decoder *)decoder)->parser);
	free(decoder);
}

static int begin(void *context, const struct trace_span *span, const struct code_source *source,
		 bool restarts)
{
	struct etm_decoder *decoder = context;
	const struct etm_turn *turn = span->turn;

	*decoder = (struct etm_decoder){
		.parser = decoder->parser,
		.detailed = decoder->detailed,
		.turn = turn,
		.source = source,
		.ours = turn->is_first || turn->tid == ETM_NO_TID,
		.state = turn->is_first ? STATE_UNSYNCED : STATE_OFF,
		.time_ns = etm_turn_ns(turn),
	};
	return etm_parser_reset(decoder->parser, turn->unit);
}

static int feed(void *context, const u8 *bytes, size_t size, step_vec *steps)
{
	struct etm_decoder *decoder = context;

	decoder->steps = steps;
	return etm_parser_feed(decoder->parser, bytes, size) ?: decoder->err;
}

static int end(void *context, step_vec *steps)
{
	struct etm_decoder *decoder = context;

	decoder->steps = steps;

	int err = etm_parser_end(decoder->parser);

	stop(decoder);
	return err ?: decoder->err;
}

static int interrupt(void *decoder, bool lost, step_vec *steps)
{
	return lost ? vec_push(steps, (struct step){ STEP_GAP, .detail = GAP_LOST }) : 0;
}

static u64 seek(const void *config, const span_vec *spans, u64 time_ns)
{
	size_t count = vec_partition(spans, span, etm_turn_ns(span->turn) < time_ns);

	return count ? spans->at[count - 1].offset : 0;
}

static u64 resolution_ns(const void *config, const struct timing *timing)
{
	return timing->timeless ? 0 : COARSE_RESOLUTION_NS;
}

/* A byte can give about 50 steps. */
const struct decoder_ops etm_decoder_ops = {
	{ 256, 256 }, create,	    destroy,
	begin,	      feed,	    end,
	interrupt,    .seek = seek, .resolution_ns = resolution_ns
};
