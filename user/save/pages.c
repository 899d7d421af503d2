// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a copy of each page, to tell what has changed, and for when the process has gone. */
#include "save/pages.h"

#include "base/sysfile.h"

#define LINE_BYTES 64

struct page {
	u8 bytes[PAGE_BYTES];
	bool is_saved[PAGE_BYTES];
	u64 stable_ns[PAGE_BYTES / LINE_BYTES];
	u64 round;
	u32 image; /* that holds the saved bytes, or 0 */
	u64 mapped_ns; /* the from_ns of the mapping within which that image was last placed */
	u64 from_ns; /* since when that image holds */
	u64 used_ns; /* the end of the last window that ran it */
};

static void update(struct page *page, const u8 *bytes, u64 since_ns, u64 start_ns)
{
	for (size_t i = 0; i < PAGE_BYTES; i++) {
		if (page->round && bytes[i] == page->bytes[i])
			continue;
		page->stable_ns[i / LINE_BYTES] = since_ns;
		/* The windows that have been saved keep the code that they were saved with. */
		if (page->is_saved[i]) {
			memset(page->is_saved, 0, sizeof(page->is_saved));
			page->image = 0;
			page->from_ns = MAX(start_ns, page->used_ns);
		}
	}
	memcpy(page->bytes, bytes, PAGE_BYTES);
}

/* Code that cannot be written has been as it is since its protection last changed. */
static u64 known_since_ns(const struct mapping *mapping, const struct reading *reading)
{
	bool is_held = reading->hold && *reading->hold;

	return is_held && !mapping->is_writable ? mapping->protected_ns : reading->now_ns;
}

static int refresh(struct pages *pages, u32 pid, const struct mapping *mapping,
		   const struct reading *reading, u64 start)
{
	struct page *page = table_get(&pages->by_vaddr, start);
	u8 bytes[PAGE_BYTES];

	if (page && page->round == reading->round)
		return 0;

	/* What is at the address of a mapping that was replaced is not its code. */
	AUTO(close) int fd = mapping->until_ns == UINT64_MAX ? process_file_open(pid, "mem") : -1;
	bool is_read = fd >= 0 && pread(fd, bytes, PAGE_BYTES, start) == PAGE_BYTES;

	if (!page && !is_read)
		return 0;
	if (!page) {
		page = calloc(1, sizeof(*page));
		if (!page || table_put(&pages->by_vaddr, start, page)) {
			free(page);
			return -ENOMEM;
		}
	}
	if (is_read)
		update(page, bytes, known_since_ns(mapping, reading), reading->window->start_ns);
	for (size_t line = 0; !is_read && line < ARRAY_SIZE(page->stable_ns); line++)
		if (mapping->is_writable || mapping->protected_ns > page->stable_ns[line])
			page->stable_ns[line] = reading->now_ns;
	page->round = reading->round;
	return 0;
}

int pages_read(struct pages *pages, u32 pid, const struct mapping *mapping,
	       const struct reading *reading, u64 vaddr, const u8 **bytes, size_t *size)
{
	u64 offset = vaddr % PAGE_BYTES;
	int err = refresh(pages, pid, mapping, reading, vaddr - offset);
	const struct page *page = table_get(&pages->by_vaddr, vaddr - offset);

	*bytes = page ? page->bytes + offset : NULL;
	*size = PAGE_BYTES - offset;
	return err;
}

static void place(struct page *page, struct notes *notes, const struct mapping *mapping, u32 pid,
		  u64 start)
{
	if (page->image && page->mapped_ns == mapping->from_ns)
		return;
	if (!page->image)
		page->image =
			notes_image(notes, pid, (struct note_image){ 0, SAVED_MEMORY, PAGE_BYTES },
				    mapping->name);
	page->mapped_ns = mapping->from_ns;
	notes_mapping(notes,
		      (struct note_mapping){ pid, page->image, MAX(page->from_ns, mapping->from_ns),
					     start, PAGE_BYTES });
}

void pages_save(struct pages *pages, struct notes *notes, const struct mapping *mapping,
		const struct note_window *window, u64 vaddr, u64 size, u64 *stable_ns)
{
	while (size) {
		u64 offset = vaddr % PAGE_BYTES, part = MIN(size, PAGE_BYTES - offset);
		struct page *page = table_get(&pages->by_vaddr, vaddr - offset);

		if (!page)
			return;
		place(page, notes, mapping, window->pid, vaddr - offset);
		if (memchr(page->is_saved + offset, false, part))
			notes_image_bytes(notes, page->image, offset, page->bytes + offset, part);
		memset(page->is_saved + offset, true, part);
		for (u64 line = offset / LINE_BYTES; line * LINE_BYTES < offset + part; line++)
			*stable_ns = MAX(*stable_ns, page->stable_ns[line]);
		page->used_ns = MAX(page->used_ns, window->end_ns);
		vaddr += part;
		size -= part;
	}
}

void pages_restart(struct pages *pages)
{
	size_t cursor = 0;

	for (struct page *page; (page = table_next(&pages->by_vaddr, &cursor));) {
		memset(page->is_saved, 0, sizeof(page->is_saved));
		page->image = 0;
		page->from_ns = page->used_ns = 0;
	}
}

void pages_fini(struct pages *pages)
{
	table_fini_owned(&pages->by_vaddr);
}
