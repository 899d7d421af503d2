// SPDX-License-Identifier: GPL-2.0-only
/* Works out which code an address space held when. */
#include "space/history.h"

/* The state while a process's events are replayed. */
struct replay {
	struct space *space;
	VEC(struct piece) live; /* by address; they do not overlap */
	u64 hash;
};

static u64 mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 ^ hash >> 32;
}

static u64 hash_of(const struct placement *mapping)
{
	return mix(mix(mix(mix(1, (uintptr_t)mapping->object), mapping->start), mapping->end),
		   mapping->offset);
}

static bool same_code(const struct placement *a, const struct placement *b)
{
	return a->object == b->object && a->start - a->offset == b->start - b->offset;
}

static u32 current_generation(const struct replay *replay)
{
	return replay->space->generations.len - 1;
}

/* Starts a generation at @time_ns, unless the current one starts then. */
static int start_generation(struct replay *replay, u64 time_ns)
{
	struct generation *current = &replay->space->generations.at[current_generation(replay)];

	if (time_ns <= current->start_ns)
		return 0;
	current->hash = replay->hash;
	return vec_push(&replay->space->generations, (struct generation){ time_ns });
}

/* Puts @mapping in the place of the live pieces from @low up to @high, which it overlaps. */
static int replace(struct replay *replay, size_t low, size_t high, const struct placement *mapping)
{
	u32 now = current_generation(replay);
	struct piece fresh[3];
	size_t len = 0;

	if (vec_reserve(&replay->live, ARRAY_SIZE(fresh)))
		return -ENOMEM;

	struct piece *live = replay->live.at;
	if (low < high && live[low].mapping.start < mapping->start) {
		fresh[len] = (struct piece){ live[low].mapping, now };
		fresh[len++].mapping.end = mapping->start;
	}
	fresh[len++] = (struct piece){ *mapping, now };
	if (low < high && live[high - 1].mapping.end > mapping->end) {
		fresh[len] = (struct piece){ live[high - 1].mapping, now };
		fresh[len].mapping.offset += mapping->end - fresh[len].mapping.start;
		fresh[len++].mapping.start = mapping->end;
	}

	for (size_t i = low; i < high; i++) {
		replay->hash -= hash_of(&live[i].mapping);
		live[i].last = now - 1;
		if (live[i].first < now && vec_push(&replay->space->pieces, live[i]))
			return -ENOMEM;
	}
	memmove(live + low + len, live + high, (replay->live.len - high) * sizeof(*live));
	replay->live.len += len - (high - low);
	for (size_t i = 0; i < len; i++) {
		live[low + i] = fresh[i];
		replay->hash += hash_of(&fresh[i].mapping);
	}
	return 0;
}

static int apply(struct replay *replay, u64 time_ns, const struct placement *mapping)
{
	size_t low = vec_partition(&replay->live, piece, piece->mapping.end <= mapping->start);
	size_t high = vec_partition(&replay->live, piece, piece->mapping.start < mapping->end);
	bool changes_code = false;

	for (size_t i = low; i < high; i++) {
		const struct placement *old = &replay->live.at[i].mapping;

		if (!same_code(old, mapping))
			changes_code |= old->object->kind != OBJECT_UNKNOWN;
		else if (old->start <= mapping->start && old->end >= mapping->end)
			return 0;
	}
	replay->space->replaces_code |= changes_code;
	if (changes_code && start_generation(replay, time_ns))
		return -ENOMEM;
	return replace(replay, low, high, mapping);
}

static int inherit(struct replay *replay, const struct space *parent, u64 time_ns)
{
	u32 generation = space_generation_at(parent, time_ns);

	vec_for_each(piece, &parent->pieces)
		if (piece->first <= generation && generation <= piece->last &&
		    apply(replay, 0, &piece->mapping))
			return -ENOMEM;
	return 0;
}

static int compare_events(const void *left, const void *right)
{
	const struct map_event *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return a->time_ns < b->time_ns ? -1 : 1;
	return (a->order > b->order) - (a->order < b->order);
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return (a->mapping.start > b->mapping.start) - (a->mapping.start < b->mapping.start);
}

static u64 index_pieces(struct piece *pieces, size_t len)
{
	if (!len)
		return 0;

	struct piece *root = &pieces[len / 2];
	u64 below = index_pieces(pieces, len / 2), above = index_pieces(root + 1, (len - 1) / 2);
	root->reach = MAX(root->mapping.end, MAX(below, above));
	return root->reach;
}

static int replay_events(struct replay *replay)
{
	struct space *space = replay->space;

	space->pieces.len = space->generations.len = 0;
	if (vec_push(&space->generations, (struct generation){ 0 }) ||
	    (space->parent && inherit(replay, space->parent, space->start_ns)))
		return -ENOMEM;

	if (space->events.len)
		qsort(space->events.at, space->events.len, sizeof(*space->events.at),
		      compare_events);
	vec_for_each(event, &space->events) {
		/* A compiler maps its code's memory again with each change of protection. */
		if (space->has_jitdump && event->mapping.object->kind == OBJECT_UNKNOWN)
			continue;
		if (apply(replay, event->time_ns, &event->mapping))
			return -ENOMEM;
	}

	space->generations.at[current_generation(replay)].hash = replay->hash;
	vec_for_each(piece, &replay->live)
		piece->last = UINT32_MAX;
	return vec_append(&space->pieces, replay->live.at, replay->live.len);
}

/* Its parent must be built. */
static int build_one(struct space *space)
{
	struct replay replay = { space };

	space->names_in_use = space->names;
	if (!space->names && space->parent)
		space->names_in_use = space->parent->names_in_use;
	replay.hash = mix(2, (uintptr_t)space->names_in_use);
	int err = replay_events(&replay);
	vec_fini(&replay.live);
	if (err)
		return err;

	if (space->pieces.len)
		qsort(space->pieces.at, space->pieces.len, sizeof(*space->pieces.at),
		      compare_pieces);
	index_pieces(space->pieces.at, space->pieces.len);
	/* Release: pairs with is_built(), after which a thread reads it without the lock. */
	__atomic_store_n(&space->built, true, __ATOMIC_RELEASE);
	return 0;
}

int space_build(struct space *space)
{
	VEC(struct space *) ancestors = { 0 };
	int err = 0;

	for (; space && !space->built && !err; space = space->parent)
		err = vec_push(&ancestors, space);
	while (ancestors.len && !err)
		err = build_one(ancestors.at[--ancestors.len]);
	vec_fini(&ancestors);
	return err;
}

u32 space_generation_at(const struct space *space, u64 time_ns)
{
	return vec_partition(&space->generations, generation, generation->start_ns <= time_ns) - 1;
}

static const struct placement *find_piece(const struct piece *pieces, size_t len, u32 generation,
					  u64 vaddr)
{
	if (!len || pieces[len / 2].reach <= vaddr)
		return NULL;

	const struct piece *root = &pieces[len / 2];
	const struct placement *found = NULL;
	if (root->mapping.start <= vaddr) {
		if (vaddr < root->mapping.end && root->first <= generation &&
		    generation <= root->last)
			return &root->mapping;
		found = find_piece(root + 1, (len - 1) / 2, generation, vaddr);
	}
	return found ?: find_piece(pieces, len / 2, generation, vaddr);
}

const struct placement *space_find(const struct space *space, u32 generation, u64 vaddr)
{
	return find_piece(space->pieces.at, space->pieces.len, generation, vaddr);
}
