/* SPDX-License-Identifier: GPL-2.0-only */
/* An image's DWARF, from its own file or a separate one. Keep these to one thread at a time. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "symbols/image.h"

/* Opens it on first use; NULL if there is none. @may_download lets that ask debuginfod. */
Dwarf *image_dwarf(struct image *image, bool may_download);
/* The size of .debug_info once unpacked, perhaps estimated, without opening it. 0 if none. */
u64 image_dwarf_size(struct image *image, bool *is_compressed);

/* These need an image whose DWARF is open. */

/* Finds the compilation unit that holds @vaddr. */
bool image_dwarf_unit(const struct image *image, u64 vaddr, Dwarf_Die *unit);
/* What dwz has moved to another file, or NULL. */
Dwarf *image_shared_dwarf(const struct image *image);
/* Its .dwp file, or NULL. */
struct package *image_dwarf_package(const struct image *image);
/* The DIE whose children are the functions of @unit. With -gsplit-dwarf it is in a .dwo file. */
Dwarf_Die dwarf_unit_root(Dwarf_Die *unit);
