// SPDX-License-Identifier: GPL-2.0-only
/* Parses times, sizes and counts, in integers so that the locale plays no part. */
#include "base/units.h"

#include <ctype.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

struct quantity {
	const char *whole, *fraction, *unit;
	size_t whole_len, fraction_len, unit_len;
};

static bool quantity_split(const char *text, struct quantity *out)
{
	out->whole = text + strspn(text, BLANKS);
	out->whole_len = strspn(out->whole, DIGITS);
	out->fraction = out->whole + out->whole_len;
	if (*out->fraction == '.')
		out->fraction++;
	out->fraction_len = strspn(out->fraction, DIGITS);
	text = out->fraction + out->fraction_len;
	out->unit = text + strspn(text, BLANKS);
	out->unit_len = strcspn(out->unit, BLANKS);
	text = out->unit + out->unit_len;
	return out->whole_len + out->fraction_len && !text[strspn(text, BLANKS)];
}

static int quantity_scale(const struct quantity *quantity, u64 unit, u64 *out)
{
	u64 value = 0, part = 0;

	for (size_t i = 0; i < quantity->whole_len; i++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, quantity->whole[i] - '0', &value))
			return -ERANGE;
	for (size_t i = quantity->fraction_len; i--;)
		part = (part + (quantity->fraction[i] - '0') * unit) / 10;
	if (__builtin_mul_overflow(value, unit, &value) ||
	    __builtin_add_overflow(value, part, &value))
		return -ERANGE;
	*out = value;
	return 0;
}

u64 time_unit_ns(const char *unit, size_t len)
{
	/* Keyboards give either the micro sign or the Greek letter. */
	static const struct {
		const char *name;
		u64 ns;
	} units[] = { { "ns", 1 },
		      { "us", 1000 },
		      { "\u00b5s", 1000 },
		      { "\u03bcs", 1000 },
		      { "ms", 1000000 },
		      { "s", 1000000000 },
		      { "min", 60000000000 },
		      { "h", 3600000000000 },
		      { "d", 86400000000000 } };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strlen(units[i].name) == len && !memcmp(units[i].name, unit, len))
			return units[i].ns;
	return 0;
}

int time_parse(const char *text, u64 *ns)
{
	struct quantity quantity;

	if (!quantity_split(text, &quantity))
		return -EINVAL;

	u64 unit = strcmp(text, "0") ? time_unit_ns(quantity.unit, quantity.unit_len) : 1;

	return unit ? quantity_scale(&quantity, unit, ns) : -EINVAL;
}

int size_parse(const char *text, u64 *bytes)
{
	static const char prefixes[] = "KMGT";
	struct quantity quantity;

	if (!quantity_split(text, &quantity))
		return -EINVAL;

	const char *prefix = *quantity.unit ? strchr(prefixes, toupper((u8)*quantity.unit)) : NULL;
	const char *suffix = prefix ? "iB" : "B";
	size_t len = quantity.unit_len - !!prefix;

	if (len > strlen(suffix) || (!prefix && quantity.fraction_len) ||
	    strncasecmp(quantity.unit + !!prefix, suffix + strlen(suffix) - len, len) != 0)
		return -EINVAL;
	return quantity_scale(&quantity, prefix ? 1024ULL << 10 * (prefix - prefixes) : 1, bytes);
}

int percent_parse(const char *text, double *percent)
{
	struct quantity quantity;

	if (!quantity_split(text, &quantity) || quantity.unit_len != (*quantity.unit == '%'))
		return -EINVAL;
	*percent = strtod(text, NULL);
	return 0;
}

int percentile_parse(const char *text, u64 *share)
{
	struct quantity quantity;
	u64 value;

	if (tolower((u8)*text) != 'p' || !isdigit((u8)text[1]) ||
	    !quantity_split(text + 1, &quantity) || quantity.unit_len ||
	    quantity.fraction_len > 4 || quantity_scale(&quantity, 10000, &value) || !value ||
	    value >= 1000000)
		return -EINVAL;
	*share = value;
	return 0;
}

int count_parse(const char *text, u64 *count)
{
	struct quantity quantity = { .whole = text, .whole_len = strspn(text, DIGITS) };

	if (!quantity.whole_len || text[quantity.whole_len])
		return -EINVAL;
	return quantity_scale(&quantity, 1, count);
}
