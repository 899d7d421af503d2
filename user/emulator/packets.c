// SPDX-License-Identifier: GPL-2.0-only
/* The bytes of each packet (Intel SDM, "Trace Packets and Data Types"). */
#include "clock.h"
#include "vcpu.h"

/* Opcodes, first byte lowest. */
enum {
	OP_TSC = 0x19,
	OP_MTC = 0x59,
	OP_MODE = 0x99,
	OP_CBR = 0x0302,
	OP_PTW = 0x1202,
	OP_CFE = 0x1302,
	OP_PWRE = 0x2202,
	OP_PSBEND = 0x2302,
	OP_PIP = 0x4302,
	OP_EVD = 0x5302,
	OP_EXSTOP = 0x6202,
	OP_TMA = 0x7302,
	OP_TRACE_STOP = 0x8302,
	OP_PWRX = 0xa202,
	OP_LONG_TNT = 0xa302,
	OP_OVF = 0xf302,
};

#define PSB_HALF UINT64_C(0x8202820282028202)
#define OP_HAS_IP 0x8000
#define PTW_WIDE 0x2000
#define CFE_HAS_IP 0x80
#define MODE_INTERRUPTS_ON 4
#define EFLAGS_IF 0x200
#define PWRX_BY_INTERRUPT 0x100
#define SHORT_TNT_BITS 6
#define LONG_TNT_BITS 47

/*
 * Time passes here that no instruction accounts for: QEMU translates, the host runs something
 * else. Dropping MTCs, as silicon may, keeps a trace's size from depending much on that. A decoder
 * can bridge fewer than 256; after a longer pause the clocks are sent afresh.
 */
#define MTC_STRIDE 128
#define MTC_PAUSE 1024

static void put(struct vcpu *cpu, uint64_t bytes, unsigned int size)
{
	if (cpu->encoder.is_overflowing)
		return;
	cpu->encoder.bytes_since_psb += size;
	output_put(cpu, bytes, size);
}

static void put_cyc(struct vcpu *cpu, uint64_t tsc)
{
	struct encoder *encoder = &cpu->encoder;

	if (!(cpu->rtit.ctl & CTL_CYC_EN) || tsc <= encoder->last_cyc_tsc)
		return;

	unsigned int threshold = ctl_field(cpu->rtit.ctl, CTL_CYC_THRESH);
	uint64_t scaled = (tsc - encoder->last_cyc_tsc) * encoder->ratio + encoder->cycle_fraction;
	uint64_t cycles = scaled / clock_nominal_ratio();

	if (!cycles || cycles < (1u << threshold) / 2)
		return;
	encoder->last_cyc_tsc = tsc;
	encoder->cycle_fraction = scaled % clock_nominal_ratio();
	put(cpu, 3 | (cycles & 31) << 3 | (cycles >> 5 ? 4 : 0), 1);
	for (cycles >>= 5; cycles; cycles >>= 7)
		put(cpu, (cycles & 127) << 1 | (cycles >> 7 ? 1 : 0), 1);
}

static uint64_t tsc_per_mtc(const struct vcpu *cpu)
{
	return (uint64_t)TSC_PER_CTC << ctl_field(cpu->rtit.ctl, CTL_MTC_FREQ);
}

static void put_cbr(struct vcpu *cpu)
{
	put(cpu, OP_CBR | cpu->encoder.ratio << 16, 4);
}

static void put_clocks(struct vcpu *cpu, uint64_t tsc)
{
	put_cyc(cpu, tsc);
	cpu->encoder.last_mtc = tsc / tsc_per_mtc(cpu);
	if (cpu->rtit.ctl & CTL_TSC_EN) {
		put(cpu, OP_TSC | tsc << 8, 8);
		if (cpu->rtit.ctl & CTL_MTC_EN)
			put(cpu,
			    OP_TMA | (tsc / TSC_PER_CTC & 0xffff) << 16 | tsc % TSC_PER_CTC << 40,
			    7);
	}
	put_cbr(cpu);
}

