/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's names, from /proc/kallsyms, and its code, from /proc/kcore. Nothing is reported. */
#pragma once

#include "symbols/table.h"

struct kernel_function {
	const char *name;
	const char *module; /* "" in the kernel proper */
	u64 vaddr; /* 0 without privilege */
	char type; /* as nm prints it */
	bool is_padding; /* only a label of the bytes before a function */
};

/* Appends the running kernel's list to @text, and a NUL. */
int kallsyms_read(byte_vec *text);
/* Parses the next function in the string *@rest, in place, and moves past it. */
bool kallsyms_next(char **rest, struct kernel_function *out);
/* Appends all of them that have an address. The caller sorts them. Returns 0 or -ENOMEM. */
int symbols_from_kallsyms(char *text, symbol_vec *symbols);

/* That of the running kernel; its size is 0 if it has none. */
struct build_id kernel_build_id(void);

struct kcore;

int kcore_new(struct kcore **out);
void kcore_free(struct kcore *kcore);
DEFINE_AUTO(kcore_free)
/* Copies up to @size bytes of the running kernel's memory, and returns how many there were. */
size_t kcore_read(const struct kcore *kcore, u64 vaddr, u8 *bytes, size_t size);
