/* SPDX-License-Identifier: GPL-2.0-only */
/* The ELF files behind the target's mappings, each opened once, and the probes that are in them. */
#pragma once

#include <sys/stat.h>

#include "maps/processes.h"
#include "symbols/image.h"

/* A file that is rewritten, or whose inode is reused, is another file. */
struct code_file {
	struct code_file *next; /* with the same inode number */
	struct stat status;
	int fd; /* of a probed file, which may go with its mount namespace before it is read */
	bool tried;
	struct image *image; /* or NULL */
	u8 *vdso; /* the bytes of that image, if it is the vDSO */
	VEC(u64) probe_offsets;
};

/* A zeroed one is empty. */
struct code_files {
	struct table by_inode;
	struct code_file vdsos[2]; /* for 64 and 32 bits */
};

/* What lies at an address of a process. */
struct code_at {
	struct mapping *mapping; /* NULL if no code does */
	struct code_file *file; /* NULL unless it is an ELF file that can be read */
	u64 vaddr; /* in that file's own terms */
};

/* The file of @mapping, which is one of process @pid's; NULL unless it has an image. */
struct code_file *code_files_get(struct code_files *files, struct mapping *mapping, u32 pid);
struct code_at code_files_locate(struct code_files *files, struct traced_process *process,
				 u64 time_ns, u64 vaddr);
/* Reads the vDSO of @process while that still runs: a 32-bit one can be had nowhere else. */
void code_files_read_vdso(struct code_files *files, struct traced_process *process);
/* Says that there is a uprobe at @file_off of the file at @path. Returns 0 or -ENOMEM. */
int code_files_add_probe(struct code_files *files, const char *path, u64 file_off);
void code_files_fini(struct code_files *files);
