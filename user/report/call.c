// SPDX-License-Identifier: GPL-2.0-only
/* Prints the arguments and results of calls. */
#include "report/call.h"

#include "output/escape.h"
#include "output/number.h"

/* A probe saves every argument register, and most functions use only the first few. */
#define REGISTERS_SHOWN 2
#define PARAMETERS_SHOWN 8

struct call call_of_window(const struct trace_window *window)
{
	const struct note_window *note = &window->note;

	return (struct call){ note->args, MIN(note->args_len, ARRAY_SIZE(note->args)),
			      note->flags & WINDOW_HAS_RETVAL ? &note->retval : NULL,
			      window->values };
}

struct call call_of_watched(const struct trace_watched *watched)
{
	const struct note_watched *note = &watched->note;

	return (struct call){ note->args, ARRAY_SIZE(note->args),
			      note->end == END_RETURN ? &note->retval : NULL, watched->values };
}

static const char *result_of(struct values values)
{
	return values_find(values, VALUE_RESULT, "retval");
}

static void put_parameter(struct writer *out, const struct value *value, bool with_type)
{
	size_t len = strlen(value->type);

	if (with_type && len) {
		put_text(out, value->type);
		put_str(out, *value->name && !strchr("*&", value->type[len - 1]) ? " " : "");
	}
	put_text(out, value->name);
	if (with_type || *value->name)
		put_str(out, with_type ? " = " : "=");
	put_text(out, value->text);
}

static void put_arguments(struct writer *out, struct call call, bool with_types)
{
	bool is_typed = result_of(call.values);
	struct value value;
	size_t len = 0;

	while (len <= PARAMETERS_SHOWN && values_next(&call.values, VALUE_PARAMETER, &value)) {
		put_str(out, len ? ", " : "(");
		if (len++ < PARAMETERS_SHOWN)
			put_parameter(out, &value, with_types);
		else
			put_str(out, "…");
	}
	if (len || is_typed)
		return put_str(out, len ? ")" : "()");
	for (; len < MIN(call.args_len, REGISTERS_SHOWN); len++) {
		put_str(out, len ? ", " : "(");
		put_address(out, call.args[len]);
	}
	if (len)
		put_str(out, call.args_len > len ? ", …)" : ")");
}

void put_call(struct writer *out, struct call call, bool with_types)
{
	const char *result = result_of(call.values);

	put_arguments(out, call, with_types);
	if (!call.retval || (result && !*result))
		return;
	put_str(out, " = ");
	if (result)
		put_text(out, result);
	else
		put_address(out, *call.retval);
}

bool call_next_value(struct call *call, struct value *value)
{
	for (struct values rest = call->values; values_next(&rest, VALUE_PARAMETER, value);) {
		call->values = rest;
		value->text = strcmp(value->text, VALUE_UNKNOWN) ? value->text : NULL;
		if (*value->name)
			return true;
	}
	if (!values_next(&call->values, VALUE_RESULT, value) || !*value->text)
		return false;
	value->text = call->retval && strcmp(value->text, VALUE_UNKNOWN) != 0 ? value->text : NULL;
	return true;
}

static void put_hex_string(struct writer *out, u64 value)
{
	put_char(out, '"');
	put_address(out, value);
	put_char(out, '"');
}

void put_call_json(struct writer *out, struct call call)
{
	const char *comma = "";

	put_str(out, ", \"args\": [");
	for (size_t i = 0; i < call.args_len; i++) {
		put_str(out, i ? ", " : "");
		put_hex_string(out, call.args[i]);
	}
	put_str(out, "], \"retval\": ");
	if (call.retval)
		put_hex_string(out, *call.retval);
	else
		put_str(out, "null");
	put_str(out, ", \"values\": {");
	for (struct value value; call_next_value(&call, &value); comma = ", ") {
		put_str(out, comma);
		put_json_string(out, value.name);
		put_str(out, value.text ? ": " : ": null");
		if (value.text)
			put_json_string(out, value.text);
	}
	put_char(out, '}');
}

static const char *error_of(struct values values)
{
	const char *result = result_of(values);

	return result && *result == '-' && strstr(result, " (E") ? result : NULL;
}

/* The last to begin is the innermost of those that passed it on. Earlier errors were dealt with. */
const struct trace_watched *window_first_error(const struct trace_window *window)
{
	const struct trace_watched *found = NULL;
	const char *error = error_of(window->values);

	for (const struct trace_watched *call = window->watched;
	     call && call < window->watched + window->watched_len; call++) {
		const char *own = error_of(call->values);

		if (own && (!error || !strcmp(own, error)))
			found = call;
	}
	return found;
}
