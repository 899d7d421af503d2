// SPDX-License-Identifier: GPL-2.0-only
/* Lists functions, USDT probes, tracepoints and signals. */
#include "probe/list.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/diag.h"
#include "probe/kernel.h"
#include "probe/name.h"
#include "probe/types.h"
#include "probe/usdt.h"
#include "script/script.h"

/* To read the types of more functions would take long, and their lines would be hard to scan. */
#define TYPED_MAX 100
#define COMMENT "  # "

struct listing {
	const struct probe *probe;
	const struct plan_target *target;
	probe_list *lines;
	struct suggestions near;
	bool has_match;
};

typedef VEC(const struct symbol *) symbol_refs;

static void symbol_refs_fini(symbol_refs *symbols)
{
	vec_fini(symbols);
}

PRINTF(2, 3) static int add_line(struct listing *listing, const char *format, ...)
{
	va_list args;
	char *line;

	if (vec_reserve(listing->lines, 1))
		return -ENOMEM;
	va_start(args, format);
	int len = vasprintf(&line, format, args);
	va_end(args);
	return len < 0 ? -ENOMEM : vec_push(listing->lines, line);
}

static const char *quote_for(const char *part, const char *special)
{
	return strpbrk(part, special) ? "\"" : "";
}

/* Returns a copy of @name as it is written within quotes, or NULL. */
static char *double_quotes(const char *name)
{
	char *copy = malloc(2 * strlen(name) + 1), *to = copy;

	if (!copy)
		return NULL;
	do {
		if (*name == '"')
			*to++ = '"';
		*to++ = *name;
	} while (*name++);
	return copy;
}

/* Whether @symbol matches. One that does not may be worth suggesting. */
static bool is_listed(struct listing *listing, const char *symbol)
{
	const char *pattern = listing->probe->name;

	if (name_match(pattern, false, symbol) ||
	    (is_glob(pattern) && name_match(pattern, true, symbol)))
		return listing->has_match = true;
	if (!listing->has_match)
		suggestions_offer(&listing->near, symbol);
	return false;
}

/* Ends the last line with @prototype. */
static int add_prototype(struct listing *listing, const struct prototype *prototype)
{
	if (!prototype->is_known)
		return 0;

	AUTO(free) char *text = prototype_spell(prototype);
	AUTO(free) char *line = listing->lines->at[--listing->lines->len];

	return text ? add_line(listing, "%s" COMMENT "%s", line, text) : -ENOMEM;
}

static int list_function(struct listing *listing, const struct binary *binary, const char *symbol)
{
	AUTO(free) char *plain = strndup(symbol, strcspn(symbol, "@"));
	if (!plain)
		return -ENOMEM;

	/* A clone goes by the name of the original, which finds it. */
	name_cut_suffixes(plain);

	AUTO(free) char *signature = name_signature(plain);
	AUTO(free) char *name = double_quotes(signature ?: plain);
	if (!name)
		return -ENOMEM;

	const char *in_path = quote_for(binary->path, " :,;{}"),
		   *in_name = quote_for(name, " ,;{}\"");

	return add_line(listing, "uprobe:%s%s%s:%s%s%s", in_path, binary->path, in_path, in_name,
			name, in_name);
}

static int list_functions(struct listing *listing, struct binary *binary)
{
	SCOPED(symbol_refs_fini) symbol_refs found = { 0 };
	struct prototype prototype;
	size_t len;
	const struct symbol *symbols = image_symbols(binary->image, &len);
	int err = 0;

	for (size_t i = 0; !err && i < len; i++)
		if (!(symbols[i].flags & SYMBOL_PLT) && !symbol_whole_name_len(&symbols[i]) &&
		    is_listed(listing, symbols[i].name))
			err = vec_push(&found, &symbols[i]);
	vec_for_each(symbol, &found) {
		prototype.is_known = false;
		if (found.len <= TYPED_MAX)
			prototype_of_function((struct place){ binary, (*symbol)->vaddr },
					      &prototype);
		err = err						      ?:
			      list_function(listing, binary, (*symbol)->name) ?:
			      add_prototype(listing, &prototype);
	}
	return err;
}

static int list_usdt(struct listing *listing, struct binary *binary)
{
	const char *quote = quote_for(binary->path, " :,;{}");
	struct usdt_note note;
	int err = 0;

	for (size_t cursor = 0; !err && usdt_next(binary, &cursor, &note);) {
		int count = *note.arguments != '\0';

		for (const char *c = note.arguments; *c; c++)
			count += *c == ' ';
		if (glob_matches(listing->probe->group, note.provider) &&
		    is_listed(listing, note.name))
			err = add_line(listing, "usdt:%s%s%s:%s:%s  # %d argument%s", quote,
				       binary->path, quote, note.provider, note.name, count,
				       count == 1 ? "" : "s");
	}
	return err;
}

