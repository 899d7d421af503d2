/* SPDX-License-Identifier: GPL-2.0-only */
/* A DWARF package: the .dwp file that holds the functions of a program built with split DWARF. */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/image.h"

struct package;

/* Opens the package beside the file at @path, whose skeleton units are in @main; or gives NULL. */
struct package *package_open(const char *path, Dwarf *main);
void package_free(struct package *package);

/* Finds the split unit of @skeleton. It stays valid until the next call. */
bool package_find_unit(struct package *package, Dwarf_Die *skeleton, Dwarf_Die *out);
/* dwarf_haspc() for a @die of that unit. */
bool package_has_pc(const struct package *package, Dwarf_Die *die, u64 vaddr);
