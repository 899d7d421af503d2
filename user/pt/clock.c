// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a trace's time. */
#include "pt/clock.h"

#define TSC_BITS 56
#define TMA_CTC_BITS 16

static void set_cycle_length(struct pt_clock *clock, const struct pt_config *config)
{
	if (!clock->base_ns || !clock->bus_ratio || !config->max_nonturbo_ratio)
		return;

	u64 cycle_tsc = ((u64)config->max_nonturbo_ratio << CYCLE_SHIFT) / clock->bus_ratio;

	clock->cycle_ns = pt_tsc_to_ns(config, cycle_tsc) - pt_tsc_to_ns(config, 0);
}

static void take_tsc(struct pt_clock *clock, const struct pt_config *config, u64 time_tsc)
{
	if (config->reference_tsc) {
		s64 ahead = (s64)((time_tsc - config->reference_tsc) << (64 - TSC_BITS));

		time_tsc = config->reference_tsc + (u64)(ahead >> (64 - TSC_BITS));
	}
	clock_set_base(clock, config, time_tsc);
	clock->ctc_source = CTC_UNKNOWN;
	clock->mtc_tsc = 0;
	if (!clock->cycle_ns)
		set_cycle_length(clock, config);
}

static void take_cbr(struct pt_clock *clock, const struct pt_config *config, u8 ratio)
{
	if (ratio == clock->bus_ratio)
		return;
	clock->base_ns = clock_ns(clock);
	clock->cycles = 0;
	if (ratio)
		clock->cycle_ns = clock->cycle_ns * (clock->bus_ratio ?: ratio) / ratio;
	clock->bus_ratio = ratio;
	set_cycle_length(clock, config);
}

/* How far the crystal clock has gone when an MTC shows @ctc. */
static u64 ctc_elapsed(const struct pt_clock *clock, u64 ctc, unsigned int period)
{
	unsigned int bits = period + 8;

	if (clock->ctc_source == CTC_FROM_MTC)
		return ((ctc - clock->ctc - 1) & ((1ull << bits) - 1)) + 1;
	return (ctc - clock->ctc) & ((1ull << MIN(bits, TMA_CTC_BITS)) - 1);
}

void clock_align(struct pt_clock *clock, const struct pt_config *config, u8 payload)
{
	unsigned int period = config->mtc_period & 15;
	u64 ctc = (u64)payload << period;

	if (!clock->base_ns || !config->tsc_ctc_d || !config->tsc_ctc_n)
		return;
	if (unlikely(clock->ctc_source == CTC_UNKNOWN)) {
		/* No TMA has tied the crystal to the TSC yet, so this MTC only starts the count. */
		clock->origin_tsc = clock->base_tsc;
		clock->origin_ctc = clock->ctc = ctc;
		clock->ctc_source = CTC_FROM_MTC;
		return;
	}

	u64 elapsed = ctc_elapsed(clock, ctc, period);
	u64 ticks = clock->ctc - clock->origin_ctc + elapsed;
	u64 last_ns = clock->base_ns, cycles = clock->cycles;

	clock_set_base(clock, config,
		       clock->origin_tsc + ticks * config->tsc_ctc_n / config->tsc_ctc_d);
	/* Across a TSC or a missed MTC the core may have slept, or a CYC been dropped (SKL168). */
	if (unlikely(!config->max_nonturbo_ratio) && cycles && clock->ctc_source == CTC_FROM_MTC &&
	    elapsed == 1ull << period && clock->base_ns > last_ns)
		clock->cycle_ns = ((clock->base_ns - last_ns) << CYCLE_SHIFT) / cycles;
	clock->origin_ctc = ctc - ticks;
	clock->ctc = ctc;
	clock->ctc_source = CTC_FROM_MTC;

	u64 scaled = (u64)config->tsc_ctc_n << period;
	unsigned int shift = config->time_shift & 63;

	if (!config->max_nonturbo_ratio || scaled % config->tsc_ctc_d || !config->time_mult ||
	    (u64)config->time_mult >> shift)
		return;
	clock->mtc_tsc = scaled / config->tsc_ctc_d;
	clock->tick_ns = (u64)config->time_mult << (64 - shift);
}

bool clock_update(struct pt_clock *clock, const struct pt_config *config,
		  const struct packet *packet)
{
	switch (packet->type) {
	case PT_TSC:
		take_tsc(clock, config, packet->payload);
		return true;
	case PT_TMA:
		clock->origin_tsc = clock->base_tsc - packet->extra;
		clock->origin_ctc = clock->ctc = packet->payload;
		clock->ctc_source = CTC_FROM_TMA;
		clock->mtc_tsc = 0;
		return true;
	case PT_MTC:
		clock_mtc(clock, config, packet->payload);
		return true;
	case PT_CYC:
		clock->cycles += packet->payload;
		return true;
	case PT_CBR:
		take_cbr(clock, config, packet->payload);
		return true;
	default:
		return false;
	}
}
