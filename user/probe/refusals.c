// SPDX-License-Identifier: GPL-2.0-only
/* The places in the kernel where a probe must not switch the trace. */
#include <stdio.h>

#include "probe/kernel.h"
#include "probe/name.h"

#define IN_PERF "it is part of the perf core or the trace driver, which a probe would re-enter"
#define IN_PROBES "it is part of the machinery that runs probes"
#define UNDER_PERF "the perf core and the trace driver call it, so a probe would re-enter them"
#define IN_SWITCH "it runs in the middle of a context switch, when no thread owns the trace"

struct refusal {
	const char *patterns; /* globs, with a space after each */
	const char *reason;
};

static const struct refusal refused_functions[] = {
	{ "pt_* __pt_* topa_* intel_pt_* intel_pmu_* __intel_pmu_* intel_bts_* x86_pmu_* x86_perf_* "
	  "handle_pmi_common perf_* _perf_* __perf_* event_sched_* group_sched_* ctx_sched_* "
	  "__pmu_ctx_sched_* ctx_resched merge_sched_in visit_groups_merge event_function* "
	  "remote_function rb_alloc_aux rb_free_aux __rb_free_aux ring_buffer_* ",
	  IN_PERF },
	{ "bpf_* __bpf_* ____bpf_* trace_call_bpf htab_* __htab_* *kprobe* *kretprobe* *rethook* "
	  "*ftrace* *fprobe* uprobe_dispatcher uprobe_perf_func __uprobe_perf_func trace_event_* "
	  "__traceiter_* copy_from_kernel_nofault* copy_from_user_nofault ",
	  IN_PROBES },
	{ "_raw_spin_* _raw_read_* _raw_write_* *queued_spin_lock* __rcu_read_* rcu_is_watching "
	  "*_msr *_msr_safe *irq_work* *nmi_* *_nmi sched_clock* native_sched_clock* local_clock* "
	  "native_apic_* preempt_count_* ",
	  UNDER_PERF },
	{ "__switch_to* finish_task_switch switch_mm_irqs_off enter_lazy_tlb ", IN_SWITCH },
};

static const struct refusal refused_tracepoints[] = {
	{ "bpf_trace:* ftrace:* ptsnap*:* ", IN_PROBES },
	{ "msr:* nmi:* lock:* preemptirq:* irq_vectors:irq_work_* ", UNDER_PERF },
};

static const char *refusal_of(const struct refusal *refusals, size_t len, const char *name)
{
	for (size_t i = 0; i < len; i++) {
		for (const char *at = refusals[i].patterns; *at; at = strchr(at, ' ') + 1) {
			char pattern[64];

			*(char *)mempcpy(pattern, at, strcspn(at, " ")) = '\0';
			if (glob_matches(pattern, name))
				return refusals[i].reason;
		}
	}
	return NULL;
}

const char *kernel_function_refusal(const struct kernel_function *function)
{
	char name[512];

	if (!strcmp(function->module, "ptsnap") || !strcmp(function->module, "bpf"))
		return IN_PROBES;
	*(char *)mempcpy(name, function->name, MIN(strcspn(function->name, "."), 511)) = '\0';
	return refusal_of(refused_functions, ARRAY_SIZE(refused_functions), name);
}

const char *tracepoint_refusal(const char *group, const char *name)
{
	char full[512];

	snprintf(full, sizeof(full), "%s:%s", group, name);
	return refusal_of(refused_tracepoints, ARRAY_SIZE(refused_tracepoints), full);
}
