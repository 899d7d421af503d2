// SPDX-License-Identifier: GPL-2.0-only
/* The sampler as a tracer. Its timer is in bpf/timer.h, and its samples come as copied stacks. */
#include "sampler/sampler.h"

#include <stdio.h>

#include "attach/checks.h"
#include "attach/programs.h"
#include "base/clock.h"
#include "sampler/samples.h"
#include "save/code.h"

#define MARKS_SIZE (2 << 20)
#define STACKS_SIZE (8 << 20)
/* Each mark of a context switch stands for a far larger stack. */
#define WAKEUP_SIZE (32 << 10)

struct sampler {
	struct tracer tracer;
	u32 rate_hz, period_ns;
	struct tracer_demands demands;
	struct programs *programs;
};

static int configure(struct tracer *tracer, const struct tracer_demands *demands,
		     struct settings *settings)
{
	struct sampler *sampler = (struct sampler *)tracer;

	sampler->demands = *demands;
	settings->gate = GATE_TIMER;
	settings->period_ns = sampler->period_ns;
	snprintf(tracer->description, sizeof(tracer->description), "tracer samples, at %u Hz%s",
		 sampler->rate_hz,
		 machine_is_emulated() ? "; an emulated machine, so times are not a real CPU's" :
					 "");
	tracer->loss_hint = "lower --rate, or trace less with a predicate or --every";
	tracer->marks_size = MARKS_SIZE;
	tracer->wakeup_size = WAKEUP_SIZE;
	tracer->stacks_size = STACKS_SIZE;
	tracer->uses_monotonic_clock = true;
	return 0;
}

static void sampler_free(struct tracer *tracer)
{
	free(tracer);
}

static int open_cpu(struct tracer *tracer, struct programs *programs, int cpu,
		    struct cpu_trace **out)
{
	((struct sampler *)tracer)->programs = programs;
	*out = malloc(sizeof(**out));
	if (!*out)
		return -ENOMEM;
	**out = (struct cpu_trace){ tracer, cpu, -1 };
	return 0;
}

static void close_cpu(struct cpu_trace *trace)
{
	free(trace);
}

static u64 now_ns(const struct tracer *tracer)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static int take_stack(struct cpu_trace *trace, struct stretch *stretch,
		      const struct stack_record *record)
{
	const struct tracer_demands *demands = &((struct sampler *)trace->tracer)->demands;

	return samples_add(stretch, record, demands->unwinder, demands->code->kernel_names);
}

static int end_round(struct cpu_trace *trace, struct stretch *stretch, u64 time_ns)
{
	if (trace->stalled || trace->lost_marks)
		programs_sync(((struct sampler *)trace->tracer)->programs, trace->cpu);
	return 0;
}

static void describe(const struct tracer *tracer, struct capture_origin *origin)
{
	origin->start.period_ns = ((const struct sampler *)tracer)->period_ns;
	origin->attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW,
	};
}

static s64 save(struct tracer *tracer, struct notes *notes, struct kept_window *window)
{
	const struct sampler *sampler = (struct sampler *)tracer;

	return samples_save(window, sampler->period_ns, notes, sampler->demands.code);
}

int sampler_new(u32 rate_hz, struct tracer **out)
{
	static const struct tracer_ops ops = {
		.configure = configure,
		.free = sampler_free,
		.open_cpu = open_cpu,
		.close_cpu = close_cpu,
		.now_ns = now_ns,
		.take_stack = take_stack,
		.end_round = end_round,
		.describe = describe,
		.save = save,
	};
	struct sampler *sampler = malloc(sizeof(*sampler));

	if (!sampler)
		return -ENOMEM;
	rate_hz = rate_hz ?: SAMPLER_RATE_DEFAULT;
	*sampler = (struct sampler){ { &ops }, rate_hz, 1000000000 / rate_hz };
	*out = &sampler->tracer;
	return 0;
}
