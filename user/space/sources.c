// SPDX-License-Identifier: GPL-2.0-only
/* Finds the DWARF of an address: in the file that is mapped there, or in the kernel's vmlinux. */
#include "space/space.h"

#define KERNEL_ALIGNMENT (2ULL << 20)

static void open_vmlinux(struct spaces *spaces, bool may_download)
{
	struct kernel_build *build = &spaces->kernel_build;
	struct build_id id = { 0 };
	size_t size = 0;
	u64 text_vaddr;

	object_load(&spaces->catalog, build->object);

	const u8 *bytes = object_code_at(build->object, 0, &size);

	if (!bytes || size <= sizeof(text_vaddr))
		return;
	memcpy(&text_vaddr, bytes, sizeof(text_vaddr));
	id.size = MIN(size - sizeof(text_vaddr), BUILD_ID_MAX);
	memcpy(id.bytes, bytes + sizeof(text_vaddr), id.size);
	build->object->image = image_find_vmlinux(spaces->catalog.symfs ?: "", &id, may_download);

	size_t len = 0;
	const struct image_segment *segments =
		build->object->image ? image_segments(build->object->image, &len) : NULL;

	/* _stext starts the first segment, and the kernel moves by whole huge pages. */
	build->bias =
		len ? (text_vaddr & -KERNEL_ALIGNMENT) - (segments->vaddr & -KERNEL_ALIGNMENT) : 0;
}

static const struct object *vmlinux_at(struct spaces *spaces, u64 vaddr, bool may_download,
				       u64 *own)
{
	struct kernel_build *build = &spaces->kernel_build;

	pthread_mutex_lock(&spaces->lock);
	if (!build->object->image && !build->was_sought[may_download])
		open_vmlinux(spaces, may_download);
	build->was_sought[may_download] = true;
	pthread_mutex_unlock(&spaces->lock);
	*own = vaddr - build->bias;
	return build->object->image ? build->object : NULL;
}

static const struct object *elf_of(struct space *space, u64 time_ns, u64 vaddr, u64 *own)
{
	if (is_kernel_vaddr(vaddr) && space->owner->kernel_build.object)
		return vmlinux_at(space->owner, vaddr, true, own);
	return space_elf_at(space, time_ns, vaddr, own);
}

size_t space_source_at(struct space *space, u64 time_ns, u64 vaddr, struct source_frame *frames,
		       size_t max)
{
	u64 own;
	const struct object *elf = elf_of(space, time_ns, vaddr, &own);

	return elf ? image_source(elf->image, own, frames, max) : 0;
}

u64 space_next_line(struct space *space, u64 time_ns, u64 vaddr)
{
	u64 own;
	const struct object *elf = elf_of(space, time_ns, vaddr, &own);
	u64 next = elf ? image_next_line(elf->image, own) : UINT64_MAX;

	return next == UINT64_MAX ? next : vaddr + (next - own);
}

/* Returns false when out of memory. */
static bool name_scope(struct catalog *catalog, struct object *elf, const struct code_scope *scope)
{
	if (!scope->parent || scope->function)
		return true;
	if (name_scope(catalog, elf, scope->parent))
		((struct code_scope *)scope)->function = object_inlined_function(
			catalog, elf, scope_name(elf->image, scope) ?: "[unknown]");
	return scope->function;
}

const struct code_scope *space_scope_at(struct space *space, u64 time_ns, u64 vaddr, u64 *bias)
{
	u64 own;
	const struct object *elf = elf_of(space, time_ns, vaddr, &own);
	const struct code_scope *scope = elf ? image_scope_at(elf->image, own) : NULL;

	if (!scope)
		return NULL;
	if (bias)
		*bias = vaddr - own;
	pthread_mutex_lock(&space->owner->lock);
	bool is_named = name_scope(&space->owner->catalog, (struct object *)elf, scope);
	pthread_mutex_unlock(&space->owner->lock);
	return is_named ? scope : NULL;
}

bool spaces_have_inlined(struct spaces *spaces, const struct function *function)
{
	const struct object *elf = function->image;
	u64 own = function->start;

	if (is_kernel_vaddr(own) && spaces->kernel_build.object)
		elf = vmlinux_at(spaces, own, false, &own);
	return elf && elf->image && function->end && image_has_inlined(elf->image, own);
}
