/* SPDX-License-Identifier: GPL-2.0-only */
/* A module's DWARF, from its own file or a separate one. Only the units asked for are read. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "probe/site.h"

/* Opens it on first use. NULL if there is none. */
Dwarf *debug_open(struct module *module);
/* The bytes of its entries as they are stored, without opening it. 0 if there are none. */
u64 debug_size(struct module *module, bool *is_compressed);
/* Finds the function that starts at @entry. */
bool debug_find_function(struct place entry, Dwarf_Die *function);
/* The root under which the functions of @unit are: with -gsplit-dwarf, that is in another file. */
Dwarf_Die debug_unit_root(Dwarf_Die *unit);
