// SPDX-License-Identifier: GPL-2.0-only
/*
 * Kfuncs that pause and resume a hardware trace event from BPF.
 *
 * The module keeps no reference to an event: the caller's PERF_EVENT_ARRAY map owns them, and
 * programs run under RCU. Each stretch from a resume to a pause starts at a synchronisation point
 * and is in the AUX ring as soon as the pause returns, so it can be decoded or dropped alone.
 */
#include <asm/msr.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#define LOCK_PATIENCE_US 100

/* These came in Linux 6.7 and 6.9. */
#ifndef __bpf_kfunc_start_defs
#define __bpf_kfunc_start_defs() \
	__diag_push();           \
	__diag_ignore_all("-Wmissing-prototypes", "kfuncs")
#define __bpf_kfunc_end_defs() __diag_pop()
#endif
#ifndef BTF_KFUNCS_START
#define BTF_KFUNCS_START BTF_SET8_START
#define BTF_KFUNCS_END BTF_SET8_END
#endif

/* All that is particular to one kind of trace hardware. */
struct tracer_ops {
	const char *pmu_name;
	/* Makes the next start emit a synchronisation point. Called while tracing is off. */
	void (*request_sync)(void);
};

/* Tracing starts with a PSB when PacketByteCnt is 0 (Intel SDM, "IA32_RTIT_STATUS MSR"). */
static void intel_pt_request_sync(void)
{
	wrmsr_safe(MSR_IA32_RTIT_STATUS, 0, 0);
}

static const struct tracer_ops tracer = {
	.pmu_name = "intel_pt",
	.request_sync = intel_pt_request_sync,
};

static DEFINE_PER_CPU(bool, in_gate);

/* From Linux 6.13 this also keeps the event quiet when the perf core restarts it. */
static void set_paused(struct perf_event *event, bool paused)
{
#ifdef PERF_EF_PAUSE
	WRITE_ONCE(event->hw.aux_paused, paused);
#endif
}

static bool is_running(const struct perf_event *event)
{
#ifdef PERF_EF_PAUSE
	if (event->hw.aux_paused)
		return false;
#endif
	return !(event->hw.state & PERF_HES_STOPPED);
}

static struct perf_event *event_of_this_cpu(struct bpf_map *map)
{
	struct bpf_array *array = container_of(map, struct bpf_array, map);
	unsigned int cpu = smp_processor_id();
	struct bpf_event_entry *entry;
	struct perf_event *event;

	if (map->map_type != BPF_MAP_TYPE_PERF_EVENT_ARRAY)
		return ERR_PTR(-EINVAL);
	entry = cpu < map->max_entries ? READ_ONCE(array->ptrs[cpu]) : NULL;
	if (!entry)
		return ERR_PTR(-ENOENT);

	event = entry->event;
	if (!(event->pmu->capabilities & PERF_PMU_CAP_ITRACE) ||
	    strcmp(event->pmu->name, tracer.pmu_name) != 0)
		return ERR_PTR(-EOPNOTSUPP);
	if (event->cpu != cpu || (event->attach_state & PERF_ATTACH_TASK))
		return ERR_PTR(-EINVAL);
	return event;
}

/*
 * The perf core holds this lock while it schedules events, and the driver is then in no state to
 * be called. Another CPU holds it only briefly; if it stays held, we have interrupted the holder.
 */
static bool inside_perf_core(const struct perf_event *event)
{
	for (int waited_us = 0; raw_spin_is_locked(&event->ctx->lock); waited_us++) {
		if (waited_us == LOCK_PATIENCE_US)
			return true;
		udelay(1);
	}
	return false;
}

static int set_tracing(struct perf_event *event, bool on)
{
	bool was_on = is_running(event);

	if (!on)
		set_paused(event, true);
	if (READ_ONCE(event->state) != PERF_EVENT_STATE_ACTIVE ||
	    READ_ONCE(event->oncpu) != smp_processor_id())
		return -ENODEV;
	if (on && was_on)
		return 0;

	if (!(event->hw.state & PERF_HES_STOPPED))
		event->pmu->stop(event, PERF_EF_UPDATE);
	if (!on)
		return 0;

	set_paused(event, false);
	tracer.request_sync();
	event->pmu->start(event, 0);
	return event->hw.state & PERF_HES_STOPPED ? -ENOSPC : 0;
}

/* Runs in any context. An NMI may have interrupted the driver, and nothing would show it. */
static int gate(struct bpf_map *map, bool on)
{
	struct perf_event *event;
	int err;

	if (in_nmi())
		return -EBUSY;

	guard(irqsave)();
	guard(rcu)();
	if (this_cpu_xchg(in_gate, true))
		return -EBUSY;

	event = event_of_this_cpu(map);
	if (IS_ERR(event))
		err = PTR_ERR(event);
	else if (inside_perf_core(event))
		err = -EBUSY;
	else
		err = set_tracing(event, on);

	this_cpu_write(in_gate, false);
	return err;
}

__bpf_kfunc_start_defs();

/**
 * bpf_ptsnap_resume() - start tracing on this CPU, unless it is on
 * @events__map: a PERF_EVENT_ARRAY that holds each CPU's trace event at that CPU's index
 *
 * Return: 0; -EINVAL for another kind of map, or an event that is not this CPU's; -ENOENT for no
 * event; -EOPNOTSUPP for an event of another PMU; -ENODEV for one that is not active; -ENOSPC if
 * its ring is full or unmapped; -EBUSY in an NMI, the perf core or one of these two functions.
 */
__bpf_kfunc int bpf_ptsnap_resume(struct bpf_map *events__map)
{
	return gate(events__map, true);
}

/**
 * bpf_ptsnap_pause() - stop tracing on this CPU, and publish what was traced
 * @events__map: as for bpf_ptsnap_resume()
 *
 * Return: as for bpf_ptsnap_resume().
 */
__bpf_kfunc int bpf_ptsnap_pause(struct bpf_map *events__map)
{
	return gate(events__map, false);
}

__bpf_kfunc_end_defs();

BTF_KFUNCS_START(ptsnap_kfuncs)
BTF_ID_FLAGS(func, bpf_ptsnap_resume)
BTF_ID_FLAGS(func, bpf_ptsnap_pause)
BTF_KFUNCS_END(ptsnap_kfuncs)

static const struct btf_kfunc_id_set ptsnap_kfunc_set = {
	.owner = THIS_MODULE,
	.set = &ptsnap_kfuncs,
};

static int __init ptsnap_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_UNSPEC, &ptsnap_kfunc_set);
}

/* The kfuncs go with the module's BTF, and a loaded program that calls them pins the module. */
static void __exit ptsnap_exit(void)
{
}

module_init(ptsnap_init);
module_exit(ptsnap_exit);
MODULE_DESCRIPTION("Pause and resume hardware tracing from BPF");
MODULE_LICENSE("GPL");
