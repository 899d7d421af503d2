// SPDX-License-Identifier: GPL-2.0-only
/* Builds perf.data files record by record, without the product's writer. */
#include "perf_file.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>

#include "code/graph.h"
#include "load/load.h"

#define PT_PMU 9
#define TSC_BIT (1 << 10)

static void put(struct perf_file *file, const void *bytes, size_t size)
{
	assert_int_equal(vec_append(&file->bytes, bytes, size), 0);
}

static void put_word(struct perf_file *file, u64 word)
{
	put(file, &word, sizeof(word));
}

static void pad(struct perf_file *file)
{
	put(file, &(u64){ 0 }, -file->bytes.len & 7);
}

static size_t begin_record(struct perf_file *file, u32 type, u16 misc)
{
	put(file, &(struct perf_event_header){ type, misc }, sizeof(struct perf_event_header));
	return file->bytes.len - sizeof(struct perf_event_header);
}

static void end_record(struct perf_file *file, size_t start)
{
	u16 size = file->bytes.len - start;

	memcpy(file->bytes.at + start + offsetof(struct perf_event_header, size), &size,
	       sizeof(size));
}

static void put_place(struct perf_file *file)
{
	put(file, (s32[]){ file->pid, file->tid }, 8);
	if (!file->timeless)
		put_word(file, file->time_ns);
	put_word(file, (u32)file->cpu);
}

int perf_file_setup(void **state)
{
	struct perf_file *file = *state = calloc(1, sizeof(*file));

	assert_non_null(file);
	snprintf(file->folder, sizeof(file->folder), "/tmp/ptsnap-test.XXXXXX");
	assert_non_null(mkdtemp(file->folder));
	snprintf(file->path, sizeof(file->path), "%s/data", file->folder);
	setenv("PERF_BUILDID_DIR", file->folder, 1);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	return remove(path);
}

