// SPDX-License-Identifier: GPL-2.0-only
/* Finds a process's perf map through its mount and pid namespaces. */
#include "maps/perf_map.h"

#include <sys/stat.h>

#include "base/sysfile.h"

static u32 read_inner_pid(u32 pid)
{
	AUTO(fclose) FILE *status = sysfile_open(AT_FDCWD, "/proc/%u/status", pid);
	AUTO(free) char *line = NULL;
	size_t size;

	while (status && getline(&line, &size, status) > 0)
		if (!strncmp(line, "NSpid:\t", 7))
			return strtoul(strrchr(line, '\t'), NULL, 10);
	return 0;
}

void perf_map_locate(struct perf_map *map, u32 pid)
{
	AUTO(close) int fd = process_file_open(pid, "root/tmp");
	struct stat theirs, ours;

	if (fd < 0 || fstat(fd, &theirs))
		return;
	perf_map_fini(map);
	map->inner_pid = read_inner_pid(pid) ?: map->inner_pid;
	map->has_folder =
		stat("/tmp", &ours) || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino;
	if (map->has_folder)
		map->folder_fd = TAKE_FD(fd);
}

void perf_map_inherit(struct perf_map *map, const struct perf_map *parent)
{
	perf_map_fini(map);
	*map = (struct perf_map){ .has_folder = parent->has_folder };
	if (map->has_folder)
		map->folder_fd = fcntl(parent->folder_fd, F_DUPFD_CLOEXEC, 0);
}

int perf_map_open(struct perf_map *map, u32 pid)
{
	char path[32];

	perf_map_locate(map, pid);
	snprintf(path, sizeof(path), "%sperf-%u.map", map->has_folder ? "" : "/tmp/",
		 map->inner_pid ?: pid);
	return openat(map->folder_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
}

void perf_map_fini(struct perf_map *map)
{
	if (map->has_folder)
		close_auto(&map->folder_fd);
	map->has_folder = false;
}