/* Brings the trace's time up to now. */
static void put_time(struct vcpu *cpu)
{
	struct encoder *encoder = &cpu->encoder;
	uint64_t tsc = clock_tsc(), period = tsc_per_mtc(cpu);

	if (encoder->is_overflowing)
		return;
	if (cpu->rtit.ctl & CTL_MTC_EN && tsc >= (encoder->last_mtc + 1) * period) {
		uint64_t mtc = tsc / period;

		if (mtc - encoder->last_mtc > MTC_PAUSE) {
			/* perf takes a TSC in the middle of a transfer for an error. */
			if (encoder->owes_target)
				return;
			put_clocks(cpu, tsc);
		}
		while (encoder->last_mtc < mtc) {
			encoder->last_mtc = MIN(mtc, encoder->last_mtc + MTC_STRIDE);
			put_cyc(cpu, encoder->last_mtc * period);
			put(cpu, OP_MTC | (encoder->last_mtc & 0xff) << 8, 2);
		}
	}
	put_cyc(cpu, tsc);
}

void packet_bound_ip(struct vcpu *cpu, enum ip_packet type, uint64_t ip)
{
	struct encoder *encoder = &cpu->encoder;
	uint64_t changed = encoder->has_last_ip ? ip ^ encoder->last_ip : UINT64_MAX;
	unsigned int words = changed >> 32 ? 3 : changed >> 16 ? 2 : 1;

	put(cpu, type | words << 5 | ip << 8, 1 + 2 * words);
	encoder->last_ip = ip;
	encoder->has_last_ip = true;
	encoder->owes_target = false;
}

void packets_reset(struct vcpu *cpu)
{
	uint64_t tsc = clock_tsc();

	cpu->encoder = (struct encoder){
		.bytes_since_psb = cpu->encoder.bytes_since_psb,
		.last_mtc = tsc / tsc_per_mtc(cpu),
		.last_cyc_tsc = tsc,
		.ratio = clock_nominal_ratio(),
	};
}

void packets_flush(struct vcpu *cpu)
{
	struct encoder *encoder = &cpu->encoder;
	uint64_t bits = UINT64_C(1) << encoder->tnt_count | encoder->tnt;

	if (encoder->tnt_count > SHORT_TNT_BITS)
		put(cpu, OP_LONG_TNT | bits << 16, 8);
	else if (encoder->tnt_count)
		put(cpu, bits << 1, 1);
	for (unsigned int i = 0; i < encoder->deferred_count; i++)
		packet_bound_ip(cpu, PACKET_TIP, encoder->deferred[i]);
	encoder->tnt = encoder->tnt_count = encoder->deferred_count = 0;
}

static void begin_packet(struct vcpu *cpu)
{
	packets_flush(cpu);
	put_time(cpu);
}

/* The time before a TNT is that of its first branch. */
void packet_tnt(struct vcpu *cpu, bool taken)
{
	struct encoder *encoder = &cpu->encoder;

	if (cpu->rtit.ctl & CTL_DIS_TNT)
		return;
	if (!encoder->tnt_count)
		put_time(cpu);
	encoder->tnt = encoder->tnt << 1 | taken;
	if (++encoder->tnt_count == (cpu->habits.long_tnt ? LONG_TNT_BITS : SHORT_TNT_BITS))
		packets_flush(cpu);
}

void packet_ip(struct vcpu *cpu, enum ip_packet type, uint64_t ip)
{
	begin_packet(cpu);
	packet_bound_ip(cpu, type, ip);
	cpu->encoder.owes_target = type == PACKET_FUP;
}

/* A deferred TIP has no time of its own, so cycle-accurate traces have none. */
void packet_branch(struct vcpu *cpu, uint64_t ip)
{
	struct encoder *encoder = &cpu->encoder;

	if (cpu->habits.deferred_tip && !(cpu->rtit.ctl & CTL_CYC_EN) && encoder->tnt_count &&
	    encoder->deferred_count < MAX_DEFERRED_TIPS)
		encoder->deferred[encoder->deferred_count++] = ip;
	else
		packet_ip(cpu, PACKET_TIP, ip);
}

void packet_pgd_without_ip(struct vcpu *cpu)
{
	begin_packet(cpu);
	put(cpu, PACKET_PGD, 1);
	cpu->encoder.owes_target = false;
}

