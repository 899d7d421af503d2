// SPDX-License-Identifier: GPL-2.0-only
/* Turns a sample's call chain into the frames that a trace of the same moment would show. */
#include "flow/sample_path.h"

#include <linux/perf_event.h>

#include "flow/frames.h"
#include "flow/watched.h"

#define PAGE_FAULT_VECTOR 14

/* The user's or the kernel's entries of a call chain, from the outermost: `at` counts down. */
struct chain_part {
	const struct trace_sample *sample;
	size_t at, innermost;
};

static u64 entry_at(const struct trace_sample *sample, size_t index)
{
	u64 entry;

	memcpy(&entry, sample->chain + index * sizeof(entry), sizeof(entry));
	return entry;
}

static struct chain_part find_part(const struct trace_sample *sample, u64 context)
{
	size_t first = 0;

	while (first < sample->chain_len && entry_at(sample, first++) != context)
		;

	size_t end = first;

	while (end < sample->chain_len && entry_at(sample, end) < PERF_CONTEXT_MAX)
		end++;
	return (struct chain_part){ sample, end, first };
}

static const struct function *function_at(const struct sample_path *path, u64 time_ns, u64 vaddr)
{
	const struct function *function =
		space_function_at(path->window->thread->space, time_ns, vaddr);

	return function->parent ?: function;
}

int sample_path_set_window(struct sample_path *path, const struct trace_window *window)
{
	const struct note_window *note = &window->note;
	struct trace_caller caller = { .return_vaddr = 1 };

	path->window = window;
	path->root = note->start <= START_KERNEL_CALL ?
			     function_at(path, note->start_ns, note->probe_vaddr) :
			     NULL;
	if (note->start == START_KERNEL_CALL)
		trace_window_callers(window, &caller, 1);
	path->caller_vaddr = caller.return_vaddr - 1;
	path->older_len = path->root ? 1 : SIZE_MAX;
	path->watched_frames.len = path->watched_entered = path->stretch = path->sample = 0;
	table_fini(&path->watched_functions);
	for (size_t i = 0; i < window->watched_len; i++)
		if (table_put(&path->watched_functions, watched_function(window, i)->id, path))
			return -ENOMEM;
	return 0;
}

void sample_path_fini(struct sample_path *path)
{
	vec_fini(&path->frames);
	vec_fini(&path->watched_frames);
	table_fini(&path->watched_functions);
}

int sample_path_add(struct sample_path *path, enum node_kind kind, int detail, u8 flags)
{
	u64 site_vaddr = path->shape->marks_samples ? path->last_vaddr : 0;

	path->last_vaddr = 0;
	return vec_push(&path->frames, (struct frame){ .traits = FRAME_OTHER,
						       .kind = kind,
						       .flags = flags,
						       .detail = detail,
						       .site_vaddr = site_vaddr });
}

/* Adds the frames of @scope and of those around it, outermost first. */
static int add_inlined(struct sample_path *path, const struct code_scope *scope, u64 bias)
{
	if (!scope || !scope->parent)
		return 0;
	return add_inlined(path, scope->parent, bias) ?:
		       vec_push(&path->frames, (struct frame){ .function = scope->function,
							       .kind = NODE_CALL,
							       .flags = NODE_ESTIMATED,
							       .detail = -scope->depth,
							       .site_vaddr = scope->vaddr + bias });
}

/* Leaves out our own probe, and all that it called. Returns whether the sample was in one. */
static bool drop_probe(const struct sample_path *path, struct chain_part *part)
{
	for (size_t i = part->at; i-- > part->innermost;) {
		if (function_at(path, part->sample->time_ns, entry_at(part->sample, i))->roles &
		    ROLE_PROBE) {
			part->innermost = i + 1;
			return true;
		}
	}
	return false;
}

/* Leaves out the callers of a kernel root. Returns false if the chain does not pass through it. */
static bool drop_callers(const struct sample_path *path, struct chain_part *part)
{
	for (size_t i = part->at; i-- > part->innermost;) {
		u64 vaddr = entry_at(part->sample, i);
		bool is_root = function_at(path, part->sample->time_ns, vaddr) == path->root;

		if (is_root || vaddr == path->caller_vaddr) {
			part->at = i + is_root;
			return true;
		}
	}
	return false;
}

