// SPDX-License-Identifier: GPL-2.0-only
/* Intel PT as a plugin for QEMU's TCG: hooks blocks, interrupts and the instructions of PT. */
#include "clock.h"
#include "leaves.h"
#include "msr.h"

/* Real mode runs below this, and qemu_plugin_set_pc() goes wrong there. */
#define REAL_MODE_END 0x100000

#define BOARD(member) qemu_plugin_scoreboard_u64_in_struct(boards, struct board, member)

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static bool is_tracing(const struct vcpu *cpu)
{
	return cpu->rtit.ctl & CTL_TRACE_EN;
}

/* RDTSC ends its block, so its result is still there when the next one begins. */
static void on_rdtsc(unsigned int index, void *site)
{
	struct vcpu *cpu = &vcpus[index];

	cpu->after_rdtsc = true;
	cpu->watched_before_rdtsc = vcpu_board(cpu)->watch_high;
	vcpu_board(cpu)->watch_high = true;
}

static void finish_rdtsc(struct vcpu *cpu)
{
	cpu->after_rdtsc = false;
	vcpu_board(cpu)->watch_high = cpu->watched_before_rdtsc;
}

static void on_block(unsigned int index, void *block)
{
	struct vcpu *cpu = &vcpus[index];

	if (cpu->after_rdtsc) {
		clock_learn((uint32_t)guest_get(&cpu->guest, RAX) | guest_get(&cpu->guest, RDX)
									    << 32);
		finish_rdtsc(cpu);
		if (!cpu->watched_before_rdtsc)
			return;
	}
	if (is_tracing(cpu))
		tracer_enter_block(cpu, block);
}

/* On x86, EXCEPTION comes before delivery, with a stale @from; INTERRUPT follows each delivery. */
static void on_discontinuity(unsigned int index, enum qemu_plugin_discon_type type, uint64_t from,
			     uint64_t to, void *unused)
{
	struct vcpu *cpu = &vcpus[index];
	bool is_exception = cpu->after_exception;

	if (cpu->after_rdtsc)
		finish_rdtsc(cpu);
	cpu->after_exception = type == QEMU_PLUGIN_DISCON_EXCEPTION;
	if (cpu->after_exception)
		return;
	vcpu_board(cpu)->interrupts += !is_exception;
	if (is_tracing(cpu))
		tracer_interrupt(cpu, from, to, is_exception);
}

/* An instruction's size and its offset in its page, packed to serve as a callback's argument. */
static void *site_of(const struct qemu_plugin_insn *insn)
{
	return GSIZE_TO_POINTER(qemu_plugin_insn_size(insn) * GUEST_PAGE_SIZE +
				qemu_plugin_insn_vaddr(insn) % GUEST_PAGE_SIZE);
}

static unsigned int site_size(void *site)
{
	return GPOINTER_TO_SIZE(site) / GUEST_PAGE_SIZE;
}

/* Within a block RIP lags behind, but is in the right page. */
static uint64_t site_ip(struct vcpu *cpu, void *site)
{
	return (guest_get(&cpu->guest, RIP) & -GUEST_PAGE_SIZE) +
	       GPOINTER_TO_SIZE(site) % GUEST_PAGE_SIZE;
}

static _Noreturn void skip(struct vcpu *cpu, uint64_t ip, unsigned int size)
{
	if (is_tracing(cpu))
		tracer_leave_block(cpu, ip + 1);
	qemu_plugin_set_pc(ip + size);
}

static void on_cpuid(unsigned int index, void *site)
{
	struct vcpu *cpu = &vcpus[index];

	if (leaves_answer(cpu))
		skip(cpu, site_ip(cpu, site), site_size(site));
}

static void on_rdmsr(unsigned int index, void *site)
{
	struct vcpu *cpu = &vcpus[index];

	if (msr_read(cpu))
		skip(cpu, site_ip(cpu, site), site_size(site));
}

static void on_wrmsr(unsigned int index, void *site)
{
	msr_write(&vcpus[index], site_ip(&vcpus[index], site));
}

/* TCG has no RDPMC, and Linux uses it once it believes in the core PMU. */
static void on_rdpmc(unsigned int index, void *site)
{
	struct vcpu *cpu = &vcpus[index];

	guest_set(&cpu->guest, RAX, 0);
	guest_set(&cpu->guest, RDX, 0);
	skip(cpu, site_ip(cpu, site), site_size(site));
}

static void on_ptwrite(unsigned int index, void *site)
{
	struct vcpu *cpu = &vcpus[index];
	uint64_t ip = site_ip(cpu, site);
	struct ptwrite ptwrite;

	if (!machine.has_recent_packets || !ptwrite_fetch(&cpu->guest, ip, &ptwrite))
		return;
	if (is_tracing(cpu))
		tracer_ptwrite(cpu, ip, &ptwrite);
	skip(cpu, ip, ptwrite.size);
}

static void on_hlt(unsigned int index, void *site)
{
	struct vcpu *cpu = &vcpus[index];

	if (is_tracing(cpu) && !selector_is_user(guest_get(&cpu->guest, CS)))
		tracer_halt(cpu, site_ip(cpu, site) + site_size(site));
}

