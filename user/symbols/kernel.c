// SPDX-License-Identifier: GPL-2.0-only
/* Reads /proc/kallsyms and /proc/kcore. Neither can be mapped. */
#include "symbols/kernel.h"

#include <gelf.h>

#include "base/reader.h"
#include "base/sysfile.h"

struct kcore {
	int fd;
	Elf *elf;
};

int kallsyms_read(byte_vec *text)
{
	return sysfile_read_all(AT_FDCWD, "/proc/kallsyms", text);
}

/* A line is "ADDRESS TYPE NAME", and then "\t[MODULE]" if it is in one. */
bool kallsyms_next(char **rest, struct kernel_function *out)
{
	for (char *line; (line = strsep(rest, "\n")) && *rest;) {
		char *type = strchr(line, ' ');

		if (!type || !type[1] || !strchr("tTwW", type[1]) || type[2] != ' ')
			continue;

		char *module = type + 3, *name = strsep(&module, "\t");

		*out = (struct kernel_function){ name, "", strtoull(line, NULL, 16), type[1] };
		out->is_padding = !strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6);
		if (module && *module++ == '[')
			out->module = strsep(&module, "]");
		return true;
	}
	return false;
}

/* Labels at the edges of sections would hide real names. */
static bool is_label(const char *name)
{
	return *name == '_' && (strstr(name, "text_start") || strstr(name, "text_end") ||
				!strncmp(name, "__indirect_thunk_", 17) ||
				!strcmp(name, "__x86_indirect_thunk_array"));
}

int symbols_from_kallsyms(char *text, symbol_vec *symbols)
{
	for (struct kernel_function function; kallsyms_next(&text, &function);) {
		u32 flags = function.type == 't' ? SYMBOL_LOCAL :
			    function.type == 'T' ? 0 :
						   SYMBOL_WEAK;

		if (function.vaddr && !is_label(function.name) &&
		    vec_push(symbols, (struct symbol){ function.vaddr, 0, function.name, flags }))
			return -ENOMEM;
	}
	return 0;
}

int kcore_new(struct kcore **out)
{
	AUTO(close) int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);

	if (fd < 0 || !(*out = malloc(sizeof(**out))))
		return -errno;
	elf_version(EV_CURRENT);
	(*out)->elf = elf_begin(fd, ELF_C_READ, NULL);
	(*out)->fd = TAKE_FD(fd);
	return 0;
}

void kcore_free(struct kcore *kcore)
{
	if (!kcore)
		return;
	elf_end(kcore->elf);
	close(kcore->fd);
	free(kcore);
}

size_t kcore_read(const struct kcore *kcore, u64 vaddr, u8 *bytes, size_t size)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(kcore->elf, i, &segment); i++) {
		u64 offset = vaddr - segment.p_vaddr;

		if (segment.p_type != PT_LOAD || offset >= segment.p_filesz)
			continue;

		ssize_t len = pread(kcore->fd, bytes, MIN(size, segment.p_filesz - offset),
				    segment.p_offset + offset);

		return MAX(len, 0);
	}
	return 0;
}

struct build_id kernel_build_id(void)
{
	SCOPED(byte_vec_fini) byte_vec notes = { 0 };
	struct build_id id = { 0 };

	if (sysfile_read_all(AT_FDCWD, "/sys/kernel/notes", &notes))
		return id;
	for (struct reader rest = reader_of(notes.at, notes.len);
	     reader_left(&rest) > sizeof(Elf64_Nhdr);) {
		u64 name_size = reader_u32(&rest), size = reader_u32(&rest),
		    type = reader_u32(&rest);
		struct reader name = reader_split(&rest, (name_size + 3) & ~3ULL);
		struct reader body = reader_split(&rest, (size + 3) & ~3ULL);

		if (type == NT_GNU_BUILD_ID && reader_left(&name) == 4 &&
		    !memcmp(name.at, "GNU", 4) && reader_left(&body))
			memcpy(id.bytes, body.at, id.size = MIN(size, BUILD_ID_MAX));
	}
	return id;
}
