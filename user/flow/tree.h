/* SPDX-License-Identifier: GPL-2.0-only */
/* A timed call tree: one window of a capture, or one slice of a thread in a file of perf's. */
#pragma once

#include "code/function.h"
#include "code/step.h"
#include "perfdata/capture_format.h"

struct code_scope;
struct trace_thread;
struct trace_waker;
struct trace_watched;
struct trace_window;

enum node_kind {
	/*
	 * `detail` is 0, or counts from 1 among the watched calls of its window. For an inlined
	 * function it is less than 0, by the depth of its scope, and `site_vaddr` is in that scope.
	 */
	NODE_CALL,
	NODE_INTERRUPT, /* an interrupt or a fault; `detail` is its vector, or -1 */
	NODE_SIGNAL, /* the handler is its child */
	NODE_SYSCALL, /* in the kernel, traced or not; `detail` is the call's number, or -1 */
	NODE_OFF_CPU, /* `detail` is the system call it began in, -1, or an enum absence_cause */
	NODE_GAP, /* `detail` is the cause, as in a STEP_GAP */
	NODE_EVENT, /* takes no time; `event` indexes the tree's events */
	NODE_QUEUED, /* a root: no thread was working on the request */
	NODE_PROBE, /* ptsnap's own time, which is there only until the tree is reshaped */
	NODE_PLACE, /* a leaf: its parent's own code at `site_vaddr`, in the `scope` if traced */
};

enum absence_cause {
	IN_FAULT = -2,
	IS_PARKED = -3, /* a goroutine or a fiber; the rest say what a goroutine waits for */
	PARKED_ON_CHANNEL = -4,
	PARKED_ON_MUTEX = -5,
	PARKED_ON_CONDITION = -6,
	PARKED_ON_SEMAPHORE = -7,
	PARKED_ON_NETWORK = -8,
	PARKED_ASLEEP = -9,
	PARKED_FOR_COLLECTOR = -10,
};

#define NODE_GUESSED 1 /* the trace does not show the frame's entry */
#define NODE_TAIL_CALL 2
#define NODE_UNWOUND 4 /* it was left without a return: a throw, a longjmp or a gap */
#define NODE_CONTINUED 8 /* it began earlier: in the thread's last slice, or on a parked stack */
#define NODE_CONTINUES 16 /* it is still open at the end of the slice, or its stack is parked */
#define NODE_PREEMPTED 32 /* NODE_OFF_CPU: the thread could have run on */
#define NODE_ESTIMATED 64 /* its times come from samples, and it may stand for many calls */
#define NODE_UNVERIFIED 128 /* its code may have changed between running and being saved */

struct node {
	/* Within the parent's. Siblings overlap only if they are calls of a request. */
	u64 start_ns, end_ns;
	union {
		const struct function *function; /* NODE_CALL: never NULL */
		const struct trace_waker *waker; /* NODE_OFF_CPU, or NULL */
		size_t event;
		const struct code_scope *scope;
	};
	u64 site_vaddr; /* of the instruction in the parent that led here, or 0 */
	union {
		u64 insns; /* run by it and its descendants */
		u64 samples; /* in a sampled tree: taken in it and its descendants */
	};
	u32 size; /* nodes in its subtree, itself included: the next sibling is at node + size */
	u32 depth; /* 0 for a root. Recursion can make it large, so walk trees without recursing. */
	s32 detail;
	u8 kind;
	u8 flags;
	/*
	 * In a condensed tree it may stand for this many more, of which it has the sums: only its
	 * duration then means anything, and not its end.
	 */
	u64 repeats : 24;
	u64 longest_ns : 40; /* of those; use node_longest_ns() */
};

#define NODE_REPEATS_MAX ((1 << 24) - 1)
#define NODE_LONGEST_MAX ((1ULL << 40) - 1)

static inline u64 node_longest_ns(const struct node *node)
{
	return node->repeats ? (u64)node->longest_ns : node->end_ns - node->start_ns;
}

/* Whether such a node has exact times even in a sampled tree. */
static inline bool node_is_exact(enum node_kind kind)
{
	return kind == NODE_OFF_CPU || kind == NODE_QUEUED;
}

static inline bool node_is_inlined(const struct node *node)
{
	return node->kind == NODE_CALL && node->detail < 0;
}

/* Its time, less that of its children. */
u64 node_own_ns(const struct node *node);

/* One call of a request. */
struct tree_call {
	size_t first; /* the index of its root */
	const struct trace_window *window;
};

/* Valid only during the callback that is given it. */
struct tree {
	const struct trace_window *window; /* NULL in a file of perf's */
	const struct trace_thread *thread;
	u32 pid, tid;
	const char *comm;
	u64 start_ns, end_ns; /* a window that overran its root's return ends at that return */
	enum window_end end; /* of a window, corrected in the same way */
	bool end_is_unsure; /* its call may have returned before end_ns */
	bool sampled;
	union {
		u64 insns;
		u64 samples;
	};
	u64 gaps;
	u64 probe_ns; /* see struct shape */
	u64 resolution_ns; /* shorter times are estimates; 0 if the trace has no time at all */

	const struct node *nodes; /* in preorder; there may be several roots */
	size_t nodes_len;
	const struct step *events;
	const struct tree_call *calls; /* of a request */
	size_t calls_len;
	bool is_condensed; /* see `repeats`; siblings are in the order in which they first ran */
	bool is_focused; /* its roots are not those of its window, or of its calls */
};

/* The window whose trace @node comes from: one of a request's calls, or else the tree's own. */
const struct trace_window *tree_window_of(const struct tree *tree, const struct node *node);
/* The window or the call of a request that @node is the whole of, or NULL. */
const struct trace_window *tree_call_of(const struct tree *tree, const struct node *node);
/* NULL unless @node is a watched call. */
const struct trace_watched *tree_watched_of(const struct tree *tree, const struct node *node);