/*
 * QEMU drops a block before it stores to its code, so another CPU can translate the old bytes in
 * between. The kernel patches itself through a breakpoint, and dies of one that outlives its patch.
 */
static void on_int3(unsigned int index, void *site)
{
	struct vcpu *cpu = &vcpus[index];
	uint64_t ip = site_ip(cpu, site);
	uint8_t byte;

	/* Writing the byte again drops the block. */
	if (site_size(site) > 1 || !guest_read(&cpu->guest, ip, &byte, 1) || byte == INT3_OPCODE ||
	    !guest_write(&cpu->guest, ip, &byte, 1))
		return;
	if (is_tracing(cpu))
		tracer_leave_block(cpu, ip);
	qemu_plugin_set_pc(ip);
}

/* LGDT and LIDT load a 16-bit limit, then the table's address. */
static void on_table_load(unsigned int index, qemu_plugin_meminfo_t access, uint64_t vaddr,
			  void *kind)
{
	qemu_plugin_mem_value value = qemu_plugin_mem_get_value(access);

	if (value.type != QEMU_PLUGIN_MEM_VALUE_U64)
		return;
	if (GPOINTER_TO_INT(kind) == INSN_LGDT)
		guest_note_gdt(&vcpus[index].guest, value.data.u64);
	else
		vcpus[index].guest.idt = value.data.u64;
}

static void hook_insn(struct qemu_plugin_insn *insn)
{
	static const qemu_plugin_vcpu_udata_cb_t hooks[INSN_KIND_COUNT] = {
		[INSN_CPUID] = on_cpuid, [INSN_RDMSR] = on_rdmsr,     [INSN_WRMSR] = on_wrmsr,
		[INSN_RDPMC] = on_rdpmc, [INSN_PTWRITE] = on_ptwrite, [INSN_HLT] = on_hlt,
		[INSN_INT3] = on_int3,
	};
	enum insn_kind kind = insn_classify(insn);
	uint64_t vaddr = qemu_plugin_insn_vaddr(insn);

	if (kind == INSN_LGDT || kind == INSN_LIDT)
		qemu_plugin_register_vcpu_mem_cb(insn, on_table_load, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_R, GINT_TO_POINTER(kind));
	else if (kind == INSN_RDTSC && address_is_high(vaddr))
		qemu_plugin_register_vcpu_insn_exec_cb(insn, on_rdtsc, QEMU_PLUGIN_CB_NO_REGS,
						       NULL);
	else if (hooks[kind] && vaddr >= REAL_MODE_END)
		qemu_plugin_register_vcpu_insn_exec_cb(insn, hooks[kind], QEMU_PLUGIN_CB_RW_REGS_PC,
						       site_of(insn));
}

static void on_translate(struct qemu_plugin_tb *tb, void *unused)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	bool is_high = address_is_high(qemu_plugin_tb_vaddr(tb));

	qemu_plugin_register_vcpu_tb_exec_cond_cb(
		tb, on_block, QEMU_PLUGIN_CB_R_REGS, QEMU_PLUGIN_COND_NE,
		is_high ? BOARD(watch_high) : BOARD(watch_low), 0, (void *)block_describe(tb));
	qemu_plugin_register_vcpu_tb_exec_inline_per_vcpu(
		tb, QEMU_PLUGIN_INLINE_ADD_U64, is_high ? BOARD(high_insns) : BOARD(low_insns),
		count);
	qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(qemu_plugin_tb_get_insn(tb, count - 1),
							    QEMU_PLUGIN_INLINE_STORE_U64,
							    BOARD(reached_last), true);
	for (size_t i = 0; i < count; i++)
		hook_insn(qemu_plugin_tb_get_insn(tb, i));
}

static void on_vcpu_init(unsigned int index, void *unused)
{
	vcpus[index].index = index;
	vcpus[index].random = g_rand_new_with_seed(0);
	vcpus[index].rtit.output_mask = 0x7f;
	guest_init(&vcpus[index].guest);
}

static void on_quit(void *unused)
{
	for (int i = 0; i < MAX_VCPUS; i++)
		truth_close(&vcpus[i].truth);
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	if (!info->system_emulation || strcmp(info->target_name, "x86_64") != 0 ||
	    info->system.max_vcpus > MAX_VCPUS) {
		fprintf(stderr, "pt-emulator: needs qemu-system-x86_64 with at most %d CPUs\n",
			MAX_VCPUS);
		return -1;
	}
	if (!options_parse_boot(argc, argv))
		return -1;

	boards = qemu_plugin_scoreboard_new(sizeof(struct board));
	qemu_plugin_register_vcpu_init_cb(id, on_vcpu_init, NULL);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate, NULL);
	qemu_plugin_register_vcpu_discon_cb(
		id, QEMU_PLUGIN_DISCON_INTERRUPT | QEMU_PLUGIN_DISCON_EXCEPTION, on_discontinuity,
		NULL);
	qemu_plugin_register_atexit_cb(id, on_quit, NULL);
	return 0;
}
