// SPDX-License-Identifier: GPL-2.0-only
/* The progress bar of a long decode. */
#include "output/progress.h"

#include "base/clock.h"
#include <stdio.h>

#define FIRST_DRAW_MS 500
#define REDRAW_MS 100
#define BAR_WIDTH 30

static struct {
	bool allowed, drawn;
	u64 next_draw_ms;
} bar;

static u64 now_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC_COARSE) / 1000000;
}

void progress_begin(void)
{
	bar.allowed = isatty(STDERR_FILENO);
	bar.next_draw_ms = now_ms() + FIRST_DRAW_MS;
}

void progress_update(u64 done_bytes, u64 total_bytes)
{
	if (!bar.allowed || !total_bytes || now_ms() < bar.next_draw_ms)
		return;

	double share = MIN(1.0, (double)done_bytes / total_bytes);
	char cells[BAR_WIDTH + 1] = { 0 };

	memset(cells, '.', BAR_WIDTH);
	memset(cells, '#', (size_t)(share * BAR_WIDTH));
	/* The cursor goes back, so that a message overwrites the bar. */
	fprintf(stderr, "decoding [%s] %3.0f%%\033[K\r", cells, 100 * share);
	bar.drawn = true;
	bar.next_draw_ms = now_ms() + REDRAW_MS;
}

void progress_end(void)
{
	if (bar.drawn)
		fputs("\033[K", stderr);
	bar.allowed = bar.drawn = false;
}
