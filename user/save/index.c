// SPDX-License-Identifier: GPL-2.0-only
/* A run that is left out, for being small or for lack of memory, is only slower to read. */
#include "save/index.h"

#define RUN_SIZE (256 << 10)

static void end_run(struct run_finder *finder)
{
	if (finder->open.size >= RUN_SIZE_MIN && !finder->has_replaced)
		(void)vec_push(&finder->runs, finder->open);
	finder->open.size = 0;
}

void run_finder_add(struct run_finder *finder, const struct note_window *window, u64 file_size)
{
	struct note_run *run = &finder->open;
	u64 duration_ns = window->call_ns ?: window->end_ns - window->start_ns;

	finder->has_replaced |= !!window->replaces;
	if (finder->is_unbroken) {
		run->size = file_size - run->offset;
		run->windows++;
		run->longest_ns = MAX(run->longest_ns, duration_ns);
		if (note_window_end_is_sure(window))
			run->longest_sure_ns = MAX(run->longest_sure_ns, duration_ns);
	}
	if (!finder->is_unbroken || run->size >= RUN_SIZE) {
		end_run(finder);
		*run = (struct note_run){ file_size, .first_number = window->number + 1 };
	}
	finder->is_unbroken = true;
}

void run_finder_finish(struct run_finder *finder)
{
	end_run(finder);
	if (finder->has_replaced)
		finder->runs.len = 0;
}

void run_finder_fini(struct run_finder *finder)
{
	vec_fini(&finder->runs);
	*finder = (struct run_finder){ 0 };
}
