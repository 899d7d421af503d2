// SPDX-License-Identifier: GPL-2.0-only
/* Writes perf's records to rings in memory, and traces stretches as text. */
#include "drain_rig.h"

#include <stdio.h>

static void put(struct rig_ring *memory, const void *bytes, size_t size)
{
	assert_true(memory->page.data_head + size - memory->page.data_tail <= RIG_RING_SIZE);
	for (size_t i = 0; i < size; i++)
		memcpy((u8 *)memory->data + memory->page.data_head++ % RIG_RING_SIZE,
		       (const u8 *)bytes + i, 1);
}

void rig_ring_init(struct rig_ring *memory, struct ring *ring)
{
	*ring = (struct ring){ &memory->page, (const u8 *)memory->data, RIG_RING_SIZE };
}

void rig_put_record(struct rig_ring *memory, u32 type, const void *body, size_t size, u64 time_ns)
{
	u64 id[] = { 0, time_ns };
	struct perf_event_header header = { type, 0, sizeof(header) + size + sizeof(id) };

	put(memory, &header, sizeof(header));
	put(memory, body, size);
	put(memory, id, sizeof(id));
}

static void put_mark(struct rig_ring *memory, u64 time_ns, const void *mark, u32 size)
{
	static const u8 zeros[8];
	u64 id[] = { 0, time_ns };
	u32 padded = roundup(size + sizeof(u32), 8) - sizeof(u32);
	struct perf_event_header header = { PERF_RECORD_SAMPLE, 0,
					    sizeof(header) + sizeof(id) + sizeof(u32) + padded };

	put(memory, &header, sizeof(header));
	put(memory, id, sizeof(id));
	put(memory, &padded, sizeof(padded));
	put(memory, mark, size);
	put(memory, zeros, padded - size);
}

void drain_rig_mark(struct drain_rig *rig, int cpu, u64 time_ns, struct mark mark)
{
	put_mark(&rig->memory[cpu], time_ns, &mark, sizeof(mark));
}

void drain_rig_long_mark(struct drain_rig *rig, int cpu, u64 time_ns, const struct long_mark *mark)
{
	put_mark(&rig->memory[cpu], time_ns, mark, offsetof(struct long_mark, notes));
}

void drain_rig_lose(struct drain_rig *rig, int cpu, u64 time_ns, u64 count)
{
	u64 body[] = { 0, count };

	rig_put_record(&rig->memory[cpu], PERF_RECORD_LOST, body, sizeof(body), time_ns);
}

static u64 now_ns(const struct tracer *tracer)
{
	return ((const struct drain_rig *)tracer)->now_ns;
}

static void do_nothing(struct cpu_trace *trace)
{
}

static int begin_round(struct cpu_trace *trace, bool has_marks)
{
	return 0;
}

static int fill(struct cpu_trace *trace, struct stretch *stretch)
{
	char text[64];
	int len = snprintf(text, sizeof(text), "%d:%" PRIu64 "-%" PRIu64 ";", trace->cpu,
			   stretch->note.start_ns, stretch->note.end_ns);

	stretch->bytes.len = 0;
	return vec_append(&stretch->bytes, text, len);
}

static int end_stretch(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns)
{
	return fill(trace, stretch);
}

static int end_round(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns)
{
	((struct drain_rig *)trace->tracer)->revivals += trace->stalled || trace->lost_marks;
	return 0;
}

static s64 save(struct tracer *tracer, struct notes *notes, struct kept_window *window)
{
	const u8 *bytes = window->bytes;

	for (size_t i = 0; i < window->stretches_len; bytes += window->stretches[i++].size)
		if (window->stretches[i].size)
			notes_aux_trace(notes, &window->note, 0, bytes, window->stretches[i].size);
	return 0;
}

void drain_rig_init(struct drain_rig *rig, const struct drain_sink *sink)
{
	static const struct tracer_ops ops = {
		.now_ns = now_ns,
		.before_round = do_nothing,
		.begin_round = begin_round,
		.end_stretch = end_stretch,
		.end_round = end_round,
		.recall = fill,
		.end_recall = do_nothing,
		.save = save,
	};

	rig->tracer.ops = &ops;
	rig->drain.tracer = &rig->tracer;
	for (int cpu = 0; cpu < RIG_CPUS; cpu++) {
		rig_ring_init(&rig->memory[cpu], &rig->rings[cpu]);
		rig->traces[cpu] = (struct cpu_trace){ &rig->tracer, cpu };
		rig->lanes[cpu] = (struct lane){ &rig->rings[cpu], &rig->traces[cpu], sink };
		assert_int_equal(vec_push(&rig->drain.lanes, &rig->lanes[cpu]), 0);
	}
	/* One that is offline. */
	assert_int_equal(vec_push(&rig->drain.lanes, NULL), 0);
}

void drain_rig_fini(struct drain_rig *rig)
{
	for (int cpu = 0; cpu < RIG_CPUS; cpu++)
		lane_fini(&rig->lanes[cpu]);
	drain_fini(&rig->drain);
}

void drain_rig_round(struct drain_rig *rig, u64 time_ns)
{
	rig->now_ns = time_ns;
	assert_int_equal(drain_round(&rig->drain), 0);
}
