// SPDX-License-Identifier: GPL-2.0-only
/* Stores the nodes of a tree, and turns them from postorder into preorder. */
#include "flow/node_log.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/diag.h"
#include "base/temporary.h"

/* The most nodes on the heap, and the amount by which the file grows. */
#define HEAP_NODES (1 << 19)
#define SPARE_NODES 256

/* Mapping the file afresh also takes the nodes so far out of our resident set. */
static int map_larger(struct node_log *log, int fd)
{
	size_t size = log->cap * sizeof(*log->at), more = HEAP_NODES * sizeof(*log->at);
	size_t allocated = log->spilled ? size : 0;
	int err = posix_fallocate(fd, allocated, size + more - allocated);
	if (err)
		return -err;

	struct node *nodes = mmap(NULL, size + more, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (nodes == MAP_FAILED)
		return -errno;

	if (log->spilled) {
		munmap(log->at, size);
	} else {
		memcpy(nodes, log->at, size);
		free(log->at);
	}
	log->at = nodes;
	log->cap += HEAP_NODES;
	log->fd = fd;
	log->spilled = true;
	return 0;
}

int node_log_grow(struct node_log *log)
{
	if (log->cap < HEAP_NODES)
		return vec_grow(&log->at, &log->cap, log->cap + 1, sizeof(*log->at));
	if (log->cap >= UINT32_MAX - HEAP_NODES)
		return fail(-E2BIG, "a window has too many calls for a tree; `stats` can read it");

	int fd = log->spilled ? log->fd : temporary_open();
	int err = fd < 0 ? fd : map_larger(log, fd);

	if (err) {
		diag_errno(err, "cannot keep a large call tree in %s", temporary_folder());
		diag_hint("set TMPDIR to a folder with more room");
	}
	if (err && fd >= 0 && !log->spilled)
		close(fd);
	return err;
}

/*
 * A node's place in preorder is where its subtree starts in postorder, plus its depth. Going
 * backwards, that place has been read by the time that the whole subtree has.
 */
int nodes_to_preorder(struct node *nodes, size_t len)
{
	VEC(struct ancestor {
		struct node node;
		size_t first;
	})
	open = { 0 };

	for (size_t i = len; i--;) {
		nodes[i].depth = open.len;
		if (nodes[i].size > 1) {
			if (!vec_push(&open, (struct ancestor){ nodes[i], i + 1 - nodes[i].size }))
				continue;
			vec_fini(&open);
			return -ENOMEM;
		}
		nodes[i + open.len] = nodes[i];
		while (open.len && open.at[open.len - 1].first == i) {
			open.len--;
			nodes[i + open.len] = open.at[open.len].node;
		}
	}
	vec_fini(&open);
	return 0;
}

int node_log_finish(struct node_log *log, struct tree *tree)
{
	tree->nodes = log->at;
	tree->nodes_len = log->len;
	tree->events = log->events.at;
	return nodes_to_preorder(log->at, log->len);
}

void node_log_clear(struct node_log *log)
{
	if (log->spilled)
		node_log_fini(log);
	log->len = log->events.len = 0;
}

void node_log_shrink(struct node_log *log)
{
	size_t cap = log->len + SPARE_NODES;
	struct node *nodes = log->spilled || cap > log->cap / 4 ?
				     NULL :
				     reallocarray(log->at, cap, sizeof(*nodes));

	if (nodes) {
		log->at = nodes;
		log->cap = cap;
	}
}

void node_log_fini(struct node_log *log)
{
	if (log->spilled) {
		munmap(log->at, log->cap * sizeof(*log->at));
		close(log->fd);
	} else {
		free(log->at);
	}
	vec_fini(&log->events);
	*log = (struct node_log){ 0 };
}
