// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: unpack TRACE FOLDER
 * Writes what libipt needs to decode the trace of one program: FOLDER/N.pt for each stream, and
 * FOLDER/ADDRESS.code for each large piece of the address space. This work is not timed.
 */
#include <error.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/table.h"
#include "code/graph.h"
#include "flow/flow.h"
#include "load/load.h"

/* libipt is fastest with few sections, so pages this close share one. */
#define NEAR_BYTES (64 << 20)

struct page {
	u64 vaddr;
	u8 bytes[PAGE_BYTES];
};

static void save_page(struct table *pages, const struct block *block, u64 vaddr)
{
	u64 first = vaddr & ~(PAGE_BYTES - 1);

	if (table_get(pages, first))
		return;

	struct page *page = calloc(1, sizeof(*page));

	if (!page || table_put(pages, first, page))
		error(1, ENOMEM, "cannot save code");
	page->vaddr = first;
	for (size_t at = 0; at < PAGE_BYTES;)
		at += block_graph_read(block->graph, first + at, page->bytes + at, PAGE_BYTES - at) ?:
			      1;
}

static int save_code(void *pages, const struct step_batch *batch)
{
	for (const struct step *step = batch->steps; step < batch->steps + batch->len; step++) {
		if (step->kind == STEP_RUN) {
			save_page(pages, step->to, step->to->vaddr);
			save_page(pages, step->to, step->next - 1);
		}
	}
	return 0;
}

static int create(u64 number, const char *suffix)
{
	char name[32];

	snprintf(name, sizeof(name), "%" PRIx64 ".%s", number, suffix);

	int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644);

	if (fd < 0)
		error(1, errno, "cannot create %s", name);
	return fd;
}

static void put(int fd, const void *bytes, size_t size)
{
	if (write(fd, bytes, size) != (ssize_t)size)
		error(1, errno, "cannot write");
}

static int by_vaddr(const void *a, const void *b)
{
	u64 left = (*(struct page *const *)a)->vaddr, right = (*(struct page *const *)b)->vaddr;

	return (left > right) - (left < right);
}

static void write_code(const struct table *pages)
{
	AUTO(free) struct page **sorted = calloc(pages->len + 1, sizeof(*sorted));
	size_t cursor = 0;
	u64 start = 0;
	int fd = -1;

	if (!sorted)
		error(1, ENOMEM, "cannot sort code");
	for (size_t i = 0; i < pages->len; i++)
		sorted[i] = table_next(pages, &cursor);
	qsort(sorted, pages->len, sizeof(*sorted), by_vaddr);
	for (size_t i = 0; i < pages->len; i++) {
		if (!i || sorted[i]->vaddr - sorted[i - 1]->vaddr > NEAR_BYTES) {
			start = sorted[i]->vaddr;
			fd = create(start, "code");
		}
		lseek(fd, sorted[i]->vaddr - start, SEEK_SET);
		put(fd, sorted[i]->bytes, PAGE_BYTES);
	}
}

static void write_trace(const struct trace *trace)
{
	vec_for_each(stream, &trace->streams) {
		AUTO(close) int fd = stream->size ? create(stream - trace->streams.at, "pt") : -1;

		vec_for_each(span, &stream->spans)
			put(fd, span->bytes, span->size);
	}

	AUTO(close) int fd = trace->capture ? create(0, "pt") : -1;

	vec_for_each(window, &trace->windows)
		for (size_t i = 0; i < window->stretches_len; i++)
			put(fd, window->stretches[i].span.bytes, window->stretches[i].span.size);
}

int main(int argc, char **argv)
{
	struct table pages = { 0 };
	struct trace *trace;

	if (argc != 3)
		error(2, 0, "usage: unpack TRACE FOLDER");
	if (trace_open(&(struct trace_options){ .path = argv[1] }, &trace) ||
	    flow_steps(trace, &(struct selection){ 0 }, FLOW_DETAILED, save_code, &pages))
		return 1;
	if (chdir(argv[2]))
		error(1, errno, "cannot enter %s", argv[2]);
	write_code(&pages);
	write_trace(trace);
	return 0;
}
