// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints what user/symbols reads in an ELF file, for tests to set beside binutils' view.
 *   show_symbols FILE               ADDRESS SIZE NAME for each function
 *   show_symbols FILE ADDRESS...    FUNCTION FILE:LINE for each frame, inlined ones first
 * $SYMFS, if set, is the root that other files are looked for under.
 */
#include <stdio.h>

#include "base/diag.h"
#include "symbols/source.h"

static void print_functions(struct image *image)
{
	size_t len;
	const struct symbol *symbols = image_symbols(image, &len);

	for (size_t i = 0; i < len; i++) {
		AUTO(free) char *name = symbol_demangle(symbols[i].name, true);

		printf("%016" PRIx64 " %016" PRIx64 " %s\n", symbols[i].vaddr, symbols[i].size,
		       name ?: symbols[i].name);
	}
}

static void print_frames(struct image *image, u64 vaddr)
{
	struct source_frame frames[32];
	size_t len = image_source(image, vaddr, frames, ARRAY_SIZE(frames));

	for (size_t i = 0; i < len; i++)
		printf("%s %s:%u\n", frames[i].function ?: "??", basename(frames[i].file),
		       frames[i].line);
}

int main(int argc, char **argv)
{
	AUTO(image_free) struct image *image = NULL;
	int err = argc < 2 ? -EINVAL : image_open(argv[1], getenv("SYMFS"), &image);

	if (err) {
		diag_errno(err, "usage: show_symbols FILE [ADDRESS...]");
		return 1;
	}
	if (argc == 2)
		print_functions(image);
	for (int i = 2; i < argc; i++)
		print_frames(image, strtoull(argv[i], NULL, 16));
	return 0;
}
