// SPDX-License-Identifier: GPL-2.0-only
/* perf's files: which code an address held at some time, and where that code is found. */
#include <elf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "code/source.h"
#include "load/load.h"
#include "perf_file.h"

#define PID 7
#define BASE 0x7f0000000000
#define KERNEL 0xffffffff81000000

static struct perf_file *start(void **state)
{
	struct perf_file *file = *state;

	file->pid = file->tid = PID;
	perf_file_start(file);
	perf_file_trace(file, 0, "trace", 5);
	return file;
}

/* Maps a file whose @size bytes are all @letter. */
static void map_letter(struct perf_file *file, u64 time_ns, u64 vaddr, u64 size, char letter)
{
	char bytes[256];

	memset(bytes, letter, sizeof(bytes));
	file->time_ns = time_ns;
	perf_file_mmap(file, vaddr, size, 0,
		       perf_file_beside(file, (char[]){ letter, 0 }, bytes, sizeof(bytes)), NULL);
}

static struct block_graph *graph_at(struct perf_file *file, s32 tid, u64 time_ns)
{
	const struct code_source *code = &perf_file_thread(file, tid)->space->code;

	return code->graph_at(code->context, false, time_ns, &(u64){ UINT64_MAX });
}

/* The model is an array of bytes, written over in the order of time. */
static void random_mappings_agree_with_a_model(void **state)
{
	enum { SIZE = 256, EVENTS = 60 };
	struct perf_file *file = start(state);
	static char model[EVENTS][SIZE];
	unsigned int seed = 1;

	for (int i = 0; i < EVENTS; i++) {
		size_t at = rand_r(&seed) % SIZE, size = 1 + rand_r(&seed) % MIN(SIZE - at, 40);
		char letter = 'a' + rand_r(&seed) % 5;

		memmove(model[i], model[MAX(i - 1, 0)], SIZE);
		memset(model[i] + at, letter, size);
		map_letter(file, 10 + i * 10, BASE + at, size, letter);
	}
	perf_file_open(file);
	for (int i = 0; i < EVENTS; i++)
		for (size_t at = 0; at < SIZE; at++)
			if (model[i][at] || !model[EVENTS - 1][at])
				assert_int_equal(
					perf_file_code_at(file, PID, 15 + i * 10, BASE + at),
					model[i][at] ?: -1);
}

static void equal_address_spaces_share_a_graph(void **state)
{
	struct perf_file *file = start(state);

	map_letter(file, 100, BASE, 16, 'a');
	map_letter(file, 200, BASE, 16, 'b');
	map_letter(file, 300, BASE, 16, 'a');
	file->pid = file->tid = 8;
	file->time_ns = 250;
	perf_file_fork(file, PID, PID);
	perf_file_open(file);

	assert_ptr_equal(graph_at(file, PID, 150), graph_at(file, PID, 350));
	assert_ptr_not_equal(graph_at(file, PID, 150), graph_at(file, PID, 250));
	assert_ptr_equal(graph_at(file, 8, 400), graph_at(file, PID, 250));
	assert_int_equal(perf_file_code_at(file, 8, 400, BASE), 'b');
}

static void replaced_code_without_times_is_reported(void **state)
{
	struct perf_file *file = *state;

	file->timeless = true;
	map_letter(start(state), 0, BASE, 16, 'a');
	map_letter(file, 0, BASE, 16, 'b');
	perf_file_open(file);
	assert_int_equal(perf_file_code_at(file, PID, 0, BASE), 'b');
	assert_non_null(strstr(file->messages, "perf record --timestamp"));
}

/* Maps this program, with its own build id or a wrong one. Returns the address of main(). */
static u64 map_self(struct perf_file *file, const char *path, bool right_id)
{
	AUTO(image_free) struct image *self = NULL;
	u64 offset = 0;
	size_t len;

	assert_int_equal(image_open("/proc/self/exe", NULL, &self), 0);
	const struct symbol *symbols = image_symbols(self, &len);
	for (size_t i = 0; i < len; i++)
		if (!strcmp(symbols[i].name, "main"))
			assert_true(image_vaddr_to_offset(self, symbols[i].vaddr, &offset));

	struct build_id id = *image_build_id(self);
	id.bytes[0] ^= !right_id;
	perf_file_mmap(file, BASE, 1 << 30, 0, path, &id);
	return BASE + offset;
}

