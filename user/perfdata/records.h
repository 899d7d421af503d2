/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The layout of a perf.data file: its header, and the records that perf itself adds to the
 * kernel's. Records may lie at any alignment, so copy them out of a file before use.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/reader.h"

#define PERF_FILE_MAGIC 0x32454c4946524550ULL /* "PERFILE2" */

struct perf_section {
	u64 offset, size;
};

/* A piped file has only `magic` and `size`; its attributes and features come as records. */
struct perf_file_header {
	u64 magic;
	u64 size; /* of this header */
	u64 attr_size; /* of one entry in `attrs`: a perf_event_attr, then its ids' perf_section */
	struct perf_section attrs, data, event_types;
	u64 features[4]; /* a bit each; their perf_sections follow the data, in the same order */
};

#define PERF_PIPE_HEADER_SIZE 16

enum perf_feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CPUID = 9,
	FEATURE_AUXTRACE = 18,
	FEATURE_BPF_PROG_INFO = 25,
	FEATURE_SIMPLEPERF_META_INFO = 129,
	FEATURE_SIMPLEPERF_INIT_MAP = 134, /* records of the processes that `-a` found running */
	FEATURE_LIMIT = 256,
};

enum perf_user_record {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
};

enum auxtrace_type { AUXTRACE_INTEL_PT = 1, AUXTRACE_CS_ETM = 3 };

/* Private fields follow, a u64 each. */
struct record_auxtrace_info {
	struct perf_event_header header;
	u32 type;
	u32 reserved;
};

/* The private fields of AUXTRACE_INTEL_PT. Old files stop after PT_INFO_PER_CPU_MMAPS. */
enum pt_info_field {
	PT_INFO_PMU_TYPE,
	PT_INFO_TIME_SHIFT,
	PT_INFO_TIME_MULT,
	PT_INFO_TIME_ZERO,
	PT_INFO_CAP_USER_TIME_ZERO,
	PT_INFO_TSC_BIT, /* this and the other _BIT and _BITS fields are masks of attr.config */
	PT_INFO_NORETCOMP_BIT,
	PT_INFO_HAVE_SCHED_SWITCH, /* 0: no; 1: tracepoint; 2: SWITCH; 3: SWITCH_CPU_WIDE records */
	PT_INFO_SNAPSHOT_MODE,
	PT_INFO_PER_CPU_MMAPS,
	PT_INFO_MTC_BIT,
	PT_INFO_MTC_FREQ_BITS,
	PT_INFO_TSC_CTC_N,
	PT_INFO_TSC_CTC_D,
	PT_INFO_CYC_BIT,
	PT_INFO_MAX_NONTURBO_RATIO,
	PT_INFO_FILTER_STR_LEN, /* the address filter's text follows, padded to 8 bytes */
	PT_INFO_FIELDS,
};

/* The trace follows, outside header.size. */
struct record_auxtrace {
	struct perf_event_header header;
	u64 size; /* of the trace, padded with zeros to a multiple of 8 */
	u64 offset; /* of the trace among all that its ring has held */
	u64 reference; /* a TSC value from soon after the trace was made */
	u32 idx; /* of the ring */
	u32 tid; /* -1 in a per-CPU ring */
	u32 cpu; /* -1 in a per-thread ring */
	u32 reserved;
};

/* The file's name follows. FEATURE_BUILD_ID is a run of these. */
struct record_build_id {
	struct perf_event_header header;
	s32 pid;
	u8 id[20];
	u8 size; /* valid with RECORD_MISC_BUILD_ID_SIZE */
	u8 reserved[3];
};

#define RECORD_MISC_BUILD_ID_SIZE (1 << 15)

/* The kernel's records (linux/perf_event.h describes them). The sample id trails each. */

/* The file's name follows. */
struct record_mmap {
	struct perf_event_header header;
	u32 pid, tid;
	u64 vaddr, size, offset;
};

/* The file's name follows. */
struct record_mmap2 {
	struct record_mmap map;
	union {
		struct {
			u32 major, minor;
			u64 inode, inode_generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			u8 build_id_size, reserved[3];
			u8 build_id[20];
		};
	};
	u32 prot, flags;
};

/* COMM, which the name follows; also ITRACE_START, and SWITCH_CPU_WIDE of the other thread. */
struct record_thread {
	struct perf_event_header header;
	u32 pid, tid;
};

/* FORK and EXIT. */
struct record_fork {
	struct perf_event_header header;
	u32 pid, parent_pid, tid, parent_tid;
	u64 time_ns;
};

struct record_aux {
	struct perf_event_header header;
	u64 offset, size, flags;
};

struct record_lost {
	struct perf_event_header header;
	u64 id, count;
};

/* The symbol's name follows. */
struct record_ksymbol {
	struct perf_event_header header;
	u64 vaddr;
	u32 size;
	u16 type, flags;
};

struct perf_record {
	struct perf_event_header header;
	const u8 *bytes; /* header.size of them, the header included */
	struct reader payload; /* what follows an AUXTRACE record; short in a cut file */
	bool transient; /* it was compressed: `bytes` lasts only until the next record is read */
};
