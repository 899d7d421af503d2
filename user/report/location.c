// SPDX-License-Identifier: GPL-2.0-only
/* Finds and prints source lines. */
#include "report/location.h"

#include "output/escape.h"
#include "output/number.h"

void location_at(const struct trace_thread *thread, u64 time_ns, u64 vaddr, struct location *out)
{
	out->len = 0;
	out->name = NULL;
	if (!thread || !vaddr)
		return;
	out->len = space_source_at(thread->space, time_ns, vaddr, out->frames, LOCATION_FRAMES_MAX);
	if (!out->len)
		out->name = space_name_at(thread->space, time_ns, vaddr, &out->offset);
}

void location_of_node(const struct tree *tree, const struct node *node, struct location *out)
{
	const struct trace_window *window = tree_window_of(tree, node);
	u64 vaddr = node->site_vaddr;

	if (!vaddr && tree_call_of(tree, node) && !(node->flags & NODE_GUESSED))
		vaddr = window->note.probe_vaddr;
	location_at(window ? window->thread : tree->thread,
		    tree->resolution_ns ? node->start_ns : 0, vaddr, out);
	if (node_is_inlined(node) && out->len > (size_t)-node->detail) {
		memmove(out->frames, out->frames + out->len + node->detail,
			-node->detail * sizeof(*out->frames));
		out->len = -node->detail;
	}
}

void put_location(struct writer *out, const struct location *location)
{
	if (location->name) {
		put_name(out, location->name);
		put_char(out, '+');
		put_address(out, location->offset);
	}
	for (size_t i = 0; i < location->len; i++) {
		const struct source_frame *frame = &location->frames[i];

		if (i)
			put_str(out, ", inlined at ");
		put_text(out, frame->file ? basename(frame->file) : "?");
		put_char(out, ':');
		put_decimal(out, frame->line);
		if (i + 1 < location->len && frame->function) {
			put_str(out, " in ");
			put_name(out, frame->function);
		}
	}
}

void put_location_json(struct writer *out, const struct location *location)
{
	put_char(out, '[');
	for (size_t i = 0; i < location->len; i++) {
		const struct source_frame *frame = &location->frames[i];

		put_str(out, i ? ", {\"function\": " : "{\"function\": ");
		put_json_string(out, frame->function ?: "");
		put_str(out, ", \"file\": ");
		put_json_string(out, frame->file ?: "");
		put_str(out, ", \"line\": ");
		put_decimal(out, frame->line);
		put_char(out, '}');
	}
	put_char(out, ']');
}
