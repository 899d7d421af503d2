// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linked into the static ptsnap alone. It keeps glibc and libdw from loading the host's libraries,
 * which would bring a second libc, perhaps of another version.
 */
#include <nss.h>
#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives the name
void *__wrap_dlopen(const char *file, int mode);

void *__wrap_dlopen(const char *file, int mode)
{
	return NULL;
}
// NOLINTEND(bugprone-reserved-identifier)

static __attribute__((constructor)) void read_users_from_files(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
