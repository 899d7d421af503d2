// SPDX-License-Identifier: GPL-2.0-only
/* Keeps a copy of /proc/kallsyms up to date, and saves the lines that are needed. */
#include "save/kernel_names.h"

#include <bpf/bpf.h>

#include "base/diag.h"
#include "base/sysfile.h"
#include "base/table.h"

#define BPF_FUNCTIONS_MAX 256

struct kernel_names {
	struct notes *notes;
	u64 start_ns;
	byte_vec text; /* that the symbols point into */
	symbol_vec symbols;
	u64 text_start, text_end; /* of the kernel proper */
	u64 modules_hash;
	bool may_be_stale, is_stale;
	struct table saved; /* by address and name */
	VEC(char) unsaved;
};

/* Hashes each module's name and address, but not its count of users, which keeps changing. */
static u64 hash_modules(void)
{
	SCOPED(byte_vec_fini) byte_vec text = { 0 };
	u64 hash = HASH_START;

	if (sysfile_read_all(AT_FDCWD, "/proc/modules", &text))
		return hash;
	for (char *rest = (char *)text.at, *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *address = strstr(line, " 0x") ?: "";

		hash = hash_bytes(hash_bytes(hash, line, strcspn(line, " ")), address,
				  strlen(address));
	}
	return hash;
}

/* With bpf_jit_harden, or without bpf_jit_kallsyms, kallsyms leaves BPF programs out. */
static int add_bpf_programs(symbol_vec *symbols)
{
	int err = 0;

	for (u32 id = 0; !err && !bpf_prog_get_next_id(id, &id);) {
		AUTO(close) int fd = bpf_prog_get_fd_by_id(id);
		u64 vaddrs[BPF_FUNCTIONS_MAX];
		struct bpf_prog_info info = { .nr_jited_ksyms = ARRAY_SIZE(vaddrs),
					      .jited_ksyms = (uintptr_t)vaddrs };

		if (bpf_obj_get_info_by_fd(fd, &info, &(u32){ sizeof(info) }) || !info.jited_ksyms)
			continue;
		for (u32 i = 0; !err && i < MIN(info.nr_jited_ksyms, ARRAY_SIZE(vaddrs)); i++)
			err = vec_push(symbols, (struct symbol){ vaddrs[i], 0, "bpf_prog_hidden" });
	}
	return err;
}

static int read_symbols(struct kernel_names *names)
{
	names->modules_hash = hash_modules();
	names->symbols.len = names->text.len = 0;

	int err = kallsyms_read(&names->text);
	bool lists_bpf = !err && strstr((char *)names->text.at, "\t[bpf]");

	err = err ?: symbols_from_kallsyms((char *)names->text.at, &names->symbols);
	if (!err && !lists_bpf)
		err = add_bpf_programs(&names->symbols);
	vec_for_each(symbol, &names->symbols) {
		if (!strcmp(symbol->name, "_stext"))
			names->text_start = symbol->vaddr;
		else if (!strcmp(symbol->name, "_etext"))
			names->text_end = symbol->vaddr;
	}
	symbols_sort(&names->symbols);
	return err;
}

/* A reader that has the same build's vmlinux can then give source lines. */
static void save_build(const struct kernel_names *names)
{
	u8 bytes[sizeof(names->text_start) + BUILD_ID_MAX];
	struct build_id id = kernel_build_id();

	memcpy(mempcpy(bytes, &names->text_start, sizeof(names->text_start)), id.bytes, id.size);
	if (id.size)
		notes_whole_image(names->notes, 0, SAVED_KERNEL_BUILD, "vmlinux", bytes,
				  sizeof(names->text_start) + id.size);
}

void kernel_names_restart(struct kernel_names *names)
{
	table_fini(&names->saved);
	save_build(names);
	notes_mapping(names->notes, (struct note_mapping){ NOTE_KERNEL_PID, 0, names->start_ns,
							   KERNEL_START, KERNEL_START - 1 });
}

int kernel_names_new(struct notes *notes, u64 time_ns, struct kernel_names **out)
{
	AUTO(kernel_names_free) struct kernel_names *names = calloc(1, sizeof(*names));
	int err = names ? read_symbols(names) : -ENOMEM;

	if (err)
		return fail_errno(err, "cannot read /proc/kallsyms");
	if (!names->text_start || !names->text_end) {
		diag("the kernel hides its addresses, so its functions cannot be named");
		diag_hint("set kernel.kptr_restrict to 1 or 0, or leave out --kernel");
		return -EPERM;
	}
	names->notes = notes;
	names->start_ns = time_ns;
	kernel_names_restart(names);
	*out = TAKE(names);
	return 0;
}

void kernel_names_free(struct kernel_names *names)
{
	if (!names)
		return;
	vec_fini(&names->text);
	vec_fini(&names->symbols);
	vec_fini(&names->unsaved);
	table_fini(&names->saved);
	free(names);
}

void kernel_names_doubt(struct kernel_names *names, bool certainly)
{
	names->may_be_stale = true;
	names->is_stale |= certainly;
}

const struct symbol *kernel_names_find(struct kernel_names *names, u64 vaddr)
{
	if (names->may_be_stale && is_kernel_vaddr(vaddr) &&
	    (vaddr < names->text_start || vaddr >= names->text_end)) {
		if (names->is_stale || hash_modules() != names->modules_hash)
			read_symbols(names);
		names->may_be_stale = names->is_stale = false;
	}
	return symbols_find(&names->symbols, vaddr);
}

void kernel_names_bounds(struct kernel_names *names, u64 vaddr, u64 *start, u64 *end)
{
	const struct symbol *symbol = kernel_names_find(names, vaddr);

	if (symbol) {
		*start = symbol->vaddr;
		*end = symbols_next(&names->symbols, vaddr);
	}
}

void kernel_names_text(const struct kernel_names *names, u64 *start, u64 *end)
{
	*start = names->text_start;
	*end = names->text_end;
}

int kernel_names_need(struct kernel_names *names, u64 vaddr)
{
	return kernel_names_add(names, kernel_names_find(names, vaddr));
}

int kernel_names_add(struct kernel_names *names, const struct symbol *symbol)
{
	u64 key = symbol ? hash_bytes(symbol->vaddr, symbol->name, strlen(symbol->name)) : 0;

	if (!symbol || table_get(&names->saved, key))
		return 0;

	size_t size = strlen(symbol->name) + 32;

	if (table_put(&names->saved, key, names) || vec_reserve(&names->unsaved, size))
		return -ENOMEM;
	names->unsaved.len += snprintf(names->unsaved.at + names->unsaved.len, size,
				       "%016" PRIx64 " T %s\n", symbol->vaddr, symbol->name);
	return 0;
}

void kernel_names_save(struct kernel_names *names)
{
	if (names->unsaved.len)
		notes_whole_image(names->notes, 0, SAVED_KALLSYMS, "/proc/kallsyms",
				  names->unsaved.at, names->unsaved.len);
	names->unsaved.len = 0;
}
