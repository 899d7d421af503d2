// SPDX-License-Identifier: GPL-2.0-only
/* Prints a plan's outlines, with this machine's prices if we may measure them. */
#include "cli/outlines.h"

#include <stdio.h>

#include "attach/prices.h"
#include "base/diag.h"
#include "output/number.h"
#include "script/flags.h"
#include "script/script.h"

#define COST_SIZE 80

struct tariff {
	bool was_tried, is_known;
	u32 price_ns[PRICES];
};

static const char *cost_text(char text[COST_SIZE], const u32 traps[PRICES],
			     const struct tariff *tariff)
{
	u32 count = traps[PRICE_EMULATED] + 2 * traps[PRICE_STEPPED];
	u64 cost_ns = 0;
	char time[DURATION_TEXT_SIZE];

	for (int price = 0; price < PRICES; price++)
		cost_ns += (u64)traps[price] * tariff->price_ns[price];

	int len = snprintf(text, COST_SIZE, "%u trap%s", count, count == 1 ? "" : "s");

	if (tariff->is_known)
		snprintf(text + len, COST_SIZE - len, " (~%s)", duration_text(time, cost_ns));
	return text;
}

static void print_outline(const struct outline *outline, struct tariff *tariff)
{
	bool varies = memcmp(outline->fewest, outline->most, sizeof(outline->most)) != 0;
	char fewest[COST_SIZE], most[COST_SIZE];

	if (!tariff->was_tried)
		tariff->is_known = !prices_measure(tariff->price_ns);
	tariff->was_tried = true;
	diag("%s %s; a call costs %s%s%s", outline->name, outline->sites,
	     cost_text(fewest, outline->fewest, tariff), varies ? " to " : "",
	     varies ? cost_text(most, outline->most, tariff) : "");
}

static void print_others(const struct plan *plan)
{
	size_t uprobes = 0, others = 0, guesses = 0, in_kernel = 0;

	vec_for_each(attachment, &plan->attachments) {
		const struct hook *hook = &plan->rules.hooks[attachment->hook];
		size_t len = hook->role == HOOK_FINISH ? 0 : attachment->sites.len;

		uprobes += len;
		others += (hook->role == HOOK_WATCH ? hook->moment : hook->role) >= HOOK_CATCH ?
				  len :
				  0;
		guesses += hook->flags & HOOK_GUESSED ? len : 0;
		in_kernel += attachment->vaddrs.len ?: attachment->name != NULL;
	}
	if (plan->outlines.len > OUTLINES_MAX)
		diag("and %zu more functions", plan->outlines.len - OUTLINES_MAX);
	diag("in all: %zu in the kernel and %zu uprobes, of which %zu watch for throws, longjmp and "
	     "switches of stacks, and %zu are where a call may return, and are dropped if they fire often",
	     in_kernel, uprobes, others, guesses);
}

static int print_script(const struct script *script, struct plan_target target, bool with_others,
			struct tariff *tariff)
{
	AUTO(plan_free) struct plan *plan = NULL;

	target.wants_outlines = true;

	int err = plan_new(script, &target, &plan);

	for (size_t i = 0; !err && i < MIN(plan->outlines.len, OUTLINES_MAX); i++)
		print_outline(&plan->outlines.at[i], tariff);
	if (!err && with_others)
		print_others(plan);
	return err;
}

static int explain_prices(const struct tariff *tariff, int err)
{
	if (tariff->was_tried && !tariff->is_known)
		diag_hint(
			"a trap takes about 1 µs, and in a VM a step takes 10; as root, they are measured");
	return err;
}

int outlines_print(const struct script *script, struct plan_target target)
{
	struct tariff tariff = { 0 };

	return explain_prices(&tariff, print_script(script, target, true, &tariff));
}

int outlines_print_each(char *const *probes, size_t len, struct plan_target target)
{
	struct tariff tariff = { 0 };
	int err = 0;

	/* One that cannot be a trigger has said why, and the others still can. */
	for (size_t i = 0; err != -ENOMEM && i < len; i++) {
		struct window_flags flags = { .trigger = probes[i] };
		AUTO(script_free) struct script *script = NULL;
		AUTO(free) char *text = NULL;

		err = window_flags_lower(&flags, &text) ?:
			      script_parse(window_flags_name(&flags), text, strlen(text), &script) ?:
			      print_script(script, target, false, &tariff);
	}
	return explain_prices(&tariff, err == -ENOMEM ? err : 0);
}
