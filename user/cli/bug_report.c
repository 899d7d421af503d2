// SPDX-License-Identifier: GPL-2.0-only
/* Gathers what is needed to replay a failure elsewhere, and leaves out whose machine it was. */
#include "cli/bug_report.h"

#include <glob.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "attach/target.h"
#include "base/diag.h"
#include "base/proc_maps.h"
#include "base/sysfile.h"
#include "cli/commands.h"

#define PT_FILES "/sys/bus/event_source/devices/intel_pt/{caps/*,max_nonturbo_ratio,tsc_art_ratio}"
#define OTHER_FILES \
	"/sys/devices/system/{cpu/{online,vulnerabilities/*},clocksource/*/current_clocksource}"

static void describe_machine(void)
{
	static const char *const fields[] = { "vendor_id", "cpu family", "model", "stepping",
					      "microcode", "flags",	 "bugs" };
	AUTO(fclose) FILE *cpus = sysfile_open(AT_FDCWD, "/proc/cpuinfo");
	char line[8192];
	glob_t found;

	printf("ptsnap " PTSNAP_VERSION "\n");
	while (cpus && fgets(line, sizeof(line), cpus) && *line != '\n')
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			if (!strncmp(line, fields[i], strlen(fields[i])))
				fputs(line, stdout);
	if (glob("{" PT_FILES "," OTHER_FILES "}", GLOB_BRACE, NULL, &found))
		return;
	for (char **path = found.gl_pathv; *path; path++)
		if (!sysfile_read(AT_FDCWD, *path, line, sizeof(line)))
			printf("%s: %s\n", *path, line);
	globfree(&found);
}

static int exit_status(pid_t child)
{
	int status;

	return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ?
		       WEXITSTATUS(status) :
		       STATUS_ERROR;
}

static int run_into(const char *folder, int (*check)(void *context, const char *folder),
		    void *context)
{
	AUTO(close) int at = open(folder, O_DIRECTORY | O_CLOEXEC);
	SCOPED(byte_vec_fini) byte_vec text = { 0 };
	pid_t child = fork();

	if (!child) {
		dup2(openat(at, "machine.txt", O_WRONLY | O_CREAT, 0600), STDOUT_FILENO);
		describe_machine();
		fflush(stdout);
		dup2(dup2(openat(at, "doctor.txt", O_WRONLY | O_CREAT, 0600), STDOUT_FILENO),
		     STDERR_FILENO);
		_exit(check(context, folder));
	}

	int status = exit_status(child);

	if (!sysfile_read_all(at, "doctor.txt", &text))
		fputs((char *)text.at, stdout);
	fflush(stdout);
	return status;
}

/* Overwrites each mention of the folder of @path, unless that is the system's, with as many x. */
static void hide_folder(u8 *bytes, size_t size, const char *path)
{
	size_t len = *path == '/' ? basename(path) - path : 0;

	if (len <= 1 || !strncmp(path, "/usr/", 5) || !strncmp(path, "/lib", 4))
		return;
	for (u8 *at = bytes; (at = memmem(at, bytes + size - at, path, len)); at += len)
		memset(at + 1, 'x', len - 2);
}

/* The self-test traces only ptsnap itself, so only the paths of its own files can be private. */
static void hide_paths(const char *path)
{
	AUTO(close) int fd = open(path, O_RDWR | O_CLOEXEC);
	SCOPED(byte_vec_fini) byte_vec maps = { 0 };
	off_t size = lseek(fd, 0, SEEK_END);
	struct maps_line line;

	proc_maps_read(getpid(), &maps);

	u8 *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (bytes == MAP_FAILED)
		return;
	hide_folder(bytes, size, path);
	for (char *rest = (char *)maps.at; proc_maps_next(&rest, &line);)
		hide_folder(bytes, size, line.name);
	munmap(bytes, size);
}

static int pack(char *folder, int fd)
{
	char *argv[] = { "tar",		"--create",  "--gzip",
			 "--owner=0",	"--group=0", "--numeric-owner",
			 "--directory", folder,	     ".",
			 NULL };
	posix_spawn_file_actions_t actions;
	pid_t child = -1;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
	posix_spawnp(&child, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return exit_status(child);
}

int bug_report_write(const char *path, int (*check)(void *context, const char *folder),
		     void *context)
{
	char folder[] = "/tmp/ptsnap-report.XXXXXX", pattern[sizeof(folder) + 2];
	AUTO(close) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	glob_t parts = { 0 };
	uid_t uid;
	gid_t gid;

	invoking_user(&uid, &gid);
	if (fd < 0 || fchown(fd, uid, gid) || !mkdtemp(folder)) {
		diag_errno(-errno, "cannot create %s", fd < 0 ? path : folder);
		diag_hint("give --report the name of a new file");
		return STATUS_ERROR;
	}

	int status = run_into(folder, check, context);

	snprintf(pattern, sizeof(pattern), "%s/*", folder);
	glob(pattern, 0, NULL, &parts);
	for (size_t i = 0; i < parts.gl_pathc; i++)
		hide_paths(parts.gl_pathv[i]);
	if (pack(folder, fd)) {
		diag("cannot pack %s with tar; its parts are in %s", path, folder);
		status = STATUS_ERROR;
	} else {
		for (size_t i = 0; i < parts.gl_pathc; i++)
			unlink(parts.gl_pathv[i]);
		rmdir(folder);
		diag("%s is ready to send with a bug report", path);
	}
	globfree(&parts);
	return status;
}
