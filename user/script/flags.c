// SPDX-License-Identifier: GPL-2.0-only
/* Lowers the window flags to the text of a script. */
#include "script/flags.h"

#include <ctype.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/units.h"
#include "script/lookalike.h"
#include "script/script.h"

static bool has_percentile(const struct window_flags *flags)
{
	return flags->slower_than && tolower((u8)*flags->slower_than) == 'p';
}

static int check_combination(const struct window_flags *flags)
{
	int ways = !!flags->trigger + !!flags->open + !!flags->at + !!flags->script + !!flags->file;

	if (ways > 1)
		return fail(-EINVAL, "give only one of --trigger, --open, --at, -e and -f");
	if (!flags->open && (flags->close || flags->for_time))
		return fail(-EINVAL, "--%s goes with --open", flags->close ? "close" : "for");
	if (!flags->at && (flags->before || flags->after))
		return fail(-EINVAL, "--%s goes with --at", flags->before ? "before" : "after");
	if (!ways) {
		diag("say what to trace, with --trigger, --open, --at, -e or -f");
		diag_hint("for example: ptsnap --trigger=handle_request -- ./server");
		diag_hint(
			"`ptsnap list -p PID` finds functions by a pattern such as '*request*', and static probes by 'usdt:*'");
		diag_hint(
			"without names, take each turn of an event loop: --open=libc:read --close=libc:epoll_wait");
		return -EINVAL;
	}
	if (flags->close && flags->for_time)
		return fail(-EINVAL, "give --close or --for, not both; --timeout bounds a --close");
	if (flags->open && !flags->close && !flags->for_time && strcmp(flags->open, "manual") != 0)
		return fail(-EINVAL, "--open needs --close=PROBE or --for=TIME");
	if (flags->at && !flags->before)
		return fail(-EINVAL, "--at needs --before=TIME: how far to look back");
	if (flags->slowest && flags->count)
		return fail(-EINVAL, "--count would stop at the first windows, before the slowest "
				     "are known: end --slowest with --duration or Ctrl-C");
	return 0;
}

static int check_values(const struct window_flags *flags)
{
	const struct {
		const char *name, *text;
		int (*parse)(const char *text, u64 *out);
	} values[] = {
		{ "trigger", flags->trigger },
		{ "open", flags->open },
		{ "close", flags->close },
		{ "at", flags->at },
		{ "keep", flags->keep },
		{ "for", flags->for_time, time_parse },
		{ "before", flags->before, time_parse },
		{ "after", flags->after, time_parse },
		{ "slower-than", flags->slower_than,
		  has_percentile(flags) ? percentile_parse : time_parse },
		{ "slowest", flags->slowest, count_parse },
		{ "typical", flags->typical, count_parse },
		{ "timeout", flags->timeout, time_parse },
		{ "count", flags->count, count_parse },
		{ "skip", flags->skip, count_parse },
		{ "every", flags->every, count_parse },
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		const char *name = values[i].name, *text = values[i].text;
		u64 value;

		if (!text)
			continue;
		if (!text[strspn(text, " \t")])
			return fail(-EINVAL, "--%s needs a value", name);

		int err = values[i].parse ? values[i].parse(text, &value) : 0;
		size_t offset;
		const struct lookalike *odd =
			err ? lookalike_find(text, strlen(text), &offset) : NULL;

		if (odd)
			return fail(-EINVAL, "--%s holds %s: %s", name, odd->name, odd->remedy);
		if (err == -ERANGE)
			return fail(-EINVAL, "--%s=%s is too large", name, text);
		if (err && values[i].parse == count_parse)
			return fail(-EINVAL, "--%s takes a whole number, not '%s'", name, text);
		if (err && values[i].parse == percentile_parse)
			return fail(-EINVAL, "--%s takes a time or " PERCENTILE_FORM ", not '%s'",
				    name, text);
		if (err)
			return fail(-EINVAL, "--%s takes a time with a unit (%s), not '%s'", name,
				    TIME_UNITS, text);
	}
	return 0;
}

