// SPDX-License-Identifier: GPL-2.0-only
/* Maps the code that a jitdump file lists, each function from the time that it was compiled. */
#include "symbols/jitdump.h"

#include <stdio.h>

#include "base/diag.h"
#include "load/jit_clock.h"
#include "load/mmaps.h"

struct listing {
	const struct mmaps *mmaps;
	struct trace *trace;
	struct space *space;
	const struct mmap_event *marker;
	struct jitdump dump;
	VEC(struct map_event) functions; /* in the order of the file; `order` is the index */
	time_vec times; /* of each of them */
	time_vec calls; /* of the vDSO */
	struct table objects; /* by the runtime's index */
};

static void listing_fini(struct listing *listing)
{
	vec_fini(&listing->functions);
	vec_fini(&listing->times);
	vec_fini(&listing->calls);
	table_fini(&listing->objects);
}

static int add_record(struct listing *listing, const struct jit_record *record)
{
	struct object *object = table_get(&listing->objects, record->index);

	if (record->code) {
		object = object_of_bytes(&listing->trace->spaces.catalog, record->name,
					 record->code, record->size);
		if (!object || table_put(&listing->objects, record->index, object))
			return -ENOMEM;
		object->is_function = true;
	}
	if (!object || !object->size)
		return 0;

	struct placement mapping = { record->vaddr, record->vaddr + object->size, 0, object };
	return vec_push(&listing->functions, (struct map_event){ 0, listing->functions.len, mapping }) ?:
		       vec_push(&listing->times, record->time);
}

/*
 * A runtime maps the file about when it writes the header, and before the first record. If perf did
 * not see that, all that is known is that both clocks count from boot.
 */
static void estimate_times(struct listing *listing)
{
	u64 first = listing->times.at[0], created = listing->dump.created;
	u64 start = created && created <= first ? created : first;
	u64 offset_ns = listing->marker->time_ns ? listing->marker->time_ns - start : 0;

	vec_for_each(time, &listing->times)
		*time = MAX((s64)(*time + offset_ns), 1);
}

static int compare_starts(const void *left, const void *right)
{
	const struct map_event *a = left, *b = right;

	return (a->mapping.start > b->mapping.start) - (a->mapping.start < b->mapping.start);
}

/* The last time at which a function took over addresses from another, or 0. */
static u64 last_reuse_ns(struct listing *listing)
{
	u64 reach = 0, latest_ns = 0, reuse_ns = 0;

	qsort(listing->functions.at, listing->functions.len, sizeof(struct map_event),
	      compare_starts);
	vec_for_each(function, &listing->functions) {
		bool overlaps = function->mapping.start < reach;

		latest_ns = MAX(overlaps ? latest_ns : 0, listing->times.at[function->order]);
		reuse_ns = MAX(reuse_ns, overlaps ? latest_ns : 0);
		reach = MAX(reach, function->mapping.end);
	}
	return reuse_ns;
}

/* The last vDSO that the process, or an ancestor, mapped before the marker; or NULL. */
static const struct mmap_event *find_vdso(const struct listing *listing)
{
	const struct mmap_event *vdso = NULL;

	for (const struct space *owner = listing->space; owner && !vdso; owner = owner->parent)
		vec_for_each(event, &listing->mmaps->user)
			if (event->pid == owner->pid && !strcmp(event->name, "[vdso]") &&
			    event->time_ns <= listing->marker->time_ns &&
			    (!vdso || event->time_ns >= vdso->time_ns))
				vdso = event;
	return vdso;
}

/* Times matter only where they tell which of two functions ran at an address. */
static int refine_times(struct listing *listing)
{
	const struct trace *trace = listing->trace;
	u64 reuse_ns = last_reuse_ns(listing), slack_ns = jit_clock_slack_ns(reuse_ns);
	const struct mmap_event *vdso = reuse_ns ? find_vdso(listing) : NULL;
	const time_vec *calls = &listing->calls;

	if (vdso && trace->format == TRACE_INTEL_PT &&
	    jit_clock_find_calls(listing->trace, vdso->vaddr, vdso->size, &listing->calls))
		return -ENOMEM;
	if (!reuse_ns || (calls->len && reuse_ns + slack_ns < calls->at[0]) ||
	    jit_clock_align(&listing->times, calls, slack_ns))
		return 0;
	diag("the times in %s cannot be set beside the trace's, so code at addresses that it reuses "
	     "may have the wrong name",
	     listing->marker->name);
	diag_hint("record while more functions are compiled, without --filter, or set "
		  "JITDUMP_USE_ARCH_TIMESTAMP=1 if the runtime knows it");
	return 0;
}

static int convert_times(struct listing *listing)
{
	const struct trace *trace = listing->trace;

	if (trace->timeless || listing->dump.tsc_times) {
		vec_for_each(time, &listing->times)
			*time = trace->timeless ? 0 : pt_tsc_to_ns(&trace->pt, *time);
		return 0;
	}
	estimate_times(listing);
	return refine_times(listing);
}

static int compare_orders(const void *left, const void *right)
{
	const struct map_event *a = left, *b = right;

	return (a->order > b->order) - (a->order < b->order);
}

static int map_functions(struct listing *listing)
{
	for (struct jit_record record; jitdump_next(&listing->dump, &record);)
		if (add_record(listing, &record))
			return -ENOMEM;
	if (!listing->functions.len)
		return 0;
	if (convert_times(listing))
		return -ENOMEM;

	qsort(listing->functions.at, listing->functions.len, sizeof(struct map_event),
	      compare_orders);
	vec_for_each(function, &listing->functions)
		if (space_map(listing->space, listing->times.at[function->order],
			      function->mapping.start, function->mapping.object->size,
			      function->mapping.object, 0))
			return -ENOMEM;
	return 0;
}

/* A process that was forked before perf came has its parent's file mapped too. */
static bool is_inherited(const struct mmaps *mmaps, const struct mmap_event *marker, s32 pid)
{
	vec_for_each(event, &mmaps->user)
		if (event->pid == pid && !strcmp(event->name, marker->name))
			return marker->pid != pid;
	return false;
}

int jitdump_map(struct mmaps *mmaps, struct space *space, const struct mmap_event *marker,
		s32 named_pid)
{
	SCOPED(listing_fini) struct listing listing = { mmaps, mmaps->trace, space, marker };
	struct object *file = object_get(&mmaps->trace->spaces.catalog, OBJECT_BYTES, marker->name,
					 &(struct build_id){ 0 });

	if (!file)
		return -ENOMEM;
	if (file->loaded || is_inherited(mmaps, marker, named_pid))
		return 0;
	file->loaded = true;

	int err =
		runtime_file_open(mmaps->trace->spaces.catalog.symfs, marker->name, &file->memory);
	if (err || !jitdump_start(file->memory.bytes, file->memory.size, &listing.dump)) {
		diag("cannot read %s (%s), so the code that it lists is not decoded", marker->name,
		     err ? strerror(-err) : "not a jitdump file");
		diag_hint(
			"put the file that the runtime wrote in a folder, and pass that as --symfs");
		return 0;
	}
	space->has_jitdump = true;
	return map_functions(&listing);
}
