/* SPDX-License-Identifier: GPL-2.0-only */
/* What a uprobe's traps cost on this machine, which varies tenfold from one to another. */
#pragma once

#include "base/base.h"
#include "rules.h"

/* Times uprobes on code of our own, in the calling thread. Gives -errno silently. */
int prices_measure(u32 price_ns[PRICES]);