/* Links @name to this program, and makes the folders that lead to it. */
static void link_self(struct perf_file *file, const char *name)
{
	AUTO(free) char *self = realpath("/proc/self/exe", NULL);
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", file->folder, name);
	for (char *slash = path + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	assert_int_equal(symlink(self, path), 0);
}

static void a_wrong_build_id_is_reported_once_and_not_decoded(void **state)
{
	struct perf_file *file = start(state);
	u64 main_vaddr = map_self(file, "/proc/self/exe", false);

	perf_file_open(file);
	assert_int_equal(perf_file_code_at(file, PID, 1, main_vaddr), -1);
	assert_int_equal(perf_file_code_at(file, PID, 1, main_vaddr + 1), -1);
	assert_string_equal(perf_file_name_at(file, PID, 1, main_vaddr), "[exe]");

	const char *message = strstr(file->messages, "has build id");
	assert_non_null(message);
	assert_null(strstr(message + 1, "has build id"));
}

static void symfs_holds_the_files(void **state)
{
	struct perf_file *file = start(state);
	u64 main_vaddr = map_self(file, "/opt/app/server (deleted)", true);

	link_self(file, "opt/app/server");
	perf_file_finish(file);
	assert_int_equal(perf_file_open_part(file, file->bytes.len,
					     (struct trace_options){ .symfs = file->folder }),
			 0);
	assert_string_equal(perf_file_name_at(file, PID, 1, main_vaddr), "main");
}

static void the_build_id_cache_holds_the_files(void **state)
{
	struct perf_file *file = start(state);
	AUTO(image_free) struct image *self = NULL;
	u64 main_vaddr = map_self(file, "/gone", true);
	char id[2 * BUILD_ID_MAX + 1], name[128];

	assert_int_equal(image_open("/proc/self/exe", NULL, &self), 0);
	build_id_format(image_build_id(self), id);
	snprintf(name, sizeof(name), ".build-id/%.2s/%s/elf", id, id + 2);
	link_self(file, name);
	perf_file_open(file);
	assert_string_equal(perf_file_name_at(file, PID, 1, main_vaddr), "main");
}

/* Opening a FIFO that has no writer would block for good. */
static void fifos_and_devices_are_not_opened(void **state)
{
	struct perf_file *file = *state;
	char fifo[PATH_MAX], dump[PATH_MAX];

	start(state);
	snprintf(fifo, sizeof(fifo), "%s/fifo", file->folder);
	snprintf(dump, sizeof(dump), "%s/jit-7.dump", file->folder);
	assert_int_equal(mkfifo(fifo, 0600) | mkfifo(dump, 0600), 0);
	perf_file_mmap(file, BASE, 4096, 0, fifo, NULL);
	perf_file_mmap(file, BASE + 4096, 4096, 0, "/dev/null", NULL);
	perf_file_mmap(file, BASE + 8192, 4096, 0, dump, NULL);
	perf_file_open(file);
	assert_int_equal(perf_file_code_at(file, PID, 1, BASE), -1);
	assert_int_equal(perf_file_code_at(file, PID, 1, BASE + 4096), -1);
	assert_non_null(strstr(file->messages, "/fifo (not a regular file)"));
	assert_non_null(strstr(file->messages, "/dev/null (not a regular file)"));
}

static void add_words(byte_vec *bytes, const u64 *words, size_t len)
{
	assert_int_equal(vec_append(bytes, (const u8 *)words, len * 8), 0);
}

static void jitdump_gives_code_and_names_over_time(void **state)
{
	struct perf_file *file = start(state);
	SCOPED(byte_vec_fini) byte_vec dump = { 0 };
	const u64 load = 72ULL << 32, move = 1 | 64ULL << 32;

	/* The header, with TSC times; two loads at one address, "a" and "b"; and a move of "a". */
	add_words(&dump, (u64[]){ 0x14a695444, 40, 0, 0, 1 }, 5);
	add_words(&dump, (u64[]){ load, 100, 0, BASE, BASE, 14, 1, 'a' | 0xaa0000, 0 }, 9);
	add_words(&dump, (u64[]){ load, 200, 0, BASE, BASE, 14, 2, 'b' | 0xbb0000, 0 }, 9);
	add_words(&dump, (u64[]){ move, 200, 0, BASE + 64, BASE, BASE + 64, 14, 1 }, 8);
	perf_file_mmap(file, 0x1000, 4096, 0,
		       perf_file_beside(file, "jit-7.dump", dump.at, dump.len), NULL);
	file->time_ns = 150;
	perf_file_mmap(file, BASE, 4096, 0, "//anon", NULL);
	perf_file_open(file);

	assert_int_equal(perf_file_code_at(file, PID, 160, BASE), 0xaa);
	assert_int_equal(perf_file_code_at(file, PID, 250, BASE), 0xbb);
	assert_string_equal(perf_file_name_at(file, PID, 160, BASE + 13), "a");
	assert_string_equal(perf_file_name_at(file, PID, 250, BASE), "b");
	assert_string_equal(perf_file_name_at(file, PID, 250, BASE + 64), "a");
}

static void a_perf_map_names_anonymous_code(void **state)
{
	static const char map[] = "7f0000000010 10 old\n7f0000000010 20 LazyCompile: f a.js:1\n";
	struct perf_file *file = start(state);

	link_self(file, "tmp/unused");
	perf_file_beside(file, "tmp/perf-7.map", map, sizeof(map) - 1);
	perf_file_mmap(file, BASE, 4096, 0, "//anon", NULL);
	perf_file_finish(file);
	assert_int_equal(perf_file_open_part(file, file->bytes.len,
					     (struct trace_options){ .symfs = file->folder }),
			 0);
	assert_string_equal(perf_file_name_at(file, PID, 1, BASE + 0x28), "LazyCompile: f a.js:1");
	assert_string_equal(perf_file_name_at(file, PID, 1, BASE + 0x30), "[anon]");
}

static void add_kcore(struct perf_file *file)
{
	static const char kallsyms[] = "ffffffff81000000 T first\nffffffff81000008 t first.cold\n"
				       "ffffffff81000010 t second\t[module]\n";
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		char code[32];
	} core = {
		{ ELFMAG "\2\1\1", .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 1 },
		{ PT_LOAD, PF_X, sizeof(core) - 32, KERNEL, .p_filesz = 32 },
		"kkkkXkkk",
	};

	link_self(file, "kcore_dir/unused");
	perf_file_beside(file, "kcore_dir/kcore", &core, sizeof(core));
	perf_file_beside(file, "kcore_dir/kallsyms", kallsyms, sizeof(kallsyms) - 1);
}

