/* SPDX-License-Identifier: GPL-2.0-only */
/* Where perf keeps copies of the files that it has traced. */
#pragma once

#include <limits.h>

#include "base/base.h"

/* Writes the path of the build-id cache under @symfs or, if that is NULL, of the user's. */
bool build_id_cache_path(const char *symfs, char path[PATH_MAX]);
