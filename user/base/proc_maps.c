// SPDX-License-Identifier: GPL-2.0-only
/* Parses "START-END ACCESS OFFSET MAJOR:MINOR INODE NAME". */
#include "base/proc_maps.h"

#include <sys/sysmacros.h>

#include "base/sysfile.h"

#define DELETED " (deleted)"

int proc_maps_read(u32 tid, byte_vec *text)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/maps", tid);

	int err = sysfile_read_all(AT_FDCWD, path, text);

	if (err)
		vec_fini(text);
	return err;
}

bool cut_deleted(char *name)
{
	char *end = name + MAX(strlen(name), strlen(DELETED)) - strlen(DELETED);

	if (end == name || strcmp(end, DELETED) != 0)
		return false;
	*end = '\0';
	return true;
}

bool proc_maps_next(char **rest, struct maps_line *out)
{
	char *at = strsep(rest, "\n");

	if (!at || !*at)
		return false;
	out->vaddr = strtoull(at, &at, 16);
	out->size = strtoull(at + 1, &at, 16) - out->vaddr;
	out->access = at + 1;
	out->offset = strtoull(at + 5, &at, 16);

	u32 major = strtoul(at, &at, 16), minor = strtoul(at + 1, &at, 16);

	out->device = makedev(major, minor);
	out->inode = strtoull(at, &at, 10);
	out->name = at + strspn(at, " ");
	out->is_deleted = cut_deleted(out->name);
	return true;
}