static void put_mode(struct vcpu *cpu, enum exec_mode mode)
{
	bool shows_if = cpu->rtit.ctl & CTL_EVENT_EN && guest_get(&cpu->guest, EFLAGS) & EFLAGS_IF;

	put(cpu, OP_MODE | (mode | (shows_if ? MODE_INTERRUPTS_ON : 0)) << 8, 2);
}

void packet_mode(struct vcpu *cpu, enum exec_mode mode)
{
	begin_packet(cpu);
	put_mode(cpu, mode);
}

static void put_pip(struct vcpu *cpu, uint64_t cr3)
{
	put(cpu, OP_PIP | cr3 >> 5 << 17, 8);
}

void packet_pip(struct vcpu *cpu, uint64_t cr3)
{
	begin_packet(cpu);
	put_pip(cpu, cr3);
}

void packet_psb(struct vcpu *cpu, const uint64_t *cr3, enum exec_mode mode, const uint64_t *ip)
{
	packets_flush(cpu);
	put(cpu, PSB_HALF, 8);
	put(cpu, PSB_HALF, 8);
	cpu->encoder.bytes_since_psb = 0;
	cpu->encoder.last_ip = 0;
	cpu->encoder.has_last_ip = cpu->habits.short_psb_ip;
	put_clocks(cpu, clock_tsc());
	if (cr3)
		put_pip(cpu, *cr3);
	if (ip) {
		put_mode(cpu, mode);
		packet_bound_ip(cpu, PACKET_FUP, *ip);
	}
	put(cpu, OP_PSBEND, 2);
}

void packet_clocks(struct vcpu *cpu)
{
	packets_flush(cpu);
	put_clocks(cpu, clock_tsc());
}

void packet_cbr(struct vcpu *cpu, unsigned int ratio)
{
	begin_packet(cpu);
	cpu->encoder.ratio = ratio;
	put_cbr(cpu);
}

void packet_pad(struct vcpu *cpu, unsigned int count)
{
	while (count--)
		put(cpu, 0, 1);
}

void packet_trace_stop(struct vcpu *cpu)
{
	packets_flush(cpu);
	put(cpu, OP_TRACE_STOP, 2);
}

void packets_begin_overflow(struct vcpu *cpu)
{
	packets_flush(cpu);
	cpu->encoder.is_overflowing = true;
}

void packets_end_overflow(struct vcpu *cpu)
{
	packets_flush(cpu);
	cpu->encoder.is_overflowing = false;
	cpu->encoder.has_last_ip = false;
	put_time(cpu);
	put(cpu, OP_OVF, 2);
}

static void put_own_fup(struct vcpu *cpu, const uint64_t *ip)
{
	if (ip)
		packet_bound_ip(cpu, PACKET_FUP, *ip);
}

void packet_ptwrite(struct vcpu *cpu, const struct ptwrite *ptwrite, const uint64_t *ip)
{
	begin_packet(cpu);
	put(cpu, OP_PTW | (ptwrite->is_wide ? PTW_WIDE : 0) | (ip ? OP_HAS_IP : 0), 2);
	put(cpu, ptwrite->value, ptwrite->is_wide ? 8 : 4);
	put_own_fup(cpu, ip);
}

void packet_cfe(struct vcpu *cpu, enum cfe_type type, uint8_t vector, const uint64_t *ip)
{
	begin_packet(cpu);
	put(cpu, OP_CFE | (type | (ip ? CFE_HAS_IP : 0)) << 16 | (uint64_t)vector << 24, 4);
	put_own_fup(cpu, ip);
}

void packet_fault_address(struct vcpu *cpu, uint64_t vaddr)
{
	begin_packet(cpu);
	put(cpu, OP_EVD, 3);
	put(cpu, vaddr, 8);
}

/* HLT asks for C1, which PWRE and PWRX encode as 0. */
void packet_sleep(struct vcpu *cpu, const uint64_t *ip)
{
	begin_packet(cpu);
	put(cpu, OP_PWRE, 4);
	put(cpu, OP_EXSTOP | (ip ? OP_HAS_IP : 0), 2);
	put_own_fup(cpu, ip);
}

void packet_wake(struct vcpu *cpu)
{
	begin_packet(cpu);
	put(cpu, OP_PWRX | (uint64_t)PWRX_BY_INTERRUPT << 16, 7);
}
