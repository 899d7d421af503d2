// SPDX-License-Identifier: GPL-2.0-only
/* Warns where the probes on a function see fewer calls than its name suggests, or more. */
#include <stdio.h>

#include "base/diag.h"
#include "probe/name.h"
#include "probe/planner.h"

#define ALIASES_MAX 4
#define WARNINGS_MAX 4

/* The C library has names such as __write and __libc_write for its own calls of write. */
static bool is_internal_alias(const char *alias, const char *name)
{
	size_t alias_len = strcspn(alias, "@"), len = strcspn(name, "@");

	return *alias == '_' && alias_len > len && alias[alias_len - len - 1] == '_' &&
	       !strncmp(alias + alias_len - len, name, len);
}

/* The symbols at @entry, which lie side by side. */
static const struct symbol *symbols_at(struct place entry, size_t *len)
{
	struct {
		const struct symbol *at;
		size_t len;
	} all;

	all.at = image_symbols(entry.binary->image, &all.len);

	size_t first = vec_partition(&all, symbol, symbol->vaddr < entry.vaddr);

	*len = vec_partition(&all, symbol, symbol->vaddr <= entry.vaddr) - first;
	return *len ? all.at + first : NULL;
}

static bool is_other_name(const struct symbol *symbols, size_t len, size_t index,
			  const char *pattern)
{
	const char *name = symbols[index].name;

	if (!*name || symbols[index].flags & (SYMBOL_PLT | SYMBOL_OLD_VERSION) ||
	    name_answers(pattern, symbols[index].name))
		return false;
	for (size_t i = 0; i < len; i++)
		if (is_internal_alias(name, symbols[i].name) ||
		    (i < index && !strcmp(name, symbols[i].name)))
			return false;
	return true;
}

/* Aliases, and functions whose code the compiler or the linker found identical. */
static bool warn_of_aliases(struct place entry, const char *pattern)
{
	size_t len, used = 0, count = 0;
	const struct symbol *symbols = symbols_at(entry, &len), *named = NULL;
	char others[512];

	for (size_t i = 0; i < len; i++) {
		if (!named && name_answers(pattern, symbols[i].name))
			named = &symbols[i];
		if (count > ALIASES_MAX || used >= sizeof(others) ||
		    !is_other_name(symbols, len, i, pattern))
			continue;

		AUTO(free) char *demangled = symbol_demangle(symbols[i].name, false);

		used += snprintf(others + used, sizeof(others) - used, "%s%s", count ? ", " : "",
				 count == ALIASES_MAX ? "and more" :
				 demangled	      ?:
							symbols[i].name);
		count++;
	}
	if (!named || !count)
		return false;

	AUTO(free) char *demangled = symbol_demangle(named->name, false);

	diag("warning: %s has the same address as %s: a call by any of these names hits its probe",
	     demangled ?: named->name, others);
	return true;
}

static void warn_of_inlining(struct binary *binary, const char *pattern, const place_vec *entries)
{
	char callers[512];

	inlined_callers(binary, pattern, entries, callers, sizeof(callers));
	if (!*callers)
		return;
	diag("warning: %s is also inlined into %s, and no probe sees a call that stays there",
	     pattern, callers);
	diag_hint("trace a caller too, or build it with inlining forbidden for this function");
}

int planner_warn_of_functions(struct planner *planner, const struct use *use,
			      const place_vec *entries)
{
	const struct probe *probe = use->probe;
	u32 warnings = 0;

	/* A script may use one probe many times. */
	vec_for_each(known, &planner->examined)
		if (!strcmp((*known)->name, probe->name) &&
		    !strcmp((*known)->file ?: "", probe->file ?: ""))
			return 0;
	for (size_t i = 0; strncmp(probe->name, "0x", 2) != 0 && i < entries->len; i++) {
		if (!i || entries->at[i].binary != entries->at[i - 1].binary)
			warn_of_inlining(entries->at[i].binary, probe->name, entries);
		if (warnings < WARNINGS_MAX)
			warnings += warn_of_aliases(entries->at[i], probe->name);
	}
	return vec_push(&planner->examined, probe);
}
