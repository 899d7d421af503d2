// SPDX-License-Identifier: GPL-2.0-only
/* Answers what lies at an address, for the decoders and for the reports. */
#include "space/space.h"

#include "base/diag.h"
#include "code/graph.h"

#define RECENT_ADDRESSES 509

struct named_address {
	u64 era;
	const struct space *space;
	u32 generation;
	u64 vaddr;
	const struct function *function;
};

/* The code of one generation, shared by all that hold the same. */
struct view {
	const struct space *space;
	u32 generation;
	struct block_graph *graph;
};

static struct space *space_of(struct space *space, bool kernel)
{
	return kernel && !space->owner->is_flat ? &space->owner->kernel : space;
}

static void clip(struct code_place *place, const struct placement *mapping, u64 vaddr)
{
	place->size = MIN(place->size, mapping->end - vaddr);
	place->end_vaddr = MIN(place->end_vaddr, mapping->end);
	if (place->start_vaddr < mapping->start) {
		place->start_vaddr = mapping->start;
		place->is_entry = false;
	}
}

static int locate_locked(const struct view *view, u64 vaddr, struct code_place *place)
{
	struct catalog *catalog = &view->space->owner->catalog;
	const struct placement *mapping = space_find(view->space, view->generation, vaddr);
	struct placement nowhere = { vaddr, vaddr + (vaddr < UINT64_MAX), 0, catalog->nowhere };

	mapping = mapping ?: &nowhere;
	u64 offset = vaddr - mapping->start + mapping->offset;
	object_load(catalog, mapping->object);
	place->bytes = object_code_at(mapping->object, offset, &place->size);
	int err = object_name_place(catalog, mapping->object, view->space->names_in_use, vaddr,
				    offset, place);
	clip(place, mapping, vaddr);
	return err;
}

static int locate(void *context, u64 vaddr, struct code_place *place)
{
	const struct view *view = context;

	pthread_mutex_lock(&view->space->owner->lock);
	int err = locate_locked(view, vaddr, place);
	pthread_mutex_unlock(&view->space->owner->lock);
	return err;
}

/* Needs no lock: neither a built process nor the probes change while graphs exist. */
static bool is_probe_site(void *context, u64 vaddr)
{
	const struct view *view = context;
	const struct placement *mapping = space_find(view->space, view->generation, vaddr);

	return mapping &&
	       table_get(&mapping->object->probes, vaddr - mapping->start + mapping->offset);
}

static struct view *view_get(struct spaces *spaces, const struct space *space, u32 generation)
{
	u64 hash = space->generations.at[generation].hash;
	struct view *view = table_get(&spaces->views, hash);
	if (view)
		return view;

	view = malloc(sizeof(*view));
	if (!view)
		return NULL;
	*view = (struct view){ space, generation };

	bool probed = spaces->catalog.hides_probes && space != &spaces->kernel;
	struct code_space callbacks = { locate, probed ? is_probe_site : NULL, view };
	if (block_graph_new(&callbacks, &view->graph)) {
		free(TAKE(view));
	} else if (table_put(&spaces->views, hash, view)) {
		block_graph_free(view->graph);
		free(TAKE(view));
	}
	return view;
}

/* Says, once, what may be wrong with the code of @space, now that the trace has reached it. */
static void warn_of_doubts(struct spaces *spaces, const struct space *space)
{
	if (space == &spaces->kernel) {
		if (!spaces->kernel_missing)
			return;
		spaces->kernel_missing = false;
		diag("the traced kernel's code is not at hand, so it is not decoded");
		diag_hint(
			"record with `perf record --kcore`, or read the trace as root in the same boot");
	} else if (space->replaces_code && spaces->lacks_times) {
		spaces->lacks_times = false;
		diag("process %d replaced some of its code, and the file does not say when; only the "
		     "later code is decoded",
		     space->pid);
		diag_hint("record with `perf record --timestamp`, and without tsc=0");
	}
}

/* Builds @space if need be; false when out of memory. A built one takes no lock. */
static bool is_built(struct space *space)
{
	if (likely(__atomic_load_n(&space->built, __ATOMIC_ACQUIRE)))
		return true;
	pthread_mutex_lock(&space->owner->lock);

	int err = space_build(space);

	pthread_mutex_unlock(&space->owner->lock);
	return !err;
}

static struct block_graph *graph_at(void *context, bool kernel, u64 time_ns, u64 *until_ns)
{
	struct space *space = space_of(context, kernel);
	struct spaces *spaces = space->owner;

	if (!is_built(space))
		return NULL;

	u32 index = space_generation_at(space, time_ns);
	struct generation *generation = &space->generations.at[index];
	struct block_graph *graph = __atomic_load_n(&generation->graph, __ATOMIC_ACQUIRE);

	if (index + 1 < space->generations.len)
		*until_ns = MIN(*until_ns, generation[1].start_ns);
	if (likely(graph))
		return graph;
	pthread_mutex_lock(&spaces->lock);
	warn_of_doubts(spaces, space);

	const struct view *view = view_get(spaces, space, index);

	graph = view ? view->graph : NULL;
	__atomic_store_n(&generation->graph, graph, __ATOMIC_RELEASE);
	pthread_mutex_unlock(&spaces->lock);
	return graph;
}

static u64 new_era(void)
{
	static u64 eras;

	return __atomic_add_fetch(&eras, 1, __ATOMIC_RELAXED);
}

