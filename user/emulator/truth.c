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

void truth_record(struct truth *truth, uint64_t page, const uint16_t *offsets, unsigned int count,
		  uint64_t tsc, bool is_lost)
{
	char line[64];

	if (!truth_is_open(truth))
		return;

	size_t size =
		ADDRESS_DIGITS + snprintf(line + ADDRESS_DIGITS, sizeof(line) - ADDRESS_DIGITS,
					  " %" PRIu64 "%s\n", tsc, is_lost ? " lost" : "");

	g_mutex_lock(&truth->lock);
	for (unsigned int i = 0; truth->file && i < count; i++) {
		uint64_t address = page + offsets[i];

		for (int digit = ADDRESS_DIGITS; digit--; address >>= 4)
			line[digit] = "0123456789abcdef"[address & 15];
		fwrite(line, 1, size, truth->file);
	}
	g_mutex_unlock(&truth->lock);
}
