// SPDX-License-Identifier: GPL-2.0-only
/* Finds the probe sites of a process that are no longer in their file's mapping. */
#include "record/copies.h"

#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "base/diag.h"
#include "base/proc_maps.h"
#include "base/reader.h"
#include "base/sysfile.h"

#define STOP_WAIT_MS 10000
/* So many bytes around a site tell a copy of the code from anything else. */
#define CONTEXT_SIZE 32
#define SEARCH_STEP (1 << 20)
#define SEARCHED_SIZE_MAX (4ULL << 30)

struct breakpoint {
	const struct mapping *mapping;
	u64 vaddr, file_off;
};

typedef VEC(struct breakpoint) site_vec;

struct patient {
	u32 pid;
	int memory_fd;
	byte_vec maps;
	VEC(struct maps_line) now; /* its readable mappings, from that text */
};

static void patient_fini(struct patient *patient)
{
	close_auto(&patient->memory_fd);
	vec_fini(&patient->now);
	vec_fini(&patient->maps);
}

static void patient_init(struct patient *patient, u32 pid)
{
	struct maps_line line;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", pid);
	*patient = (struct patient){ pid, open(path, O_RDWR | O_CLOEXEC) };
	proc_maps_read(pid, &patient->maps);
	for (char *rest = (char *)patient->maps.at; proc_maps_next(&rest, &line);)
		if (*line.access == 'r' && vec_push(&patient->now, line))
			break;
}

static bool is_displaced(const struct patient *patient, const struct breakpoint *site)
{
	vec_for_each(now, &patient->now)
		if (site->vaddr - now->vaddr < now->size)
			return now->inode != site->mapping->inode;
	return false;
}

/* Whether @found is what the process saw at @first of the file, and says enough to be sure. */
static bool is_same_code(const struct code_file *file, u64 first, const u8 *found)
{
	size_t size, telling = 0;
	const u8 *original = image_bytes(file->image, &size);
	u8 seen[CONTEXT_SIZE];

	if (!range_fits(first, CONTEXT_SIZE, size))
		return false;
	memcpy(seen, original + first, CONTEXT_SIZE);
	vec_for_each(offset, &file->probe_offsets)
		if (*offset - first < CONTEXT_SIZE && found[*offset - first] == BREAKPOINT)
			seen[*offset - first] = BREAKPOINT;
	for (size_t i = 0; i < CONTEXT_SIZE; i++)
		telling += seen[i] && seen[i] != BREAKPOINT;
	return telling >= CONTEXT_SIZE / 4 && !memcmp(seen, found, CONTEXT_SIZE);
}

/* @at holds the bytes around @vaddr. The copy may start or end there, so either side will do. */
static bool mend(const struct patient *patient, const struct breakpoint *site, u64 vaddr,
		 const u8 *at)
{
	const struct code_file *file = site->mapping->file;

	if (!is_same_code(file, site->file_off, at) &&
	    !is_same_code(file, site->file_off + 1 - CONTEXT_SIZE, at + 1 - CONTEXT_SIZE))
		return false;
	if (*at == BREAKPOINT &&
	    pwrite(patient->memory_fd, image_bytes(file->image, &(size_t){ 0 }) + site->file_off, 1,
		   vaddr) != 1)
		diag_errno(-errno, "cannot take a breakpoint out of process %u", patient->pid);
	return true;
}

/* Reads @size bytes at @vaddr to @bytes + CONTEXT_SIZE, with what can be read on either side. */
static bool read_around(const struct patient *patient, u64 vaddr, u8 *bytes, size_t size)
{
	memset(bytes, 0, size + 2 * CONTEXT_SIZE);
	if (pread(patient->memory_fd, bytes, CONTEXT_SIZE, vaddr - CONTEXT_SIZE) < 0)
		memset(bytes, 0, CONTEXT_SIZE);
	return pread(patient->memory_fd, bytes + CONTEXT_SIZE, size + CONTEXT_SIZE, vaddr) > 0;
}

static void mend_sources_in(const struct patient *patient, const site_vec *sites, u64 vaddr,
			    u8 *bytes, size_t size)
{
	const u8 *start = bytes + CONTEXT_SIZE, *at = start;

	if (!read_around(patient, vaddr, bytes, size))
		return;
	for (; (at = memchr(at, BREAKPOINT, start + size - at)); at++)
		vec_for_each(site, sites)
			mend(patient, site, vaddr + (at - start), at);
}

/*
 * Memory that can be both written and run is filled without another system call. So the copy that
 * will fill @sites is mended, wherever it waits.
 */
