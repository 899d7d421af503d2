// SPDX-License-Identifier: GPL-2.0-only
/* Files without a name. */
#include "base/temporary.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/base.h"

const char *temporary_folder(void)
{
	/* /tmp comes last, as it is often memory too. */
	return getenv("TMPDIR") ?: access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp";
}

int temporary_open(void)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/ptsnap-XXXXXX", temporary_folder()) >= PATH_MAX)
		return -ENAMETOOLONG;

	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	unlink(path);
	return fd;
}
