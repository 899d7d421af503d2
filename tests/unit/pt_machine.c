// SPDX-License-Identifier: GPL-2.0-only
/* A random program on a model of a CPU with Intel PT. */
#include "pt_machine.h"

#include "pt/encoding.h"

#define FUNCTIONS (RIG_CODE_SIZE / RIG_FUNCTION_SIZE)
#define FIRST_32 (FUNCTIONS - 8) /* the functions from here on are 32-bit code */
#define FIRST_16 (FUNCTIONS - 4)
#define BUS_RATIO 20
#define TSC_PER_CTC 10
#define MTC_PERIOD 3

struct machine {
	struct machine_options options;
	struct machine_run *run;
	struct insn program[RIG_CODE_SIZE]; /* by offset; the size is 0 within an instruction */
	u64 seed, ip, last_ip;
	u64 tsc, reported_tsc, mtc;
	struct packet tnt;
	ip_vec deferred, stack;
	u8 mode;
	bool in_tx;
};

#define push(vec, ...) (vec_push(vec, __VA_ARGS__) ? abort() : (void)0)

static u32 roll(struct machine *machine, u32 below)
{
	return rig_random(&machine->seed, below);
}

static u8 mode_at(u64 ip)
{
	size_t function = (ip & 0xffff) / RIG_FUNCTION_SIZE;

	return function < FIRST_32 ? EXEC_64 : (function < FIRST_16) * EXEC_32;
}

/* An instruction in [@first, @end), or the next after that. */
static size_t pick_insn(struct machine *machine, size_t first, size_t end)
{
	size_t offset = first + roll(machine, end - first);

	while (!machine->program[offset].size)
		offset++;
	return offset;
}

/* Where the code of @offset's mode ends. */
static size_t mode_end(size_t offset)
{
	if (mode_at(offset) == EXEC_64)
		return FIRST_32 * RIG_FUNCTION_SIZE;
	return mode_at(offset) ? FIRST_16 * RIG_FUNCTION_SIZE : RIG_CODE_SIZE;
}

static void lay_out(struct machine *machine, u8 *code)
{
	static const struct {
		u8 weight, kind, size;
		u8 bytes[5];
	} menu[] = {
		{ 25, INSN_PLAIN, 1, { 0x90 } },
		{ 15, INSN_PLAIN, 3, { 0x80, 0xc3, 0xe8 } },
		{ 22, INSN_CONDITIONAL, 2, { 0x75 } },
		{ 2, INSN_CONDITIONAL, 2, { 0xe2 } },
		{ 6, INSN_JUMP, 2, { 0xeb } },
		{ 2, INSN_JUMP, 5, { 0xe9 } },
		{ 9, INSN_CALL, 5, { 0xe8 } },
		{ 10, INSN_RETURN, 1, { 0xc3 } },
		{ 3, INSN_INDIRECT_CALL, 2, { 0xff, 0xd0 } },
		{ 3, INSN_INDIRECT_JUMP, 2, { 0xff, 0xe0 } },
		{ 1, INSN_FAR_CALL, 2, { 0xff, 0x18 } },
		{ 1, INSN_FAR_RETURN, 1, { 0xcf } },
		{ 1, INSN_PTWRITE, 4, { 0xf3, 0x0f, 0xae, 0xe0 } },
	};

	for (size_t offset = 0; offset < RIG_CODE_SIZE;) {
		struct insn *insn = &machine->program[offset];
		size_t item = 0;

		for (u32 weight = roll(machine, 100); weight >= menu[item].weight; item++)
			weight -= menu[item].weight;
		if (mode_end(offset) - offset <= 8) /* nothing runs on into another mode */
			item = 7; /* a return */
		*insn = (struct insn){ .kind = menu[item].kind, .size = menu[item].size };
		if (insn->size == 5 && !mode_at(offset))
			insn->size = 3;
		memcpy(code + offset, menu[item].bytes, insn->size);
		offset += insn->size;
	}
}

/* Only conditional branches go back, so there is no loop that the trace would not show. */
static void link_branches(struct machine *machine, u8 *code)
{
	for (size_t offset = 0; offset < RIG_CODE_SIZE; offset++) {
		struct insn *insn = &machine->program[offset];
		size_t next = offset + insn->size, first = next, end = mode_end(offset);

		if (insn->kind < INSN_CONDITIONAL || insn->kind > INSN_CALL)
			continue;
		if (insn->size == 2)
			end = MIN(end, next + 100);
		if (insn->kind == INSN_CONDITIONAL && offset > 60 &&
		    mode_at(offset - 60) == mode_at(offset))
			first = offset - 60;
		insn->target = roll(machine, 20) ? pick_insn(machine, first, end) : next;

		u64 distance = insn->target - next;

		memcpy(code + offset + 1, &distance, insn->size - 1);
	}
}

