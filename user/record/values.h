/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts into words what a kept window has seen: its notes, its arguments and its watched calls. */
#pragma once

#include "drain/windows.h"
#include "save/code.h"

/* Set the first two, and zero the rest. */
struct value_writer {
	const struct plan *plan;
	struct traced_code *code;
	byte_vec text;
};

/* Writes @window's watched calls, and gives @kept its values, which last until the next call. */
int values_save(struct value_writer *writer, const struct open_window *window,
		struct kept_window *kept, struct notes *notes);
void value_writer_fini(struct value_writer *writer);
