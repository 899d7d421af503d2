// SPDX-License-Identifier: GPL-2.0-only
/* Reads and writes dates. */
#include "base/wall_time.h"

#include <ctype.h>
#include <stdio.h>
#include <time.h>

#define SECOND_NS 1000000000ULL

/* Narrows @span, a second, by the decimals at @text if there are any. Returns what follows. */
static const char *parse_fraction(const char *text, struct wall_span *span)
{
	u64 unit_ns = SECOND_NS;

	for (text += *text == '.'; isdigit((u8)*text) && unit_ns > 1; text++)
		span->first_ns += (*text - '0') * (unit_ns /= 10);
	span->last_ns = span->first_ns + unit_ns - 1;
	return text;
}

/*
 * Parses up to the zone. Sets @span to the range meant, counted from the time in @fields. Returns
 * what follows, or NULL.
 */
static const char *parse_fields(const char *text, struct tm *fields, struct wall_span *span)
{
	/* Those of ISO 8601, of nginx's two logs and of redis. */
	static const char *const dates[] = { "%Y-%m-%d", "%d/%b/%Y", "%Y/%m/%d", "%d %b %Y" };
	const char *rest = NULL;

	for (size_t i = 0; !rest && i < ARRAY_SIZE(dates); i++)
		rest = strptime(text, dates[i], fields);
	*span = (struct wall_span){ 0, 86400 * SECOND_NS - 1 };
	if (!rest || !*rest || !strchr("T :", *rest))
		return rest;
	rest = strptime(rest + 1, "%H:%M", fields);
	span->last_ns = 60 * SECOND_NS - 1;
	if (!rest || *rest != ':')
		return rest;
	rest = strptime(rest, ":%S", fields);
	return rest ? parse_fraction(rest, span) : NULL;
}

static const char *parse_date(const char *text, time_t *seconds, struct wall_span *span)
{
	struct tm fields = { .tm_isdst = -1 };
	const char *rest = parse_fields(text, &fields, span);
	const char *after_zone = rest ? strptime(rest, " %z", &fields) : NULL;
	long offset = fields.tm_gmtoff;
	int day = fields.tm_mday;

	*seconds = after_zone ? timegm(&fields) - offset : mktime(&fields);
	return fields.tm_mday == day ? after_zone ?: rest : NULL;
}

int wall_time_parse(const char *text, struct wall_span *span)
{
	struct wall_span part = { 0 };
	const char *rest;
	time_t seconds;

	if (*text == '@' && isdigit((u8)text[1])) {
		seconds = strtoll(text + 1, (char **)&rest, 10);
		rest = parse_fraction(rest, &part);
	} else {
		rest = parse_date(text, &seconds, &part);
	}
	if (!rest || rest[strspn(rest, " ")] || (u64)seconds >= INT64_MAX / SECOND_NS)
		return -EINVAL;
	*span = (struct wall_span){ seconds * SECOND_NS + part.first_ns,
				    seconds * SECOND_NS + part.last_ns };
	return 0;
}

const char *wall_time_text(char text[WALL_TIME_SIZE], u64 unix_ns)
{
	time_t seconds = unix_ns / SECOND_NS;
	struct tm local;
	size_t len = strftime(text, WALL_TIME_SIZE, "%FT%T", localtime_r(&seconds, &local));
	int minutes = labs(local.tm_gmtoff) / 60;

	snprintf(text + len, WALL_TIME_SIZE - len, minutes ? ".%06u%c%02d:%02d" : ".%06uZ",
		 (u32)(unix_ns % SECOND_NS / 1000), local.tm_gmtoff < 0 ? '-' : '+', minutes / 60,
		 minutes % 60);
	return text;
}