static void put(struct machine *machine, enum pt_type type, u64 payload, u16 extra)
{
	rig_put(&machine->run->trace,
		(struct packet){ .type = type, .payload = payload, .extra = extra });
}

static void put_cycles(struct machine *machine, u64 tsc)
{
	if (machine->options.cycles && tsc > machine->reported_tsc)
		put(machine, PT_CYC, tsc - machine->reported_tsc, 0);
	machine->reported_tsc = tsc;
}

static void put_ip(struct machine *machine, enum pt_type type, u64 ip)
{
	static const u8 forms[] = { IP_LOW_16, IP_LOW_32, IP_LOW_48, IP_SIGNED_48, IP_FULL };
	size_t i = roll(machine, 4) ? 0 : roll(machine, ARRAY_SIZE(forms));

	while (ip_expand(forms[i], ip, machine->last_ip) != ip)
		i++;
	put(machine, type, ip, forms[i]);
	machine->last_ip = ip;
}

static void flush(struct machine *machine)
{
	if (machine->tnt.extra)
		rig_put(&machine->run->trace, machine->tnt);
	machine->tnt = (struct packet){ .type = PT_TNT };
	vec_for_each(ip, &machine->deferred)
		put_ip(machine, PT_TIP, *ip);
	machine->deferred.len = 0;
	put_cycles(machine, machine->tsc);
	if (!roll(machine, 10))
		put(machine, PT_PAD, 0, 0);
}

static void put_bit(struct machine *machine, bool taken)
{
	machine->tnt.payload = machine->tnt.payload << 1 | taken;
	if (++machine->tnt.extra == (machine->options.long_tnts ? 47 : 6)) {
		put_cycles(machine, machine->tsc);
		flush(machine);
	}
}

static void pass_time(struct machine *machine, u64 ticks)
{
	const u64 period = TSC_PER_CTC << MTC_PERIOD;

	for (machine->tsc += ticks; (machine->mtc + 1) * period <= machine->tsc;) {
		put_cycles(machine, ++machine->mtc * period);
		put(machine, PT_MTC, machine->mtc & 0xff, 0);
	}
}

static void put_psb(struct machine *machine, bool enabled)
{
	flush(machine);
	put(machine, PT_PSB, 0, 0);
	machine->last_ip = machine->stack.len = 0;
	put(machine, PT_TSC, machine->tsc, 0);
	put(machine, PT_TMA, machine->tsc / TSC_PER_CTC, machine->tsc % TSC_PER_CTC);
	put(machine, PT_CBR, BUS_RATIO, 0);
	put(machine, PT_MODE_TSX, machine->in_tx, 0);
	put(machine, PT_MODE_EXEC, machine->mode, 0);
	if (enabled)
		put_ip(machine, PT_FUP, machine->ip);
	put(machine, PT_PSBEND, 0, 0);
}

/* 64-bit code runs at addresses that need each form of compression. */
static u64 pick_target(struct machine *machine, bool far)
{
	static const u64 bases[] = { 0x10000, 0x400000, 0x7f1234560000, 0xffffffff81000000,
				     0xff11000000000000 };
	u64 ip;

	do
		ip = pick_insn(machine, 1, RIG_CODE_SIZE);
	while (!far && mode_at(ip) != machine->mode);
	return mode_at(ip) == EXEC_64 ? ip + bases[roll(machine, ARRAY_SIZE(bases))] : ip;
}

static void go_far(struct machine *machine, enum pt_type type)
{
	machine->ip = pick_target(machine, true);
	if (mode_at(machine->ip) != machine->mode)
		put(machine, PT_MODE_EXEC, machine->mode = mode_at(machine->ip), 0);
	put_ip(machine, type, machine->ip);
}

/* A far transfer's target, or a stay in code that is not traced. */
static void leave(struct machine *machine)
{
	if (roll(machine, 2))
		return go_far(machine, PT_TIP);
	put(machine, PT_TIP_PGD, 0, IP_SUPPRESSED);
	pass_time(machine, roll(machine, 500));
	if (!roll(machine, 8))
		put_psb(machine, false);
	flush(machine);
	go_far(machine, PT_TIP_PGE);
}

static void go_near(struct machine *machine, bool may_defer)
{
	machine->ip = pick_target(machine, false);
	if (may_defer && machine->options.defer_tips && machine->tnt.extra)
		return push(&machine->deferred, machine->ip);
	flush(machine);
	put_ip(machine, PT_TIP, machine->ip);
}

static void do_return(struct machine *machine)
{
	u64 ip = machine->stack.len ? machine->stack.at[--machine->stack.len] : 0;

	if (!ip || mode_at(ip) != machine->mode || !roll(machine, 30)) {
		/* libipt keeps an entry that perf pops. With none, both are right. */
		machine->stack.len = 0;
		return go_near(machine, false);
	}
	machine->ip = ip;
	if (machine->options.compress_returns)
		return put_bit(machine, true);
	flush(machine);
	put_ip(machine, PT_TIP, ip);
}

