// SPDX-License-Identifier: GPL-2.0-only
/* The functions that call stacks must treat specially, by name. */
#include "input/module.h"

#define THUNK (ROLE_HIDDEN | ROLE_RETPOLINE)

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
	{ "srso_safe_ret", THUNK },
	{ "srso_alias_return_thunk", THUNK },
	{ "srso_alias_safe_ret", THUNK },
	{ "its_return_thunk", THUNK },
	{ "call_depth_return_thunk", THUNK },
	{ "runtime.retpoline*", THUNK },

	{ "__x86.get_pc_thunk.*", ROLE_HIDDEN },
	{ "_dl_runtime_resolve*", ROLE_HIDDEN },
	{ "__SCT__*", ROLE_HIDDEN }, /* the kernel's static calls */
	{ "_ZTh*", ROLE_HIDDEN }, /* C++ thunks, which adjust `this` */
	{ "_ZTv*", ROLE_HIDDEN },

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

	{ "kprobe_int3_handler", ROLE_PROBE },
	{ "kprobe_ftrace_handler", ROLE_PROBE },
	{ "optimized_callback", ROLE_PROBE },
	{ "ftrace_caller", ROLE_PROBE },
	{ "ftrace_regs_caller", ROLE_PROBE },
	{ "ftrace_trampoline", ROLE_PROBE },
	{ "arch_rethook_trampoline_callback", ROLE_PROBE },
	{ "uprobe_notify_resume", ROLE_PROBE },
	{ "__traceiter_*", ROLE_PROBE },
	{ "__bpf_trace_*", ROLE_PROBE },
	{ "perf_trace_*", ROLE_PROBE },
	{ "perf_syscall_enter", ROLE_PROBE },
	{ "perf_syscall_exit", ROLE_PROBE },
	{ "trace_call_bpf", ROLE_PROBE },
};

u32 function_roles(const char *name, bool hides_probes)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (*name != *known[i].name)
			continue;

		size_t len = strcspn(known[i].name, "*");
		if (!strncmp(name, known[i].name, len) &&
		    (known[i].name[len] || !name[len] || name[len] == '@'))
			return known[i].roles & ~(hides_probes ? 0 : ROLE_PROBE);
	}
	return 0;
}