int perf_file_teardown(void **state)
{
	AUTO(free) struct perf_file *file = *state;

	trace_free(file->trace);
	vec_fini(&file->bytes);
	return nftw(file->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void perf_file_start(struct perf_file *file)
{
	u64 type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CPU |
		   (file->timeless ? 0 : PERF_SAMPLE_TIME);
	struct perf_event_attr attrs[] = {
		{ PT_PMU, sizeof(*attrs), TSC_BIT, .sample_type = type, .sample_id_all = 1,
		  .exclude_kernel = !file->kernel },
		{ PERF_TYPE_SOFTWARE, sizeof(*attrs), .sample_id_all = 1,
		  .sample_type = type | (file->aux_samples ? PERF_SAMPLE_AUX : PERF_SAMPLE_RAW) },
	};
	struct perf_file_header header = { PERF_FILE_MAGIC, sizeof(header),
					   sizeof(*attrs) + sizeof(struct perf_section) };
	u64 info[PT_INFO_FIELDS] = {
		[PT_INFO_PMU_TYPE] = PT_PMU,
		[PT_INFO_TIME_MULT] = 1,
		[PT_INFO_CAP_USER_TIME_ZERO] = 1,
		[PT_INFO_TSC_BIT] = TSC_BIT,
		[PT_INFO_SNAPSHOT_MODE] = file->snapshots,
		[PT_INFO_PER_CPU_MMAPS] = !file->per_thread,
	};

	header.attrs = (struct perf_section){ sizeof(header) + 16, 2 * header.attr_size };
	file->data_start = header.data.offset = header.attrs.offset + header.attrs.size;
	put(file, &header, sizeof(header));
	put(file, (u64[]){ 1, 2 }, 16);
	for (size_t i = 0; i < ARRAY_SIZE(attrs); i++) {
		put(file, &attrs[i], sizeof(*attrs));
		put(file, (u64[]){ sizeof(header) + 8 * i, 8 }, 16);
	}
	perf_file_record(file, RECORD_AUXTRACE_INFO, 0, &(u64){ AUXTRACE_INTEL_PT }, 8, info,
			 sizeof(info));
}

void perf_file_record(struct perf_file *file, u32 type, u16 misc, const void *head,
		      size_t head_size, const void *tail, size_t tail_size)
{
	size_t start = begin_record(file, type, misc);

	put(file, head, head_size);
	put(file, tail, tail_size);
	pad(file);
	if (type < RECORD_ATTR) {
		put_place(file);
		put_word(file, 1);
	}
	end_record(file, start);
}

void perf_file_comm(struct perf_file *file, const char *comm, u16 misc)
{
	perf_file_record(file, PERF_RECORD_COMM, misc, (s32[]){ file->pid, file->tid }, 8, comm,
			 strlen(comm) + 1);
}

void perf_file_fork(struct perf_file *file, s32 parent_pid, s32 parent_tid)
{
	perf_file_record(file, PERF_RECORD_FORK, 0,
			 (s32[]){ file->pid, parent_pid, file->tid, parent_tid }, 16,
			 &file->time_ns, 8);
}

void perf_file_exit(struct perf_file *file)
{
	perf_file_record(file, PERF_RECORD_EXIT, 0, (s32[]){ file->pid, 1, file->tid, 1 }, 16,
			 &file->time_ns, 8);
}

void perf_file_switch(struct perf_file *file, u16 misc)
{
	perf_file_record(file, PERF_RECORD_SWITCH, misc, "", 0, "", 0);
}

void perf_file_mmap(struct perf_file *file, u64 vaddr, u64 size, u64 offset, const char *name,
		    const struct build_id *id)
{
	struct record_mmap2 map = { { { 0 }, file->pid, file->tid, vaddr, size, offset },
				    .prot = PROT_EXEC };

	if (id) {
		map.build_id_size = id->size;
		memcpy(map.build_id, id->bytes, id->size);
	}
	perf_file_record(file, PERF_RECORD_MMAP2,
			 PERF_RECORD_MISC_USER | (id ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0),
			 (const u8 *)&map + 8, sizeof(map) - 8, name, strlen(name) + 1);
}

void perf_file_trace(struct perf_file *file, u64 offset, const void *bytes, size_t size)
{
	struct record_auxtrace record = { { RECORD_AUXTRACE, 0, sizeof(record) },
					  roundup(size, 8),
					  offset,
					  .tid = file->per_thread ? file->tid : -1,
					  .cpu = file->per_thread ? -1 : file->cpu };

	put(file, &record, sizeof(record));
	put(file, bytes, size);
	pad(file);
}

static size_t begin_sample(struct perf_file *file)
{
	size_t start = begin_record(file, PERF_RECORD_SAMPLE, 0);

	put(file, (u64[]){ 2, 0 }, 16);
	put_place(file);
	return start;
}

void perf_file_aux_sample(struct perf_file *file, const void *bytes, size_t size)
{
	size_t start = begin_sample(file);

	put_word(file, roundup(size, 8));
	put(file, bytes, size);
	pad(file);
	end_record(file, start);
}

void perf_file_note(struct perf_file *file, enum note_type type, const void *head, size_t head_size,
		    const void *tail, size_t tail_size)
{
	struct note_header header = { CAPTURE_MAGIC, type, head_size + tail_size };
	u32 raw_size = roundup(4 + sizeof(header) + header.size, 8) - 4;
	size_t start = begin_sample(file);

	put(file, &raw_size, sizeof(raw_size));
	put(file, &header, sizeof(header));
	put(file, head, head_size);
	put(file, tail, tail_size);
	pad(file);
	end_record(file, start);
}

void perf_file_finish(struct perf_file *file)
{
	u64 size = file->bytes.len - file->data_start;

	memcpy(file->bytes.at + offsetof(struct perf_file_header, data.size), &size, sizeof(size));
}

const char *perf_file_beside(struct perf_file *file, const char *name, const void *bytes,
			     size_t size)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", file->folder, name);
	AUTO(close) int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	assert_int_equal(write(fd, bytes, size), size);
	assert_int_equal(ftruncate(fd, size), 0);
	return path;
}

/* Sends standard error to a file, and returns the real one. */
static int start_listening(void)
{
	AUTO(close) int log = memfd_create("stderr", MFD_CLOEXEC);
	int real = dup(STDERR_FILENO);

	dup2(log, STDERR_FILENO);
	return real;
}

static void stop_listening(struct perf_file *file, int real)
{
	size_t len = strlen(file->messages);
	ssize_t size =
		pread(STDERR_FILENO, file->messages + len, sizeof(file->messages) - 1 - len, 0);

	file->messages[len + MAX(size, 0)] = '\0';
	dup2(real, STDERR_FILENO);
	close(real);
}

int perf_file_open_part(struct perf_file *file, size_t size, struct trace_options options)
{
	trace_free(TAKE(file->trace));
	perf_file_beside(file, "data", file->bytes.at, size);
	options.path = options.path ?: file->path;
	file->messages[0] = '\0';

	int real = start_listening();
	int err = trace_open(&options, &file->trace);
	stop_listening(file, real);
	return err;
}

const struct trace *perf_file_open(struct perf_file *file)
{
	perf_file_finish(file);
	int err = perf_file_open_part(file, file->bytes.len, (struct trace_options){ 0 });

	assert_string_equal(err ? file->messages : "", "");
	assert_int_equal(err, 0);
	return file->trace;
}

const struct trace_thread *perf_file_thread(struct perf_file *file, s32 tid)
{
	const struct trace_thread *found = NULL;

	vec_for_each(thread, &file->trace->threads.all)
		if ((*thread)->tid == tid)
			found = *thread;
	assert_non_null(found);
	return found;
}

int perf_file_code_at(struct perf_file *file, s32 tid, u64 time_ns, u64 vaddr)
{
	const struct code_source *code = &perf_file_thread(file, tid)->space->code;
	u64 until_ns = UINT64_MAX;
	u8 byte;

	int real = start_listening();
	struct block_graph *graph = code->graph_at(code->context, vaddr >> 63, time_ns, &until_ns);
	size_t size = block_graph_read(graph, vaddr, &byte, 1);
	stop_listening(file, real);
	assert_true(until_ns > time_ns);
	return size ? byte : -1;
}

const char *perf_file_name_at(struct perf_file *file, s32 tid, u64 time_ns, u64 vaddr)
{
	return space_function_at(perf_file_thread(file, tid)->space, time_ns, vaddr)->name;
}