static void do_ptwrite(struct machine *machine, u64 ip)
{
	struct packet packet = {
		.type = PT_PTW, .payload = ip, .extra = 8, .flag = roll(machine, 2)
	};

	flush(machine);
	rig_put(&machine->run->trace, packet);
	if (packet.flag)
		put_ip(machine, PT_FUP, ip);
	machine->run->ptwrites++;
}

static void execute(struct machine *machine)
{
	const struct insn *insn = &machine->program[machine->ip & 0xffff];
	u64 ip = machine->ip, next = ip + insn->size, target = (ip & ~0xffffull) + insn->target;
	bool taken = insn->kind != INSN_CONDITIONAL || roll(machine, 2);
	bool calls =
		insn->kind == INSN_INDIRECT_CALL || (insn->kind == INSN_CALL && target != next);

	pass_time(machine, 1 + roll(machine, 3));
	push(&machine->run->ips, ip);
	push(&machine->run->times_ns, machine->tsc);
	machine->ip = insn->target && taken ? target : next;
	if (calls && machine->stack.len == 64)
		memmove(machine->stack.at, machine->stack.at + 1,
			--machine->stack.len * sizeof(u64));
	if (calls)
		push(&machine->stack, next);

	if (insn->kind == INSN_CONDITIONAL) {
		put_bit(machine, taken);
	} else if (insn->kind == INSN_RETURN) {
		do_return(machine);
	} else if (insn->kind == INSN_INDIRECT_CALL || insn->kind == INSN_INDIRECT_JUMP) {
		go_near(machine, true);
	} else if (insn->kind == INSN_FAR_CALL || insn->kind == INSN_FAR_RETURN) {
		flush(machine);
		leave(machine);
	} else if (insn->kind == INSN_PTWRITE) {
		do_ptwrite(machine, ip);
	}
	if (calls || insn->kind == INSN_RETURN)
		push(&machine->run->transfers,
		     (struct transfer){ calls ? STEP_CALL : STEP_RETURN, next, machine->ip,
					machine->run->ips.len });
}

/* What can happen between two instructions. */
static void disturb(struct machine *machine, bool after_branch)
{
	u32 luck = roll(machine, 600);

	if (luck < 2) {
		put_psb(machine, true);
	} else if (luck < 6) { /* an interrupt */
		flush(machine);
		if (machine->in_tx)
			put(machine, PT_MODE_TSX, TSX_ABORT, 0);
		machine->in_tx = false;
		put_ip(machine, PT_FUP, machine->ip);
		leave(machine);
	} else if (luck < 8 && after_branch && machine->options.overflows && !machine->in_tx) {
		flush(machine);
		put(machine, PT_OVF, 0, 0);
		machine->last_ip = machine->stack.len = 0;
		machine->run->overflows++;
		put_ip(machine, PT_FUP, machine->ip = pick_target(machine, false));
	} else if (luck == 8) {
		flush(machine);
		put(machine, PT_MODE_TSX, machine->in_tx = !machine->in_tx, 0);
		put_ip(machine, PT_FUP, machine->ip);
	}
}

void machine_run(struct rig *rig, const struct machine_options *options, struct machine_run *out)
{
	AUTO(free) struct machine *machine = calloc(1, sizeof(*machine));

	if (!machine)
		abort();
	*out = (struct machine_run){ 0 };
	machine->options = *options;
	machine->run = out;
	machine->seed = options->seed;
	machine->tsc = machine->reported_tsc = 1000000 + roll(machine, 1000000);
	machine->mtc = machine->tsc / (TSC_PER_CTC << MTC_PERIOD);
	rig->config = (struct pt_config){ .mtc_period = MTC_PERIOD,
					  .max_nonturbo_ratio = BUS_RATIO,
					  .tsc_ctc_n = TSC_PER_CTC * 3,
					  .tsc_ctc_d = 3 };
	lay_out(machine, rig->code);
	link_branches(machine, rig->code);

	put_psb(machine, false);
	go_far(machine, PT_TIP_PGE);
	while (out->ips.len < options->insns) {
		bool conditional = machine->program[machine->ip & 0xffff].kind == INSN_CONDITIONAL;

		execute(machine);
		disturb(machine, conditional);
	}
	flush(machine);
	put_ip(machine, PT_FUP, machine->ip);
	put(machine, PT_TIP_PGD, 0, IP_SUPPRESSED);
	vec_fini(&machine->deferred);
	vec_fini(&machine->stack);
}

void machine_run_fini(struct machine_run *run)
{
	vec_fini(&run->trace);
	vec_fini(&run->ips);
	vec_fini(&run->times_ns);
	vec_fini(&run->transfers);
}
