// SPDX-License-Identifier: GPL-2.0-only
/* Hands the kernel's records to the parts that follow user and kernel code. */
#include "save/code.h"

void traced_code_init(struct traced_code *code, struct notes *notes, bool needs_code)
{
	code->user = (struct user_code){ notes, &code->files, &code->processes, needs_code, { 1 } };
}

int traced_code_add_kernel(struct traced_code *code, u64 time_ns)
{
	int err = kernel_names_new(code->user.notes, time_ns, &code->kernel_names);

	if (err || !code->user.needs_code)
		return err;
	return kernel_code_new(code->user.notes, code->kernel_names, time_ns, &code->kernel);
}

int traced_code_apply(struct traced_code *code, const struct perf_event_header *record, u64 time_ns)
{
	switch (record->type) {
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
		return processes_apply(&code->processes, record, time_ns);
	case PERF_RECORD_TEXT_POKE:
	case PERF_RECORD_KSYMBOL:
		if (code->kernel_names && record->type == PERF_RECORD_KSYMBOL)
			kernel_names_doubt(code->kernel_names, true);
		return code->kernel ? kernel_code_apply(code->kernel, record, time_ns) : 0;
	case PERF_RECORD_LOST:
		code->maps_are_stale = true;
		return 0;
	default:
		return 0;
	}
}

void traced_code_begin_window(struct traced_code *code, const struct note_window *window,
			      u64 now_ns, volatile u32 *hold)
{
	code->user.reading = (struct reading){ code->user.reading.round, now_ns, window, hold };
}

int traced_code_name(struct traced_code *code, u32 pid, u64 time_ns, u64 vaddr)
{
	struct traced_process *process = processes_find(&code->processes, pid);

	if (is_kernel_vaddr(vaddr))
		return code->kernel_names ? kernel_names_need(code->kernel_names, vaddr) : 0;
	return process ? user_code_name(&code->user, process, time_ns, vaddr) : 0;
}

int traced_code_finish(struct traced_code *code, u32 pid, u64 time_ns, const u64 *callers,
		       size_t callers_len)
{
	struct traced_process *process = processes_find(&code->processes, pid);
	int err = 0;

	for (size_t i = 0; !err && i < callers_len; i++)
		err = traced_code_name(code, pid, time_ns, callers[i] - 1);
	if (!err && process)
		err = user_code_finish_window(&code->user, process);
	if (code->kernel_names)
		kernel_names_save(code->kernel_names);
	return err;
}

int traced_code_finish_window(struct traced_code *code, const struct kept_window *window)
{
	const struct note_window *note = &window->note;

	return traced_code_name(code, note->pid, note->trigger_ns, note->probe_vaddr) ?:
		       traced_code_finish(code, note->pid, note->trigger_ns, window->callers,
					  note->callers_len);
}

int traced_code_end_round(struct traced_code *code, u64 time_ns)
{
	bool stale = code->maps_are_stale;

	if (code->kernel_names)
		kernel_names_doubt(code->kernel_names, false);
	code->user.reading.round++;
	code->maps_are_stale = false;
	return stale ? processes_read_again(&code->processes, time_ns) : 0;
}

void traced_code_restart(struct traced_code *code)
{
	user_code_restart(&code->user);
	if (code->kernel_names)
		kernel_names_restart(code->kernel_names);
	if (code->kernel)
		kernel_code_restart(code->kernel);
}

void traced_code_fini(struct traced_code *code)
{
	user_code_fini(&code->user);
	processes_fini(&code->processes);
	code_files_fini(&code->files);
	kernel_names_free(code->kernel_names);
	kernel_code_free(code->kernel);
}
