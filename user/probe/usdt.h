/* SPDX-License-Identifier: GPL-2.0-only */
/* The static probes that <sys/sdt.h> leaves in a file. */
#pragma once

#include "probe/binary.h"

/* The strings live as long as the binary. */
struct usdt_note {
	const char *provider, *name;
	const char *arguments; /* as "-4@%edi 8@16(%rbp)" */
	u64 vaddr, semaphore_vaddr;
};

/* Gives each probe in turn. @cursor starts at 0. */
bool usdt_next(const struct binary *binary, size_t *cursor, struct usdt_note *out);
