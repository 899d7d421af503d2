// SPDX-License-Identifier: GPL-2.0-only
/* Trace output (Intel SDM, "Trace Output"). */
#include "vcpu.h"

#define TOPA_END RTIT_BIT(0)
#define TOPA_INT RTIT_BIT(2)
#define TOPA_STOP RTIT_BIT(4)
#define TOPA_SIZE_FIELD 6
#define TOPA_RESERVED UINT64_C(0xfff0000000000c2a)
#define TOPA_ADDRESS UINT64_C(0x000ffffffffff000)

/* IA32_RTIT_OUTPUT_MASK_PTRS, from the top: an offset, a table index or a mask, and seven ones. */
#define MASK_ONES 0x7f
#define MASK_INDEX_SHIFT 7
#define MASK_OFFSET_SHIFT 32

#define APIC_BASE 0xfee00000
#define APIC_LVT_PERF 0x340
#define APIC_LVT_MASKED 0x10000
#define MSI_DESTINATION_SHIFT 12

struct region {
	uint64_t paddr;
	uint64_t size;
	uint64_t flags;
};

/* A plugin cannot pull the APIC's own line, so this sends the same message as an MSI. */
static void deliver_pmi(struct vcpu *cpu)
{
	bool is_pending = cpu->global_status & GLOBAL_STATUS_TOPA_PMI;
	uint32_t lvt;

	cpu->output.pmi_countdown = 0;
	cpu->global_status |= GLOBAL_STATUS_TOPA_PMI;
	if (is_pending ||
	    !guest_read_physical(&cpu->guest, APIC_BASE + APIC_LVT_PERF, &lvt, sizeof(lvt)) ||
	    lvt & APIC_LVT_MASKED)
		return;
	guest_write_physical(&cpu->guest, APIC_BASE | cpu->index << MSI_DESTINATION_SHIFT, &lvt,
			     sizeof(lvt));
}

static void raise_pmi(struct vcpu *cpu)
{
	if (!cpu->habits.pmi_delay)
		deliver_pmi(cpu);
	else if (!cpu->output.pmi_countdown)
		cpu->output.pmi_countdown = cpu->habits.pmi_delay;
}

void output_tick(struct vcpu *cpu)
{
	if (cpu->output.pmi_countdown && !--cpu->output.pmi_countdown)
		deliver_pmi(cpu);
}

void output_hasten_pmi(struct vcpu *cpu)
{
	if (cpu->output.pmi_countdown)
		deliver_pmi(cpu);
}

static bool fail(struct vcpu *cpu, const char *cause)
{
	vcpu_complain(cpu, "trace output error: %s", cause);
	cpu->rtit.status |= STATUS_ERROR;
	return false;
}

static uint32_t table_index(const struct rtit *rtit)
{
	return (uint32_t)rtit->output_mask >> MASK_INDEX_SHIFT;
}

static bool read_entry(struct vcpu *cpu, uint64_t *entry)
{
	uint64_t paddr = cpu->rtit.output_base + table_index(&cpu->rtit) * sizeof(*entry);

	if (cpu->rtit.output_base & ~TOPA_ADDRESS)
		return fail(cpu, "the ToPA is not aligned to 4 KiB");
	if (!guest_read_physical(&cpu->guest, paddr, entry, sizeof(*entry)))
		return fail(cpu, "the ToPA is not in memory");
	if (*entry & TOPA_RESERVED)
		return fail(cpu, "a ToPA entry has reserved bits set");
	if (*entry & TOPA_END && (*entry & (TOPA_INT | TOPA_STOP) || !table_index(&cpu->rtit)))
		return fail(cpu, "a ToPA END entry is the first, or has INT or STOP set");
	return true;
}

/* Finds the region that the registers point at, and moves them past an END entry. */
static bool find_region(struct vcpu *cpu, struct region *region)
{
	struct rtit *rtit = &cpu->rtit;
	uint64_t entry;

	*region =
		(struct region){ rtit->output_base, (uint32_t)rtit->output_mask + UINT64_C(1), 0 };
	if (rtit->ctl & CTL_TOPA) {
		if (!read_entry(cpu, &entry))
			return false;
		if (entry & TOPA_END) {
			rtit->output_base = entry & TOPA_ADDRESS;
			rtit->output_mask = MASK_ONES;
			if (!read_entry(cpu, &entry))
				return false;
		}
		*region =
			(struct region){ entry & TOPA_ADDRESS,
					 UINT64_C(4096) << (entry >> TOPA_SIZE_FIELD & 15), entry };
	}
	if ((region->size | region->paddr) & (region->size - 1))
		return fail(cpu, "an output region is not aligned to its size");
	if (rtit->output_mask >> MASK_OFFSET_SHIFT >= region->size)
		return fail(cpu, "the output offset is beyond its region");
	return true;
}

static void leave_region(struct vcpu *cpu, const struct region *full)
{
	struct rtit *rtit = &cpu->rtit;
	struct region next;

	if (full->flags & TOPA_INT)
		raise_pmi(cpu);
	if (full->flags & TOPA_STOP) {
		rtit->status |= STATUS_STOPPED;
	} else if (rtit->ctl & CTL_TOPA) {
		rtit->output_mask = (table_index(rtit) + 1) << MASK_INDEX_SHIFT | MASK_ONES;
		find_region(cpu, &next);
	} else {
		rtit->output_mask = (uint32_t)rtit->output_mask;
	}
}

void output_drain(struct vcpu *cpu)
{
	const uint8_t *next = cpu->output.buffer;
	uint64_t left = cpu->output.used;
	struct region region;

	cpu->output.used = 0;
	while (left && !cpu->rtit.status && find_region(cpu, &region)) {
		uint64_t offset = cpu->rtit.output_mask >> MASK_OFFSET_SHIFT;
		uint64_t size = MIN(left, region.size - offset);

		if (!guest_write_physical(&cpu->guest, region.paddr + offset, next, size)) {
			fail(cpu, "an output region is not in memory");
			return;
		}
		next += size;
		left -= size;
		cpu->rtit.output_mask += size << MASK_OFFSET_SHIFT;
		if (offset + size == region.size)
			leave_region(cpu, &region);
	}
}

void output_put(struct vcpu *cpu, uint64_t bytes, unsigned int size)
{
	struct output *output = &cpu->output;

	memcpy(output->buffer + output->used, &bytes, sizeof(bytes));
	output->used += size;
	if (output->used >= OUTPUT_BUFFER_SIZE)
		output_drain(cpu);
}
