// SPDX-License-Identifier: GPL-2.0-only
/* Finds the files that running processes have mapped, whatever has become of their paths. */
#include "probe/process.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/proc_maps.h"
#include "base/sysfile.h"
#include "probe/plan.h"

#define GENERATIONS_MAX 16

DEFINE_AUTO(closedir)

/* A search for what was once at a path. */
struct search {
	struct binaries *binaries;
	const char *path;
	binary_vec *found;
};

static char *proc_path(char path[PROC_PATH_SIZE], pid_t tid, const char *name)
{
	snprintf(path, PROC_PATH_SIZE, "/proc/%d/%s", tid, name);
	return path;
}

/* The next entry of @folder that is a number, or 0. */
static pid_t next_id(DIR *folder)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (isdigit((u8)entry->d_name[0]))
			return atoi(entry->d_name);
	return 0;
}

static bool has_exited(pid_t tid)
{
	char path[PROC_PATH_SIZE], byte;

	return readlink(proc_path(path, tid, "exe"), &byte, 1) < 0 && errno == ENOENT;
}

/*
 * Once the main thread has exited, its entries show no memory, root or cwd. The oldest thread left
 * is the likeliest to last. /proc/TID is not listed, but exists, and has map_files.
 */
static pid_t live_thread(pid_t pid)
{
	char path[PROC_PATH_SIZE];
	AUTO(closedir)
	DIR *threads = has_exited(pid) ? opendir(proc_path(path, pid, "task")) : NULL;

	for (pid_t tid; (tid = next_id(threads));)
		if (!has_exited(tid))
			return tid;
	return pid;
}

struct process process_of(pid_t pid)
{
	struct process process = { live_thread(pid) };
	char namespace[PROC_PATH_SIZE];

	proc_path(process.cwd, process.tid, "cwd/");
	if (same_file(proc_path(process.root, process.tid, "root"), "/") &&
	    same_file(proc_path(namespace, process.tid, "ns/mnt"), "/proc/self/ns/mnt"))
		*process.root = '\0';
	return process;
}

static int read_proc(pid_t tid, const char *name, byte_vec *text)
{
	char path[PROC_PATH_SIZE];

	return sysfile_read_all(AT_FDCWD, proc_path(path, tid, name), text);
}

/* The next executable mapping of a file. */
static bool next_mapping(char **rest, struct maps_line *out)
{
	while (proc_maps_next(rest, out))
		if (*out->name == '/' && out->access[2] == 'x')
			return true;
	return false;
}

/* A file that is gone or hidden is reached by its mapping, or without privilege as the program. */
static int open_mapping(struct binaries *binaries, const struct process *process,
			const struct maps_line *mapping, enum binary_rank rank, struct binary **out)
{
	char by_range[96], program[PROC_PATH_SIZE], rooted[PATH_MAX + PROC_PATH_SIZE];
	const char *path = rooted;
	struct stat status;

	snprintf(by_range, sizeof(by_range), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
		 process->tid, mapping->vaddr, mapping->vaddr + mapping->size);
	snprintf(rooted, sizeof(rooted), "%s%s", process->root, mapping->name);
	proc_path(program, process->tid, "exe");
	if (!access(by_range, F_OK))
		path = same_file(by_range, rooted) ? rooted : by_range;
	else if (mapping->is_deleted && !stat(program, &status) && status.st_ino == mapping->inode)
		path = program;
	else if (mapping->is_deleted)
		return -ENOENT;
	if (rank == RANK_LIBRARY && same_file(path, program))
		rank = RANK_EXECUTABLE;

	int err = binaries_open(binaries, process->root, path, rank, out);
	if (err || path == rooted)
		return err;

	free((*out)->name);
	(*out)->name = strdup(basename(mapping->name));
	return (*out)->name ? 0 : -ENOMEM;
}

/* A program may turn a shadow stack on by itself, whatever its files say. */
static bool uses_shadow_stack(pid_t tid)
{
	SCOPED(byte_vec_fini) byte_vec status = { 0 };

	return !read_proc(tid, "status", &status) &&
	       strstr((char *)status.at, "\nx86_Thread_features:\tshstk");
}

int process_add_binaries(struct binaries *binaries, pid_t pid)
{
	SCOPED(byte_vec_fini) byte_vec maps = { 0 };
	struct process process = process_of(pid);
	bool has_shadow_stack = uses_shadow_stack(process.tid);
	struct maps_line mapping;

	int err = proc_maps_read(process.tid, &maps);
	if (err == -ENOENT || err == -ESRCH)
		return fail(-ESRCH, "there is no process %d", pid);
	if (err) {
		diag_errno(err, "cannot read the mappings of process %d", pid);
		diag_hint("run ptsnap as root");
		return err;
	}
	for (char *rest = (char *)maps.at; err != -ENOMEM && next_mapping(&rest, &mapping);) {
		struct binary *binary;

		err = open_mapping(binaries, &process, &mapping, RANK_LIBRARY, &binary);
		if (err)
			continue;
		binary->has_libraries = true;
		binary->may_have_shadow_stack |= has_shadow_stack;
	}
	return err == -ENOMEM ? err : 0;
}

/*
 * Writes @path as the process's maps would: from its root, and with no link among its folders.
 * The last part is left as it is, as the file may be gone.
 */
