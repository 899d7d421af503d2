// SPDX-License-Identifier: GPL-2.0-only
/* Any bytes as CoreSight trace, over code that lies everywhere. The first byte sets the options. */
#include <assert.h>

#include "code/graph.h"
#include "etm/decoder.h"
#include "etm/frames.h"

static void destroy(void *decoder)
{
	etm_decoder_ops.destroy(decoder);
}
DEFINE_AUTO(destroy)

#define PAGE 256

enum { OPTION_ETE = 1, OPTION_FORMATTED = 2, OPTION_DETAILED = 4, OPTION_RETURN_STACK = 8 };

/* nop, bl, b.ne, svc, blr, isb, b, br, eret, ret; then words that are not instructions */
static const u32 code[PAGE / 4] = { 0xd503201f, 0x94000004, 0x54ffffc1, 0xd4000001, 0xd63f0120,
				    0xd5033fdf, 0x17fffffa, 0xd61f0120, 0xd69f03e0, 0xd65f03c0 };

/* Every other page has code. */
static int locate(void *context, u64 vaddr, struct code_place *place)
{
	static const struct function functions[4];
	u64 at = vaddr % PAGE;

	*place = (struct code_place){ .function = &functions[vaddr / PAGE % 4],
				      .start_vaddr = vaddr - at,
				      .end_vaddr = vaddr - at + PAGE ?: UINT64_MAX };
	if (vaddr / PAGE % 2 == 0) {
		place->bytes = (const u8 *)code + at;
		place->size = PAGE - at;
	}
	return 0;
}

static struct block_graph *graph_at(void *graph, bool kernel, u64 time_ns, u64 *until_ns)
{
	return graph;
}

static void decode(const struct etm_unit *unit, bool detailed, const u8 *bytes, size_t size)
{
	AUTO(block_graph_free) struct block_graph *graph = NULL;
	AUTO(destroy) void *decoder = NULL;
	etm_turn_vec turns = { 0 };
	step_vec steps = { 0 };
	int err = block_graph_new(&(struct code_space){ locate }, &graph)  ?:
			  etm_decoder_ops.create(NULL, detailed, &decoder) ?:
			  etm_turns_find(unit, bytes, size, &turns);
	struct code_source source = { graph_at, graph };

	vec_for_each(turn, &turns) {
		assert(turn->size && turn->offset < size && turn->size <= size - turn->offset);
		steps.len = 0;
		err = err ?:
			      etm_decoder_ops.begin(decoder, &(struct trace_span){ .turn = turn }, &source, true) ?:
			      etm_decoder_ops.feed(decoder, bytes + turn->offset, turn->size, &steps) ?:
			      etm_decoder_ops.end(decoder, &steps);
		vec_for_each(step, &steps)
			assert(step->kind != STEP_RUN || step->insns <= step->to->insns);
	}
	assert(!err);
	vec_fini(&steps);
	vec_fini(&turns);
}

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size);
int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	SCOPED(etm_sources_fini) struct etm_sources sources = { 0 };
	bool barrier;

	if (size < 2 || !etm_available())
		return 0;

	u8 options = bytes[0];
	struct etm_unit unit = {
		.ete = options & OPTION_ETE,
		.configr = ETM_CONFIG_CONTEXT_ID | ETM_CONFIG_TIMESTAMPS |
			   (options & OPTION_RETURN_STACK ? 1 << 12 : 0),
		.idr0 = 0x28000ea1,
		.idr1 = 0x4100f422,
		.idr2 = 0x20001088,
		.devarch = 0x47705a13,
	};

	if (!(options & OPTION_FORMATTED)) {
		decode(&unit, options & OPTION_DETAILED, bytes + 1, size - 1);
		return 0;
	}
	etm_frames_split(bytes + 1, size - 1, &sources, &barrier);
	decode(&unit, options & OPTION_DETAILED, sources.by_id[1].at, sources.by_id[1].len);
	return 0;
}
