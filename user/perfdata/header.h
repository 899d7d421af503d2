/* SPDX-License-Identifier: GPL-2.0-only */
/* The records that stand in for the header of a piped file. Private to the reader. */
#pragma once

#include "perfdata/reader.h"

/* Takes in @record if it declares an event or a feature. Returns 0 or -ENOMEM. */
int perf_header_add(struct perf_reader *reader, const struct perf_record *record);
