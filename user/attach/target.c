// SPDX-License-Identifier: GPL-2.0-only
/* Starts or finds the target. */
#include "attach/target.h"

#include <grp.h>
#include <linux/magic.h>
#include <poll.h>
#include <pwd.h>
#include <sys/inotify.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include "base/diag.h"
#include "base/sysfile.h"
#include "base/units.h"

void invoking_user(uid_t *uid, gid_t *gid)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
	u64 ids[2];
	bool under_sudo = getuid() == 0 && user && group && !count_parse(user, &ids[0]) &&
			  !count_parse(group, &ids[1]);

	*uid = under_sudo ? ids[0] : getuid();
	*gid = under_sudo ? ids[1] : getgid();
}

static int become_invoking_user(void)
{
	uid_t uid;
	gid_t gid;

	invoking_user(&uid, &gid);
	if (uid == getuid())
		return 0;

	const struct passwd *user = getpwuid(uid);

	if (user) {
		setenv("HOME", user->pw_dir, true);
		setenv("USER", user->pw_name, true);
		setenv("LOGNAME", user->pw_name, true);
	}
	return (user ? initgroups(user->pw_name, gid) : setgroups(1, &gid)) || setgid(gid) ||
	       setuid(uid);
}

/* Answers with an errno, or by the closing of @go_fd at the exec. */
static _Noreturn void run_command(char *const *argv, int go_fd, bool divert_output)
{
	char go;

	if (read(go_fd, &go, 1) != 1)
		_exit(127);
	if (divert_output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (!become_invoking_user())
		execvp(argv[0], argv);

	int err = errno;

	send(go_fd, &err, sizeof(err), MSG_NOSIGNAL);
	_exit(127);
}

static int add_root(struct target *target, pid_t pid)
{
	AUTO(close) int fd = pidfd_open(pid, 0);

	if (fd < 0 && (errno == EINVAL || errno == ENOENT)) {
		diag("%d is a thread, not a process", pid);
		diag_hint("give its process to -p, and add the predicate /tid == %d/", pid);
		return -ESRCH;
	}
	if (fd < 0)
		return fail_errno(-errno, "cannot attach to process %d", pid);
	if (vec_push(&target->roots, pid) || vec_reserve(&target->root_fds, 1))
		return -ENOMEM;
	return vec_push(&target->root_fds, TAKE_FD(fd));
}

static int fork_command(struct target *target, char *const *argv, bool divert_output)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(-errno, "cannot make a socket");

	AUTO(close) int far_end = ends[1];
	pid_t pid = fork();

	target->go_fd = ends[0];
	if (pid < 0)
		return fail_errno(-errno, "cannot start a process");
	if (!pid) {
		close(ends[0]);
		run_command(argv, far_end, divert_output);
	}
	target->command_name = argv[0];
	return add_root(target, pid);
}

static int open_cgroup_folder(const char *path)
{
	AUTO(close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;

	return fd >= 0 && !fstatfs(fd, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC ?
		       TAKE_FD(fd) :
		       -1;
}

static void watch_births(const struct target *target)
{
	char parent[PATH_MAX];

	snprintf(parent, sizeof(parent), "%s/..", target->cgroup_path);
	inotify_add_watch(target->births_fd, parent, IN_CREATE);
}

bool target_follow_cgroup(struct target *target)
{
	char events[4096], self[FD_PATH_SIZE];

	if (!target->cgroup_path)
		return false;
	while (read(target->births_fd, events, sizeof(events)) > 0)
		;
	if (same_file(target->cgroup_path, fd_path(self, target->cgroup_fd)))
		return false;

	int fd = open_cgroup_folder(target->cgroup_path);

	if (fd < 0)
		return false;
	close(target->cgroup_fd);
	target->cgroup_fd = fd;
	watch_births(target);
	return true;
}

static int open_cgroup(struct target *target, const char *path)
{
	AUTO(free) char *rooted = NULL;

	if (asprintf(&rooted, "/sys/fs/cgroup/%s", path) < 0)
		return -ENOMEM;

	const char *places[] = { path, rooted };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		target->cgroup_fd = open_cgroup_folder(places[i]);
		if (target->cgroup_fd < 0)
			continue;
		target->cgroup_path = realpath(places[i], NULL);
		if (!target->cgroup_path)
			return fail_errno(-errno, "cannot follow %s", path);
		target->births_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		watch_births(target);
		return 0;
	}
	diag("%s is not a cgroup of version 2", path);
	diag_hint("give a folder under /sys/fs/cgroup; /proc/PID/cgroup names a process's");
	return -ENOENT;
}

int target_new(const struct target_options *options, bool divert_output, struct target **out)
{
	AUTO(target_free) struct target *target = malloc(sizeof(*target));
	int err = 0;

	if (!target)
		return -ENOMEM;
	*target = (struct target){
		.scope = SCOPE_PROCESSES, .cgroup_fd = -1, .births_fd = -1, .go_fd = -1
	};
	if (options->all)
		target->scope = SCOPE_ALL;
	if (options->cgroup) {
		target->scope = SCOPE_CGROUP;
		err = open_cgroup(target, options->cgroup);
	}
	if (options->command)
		err = fork_command(target, options->command, divert_output);
	vec_for_each(pid, &options->pids)
		err = err ?: add_root(target, *pid);
	if (!err)
		*out = TAKE(target);
	return err;
}

void target_free(struct target *target)
{
	if (!target)
		return;
	vec_for_each(fd, &target->root_fds)
		close(*fd);
	free(target->cgroup_path);
	close_auto(&target->cgroup_fd);
	close_auto(&target->births_fd);
	close_auto(&target->go_fd);
	vec_fini(&target->root_fds);
	vec_fini(&target->roots);
	free(target);
}

int target_start(struct target *target)
{
	AUTO(close) int fd = TAKE_FD(target->go_fd);
	int err = 0;

	if (fd < 0)
		return 0;
	if (send(fd, "", 1, MSG_NOSIGNAL) < 0 || recv(fd, &err, sizeof(err), MSG_WAITALL) < 0)
		err = errno;
	return err ? fail_errno(-err, "cannot run %s", target->command_name) : 0;
}

bool target_has_ended(const struct target *target)
{
	vec_for_each(fd, &target->root_fds)
		if (poll(&(struct pollfd){ *fd, POLLIN }, 1, 0) <= 0)
			return false;
	return target->root_fds.len;
}

bool target_reap(struct target *target, int *status)
{
	return target->command_name && waitpid(target->roots.at[0], status, WNOHANG) > 0;
}
