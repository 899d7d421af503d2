// SPDX-License-Identifier: GPL-2.0-only
/* Makes the paths of samples agree with the watched calls, which are known for sure. */
#include "flow/sample_path.h"

#include "flow/watched.h"

static bool is_same_place(const struct frame *a, const struct frame *b)
{
	return a->kind == b->kind && a->function == b->function;
}

/* Puts the watched frames in place of those that the path has of them. A tail call leaves none. */
static int put_under_watched(struct sample_path *path)
{
	const frame_vec *above = &path->watched_frames;
	frame_vec *frames = &path->frames;
	size_t same = 0;

	vec_for_each(frame, above)
		same += same < frames->len && is_same_place(frame, &frames->at[same]);
	if (vec_reserve(frames, above->len))
		return -ENOMEM;
	memmove(frames->at + above->len, frames->at + same,
		(frames->len - same) * sizeof(*frames->at));
	memcpy(frames->at, above->at, above->len * sizeof(*frames->at));
	frames->len += above->len - same;
	return 0;
}

static int read_under_watched(struct sample_path *path, const struct trace_sample *sample)
{
	int err = sample_path_read_plain(path, sample);

	return err || !path->watched_frames.len ? err : put_under_watched(path);
}

/* Whether both @sample and the time that it now stands for may be in calls that went unwatched. */
static bool is_past_limit(const struct sample_path *path, const struct trace_sample *sample)
{
	const struct trace_window *window = path->window;

	return window->note.unwatched && path->watched_entered == window->watched_len &&
	       sample->time_ns >= window->watched[window->watched_len - 1].note.start_ns;
}

/* A moment before its first probe, or after its last, is no further call of a watched function. */
static void drop_stray_call(struct sample_path *path, const struct trace_sample *sample)
{
	frame_vec *frames = &path->frames;
	size_t len = frames->len;

	if (!path->watched_functions.len || is_past_limit(path, sample) ||
	    (path->window->note.flags & WINDOW_DAMAGED))
		return;
	for (size_t at = MAX(path->watched_frames.len, path->older_len); at < frames->len; at++)
		if (frames->at[at].kind == NODE_CALL &&
		    table_get(&path->watched_functions, frames->at[at].function->id))
			frames->len = at;
	if (frames->len < len)
		path->last_vaddr = 0;
}

int sample_path_read(struct sample_path *path, const struct trace_sample *sample)
{
	int err = read_under_watched(path, sample);

	if (err || !sample)
		return err;
	drop_stray_call(path, sample);
	if (path->shows_probes && (sample->note.flags & SAMPLE_IN_PROBE))
		return sample_path_add(path, NODE_PROBE, -1, NODE_ESTIMATED);
	if (path->shape->marks_samples && path->last_vaddr &&
	    !(sample->note.flags & SAMPLE_OFF_CPU))
		return sample_path_add(path, NODE_PLACE, -1, NODE_ESTIMATED);
	return 0;
}

/* The last stack copied for a watched call up to @time_ns, unless an earlier call took it. */
static const struct trace_sample *take_stack(struct sample_path *path, u64 time_ns)
{
	const struct trace_sample *found = NULL;

	for (; path->stretch < path->window->stretches_len; path->stretch++, path->sample = 0) {
		const struct trace_stretch *stretch = &path->window->stretches[path->stretch];

		for (; path->sample < stretch->note.size; path->sample++) {
			const struct trace_sample *sample = &stretch->samples[path->sample];

			if (sample->time_ns > time_ns)
				return found;
			found = sample->note.flags & SAMPLE_WATCHED ? sample : found;
		}
	}
	return found;
}

static int add_call(struct sample_path *path, u32 watched)
{
	const struct note_watched *call = &path->window->watched[watched - 1].note;
	struct frame frame = { .function = watched_function(path->window, watched - 1),
			       .kind = NODE_CALL };
	size_t known = MAX(path->watched_frames.len, path->root != NULL);
	frame_vec *frames = &path->frames;

	if (read_under_watched(path, take_stack(path, call->start_ns)))
		return -ENOMEM;
	for (size_t at = frames->len; at > known; at--) {
		if (is_same_place(&frames->at[at - 1], &frame)) {
			frame = frames->at[at - 1];
			frames->len = at - 1;
			if (frames->at[0].kind != NODE_GAP)
				path->older_len = MIN(path->older_len, frames->len);
			break;
		}
	}
	path->watched_entered = frame.detail = watched;
	frame.flags = (frame.flags & NODE_TAIL_CALL) | (call->is_unsure		 ? NODE_ESTIMATED :
							call->end == END_UNWOUND ? NODE_UNWOUND :
							call->end == END_RETURN	 ? 0 :
										   NODE_CONTINUES);
	path->watched_frames.len = 0;
	return vec_append(&path->watched_frames, frames->at, frames->len) ?:
		       vec_push(&path->watched_frames, frame);
}

int sample_path_enter(struct sample_path *path, u32 watched)
{
	const struct trace_watched *calls = path->window->watched;
	frame_vec *frames = &path->watched_frames;

	/* What is left is the call itself, or else the one that it is inside. */
	for (; frames->len; frames->len--) {
		const struct frame *last = &frames->at[frames->len - 1];

		if (last->kind != NODE_CALL || last->detail <= 0 || !watched)
			continue;
		if ((u32)last->detail == watched)
			return 0;
		if (calls[last->detail - 1].note.depth < calls[watched - 1].note.depth)
			break;
	}
	return watched ? add_call(path, watched) : 0;
}
