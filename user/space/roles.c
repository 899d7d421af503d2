// SPDX-License-Identifier: GPL-2.0-only
/* The functions that call stacks must treat specially, by name. */
#include "space/object.h"

#define THUNK (ROLE_HIDDEN | ROLE_RETPOLINE)
#define DEAD_END (THUNK | ROLE_NEVER_RETURNS)

/* A name that ends with `*` is a prefix. */
static const struct {
	const char *name;
	u32 roles;
} known[] = {
	{ "__x86_indirect_*", THUNK },
	{ "__x86_return_thunk*", THUNK },
	{ "__llvm_retpoline_*", THUNK },
	{ "__llvm_external_retpoline_*", THUNK },
	{ "retbleed_return_thunk", THUNK },
	{ "srso_return_thunk", THUNK },
	{ "srso_safe_ret", DEAD_END },
	{ "srso_alias_return_thunk", THUNK },
	{ "srso_alias_safe_ret", DEAD_END },
	{ "its_return_thunk", THUNK },
	{ "call_depth_return_thunk", DEAD_END },
	{ "__x86_return_skl", DEAD_END },
	{ "runtime.retpoline*", THUNK },

	{ "__x86.get_pc_thunk.*", ROLE_HIDDEN },
	{ "_dl_runtime_resolve*", ROLE_HIDDEN },
	{ "__SCT__*", ROLE_HIDDEN }, /* the kernel's static calls */
	{ "__pfx_*", ROLE_HIDDEN }, /* before a kernel function, where mitigations put code */
	{ "__cfi_*", ROLE_HIDDEN },
	{ "_ZTh*", ROLE_HIDDEN }, /* C++ thunks, which adjust `this` */
	{ "_ZTv*", ROLE_HIDDEN },

	/* Labels inside the kernel's entry code. */
	{ "entry_SYSCALL_64_*", ROLE_HIDDEN },
	{ "entry_SYSRETQ_*", ROLE_HIDDEN },
	{ "syscall_return_via_sysret", ROLE_HIDDEN },
	{ "asm_fred_exit_*", ROLE_HIDDEN },
	{ "error_return", ROLE_HIDDEN },
	{ "common_interrupt_return", ROLE_HIDDEN },
	{ "swapgs_restore_regs_and_return_to_usermode", ROLE_HIDDEN },
	{ "restore_regs_and_return_to_kernel", ROLE_HIDDEN },
	{ "early_xen_iret_patch", ROLE_HIDDEN },
	{ "native_iret", ROLE_HIDDEN },
	{ "native_irq_return_iret", ROLE_HIDDEN },

	{ "setjmp", ROLE_SETJMP },
	{ "_setjmp", ROLE_SETJMP },
	{ "sigsetjmp", ROLE_SETJMP },
	{ "__sigsetjmp", ROLE_SETJMP },
	{ "getcontext", ROLE_SETJMP },

	{ "swapcontext", ROLE_SWITCHER },
	{ "setcontext", ROLE_SWITCHER },
	{ "jump_fcontext", ROLE_SWITCHER }, /* Boost.Context */
	{ "ontop_fcontext", ROLE_SWITCHER },
	{ "gogo", ROLE_SWITCHER },
	{ "runtime.gogo", ROLE_SWITCHER },
	{ "runtime.gogo.abi0", ROLE_SWITCHER },

	{ "__switch_to", ROLE_SWITCH_TO },

	/* Every layer between probed code and a BPF program, and the recorder's own events. */
	{ "kprobe_int3_handler", ROLE_PROBE },
	{ "kprobe_ftrace_handler", ROLE_PROBE },
	{ "kprobe_dispatcher", ROLE_PROBE },
	{ "kprobe_perf_func", ROLE_PROBE },
	{ "aggr_pre_handler", ROLE_PROBE },
	{ "opt_pre_handler", ROLE_PROBE },
	{ "optimized_callback", ROLE_PROBE },
	{ "kprobe_optinsn_page", ROLE_PROBE },
	{ "ftrace_call*", ROLE_PROBE },
	{ "ftrace_regs_call*", ROLE_PROBE },
	{ "ftrace_ops_list_func", ROLE_PROBE },
	{ "ftrace_trampoline", ROLE_PROBE },
	{ "arch_ftrace_ops_list_func", ROLE_PROBE },
	{ "ftrace_ops_assist_func", ROLE_PROBE },
	{ "arch_rethook_trampoline*", ROLE_PROBE },
	{ "rethook_trampoline_handler", ROLE_PROBE },
	{ "fprobe_*", ROLE_PROBE },
	{ "kprobe_multi_link_*", ROLE_PROBE },
	{ "ftrace_graph_func", ROLE_PROBE },
	{ "return_to_handler", ROLE_PROBE },
	{ "ftrace_return_to_handler", ROLE_PROBE },
	{ "kretprobe_*", ROLE_PROBE },
	{ "pre_handler_kretprobe", ROLE_PROBE },
	{ "uprobe_notify_resume", ROLE_PROBE },
	{ "__traceiter_*", ROLE_PROBE },
	{ "__bpf_trace_*", ROLE_PROBE },
	{ "bpf_trace_run*", ROLE_PROBE },
	{ "perf_trace_*", ROLE_PROBE },
	{ "perf_syscall_enter", ROLE_PROBE },
	{ "perf_syscall_exit", ROLE_PROBE },
	{ "perf_call_bpf_*", ROLE_PROBE },
	{ "trace_call_bpf*", ROLE_PROBE },
	{ "__bpf_prog_test_run_raw_tp", ROLE_PROBE },
	{ "perf_swevent_hrtimer", ROLE_PROBE },
	{ "__perf_event_overflow", ROLE_PROBE },
	{ "bpf_overflow_handler", ROLE_PROBE },
	{ "bpf_timer_cb", ROLE_PROBE },
	{ "bpf_ringbuf_notify", ROLE_PROBE },
	{ "__perf_event_task_sched_*", ROLE_PROBE },
	{ "intel_pt_interrupt", ROLE_PROBE },

	/* Ftrace's handlers. A tracepoint with only one calls it without a __traceiter_. */
	{ "trace_event_raw_event_*", ROLE_PROBE },
	{ "ftrace_syscall_*", ROLE_PROBE },
	{ "probe_sched_*", ROLE_PROBE },
	{ "event_filter_pid_sched_*", ROLE_PROBE },
	{ "ftrace_filter_pid_sched_switch_probe", ROLE_PROBE },
	{ "ftrace_graph_probe_sched_switch", ROLE_PROBE },
};

u32 function_roles(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (*name != *known[i].name)
			continue;

		size_t len = strcspn(known[i].name, "*");
		if (!strncmp(name, known[i].name, len) &&
		    (known[i].name[len] || !name[len] || name[len] == '@'))
			return known[i].roles;
	}
	return 0;
}
