/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a function's entry in DWARF. Only the compilation units asked for are read. */
#pragma once

#include "probe/site.h"
#include "symbols/dwarf.h"

/* Finds the function that starts at @entry. */
bool debug_find_function(struct place entry, Dwarf_Die *function);
