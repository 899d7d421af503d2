// SPDX-License-Identifier: GPL-2.0-only
/* The set of ELF files in which probes are looked up. */
#include "probe/binary.h"

#include <ctype.h>
#include <elf.h>

#include "base/reader.h"
#include "base/sysfile.h"

static void binary_free(struct binary *binary)
{
	function_index_fini(&binary->debug);
	vec_fini(&binary->pieces);
	if (binary->image)
		image_free(binary->image);
	free(binary->path);
	free(binary->given_path);
	free(binary->name);
	free(binary->root);
	free(binary);
}
DEFINE_AUTO(binary_free)

void binaries_fini(struct binaries *binaries)
{
	vec_for_each(binary, &binaries->all)
		binary_free(*binary);
	vec_fini(&binaries->all);
}

static bool machine_has_shadow_stacks(void)
{
	static int has = -1;
	char cpu[16384];

	if (has < 0)
		has = !sysfile_read(AT_FDCWD, "/proc/cpuinfo", cpu, sizeof(cpu)) &&
		      strstr(cpu, " user_shstk");
	return has;
}

/* The C library turns a shadow stack on only if every file of the program says that it may. */
static bool allows_shadow_stack(const struct image *image)
{
	size_t size = 0;
	const u8 *note = image_next_note(image, ".note.gnu.property", NT_GNU_PROPERTY_TYPE_0,
					 &(size_t){ 0 }, &size);

	for (struct reader properties = reader_of(note, note ? size : 0);
	     reader_left(&properties);) {
		u32 type = reader_u32(&properties);
		struct reader value =
			reader_split(&properties, roundup((u64)reader_u32(&properties), 8));

		if (type == GNU_PROPERTY_X86_FEATURE_1_AND)
			return reader_u32(&value) & GNU_PROPERTY_X86_FEATURE_1_SHSTK;
	}
	return false;
}

int binaries_open(struct binaries *binaries, const char *root, const char *path,
		  enum binary_rank rank, struct binary **out)
{
	struct stat file;

	if (stat(path, &file))
		return errno ? -errno : -EIO;
	vec_for_each(known, &binaries->all) {
		if ((*known)->status.st_dev == file.st_dev &&
		    (*known)->status.st_ino == file.st_ino) {
			(*known)->rank = MIN((*known)->rank, rank);
			*out = *known;
			return 0;
		}
	}

	AUTO(binary_free) struct binary *binary = malloc(sizeof(*binary));
	if (!binary)
		return -ENOMEM;

	*binary = (struct binary){
		/* Resolving a link in /proc would lead out of the target's namespace. */
		.path = strncmp(path, "/proc/", 6) ? realpath(path, NULL) : strdup(path),
		.given_path = strdup(path),
		.name = strdup(basename(path)),
		.root = strdup(root),
		.rank = rank,
		.status = file,
	};
	if (!binary->path || !binary->given_path || !binary->name || !binary->root)
		return -ENOMEM;

	int err = image_open(binary->path, *root ? root : NULL, &binary->image) ?:
			  vec_push(&binaries->all, binary);
	if (err)
		return err;

	binary->may_have_shadow_stack =
		allows_shadow_stack(binary->image) && machine_has_shadow_stacks();
	*out = TAKE(binary);
	return 0;
}

bool binary_is_32bit(const struct binary *binary)
{
	return image_machine(binary->image) == EM_386;
}

bool binary_is_x86(const struct binary *binary)
{
	return image_machine(binary->image) == EM_X86_64 || binary_is_32bit(binary);
}

bool binaries_agree(const struct binary *a, const struct binary *b)
{
	size_t size;

	return image_machine(a->image) == image_machine(b->image) &&
	       image_bytes(a->image, &size)[EI_CLASS] == image_bytes(b->image, &size)[EI_CLASS];
}

bool library_name_is(const char *name, const char *wanted)
{
	size_t len = strlen(wanted);

	if (strncmp(name, wanted, len) != 0)
		return false;
	name += len;
	return !*name || !strncmp(name, ".so", 3) ||
	       ((*name == '.' || *name == '-') && isdigit((u8)name[1]));
}
