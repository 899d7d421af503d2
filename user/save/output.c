// SPDX-License-Identifier: GPL-2.0-only
/* Creates the capture's file, private to the invoking user, without risk to an older one. */
#include "save/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "attach/target.h"
#include "base/diag.h"

static int open_stream(const char *path)
{
	int fd = strcmp(path, "-") == 0 ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) :
					  open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail_errno(-errno, "cannot write to %s", path);
	if (!isatty(fd))
		return fd;
	close(fd);
	diag("a capture is binary, and would garble the terminal");
	diag_hint("give -o a file, or use --live to print windows as they close");
	return -EINVAL;
}

int output_open(struct output *output, const char *path)
{
	AUTO(free) char *name = NULL;
	struct stat status;
	uid_t uid;
	gid_t gid;

	*output = (struct output){ .path = path };
	output->piped =
		strcmp(path, "-") == 0 || (!stat(path, &status) && !S_ISREG(status.st_mode));
	if (output->piped)
		return open_stream(path);
	if (asprintf(&name, "%s.XXXXXX", path) < 0)
		return -ENOMEM;

	int fd = mkostemp(name, O_CLOEXEC);

	if (fd < 0) {
		int err = fail_errno(-errno, "cannot create %s", path);

		diag_hint("-o chooses another place");
		return err;
	}
	output->temporary = TAKE(name);
	invoking_user(&uid, &gid);
	if (uid != getuid() && fchown(fd, uid, gid))
		diag_errno(-errno, "%s will belong to root", path);
	return fd;
}

int output_publish(struct output *output)
{
	AUTO(free) char *old = NULL;

	if (!output->temporary)
		return 0;
	if (asprintf(&old, "%s.old", output->path) < 0)
		return -ENOMEM;
	if (rename(output->path, old) && errno != ENOENT)
		return fail_errno(-errno, "cannot keep the existing %s as %s", output->path, old);
	if (rename(output->temporary, output->path))
		return fail_errno(-errno, "cannot create %s", output->path);
	free(TAKE(output->temporary));
	return 0;
}

void output_fini(struct output *output)
{
	if (output->temporary)
		unlink(output->temporary);
	free(TAKE(output->temporary));
}
