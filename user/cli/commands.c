// SPDX-License-Identifier: GPL-2.0-only
/* Turns a command's result into an exit status. */
#include "cli/commands.h"

#include "base/diag.h"

int exit_status_of(int err)
{
	if (err == -ENOMEM)
		diag("out of memory");
	return err ? STATUS_ERROR : STATUS_DONE;
}
