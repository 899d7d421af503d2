/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The address spaces of a trace: what code lay where at each time. A loader maps objects into them.
 * After that, any thread may ask what lies at an address.
 */
#pragma once

#include <pthread.h>

#include "space/history.h"
#include "symbols/scopes.h"
#include "symbols/source.h"
#include "symbols/unwind.h"

/* What leads to the DWARF of a capture's kernel. */
struct kernel_build {
	struct object *object; /* a SAVED_KERNEL_BUILD, or NULL. Its image is the vmlinux. */
	u64 bias;
	bool was_sought[2]; /* without and with downloads */
};

struct spaces {
	VEC(struct space *) all;
	struct space kernel;
	u64 era; /* for caches: new at each spaces_forget(), and unique among all traces */
	bool is_flat; /* the kernel has no space of its own, as in a trace of bare packets */
	/* What to warn of, once, when the trace gets there. */
	bool lacks_times, kernel_missing;

	pthread_mutex_t lock; /* guards the rest, and the building of spaces */
	struct catalog catalog;
	struct kernel_build kernel_build;
	struct table views; /* by the hash of a generation */
};

/* For loaders. These return 0 or -ENOMEM, or NULL when out of memory. */

/* @spaces starts zeroed. Files are looked for under @symfs, which may be NULL and is not copied. */
int spaces_init(struct spaces *spaces, const char *symfs);
void spaces_fini(struct spaces *spaces);
/* Drops all that was worked out from the mappings, so that more can be added. */
void spaces_forget(struct spaces *spaces);
struct space *space_new(struct spaces *spaces, s32 pid);
/* From @time_ns on, @size bytes at @vaddr hold @object from @offset. */
int space_map(struct space *space, u64 time_ns, u64 vaddr, u64 size, struct object *object,
	      u64 offset);

/* These look in the kernel's space if @vaddr is there. Pass a time of 0 if the trace has none. */

/* Never NULL. */
const struct function *space_function_at(struct space *space, u64 time_ns, u64 vaddr);
/* The function that holds @vaddr or, if no symbol does, the file; NULL if neither is known. */
const char *space_name_at(struct space *space, u64 time_ns, u64 vaddr, u64 *offset);
/* The ELF file mapped at @vaddr, or NULL. *@own is that address in the file's terms. */
const struct object *space_elf_at(struct space *space, u64 time_ns, u64 vaddr, u64 *own);
/* That of the ELF file at @vaddr, or NULL. */
const struct build_id *space_build_id_at(struct space *space, u64 time_ns, u64 vaddr);
/* image_source() for the instruction at @vaddr. */
size_t space_source_at(struct space *space, u64 time_ns, u64 vaddr, struct source_frame *frames,
		       size_t max);
/* image_next_line(), in the addresses of @space. */
u64 space_next_line(struct space *space, u64 time_ns, u64 vaddr);
/*
 * image_scope_at(), where each scope of an inlined function has its `function`. *@bias, unless that
 * is NULL, is what turns the image's addresses into those of @space.
 */
const struct code_scope *space_scope_at(struct space *space, u64 time_ns, u64 vaddr, u64 *bias);
/*
 * Where an exception thrown by the call that returns to @return_vaddr lands in the calling
 * function, by its exception table; 0 if it passes through.
 */
u64 space_landing_pad(struct space *space, u64 time_ns, u64 return_vaddr);
enum frame_kind space_frame_kind(struct space *space, u64 time_ns, u64 vaddr);
/* image_has_inlined() for @function. */
bool spaces_have_inlined(struct spaces *spaces, const struct function *function);
