// SPDX-License-Identifier: GPL-2.0-only
/* Reads kernel text from /proc/kcore, where /proc/kallsyms says that there is some. */
#include "save/kernel_code.h"

#include <elf.h>

#include "base/diag.h"
#include "base/sysfile.h"

#define PAGE_BYTES 4096
/* Outside the kernel proper, nothing tells where a function ends but the next symbol. */
#define FUNCTION_SIZE_MAX (64 << 10)
#define KCORE_SEGMENTS_MAX 256
#define IMAGE_NAME "[kernel.kallsyms]"

struct kernel_code {
	struct notes *notes;
	int kcore_fd;
	u64 saved_ns;
	size_t segments_len;
	Elf64_Phdr segments[KCORE_SEGMENTS_MAX];
};

struct kernel_symbol {
	u64 vaddr;
	bool is_text;
};

struct kallsyms {
	byte_vec text; /* the lines of functions */
	VEC(struct kernel_symbol) loaded; /* the symbols of modules, BPF and trampolines */
	u64 text_start, text_end;
};

static void kallsyms_fini(struct kallsyms *kallsyms)
{
	vec_fini(&kallsyms->text);
	vec_fini(&kallsyms->loaded);
}

/* Each line is "ADDRESS TYPE NAME", and then a tab and "[MODULE]" outside the kernel proper. */
static int read_kallsyms(struct kallsyms *kallsyms)
{
	AUTO(fclose) FILE *file = sysfile_open(AT_FDCWD, "/proc/kallsyms");
	static char buffer[64 << 10];
	AUTO(free) char *line = NULL;
	size_t size;
	ssize_t len;

	if (!file)
		return fail_errno(-errno, "cannot read /proc/kallsyms");
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while ((len = getline(&line, &size, file)) > 19) {
		struct kernel_symbol symbol = { .is_text = strchr("tTwW", line[17]) };
		bool loaded = line[len - 2] == ']';

		if (symbol.is_text && vec_append(&kallsyms->text, line, len))
			return -ENOMEM;
		if (!loaded && line[19] != '_')
			continue;
		symbol.vaddr = strtoull(line, NULL, 16);
		if (strcmp(line + 19, "_stext\n") == 0)
			kallsyms->text_start = symbol.vaddr;
		if (strcmp(line + 19, "_etext\n") == 0)
			kallsyms->text_end = symbol.vaddr;
		if (loaded && vec_push(&kallsyms->loaded, symbol))
			return -ENOMEM;
	}
	if (kallsyms->text_start && kallsyms->text_end)
		return 0;
	diag("the kernel hides its addresses, so its code cannot be saved");
	diag_hint("set kernel.kptr_restrict to 1 or 0, or leave out --kernel");
	return -EPERM;
}

static int open_kcore(struct kernel_code *code)
{
	Elf64_Ehdr header;

	code->kcore_fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	if (code->kcore_fd < 0 || read(code->kcore_fd, &header, sizeof(header)) != sizeof(header)) {
		int err = fail_errno(-errno, "cannot read the kernel's code from /proc/kcore");

		diag_hint("it needs CAP_SYS_RAWIO and CONFIG_PROC_KCORE; or leave out --kernel");
		return err;
	}

	ssize_t len =
		pread(code->kcore_fd, code->segments,
		      MIN(header.e_phnum, KCORE_SEGMENTS_MAX) * sizeof(Elf64_Phdr), header.e_phoff);

	code->segments_len = MAX(len, 0) / sizeof(Elf64_Phdr);
	return 0;
}

static void save_bytes(struct kernel_code *code, u64 vaddr, const u8 *bytes, size_t size,
		       u64 time_ns)
{
	u32 image = notes_whole_image(code->notes, 0, SAVED_MEMORY, IMAGE_NAME, bytes, size);

	notes_mapping(code->notes,
		      (struct note_mapping){ NOTE_KERNEL_PID, image, time_ns, vaddr, size });
}

static int save_range(struct kernel_code *code, u64 start, u64 end, u64 time_ns)
{
	for (size_t i = 0; i < code->segments_len && start < end; i++) {
		const Elf64_Phdr *segment = &code->segments[i];
		u64 offset = start - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || offset >= segment->p_filesz)
			continue;

		size_t size = MIN(end - start, segment->p_filesz - offset);
		AUTO(free) u8 *bytes = malloc(size);

		if (!bytes)
			return -ENOMEM;

		ssize_t len = pread(code->kcore_fd, bytes, size, segment->p_offset + offset);

		if (len > 0)
			save_bytes(code, start, bytes, len, time_ns);
		break;
	}
	return 0;
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return (a->vaddr > b->vaddr) - (a->vaddr < b->vaddr);
}

static int save_loaded(struct kernel_code *code, struct kallsyms *kallsyms)
{
	const struct kernel_symbol *symbols = kallsyms->loaded.at;
	size_t len = kallsyms->loaded.len;
	u64 start = 0, end = 0;
	int err = 0;

	if (len)
		qsort(kallsyms->loaded.at, len, sizeof(*symbols), compare_symbols);
	for (size_t i = 0; !err && i < len; i++) {
		u64 vaddr = symbols[i].vaddr, limit = vaddr + FUNCTION_SIZE_MAX;

		if (!symbols[i].is_text || (s64)vaddr >= 0)
			continue;
		if (vaddr > end) {
			err = save_range(code, start, end, code->saved_ns);
			start = MAX(end, vaddr - vaddr % PAGE_BYTES);
		}
		end = i + 1 < len ? MIN(limit, symbols[i + 1].vaddr) : limit;
	}
	return err ?: save_range(code, start, end, code->saved_ns);
}

int kernel_code_new(struct notes *notes, u64 time_ns, struct kernel_code **out)
{
	AUTO(kernel_code_free) struct kernel_code *code = malloc(sizeof(*code));
	SCOPED(kallsyms_fini) struct kallsyms kallsyms = { 0 };

	if (!code)
		return -ENOMEM;
	*code = (struct kernel_code){ notes, -1, time_ns };

	int err = open_kcore(code) ?: read_kallsyms(&kallsyms);

	if (err)
		return err;
	notes_whole_image(notes, 0, SAVED_KALLSYMS, "/proc/kallsyms", kallsyms.text.at,
			  kallsyms.text.len);
	err = save_range(code, kallsyms.text_start, kallsyms.text_end, time_ns) ?:
		      save_loaded(code, &kallsyms);
	if (!err)
		*out = TAKE(code);
	return err;
}

void kernel_code_free(struct kernel_code *code)
{
	if (code)
		close_auto(&code->kcore_fd);
	free(code);
}

int kernel_code_apply(struct kernel_code *code, const struct perf_event_header *record, u64 time_ns)
{
	const struct record_ksymbol *symbol = (const void *)record;
	const struct {
		struct perf_event_header header;
		u64 vaddr;
		u16 old_size, new_size;
		u8 bytes[];
	} *poke = (const void *)record;

	if (time_ns < code->saved_ns)
		return 0;
	if (record->type == PERF_RECORD_TEXT_POKE && poke->new_size)
		save_bytes(code, poke->vaddr, poke->bytes + poke->old_size, poke->new_size,
			   time_ns);
	if (record->type == PERF_RECORD_KSYMBOL &&
	    !(symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		return save_range(code, symbol->vaddr, symbol->vaddr + symbol->size, time_ns);
	return 0;
}
