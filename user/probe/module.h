/* SPDX-License-Identifier: GPL-2.0-only */
/* The ELF files that a target maps, or will map once it is started. */
#pragma once

#include <sys/stat.h>

#include "base/table.h"
#include "base/vec.h"
#include "symbols/image.h"

struct plan_target;

/* In the order in which a bare name is looked up. */
enum module_rank {
	RANK_EXECUTABLE,
	RANK_LIBRARY,
	RANK_ARGUMENT, /* named in the command's arguments, as a wrapper's program is */
	RANK_NAMED, /* only a probe names it */
};

/* What debug.c has read so far. */
struct function_index {
	struct table units; /* by the address of their entry */
	struct table functions; /* each a Dwarf_Die, by the start of its code */
};

struct module {
	char *path; /* as this process can open it */
	char *name; /* the last part of its path in the target */
	char *root; /* the target's root if that is not ours, else "" */
	struct image *image;
	enum module_rank rank;
	dev_t device;
	ino_t inode;
	const struct module *loader; /* the first module that needed it */
	bool has_libraries; /* those that it needs have been added */
	bool is_replaced; /* a probe's path once led to it, and the user has been told */
	struct function_index debug;
};

/* Each file is here once, whatever its paths. */
struct modules {
	VEC(struct module *) all;
	const struct plan_target *target;
	bool is_any_process; /* the target is a cgroup, or the whole machine */
	bool has_target, has_arguments;
};

typedef VEC(struct module *) module_vec;

void modules_fini(struct modules *modules);
void function_index_fini(struct function_index *index);

/* Adds or finds the file at @path, which starts with @root. Reports nothing. */
int modules_open(struct modules *modules, const char *root, const char *path, enum module_rank rank,
		 struct module **out);

/* target.c: these report their errors. The first two do their work once. */
int modules_add_target(struct modules *modules);
int modules_add_arguments(struct modules *modules);
/* Finds the files that the FILE of a probe means. -ENOENT and -ENOEXEC are not reported. */
int modules_find(struct modules *modules, const char *file, module_vec *found);

static inline void module_vec_fini(module_vec *modules)
{
	vec_fini(modules);
}

bool module_is_x86(const struct module *module);
bool module_is_32bit(const struct module *module);
/* Whether one process can hold both: x32 has the machine of x86-64, but not its class. */
bool modules_agree(const struct module *a, const struct module *b);
/* Whether the file name @name is @wanted, perhaps with a version: "libc" means "libc.so.6". */
bool library_name_is(const char *name, const char *wanted);
