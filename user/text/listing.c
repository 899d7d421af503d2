// SPDX-License-Identifier: GPL-2.0-only
/* Formats the start of a line of `dump`. */
#include "text/listing.h"

#include <stdio.h>

#define COMM_TEXT_MAX 90

int line_prefix_set_thread(struct line_prefix *prefix, const struct step_batch *batch)
{
	SCOPED(byte_vec_fini) byte_vec comm = { 0 };
	char window[NUMBER_SIZE] = "null";

	if (append_escaped(&comm, batch->comm, prefix->json ? ESCAPE_JSON : ESCAPE_TEXT) ||
	    vec_push(&comm, '\0'))
		return -ENOMEM;
	if (batch->window)
		*print_decimal(window, batch->window->note.number) = '\0';
	if (prefix->json)
		prefix->time_at = snprintf(
			prefix->text, PREFIX_SIZE,
			"{\"window\": %s, \"pid\": %d, \"tid\": %d, \"comm\": \"%.*s\", \"cpu\": %d, \"time_ns\": ",
			window, (s32)batch->pid, (s32)batch->tid, COMM_TEXT_MAX, comm.at,
			batch->cpu);
	else
		prefix->time_at =
			snprintf(prefix->text, PREFIX_SIZE, "%.*s %d [%03d] ", COMM_TEXT_MAX,
				 *comm.at ? (char *)comm.at : "?", (s32)batch->tid, batch->cpu);
	line_prefix_set_time(prefix, 0);
	return 0;
}

void line_prefix_set_time(struct line_prefix *prefix, u64 time_ns)
{
	char *to = prefix->text + prefix->time_at;

	if (prefix->json)
		to = print_decimal(to, time_ns);
	else
		to = mempcpy(print_timestamp(to, time_ns), ": ", 2);
	prefix->len = to - prefix->text;
	prefix->time_ns = time_ns;
}
