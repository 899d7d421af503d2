// SPDX-License-Identifier: GPL-2.0-only
/* Holds samples until their window's verdict, and then cuts each down to what lies inside it. */
#include "sampler/samples.h"

#include "drain/windows.h"
#include "sampler/sample.h"

int samples_add(struct stretch *stretch, const struct stack_record *record,
		struct unwinder *unwinder, struct kernel_names *kernel)
{
	byte_vec *bytes = &stretch->bytes;

	if (record->tid != stretch->tid)
		return 0;
	if (bytes->len > WINDOW_SIZE_MAX) {
		stretch->note.flags |= STRETCH_LOST_AFTER;
		return 0;
	}
	return sample_append(bytes, record, record->time_ns, unwinder, kernel);
}

struct saving {
	struct kept_window *window;
	u32 period_ns;
	struct notes *notes;
	struct traced_code *code;
	u64 size;
};

/* Writes @sample as a call chain of perf's. */
static int save_sample(struct saving *saving, const struct sample *sample,
		       const struct note_stretch *stretch)
{
	const struct kept_window *window = saving->window;
	struct sample_cut cut = { window->note.pid, sample->time_ns, sample->user_len,
				  sample->complete };
	const u64 *user_frames = (const u64 *)(sample + 1) + sample->kernel_len;
	u64 chain[CHAIN_LEN_MAX];

	if (window->note.start == START_USER_CALL) {
		size_t depth = sample->root_depths[window->index];

		cut.complete = depth || (sample->at_edges >> window->index & 1);
		cut.user_len = cut.complete ? depth : sample->sure_len;
	} else if (window->note.start == START_KERNEL_CALL) {
		cut.complete = true;
		cut.user_len = 0;
	}
	saving->window->has_gaps |= !cut.complete;
	for (size_t i = 0; i < cut.user_len; i++)
		saving->window->has_gaps |= user_frames[i] == FRAME_MISSING;

	ssize_t len = sample_chain(sample, cut, saving->code, chain);
	if (len < 0)
		return len;

	u64 size = notes_file_size(saving->notes);

	notes_sample(
		saving->notes, &window->note,
		&(struct kept_sample){
			MIN(MAX(sample->time_ns, stretch->start_ns), stretch->end_ns), stretch->cpu,
			sample->note.flags & (SAMPLE_OFF_CPU | SAMPLE_WATCHED) ? 0 :
										 saving->period_ns,
			sample->note, chain, len });
	saving->size += notes_file_size(saving->notes) - size;
	return 0;
}

/* A look-back, or a deadline that was noticed late, cuts a stretch short of some of its samples. */
static bool belongs(const struct sample *sample, const struct kept_window *window,
		    const struct note_stretch *stretch)
{
	if (sample->note.flags & SAMPLE_OFF_CPU)
		return stretch->flags & STRETCH_LEFT_CPU;
	return sample->time_ns >= window->note.start_ns && sample->time_ns <= window->note.end_ns;
}

s64 samples_save(struct kept_window *window, u32 period_ns, struct notes *notes,
		 struct traced_code *code)
{
	struct saving saving = { window, period_ns, notes, code };
	size_t offset = 0;

	for (size_t i = 0; i < window->stretches_len; i++) {
		struct note_stretch *stretch = &window->stretches[i];
		size_t end = offset + stretch->size;

		stretch->size = 0;
		/* The limit on a window's size may have cut the last one in two. */
		while (end - offset >= sizeof(struct sample)) {
			const struct sample *sample = (const void *)(window->bytes + offset);

			if (sample_size(sample) > end - offset)
				break;
			offset += sample_size(sample);
			if (!belongs(sample, window, stretch))
				continue;
			if (save_sample(&saving, sample, stretch))
				return -ENOMEM;
			stretch->size++;
		}
		offset = end;
	}
	return saving.size;
}
