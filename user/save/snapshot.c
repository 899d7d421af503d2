// SPDX-License-Identifier: GPL-2.0-only
/* Copies the changed pages of a process's memory into the capture. */
#include "save/snapshot.h"

#include <fcntl.h>
#include <stdio.h>
#include <zlib.h>

#include "base/sysfile.h"

#define PAGE_BYTES 4096
#define BATCH_PAGES 256
/* A JIT may reserve far more than it uses. Code past this much of one mapping is not saved. */
#define RANGE_SIZE_MAX (4ULL << 30)
/* Of a /proc/PID/pagemap entry: the page is present or swapped. */
#define PAGEMAP_IN_USE (3ULL << 62)

enum page_fate { PAGE_SAME, PAGE_NEW, PAGE_CHANGED };

struct batch {
	u64 pagemap[BATCH_PAGES];
	u8 fates[BATCH_PAGES];
	u8 bytes[BATCH_PAGES][PAGE_BYTES];
};

static enum page_fate read_page(int memory_fd, u64 vaddr, u8 *bytes, u32 *checksum)
{
	u32 before = *checksum;

	if (pread(memory_fd, bytes, PAGE_BYTES, vaddr) != PAGE_BYTES)
		return PAGE_SAME;
	*checksum = crc32(0, bytes, PAGE_BYTES) ?: 1;
	if (*checksum == before)
		return PAGE_SAME;
	return before ? PAGE_CHANGED : PAGE_NEW;
}

static void save_runs(struct notes *notes, const struct batch *batch, struct note_mapping range,
		      const char *name, u64 changed_ns)
{
	size_t pages = range.size / PAGE_BYTES;

	for (size_t first = 0, end; first < pages; first = end) {
		struct note_mapping run = { range.pid, 0, range.time_ns };

		for (end = first; end < pages && batch->fates[end] == batch->fates[first]; end++)
			;
		if (batch->fates[first] == PAGE_SAME)
			continue;
		if (batch->fates[first] == PAGE_CHANGED)
			run.time_ns = MAX(changed_ns, range.time_ns);
		run.vaddr = range.vaddr + first * PAGE_BYTES;
		run.size = (end - first) * PAGE_BYTES;
		run.image = notes_whole_image(notes, range.pid, SAVED_MEMORY, name,
					      batch->bytes[first], run.size);
		notes_mapping(notes, run);
	}
}

int snapshot_update(u32 **checksums, struct notes *notes, struct note_mapping range,
		    const char *name, u64 changed_ns)
{
	AUTO(close) int memory_fd = process_file_open(range.pid, "mem");
	AUTO(close) int pagemap_fd = process_file_open(range.pid, "pagemap");
	AUTO(free) struct batch *batch = malloc(sizeof(*batch));
	size_t pages = MIN(range.size, RANGE_SIZE_MAX) / PAGE_BYTES;

	if (!*checksums)
		*checksums = calloc(pages + 1, sizeof(u32));
	if (!batch || !*checksums)
		return -ENOMEM;
	for (size_t done = 0; done < pages; done += BATCH_PAGES) {
		size_t len = MIN(pages - done, BATCH_PAGES);

		if (pread(pagemap_fd, batch->pagemap, len * sizeof(u64),
			  range.vaddr / PAGE_BYTES * sizeof(u64)) != (ssize_t)(len * sizeof(u64)))
			return -ESRCH;
		/* Reading a page that was never touched would make the process allocate it. */
		for (size_t i = 0; i < len; i++)
			batch->fates[i] =
				batch->pagemap[i] & PAGEMAP_IN_USE ?
					read_page(memory_fd, range.vaddr + i * PAGE_BYTES,
						  batch->bytes[i], *checksums + done + i) :
					PAGE_SAME;
		range.size = len * PAGE_BYTES;
		save_runs(notes, batch, range, name, changed_ns);
		range.vaddr += range.size;
	}
	return 0;
}
