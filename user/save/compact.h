/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes a capture anew, without the windows that were replaced, or what only those needed. */
#pragma once

#include "save/user_code.h"

typedef VEC(u64) number_vec;

/*
 * Copies the flushed file @from_fd into @notes, which have just been restarted. Leaves out its
 * counts, and the windows in @dropped, which is sorted. If more windows will be saved, @code is
 * what saves them, and the code of its live processes is kept; else NULL. Returns 0 or -errno.
 */
int capture_compact(int from_fd, const number_vec *dropped, struct user_code *code,
		    struct notes *notes);
