/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the vDSO, which is the same in every process of one width, and is in no file. */
#pragma once

#include "base/base.h"

/* Reads the @size bytes of the one that @pid has, or had before it exited, at @vaddr. */
bool vdso_read(u32 pid, u64 vaddr, void *bytes, size_t size);

static inline bool vdso_is_narrow(u64 vaddr)
{
	return vaddr <= UINT32_MAX;
}
