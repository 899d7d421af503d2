// SPDX-License-Identifier: GPL-2.0-only
/* The user's pager. */
#include "output/pager.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

/* Quit if one screen is enough, pass colours, chop long lines, leave the text on the screen. */
#define LESS_OPTIONS "-FRSX"

pid_t pager_start(int *fd)
{
	char *command = getenv("PTSNAP_PAGER") ?: getenv("PAGER");
	char *less[] = { "less", LESS_OPTIONS, NULL };
	char *script = "export LESS=\"${LESS-" LESS_OPTIONS "}\"; eval \"$0\"";
	char *shell[] = { "sh", "-c", script, command, NULL };
	char **argv = command ? shell : less;
	posix_spawn_file_actions_t actions;
	int ends[2];
	pid_t pager = 0;

	if ((command && !*command) || pipe2(ends, O_CLOEXEC))
		return 0;
	if (!posix_spawn_file_actions_init(&actions)) {
		if (posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO) ||
		    posix_spawnp(&pager, argv[0], &actions, NULL, argv, environ))
			pager = 0;
		posix_spawn_file_actions_destroy(&actions);
	}
	close(ends[0]);
	if (pager)
		*fd = ends[1];
	else
		close(ends[1]);
	return pager;
}

void pager_wait(pid_t pager)
{
	while (waitpid(pager, NULL, 0) < 0 && errno == EINTR)
		continue;
}