static int list_user(struct listing *listing, const char *file)
{
	SCOPED(binaries_fini) struct binaries binaries = { .target = listing->target };
	SCOPED(binary_vec_fini) binary_vec found = { 0 };
	int err;

	if (file)
		err = binaries_find(&binaries, file, &found);
	else if (listing->target->pids_len)
		err = binaries_add_target(&binaries) ?:
			      vec_append(&found, binaries.all.at, binaries.all.len);
	else
		return fail(-EINVAL, "say where to look: give a program or library, or -p PID");
	if (file && err == -ENOENT)
		return fail(err, "cannot find the file %s", file);
	if (file && err == -ENOEXEC)
		return fail(err, "%s is not an ELF program or library", file);
	for (size_t i = 0; !err && i < found.len; i++)
		err = (listing->probe->kind == PROBE_USDT ? list_usdt :
							    list_functions)(listing, found.at[i]);
	return err;
}

static int list_kernel(struct listing *listing)
{
	SCOPED(kernel_symbols_fini) struct kernel_symbols kernel = { 0 };
	const char *kind = listing->probe->kind == PROBE_KRETPROBE ? "kretprobe" : "kprobe";
	int err = kernel_symbols_read(&kernel);
	struct prototype prototype;
	size_t len = 0;

	if (err && err != -ENOMEM)
		return fail_errno(err, "cannot read /proc/kallsyms");
	vec_for_each(function, &kernel.functions)
		if (is_listed(listing, function->name) && !kernel_function_refusal(function))
			kernel.functions.at[len++] = *function;
	for (const struct kernel_function *function = kernel.functions.at;
	     !err && len && function < kernel.functions.at + len; function++) {
		err = add_line(listing, "%s:%s", kind, function->name);
		if (!err && len <= TYPED_MAX &&
		    kernel_next_prototype(&kernel, function, &(u32){ 0 }, &prototype))
			err = add_prototype(listing, &prototype);
	}
	return err;
}

/* The fields are shown for a tracepoint that is named in full. */
static int list_tracepoint(void *context, const char *group, const char *name)
{
	SCOPED(field_vec_fini) field_vec fields = { 0 };
	struct listing *listing = context;
	char text[2048] = "";
	size_t len = 0;

	if (!is_listed(listing, name) || tracepoint_refusal(group, name))
		return 0;

	int err = is_glob(listing->probe->name) ?
			  0 :
			  tracepoint_fields(listing->target->tracefs_fd, group, name, &fields);

	for (size_t i = 0; i < fields.len && len < sizeof(text); i++)
		len += snprintf(text + len, sizeof(text) - len, "%s args.%s", i ? "" : "  #",
				fields.at[i].name);
	return err ?: add_line(listing, "tracepoint:%s:%s%s", group, name, text);
}

static int list_tracepoints(struct listing *listing)
{
	int tracefs_fd = listing->target->tracefs_fd;
	int err = tracefs_fd < 0 ? -EACCES :
				   tracepoints_visit(tracefs_fd, listing->probe->group, "*",
						     list_tracepoint, listing);

	if (err && err != -ENOMEM) {
		diag_errno(err, "cannot read the kernel's tracepoints");
		diag_hint("run ptsnap as root");
	}
	return err;
}

static int list_signals(struct listing *listing)
{
	int err = 0;

	for (int i = 1; !err && i < SIGRTMIN; i++) {
		char name[16];

		snprintf(name, sizeof(name), "SIG%s", sigabbrev_np(i) ?: "");
		if (sigabbrev_np(i) && (i == listing->probe->signal || is_listed(listing, name)))
			err = add_line(listing, "signal:%s", name);
	}
	return err;
}

static int list_probes(struct listing *listing, const char *binary)
{
	const struct probe *probe = listing->probe;

	switch (probe->kind) {
	case PROBE_KPROBE:
	case PROBE_KRETPROBE:
		return list_kernel(listing);
	case PROBE_TRACEPOINT:
		return list_tracepoints(listing);
	case PROBE_SIGNAL:
		return list_signals(listing);
	default:
		if (probe->kind == PROBE_FUNCTION && !binary && !listing->target->pids_len)
			return list_kernel(listing);
		return list_user(listing, probe->file ?: binary);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Ignores the comments: a clone may have no prototype, or a different one. */
static bool is_same_probe(const char *a, const char *b)
{
	size_t len = (strstr(a, COMMENT) ?: a + strlen(a)) - a;

	return !strncmp(a, b, len) && (!b[len] || !strncmp(b + len, COMMENT, strlen(COMMENT)));
}

int probe_list_find(const char *pattern, const char *binary, const struct plan_target *target,
		    probe_list *found)
{
	AUTO(script_free) struct script *script = NULL;
	struct listing listing = { .target = target, .lines = found };
	size_t len = 1;

	int err = script_parse_pattern(pattern, &script, &listing.probe);
	if (err)
		return err;

	listing.near.wanted = listing.probe->name;
	err = list_probes(&listing, binary);
	if (err)
		return err;
	if (!found->len) {
		diag("no probe matches '%s'", pattern);
		suggestions_report(&listing.near);
		return -ENOENT;
	}
	qsort(found->at, found->len, sizeof(*found->at), compare_lines);
	for (size_t i = 1; i < found->len; i++) {
		if (is_same_probe(found->at[len - 1], found->at[i]))
			free(found->at[--len]);
		found->at[len++] = found->at[i];
	}
	found->len = len;
	return 0;
}

void probe_list_fini(probe_list *lines)
{
	vec_for_each(line, lines)
		free(*line);
	vec_fini(lines);
}
