/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows windows while they are being recorded. */
#pragma once

#include "base/base.h"

/*
 * Opens the capture at @path, which may still be growing, and prints the windows after number
 * @after to standard output, as `show` does. Returns the last number printed (@after if there was
 * none), or a negative errno. Any one thread may call it.
 */
s64 live_print(const char *path, u64 after, bool json);
