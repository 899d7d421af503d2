// SPDX-License-Identifier: GPL-2.0-only
/* Works out which code an address space held when. */
#include "input/space.h"

/* The state while a process's events are replayed. */
struct replay {
	struct process *process;
	VEC(struct piece) live; /* by address; they do not overlap */
	u64 hash;
};

void process_fini(struct process *process)
{
	vec_fini(&process->events);
	vec_fini(&process->pieces);
	vec_fini(&process->generations);
}

int process_map(struct process *process, u64 time_ns, u64 vaddr, u64 size, struct module *module,
		u64 offset)
{
	struct mapping mapping = { vaddr, vaddr + MIN(size, UINT64_MAX - vaddr), offset, module };

	if (!module)
		return -ENOMEM;
	if (mapping.start == mapping.end)
		return 0;
	process->built = false;
	return vec_push(&process->events,
			(struct map_event){ time_ns, process->events.len, mapping });
}

static u64 mix(u64 hash, u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 ^ hash >> 32;
}

static u64 hash_of(const struct mapping *mapping)
{
	return mix(mix(mix(mix(1, (uintptr_t)mapping->module), mapping->start), mapping->end),
		   mapping->offset);
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
	return a->module == b->module && a->start - a->offset == b->start - b->offset;
}

static u32 current_generation(const struct replay *replay)
{
	return replay->process->generations.len - 1;
}

/* Starts a generation at @time_ns, unless the current one starts then. */
static int start_generation(struct replay *replay, u64 time_ns)
{
	struct generation *current = &replay->process->generations.at[current_generation(replay)];

	if (time_ns <= current->start_ns)
		return 0;
	current->hash = replay->hash;
	return vec_push(&replay->process->generations, (struct generation){ time_ns });
}

/* Puts @mapping in the place of the live pieces from @low up to @high, which it overlaps. */
static int replace(struct replay *replay, size_t low, size_t high, const struct mapping *mapping)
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
		if (live[i].first < now && vec_push(&replay->process->pieces, live[i]))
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

static int apply(struct replay *replay, u64 time_ns, const struct mapping *mapping)
{
	size_t low = vec_partition(&replay->live, piece, piece->mapping.end <= mapping->start);
	size_t high = vec_partition(&replay->live, piece, piece->mapping.start < mapping->end);
	bool changes_code = false;

	for (size_t i = low; i < high; i++) {
		const struct mapping *old = &replay->live.at[i].mapping;

		if (!same_code(old, mapping))
			changes_code |= old->module->kind != MODULE_UNKNOWN;
		else if (old->start <= mapping->start && old->end >= mapping->end)
			return 0;
	}
	replay->process->replaces_code |= changes_code;
	if (changes_code && start_generation(replay, time_ns))
		return -ENOMEM;
	return replace(replay, low, high, mapping);
}

static int inherit(struct replay *replay, const struct process *parent, u64 time_ns)
{
	u32 generation = process_generation_at(parent, time_ns);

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
	struct process *process = replay->process;

	process->pieces.len = process->generations.len = 0;
	if (vec_push(&process->generations, (struct generation){ 0 }) ||
	    (process->parent && inherit(replay, process->parent, process->start_ns)))
		return -ENOMEM;

	if (process->events.len)
		qsort(process->events.at, process->events.len, sizeof(*process->events.at),
		      compare_events);
	vec_for_each(event, &process->events) {
		/* A compiler maps its code's memory again with each change of protection. */
		if (process->has_jitdump && event->mapping.module->kind == MODULE_UNKNOWN)
			continue;
		if (apply(replay, event->time_ns, &event->mapping))
			return -ENOMEM;
	}

	process->generations.at[current_generation(replay)].hash = replay->hash;
	vec_for_each(piece, &replay->live)
		piece->last = UINT32_MAX;
	return vec_append(&process->pieces, replay->live.at, replay->live.len);
}

/* Its parent must be built. */
static int build_one(struct process *process)
{
	struct replay replay = { process };

	process->names_in_use = process->names;
	if (!process->names && process->parent)
		process->names_in_use = process->parent->names_in_use;
	replay.hash = mix(2, (uintptr_t)process->names_in_use);
	int err = replay_events(&replay);
	vec_fini(&replay.live);
	if (err)
		return err;

	if (process->pieces.len)
		qsort(process->pieces.at, process->pieces.len, sizeof(*process->pieces.at),
		      compare_pieces);
	index_pieces(process->pieces.at, process->pieces.len);
	process->built = true;
	return 0;
}

int process_build(struct process *process)
{
	VEC(struct process *) ancestors = { 0 };
	int err = 0;

	for (; process && !process->built && !err; process = process->parent)
		err = vec_push(&ancestors, process);
	while (ancestors.len && !err)
		err = build_one(ancestors.at[--ancestors.len]);
	vec_fini(&ancestors);
	return err;
}

u32 process_generation_at(const struct process *process, u64 time_ns)
{
	return vec_partition(&process->generations, generation, generation->start_ns <= time_ns) -
	       1;
}

static const struct mapping *find_piece(const struct piece *pieces, size_t len, u32 generation,
					u64 vaddr)
{
	if (!len || pieces[len / 2].reach <= vaddr)
		return NULL;

	const struct piece *root = &pieces[len / 2];
	const struct mapping *found = NULL;
	if (root->mapping.start <= vaddr) {
		if (vaddr < root->mapping.end && root->first <= generation &&
		    generation <= root->last)
			return &root->mapping;
		found = find_piece(root + 1, (len - 1) / 2, generation, vaddr);
	}
	return found ?: find_piece(pieces, len / 2, generation, vaddr);
}

const struct mapping *process_find(const struct process *process, u32 generation, u64 vaddr)
{
	return find_piece(process->pieces.at, process->pieces.len, generation, vaddr);
}
