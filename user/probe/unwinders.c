// SPDX-License-Identifier: GPL-2.0-only
/* Plans the probes that see a call end without returning: by a throw, a panic or a longjmp. */
#include "probe/planner.h"
#include "probe/spots.h"

/* Newer versions of rustc put the names of their runtime in a crate whose hash varies. */
static bool is_unwinder(const char *symbol, const char *name)
{
	if (symbol[0] == '_' && symbol[1] == 'R' && !strncmp(name, "__rust", 6))
		return strstr(symbol, name);
	return *symbol == *name && !strcmp(symbol, name);
}

static int attach(struct planner *planner, struct spot spot, struct hook hook)
{
	struct hook watch = { HOOK_WATCH, .flags = hook.flags, .moment = hook.role };
	struct text_range nowhere = { 0 };
	int err = planner->returns_in_user_space ?
			  planner_attach_site(planner, nowhere, spot, 0, &hook) :
			  0;

	return err || !planner->watches_user_space ?
		       err :
		       planner_attach_site(planner, nowhere, spot, 0, &watch);
}

static int plan_unwinder(struct planner *planner, struct binary *binary,
			 const struct symbol *symbol)
{
	/* A HOOK_CATCH runs once the stack has been unwound to the frame that catches. */
	static const struct {
		const char *name;
		enum hook_role role;
	} unwinders[] = {
		{ "__cxa_begin_catch", HOOK_CATCH }, { "runtime.deferreturn", HOOK_CATCH },
		{ "longjmp", HOOK_LONGJMP },	     { "siglongjmp", HOOK_LONGJMP },
		{ "__longjmp_chk", HOOK_LONGJMP },   { "__rust_panic_cleanup", HOOK_CATCH },
	};

	/* No unwinder has a C++ name, and nearly all of a large program's symbols do. */
	if (symbol->name[0] == '_' && symbol->name[1] == 'Z')
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(unwinders); i++) {
		if (!is_unwinder(symbol->name, unwinders[i].name))
			continue;

		struct spot spot = { { binary, symbol->vaddr } };
		struct hook hook = { .role = unwinders[i].role,
				     .flags = hook_flags_at(spot.place) };

		if (((hook.flags & HOOK_GO) && spot_at_stack_check(&spot)) ||
		    ((hook.role == HOOK_CATCH || !hook.flags) &&
		     site_settle(&spot.place, 1 << PT_DI)))
			return attach(planner, spot, hook);
	}
	return 0;
}

int plan_unwinders(struct planner *planner)
{
	int err = 0;

	vec_for_each(binary, &planner->binaries.all) {
		size_t len = 0;
		const struct symbol *symbols =
			(*binary)->has_libraries ? image_symbols((*binary)->image, &len) : NULL;

		for (size_t i = 0; !err && i < len; i++)
			err = plan_unwinder(planner, *binary, symbols_walk(symbols, len, i));
	}
	return err;
}
