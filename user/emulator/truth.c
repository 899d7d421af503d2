// SPDX-License-Identifier: GPL-2.0-only
/* Writes the ground-truth log. */
#include "truth.h"

#include <errno.h>
#include <inttypes.h>

#define ADDRESS_DIGITS 16

int truth_open(struct truth *truth, const char *path)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&truth->lock);

	(void)locker;
	if (truth->file)
		return -EBUSY;
	truth->file = fopen(path, "wxe");
	return truth->file ? 0 : -errno;
}

int truth_close(struct truth *truth)
{
	g_mutex_lock(&truth->lock);
	FILE *file = truth->file;

	truth->file = NULL;
	g_mutex_unlock(&truth->lock);
	if (!file)
		return 0;

	bool failed = ferror(file);
	if (fclose(file))
		return -errno;
	return failed ? -EIO : 0;
}

static char *put_hex(char *out, uint64_t value, int digits)
{
	for (int i = digits; i--; value >>= 4)
		out[i] = "0123456789abcdef"[value & 15];
	return out + digits;
}

void truth_record(struct truth *truth, uint64_t page, const struct block *block, unsigned int count,
		  uint64_t tsc, bool is_lost)
{
	const uint8_t *code = block_code(block);
	char line[128];

	if (!truth_is_open(truth))
		return;

	char *bytes = line + ADDRESS_DIGITS + sprintf(line + ADDRESS_DIGITS, " %" PRIu64 " ", tsc);

	g_mutex_lock(&truth->lock);
	for (unsigned int i = 0; truth->file && i < count; i++) {
		char *end = bytes;

		put_hex(line, page + block->offsets[i], ADDRESS_DIGITS);
		for (int left = block->offsets[i + 1] - block->offsets[i]; left; left--)
			end = put_hex(end, *code++, 2);
		end = stpcpy(end, is_lost ? " lost\n" : "\n");
		fwrite_unlocked(line, 1, end - line, truth->file);
	}
	g_mutex_unlock(&truth->lock);
}
