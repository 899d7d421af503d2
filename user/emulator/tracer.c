// SPDX-License-Identifier: GPL-2.0-only
/* Control flow to packets (Intel SDM, "Packet Generation Scenarios"). */
#include "clock.h"
#include "vcpu.h"

#define VECTOR_PAGE_FAULT 14
#define CR3_IGNORED_BITS UINT64_C(0x1f)
#define PSB_BASE_PERIOD 2048u

static void watch(struct vcpu *cpu, bool low, bool high)
{
	struct board *board = vcpu_board(cpu);

	board->watch_low = low;
	board->watch_high = high;
}

static bool in_range(const struct rtit *rtit, enum range_use use, uint64_t ip)
{
	for (int i = 0; i < RTIT_RANGES; i++)
		if (ctl_range_use(rtit->ctl, i) == use && rtit->range[i][0] <= ip &&
		    ip <= rtit->range[i][1])
			return true;
	return false;
}

static bool passes_filter(const struct rtit *rtit, uint64_t ip)
{
	for (int i = 0; i < RTIT_RANGES; i++)
		if (ctl_range_use(rtit->ctl, i) == RANGE_FILTER)
			return in_range(rtit, RANGE_FILTER, ip);
	return true;
}

static void load_context(struct vcpu *cpu, uint16_t cs)
{
	struct tracer *tracer = &cpu->tracer;
	uint64_t ctl = cpu->rtit.ctl;

	tracer->cs = cs;
	if (ctl & (CTL_OS | CTL_CR3_FILTER))
		tracer->cr3 = guest_get(&cpu->guest, CR3) & ~CR3_IGNORED_BITS;
	tracer->in_context = ctl & (selector_is_user(cs) ? CTL_USER : CTL_OS) &&
			     (!(ctl & CTL_CR3_FILTER) || tracer->cr3 == cpu->rtit.cr3_match);
	tracer->is_blind = !selector_is_user(cs) && !(ctl & CTL_OS);
	watch(cpu, true, !tracer->is_blind);
	if (tracer->is_blind)
		output_hasten_pmi(cpu);
}

static void send_psb(struct vcpu *cpu, uint64_t ip)
{
	struct tracer *tracer = &cpu->tracer;
	bool shows_cr3 = tracer->in_context && cpu->rtit.ctl & CTL_OS;

	packet_psb(cpu, shows_cr3 ? &tracer->cr3 : NULL, tracer->reported_mode,
		   tracer->is_on ? &ip : NULL);
	tracer->return_depth = 0;
}

static void send_target(struct vcpu *cpu, enum ip_packet type, uint64_t ip)
{
	struct tracer *tracer = &cpu->tracer;
	enum exec_mode mode = guest_mode(&cpu->guest, tracer->cs);

	if (type == PACKET_TIP && mode == tracer->reported_mode) {
		packet_ip(cpu, type, ip);
		return;
	}
	tracer->reported_mode = mode;
	packet_mode(cpu, mode);
	packet_bound_ip(cpu, type, ip);
}

static void end_overflow(struct vcpu *cpu, uint64_t ip)
{
	struct tracer *tracer = &cpu->tracer;

	packets_end_overflow(cpu);
	tracer->overflow_left = 0;
	tracer->return_depth = 0;
	if (tracer->is_on)
		packet_bound_ip(cpu, PACKET_FUP, ip);
}

static void turn_off(struct vcpu *cpu, uint64_t ip)
{
	struct tracer *tracer = &cpu->tracer;

	tracer->is_on = false;
	if (tracer->in_context) {
		/* Calls and returns outside the filter go unseen. */
		tracer->return_depth = 0;
		packet_ip(cpu, PACKET_PGD, ip);
	} else {
		packet_pgd_without_ip(cpu);
	}
	if (tracer->overflow_left)
		end_overflow(cpu, ip);
}

/*
 * Control has jumped to @ip, in the context last loaded. Turns packets on or off if it must, and
 * returns true if they were on and stay on, so that the jump needs its usual packet.
 */
