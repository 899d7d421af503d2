/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts a process's code in the capture, just before the first window that may need it. */
#pragma once

#include "maps/processes.h"
#include "probe/plan.h"
#include "save/notes.h"

struct user_code {
	struct notes *notes;
	struct table files; /* by inode */
	u32 vdso_images[2]; /* for 64 and 32 bits */
	u32 uprobes_image;
};

/* Says that there is a uprobe at @site, for the decoder to see through. */
int user_code_add_probe(struct user_code *code, const struct uprobe_site *site);
/* Saves what @process had mapped during a window. Changing code is read once in each @round. */
int user_code_save(struct user_code *code, struct traced_process *process, u64 start_ns, u64 end_ns,
		   u64 round);
void user_code_fini(struct user_code *code);
