// SPDX-License-Identifier: GPL-2.0-only
/* Finds the files of a target, and the file that a probe names. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "probe/loader.h"
#include "probe/plan.h"
#include "probe/process.h"

/* As deep as the kernel follows "#!" lines. */
#define INTERPRETERS_MAX 4
#define ARGUMENTS_MAX 32

static bool find_program(const char *name, char path[PATH_MAX])
{
	const char *folders = getenv("PATH") ?: "/bin:/usr/bin";
	struct stat file;

	if (strchr(name, '/'))
		return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && !access(path, F_OK);
	for (;; folders++) {
		int len = strcspn(folders, ":");

		if (snprintf(path, PATH_MAX, "%.*s%s%s", len, folders, len ? "/" : "", name) <
			    PATH_MAX &&
		    !stat(path, &file) && S_ISREG(file.st_mode) && !access(path, X_OK))
			return true;
		folders += len;
		if (!*folders)
			return false;
	}
}

/* Replaces the @path of a script with that of its interpreter. */
static bool find_interpreter(char path[PATH_MAX])
{
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char line[256] = "", *rest = line + 2;

	if (fd < 0 || read(fd, line, sizeof(line) - 1) < 2 || strncmp(line, "#!", 2) != 0)
		return false;
	line[strcspn(line, "\r\n")] = '\0';

	const char *word = strtok_r(NULL, " \t", &rest);

	if (word && !strcmp(basename(word), "env"))
		while ((word = strtok_r(NULL, " \t", &rest)) && (*word == '-' || strchr(word, '=')))
			;
	return word && find_program(word, path);
}

static int add_program(struct binaries *binaries, const char *name, enum binary_rank rank,
		       struct binary **out)
{
	char path[PATH_MAX];

	if (!find_program(name, path))
		return -ENOENT;
	for (int i = 0; i < INTERPRETERS_MAX && find_interpreter(path); i++)
		;
	return binaries_open(binaries, "", path, rank, out);
}

static int add_command(struct binaries *binaries, const char *name)
{
	struct binary *executable;
	int err = add_program(binaries, name, RANK_EXECUTABLE, &executable);

	if (err == -ENOMEM)
		return err;
	if (err == -ENOENT && !strchr(name, '/') && !access(name, X_OK))
		return fail(-ENXIO, "cannot run %s: it is not on the PATH (write ./%s)", name,
			    name);
	if (err) {
		diag_errno(err, "cannot run %s", name);
		return -ENXIO;
	}
	return loader_add_preloads(binaries, executable) ?:
							   loader_add_libraries(binaries, executable);
}

int binaries_add_target(struct binaries *binaries)
{
	const struct plan_target *target = binaries->target;
	int err = 0;

	if (binaries->has_target)
		return 0;
	binaries->has_target = true;
	if (target->command && target->command[0])
		err = add_command(binaries, target->command[0]);
	for (size_t i = 0; !err && i < target->pids_len; i++)
		err = process_add_binaries(binaries, target->pids[i]);
	return err;
}

int binaries_add_arguments(struct binaries *binaries)
{
	char *const *words = binaries->target->command;

	if (binaries->has_arguments || !words || !*words)
		return 0;
	binaries->has_arguments = true;
	for (int i = 1; i <= ARGUMENTS_MAX && words[i]; i++) {
		struct binary *binary;

		if ((add_program(binaries, words[i], RANK_ARGUMENT, &binary) ?:
			     loader_add_libraries(binaries, binary)) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

static int find_path(struct binaries *binaries, const char *root, const char *folder,
		     const char *file, binary_vec *found)
{
	char path[PATH_MAX];
	struct binary *binary;

	if (snprintf(path, sizeof(path), "%s%s", folder, file) >= PATH_MAX)
		return -ENOENT;

	int err = binaries_open(binaries, root, path, RANK_NAMED, &binary);

	if (err == -ENOTDIR)
		return -ENOENT;
	if (err == -ENODEV || err == -EISDIR || err == -EINVAL)
		return -ENOEXEC;
	if (err && err != -ENOENT && err != -ENOEXEC && err != -ENOMEM)
		return fail_errno(err, "cannot read %s", path);
	return err ?: vec_push(found, binary);
}

/* A path means what it does to the processes, and failing that what it does to us. */
static int find_by_path(struct binaries *binaries, const char *file, binary_vec *found)
{
	for (size_t i = 0; i < binaries->target->pids_len; i++) {
		struct process process = process_of(binaries->target->pids[i]);
		int err = find_path(binaries, process.root,
				    *file == '/' ? process.root : process.cwd, file, found);

		if (err && err != -ENOENT)
			return err;
	}

	int err = found->len ? 0 : find_path(binaries, "", "", file, found);

	if (process_find_replaced(binaries, file, found))
		return -ENOMEM;
	return found->len ? 0 : err;
}

static int find_by_name(struct binaries *binaries, const char *file, binary_vec *found)
{
	const struct binary *executable = NULL;
	char path[PATH_MAX];

	vec_for_each(at, &binaries->all) {
		struct binary *binary = *at;

		if (binary->rank == RANK_EXECUTABLE)
			executable = binary;
		if (binary->rank != RANK_NAMED &&
		    (library_name_is(binary->name, file) ||
		     library_name_is(basename(binary->path), file)) &&
		    vec_push(found, binary))
			return -ENOMEM;
	}

	int err = found->len ? 0 : loader_search(binaries, executable, file, RANK_NAMED, found);

	snprintf(path, sizeof(path), "%s.so", file);
	if (!err && !found->len)
		err = loader_search(binaries, executable, path, RANK_NAMED, found);
	if (err || found->len)
		return err;

	err = find_by_path(binaries, file, found);
	if ((err == -ENOENT || err == -ENOEXEC) && find_program(file, path))
		return find_path(binaries, "", "", path, found);
	return err;
}

int binaries_find(struct binaries *binaries, const char *file, binary_vec *found)
{
	SCOPED(binary_vec_fini) binary_vec named = { 0 };
	int err = binaries_add_target(binaries);

	if (!err)
		err = (strchr(file, '/') ? find_by_path : find_by_name)(binaries, file, &named);
	for (size_t i = 0; !err && i < named.len; i++)
		err = loader_add_libraries(binaries, named.at[i]);
	return err ?: vec_append(found, named.at, named.len);
}
