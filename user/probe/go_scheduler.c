// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plans the probes that see a thread leave a goroutine, go on with one, or wake one. Go's
 * structures change between releases and may have no DWARF, so their offsets are read from the
 * runtime's code.
 */
#include "probe/planner.h"

/* In struct g, `atomicstatus` and one more 32-bit field come before `goid`. */
#define STATUS_TO_ID 8

struct scheduler {
	struct planner *planner;
	struct binary *binary;
	struct hook hook; /* all but the role and the goroutine */
};

/* A function in assembly has a suffix, and may have a wrapper without. */
static const struct symbol *find_function(struct binary *binary, const char *name)
{
	size_t len, name_len = strlen(name);
	const struct symbol *symbols = image_symbols(binary->image, &len), *found = NULL;

	for (size_t i = 0; i < len; i++) {
		if (!(symbols[i].flags & SYMBOL_GO) ||
		    strncmp(symbols[i].name, name, name_len) != 0)
			continue;
		if (!strcmp(symbols[i].name + name_len, ".abi0"))
			return &symbols[i];
		if (!symbols[i].name[name_len] && (!found || symbols[i].size > found->size))
			found = &symbols[i];
	}
	return found;
}

/* The offset in the memory operand of @name's instruction @mnemonic, after @skip of those; or 0. */
static s32 find_offset(struct binary *binary, const char *name, ZydisMnemonic mnemonic, u32 skip)
{
	const struct symbol *function = find_function(binary, name);
	struct instruction instruction;

	for (struct place at = { binary, function ? function->vaddr : 0 };
	     function && at.vaddr - function->vaddr < function->size &&
	     instruction_decode(at, &instruction);
	     at.vaddr = instruction.next_vaddr)
		for (int i = 0; instruction.info.mnemonic == mnemonic && i < 2; i++)
			if (instruction.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && !skip--)
				return instruction.operands[i].mem.disp.value;
	return 0;
}

/* systemstack() compares its goroutine with `gsignal`, and then with `curg`. */
static bool read_layout(struct scheduler *scheduler)
{
	struct binary *binary = scheduler->binary;
	s32 status_off = find_offset(binary, "runtime.casgstatus", ZYDIS_MNEMONIC_CMPXCHG, 0);
	s32 current_off = find_offset(binary, "runtime.systemstack", ZYDIS_MNEMONIC_CMP, 1);

	if (status_off <= 0 || current_off <= 0)
		return false;
	scheduler->hook.args[GO_ARG_ID_OFF].value = status_off + STATUS_TO_ID;
	scheduler->hook.args[GO_ARG_CURRENT_OFF].value = current_off;
	return true;
}

/* The kernel emulates a function's first jump, and the goroutine is still in @reg there. */
static int attach(struct scheduler *scheduler, const char *name, enum hook_role role, enum reg reg)
{
	const struct symbol *function = find_function(scheduler->binary, name);
	const struct symbol *grower = find_function(scheduler->binary, "runtime.newstack");
	struct place site = { scheduler->binary, function ? function->vaddr : 0 };
	struct hook hook = scheduler->hook;
	struct instruction instruction;

	hook.role = role;
	hook.args[GO_ARG_GOROUTINE] = (struct arg){ ARG_REG, reg };
	for (; function && instruction_decode(site, &instruction);
	     site.vaddr = instruction.next_vaddr) {
		if (instruction.info.meta.branch_type == ZYDIS_BRANCH_TYPE_NONE)
			continue;
		if (role == HOOK_RESUME && grower) {
			hook.args[GO_ARG_GROWER] =
				(struct arg){ ARG_REG, PT_IP, .value = grower->vaddr - site.vaddr };
			hook.args[GO_ARG_GROWER_SIZE].value = grower->size;
		}
		return planner_attach_site(scheduler->planner, (struct text_range){ 0 },
					   (struct spot){ site }, 0, &hook);
	}
	return 0;
}

/* A goroutine gives way through mcall(), or is preempted when it checks its stack. */
static int plan_scheduler(struct planner *planner, struct binary *binary)
{
	struct scheduler scheduler = { planner, binary, { .flags = HOOK_GO } };
	bool sees_wakers = planner->plan->sees_wakers && read_layout(&scheduler);
	int err = attach(&scheduler, "runtime.mcall", HOOK_PARK, PT_R14);

	err = err ?: attach(&scheduler, "runtime.goschedImpl", HOOK_PARK, PT_AX);
	err = err ?: attach(&scheduler, "runtime.preemptPark", HOOK_PARK, PT_AX);
	err = err ?: attach(&scheduler, "runtime.gogo", HOOK_RESUME, PT_DX);
	return err || !sees_wakers ? err : attach(&scheduler, "runtime.ready", HOOK_READY, PT_AX);
}

int plan_go_schedulers(struct planner *planner)
{
	int err = 0;

	vec_for_each(binary, &planner->binaries.all)
		if (!err && binary_is_x86(*binary) && !binary_is_32bit(*binary) &&
		    image_has_go((*binary)->image))
			err = plan_scheduler(planner, *binary);
	return err;
}