static bool arrive(struct vcpu *cpu, uint64_t ip)
{
	struct tracer *tracer = &cpu->tracer;
	bool stops = tracer->in_context && in_range(&cpu->rtit, RANGE_STOP, ip);

	tracer->in_filter = passes_filter(&cpu->rtit, ip);

	bool was_on = tracer->is_on;
	bool is_on =
		tracer->in_context && tracer->in_filter && cpu->rtit.ctl & CTL_BRANCH_EN && !stops;

	if (was_on && !is_on)
		turn_off(cpu, ip);
	if (is_on && !was_on)
		send_target(cpu, PACKET_PGE, ip);
	tracer->is_on = is_on;
	if (stops) {
		packet_trace_stop(cpu);
		output_drain(cpu);
		cpu->rtit.status |= STATUS_STOPPED;
	}
	return was_on && is_on;
}

/* Accounts for the current block's instructions below @end. */
static void retire(struct vcpu *cpu, uint64_t end)
{
	struct tracer *tracer = &cpu->tracer;
	const struct block *block = tracer->block;

	tracer->block = NULL;
	if (!block || !tracer->is_on)
		return;

	unsigned int count = block->count;
	while (count && tracer->page + block->offsets[count - 1] >= end)
		count--;
	if (!count)
		return;

	/* Begun here, an overflow always loses code, and never adjoins the last one in the log. */
	if (tracer->overflow_is_due && !tracer->just_overflowed) {
		packets_begin_overflow(cpu);
		tracer->overflow_left = MAX(cpu->habits.overflow_length, 1);
		tracer->overflow_is_due = false;
	}
	tracer->just_overflowed = tracer->overflow_left;
	vcpu_board(cpu)->traced_insns += count;
	truth_record(&cpu->truth, tracer->page, block, count, tracer->entry_tsc,
		     tracer->overflow_left || !vcpu_is_triggered(cpu));
}

static void push_return(struct tracer *tracer, uint64_t ip)
{
	tracer->returns[tracer->return_top++ % RETURN_STACK_SIZE] = ip;
	tracer->return_depth = MIN(tracer->return_depth + 1, RETURN_STACK_SIZE);
}

/* Decoders differ on whether an uncompressed return pops, so none before it is compressed later. */
static void send_return(struct vcpu *cpu, uint64_t ip)
{
	struct tracer *tracer = &cpu->tracer;

	if (!(cpu->rtit.ctl & CTL_DIS_RETC) && tracer->return_depth &&
	    tracer->returns[--tracer->return_top % RETURN_STACK_SIZE] == ip) {
		tracer->return_depth--;
		packet_tnt(cpu, true);
	} else {
		tracer->return_depth = 0;
		packet_ip(cpu, PACKET_TIP, ip);
	}
}

static void follow_near(struct vcpu *cpu, enum insn_kind kind, uint64_t next, uint64_t ip)
{
	if (kind == INSN_CONDITIONAL && ip == next) {
		if (cpu->tracer.is_on)
			packet_tnt(cpu, false);
		return;
	}
	if (!arrive(cpu, ip))
		return;
	if (kind == INSN_CALL || kind == INSN_INDIRECT_CALL)
		push_return(&cpu->tracer, next);
	if (kind == INSN_CONDITIONAL)
		packet_tnt(cpu, true);
	else if (kind == INSN_RETURN)
		send_return(cpu, ip);
	else if (kind == INSN_INDIRECT_CALL || kind == INSN_INDIRECT_JUMP)
		packet_branch(cpu, ip);
}

static bool traces_events(const struct vcpu *cpu)
{
	return cpu->rtit.ctl & CTL_EVENT_EN && cpu->tracer.in_context;
}

static void follow_far(struct vcpu *cpu, uint16_t cs, uint64_t ip)
{
	load_context(cpu, cs);
	if (arrive(cpu, ip))
		send_target(cpu, PACKET_TIP, ip);
}

