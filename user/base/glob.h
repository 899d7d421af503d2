/* SPDX-License-Identifier: GPL-2.0-only */
/* Patterns in which only * and ? are special: fnmatch() would take a name's [] for a set. */
#pragma once

#include "base/base.h"

bool is_glob(const char *pattern);
bool glob_matches(const char *pattern, const char *text);
