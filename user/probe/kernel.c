// SPDX-License-Identifier: GPL-2.0-only
/* Lists the kernel's functions. */
#include "probe/kernel.h"

#include <bpf/btf.h>
#include <stdio.h>

#include "probe/name.h"

int kernel_symbols_read(struct kernel_symbols *kernel)
{
	struct kernel_function function;

	if (kernel->functions.len)
		return 0;
	kernel->text.len = 0;

	int err = kallsyms_read(&kernel->text);

	for (char *rest = (char *)kernel->text.at; !err && kallsyms_next(&rest, &function);)
		err = function.is_padding ? 0 : vec_push(&kernel->functions, function);
	return err;
}

void kernel_symbols_fini(struct kernel_symbols *kernel)
{
	struct btf *module;

	vec_fini(&kernel->text);
	vec_fini(&kernel->functions);
	for (size_t cursor = 0; (module = table_next(&kernel->module_btfs, &cursor));)
		btf__free(module);
	table_fini(&kernel->module_btfs);
	table_fini(&kernel->btf_functions);
	btf__free(TAKE(kernel->btf));
}

bool kernel_has(struct kernel_symbols *kernel, const char *pattern)
{
	bool as_glob = is_glob(pattern);

	if (kernel_symbols_read(kernel))
		return false;
	vec_for_each(function, &kernel->functions)
		if (name_match(pattern, as_glob, function->name))
			return true;
	return false;
}
