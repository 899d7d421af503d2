/* SPDX-License-Identifier: GPL-2.0-only */
/* A DWARF package: the .dwp file that holds the functions of a program built with split DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "base/vec.h"
#include "symbols/image.h"

struct package;

struct code_range {
	u64 start, end;
};

typedef VEC(struct code_range) code_range_vec;

/* The linker moves the ranges of the code that it drops to 0 or 1. */
static inline bool code_range_is_live(struct code_range range)
{
	return range.start > 1 && range.start < range.end;
}

/* Opens the package beside the file at @path, whose skeleton units are in @main; or gives NULL. */
struct package *package_open(const char *path, Dwarf *main);
void package_free(struct package *package);

/* Finds the split unit of @skeleton. It stays valid until the next call. */
bool package_find_unit(struct package *package, Dwarf_Die *skeleton, Dwarf_Die *out);
/* Appends the ranges of a @die of that unit. Returns 0 or -ENOMEM. */
int package_ranges(const struct package *package, Dwarf_Die *die, code_range_vec *ranges);
