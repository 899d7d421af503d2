// SPDX-License-Identifier: GPL-2.0-only
/* Follows processes' executable mappings through /proc and the sideband. */
#include "maps/processes.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/proc_maps.h"
#include "base/sysfile.h"

#define STILL_MAPPED UINT64_MAX

struct traced_process *processes_find(const struct processes *processes, u32 pid)
{
	return table_get(&processes->by_pid, pid);
}

static struct traced_process *process_get(struct processes *processes, u32 pid)
{
	struct traced_process *process = processes_find(processes, pid);

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (!process || table_put(&processes->by_pid, pid, process)) {
		free(process);
		return NULL;
	}
	process->pid = pid;
	return process;
}

static int add_mapping(struct processes *processes, struct traced_process *process,
		       const struct mapping *like, u64 time_ns)
{
	struct mapping mapping = {
		like->vaddr,
		like->size,
		like->offset,
		like->device,
		like->inode,
		time_ns,
		STILL_MAPPED,
		strdup(like->name),
		.is_writable = like->is_writable,
		.is_program = like->is_program,
		.is_copy = like->is_copy,
		.protected_ns = time_ns,
	};

	process->version = ++processes->last_version;
	if (!mapping.name || vec_reserve(&process->mappings, 1)) {
		free(mapping.name);
		return -ENOMEM;
	}

	/* Without a file, the kernel's record gives an address there. */
	if (!mapping.inode)
		mapping.offset = 0;
	cut_deleted(mapping.name);
	vec_for_each(old, &process->mappings)
		if (old->until_ns == STILL_MAPPED && old->vaddr >= mapping.vaddr &&
		    old->vaddr + old->size <= mapping.vaddr + mapping.size)
			old->until_ns = time_ns;
	return vec_push(&process->mappings, mapping);
}

struct mapping *process_mapping_at(struct traced_process *process, u64 time_ns, u64 vaddr)
{
	struct mapping *next = NULL;

	for (size_t i = process->mappings.len; i--;) {
		struct mapping *mapping = &process->mappings.at[i];

		if (vaddr - mapping->vaddr >= mapping->size || time_ns >= mapping->until_ns)
			continue;
		if (mapping->from_ns <= time_ns)
			return mapping;
		next = mapping;
	}
	return next;
}

void process_span(const struct traced_process *process, u64 time_ns, u64 *from_ns, u64 *until_ns)
{
	*from_ns = 0;
	*until_ns = UINT64_MAX;
	vec_for_each(mapping, &process->mappings) {
		if (mapping->from_ns <= time_ns)
			*from_ns = MAX(*from_ns, mapping->from_ns);
		else
			*until_ns = MIN(*until_ns, mapping->from_ns);
	}
}

/* The kernel's own mappings have names in brackets, as has the stack, which holds no code. */
bool process_generates_code(const struct traced_process *process)
{
	vec_for_each(mapping, &process->mappings)
		if (mapping->until_ns == STILL_MAPPED &&
		    (mapping->inode ? mapping->is_writable :
				      *mapping->name != '[' || !strncmp(mapping->name, "[anon", 5)))
			return true;
	return false;
}

/* Loaders put a program's code in huge pages by copying it, to the same address. */
static void take_for_copy(struct mapping *anonymous, const struct mapping *file)
{
	anonymous->offset = file->offset + (anonymous->vaddr - file->vaddr);
	anonymous->device = file->device;
	anonymous->inode = file->inode;
	anonymous->name = file->name;
	anonymous->is_program = file->is_program;
	anonymous->is_copy = true;
}

int processes_read(struct processes *processes, u32 pid, u64 time_ns)
{
	SCOPED(byte_vec_fini) byte_vec maps = { 0 };
	struct traced_process *process = process_get(processes, pid);
	struct mapping found, last = { 0 };
	struct maps_line line;
	int err = 0;

	if (!process || proc_maps_read(pid, &maps) == -ENOMEM)
		return -ENOMEM;
	perf_map_locate(&process->perf_map, pid);
	for (char *rest = (char *)maps.at; !err && proc_maps_next(&rest, &line); last = found) {
		found = (struct mapping){ line.vaddr,
					  line.size,
					  line.offset,
					  line.device,
					  line.inode,
					  .name = *line.name ? line.name : ANONYMOUS_NAME,
					  .is_writable =
						  line.access[1] == 'w' || line.access[3] == 's' };

		bool is_code = line.access[2] == 'x' && !is_kernel_vaddr(line.vaddr);
		const struct mapping *known =
			is_code ? process_mapping_at(process, STILL_MAPPED - 1, found.vaddr) : NULL;

		if (is_code && !found.inode && last.inode && !last.is_writable &&
		    last.vaddr + last.size == found.vaddr && *found.name != '[')
			take_for_copy(&found, &last);
		if (is_code && (!known || known->vaddr != found.vaddr || known->size < found.size ||
				known->inode != found.inode))
			err = add_mapping(processes, process, &found, time_ns);
	}
	return err;
}

int processes_get(struct processes *processes, u32 pid, struct traced_process **out)
{
	int err = processes_find(processes, pid) ?
			  0 :
			  processes_read(processes, pid, processes->start_ns);

	*out = processes_find(processes, pid);
	return err;
}

