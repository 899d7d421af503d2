// SPDX-License-Identifier: GPL-2.0-only
/*
 * Defines uprobe events in tracefs. perf's own uprobe PMU needs no definitions, but its events
 * cannot be inherited: fork() then fails in the traced program.
 */
#include "attach/tracefs.h"

#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/diag.h"
#include "base/sysfile.h"

#define GROUP_PREFIX "ptsnap_"
#define SWITCH_PATH_SIZE 128
#define REMOVAL_TRIES 600
#define REMOVAL_PAUSE_US 50000

int tracefs_open(bool may_mount)
{
	static const char *const places[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO(close) int fd = open(places[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && faccessat(fd, "events", F_OK, 0) == 0)
			return TAKE_FD(fd);
	}
	if (!may_mount)
		return -ENOENT;

	AUTO(close) int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;

	int fd = fsmount(context, FSMOUNT_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

/* Returns the definitions, a line each, or NULL if there are none. */
static char *read_definitions(int fd)
{
	AUTO(fclose) FILE *list = sysfile_open(fd, "uprobe_events");
	AUTO(free) char *text = NULL;
	size_t size = 0;

	return list && getdelim(&text, &size, '\0', list) > 0 ? TAKE(text) : NULL;
}

/*
 * A ptsnap that runs holds a lock on the byte of `uprobe_events` that has its group's number. That
 * is seen from any namespace, as a process id is not.
 */
static struct flock lock_of(u32 owner, short type)
{
	return (struct flock){ type, SEEK_SET, owner, 1 };
}

/* Whether @line defines an event of @owner, or of a ptsnap that is gone. */
static bool is_ours(int fd, const char *line, u32 owner)
{
	if (strncmp(line, "p:" GROUP_PREFIX, strlen("p:" GROUP_PREFIX)) != 0)
		return false;

	AUTO(close) int list = openat(fd, "uprobe_events", O_RDONLY | O_CLOEXEC);
	struct flock lock = lock_of(strtoul(line + strlen("p:" GROUP_PREFIX), NULL, 10), F_WRLCK);

	return lock.l_start == owner ||
	       (!fcntl(list, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK);
}

static const char *next_line(const char *line)
{
	line = strchrnul(line, '\n');
	return line + !!*line;
}

static u32 sites_of_event(const char *definitions, const char *event_line)
{
	size_t length = strcspn(event_line, " ") + 1;
	u32 sites = 0;

	for (const char *line = definitions; *line; line = next_line(line))
		sites += strncmp(line, event_line, length) == 0;
	return sites;
}

/*
 * Removes the events that is_ours(), and says if some are still in use.
 *
 * An event with several sites must never be removed by name. If it is in use, as it is for a while
 * after its owner's death or a traced thread's, many kernels (Debian's 7.3.4 is one) free its live
 * probes and crash. Emptying the whole list checks every event first. While the list has others'
 * events, such an event stays, idle, for a later ptsnap to remove.
 */
static bool remove_events(int fd, u32 owner)
{
	AUTO(free) char *definitions = read_definitions(fd);
	bool all_ours = true, busy = false;

	if (!definitions)
		return false;
	for (const char *line = definitions; *line; line = next_line(line))
		all_ours &= is_ours(fd, line, owner);
	if (all_ours) {
		AUTO(close) int list = openat(fd, "uprobe_events", O_WRONLY | O_TRUNC | O_CLOEXEC);

		return list < 0 && errno == EBUSY;
	}
	for (const char *line = definitions; *line; line = next_line(line)) {
		const char *name = line + strlen("p:");

		if (is_ours(fd, line, owner) && sites_of_event(definitions, line) == 1)
			busy |= sysfile_write(fd, "uprobe_events", "-:%.*s\n",
					      (int)strcspn(name, " "), name) == -EBUSY;
	}
	return busy;
}

/* The kernel frees a dead process's events some time after it has closed our pipe. */
static _Noreturn void run_janitor(int tracefs_fd, int pipe_fd, u32 owner)
{
	char to_disable[SWITCH_PATH_SIZE] = "";
	ssize_t size;

	setsid();
	prctl(PR_SET_NAME, "probe-janitor");
	tracefs_fd = fcntl(tracefs_fd, F_DUPFD, 2);
	dup2(pipe_fd, 0);
	dup2(tracefs_fd, 1);
	closefrom(2);
	while ((size = read(0, to_disable, sizeof(to_disable))) > 0 || (size && errno == EINTR))
		;
	for (int try = 0; try < REMOVAL_TRIES && remove_events(1, owner); try++)
		usleep(REMOVAL_PAUSE_US);
	if (*to_disable)
		sysfile_write(1, to_disable, "0");
	_exit(0);
}

int tracefs_init(struct tracefs *tracefs, int fd)
{
	u32 self;
	int ends[2];

	if (getentropy(&self, sizeof(self)))
		return fail_errno(-errno, "cannot choose a name for the probes");
	remove_events(fd, self);
	if (pipe2(ends, O_CLOEXEC))
		return fail_errno(-errno, "cannot make a pipe");

	AUTO(close) int read_end = ends[0];
	AUTO(close) int write_end = ends[1];
	pid_t janitor = fork();

	if (janitor < 0)
		return fail_errno(-errno, "cannot start a process");
	if (!janitor)
		run_janitor(fd, read_end, self);
	*tracefs = (struct tracefs){ fd, .janitor = janitor, .janitor_fd = TAKE_FD(write_end) };

	AUTO(free) char *others = read_definitions(fd);

	tracefs->sites_per_event = others ? 1 : SIZE_MAX;
	tracefs->owner = self;
	tracefs->lock_fd = openat(fd, "uprobe_events", O_RDONLY | O_CLOEXEC);

	struct flock lock = lock_of(self, F_RDLCK);

	fcntl(tracefs->lock_fd, F_OFD_SETLK, &lock);
	snprintf(tracefs->group, sizeof(tracefs->group), GROUP_PREFIX "%u", self);
	return 0;
}

void tracefs_disable_at_end(struct tracefs *tracefs, const char *path)
{
	char message[SWITCH_PATH_SIZE] = "";

	snprintf(message, sizeof(message), "%s", path);
	if (write(tracefs->janitor_fd, message, sizeof(message)) < 0)
		diag_errno(-errno, "cannot reach the process that cleans up");
}

void tracefs_fini(struct tracefs *tracefs)
{
	if (!tracefs->janitor)
		return;
	close(tracefs->janitor_fd);
	waitpid(tracefs->janitor, NULL, 0);
	remove_events(tracefs->fd, tracefs->owner);
	close_auto(&tracefs->lock_fd);
	tracefs->janitor = 0;
}

int tracefs_event_id(const struct tracefs *tracefs, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "events/%s/id", name);
	return sysfile_number(tracefs->fd, path, 10, -ENOENT);
}

int uprobe_site_open(const struct uprobe_site *site)
{
	AUTO(close) int fd = open(site->path, O_PATH | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status))
		return -errno;
	return site->inode && status.st_ino != site->inode ? -ESTALE : TAKE_FD(fd);
}

void tracefs_remove_uprobes(struct tracefs *tracefs)
{
	remove_events(tracefs->fd, tracefs->owner);
}

/* The file goes by its descriptor, as a definition cannot hold a path with spaces. */
static int add_site(const struct tracefs *tracefs, const char *name, const struct uprobe_site *site)
{
	AUTO(close) int fd = uprobe_site_open(site);
	char semaphore[24] = "";

	if (fd < 0)
		return fd;
	if (site->semaphore_off)
		snprintf(semaphore, sizeof(semaphore), "(0x%" PRIx64 ")", site->semaphore_off);

	int err = sysfile_write(tracefs->fd, "uprobe_events",
				"p:%s /proc/self/fd/%d:0x%" PRIx64 "%s\n", name, fd, site->file_off,
				semaphore);

	return err == -EEXIST ? 0 : err;
}

int tracefs_add_uprobes(struct tracefs *tracefs, const struct uprobe_site *sites, size_t len)
{
	char name[96];

	/* The kernel looks some events up by name alone, so that is unique too. */
	snprintf(name, sizeof(name), "%s/%s_%u", tracefs->group, tracefs->group,
		 tracefs->events_len++);
	for (size_t i = 0; i < len; i++) {
		int err = add_site(tracefs, name, &sites[i]);

		if (!err)
			continue;
		diag_errno(err, "cannot set a probe at offset 0x%" PRIx64 " of %s",
			   sites[i].file_off, sites[i].path);
		if (faccessat(tracefs->fd, "uprobe_events", F_OK, 0))
			diag_hint("use a kernel built with CONFIG_UPROBE_EVENTS=y");
		return err;
	}

	int id = tracefs_event_id(tracefs, name);

	return id < 0 ? fail_errno(id, "cannot find the event %s", name) : id;
}
