// SPDX-License-Identifier: GPL-2.0-only
/* Lays out a perf.data file as `perf record -e cs_etm//u` does. */
#include <stdio.h>
#include <sys/mman.h>

#include "maker.h"
#include "perfdata/records.h"

#define PMU_TYPE 8
#define EVENT_ID 1
#define RECORD_AUX_OUTPUT_HW_ID 21
#define FEATURE_AUXTRACE_INDEX 18
#define CONFIG_TIMESTAMPS (1 << 28)
#define AUX_FORMAT_RAW 0x100
#define DATA_OFFSET (sizeof(struct perf_file_header) + sizeof(u64) + sizeof(struct file_attr))

struct file_attr {
	struct perf_event_attr attr;
	struct perf_section ids;
};

struct file {
	const struct options *options;
	byte_vec data, index;
	u64 ring_offsets[CPUS];
	u64 time_ns;
};

static void put_record(struct file *file, u32 type, const void *body, size_t size)
{
	struct perf_event_header header = { type, 0, sizeof(header) + size };

	put_bytes(&file->data, &header, sizeof(header));
	put_bytes(&file->data, body, size);
}

/* The same, with a sample id. */
static void put_kernel_record(struct file *file, u32 type, int cpu, u32 tid, const void *body,
			      size_t size)
{
	u64 id[] = { PID | (u64)tid << 32, file->time_ns += 1000, cpu, EVENT_ID };
	struct perf_event_header header = { type, PERF_RECORD_MISC_USER,
					    sizeof(header) + size + sizeof(id) };

	put_bytes(&file->data, &header, sizeof(header));
	put_bytes(&file->data, body, size);
	put_bytes(&file->data, id, sizeof(id));
}

u8 file_trace_id(const struct file *file, int cpu)
{
	return file->options->hw_id ? 1 : 0x10 + 2 * cpu;
}

static void put_info(struct file *file)
{
	const struct options *options = file->options;
	u64 version = options->hw_id || options->clock ? 2 : 1;
	u64 params = 7 + options->raw + (version == 2);
	u64 configr = (options->per_thread ? 0 :
		       options->raw	   ? 0x8080 :
					     0x40) |
		      (options->timeless ? 0 : 0x800);
	u64 words[64] = { AUXTRACE_CS_ETM, version, (u64)PMU_TYPE << 32 | CPUS, options->snapshot };
	u64 *word = words + 4;

	for (int cpu = 0; cpu < CPUS; cpu++) {
		u64 block[12] = {
			options->raw ? 0x5050505050505050 : 0x4040404040404040,
			cpu,
			params,
			configr,
			0x10 + 2 * cpu,
			0x28000ea1, /* TRCIDR0, 1, 2 and 8 */
			options->raw ? 0x4100fff0 : 0x4100f422,
			0x20001088,
			0,
			0xcc, /* TRCAUTHSTATUS */
			0x47705a13, /* TRCDEVARCH, in ETE */
		};

		if (version == 2)
			block[2 + params] = options->clock;
		word = mempcpy(word, block, (3 + params) * sizeof(u64));
	}
	put_record(file, RECORD_AUXTRACE_INFO, words, (word - words) * sizeof(u64));
}

struct file *file_new(const struct options *options, const char *program, size_t program_size)
{
	struct file *file = calloc(1, sizeof(*file));
	struct {
		u32 pid, tid;
		char name[8];
	} comm = { PID, PID, "program" };
	struct {
		u32 pid, tid;
		u64 vaddr, size, offset, inode[3];
		u32 prot, flags;
		char path[PATH_MAX];
	} map = { PID,
		  PID,
		  LOAD_VADDR,
		  roundup(program_size, 4096),
		  .prot = PROT_READ | PROT_EXEC,
		  .flags = MAP_PRIVATE };

	if (!file || !realpath(program, map.path))
		err(1, "%s", program);
	file->options = options;
	if (options->clock) /* ns = ticks * 5 / 2 + 1 s */
		put_record(file, RECORD_TIME_CONV, (u64[]){ 1, 5, 1000000000, 0, 0, 1 }, 48);
	put_info(file);
	put_kernel_record(file, PERF_RECORD_COMM, 0, PID, &comm, sizeof(comm));
	put_kernel_record(file, PERF_RECORD_MMAP2, 0, PID, &map,
			  sizeof(map) - PATH_MAX + roundup(strlen(map.path) + 1, 8));
	for (u64 cpu = 0; options->hw_id && cpu < CPUS; cpu++) {
		u64 id = 1ULL << 56 | (0xabc0 + cpu) << 8 | file_trace_id(file, cpu);

		put_kernel_record(file, RECORD_AUX_OUTPUT_HW_ID, cpu, PID, &id, sizeof(id));
	}
	return file;
}

