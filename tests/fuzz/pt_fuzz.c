// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any code and any packets through all that reads Intel PT. The input is a byte of options, a byte
 * that gives the code's size, the code, and the trace after a PSB+ that starts in that code.
 */
#include <limits.h>

#include "../unit/pt_rig.h"
#include "pt/cut.h"

#define require(holds) ((holds) ? (void)0 : abort())

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static struct rig rig;

static void set_up(u8 options, const u8 *code, size_t code_size)
{
	static const u8 models[] = { 0, 0x3d, 0x55, 0x5e };

	rig_init(&rig);
	rig.two_copies = true;
	/* It straddles two functions. Whatever runs off it returns, so that no walk is long. */
	memset(rig.code, 0xc3, sizeof(rig.code));
	memcpy(rig.code + RIG_FUNCTION_SIZE - 16, code, code_size);
	rig.probe_sites[0] = options & 4 ? RIG_FUNCTION_SIZE : 0;
	rig.config = (struct pt_config){
		.cpu_family = 6,
		.cpu_model = models[options & 3],
		.mtc_period = options >> 4,
		.max_nonturbo_ratio = options & 8 ? 20 : 0,
		.tsc_ctc_n = 250,
		.tsc_ctc_d = 3,
		.filters_len = options >> 5 & 1,
		.filters = { { 0, RIG_FUNCTION_SIZE + 16 } },
	};
}

static u64 check_steps(const step_vec *steps)
{
	u64 insns = 0, time_ns = 0;

	vec_for_each(step, steps) {
		require(step->time_ns >= time_ns);
		require(step->kind > STEP_SYNC || step->kind == STEP_END || step->to->function);
		time_ns = step->time_ns;
		insns += step->insns;
	}
	return insns;
}

/* Single bytes take the general path, and a whole trace the inner loop. */
static void decode(const byte_vec *trace)
{
	step_vec general = rig_decode(&rig, false, trace, 1);
	step_vec fast = rig_decode(&rig, false, trace, INT_MAX);
	step_vec detailed = rig_decode(&rig, true, trace, -40);
	ip_vec ips = rig_ips(&detailed);

	check_steps(&general);
	require(check_steps(&detailed) == ips.len);
	require(general.len == fast.len);
	require(!fast.len || !memcmp(general.at, fast.at, fast.len * sizeof(*fast.at)));
	vec_fini(&general);
	vec_fini(&fast);
	vec_fini(&detailed);
	vec_fini(&ips);
}

static void print_packets(const byte_vec *trace)
{
	struct packet_context context = { 0 };
	struct packet packet;
	char text[96];

	for (size_t done = 0; done < trace->len;) {
		int size = packet_read(&context, trace->at + done, trace->len - done, &packet);

		if (size > 0)
			packet_format(&packet, text, sizeof(text));
		done += MAX(size, 1);
	}
}

static void split_and_cut(const byte_vec *trace)
{
	AUTO(pt_decoder_free) struct pt_decoder *decoder = NULL;
	AUTO(pt_cutter_free) struct pt_cutter *cutter = NULL;
	SCOPED(byte_vec_fini) byte_vec out = { 0 };
	size_t split = 1 + pt_find_split(trace->at + 1, trace->len - 1, trace->len & 1), padding;
	const u8 *rest = trace->at + split;
	size_t rest_size = trace->len - split;
	step_vec steps = { 0 };
	bool continues;

	require(!pt_decoder_new(&rig.config, false, &decoder));
	pt_decoder_reset(decoder, &rig.source);
	require(!pt_decoder_feed(decoder, trace->at, split, &steps));
	require(!pt_decoder_join(decoder, rest, rest_size, &steps));
	check_steps(&steps);
	vec_fini(&steps);
	require(pt_find_overlap(trace->at, split, rest, rest_size, &continues, &padding) <=
		rest_size);

	require(!pt_cutter_new(&rig.config, &cutter));
	require(!pt_cutter_feed(cutter, trace->at, trace->len) && !pt_cutter_lose(cutter));
	require(!pt_cutter_feed(cutter, rest, rest_size));
	for (u64 time_ns = 1; time_ns; time_ns <<= 16) {
		out.len = 0;
		require(pt_cutter_cut(cutter, time_ns, time_ns << 8, &out) >= 0);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size < 2 || size - 2 < data[1])
		return 0;

	SCOPED(byte_vec_fini) byte_vec trace = rig_assemble("PSB TSC:1000 FUP:f0 PSBEND");

	require(!vec_append(&trace, data + 2 + data[1], size - 2 - data[1]));
	set_up(data[0], data + 2, data[1]);
	decode(&trace);
	print_packets(&trace);
	split_and_cut(&trace);
	rig_fini(&rig);
	return 0;
}
