// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds the kernel's code as regions, of which a later one covers an earlier. The kernel proper and
 * BPF programs are read at once, as they may be patched or gone when a window needs them. Modules
 * are read a page at a time, as the trace reaches them.
 */
#include "save/kernel_code.h"

#include "base/diag.h"
#include "base/table.h"

/* Nothing tells where a function ends but the next symbol. */
#define FUNCTION_SIZE_MAX (64 << 10)
#define IMAGE_NAME "[kernel.kallsyms]"

struct region {
	u64 from_ns, vaddr, size;
	u8 *bytes;
	u32 image; /* or 0, while nothing of it is saved */
};

struct kernel_code {
	struct notes *notes;
	struct kernel_names *names;
	struct kcore *kcore;
	u64 start_ns;
	VEC(struct region) regions;
	struct table saved; /* by image and address */
};

/* Takes over the bytes of @region. */
static int add_region(struct kernel_code *code, struct region region)
{
	if (region.bytes && !vec_push(&code->regions, region))
		return 0;
	free(region.bytes);
	return -ENOMEM;
}

static int read_region(struct kernel_code *code, u64 time_ns, u64 vaddr, u64 size)
{
	AUTO(free) u8 *bytes = malloc(size ?: 1);

	size = bytes ? kcore_read(code->kcore, vaddr, bytes, size) : 0;
	return bytes && !size ?
		       0 :
		       add_region(code, (struct region){ time_ns, vaddr, size, TAKE(bytes) });
}

int kernel_code_new(struct notes *notes, struct kernel_names *names, u64 time_ns,
		    struct kernel_code **out)
{
	AUTO(kernel_code_free) struct kernel_code *code = malloc(sizeof(*code));
	u64 start, end;

	if (!code)
		return -ENOMEM;
	*code = (struct kernel_code){ notes, names, NULL, time_ns };
	kernel_names_text(names, &start, &end);

	int err = kcore_new(&code->kcore);

	if (err) {
		diag_errno(err, "cannot read the kernel's code from /proc/kcore");
		diag_hint("it needs CAP_SYS_RAWIO and CONFIG_PROC_KCORE; or leave out --kernel");
	}
	err = err ?: read_region(code, time_ns, start, end - start);
	if (!err)
		*out = TAKE(code);
	return err;
}

void kernel_code_free(struct kernel_code *code)
{
	if (!code)
		return;
	kcore_free(code->kcore);
	vec_for_each(region, &code->regions)
		free(region->bytes);
	vec_fini(&code->regions);
	table_fini(&code->saved);
	free(code);
}

void kernel_code_restart(struct kernel_code *code)
{
	vec_for_each(region, &code->regions)
		region->image = 0;
	table_fini(&code->saved);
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

	if (time_ns < code->start_ns)
		return 0;
	if (record->type == PERF_RECORD_TEXT_POKE && poke->new_size) {
		u8 *bytes = malloc(poke->new_size);

		if (bytes)
			memcpy(bytes, poke->bytes + poke->old_size, poke->new_size);
		return add_region(code,
				  (struct region){ time_ns, poke->vaddr, poke->new_size, bytes });
	}
	if (record->type == PERF_RECORD_KSYMBOL &&
	    !(symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		return read_region(code, time_ns, symbol->vaddr, symbol->size);
	return 0;
}

void kernel_code_span(const struct kernel_code *code, u64 time_ns, u64 *from_ns, u64 *until_ns)
{
	*from_ns = 0;
	*until_ns = UINT64_MAX;
	vec_for_each(region, &code->regions) {
		if (region->from_ns <= MAX(time_ns, code->start_ns))
			*from_ns = MAX(*from_ns, region->from_ns);
		else
			*until_ns = MIN(*until_ns, region->from_ns);
	}
}

/* The region at @vaddr, or NULL. *@end is where another takes over. */
static struct region *region_at(const struct kernel_code *code, u64 time_ns, u64 vaddr, u64 *end)
{
	struct region *found = NULL;

	*end = UINT64_MAX;
	vec_for_each(region, &code->regions) {
		if (region->from_ns > MAX(time_ns, code->start_ns))
			continue;
		if (region->vaddr > vaddr)
			*end = MIN(*end, region->vaddr);
		else if (vaddr - region->vaddr < region->size &&
			 (!found || region->from_ns >= found->from_ns))
			found = region;
	}
	if (found)
		*end = MIN(*end, found->vaddr + found->size);
	return found;
}

int kernel_code_locate(struct kernel_code *code, u64 time_ns, u64 vaddr, struct code_place *place)
{
	u64 end;

	if (!region_at(code, time_ns, vaddr, &end) &&
	    read_region(code, code->start_ns, vaddr - vaddr % PAGE_BYTES, PAGE_BYTES))
		return -ENOMEM;

	const struct region *region = region_at(code, time_ns, vaddr, &end);

	if (region) {
		place->bytes = region->bytes + (vaddr - region->vaddr);
		place->size = end - vaddr;
	}
	return 0;
}

static int save_part(struct kernel_code *code, struct region *region, u64 start, u64 end)
{
	if (!region->image) {
		region->image = notes_image(code->notes, 0,
					    (struct note_image){ 0, SAVED_MEMORY, region->size },
					    IMAGE_NAME);
		notes_mapping(code->notes, (struct note_mapping){ NOTE_KERNEL_PID, region->image,
								  region->from_ns, region->vaddr,
								  region->size });
	}

	u64 key = hash_bytes(hash_bytes(region->image, &start, sizeof(start)), &end, sizeof(end));

	if (!table_get(&code->saved, key))
		notes_image_bytes(code->notes, region->image, start - region->vaddr,
				  region->bytes + (start - region->vaddr), end - start);
	return table_put(&code->saved, key, code);
}

/*
 * Against Indirect Target Selection, the kernel makes thunks of `jmp *%reg; int3` in pages of their
 * own. No symbol covers those, so the nearest one is some other page's.
 */
static bool is_unnamed_thunk(const struct region *region, u64 vaddr, u64 symbol_vaddr)
{
	const u8 *code = region->bytes + (vaddr - region->vaddr),
		 *end = region->bytes + region->size;

	code += *code == 0x41;
	return symbol_vaddr / PAGE_BYTES != vaddr / PAGE_BYTES && vaddr > region->vaddr &&
	       region->bytes[vaddr - region->vaddr - 1] == 0xcc && end - code >= 3 &&
	       code[0] == 0xff && (code[1] & 0xf8) == 0xe0 && code[2] == 0xcc;
}

int kernel_code_save(struct kernel_code *code, u64 time_ns, u64 vaddr, u64 size)
{
	int err = 0;

	for (u64 last = vaddr + size, next; !err && vaddr < last; vaddr = next) {
		struct region *region = region_at(code, time_ns, vaddr, &next);
		u64 start = vaddr, end = last;

		if (!region)
			break;
		kernel_names_bounds(code->names, vaddr, &start, &end);

		bool is_thunk = is_unnamed_thunk(region, vaddr, start);

		if (is_thunk || end - start > FUNCTION_SIZE_MAX) {
			start = vaddr;
			end = last;
		}
		next = MIN(next, end);
		err = is_thunk ? kernel_names_add(
					 code->names,
					 &(struct symbol){ vaddr, 0, "__x86_indirect_its_thunk" }) :
				 kernel_names_need(code->names, vaddr);
		err = err   ?:
			      save_part(code, region, MAX(start, region->vaddr),
					MIN(end, region->vaddr + region->size));
	}
	return err;
}