void file_trace_start(struct file *file, int cpu, u32 tid)
{
	put_kernel_record(file, PERF_RECORD_ITRACE_START, cpu, tid, (u32[]){ PID, tid }, 8);
}

void file_add_trace(struct file *file, int cpu, u32 tid, const byte_vec *trace, bool truncated)
{
	const struct options *options = file->options;
	u32 ring = options->per_thread ? tid - PID : (u32)cpu;
	struct record_auxtrace record = {
		.header = { RECORD_AUXTRACE, 0, sizeof(record) },
		.size = roundup(trace->len, 8),
		.offset = file->ring_offsets[ring],
		.idx = ring,
		.tid = options->per_thread ? tid : UINT32_MAX,
		.cpu = options->per_thread ? -1 : cpu,
	};
	u64 aux[] = { record.offset + (options->snapshot ? trace->len : 0), trace->len,
		      (options->raw ? AUX_FORMAT_RAW : 0) |
			      (options->snapshot ? PERF_AUX_FLAG_OVERWRITE : 0) |
			      (truncated ? PERF_AUX_FLAG_TRUNCATED : 0) };
	u64 loss[] = { record.offset + trace->len, 0, aux[2] };

	if (options->empty_loss)
		aux[2] &= ~PERF_AUX_FLAG_TRUNCATED;
	put_kernel_record(file, PERF_RECORD_AUX, cpu, tid, aux, sizeof(aux));
	if (options->empty_loss && truncated)
		put_kernel_record(file, PERF_RECORD_AUX, cpu, tid, loss, sizeof(loss));
	put_bytes(&file->index, (u64[]){ DATA_OFFSET + file->data.len, sizeof(record) }, 16);
	put_bytes(&file->data, &record, sizeof(record));
	put_bytes(&file->data, trace->at, trace->len);
	put_uint(&file->data, 0, record.size - trace->len);
	file->ring_offsets[ring] += trace->len;
}

static void put_features(byte_vec *to, const struct file *file)
{
	struct {
		u32 size;
		char name[12];
	} arch = { sizeof(arch.name), "aarch64" };
	u64 start = to->len + 2 * sizeof(struct perf_section);
	struct perf_section sections[] = {
		{ start, sizeof(arch) },
		{ start + sizeof(arch), sizeof(u64) + file->index.len },
	};

	put_bytes(to, sections, sizeof(sections));
	put_bytes(to, &arch, sizeof(arch));
	put_uint(to, file->index.len / 16, sizeof(u64));
	put_bytes(to, file->index.at, file->index.len);
}

void file_save(struct file *file, const char *path)
{
	SCOPED(byte_vec_fini) byte_vec bytes = { 0 };
	struct perf_file_header header = {
		.magic = PERF_FILE_MAGIC,
		.size = sizeof(header),
		.attr_size = sizeof(struct file_attr),
		.attrs = { sizeof(header) + sizeof(u64), sizeof(struct file_attr) },
		.data = { DATA_OFFSET, file->data.len },
		.features = { 1 << FEATURE_ARCH | 1 << FEATURE_AUXTRACE_INDEX },
	};
	struct file_attr attr = {
		.attr = { .type = PMU_TYPE,
			  .size = sizeof(attr.attr),
			  .config = file->options->timeless ? 0 : CONFIG_TIMESTAMPS,
			  .sample_period = 1,
			  .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
			  .exclude_kernel = 1,
			  .sample_id_all = 1 },
		.ids = { sizeof(header), sizeof(u64) },
	};
	FILE *out = fopen(path, "w");

	put_bytes(&bytes, &header, sizeof(header));
	put_uint(&bytes, EVENT_ID, sizeof(u64));
	put_bytes(&bytes, &attr, sizeof(attr));
	put_bytes(&bytes, file->data.at, file->data.len);
	put_features(&bytes, file);
	if (!out || fwrite(bytes.at, bytes.len, 1, out) != 1 || fclose(out))
		err(1, "%s", path);
	vec_fini(&file->data);
	vec_fini(&file->index);
	free(file);
}
