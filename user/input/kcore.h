/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel's code and names. Its files cannot be mapped, so they are copied. */
#pragma once

#include "base/mapped.h"

/* These report nothing. Returns 0 or a negative errno. */
int kcore_read_live(u64 vaddr, u64 size, struct mapped *out);
int kallsyms_read_live(struct mapped *out);