/* With @at_root, the outermost entry is the root's frame, or that of a function it jumped to. */
static int add_part(struct sample_path *path, struct chain_part part, bool at_root)
{
	u64 site_vaddr = 0;
	int err = 0;

	for (; !err && part.at > part.innermost; at_root = false) {
		u64 vaddr = entry_at(part.sample, --part.at);

		if (vaddr <= FRAME_SIGNAL) {
			err = vaddr == FRAME_SIGNAL ?
				      sample_path_add(path, NODE_SIGNAL, -1, NODE_ESTIMATED) :
				      sample_path_add(path, NODE_GAP, GAP_INCOMPLETE_STACK,
						      NODE_ESTIMATED);
			site_vaddr = 0;
			continue;
		}

		const struct function *function =
			space_function_at(path->window->thread->space, part.sample->time_ns, vaddr);
		struct frame frame = {
			.function = function->parent ?: function,
			.kind = NODE_CALL,
			.flags = NODE_ESTIMATED | (at_root ? NODE_TAIL_CALL : 0),
			.site_vaddr = site_vaddr,
		};

		if (frame.function->roles & ROLE_HIDDEN)
			continue;
		if (!(function->roles & ROLE_CALLED_PIECE) &&
		    (!at_root || frame.function != path->root))
			err = vec_push(&path->frames, frame);
		path->last_vaddr = site_vaddr = vaddr;
		if (!err && shape_opens(path->shape, frame.function)) {
			u64 bias = 0;
			const struct code_scope *scope = space_scope_at(
				path->window->thread->space, part.sample->time_ns, vaddr, &bias);

			err = add_inlined(path, scope, bias);
		}
	}
	return err;
}

static int add_kernel_call(struct sample_path *path, struct chain_part kernel)
{
	bool in_probe = drop_probe(path, &kernel);

	if (drop_callers(path, &kernel))
		return add_part(path, kernel, true);
	/* The probes that open and close the window run on the caller's frame. */
	if (in_probe)
		return 0;
	return sample_path_add(path, NODE_GAP, GAP_INCOMPLETE_STACK, NODE_ESTIMATED) ?:
		       add_part(path, kernel, false);
}

/* Adds the way in which the thread entered the kernel, if it is there. */
static int add_trap(struct sample_path *path, const struct note_sample *note, bool has_frames)
{
	if (note->flags & SAMPLE_IN_SYSCALL)
		return sample_path_add(path, NODE_SYSCALL, MAX(note->syscall, -1), NODE_ESTIMATED);
	if (note->flags & SAMPLE_IN_FAULT)
		return sample_path_add(path, NODE_INTERRUPT, PAGE_FAULT_VECTOR, NODE_ESTIMATED);
	return has_frames ? sample_path_add(path, NODE_INTERRUPT, -1, NODE_ESTIMATED) : 0;
}

int sample_path_read_plain(struct sample_path *path, const struct trace_sample *sample)
{
	struct frame root = { .function = path->root, .traits = FRAME_ROOT, .kind = NODE_CALL };

	path->frames.len = path->last_vaddr = 0;
	if (path->root && vec_push(&path->frames, root))
		return -ENOMEM;
	if (!sample)
		return 0;

	struct chain_part user = find_part(sample, PERF_CONTEXT_USER);
	struct chain_part kernel = find_part(sample, PERF_CONTEXT_KERNEL);
	bool has_user = user.at > user.innermost;

	if (path->window->note.start == START_KERNEL_CALL)
		return add_kernel_call(path, kernel);

	int err = add_part(path, user, path->root);

	/* A uprobe's trap is our own doing. */
	if (drop_probe(path, &kernel) && has_user &&
	    !(sample->note.flags & (SAMPLE_IN_SYSCALL | SAMPLE_IN_FAULT)))
		return err;
	if (!err && has_user)
		err = add_trap(path, &sample->note, kernel.at > kernel.innermost);
	return err ?: add_part(path, kernel, false);
}