static void text_pokes_change_the_kernel_over_time(void **state)
{
	struct perf_file *file = *state;

	file->kernel = true;
	start(state);
	add_kcore(file);
	perf_file_comm(file, "main", 0);
	file->time_ns = 200;
	perf_file_record(file, PERF_RECORD_TEXT_POKE, 0, &(u64){ KERNEL + 4 }, 8, "\1\0\1\0bc", 6);
	file->time_ns = 100;
	perf_file_record(file, PERF_RECORD_TEXT_POKE, 0, &(u64){ KERNEL + 4 }, 8, "\1\0\1\0ab", 6);
	perf_file_finish(file);
	assert_int_equal(perf_file_open_part(file, file->bytes.len,
					     (struct trace_options){ .path = file->folder }),
			 0);

	for (u64 i = 0; i < 3; i++) {
		assert_int_equal(perf_file_code_at(file, PID, 50 + 100 * i, KERNEL + 4), 'a' + i);
		assert_int_equal(perf_file_code_at(file, PID, 50 + 100 * i, KERNEL + 5), 'k');
	}
	assert_string_equal(perf_file_name_at(file, PID, 150, KERNEL + 4), "first");
	assert_string_equal(perf_file_name_at(file, PID, 150, KERNEL + 20), "second");

	const struct trace_thread *thread = perf_file_thread(file, PID);
	assert_ptr_equal(space_function_at(thread->space, 0, KERNEL + 9)->parent,
			 space_function_at(thread->space, 0, KERNEL));
}

static void a_missing_kernel_is_reported_with_its_remedy(void **state)
{
	struct perf_file *file = *state;

	file->kernel = true;
	perf_file_comm(start(state), "main", 0);
	perf_file_open(file);
	assert_int_equal(perf_file_code_at(file, PID, 1, KERNEL), -1);
	assert_non_null(strstr(file->messages, "perf record --kcore"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		perf_file_test(random_mappings_agree_with_a_model),
		perf_file_test(equal_address_spaces_share_a_graph),
		perf_file_test(replaced_code_without_times_is_reported),
		perf_file_test(a_wrong_build_id_is_reported_once_and_not_decoded),
		perf_file_test(symfs_holds_the_files),
		perf_file_test(the_build_id_cache_holds_the_files),
		perf_file_test(fifos_and_devices_are_not_opened),
		perf_file_test(jitdump_gives_code_and_names_over_time),
		perf_file_test(a_perf_map_names_anonymous_code),
		perf_file_test(text_pokes_change_the_kernel_over_time),
		perf_file_test(a_missing_kernel_is_reported_with_its_remedy),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
