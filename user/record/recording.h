/* SPDX-License-Identifier: GPL-2.0-only */
/* Everything that the recording of one plan holds, and the order of its setup and teardown. */
#pragma once

#include "attach/demands.h"
#include "record/cpus.h"
#include "record/doorbell.h"
#include "record/guard.h"
#include "record/keeper.h"
#include "record/options.h"
#include "record/rouser.h"

struct recording {
	const struct record_options *options;
	struct target *target;
	bool kernel; /* is traced too */
	struct demands demands;
	struct tracefs *tracefs;
	struct journal *journal;
	bool restore_printk; /* loading the programs may have switched a trace event on */
	struct programs *programs;
	struct probes probes;
	struct return_probes returns;
	struct guard *guard; /* once it runs */
	struct rouser *rouser; /* the same, if wakers are seen */
	int control_fd;
	struct traced_code code;
	struct unwinder unwinder;
	struct look_back look_back;
	struct waits waits;
	struct keeper keeper;
	struct doorbell doorbell;
	struct cpus cpus;
};

/* Attaches everything, with the programs still idle. Reports its errors. */
int recording_new(struct journal *journal, struct target *target, struct tracefs *tracefs,
		  struct recording **out);
void recording_free(struct recording *recording);
DEFINE_AUTO(recording_free)
