/* SPDX-License-Identifier: GPL-2.0-only */
/* Types and prototypes from BTF. A module's is searched together with the kernel's. */
#pragma once

#include <bpf/btf.h>

#include "types/prototype.h"

bool btf_find_datatype(const struct btf *btf, struct type_name name, struct datatype *out);
bool btf_find_enumerator(const struct btf *btf, const char *name, s64 *value);
/* @function is a BTF_KIND_FUNC. */
void btf_read_prototype(const struct btf *btf, const struct btf_type *function,
			struct prototype *out);
