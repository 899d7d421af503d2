// SPDX-License-Identifier: GPL-2.0-only
/* Probes and configures the intel_pt driver. Its config bits are those of IA32_RTIT_CTL. */
#include "intel_pt/pmu.h"

#include <cpuid.h>
#include <sys/mman.h>

#include "attach/perf_event.h"
#include "base/sysfile.h"

#define PMU_PATH "/sys/bus/event_source/devices/intel_pt/"

#define CONFIG_PASS_BRANCH (1 << 0)
#define CONFIG_CYC (1 << 1)
#define CONFIG_MTC (1 << 9)
#define CONFIG_TSC (1 << 10)
#define CONFIG_NORETCOMP (1 << 11)
#define CONFIG_PTW (1 << 12)
#define CONFIG_BRANCH (1 << 13)
#define CONFIG_MTC_PERIOD_SHIFT 14
#define CONFIG_CYC_THRESHOLD_SHIFT 19
#define CONFIG_PSB_PERIOD_SHIFT 24
/* No CYC packet within 16 cycles of the last, which is below the resolution that we claim. */
#define CYC_THRESHOLD_COPIOUS 5

static u64 capability(const char *name)
{
	char path[128];

	snprintf(path, sizeof(path), PMU_PATH "caps/%s", name);
	return sysfile_number(AT_FDCWD, path, 16, 0);
}

/* The supported value nearest to @wanted. The capability has a bit for each. */
static u64 nearest_supported(const char *name, int wanted)
{
	u64 supported = capability(name);

	for (int distance = 0; distance < 16; distance++) {
		if (distance <= wanted && (supported >> (wanted - distance) & 1))
			return wanted - distance;
		if (supported >> (wanted + distance) & 1)
			return wanted + distance;
	}
	return 0;
}

static void identify_cpu(struct pt_pmu *pmu)
{
	u32 signature, words[3];

	__cpuid(1, signature, words[0], words[1], words[2]);
	pmu->pt.cpu_family = (signature >> 8 & 15) + (signature >> 20 & 255);
	pmu->pt.cpu_model = (signature >> 4 & 15) | (signature >> 12 & 0xf0);
	pmu->pt.cpu_stepping = signature & 15;
}

/* Every perf event's first page says how to turn the TSC into perf's clock, if that can be done. */
static void read_clock(struct pt_pmu *pmu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.exclude_kernel = true };
	AUTO(close) int fd = perf_event_open(&attr, 0, -1, -1);
	struct perf_event_mmap_page *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	u32 sequence;

	if (page == MAP_FAILED)
		return;
	/* The kernel changes the page under this sequence count. */
	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		pmu->lacks_clock = !page->cap_user_time_zero;
		pmu->pt.time_shift = page->time_shift;
		pmu->pt.time_mult = page->time_mult;
		pmu->pt.time_zero = page->time_zero;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while ((sequence & 1) || sequence != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));
	pmu->pt.reference_tsc = pt_pmu_now_ticks();
	munmap(page, getpagesize());
}

int pt_pmu_probe(struct pt_pmu *pmu)
{
	s64 type = sysfile_number(AT_FDCWD, PMU_PATH "type", 10, -1);
	char ratio[32], *colon;

	if (type < 0)
		return -ENODEV;
	*pmu = (struct pt_pmu){
		.type = type,
		.needs_one_region = !capability("topa_multiple_entries"),
		.has_filters = capability("num_address_ranges"),
		.has_fine_time = capability("mtc") && capability("psb_cyc"),
		.pt.max_nonturbo_ratio =
			sysfile_number(AT_FDCWD, PMU_PATH "max_nonturbo_ratio", 10, 0),
	};
	sysfile_read(AT_FDCWD, PMU_PATH "tsc_art_ratio", ratio, sizeof(ratio));
	pmu->pt.tsc_ctc_n = strtoul(ratio, &colon, 10);
	pmu->pt.tsc_ctc_d = *colon ? strtoul(colon + 1, NULL, 10) : 0;
	identify_cpu(pmu);
	read_clock(pmu);
	return 0;
}

void pt_pmu_configure(struct pt_pmu *pmu, bool continuous, bool is_copious, size_t ring_size)
{
	pmu->config = CONFIG_PASS_BRANCH | CONFIG_BRANCH | CONFIG_TSC;
	if (continuous)
		pmu->config |= CONFIG_NORETCOMP;
	if (capability("ptwrite"))
		pmu->config |= CONFIG_PTW;
	if (capability("mtc")) {
		pmu->pt.mtc_period = nearest_supported("mtc_periods", 3);
		pmu->config |= CONFIG_MTC | pmu->pt.mtc_period << CONFIG_MTC_PERIOD_SHIFT;
	}
	if (!capability("psb_cyc"))
		return;

	/* A PSB every 16 KiB, or every 2 KiB where that would be much of the ring. */
	int psb_period = ring_size < (1 << 20) ? 0 : 3;

	pmu->config |= CONFIG_CYC |
		       nearest_supported("cycle_thresholds", is_copious ? CYC_THRESHOLD_COPIOUS : 0)
			       << CONFIG_CYC_THRESHOLD_SHIFT |
		       nearest_supported("psb_periods", psb_period) << CONFIG_PSB_PERIOD_SHIFT;
}

u64 pt_pmu_now_ticks(void)
{
	/* The fences order the reading among the loads from the rings. */
	__builtin_ia32_lfence();

	u64 ticks = __builtin_ia32_rdtsc();

	__builtin_ia32_lfence();
	return ticks;
}

void pt_pmu_describe(const struct pt_pmu *pmu, struct capture_origin *origin)
{
	const u64 info[PT_INFO_FIELDS] = {
		[PT_INFO_PMU_TYPE] = pmu->type,
		[PT_INFO_TIME_SHIFT] = pmu->pt.time_shift,
		[PT_INFO_TIME_MULT] = pmu->pt.time_mult,
		[PT_INFO_TIME_ZERO] = pmu->pt.time_zero,
		[PT_INFO_CAP_USER_TIME_ZERO] = true,
		[PT_INFO_TSC_BIT] = CONFIG_TSC,
		[PT_INFO_NORETCOMP_BIT] = CONFIG_NORETCOMP,
		[PT_INFO_MTC_BIT] = CONFIG_MTC,
		[PT_INFO_MTC_FREQ_BITS] = 15 << CONFIG_MTC_PERIOD_SHIFT,
		[PT_INFO_TSC_CTC_N] = pmu->pt.tsc_ctc_n,
		[PT_INFO_TSC_CTC_D] = pmu->pt.tsc_ctc_d,
		[PT_INFO_CYC_BIT] = CONFIG_CYC,
		[PT_INFO_MAX_NONTURBO_RATIO] = pmu->pt.max_nonturbo_ratio,
	};

	memcpy(origin->auxtrace_fields, info, sizeof(info));
	origin->auxtrace_fields_len = PT_INFO_FIELDS;
	origin->auxtrace_type = AUXTRACE_INTEL_PT;
	origin->attr.type = pmu->type;
	origin->attr.config = pmu->config;
	origin->start.cpu_family = pmu->pt.cpu_family;
	origin->start.cpu_model = pmu->pt.cpu_model;
	origin->start.cpu_stepping = pmu->pt.cpu_stepping;
	snprintf(origin->cpuid, sizeof(origin->cpuid), "GenuineIntel,%u,%u,%u", pmu->pt.cpu_family,
		 pmu->pt.cpu_model, pmu->pt.cpu_stepping);
}
