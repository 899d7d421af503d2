// SPDX-License-Identifier: GPL-2.0-only
/* The fields of events. Layouts are those of the SDM, volume 3, "Trace Packets and Data Types". */
#include "report/event.h"

#include <stdio.h>

#include "output/number.h"

/* A field of an event's value. Wide ones are addresses or data, and are shown in hex. */
static const struct layout {
	enum event_type type;
	const char *name;
	u8 shift, bits;
} layouts[] = {
	{ EVENT_CFE, "ip_bit", 16, 1 },
	{ EVENT_CFE, "vector", 8, 8 },
	{ EVENT_DATA, "payload", 0, 64 },
	{ EVENT_PTWRITE, "payload", 0, 64 },
	{ EVENT_FREQUENCY, "ratio", 0, 8 },
	{ EVENT_MWAIT, "hints", 0, 8 },
	{ EVENT_MWAIT, "extensions", 32, 2 },
	{ EVENT_POWER_ENTRY, "hw", 7, 1 },
	{ EVENT_POWER_ENTRY, "cstate", 12, 4 },
	{ EVENT_POWER_ENTRY, "sub_cstate", 8, 4 },
	{ EVENT_POWER_EXIT, "deepest_cstate", 0, 4 },
	{ EVENT_POWER_EXIT, "last_cstate", 4, 4 },
	{ EVENT_POWER_EXIT, "wake_reason", 8, 4 },
	{ EVENT_PAGING, "cr3", 0, 64 },
	{ EVENT_VMCS, "address", 0, 64 },
	{ EVENT_MODE, "bits", 0, 8 },
	{ EVENT_INTERRUPT_FLAG, "if", 0, 1 },
	{ EVENT_PEBS_BEGIN, "block", 0, 8 },
	{ EVENT_PEBS_ITEM, "payload", 0, 64 },
	{ EVENT_MAINTENANCE, "payload", 0, 64 },
	{ EVENT_TRIGGER, "payload", 0, 64 },
};

/* What the step's `size` means, where it means something. */
static const char *const size_names[] = {
	[EVENT_DATA] = "id",
	[EVENT_PTWRITE] = "size",
	[EVENT_PAGING] = "guest",
	[EVENT_PEBS_ITEM] = "id",
};

u64 events_named(const char *name)
{
	u64 bits = 0;

	if (strcmp(name, "branch") == 0)
		return EVENTS_BRANCH;
	if (strcmp(name, "gap") == 0)
		return EVENTS_GAP;
	if (strcmp(name, "switch") == 0)
		return EVENTS_SWITCH;
	for (int type = 0; type < EVENT_TYPES; type++)
		if (strcmp(name, event_type_name(type)) == 0)
			bits |= 1ULL << type;
	return bits;
}

static struct event_field *add_field(struct event_fields *fields, const char *name, u64 number,
				     bool hex)
{
	struct event_field *field = &fields->at[fields->len++];

	*field = (struct event_field){ .number = number, .hex = hex };
	snprintf(field->name, sizeof(field->name), "%s", name);
	return field;
}

static void add_data(struct event_fields *fields, const struct step *data)
{
	static const char *const names[] = { "PFA", "VMXQ", "VMXR" };
	char name[16];

	snprintf(name, sizeof(name), "EVD_%u", data->size);
	add_field(fields, data->size < ARRAY_SIZE(names) ? names[data->size] : name, data->value,
		  true);
}

void event_fields_of(const struct step *event, const struct step *data, size_t data_len,
		     struct event_fields *out)
{
	out->len = 0;
	if (event->detail == EVENT_CFE)
		add_field(out, "cfe", (u8)event->value, false)->text = event_cfe_name(event->value);
	for (const struct layout *field = layouts; field < layouts + ARRAY_SIZE(layouts); field++)
		if (field->type == event->detail)
			add_field(out, field->name,
				  event->value >> field->shift & UINT64_MAX >> (64 - field->bits),
				  field->bits == 64);
	if (event->detail < ARRAY_SIZE(size_names) && size_names[event->detail])
		add_field(out, size_names[event->detail], event->size, false);
	if (event->detail != EVENT_CFE)
		return;
	for (size_t i = data_len - MIN(MIN(event->size, EVENT_DATA_MAX), data_len); i < data_len;
	     i++)
		if (data[i].detail == EVENT_DATA)
			add_data(out, &data[i]);
}

void event_fields_of_node(const struct tree *tree, const struct node *node,
			  struct event_fields *out)
{
	event_fields_of(&tree->events[node->event], tree->events, node->event, out);
}

static void put_value(struct writer *out, const struct event_field *field)
{
	if (field->text)
		put_str(out, field->text);
	else if (field->hex)
		put_address(out, field->number);
	else
		put_decimal(out, field->number);
}

void put_event_fields(struct writer *out, const struct event_fields *fields)
{
	for (const struct event_field *field = fields->at; field < fields->at + fields->len;
	     field++) {
		put_char(out, ' ');
		put_str(out, field->name);
		put_str(out, ": ");
		put_value(out, field);
	}
}

void put_event_fields_json(struct writer *out, const struct event_fields *fields)
{
	for (const struct event_field *field = fields->at; field < fields->at + fields->len;
	     field++) {
		const char *quote = field->text || field->hex ? "\"" : "";

		put_str(out, ", \"");
		put_str(out, field->name);
		put_str(out, "\": ");
		put_str(out, quote);
		put_value(out, field);
		put_str(out, quote);
	}
}
