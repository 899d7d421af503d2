// SPDX-License-Identifier: GPL-2.0-only
/* Loads the BTF of the kernel and of its modules, and finds functions in it. */
#include <bpf/libbpf.h>

#include "probe/types.h"
#include "types/btf_types.h"

/* Of the kernel, or with @base of @module. Types are optional, so libbpf must not complain. */
static struct btf *load_quietly(const char *module, struct btf *base)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = base ? btf__load_module_btf(module, base) : btf__load_vmlinux_btf();

	libbpf_set_print(print);
	return btf;
}

static u64 key_of(const char *name)
{
	return hash_bytes(HASH_START, name, strlen(name));
}

const struct btf *kernel_btf(struct kernel_symbols *kernel, const char *module)
{
	kernel->btf = kernel->btf ?: load_quietly(NULL, NULL);
	if (!*module || !kernel->btf)
		return kernel->btf;

	struct btf *btf = table_get(&kernel->module_btfs, key_of(module));

	if (!btf && (btf = load_quietly(module, kernel->btf)) &&
	    table_put(&kernel->module_btfs, key_of(module), btf))
		btf__free(TAKE(btf));
	return btf;
}

/* A pattern may match hundreds of functions: this spares a pass over all types for each. */
static void index_functions(struct kernel_symbols *kernel)
{
	for (u32 id = 1; id < btf__type_cnt(kernel->btf); id++) {
		const struct btf_type *type = btf__type_by_id(kernel->btf, id);

		if (!btf_is_func(type))
			continue;

		u64 key = key_of(btf__name_by_offset(kernel->btf, type->name_off));
		u64 first = (uintptr_t)table_get(&kernel->btf_functions, key) >> 32 ?: id;

		if (table_put(&kernel->btf_functions, key, (void *)(uintptr_t)(first << 32 | id)))
			return;
	}
}

bool kernel_next_prototype(struct kernel_symbols *kernel, const struct kernel_function *function,
			   u32 *cursor, struct prototype *prototype)
{
	const struct btf *btf = kernel_btf(kernel, function->module);

	if (!btf)
		return false;
	if (!kernel->btf_functions.len)
		index_functions(kernel);

	u64 ids = (uintptr_t)table_get(&kernel->btf_functions, key_of(function->name));
	u32 first = *function->module ? btf__type_cnt(kernel->btf) : ids >> 32;
	u32 last = *function->module ? btf__type_cnt(btf) - 1 : (u32)ids;

	for (*cursor = MAX(*cursor + 1, first); *cursor <= last; ++*cursor) {
		const struct btf_type *type = btf__type_by_id(btf, *cursor);

		if (btf_is_func(type) &&
		    !strcmp(btf__name_by_offset(btf, type->name_off), function->name)) {
			btf_read_prototype(btf, type, prototype);
			return true;
		}
	}
	return false;
}

struct value_type type_from_kernel_name(struct kernel_symbols *kernel, const char *name)
{
	if (!strncmp(name, "const ", 6))
		name += 6;

	bool is_signed = strncmp(name, "unsigned", 8) != 0;

	if (strstr(name, " long") || !strncmp(name, "long", 4))
		return declared_type(8, is_signed);
	if (!strcmp(name, "int") || !strcmp(name, "unsigned") || !strcmp(name, "unsigned int") ||
	    !strncmp(name, "enum ", 5))
		return declared_type(4, is_signed);

	const struct btf *btf = kernel_btf(kernel, "");
	struct datatype type = { 0 };

	if (btf)
		btf_find_datatype(btf, (struct type_name){ name }, &type);
	return value_type_of(&type);
}
