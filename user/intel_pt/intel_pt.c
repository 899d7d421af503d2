// SPDX-License-Identifier: GPL-2.0-only
/* Joins the driver, the gates, the events and their rings into a tracer. */
#include "intel_pt/intel_pt.h"

#include <stdio.h>

#include "attach/checks.h"
#include "attach/tracefs.h"
#include "base/diag.h"
#include "intel_pt/collect.h"
#include "intel_pt/replay.h"
#include "pt/cut.h"

/* The ring of stacks carries only the callers of windows. */
#define STACKS_SIZE (4 << 20)
#define THREAD_EVENTS_MAX 256

struct pt_tracer {
	struct tracer tracer;
	struct pt_pmu pmu;
	int gate;
	struct pt_event_options events;
	struct traced_code *code;
	struct replay *replay; /* made for the first window, when the clock is known */
};

static int count_thread(void *count, pid_t tid)
{
	++*(size_t *)count;
	return 0;
}

/* Tracing only the target's threads takes an event for each of them on each CPU. */
static bool has_few_threads(const struct target *target)
{
	size_t threads = 0;

	return target->scope == SCOPE_PROCESSES &&
	       !target_each_thread(target, count_thread, &threads) &&
	       (threads == 1 || threads * sysconf(_SC_NPROCESSORS_ONLN) <= THREAD_EVENTS_MAX);
}

static int configure(struct tracer *tracer, const struct tracer_demands *demands,
		     struct settings *settings)
{
	struct pt_tracer *pt = (struct pt_tracer *)tracer;
	struct pt_event_options *events = &pt->events;

	int wanted = pt->gate;

	pt->gate = gate_choose(&pt->pmu, wanted, demands->windows_use_tracepoints);
	if (pt->gate < 0)
		return pt->gate;
	if (wanted == GATE_BEST && pt->gate != GATE_KFUNC)
		snprintf(tracer->fallback, sizeof(tracer->fallback), "the kfunc gate needs %s",
			 gate_obstacle(&pt->pmu, GATE_KFUNC, false));
	if (wanted == GATE_BEST && pt->gate == GATE_ALWAYS)
		snprintf(
			strchr(tracer->fallback, '\0'), sizeof(tracer->fallback) / 2,
			"; aux-action needs %s",
			gate_obstacle(&pt->pmu, GATE_AUX_ACTION, demands->windows_use_tracepoints));
	if (settings->looks_back && !pt->pmu.has_fine_time)
		return fail(-ENOTSUP, "looking back with PT needs cycle-accurate trace (Skylake or "
				      "later); use --tracer=samples");
	settings->gate = pt->gate;
	settings->freezes = settings->looks_back;
	snprintf(settings->resume_token, sizeof(settings->resume_token), "ptsnap %d on", getpid());
	snprintf(settings->pause_token, sizeof(settings->pause_token), "ptsnap %d off", getpid());

	pt->code = demands->code;
	events->target = demands->target;
	events->kernel = demands->kernel;
	events->aux_size = events->aux_size ?: pt_default_aux_size(&pt->pmu, settings->looks_back);
	events->traces_threads = pt->gate == GATE_ALWAYS && has_few_threads(demands->target);
	if (pt->gate == GATE_AUX_ACTION)
		events->token_event = tracefs_event_id(demands->tracefs, PRINTK_EVENT);
	pt_pmu_configure(&pt->pmu, pt->gate != GATE_KFUNC || settings->looks_back,
			 pt->gate == GATE_ALWAYS || settings->looks_back, events->aux_size);

	snprintf(tracer->description, sizeof(tracer->description), "tracer pt, gate %s%s",
		 gate_name(pt->gate),
		 machine_is_emulated() ? "; emulated PT, so times are not a real CPU's" : "");
	tracer->loss_hint = "raise --aux-size, or trace less with a predicate or --every";
	tracer->marks_size = pt_records_size(events->aux_size);
	tracer->wakeup_size = tracer->marks_size / 4;
	tracer->stacks_size = STACKS_SIZE;
	tracer->needs_code = tracer->fails_after_suspend = true;
	return 0;
}