static void follow_mov_cr3(struct vcpu *cpu, uint64_t ip)
{
	load_context(cpu, cpu->tracer.cs);
	if (cpu->tracer.in_context)
		packet_pip(cpu, cpu->tracer.cr3);
	if (cpu->rtit.ctl & CTL_CR3_FILTER)
		arrive(cpu, ip);
}

/*
 * QEMU leaves a block early on a fault, and also to run one of its instructions again in a block
 * of its own: one that touches a device, writes to translated code, or repeats.
 */
static bool was_cut(struct vcpu *cpu, uint64_t ip, bool faulted)
{
	const struct block *block = cpu->tracer.block;

	if (!vcpu_board(cpu)->reached_last)
		return true;
	if (ip != cpu->tracer.page + block->offsets[block->count - 1])
		return false;
	return faulted || (block->last_kind != INSN_CONDITIONAL && block->last_kind != INSN_JUMP &&
			   block->last_kind != INSN_RETURN);
}

enum arrival { AT_BLOCK, AT_INTERRUPT, AT_EXCEPTION };

static uint16_t cs_on(struct vcpu *cpu, enum arrival arrival)
{
	return arrival == AT_BLOCK ? guest_get(&cpu->guest, CS) : guest_interrupted_cs(&cpu->guest);
}

/* Works out how control got from the current block, if there is one, to @ip. */
static void catch_up(struct vcpu *cpu, uint64_t ip, enum arrival arrival)
{
	struct tracer *tracer = &cpu->tracer;
	const struct block *block = tracer->block;

	if (tracer->is_starting || (tracer->is_blind && !address_is_high(ip))) {
		tracer->is_starting = false;
		follow_far(cpu, cs_on(cpu, arrival), ip);
		return;
	}
	if (!block || was_cut(cpu, ip, arrival == AT_EXCEPTION)) {
		retire(cpu, ip);
		return;
	}

	uint64_t last = tracer->page + block->offsets[block->count - 1];
	uint64_t next = tracer->page + block->offsets[block->count];

	retire(cpu, UINT64_MAX);
	switch (block->last_kind) {
	case INSN_CONDITIONAL ... INSN_RETURN:
		follow_near(cpu, block->last_kind, next, ip);
		break;
	case INSN_IRET:
		if (traces_events(cpu))
			packet_cfe(cpu, CFE_IRET, 0, tracer->in_filter ? &last : NULL);
		follow_far(cpu, cs_on(cpu, arrival), ip);
		break;
	case INSN_FAR:
		follow_far(cpu, cs_on(cpu, arrival), ip);
		break;
	case INSN_MOV_CR3:
		follow_mov_cr3(cpu, ip);
		break;
	default:
		break;
	}
}

static void act_on_habits(struct vcpu *cpu, uint64_t ip)
{
	const struct habits *habits = &cpu->habits;
	struct tracer *tracer = &cpu->tracer;
	int nominal = clock_nominal_ratio();

	if (tracer->overflow_left) {
		if (!--tracer->overflow_left)
			end_overflow(cpu, ip);
		return;
	}
	if (vcpu_chance(cpu, habits->pad_period))
		packet_pad(cpu, g_rand_int_range(cpu->random, 1, 16));
	if (vcpu_chance(cpu, habits->cbr_period))
		packet_cbr(cpu, g_rand_int_range(cpu->random, nominal / 2, nominal * 3 / 2));
	if (ip == habits->overflow_at || vcpu_chance(cpu, habits->overflow_period))
		tracer->overflow_is_due = true;
}