static void mend_sources(const struct patient *patient, const site_vec *sites)
{
	AUTO(free) u8 *bytes = sites->len ? malloc(SEARCH_STEP + 2 * CONTEXT_SIZE) : NULL;
	u64 searched = 0;

	vec_for_each(now, &patient->now)
		for (u64 done = 0; bytes && (!now->inode || now->access[1] == 'w') &&
				   done < now->size && searched < SEARCHED_SIZE_MAX;
		     done += SEARCH_STEP, searched += SEARCH_STEP)
			mend_sources_in(patient, sites, now->vaddr + done, bytes,
					MIN(now->size - done, SEARCH_STEP));
}

static bool has_probes(struct traced_code *code, struct mapping *mapping, u32 pid)
{
	const struct code_file *file = table_get(&code->files.by_inode, mapping->inode);

	return file && (file = code_files_get(&code->files, mapping, pid)) &&
	       file->probe_offsets.len;
}

static void warn(u32 pid, const struct breakpoint *site)
{
	struct symbol function = { .name = "" };
	u64 vaddr;

	if (image_offset_to_vaddr(site->mapping->file->image, site->file_off, &vaddr))
		image_find_symbol(site->mapping->file->image, vaddr, &function);
	diag("process %u runs a copy of %s, in which no probe can be set: those in %s%swill not fire",
	     pid, site->mapping->name, function.name, *function.name ? " and near it " : "it ");
	diag_hint("turn off its huge pages for code, or trigger on a function of another file");
}

/* Mends and warns of displaced sites. @stopped_tid is a stopped thread, or 0 if all run. */
static void examine(struct traced_code *code, struct traced_process *process, u32 stopped_tid)
{
	SCOPED(patient_fini) struct patient patient;
	site_vec unfilled = { 0 };
	bool has_warned = false;

	patient_init(&patient, stopped_tid ?: process->pid);
	vec_for_each(mapping, &process->mappings) {
		if ((stopped_tid ? mapping->is_copy : !mapping->is_copy) ||
		    !has_probes(code, mapping, process->pid))
			continue;
		vec_for_each(offset, &mapping->file->probe_offsets) {
			struct breakpoint site = { mapping,
						   mapping->vaddr + *offset - mapping->offset,
						   *offset };
			u8 around[1 + 2 * CONTEXT_SIZE];

			if (*offset - mapping->offset >= mapping->size ||
			    !is_displaced(&patient, &site) ||
			    !read_around(&patient, site.vaddr, around, 1))
				continue;

			bool is_filled = mend(&patient, &site, site.vaddr, around + CONTEXT_SIZE);

			if (!is_filled && (around[CONTEXT_SIZE] || vec_push(&unfilled, site)))
				continue;
			if (!has_warned && !mapping->was_copied)
				warn(process->pid, &site);
			has_warned = mapping->was_copied = true;
		}
	}
	if (stopped_tid)
		mend_sources(&patient, &unfilled);
	vec_fini(&unfilled);
}

void copies_survey(struct traced_code *code, struct programs *programs)
{
	volatile struct shared *shared = programs->shared;
	size_t cursor = 0;

	for (struct traced_process *process;
	     (process = table_next(&code->processes.by_pid, &cursor));) {
		bool has_copy = false;

		vec_for_each(mapping, &process->mappings) {
			has_copy |= mapping->is_copy;
			if (has_probes(code, mapping, process->pid))
				shared->probed_ranges[shared->probed_ranges_len++ % PROBED_RANGES] =
					(struct probed_range){ mapping->vaddr,
							       mapping->vaddr + mapping->size };
		}
		if (has_copy)
			examine(code, process, 0);
	}
}

/* The system call is over once its thread has stopped, or has gone. */
static void await_stop(const struct bell *bell)
{
	char path[64], status[256];

	snprintf(path, sizeof(path), "/proc/%u/task/%u/stat", bell->pid, bell->tid);
	for (int ms = 0; ms < STOP_WAIT_MS && !sysfile_read(AT_FDCWD, path, status, sizeof(status));
	     ms++) {
		const char *name_end = strrchr(status, ')');

		if (!name_end || strchr("TtZX", name_end[2]))
			return;
		usleep(1000);
	}
}

struct visit {
	struct traced_code *code;
	const struct bell *bell;
};

/* Many kernels let only a debugger write to code. This thread is one until it ends. */
static void *visit_as_debugger(void *context)
{
	const struct visit *visit = context;
	struct traced_process *process = processes_find(&visit->code->processes, visit->bell->pid);

	ptrace(PTRACE_SEIZE, visit->bell->tid, 0, 0);
	if (process)
		examine(visit->code, process, visit->bell->tid);
	return NULL;
}

void copies_mend(struct traced_code *code, struct programs *programs, const struct bell *bell)
{
	struct visit visit = { code, bell };
	pthread_t debugger;

	await_stop(bell);

	int err = pthread_create(&debugger, NULL, visit_as_debugger, &visit);

	if (err)
		diag_errno(-err, "cannot take the breakpoints out of process %u", bell->pid);
	else
		pthread_join(debugger, NULL);
	programs_release_copier(programs, bell->pid);
	kill(bell->pid, SIGCONT);
}
