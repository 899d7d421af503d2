// SPDX-License-Identifier: GPL-2.0-only
/* The set of ELF files in which probes are looked up. */
#include "probe/module.h"

#include <ctype.h>
#include <elf.h>

static void module_free(struct module *module)
{
	function_index_fini(&module->debug);
	if (module->image)
		image_free(module->image);
	free(module->path);
	free(module->name);
	free(module->root);
	free(module);
}
DEFINE_AUTO(module_free)

void modules_fini(struct modules *modules)
{
	vec_for_each(module, &modules->all)
		module_free(*module);
	vec_fini(&modules->all);
}

int modules_open(struct modules *modules, const char *root, const char *path, enum module_rank rank,
		 struct module **out)
{
	struct stat file;

	if (stat(path, &file))
		return errno ? -errno : -EIO;
	vec_for_each(known, &modules->all) {
		if ((*known)->device == file.st_dev && (*known)->inode == file.st_ino) {
			(*known)->rank = MIN((*known)->rank, rank);
			*out = *known;
			return 0;
		}
	}

	AUTO(module_free) struct module *module = malloc(sizeof(*module));
	if (!module)
		return -ENOMEM;

	*module = (struct module){
		/* Resolving a link in /proc would lead out of the target's namespace. */
		.path = strncmp(path, "/proc/", 6) ? realpath(path, NULL) : strdup(path),
		.name = strdup(basename(path)),
		.root = strdup(root),
		.rank = rank,
		.device = file.st_dev,
		.inode = file.st_ino,
	};
	if (!module->path || !module->name || !module->root)
		return -ENOMEM;

	int err = image_open(module->path, *root ? root : NULL, &module->image) ?:
			  vec_push(&modules->all, module);
	if (err)
		return err;

	*out = TAKE(module);
	return 0;
}

bool module_is_32bit(const struct module *module)
{
	return image_machine(module->image) == EM_386;
}

bool module_is_x86(const struct module *module)
{
	return image_machine(module->image) == EM_X86_64 || module_is_32bit(module);
}

bool modules_agree(const struct module *a, const struct module *b)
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
