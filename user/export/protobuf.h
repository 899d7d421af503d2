/* SPDX-License-Identifier: GPL-2.0-only */
/* Writes the wire types of protocol buffers that Perfetto's traces and pprof's profiles need. */
#pragma once

#include "base/vec.h"

/* A zeroed one is empty. The first failure sticks in `err`. */
struct protobuf {
	byte_vec bytes;
	int err;
};

void protobuf_uint(struct protobuf *message, u32 field, u64 value);
/* One item of a packed field, between protobuf_begin() and protobuf_end(). */
void protobuf_item(struct protobuf *message, u64 value);
void protobuf_fixed(struct protobuf *message, u32 field, u64 value);
void protobuf_bytes(struct protobuf *message, u32 field, const void *bytes, size_t size);
/* Escapes @text, which comes from a traced program. */
void protobuf_text(struct protobuf *message, u32 field, const char *text);

/* What is added between these two calls is the content of @field. */
size_t protobuf_begin(struct protobuf *message, u32 field);
void protobuf_end(struct protobuf *message, size_t begun);
