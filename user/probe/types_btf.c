// SPDX-License-Identifier: GPL-2.0-only
/* Takes the types of kernel functions and of system calls' arguments from BTF. */
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "probe/types.h"

DEFINE_AUTO(btf__free)

/* Of the kernel, or with @base of @module. Types are optional, so libbpf must not complain. */
static struct btf *load_quietly(const char *module, struct btf *base)
{
	libbpf_print_fn_t print = libbpf_set_print(NULL);
	struct btf *btf = base ? btf__load_module_btf(module, base) : btf__load_vmlinux_btf();

	libbpf_set_print(print);
	return btf;
}

static struct btf *btf_of(struct kernel_symbols *kernel)
{
	if (!kernel->btf)
		kernel->btf = load_quietly(NULL, NULL);
	return kernel->btf;
}

static const struct btf_type *resolve(const struct btf *btf, u32 id)
{
	int resolved = btf__resolve_type(btf, id);

	return resolved > 0 ? btf__type_by_id(btf, resolved) : NULL;
}

/* Before Linux 6.0, and with older versions of pahole, BTF marks no enum as signed. */
static bool enum_is_signed(const struct btf_type *type)
{
	for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++)
		if (btf_enum(type)[i].val < 0 && btf_enum(type)[i].val >= INT16_MIN)
			return true;
	return btf_kflag(type);
}

static struct value_type scalar_type(const struct btf *btf, u32 id)
{
	const struct btf_type *type = resolve(btf, id);

	if (type && btf_is_ptr(type))
		return declared_type(8, true);
	if (type && btf_is_int(type))
		return declared_type(type->size, btf_int_encoding(type) & BTF_INT_SIGNED);
	if (type && btf_is_any_enum(type))
		return declared_type(type->size, enum_is_signed(type));
	/* As kuid_t and pte_t are. */
	if (type && btf_is_struct(type) && btf_vlen(type) == 1)
		return scalar_type(btf, btf_members(type)->type);
	return (struct value_type){ 0 };
}

/* A struct of two words takes two registers, and a larger one none, but a result's address one. */
static struct signature signature_of(const struct btf *btf, const struct btf_type *prototype)
{
	struct signature signature = { 0 };
	u32 next = btf__resolve_size(btf, prototype->type) > 16;

	signature.values[SIGNATURE_RESULT] = scalar_type(btf, prototype->type);
	for (int i = 0; i < btf_vlen(prototype) && next < MAX_ARGS; i++) {
		u32 id = btf_params(prototype)[i].type;
		s64 size = btf__resolve_size(btf, id);

		if (size < 0 || (size > 8 && size <= 16 && next == MAX_ARGS - 1))
			break;
		if (size > 16 || !size)
			continue;
		signature.values[next] = scalar_type(btf, id);
		next += size > 8 ? 2 : 1;
	}
	return signature;
}

void types_from_btf(struct kernel_symbols *kernel, const struct kernel_function *function,
		    struct signature *signature)
{
	struct btf *base = btf_of(kernel);
	AUTO(btf__free)
	struct btf *split = base && *function->module ? load_quietly(function->module, base) : NULL;
	const struct btf *btf = *function->module ? split : base;

	/* BTF has no addresses, so any static function of this name may be the one. */
	for (u32 id = split ? btf__type_cnt(base) : 1; btf && id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (!btf_is_func(type) ||
		    strcmp(btf__name_by_offset(btf, type->name_off), function->name) != 0)
			continue;

		struct signature found = signature_of(btf, btf__type_by_id(btf, type->type));

		signature_merge(signature, &found);
	}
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

	int id = btf_of(kernel) ? btf__find_by_name_kind(kernel->btf, name, BTF_KIND_TYPEDEF) : 0;

	return id > 0 ? scalar_type(kernel->btf, id) : (struct value_type){ 0 };
}
