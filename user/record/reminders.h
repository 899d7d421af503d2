/* SPDX-License-Identifier: GPL-2.0-only */
/* Ends the windows that BPF cannot: ticks reach only running threads, and no holder exits. */
#pragma once

#include "attach/programs.h"
#include "drain/windows.h"
#include "maps/processes.h"

void reminders_send(struct windows *windows, struct programs *programs,
		    const struct processes *processes, u64 now_ns);
