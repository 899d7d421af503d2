/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The types of a function's arguments and result. Each of these fills in the values of a signature
 * that it can tell and that are still unknown. @hook says where the arguments are.
 */
#pragma once

#include "probe/kernel.h"
#include "probe/site.h"

void types_from_dwarf(struct place entry, const struct hook *hook, struct signature *signature);
/* From how the code uses the registers of @values, which are USES_ bits. */
void types_from_code(struct place entry, const struct hook *hook, u32 values,
		     struct signature *signature);
void types_from_btf(struct kernel_symbols *kernel, const struct kernel_function *function,
		    struct signature *signature);
/* The type that the kernel's source spells as @name, such as "const pid_t". */
struct value_type type_from_kernel_name(struct kernel_symbols *kernel, const char *name);
