/* SPDX-License-Identifier: GPL-2.0-only */
/* Saves the parts of an ELF file that decoding needs: code, symbols and unwind tables. */
#pragma once

#include "save/notes.h"

/*
 * Saves the file at @path under @name, with the symbols of its separate debug file, which is looked
 * for in the root of process @pid. Returns the image's id, or 0 if it is no ELF file.
 */
u32 elf_parts_save(struct notes *notes, const char *path, const char *name, u32 pid);
