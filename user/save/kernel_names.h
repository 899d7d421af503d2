/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel's functions, and putting the names of those that ran in the capture. */
#pragma once

#include "save/notes.h"
#include "symbols/kernel.h"

struct kernel_names;

/* Reads /proc/kallsyms. Reports its errors. */
int kernel_names_new(struct notes *notes, u64 time_ns, struct kernel_names **out);
void kernel_names_free(struct kernel_names *names);
DEFINE_AUTO(kernel_names_free)
/* Starts a file, in which none is saved yet. */
void kernel_names_restart(struct kernel_names *names);

/* The function that holds @vaddr, or NULL. It lasts until the next call of any function here. */
const struct symbol *kernel_names_find(struct kernel_names *names, u64 vaddr);
/* Gives the range of that function, if there is one. */
void kernel_names_bounds(struct kernel_names *names, u64 vaddr, u64 *start, u64 *end);
/* Gives the range of the kernel proper. */
void kernel_names_text(const struct kernel_names *names, u64 *start, u64 *end);
/* Notes that the name at @vaddr is needed. Returns 0 or -ENOMEM. */
int kernel_names_need(struct kernel_names *names, u64 vaddr);
/* The same for @symbol, which may be NULL, and need not be one of the kernel's list. */
int kernel_names_add(struct kernel_names *names, const struct symbol *symbol);
/* Writes those that are needed and not yet in the capture. */
void kernel_names_save(struct kernel_names *names);
/*
 * Says that code may have been loaded. The next look-up outside the kernel proper reads kallsyms
 * again: with @certainly always, else only if the modules have changed.
 */
void kernel_names_doubt(struct kernel_names *names, bool certainly);
