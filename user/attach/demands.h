/* SPDX-License-Identifier: GPL-2.0-only */
/* What a plan asks of the BPF programs and of the recorder, beyond its rules. */
#pragma once

#include "attach/programs.h"
#include "probe/plan.h"

struct demands {
	struct settings settings; /* but for the scope, and the tracer's part */
	struct program_needs programs;
	bool windows_use_tracepoints;
	u32 probed_windows; /* a bit for each that a uprobe, kprobe or tracepoint bears on */
	bool has_actions;
	bool has_manual;
	u32 manual_closes; /* a bit for each window that `ptsnap mark close` ends */
	u64 tick_ns; /* 0 if the deadlines are so far off that the recorder can watch them */
};

int demands_of(const struct plan *plan, struct demands *demands);
