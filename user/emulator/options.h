/* SPDX-License-Identifier: GPL-2.0-only */
/* The emulator's options: which CPU it imitates, and its habits, or choices left to silicon. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A "period" is a mean number of traced blocks between two occurrences; 0 is never. */
struct habits {
	uint64_t seed;
	uint64_t long_tnt;
	uint64_t deferred_tip;
	uint64_t psb_on_enable;
	uint64_t short_psb_ip; /* the first IP after a PSB is compressed against 0 */
	uint64_t pad_period;
	uint64_t cbr_period;
	uint64_t overflow_period;
	uint64_t overflow_at; /* an address that starts a block */
	uint64_t overflow_length; /* in blocks */
	uint64_t pmi_delay; /* in blocks */
};

/* Fixed at boot, when the guest reads it. */
struct machine {
	uint64_t tsc_khz;
	bool is_first_generation; /* no timing but TSC, no filters, one output region at a time */
	bool has_recent_packets; /* PTWRITE, power events and event trace */
	const char *host_root; /* where the guest's / is in QEMU's file system */
	const char *log_path;
};

extern struct machine machine;

/* Takes QEMU's NAME=VALUE arguments. Returns false after saying what is wrong. */
bool options_parse_boot(int count, char **arguments);

/*
 * Sets the habits to those at boot, changed by @settings. Returns NULL, or a message for g_free().
 * Each CPU takes them up when it next starts to trace.
 */
char *habits_change(char **settings);

/* Updates @habits and @generation if they are out of date, and returns whether they were. */
bool habits_refresh(struct habits *habits, unsigned int *generation);
