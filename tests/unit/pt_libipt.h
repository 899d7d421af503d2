/* SPDX-License-Identifier: GPL-2.0-only */
/* libipt as a judge. It has a file to itself, as it too has a struct pt_config. */
#pragma once

#include "base/vec.h"

typedef VEC(u64) ip_vec;

/*
 * Appends the addresses that libipt's instruction decoder finds, given that @code repeats every
 * 64 KiB. Returns NULL, or the text of its first error.
 */
const char *libipt_ips(const u8 *code, size_t code_size, const byte_vec *trace, ip_vec *out);
