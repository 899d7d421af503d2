// SPDX-License-Identifier: GPL-2.0-only
/* Writes a seed for perfdata_fuzz to standard output: a file of perf's with each kind of record. */
#include <stdio.h>
#include <zstd.h>

#include "../unit/perf_file.h"

#define KERNEL 0xffffffff81000000

/* A PSB with a time; then tracing starts at 0x401000, and goes on in the kernel. */
static const char packets[] = "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
			      "\x19\x64\0\0\0\0\0\0\x99\x01\x02\x23\x51\x00\x10\x40\x00"
			      "\xcd\x00\x00\x00\x81\xff\xff\xff\xff";

static void add_threads(struct perf_file *file)
{
	perf_file_comm(file, "parent", PERF_RECORD_MISC_COMM_EXEC);
	perf_file_record(file, PERF_RECORD_ITRACE_START, 0, (u32[]){ 7, 7 }, 8, "", 0);
	file->time_ns++;
	perf_file_switch(file, PERF_RECORD_MISC_SWITCH_OUT);
	file->pid = file->tid = 8;
	perf_file_fork(file, 7, 7);
	perf_file_record(file, PERF_RECORD_SWITCH_CPU_WIDE, 0, (u32[]){ 7, 7 }, 8, "", 0);
	perf_file_exit(file);
}

static void add_code(struct perf_file *file)
{
	static const char *const names[] = { "//anon", "/jit-8.dump", "[vdso]", "/a (deleted)" };
	const char kernel[] = "[kernel.kallsyms]_text";

	for (size_t i = 0; i < ARRAY_SIZE(names); i++, file->time_ns++)
		perf_file_mmap(file, 0x401000 - i * 64, 4096, 0, names[i],
			       &(struct build_id){ i, { 1 } });
	perf_file_record(file, RECORD_BUILD_ID, 0, (u32[7]){ -1, 1 }, 28, "//anon", 7);
	perf_file_record(file, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL,
			 (u64[]){ UINT32_MAX, KERNEL, 4096, KERNEL }, 32, kernel, sizeof(kernel));
	perf_file_record(file, PERF_RECORD_KSYMBOL, 0, (u64[]){ KERNEL, 16 }, 16, "f.cold", 7);
	perf_file_record(file, PERF_RECORD_TEXT_POKE, 0, &(u64){ KERNEL }, 8, "\1\0\1\0\x90\xc3",
			 6);
}

int main(void)
{
	struct perf_file file = {
		.kernel = true, .aux_samples = true, .time_ns = 1, .pid = 7, .tid = 7
	};
	u8 packed[1024];

	perf_file_start(&file);
	add_threads(&file);
	add_code(&file);
	perf_file_trace(&file, 0, packets, sizeof(packets));
	perf_file_record(&file, PERF_RECORD_AUX, 0, (u64[]){ 0, 8, PERF_AUX_FLAG_TRUNCATED }, 24,
			 "", 0);
	perf_file_trace(&file, sizeof(packets), packets, sizeof(packets));

	size_t start = file.bytes.len;
	file.cpu = 1;
	perf_file_aux_sample(&file, packets, sizeof(packets));
	perf_file_aux_sample(&file, packets, sizeof(packets));
	u64 size = ZSTD_compress(packed, sizeof(packed), file.bytes.at + start,
				 file.bytes.len - start, 1);
	perf_file_record(&file, RECORD_COMPRESSED2, 0, &size, sizeof(size), packed, size);
	perf_file_finish(&file);

	bool written = fwrite(file.bytes.at, file.bytes.len, 1, stdout) && !fflush(stdout);
	vec_fini(&file.bytes);
	return !written;
}