int processes_read_again(struct processes *processes, u64 time_ns)
{
	struct traced_process *process;
	size_t cursor = 0;
	int err = 0;

	while (!err && (process = table_next(&processes->by_pid, &cursor)))
		err = processes_read(processes, process->pid, time_ns);
	return err;
}

/* An exec, or a new process with an old id. */
static void start_afresh(struct traced_process *process, u64 time_ns)
{
	vec_for_each(mapping, &process->mappings)
		mapping->until_ns = MIN(mapping->until_ns, time_ns);
	process->gone_ns = 0;
	process->program_ns = time_ns;
}

static int apply_fork(struct processes *processes, const struct record_fork *record, u64 time_ns)
{
	const struct traced_process *parent = processes_find(processes, record->parent_pid);

	if (record->pid == record->parent_pid || (!parent && !processes->follow_all))
		return 0;

	struct traced_process *child = process_get(processes, record->pid);
	int err = 0;

	if (!child)
		return -ENOMEM;
	start_afresh(child, time_ns);
	perf_map_inherit(&child->perf_map, parent ? &parent->perf_map : &(struct perf_map){ 0 });
	for (size_t i = 0; !err && parent && i < parent->mappings.len; i++)
		if (parent->mappings.at[i].until_ns == STILL_MAPPED)
			err = add_mapping(processes, child, &parent->mappings.at[i], time_ns);
	return err;
}

static bool has_file(const struct traced_process *process)
{
	vec_for_each(mapping, &process->mappings)
		if (mapping->inode && mapping->until_ns == STILL_MAPPED)
			return true;
	return false;
}

int processes_apply(struct processes *processes, const struct perf_event_header *record,
		    u64 time_ns)
{
	if (record->type == PERF_RECORD_FORK)
		return apply_fork(processes, (const void *)record, time_ns);

	struct traced_process *process =
		processes_find(processes, ((const struct record_thread *)record)->pid);

	if (process && record->type == PERF_RECORD_COMM &&
	    (record->misc & PERF_RECORD_MISC_COMM_EXEC))
		start_afresh(process, time_ns);
	if (!process || record->type != PERF_RECORD_MMAP2)
		return 0;

	const struct record_mmap2 *mmap = (const void *)record;
	struct mapping mapping = {
		.vaddr = mmap->map.vaddr,
		.size = mmap->map.size,
		.offset = mmap->map.offset,
		.device = makedev(mmap->major, mmap->minor),
		.inode = mmap->inode,
		.name = (char *)(mmap + 1),
		.is_writable = (mmap->prot & PROT_WRITE) || (mmap->flags & MAP_SHARED),
		.is_program = mmap->inode && !has_file(process),
	};
	struct mapping *old = process_mapping_at(process, time_ns, mapping.vaddr);
	bool is_within = old && mapping.vaddr + mapping.size <= old->vaddr + old->size;

	/* A compiler changes the protection of its memory again and again. */
	if (!mapping.inode && is_within && (old->is_copy || !strcmp(old->name, mapping.name))) {
		old->is_writable |= mapping.is_writable;
		old->protected_ns = time_ns;
		return 0;
	}
	if (!mapping.inode && is_within && old->inode)
		take_for_copy(&mapping, old);
	if (!mapping.inode)
		perf_map_locate(&process->perf_map, process->pid);
	return add_mapping(processes, process, &mapping, time_ns);
}

static void forget_mappings(struct traced_process *process, u64 horizon_ns)
{
	size_t kept = 0;

	vec_for_each(mapping, &process->mappings) {
		if (mapping->until_ns > horizon_ns) {
			process->mappings.at[kept++] = *mapping;
			continue;
		}
		free(mapping->name);
	}
	process->mappings.len = kept;
}

static void process_free(struct traced_process *process)
{
	forget_mappings(process, STILL_MAPPED);
	vec_fini(&process->mappings);
	perf_map_fini(&process->perf_map);
	free(process);
}

void processes_forget(struct processes *processes, u64 horizon_ns, u64 now_ns)
{
	VEC(u32) gone = { 0 };
	size_t cursor = 0;

	for (struct traced_process *process; (process = table_next(&processes->by_pid, &cursor));) {
		forget_mappings(process, horizon_ns);
		if (!process->gone_ns && kill(process->pid, 0) && errno == ESRCH)
			process->gone_ns = now_ns;
		if (process->gone_ns && process->gone_ns < horizon_ns &&
		    vec_push(&gone, process->pid))
			break;
	}
	vec_for_each(pid, &gone)
		process_free(table_remove(&processes->by_pid, *pid));
	vec_fini(&gone);
}

void processes_fini(struct processes *processes)
{
	size_t cursor = 0;

	for (struct traced_process *process; (process = table_next(&processes->by_pid, &cursor));)
		process_free(process);
	table_fini(&processes->by_pid);
}

/* Devices are not compared: btrfs and overlayfs report one to stat() and another for a mapping. */
static bool is_mapped_file(const struct mapping *mapping, const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && status.st_ino == mapping->inode;
}

bool mapping_find_file(const struct mapping *mapping, u32 pid, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s", mapping->name);
	if (!mapping->inode || is_mapped_file(mapping, path))
		return mapping->inode;
	snprintf(path, PATH_MAX, "/proc/%u/root%s", pid, mapping->name);
	if (is_mapped_file(mapping, path))
		return true;
	snprintf(path, PATH_MAX, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->vaddr,
		 mapping->vaddr + mapping->size);
	return is_mapped_file(mapping, path);
}
