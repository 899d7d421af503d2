// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: libipt_count FOLDER
 * Prints how many instructions libipt's block decoder finds in what `unpack` wrote, and how many
 * errors. It does nothing else, and uses libipt in its fastest way: with a cache of sections.
 */
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <glob.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t insns, errors;

static glob_t find(const char *pattern)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		error(1, 0, "there is no %s", pattern);
	return found;
}

static struct pt_image *load_code(void)
{
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	struct pt_image *image = pt_image_alloc(NULL);
	glob_t files = find("*.code");

	pt_iscache_set_limit(cache, UINT64_MAX);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		const char *name = files.gl_pathv[i];
		int id = pt_iscache_add_file(cache, name, 0, UINT32_MAX, strtoull(name, NULL, 16));

		if (id < 0 || pt_image_add_cached(image, cache, id, NULL) < 0)
			error(1, 0, "libipt cannot load %s", name);
	}
	return image;
}

static void count_from_psb(struct pt_block_decoder *decoder, int status)
{
	while (status >= 0) {
		struct pt_event event;
		struct pt_block block;

		if (status & pts_event_pending) {
			status = pt_blk_event(decoder, &event, sizeof(event));
			continue;
		}
		if (status & pts_eos)
			return;
		block.ninsn = 0;
		status = pt_blk_next(decoder, &block, sizeof(block));
		insns += block.ninsn;
	}
	errors += status != -pte_eos;
}

static void count_file(const char *name, struct pt_image *image)
{
	struct pt_config config;
	struct stat file;
	int fd = open(name, O_RDONLY), status;

	pt_config_init(&config);
	if (fd < 0 || fstat(fd, &file))
		error(1, errno, "cannot open %s", name);
	config.begin = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (config.begin == MAP_FAILED)
		error(1, errno, "cannot map %s", name);
	config.end = config.begin + file.st_size;

	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);

	if (!decoder || pt_blk_set_image(decoder, image) < 0)
		error(1, 0, "libipt cannot decode %s", name);
	while ((status = pt_blk_sync_forward(decoder)) != -pte_eos)
		count_from_psb(decoder, status);
	pt_blk_free_decoder(decoder);
}

int main(int argc, char **argv)
{
	if (argc != 2 || chdir(argv[1]))
		error(2, 0, "usage: libipt_count FOLDER");

	struct pt_image *image = load_code();
	glob_t files = find("*.pt");

	for (size_t i = 0; i < files.gl_pathc; i++)
		count_file(files.gl_pathv[i], image);
	printf("%" PRIu64 " %" PRIu64 "\n", insns, errors);
	return 0;
}