/* A script's checks would say the same, but not in the words that the user wrote. */
static int check_threshold(const struct window_flags *flags)
{
	const char *limits[][2] = { { "timeout", flags->timeout }, { "for", flags->for_time } };
	u64 threshold_ns, limit_ns;

	if (!flags->slower_than || time_parse(flags->slower_than, &threshold_ns))
		return 0;
	if (flags->after)
		return fail(-EINVAL, "--slower-than looks back from the end of a slow call, "
				     "so it does not go with --after");
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		if (!limits[i][1] || time_parse(limits[i][1], &limit_ns) ||
		    threshold_ns <= limit_ns)
			continue;
		diag("--slower-than=%s would keep nothing: --%s=%s ends each window sooner",
		     flags->slower_than, limits[i][0], limits[i][1]);
		diag_hint("raise --%s%s", limits[i][0], i ? "" : ", or leave it out");
		return -EINVAL;
	}
	return 0;
}

static int copy_script(FILE *in, const char *path, FILE *out)
{
	AUTO(free) char *text = malloc(SCRIPT_SIZE_MAX + 1);
	if (!text)
		return -ENOMEM;

	size_t len = fread(text, 1, SCRIPT_SIZE_MAX + 1, in);

	if (ferror(in))
		return fail_errno(-errno, "cannot read %s", path);
	if (memchr(text, '\0', len))
		return fail(-EINVAL, "%s:1:1: this is not UTF-8 text (was it saved as UTF-16?)",
			    path);
	if (len > SCRIPT_SIZE_MAX)
		return fail(-EINVAL, "%s is too long for a script", path);
	fwrite(text, 1, len, out);
	if (!len || text[len - 1] != '\n')
		fputc('\n', out);
	return 0;
}

static int put_file(const char *path, FILE *out)
{
	if (!strcmp(path, "-"))
		return copy_script(stdin, path, out);

	FILE *in = fopen(path, "re");
	if (!in)
		return fail_errno(-errno, "cannot open %s", path);

	int err = copy_script(in, path, out);

	fclose(in);
	return err;
}

static void put_clause(FILE *out, const char *keyword, const char *value)
{
	if (value)
		fprintf(out, "    %-7s %s\n", keyword, value);
}

static void put_limits(const struct window_flags *flags, FILE *out)
{
	const char *threshold = has_percentile(flags) ? NULL : flags->slower_than;

	if (threshold && flags->keep)
		fprintf(out, "    keep    duration > %s && (%s)\n", threshold, flags->keep);
	else if (threshold)
		fprintf(out, "    keep    duration > %s\n", threshold);
	else
		put_clause(out, "keep", flags->keep);
	put_clause(out, "above", threshold ? NULL : flags->slower_than);
	put_clause(out, "slowest", flags->slowest);
	put_clause(out, "typical", flags->typical);
	put_clause(out, "skip", flags->skip);
	put_clause(out, "every", flags->every);
	put_clause(out, "count", flags->count);
	put_clause(out, "timeout", flags->timeout);
	vec_for_each(note, &flags->notes)
		put_clause(out, "note", *note);
	vec_for_each(watch, &flags->watches)
		put_clause(out, "watch", *watch);
}

static int put_script(const struct window_flags *flags, FILE *out)
{
	int err = flags->file ? put_file(flags->file, out) : 0;
	if (err)
		return err;

	if (flags->script)
		fprintf(out, "%s\n", flags->script);
	if (flags->script || flags->file) {
		if (!flags->keep && !flags->slower_than && !flags->skip && !flags->every &&
		    !flags->count && !flags->timeout && !flags->slowest && !flags->typical &&
		    !flags->notes.len && !flags->watches.len)
			return 0;
		fputs("all {\n", out);
	} else {
		fputs("window {\n", out);
		put_clause(out, "open", flags->trigger ?: flags->open);
		put_clause(out, "close", flags->trigger ? "return" : flags->close);
		put_clause(out, "for", flags->for_time);
		put_clause(out, "at", flags->at);
		put_clause(out, "before", flags->before);
		put_clause(out, "after", flags->after);
	}
	put_limits(flags, out);
	fputs("}\n", out);
	return 0;
}

int window_flags_lower(const struct window_flags *flags, char **text)
{
	AUTO(free) char *buffer = NULL;
	size_t len;

	int err = check_combination(flags) ?: check_values(flags) ?: check_threshold(flags);
	if (err)
		return err;

	FILE *out = open_memstream(&buffer, &len);
	if (!out)
		return -ENOMEM;

	err = put_script(flags, out);
	if (fclose(out) && !err)
		err = -ENOMEM;
	if (!err)
		*text = TAKE(buffer);
	return err;
}

const char *window_flags_name(const struct window_flags *flags)
{
	if (flags->file)
		return flags->file;
	return flags->script ? "-e" : "<flags>";
}
