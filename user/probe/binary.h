/* SPDX-License-Identifier: GPL-2.0-only */
/* The ELF files that a target maps, or will map once it is started. */
#pragma once

#include <sys/stat.h>

#include "base/table.h"
#include "base/vec.h"
#include "symbols/image.h"

struct plan_target;

/* In the order in which a bare name is looked up. */
enum binary_rank {
	RANK_EXECUTABLE,
	RANK_LIBRARY,
	RANK_ARGUMENT, /* named in the command's arguments, as a wrapper's program is */
	RANK_NAMED, /* only a probe names it */
};

/* What debug.c has read so far. */
struct function_index {
	struct table units; /* those that have been read, by Dwarf_Die.addr */
	struct table functions; /* each a Dwarf_Die, by the start of its code */
};

struct binary {
	char *path; /* as this process can open it */
	char *given_path; /* the same, before its symbolic links were followed */
	char *name; /* the last part of its path in the target */
	char *root; /* the target's root if that is not ours, else "" */
	struct image *image;
	enum binary_rank rank;
	struct stat status; /* from before it was read */
	const struct binary *loader; /* the first binary that needed it */
	bool has_libraries; /* those that it needs have been added */
	bool is_replaced; /* a probe's path once led to it, and the user has been told */
	bool may_have_shadow_stack; /* in a process that maps it */
	bool has_pieces;
	VEC(const struct symbol *) pieces; /* of functions, such as NAME.cold */
	struct function_index debug;
};

/* Each file is here once, whatever its paths. */
struct binaries {
	VEC(struct binary *) all;
	const struct plan_target *target;
	bool is_any_process; /* the target is a cgroup, or the whole machine */
	bool has_target, has_arguments;
};

typedef VEC(struct binary *) binary_vec;

void binaries_fini(struct binaries *binaries);
void function_index_fini(struct function_index *index);

/* Adds or finds the file at @path, which starts with @root. Reports nothing. */
int binaries_open(struct binaries *binaries, const char *root, const char *path,
		  enum binary_rank rank, struct binary **out);

/* target.c: these report their errors. The first two do their work once. */
int binaries_add_target(struct binaries *binaries);
int binaries_add_arguments(struct binaries *binaries);
/* Finds the files that the FILE of a probe means. -ENOENT and -ENOEXEC are not reported. */
int binaries_find(struct binaries *binaries, const char *file, binary_vec *found);

static inline void binary_vec_fini(binary_vec *binaries)
{
	vec_fini(binaries);
}

bool binary_is_x86(const struct binary *binary);
bool binary_is_32bit(const struct binary *binary);
/* Whether one process can hold both: x32 has the machine of x86-64, but not its class. */
bool binaries_agree(const struct binary *a, const struct binary *b);
/* Whether the file name @name is @wanted, perhaps with a version: "libc" means "libc.so.6". */
bool library_name_is(const char *name, const char *wanted);
