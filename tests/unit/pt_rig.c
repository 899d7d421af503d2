// SPDX-License-Identifier: GPL-2.0-only
/* The decoder tests' stand-in for a process. It aborts on any failure of its own. */
#include "pt_rig.h"

#include <stdio.h>

#include "pt/encoding.h"

static void require(bool holds)
{
	if (!holds)
		abort();
}

static int locate(void *context, u64 vaddr, struct code_place *place)
{
	struct rig *rig = context;
	size_t offset = vaddr & 0xffff;

	place->start_vaddr = vaddr - offset % RIG_FUNCTION_SIZE;
	place->end_vaddr = place->start_vaddr + RIG_FUNCTION_SIZE;
	place->function = &rig->functions[MIN(offset, RIG_CODE_SIZE) / RIG_FUNCTION_SIZE];
	place->is_probe_page = (offset & ~0xfffu) == RIG_PROBE_PAGE;
	if (offset < RIG_CODE_SIZE && (!rig->two_copies || vaddr + 0x10000 < 0x20000)) {
		place->bytes = rig->code + offset;
		place->size = place->end_vaddr - vaddr;
		place->is_entry = true;
	}
	return 0;
}

static bool is_probe_site(void *context, u64 vaddr)
{
	const struct rig *rig = context;

	for (size_t i = 0; i < ARRAY_SIZE(rig->probe_sites); i++)
		if (vaddr && rig->probe_sites[i] == vaddr)
			return true;
	return false;
}

static struct block_graph *graph_at(void *context, bool kernel, u64 time_ns, u64 *until_ns)
{
	return ((struct rig *)context)->graph;
}

void rig_init(struct rig *rig)
{
	*rig = (struct rig){ .source = { graph_at, rig } };
	memset(rig->code, 0x90, sizeof(rig->code));
	require(!block_graph_new(&(struct code_space){ locate, is_probe_site, rig }, &rig->graph));
}

void rig_fini(struct rig *rig)
{
	block_graph_free(rig->graph);
}

void rig_write_code(struct rig *rig, const char *text)
{
	size_t offset = 0;

	while (*(text += strspn(text, " "))) {
		char *end;
		size_t value = strtoul(text, &end, 16);

		if (*end == ':') {
			offset = value;
			text = end + 1;
			continue;
		}
		require(offset < sizeof(rig->code) && end > text + 1);
		rig->code[offset++] = strtoul((char[]){ text[0], text[1], 0 }, NULL, 16);
		text += 2;
	}
}

u32 rig_random(u64 *seed, u32 below)
{
	*seed = *seed * 6364136223846793005 + 1442695040888963407;
	return (*seed >> 32) * below >> 32;
}

step_vec rig_decode(struct rig *rig, bool detailed, const byte_vec *trace, int chunk)
{
	AUTO(pt_decoder_free) struct pt_decoder *decoder = NULL;
	step_vec steps = { 0 };
	u64 seed = trace->len;

	require(!pt_decoder_new(&rig->config, detailed, &decoder));
	pt_decoder_reset(decoder, &rig->source);
	for (size_t done = 0, size; done < trace->len; done += size) {
		size = chunk > 0 ? (size_t)chunk : 1 + rig_random(&seed, -chunk);
		size = MIN(size, trace->len - done);

		/*
		 * A copy of its own, so that a sanitizer sees a read beyond it, or a kept pointer.
		 */
		AUTO(free) u8 *bytes = malloc(size);

		require(bytes);
		require(!pt_decoder_feed(decoder, memcpy(bytes, trace->at + done, size), size,
					 &steps));
	}
	require(!pt_decoder_break(decoder, false, &steps));
	return steps;
}

ip_vec rig_ips(const step_vec *steps)
{
	ip_vec ips = { 0 };

	vec_for_each(step, steps)
		for (u32 i = 0; step->kind == STEP_RUN && i < step->insns; i++)
			require(!vec_push(&ips, block_insn_vaddr(step->to, i)));
	return ips;
}

void rig_put(byte_vec *trace, struct packet packet)
{
	u8 bytes[PT_PACKET_MAX];
	size_t size = packet_write(&packet, bytes);

	require(!vec_append(trace, bytes, size));
}

static struct packet parse_packet(char *word)
{
	struct packet packet = { .flag = strchr(word, '*') };
	const char *name = strsep(&word, ":*");

	while (strcmp(packet_name(packet.type), name) != 0)
		require(++packet.type < PT_TYPES);
	if (!word)
		return packet;
	if (packet.type == PT_TNT) {
		for (; *word; word++, packet.extra++)
			packet.payload = packet.payload << 1 | (*word == 'T');
		return packet;
	}
	packet.payload = strtoull(word, &word, 16);
	if (*word == '/')
		packet.extra = strtoul(word + 1, NULL, 16);
	else if (packet.type >= PT_TIP && packet.type <= PT_FUP)
		packet.extra = IP_FULL;
	return packet;
}

byte_vec rig_assemble(const char *text)
{
	AUTO(free) char *copy = strdup(text);
	byte_vec trace = { 0 };

	require(copy);
	for (char *rest = copy, *word; (word = strsep(&rest, " "));) {
		if (*word == '=') /* a bare byte */
			require(!vec_push(&trace, strtoul(word + 1, NULL, 16)));
		else if (*word)
			rig_put(&trace, parse_packet(word));
	}
	return trace;
}

static void describe_step(FILE *out, const struct step *step)
{
	static const char *const kinds[] = { "call",	   "return", "jump",  "run", "far-call",
					     "far-return", "async",  "begin", "end", "sync",
					     "gap",	   "",	     "count" };

	fputs(step->flags & STEP_PROBE ? "probe-" : "", out);
	fputs(step->flags & STEP_IN_TX ? "tx-" : "", out);
	fputs(kinds[step->kind], out);
	if (step->kind == STEP_EVENT)
		fprintf(out, "%s(%" PRIx64 ")", event_type_name(step->detail), step->value);
	else if (step->kind == STEP_GAP)
		fprintf(out, "(%s)", gap_cause_name(step->detail));
	else if (step->kind == STEP_END && step->detail)
		fprintf(out, "(%s)", step_branch_name(step) + strlen("tr end  "));

	u64 ip = step->kind <= STEP_SYNC && step->kind != STEP_END ? step->to->vaddr : step->next;

	if (ip)
		fprintf(out, ":%" PRIx64, ip);
	if (step->insns)
		fprintf(out, "+%u", step->insns);
	if (step->time_ns)
		fprintf(out, "@%" PRIu64, step->time_ns);
}

char *rig_describe(const step_vec *steps)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	require(out);
	vec_for_each(step, steps) {
		fputs(step == steps->at ? "" : " ", out);
		describe_step(out, step);
	}
	require(!fclose(out));
	return text;
}
