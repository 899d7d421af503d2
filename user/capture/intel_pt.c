// SPDX-License-Identifier: GPL-2.0-only
/* Intel PT as the recorder's tracer. The driver's config bits are those of IA32_RTIT_CTL. */
#include <cpuid.h>

#include "base/diag.h"
#include "capture/sysfile.h"
#include "capture/tracer.h"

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

static void identify_cpu(struct tracer *tracer)
{
	u32 signature, words[3];

	__cpuid(1, signature, words[0], words[1], words[2]);
	tracer->pt.cpu_family = (signature >> 8 & 15) + (signature >> 20 & 255);
	tracer->pt.cpu_model = (signature >> 4 & 15) | (signature >> 12 & 0xf0);
	tracer->pt.cpu_stepping = signature & 15;

	/* QEMU's software emulation signs the hypervisor leaf. */
	__cpuid(0x40000000, signature, words[0], words[1], words[2]);
	tracer->emulated = memcmp(words, "TCGTCGTCGTCG", sizeof(words)) == 0;
}

int tracer_probe(struct tracer *tracer)
{
	s64 type = sysfile_number(AT_FDCWD, PMU_PATH "type", 10, -1);
	char ratio[32], *colon;

	if (type < 0)
		return -ENODEV;
	*tracer = (struct tracer){
		.pmu_type = type,
		.has_filters = capability("num_address_ranges"),
		.has_fine_time = capability("mtc") && capability("psb_cyc"),
		.pt.max_nonturbo_ratio =
			sysfile_number(AT_FDCWD, PMU_PATH "max_nonturbo_ratio", 10, 0),
	};
	sysfile_read(AT_FDCWD, PMU_PATH "tsc_art_ratio", ratio, sizeof(ratio));
	tracer->pt.tsc_ctc_n = strtoul(ratio, &colon, 10);
	tracer->pt.tsc_ctc_d = *colon ? strtoul(colon + 1, NULL, 10) : 0;
	identify_cpu(tracer);
	return 0;
}

void tracer_configure(struct tracer *tracer, bool continuous, size_t ring_size)
{
	tracer->config = CONFIG_PASS_BRANCH | CONFIG_BRANCH | CONFIG_TSC;
	if (continuous)
		tracer->config |= CONFIG_NORETCOMP;
	if (capability("ptwrite"))
		tracer->config |= CONFIG_PTW;
	if (capability("mtc")) {
		tracer->pt.mtc_period = nearest_supported("mtc_periods", 3);
		tracer->config |= CONFIG_MTC | tracer->pt.mtc_period << CONFIG_MTC_PERIOD_SHIFT;
	}
	if (!capability("psb_cyc"))
		return;

	/* A PSB every 16 KiB, or every 2 KiB where that would be much of the ring. */
	int psb_period = ring_size < (1 << 20) ? 0 : 3;

	tracer->config |= CONFIG_CYC |
			  nearest_supported("cycle_thresholds", 0) << CONFIG_CYC_THRESHOLD_SHIFT |
			  nearest_supported("psb_periods", psb_period) << CONFIG_PSB_PERIOD_SHIFT;
}

int tracer_set_clock(struct tracer *tracer, const struct perf_event_mmap_page *page)
{
	bool usable;
	u32 sequence;

	/* The kernel changes the page under this sequence count. */
	do {
		sequence = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		usable = page->cap_user_time_zero;
		tracer->pt.time_shift = page->time_shift;
		tracer->pt.time_mult = page->time_mult;
		tracer->pt.time_zero = page->time_zero;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while ((sequence & 1) || sequence != __atomic_load_n(&page->lock, __ATOMIC_RELAXED));

	if (!usable) {
		diag("the kernel does not trust the TSC, so the trace cannot be given times");
		diag_hint("dmesg says why; if the TSC is in fact stable, boot with tsc=reliable");
		return -ENOTSUP;
	}
	tracer->pt.reference_tsc = tracer_now_ticks();
	return 0;
}

u64 tracer_now_ticks(void)
{
	/* The fences order the reading among the loads from the rings. */
	__builtin_ia32_lfence();

	u64 ticks = __builtin_ia32_rdtsc();

	__builtin_ia32_lfence();
	return ticks;
}

u64 tracer_now_ns(const struct tracer *tracer)
{
	return pt_tsc_to_ns(&tracer->pt, tracer_now_ticks());
}

u32 tracer_describe(const struct tracer *tracer, u64 fields[TRACER_INFO_MAX])
{
	const u64 info[TRACER_INFO_MAX] = {
		[PT_INFO_PMU_TYPE] = tracer->pmu_type,
		[PT_INFO_TIME_SHIFT] = tracer->pt.time_shift,
		[PT_INFO_TIME_MULT] = tracer->pt.time_mult,
		[PT_INFO_TIME_ZERO] = tracer->pt.time_zero,
		[PT_INFO_CAP_USER_TIME_ZERO] = true,
		[PT_INFO_TSC_BIT] = CONFIG_TSC,
		[PT_INFO_NORETCOMP_BIT] = CONFIG_NORETCOMP,
		[PT_INFO_MTC_BIT] = CONFIG_MTC,
		[PT_INFO_MTC_FREQ_BITS] = 15 << CONFIG_MTC_PERIOD_SHIFT,
		[PT_INFO_TSC_CTC_N] = tracer->pt.tsc_ctc_n,
		[PT_INFO_TSC_CTC_D] = tracer->pt.tsc_ctc_d,
		[PT_INFO_CYC_BIT] = CONFIG_CYC,
		[PT_INFO_MAX_NONTURBO_RATIO] = tracer->pt.max_nonturbo_ratio,
	};

	memcpy(fields, info, sizeof(info));
	return AUXTRACE_INTEL_PT;
}
