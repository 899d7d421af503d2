/* SPDX-License-Identifier: GPL-2.0-only */
/* The running kernel's functions and tracepoints, and which of them may be probed. */
#pragma once

#include "base/sysfile.h"
#include "base/table.h"
#include "script/codegen.h"
#include "symbols/kernel.h"

struct btf;

/* A zeroed one has not been read yet. */
struct kernel_symbols {
	byte_vec text;
	VEC(struct kernel_function) functions;
	struct btf *btf; /* loaded when a type is first needed */
	struct table module_btfs; /* by a hash of the name */
	struct table btf_functions; /* by name hash: its first BTF id << 32 | its last */
};

/* Reads /proc/kallsyms, once. Reports nothing. */
int kernel_symbols_read(struct kernel_symbols *kernel);
void kernel_symbols_fini(struct kernel_symbols *kernel);
/* Whether some function answers to @pattern. */
bool kernel_has(struct kernel_symbols *kernel, const char *pattern);

/* refusals.c: why a probe there could hang or crash the machine, or NULL. */
const char *kernel_function_refusal(const struct kernel_function *function);
const char *tracepoint_refusal(const char *group, const char *name);

typedef int tracepoint_visitor(void *context, const char *group, const char *name);
/* Visits the tracepoints that match both globs, in order of name, until @visit returns nonzero. */
int tracepoints_visit(int tracefs_fd, const char *group, const char *name,
		      tracepoint_visitor *visit, void *context);
/* Reads the fields that BPF can see. Reports nothing. */
int tracepoint_fields(int tracefs_fd, const char *group, const char *name, field_vec *fields);
