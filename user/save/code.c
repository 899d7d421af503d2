// SPDX-License-Identifier: GPL-2.0-only
/* Hands the kernel's records to the parts that follow user and kernel code. */
#include "save/code.h"

int traced_code_apply(struct traced_code *code, const struct perf_event_header *record, u64 time_ns)
{
	switch (record->type) {
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		return processes_apply(&code->processes, record, time_ns);
	case PERF_RECORD_TEXT_POKE:
	case PERF_RECORD_KSYMBOL:
		return code->kernel ? kernel_code_apply(code->kernel, record, time_ns) : 0;
	case PERF_RECORD_LOST:
		code->maps_are_stale = true;
		return 0;
	default:
		return 0;
	}
}

int traced_code_save(struct traced_code *code, u32 pid, u64 start_ns, u64 end_ns)
{
	struct traced_process *process = processes_find(&code->processes, pid);

	return process ? user_code_save(&code->user, process, start_ns, end_ns, code->round + 1) :
			 0;
}

int traced_code_end_round(struct traced_code *code, u64 time_ns)
{
	bool stale = code->maps_are_stale;

	code->round++;
	code->maps_are_stale = false;
	return stale ? processes_read_again(&code->processes, time_ns) : 0;
}

void traced_code_fini(struct traced_code *code)
{
	user_code_fini(&code->user);
	processes_fini(&code->processes);
	kernel_code_free(code->kernel);
}