static bool resolve_folder(const struct process *process, const char *path, char out[PATH_MAX])
{
	const char *name = basename(path);
	char folder[PATH_MAX + PROC_PATH_SIZE], link[PROC_PATH_SIZE];

	snprintf(folder, sizeof(folder), "%s%.*s", *path == '/' ? process->root : process->cwd,
		 (int)(name - path), path);

	AUTO(close) int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);

	ssize_t len = fd < 0 ? -1 : readlink(link, folder, sizeof(folder));

	if (len <= 0)
		return *path == '/' && snprintf(out, PATH_MAX, "%s", path) < PATH_MAX;
	return snprintf(out, PATH_MAX, "%.*s/%s", len == 1 ? 0 : (int)len, folder, name) < PATH_MAX;
}

/* Whether @file is @path with a suffix: a backup, or the version that a link used to name. */
static bool is_renamed(const char *file, const char *path)
{
	size_t len = strlen(path);

	return !strncmp(file, path, len) && !strchr(file + len, '/') &&
	       (file[len] == '.' || file[len] == '~' ||
		(file[len] == '-' && isdigit((u8)file[len + 1])));
}

/* Whether the process was started by a name that now leads to @path. */
static bool was_started_as(const struct process *process, const char *path)
{
	SCOPED(byte_vec_fini) byte_vec words = { 0 };
	char program[PATH_MAX];

	return !read_proc(process->tid, "cmdline", &words) && strchr((char *)words.at, '/') &&
	       resolve_folder(process, (char *)words.at, program) && !strcmp(program, path);
}

static int add_replaced(const struct search *search, const struct process *process,
			const struct maps_line *mapping)
{
	struct binary *binary;
	int err = open_mapping(search->binaries, process, mapping, RANK_NAMED, &binary);

	if (err)
		return err == -ENOMEM ? err : 0;
	vec_for_each(known, search->found)
		if (*known == binary)
			return 0;
	if (!binary->is_replaced)
		diag("process %d runs an earlier %s, which is probed too", process->tid,
		     search->path);
	binary->is_replaced = true;
	return vec_push(search->found, binary);
}

static int search_process(const struct search *search, pid_t pid)
{
	SCOPED(byte_vec_fini) byte_vec maps = { 0 };
	struct process process = process_of(pid);
	char path[PATH_MAX], rooted[PATH_MAX + PROC_PATH_SIZE], link[PROC_PATH_SIZE];
	struct maps_line mapping, likely = { 0 };
	struct stat now, program;
	bool is_mapped = false;

	if (!resolve_folder(&process, search->path, path) || proc_maps_read(process.tid, &maps) ||
	    stat(proc_path(link, process.tid, "exe"), &program))
		return 0;
	snprintf(rooted, sizeof(rooted), "%s%s", process.root, path);

	AUTO(free) char *target = *process.root ? NULL : realpath(path, NULL);
	bool exists = !stat(rooted, &now), is_program = was_started_as(&process, path);

	for (char *rest = (char *)maps.at; next_mapping(&rest, &mapping);) {
		if (mapping.is_deleted &&
		    (!strcmp(mapping.name, path) || (target && !strcmp(mapping.name, target)))) {
			if (add_replaced(search, &process, &mapping))
				return -ENOMEM;
			is_mapped = true;
		}
		is_mapped |= exists && mapping.inode == now.st_ino;
		if (is_renamed(mapping.name, path) ||
		    (is_program && mapping.inode == program.st_ino))
			likely = mapping;
	}
	/* A file that was moved, or that a link no longer names, does not say where it was. */
	return is_mapped || !likely.name ? 0 : add_replaced(search, &process, &likely);
}

static int search_family(const struct search *search, pid_t pid, int generation)
{
	char path[PROC_PATH_SIZE], name[32];
	AUTO(closedir) DIR *threads = opendir(proc_path(path, pid, "task"));
	int err = search_process(search, pid);

	for (pid_t tid; !err && generation < GENERATIONS_MAX && (tid = next_id(threads));) {
		SCOPED(byte_vec_fini) byte_vec children = { 0 };
		pid_t child;

		snprintf(name, sizeof(name), "task/%d/children", tid);
		if (read_proc(pid, name, &children))
			continue;
		for (char *rest = (char *)children.at; !err && (child = strtol(rest, &rest, 10));)
			err = search_family(search, child, generation + 1);
	}
	return err;
}

int process_find_replaced(struct binaries *binaries, const char *path, binary_vec *found)
{
	const struct plan_target *target = binaries->target;
	struct search search = { binaries, path, found };
	char here[PATH_MAX];
	int err = 0;

	/* As elsewhere, a relative path is tried as the processes see it, and as we do. */
	struct process self = process_of(getpid());
	struct search ours = { binaries, here, found };

	if (!resolve_folder(&self, path, here))
		return 0;
	for (size_t i = 0; !err && i < target->pids_len; i++) {
		err = search_family(&search, target->pids[i], 0);
		if (!err && strcmp(path, here) != 0)
			err = search_family(&ours, target->pids[i], 0);
	}

	AUTO(closedir) DIR *all = binaries->is_any_process ? opendir("/proc") : NULL;

	for (pid_t pid; !err && (pid = next_id(all));)
		err = search_process(&ours, pid);
	return err;
}
