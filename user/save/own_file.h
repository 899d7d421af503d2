/* SPDX-License-Identifier: GPL-2.0-only */
/* Which files a recording may replace or delete: never one that a recorder still writes. */
#pragma once

#include "base/base.h"

/* Whether @path is empty, or a capture without windows. */
bool own_file_is_worthless(const char *path);
/* Whether @path is a capture of the series @id, and no symbolic link. */
bool own_file_is_of_series(const char *path, u64 id);
