// SPDX-License-Identifier: GPL-2.0-only
/* The size of a Go function's frame at each instruction, from the runtime's own table. */
#include "symbols/elf.h"
#include "symbols/unwind.h"

/* In runtime._func, counted from nameOff. Go 1.20 put a line number before the flags. */
#define PCSP_OFF 12
#define FLAGS_OFF 33
#define FLAG_TOP_FRAME 1
#define FLAG_SP_WRITE 2

static bool find_function(const struct go_table *table, u64 vaddr, struct go_function *function)
{
	for (u64 low = 0, high = table->functions_len; low < high;) {
		u64 middle = low + (high - low) / 2;

		if (!go_function_at(table, middle, function))
			return false;
		if (vaddr - function->vaddr < function->size)
			return true;
		if (vaddr < function->vaddr)
			high = middle;
		else
			low = middle + 1;
	}
	return false;
}

/* The table is pairs of a change to the value, with its sign in bit 0, and how long it holds. */
static bool value_at(struct reader changes, u64 offset, u32 *value)
{
	s32 current = -1;

	for (u64 end = 0; end <= offset;) {
		u32 change = reader_leb(&changes, false);

		if (changes.failed || (!change && end))
			return false;
		current += (s32)(change & 1 ? ~(change >> 1) : change >> 1);
		end += reader_leb(&changes, false);
	}
	*value = current;
	return current >= 0;
}

bool go_frame_at(const struct go_table *table, u64 vaddr, struct go_frame *out)
{
	struct go_function function;

	if (table->version < GO_1_16 || !find_function(table, vaddr, &function))
		return false;

	struct reader pcsp = reader_from(function.record, PCSP_OFF);
	struct reader flags_at =
		reader_from(function.record, FLAGS_OFF + (table->version >= GO_1_20 ? 4 : 0));
	u32 changes_off = reader_u32(&pcsp);
	u8 flags = reader_u8(&flags_at);

	*out = (struct go_frame){
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stack = flags & FLAG_SP_WRITE,
		.is_injected = !strcmp(function.name, "runtime.asyncPreempt") ||
			       !strcmp(function.name, "runtime.sigpanic0"),
	};
	return changes_off &&
	       value_at(reader_from(table->bytes, table->pc_tables_off + changes_off),
			vaddr - function.vaddr, &out->size);
}
