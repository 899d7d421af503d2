// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: drain TRACE CPUS PERCENT
 * Feeds a recorded trace to the recorder's drain as fast as that takes it, as if each of CPUS had
 * made it under the always gate, with PERCENT of it inside windows. Prints MB/s over all CPUs.
 * The rings are in plain memory; making the trace and saving the windows are not part of it.
 */
#include "drain/drain.h"

#include <error.h>
#include <stdio.h>
#include <time.h>

#include "intel_pt/collect.h"
#include "load/load.h"
#include "pt/cut.h"
#include "pt/packet.h"

#define ROUND_SIZE (8 << 20) /* what wakes the recorder, at the default size of ring */
#define WINDOWS_PER_ROUND 4
#define RING_SIZE (1 << 16)
#define PASSES 20

struct cpu {
	struct pt_cpu pt;
	struct lane lane;
	struct ring marks;
	struct perf_event_mmap_page pages[2];
	u8 records[2][RING_SIZE];
};

static struct pt_config config;
static byte_vec bytes;
static u64 clock_ns, kept_size;

static u64 now_ns(const struct tracer *tracer)
{
	return clock_ns;
}

static int take_stretch(void *context, const struct stretch *stretch)
{
	kept_size += stretch->bytes.len;
	return 0;
}

static u64 time_at(size_t offset)
{
	u64 time_ns = UINT64_MAX / 2;

	offset += pt_find_psb(bytes.at + offset, bytes.len - offset);
	pt_psb_time(&config, bytes.at + offset, bytes.len - offset, &time_ns);
	return time_ns;
}

static void put(struct ring *ring, const void *record, size_t size)
{
	size_t at = ring->page->data_head % RING_SIZE, first = MIN(size, RING_SIZE - at);

	memcpy((u8 *)ring->data + at, record, first);
	memcpy((u8 *)ring->data, (const u8 *)record + first, size - first);
	ring->page->data_head += size;
}

static void put_mark(struct cpu *cpu, size_t offset, u32 traced_tid)
{
	struct __attribute__((packed, aligned(8))) {
		struct perf_event_header header;
		u64 ids, time_ns;
		u32 size;
		struct mark mark;
	} sample = { { PERF_RECORD_SAMPLE, 0, sizeof(sample) },
		     0,
		     time_at(offset),
		     sizeof(struct mark),
		     { MARK_SYNC, .traced_tid = traced_tid } };

	put(&cpu->marks, &sample, sizeof(sample));
}

static void put_round(struct cpu *cpu, size_t offset, size_t size, int percent)
{
	struct {
		struct record_aux aux;
		u64 ids, time_ns;
	} record = { { { PERF_RECORD_AUX, 0, sizeof(record) }, offset, size }, 0, 1 };

	put(&cpu->pt.events.records, &record, sizeof(record));
	cpu->pages[0].aux_head = offset + size;
	for (size_t part = size / WINDOWS_PER_ROUND, i = 0; percent && i < WINDOWS_PER_ROUND; i++) {
		put_mark(cpu, offset + i * part, 1);
		put_mark(cpu, offset + i * part + part * percent / 100, 0);
	}
}

static struct cpu *cpu_new(struct tracer *tracer, const struct drain_sink *sink)
{
	static const struct pt_event_options options;
	struct cpu *cpu = calloc(1, sizeof(*cpu));
	u8 *aux = malloc(bytes.len);

	if (!cpu || !aux)
		error(1, ENOMEM, "cannot make the rings");
	cpu->pt = (struct pt_cpu){ { tracer },
				   { &options, .trace_fd = -1, .aux_size = 1ULL << 40 },
				   COLLECT_BY_TIME };
	cpu->pt.events.aux = memcpy(aux, bytes.at, bytes.len);
	cpu->pt.events.records = (struct ring){ &cpu->pages[0], cpu->records[0], RING_SIZE };
	cpu->marks = (struct ring){ &cpu->pages[1], cpu->records[1], RING_SIZE };
	cpu->lane = (struct lane){ &cpu->marks, &cpu->pt.trace, sink };
	if (pt_cutter_new(&config, &cpu->pt.cutter))
		error(1, ENOMEM, "cannot make a cutter");
	return cpu;
}

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

/* Returns the time that the drain took. The trace's time starts again with each pass. */
static double run_pass(struct drain *drain, int percent)
{
	double taken = 0;

	for (size_t offset = 0; offset < bytes.len; offset += ROUND_SIZE) {
		size_t size = MIN(ROUND_SIZE, bytes.len - offset);

		vec_for_each(lane, &drain->lanes) {
			struct cpu *cpu = (struct cpu *)(*lane)->trace;

			if (!offset && pt_cutter_abandon(cpu->pt.cutter))
				error(1, ENOMEM, "cannot start again");
			cpu->pt.aux_tail = offset;
			cpu->lane.stretch.note.start_ns *= !!offset;
			put_round(cpu, offset, size, percent);
		}
		clock_ns = time_at(offset + size) + 1;
		taken -= seconds();
		if (drain_round(drain))
			error(1, 0, "the drain failed");
		taken += seconds();
	}
	return taken;
}

int main(int argc, char **argv)
{
	static const struct tracer_ops ops = { .now_ns = now_ns,
					       .before_round = collect_before_round,
					       .begin_round = collect_begin_round,
					       .end_stretch = collect_end_stretch,
					       .end_round = collect_end_round };
	static const struct drain_sink sink = { take_stretch };
	static struct tracer tracer = { &ops };
	static struct drain drain = { &tracer };
	struct trace *trace;
	double taken = 0;

	if (argc != 4 || trace_open(&(struct trace_options){ .path = argv[1] }, &trace))
		error(2, 0, "usage: drain TRACE CPUS PERCENT");

	int cpus = atoi(argv[2]), percent = atoi(argv[3]);
	const struct trace_stream *longest = trace->streams.at;

	if (!longest)
		error(1, 0, "%s holds no trace", argv[1]);
	config = trace->pt;
	vec_for_each(stream, &trace->streams)
		longest = stream->size > longest->size ? stream : longest;
	vec_for_each(span, &longest->spans)
		if (vec_append(&bytes, span->bytes, span->size))
			error(1, ENOMEM, "cannot copy the trace");
	for (int i = 0; i < cpus; i++)
		if (vec_push(&drain.lanes, &cpu_new(&tracer, &sink)->lane))
			error(1, ENOMEM, "cannot add a CPU");
	for (int pass = 0; pass < PASSES; pass++)
		taken += run_pass(&drain, percent);

	double fed = (double)bytes.len * cpus * PASSES, share = 100.0 * kept_size / fed;

	if (share < percent * 0.8 || share > percent * 1.2 + 2)
		error(1, 0, "%.1f%% of the trace was cut out, not %d%%", share, percent);
	printf("%.0f\n", fed / taken / 1e6);
	return 0;
}