static void close_cpu(struct cpu_trace *trace)
{
	collect_end_recall(trace);
	pt_events_fini(&((struct pt_cpu *)trace)->events);
	free(trace);
}

static u64 now_ns(const struct tracer *tracer)
{
	return pt_tsc_to_ns(&((const struct pt_tracer *)tracer)->pmu.pt, pt_pmu_now_ticks());
}

static int open_cpu(struct tracer *tracer, struct programs *programs, int number,
		    struct cpu_trace **out)
{
	struct pt_tracer *pt = (struct pt_tracer *)tracer;
	struct pt_cpu *cpu = calloc(1, sizeof(*cpu));

	if (!cpu)
		return -ENOMEM;
	pt->events.programs = programs;
	cpu->mode = pt->gate == GATE_KFUNC ? COLLECT_BY_MARKS : COLLECT_BY_TIME;
	cpu->stamps_stretches = pt->gate != GATE_ALWAYS || pt->events.traces_threads;
	if (programs->settings.looks_back)
		cpu->mode = COLLECT_LOOKING_BACK;

	int err = pt_events_init(&cpu->events, &pt->events, number);

	if (!err && cpu->mode == COLLECT_BY_TIME)
		err = pt_cutter_new(&pt->pmu.pt, &cpu->cutter);
	cpu->trace = (struct cpu_trace){ tracer, number, cpu->events.trace_fd };
	/* At first, enabling waits for a round, or the ring would fill while probes are set. */
	cpu->awaits_start = programs->shared->phase == PHASE_WAITING;
	if (!err && !cpu->awaits_start)
		pt_events_enable(&cpu->events, true);
	cpu->opened_ns = now_ns(tracer);
	if (err)
		close_cpu(&cpu->trace);
	else
		*out = &cpu->trace;
	return err;
}

static void describe(const struct tracer *tracer, struct capture_origin *origin)
{
	const struct pt_tracer *pt = (const struct pt_tracer *)tracer;

	pt_pmu_describe(&pt->pmu, origin);
	snprintf(origin->start.gate, sizeof(origin->start.gate), "%s", gate_name(pt->gate));
}

static s64 save(struct tracer *tracer, struct notes *notes, struct kept_window *window)
{
	struct pt_tracer *pt = (struct pt_tracer *)tracer;
	u64 reference_tsc = pt_pmu_now_ticks();
	struct pt_config config = pt->pmu.pt;
	size_t offset = 0;

	config.reference_tsc = reference_tsc;

	int err = pt->replay ? 0 : replay_new(&config, pt->code, &pt->replay);

	err = err ?: replay_window(pt->replay, window);
	if (err)
		return err;
	for (size_t i = 0; i < window->stretches_len; i++) {
		size_t size = window->stretches[i].size;

		if (size)
			notes_aux_trace(notes, &window->note, reference_tsc, window->bytes + offset,
					size);
		offset += size;
	}
	return offset;
}

static void pt_tracer_free(struct tracer *tracer)
{
	replay_free(((struct pt_tracer *)tracer)->replay);
	free(tracer);
}

static const struct tracer_ops ops = {
	.configure = configure,
	.free = pt_tracer_free,
	.open_cpu = open_cpu,
	.close_cpu = close_cpu,
	.now_ns = now_ns,
	.before_round = collect_before_round,
	.begin_round = collect_begin_round,
	.end_stretch = collect_end_stretch,
	.end_round = collect_end_round,
	.recall = collect_recall,
	.last_ran = collect_last_ran,
	.end_recall = collect_end_recall,
	.describe = describe,
	.save = save,
};

int pt_tracer_new(const struct pt_pmu *pmu, int gate, size_t aux_size, struct tracer **out)
{
	struct pt_tracer *pt = malloc(sizeof(*pt));

	if (!pt)
		return -ENOMEM;
	*pt = (struct pt_tracer){ { &ops }, *pmu, gate, { &pt->pmu, .aux_size = aux_size } };
	*out = &pt->tracer;
	return 0;
}