void tracer_enter_block(struct vcpu *cpu, const struct block *block)
{
	struct tracer *tracer = &cpu->tracer;
	uint64_t ip = guest_get(&cpu->guest, RIP);
	uint32_t psb_period = PSB_BASE_PERIOD << ctl_field(cpu->rtit.ctl, CTL_PSB_FREQ);

	catch_up(cpu, ip, AT_BLOCK);
	if (cpu->encoder.bytes_since_psb >= psb_period && !tracer->overflow_left)
		send_psb(cpu, ip);
	if (tracer->is_on)
		act_on_habits(cpu, ip);
	output_tick(cpu);

	tracer->block = tracer->is_blind ? NULL : block;
	tracer->page = ip & -GUEST_PAGE_SIZE;
	tracer->entry_tsc = truth_is_open(&cpu->truth) ? clock_tsc() : 0;
	vcpu_board(cpu)->reached_last = false;
}

static void send_interrupt_event(struct vcpu *cpu, uint64_t ip, uint64_t handler)
{
	uint8_t vector = guest_vector(&cpu->guest, handler);
	/* While branches are traced, the interrupt has a FUP anyway. */
	bool needs_ip = cpu->tracer.in_filter && !cpu->tracer.is_on;

	if (vector == VECTOR_PAGE_FAULT)
		packet_fault_address(cpu, guest_get(&cpu->guest, CR2));
	packet_cfe(cpu, CFE_INTERRUPT, vector, needs_ip ? &ip : NULL);
}

void tracer_interrupt(struct vcpu *cpu, uint64_t ip, uint64_t handler, bool is_exception)
{
	struct tracer *tracer = &cpu->tracer;

	catch_up(cpu, ip, is_exception ? AT_EXCEPTION : AT_INTERRUPT);
	if (tracer->is_asleep)
		packet_wake(cpu);
	tracer->is_asleep = false;
	if (traces_events(cpu))
		send_interrupt_event(cpu, ip, handler);
	if (tracer->is_on)
		packet_ip(cpu, PACKET_FUP, ip);
	follow_far(cpu, guest_get(&cpu->guest, CS), handler);
}

void tracer_leave_block(struct vcpu *cpu, uint64_t end)
{
	retire(cpu, end);
}

void tracer_ptwrite(struct vcpu *cpu, uint64_t ip, const struct ptwrite *ptwrite)
{
	if (cpu->rtit.ctl & CTL_PTW_EN && cpu->tracer.in_context && cpu->tracer.in_filter)
		packet_ptwrite(cpu, ptwrite, cpu->rtit.ctl & CTL_FUP_ON_PTW ? &ip : NULL);
}

void tracer_halt(struct vcpu *cpu, uint64_t next_ip)
{
	output_hasten_pmi(cpu);
	if (!(cpu->rtit.ctl & CTL_PWR_EVT_EN))
		return;
	packet_sleep(cpu, cpu->tracer.is_on ? &next_ip : NULL);
	cpu->tracer.is_asleep = true;
}

void tracer_start(struct vcpu *cpu)
{
	if (habits_refresh(&cpu->habits, &cpu->habits_generation)) {
		g_rand_set_seed(cpu->random, cpu->habits.seed * MAX_VCPUS + cpu->index);
		cpu->tracer.overflow_is_due = false;
	}
	cpu->tracer = (struct tracer){ .is_starting = true,
				       .overflow_is_due = cpu->tracer.overflow_is_due,
				       .just_overflowed = cpu->tracer.just_overflowed,
				       .reported_mode = MODE_UNKNOWN };
	load_context(cpu, guest_get(&cpu->guest, CS));
	watch(cpu, true, true);

	packets_reset(cpu);
	if (!cpu->encoder.bytes_since_psb || cpu->habits.psb_on_enable)
		send_psb(cpu, 0);
	else
		packet_clocks(cpu);
}

void tracer_stop(struct vcpu *cpu, uint64_t ip)
{
	struct tracer *tracer = &cpu->tracer;

	retire(cpu, ip);
	tracer->in_context = false;
	if (tracer->is_on) {
		packet_ip(cpu, PACKET_FUP, ip);
		turn_off(cpu, ip);
	}
	output_drain(cpu);
	output_hasten_pmi(cpu);
	watch(cpu, false, false);
}
