/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the runs of a capture that is being written: its parts that hold nothing but windows. */
#pragma once

#include "base/vec.h"
#include "perfdata/capture_format.h"

/* A zeroed one is ready for a new file. */
struct run_finder {
	VEC(struct note_run) runs;
	struct note_run open;
	bool is_unbroken; /* no other record has come since the last window */
	bool has_replaced; /* numbers will change, so no run is of use */
};

/* Says that @window, with its number, is complete, and the file is now @file_size long. */
void run_finder_add(struct run_finder *finder, const struct note_window *window, u64 file_size);
/* Completes `runs`. */
void run_finder_finish(struct run_finder *finder);
void run_finder_fini(struct run_finder *finder);
