/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Notices when a file that has probes is replaced, or is about to be rewritten.
 *
 * A uprobe belongs to an offset of an inode, and would corrupt whatever `cp` put there. So each
 * file has a lease, which makes a writer wait until the probes are gone.
 */
#pragma once

#include "probe/plan.h"

/* A zeroed one watches nothing. */
struct deploys {
	VEC(struct watched_file) files;
	bool follows_paths; /* and not only the files that they once led to */
	const char *changed; /* the last path found changed, until the next watch */
};

/* Watches the files of @plan, and no others. Gives -ESTALE, silently, if one has changed. */
int deploys_watch(struct deploys *deploys, const struct plan *plan);
/* Whether the probes must be planned anew. */
bool deploys_review(struct deploys *deploys);
/* Lets writers go on. The probes must be gone. */
void deploys_release(struct deploys *deploys);
/* Whether the files have stopped changing. It then takes them as known, as they are now. */
bool deploys_settle(struct deploys *deploys);
void deploys_fini(struct deploys *deploys);