int spaces_init(struct spaces *spaces, const char *symfs)
{
	spaces->kernel.owner = spaces;
	spaces->era = new_era();
	pthread_mutex_init(&spaces->lock, NULL);
	return catalog_init(&spaces->catalog, symfs);
}

static void space_fini(struct space *space)
{
	vec_fini(&space->events);
	vec_fini(&space->pieces);
	vec_fini(&space->generations);
}

void spaces_fini(struct spaces *spaces)
{
	spaces_forget(spaces);
	catalog_fini(&spaces->catalog);
	vec_for_each(space, &spaces->all) {
		space_fini(*space);
		free(*space);
	}
	vec_fini(&spaces->all);
	space_fini(&spaces->kernel);
}

struct space *space_new(struct spaces *spaces, s32 pid)
{
	AUTO(free) struct space *space = malloc(sizeof(*space));

	if (!space || vec_push(&spaces->all, space))
		return NULL;
	*space = (struct space){ spaces, { graph_at, space }, pid };
	return TAKE(space);
}

int space_map(struct space *space, u64 time_ns, u64 vaddr, u64 size, struct object *object,
	      u64 offset)
{
	struct placement mapping = { vaddr, vaddr + MIN(size, UINT64_MAX - vaddr), offset, object };

	if (!object)
		return -ENOMEM;
	if (mapping.start == mapping.end)
		return 0;
	space->built = false;
	return vec_push(&space->events, (struct map_event){ time_ns, space->events.len, mapping });
}

void spaces_forget(struct spaces *spaces)
{
	struct view *view;

	for (size_t cursor = 0; (view = table_next(&spaces->views, &cursor)); free(view))
		block_graph_free(view->graph);
	table_fini(&spaces->views);
	spaces->era = new_era();
	vec_for_each(space, &spaces->all)
		(*space)->built = false;
	spaces->kernel.built = false;
}

const struct function *space_function_at(struct space *space, u64 time_ns, u64 vaddr)
{
	/* Most windows ask for the same few. */
	static __thread struct named_address recents[RECENT_ADDRESSES];
	struct named_address *recent = &recents[vaddr % RECENT_ADDRESSES];
	struct spaces *spaces = space->owner;

	space = space_of(space, is_kernel_vaddr(vaddr));
	if (!is_built(space))
		return spaces->catalog.nowhere->unnamed;

	struct view view = { space, space_generation_at(space, time_ns) };

	if (recent->era != spaces->era || recent->space != space ||
	    recent->generation != view.generation || recent->vaddr != vaddr) {
		struct code_place place = { 0 };

		locate(&view, vaddr, &place);
		*recent = (struct named_address){ spaces->era, space, view.generation, vaddr,
						  place.function };
	}
	return recent->function ?: spaces->catalog.nowhere->unnamed;
}

const struct object *space_elf_at(struct space *space, u64 time_ns, u64 vaddr, u64 *own)
{
	struct spaces *spaces = space->owner;
	const struct placement *mapping = NULL;

	space = space_of(space, is_kernel_vaddr(vaddr));
	pthread_mutex_lock(&spaces->lock);
	if (!space_build(space))
		mapping = space_find(space, space_generation_at(space, time_ns), vaddr);
	if (mapping)
		object_load(&spaces->catalog, mapping->object);
	struct image *image = mapping ? mapping->object->image : NULL;
	pthread_mutex_unlock(&spaces->lock);

	if (!image || !image_offset_to_vaddr(image, vaddr - mapping->start + mapping->offset, own))
		return NULL;
	return mapping->object;
}

const char *space_name_at(struct space *space, u64 time_ns, u64 vaddr, u64 *offset)
{
	const struct function *function = space_function_at(space, time_ns, vaddr);
	const struct object *elf = space_elf_at(space, time_ns, vaddr, offset);
	struct code_place place = { 0 };

	if (function->is_nameless)
		return elf ? function->file : NULL;
	space = space_of(space, is_kernel_vaddr(vaddr));
	pthread_mutex_lock(&space->owner->lock);
	locate_locked(&(struct view){ space, space_generation_at(space, time_ns) }, vaddr, &place);
	pthread_mutex_unlock(&space->owner->lock);
	*offset = vaddr - place.start_vaddr;
	return function->name;
}

const struct build_id *space_build_id_at(struct space *space, u64 time_ns, u64 vaddr)
{
	const struct object *elf = space_elf_at(space, time_ns, vaddr, &(u64){ 0 });

	return elf ? image_build_id(elf->image) : NULL;
}

u64 space_landing_pad(struct space *space, u64 time_ns, u64 return_vaddr)
{
	u64 call;
	const struct object *elf = space_elf_at(space, time_ns, return_vaddr - 1, &call);

	if (!elf)
		return 0;

	u64 pad = elf->symbols.len ? (uintptr_t)table_get(&elf->landings, call + 1) :
				     image_landing_pad(elf->image, call + 1);

	return pad ? pad - (call + 1) + return_vaddr : 0;
}

enum frame_kind space_frame_kind(struct space *space, u64 time_ns, u64 vaddr)
{
	u64 own;
	const struct object *elf = space_elf_at(space, time_ns, vaddr, &own);

	return elf ? image_frame_kind(elf->image, own) : FRAME_UNKNOWN;
}
