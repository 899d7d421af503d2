// SPDX-License-Identifier: GPL-2.0-only
/* Lists the processes and threads of the target, from /proc. */
#include <dirent.h>
#include <stdio.h>

#include "attach/target.h"
#include "base/sysfile.h"
#include "base/table.h"
#include "base/units.h"

/* Later threads inherit their events, so a target that never stops making them is covered too. */
#define THREAD_WALKS_MAX 4

DEFINE_AUTO(closedir)

/* Appends the numbers that name entries of the folder @path, which may have gone. */
static int list_numbers(const char *path, pid_vec *numbers)
{
	AUTO(closedir) DIR *folder = opendir(path);
	u64 number;

	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (!count_parse(entry->d_name, &number) && vec_push(numbers, number))
			return -ENOMEM;
	return 0;
}

static pid_t parent_of(pid_t pid)
{
	char path[32], stat[128];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	sysfile_read(AT_FDCWD, path, stat, sizeof(stat));

	/* "PID (NAME) STATE PARENT ...", where the name may hold anything. */
	const char *name_end = strrchr(stat, ')');

	return name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : 0;
}

int target_processes(const struct target *target, pid_vec *pids)
{
	SCOPED(pid_vec_fini) pid_vec all = { 0 };
	SCOPED(pid_vec_fini) pid_vec parents = { 0 };

	if (target->scope != SCOPE_PROCESSES)
		return list_numbers("/proc", pids);

	int err = vec_append(pids, target->roots.at, target->roots.len);

	if (err || target->go_fd >= 0)
		return err;
	err = list_numbers("/proc", &all);
	vec_for_each(pid, &all)
		err = err ?: vec_push(&parents, *pid == getpid() ? 0 : parent_of(*pid));
	for (size_t done = 0; !err && done < pids->len; done++)
		for (size_t i = 0; !err && i < parents.len; i++)
			if (parents.at[i] == pids->at[done]) {
				parents.at[i] = 0;
				err = vec_push(pids, all.at[i]);
			}
	return err;
}

static int list_threads(process_lister *list, const void *source, pid_vec *tids)
{
	SCOPED(pid_vec_fini) pid_vec pids = { 0 };
	int err = list(source, &pids);
	char path[32];

	vec_for_each(pid, &pids) {
		snprintf(path, sizeof(path), "/proc/%d/task", *pid);
		err = err ?: list_numbers(path, tids);
	}
	return err;
}

int threads_visit(process_lister *list, const void *source, int (*visit)(void *context, pid_t tid),
		  void *context)
{
	SCOPED(table_fini) struct table seen = { 0 };
	size_t seen_before = -1;

	for (int walk = 0; walk < THREAD_WALKS_MAX && seen.len != seen_before; walk++) {
		SCOPED(pid_vec_fini) pid_vec tids = { 0 };
		int err = list_threads(list, source, &tids);

		seen_before = seen.len;
		vec_for_each(tid, &tids)
			if ((!err || err == -ESRCH) && !table_get(&seen, *tid))
				err = table_put(&seen, *tid, &seen) ?: visit(context, *tid);
		if (err && err != -ESRCH)
			return err;
	}
	return 0;
}

static int list_target(const void *target, pid_vec *pids)
{
	return target_processes(target, pids);
}

int target_each_thread(const struct target *target, int (*visit)(void *context, pid_t tid),
		       void *context)
{
	return threads_visit(list_target, target, visit, context);
}
