/* SPDX-License-Identifier: GPL-2.0-only */
/* The arguments of `ptsnap record`. */
#pragma once

#include "cli/views.h"
#include "record/recorder.h"
#include "script/flags.h"
#include "text/live.h"

enum tracer_choice { TRACER_AUTO, TRACER_PT, TRACER_SAMPLES };

struct record_args {
	struct window_flags windows;
	struct target_options target;
	struct record_options record;
	enum tracer_choice tracer;
	u32 rate_hz; /* or 0 */
	int gate; /* or GATE_BEST */
	size_t aux_size; /* a power of two, or 0 */
	struct questions questions;
	struct live_options live;
	bool dry_run, no_wakers;
	int ready_fd;
};

/* Bad usage ends the process, as argp does. */
void record_args_parse(int argc, char **argv, struct record_args *args);
void record_args_fini(struct record_args *args);
