// SPDX-License-Identifier: GPL-2.0-only
/* Reads the CPUs' rings of sightings into the history, in order of time. */
#include "base/clock.h"
#include "sampler/sample.h"
#include "waits/waits.h"

/* The two clocks are read one after the other, and may seem this far apart. */
#define CLOCK_SLACK_NS 20000000
#define BUSY_SHARE 16

/* A ring that has something to read. */
struct reading_head {
	struct lane *lane;
	u64 end;
};

struct intake {
	struct waits *waits;
	s64 offset_ns; /* from the sightings' clock to the tracer's */
	u32 cpu;
};

static s64 clock_offset_ns(const struct waits *waits)
{
	return waits->tracer->uses_monotonic_clock ?
		       0 :
		       tracer_now_ns(waits->tracer) - clock_ns(CLOCK_MONOTONIC);
}

static int take_callers(struct intake *intake, const struct stack_record *record)
{
	struct waits *waits = intake->waits;
	AUTO(free) struct callers *callers = calloc(1, sizeof(*callers));

	free(table_remove(&waits->callers, record->tid));
	if (!callers || unwind(waits->unwinder, record, record->time_ns + intake->offset_ns) ||
	    table_put(&waits->callers, record->tid, callers))
		return -ENOMEM;
	unwinder_add_callers(waits->unwinder, 0, TAKE(callers));
	return 0;
}

static int take_stack(struct intake *intake, const struct stack_record *record)
{
	struct waits *waits = intake->waits;
	SCOPED(byte_vec_fini) byte_vec bytes = { 0 };
	struct moment moment = { record->time_ns, .kind = record->kind == STACK_WITNESS ?
								  MOMENT_TICK :
								  MOMENT_SLEEPER };

	if (record->kind == STACK_WAKING)
		return take_callers(intake, record);
	if (sample_append(&bytes, record, record->time_ns + intake->offset_ns, waits->unwinder,
			  waits->code->kernel_names))
		return -ENOMEM;
	moment.owned_size = bytes.cap;
	moment.owned = TAKE(bytes.at);
	return history_add(&waits->history,
			   record->kind == STACK_UNPARKED ?
				   actor_of_goroutine(record->pid, record->goroutine_id) :
				   actor_of_thread(record->tid),
			   moment);
}

static int add_with_party(struct intake *intake, u64 actor, struct moment moment,
			  const struct party *party)
{
	moment.owned_size = sizeof(*party);
	moment.party = malloc(sizeof(*party));
	if (!moment.party)
		return -ENOMEM;
	*moment.party = *party;
	return history_add(&intake->waits->history, actor, moment);
}

static int take_switch(struct intake *intake, const struct sighting *seen)
{
	struct history *history = &intake->waits->history;
	struct moment left = { seen->time_ns, .cpu = intake->cpu, .syscall = seen->syscall,
			       .kind = MOMENT_LEFT, .preempted = seen->flags & SIGHTING_PREEMPTED };
	struct moment back = { seen->time_ns, .cpu = intake->cpu, .syscall = seen->other_syscall,
			       .kind = MOMENT_BACK };
	struct party next = {
		{ .pid = seen->other_pid, .tid = seen->other_tid, .kind = WAKER_PREEMPTOR }
	};
	int err = 0;

	if (seen->flags & SIGHTING_OF_THIS)
		err = history_add(history, actor_of_thread(seen->tid), left);
	if (!err && (seen->flags & SIGHTING_OF_OTHER))
		err = history_add(history, actor_of_thread(seen->other_tid), back);
	if (err || !(seen->flags & SIGHTING_OF_CPU))
		return err;
	memcpy(next.note.comm, seen->comm, sizeof(next.note.comm) - 1);
	return add_with_party(
		intake, actor_of_cpu(intake->cpu),
		(struct moment){ seen->time_ns, .tid = seen->tid, .kind = MOMENT_SWITCH }, &next);
}

/* Go's scheduler wakes a goroutine by itself only for a timer. */
static int take_wake(struct intake *intake, const struct sighting *seen)
{
	struct waits *waits = intake->waits;
	bool is_go = seen->kind == SIGHTING_READY;
	AUTO(free)
	struct callers *callers = seen->flags & SIGHTING_AFTER_STACK ?
					  table_remove(&waits->callers, seen->tid) :
					  NULL;
	struct party party = { .note.kind = !is_go	       ? origin_of(&waits->origins, seen) :
					    seen->goroutine_id ? WAKER_THREAD :
								 WAKER_TIMER };

	if (party.note.kind == WAKER_THREAD) {
		party.note.pid = seen->pid;
		party.note.tid = seen->tid;
		party.note.goroutine_id = is_go ? seen->goroutine_id : 0;
		memcpy(party.note.comm, seen->comm, sizeof(party.note.comm) - 1);
		if (callers)
			party.callers = *callers;
	}
	return add_with_party(intake,
			      is_go ? actor_of_goroutine(seen->pid, seen->other_goroutine_id) :
				      actor_of_thread(seen->other_tid),
			      (struct moment){ seen->time_ns, .kind = MOMENT_WOKEN }, &party);
}

static int take_record(struct intake *intake, const struct stack_record *record)
{
	const struct sighting *seen = (const struct sighting *)record;

	if (record->kind < STACK_KINDS)
		return take_stack(intake, record);
	if (seen->kind == SIGHTING_SWITCH)
		return take_switch(intake, seen);
	if (seen->kind == SIGHTING_WAKE || seen->kind == SIGHTING_READY)
		return take_wake(intake, seen);
	return history_add(
		&intake->waits->history, actor_of_goroutine(seen->pid, seen->other_goroutine_id),
		(struct moment){ seen->time_ns, .tid = seen->tid, .cpu = intake->cpu, .syscall = -1,
				 .kind = seen->kind == SIGHTING_PARK ? MOMENT_LEFT : MOMENT_BACK });
}

/* The ring whose next record is the oldest, or NULL. */
static struct reading_head *find_oldest(struct waits *waits)
{
	struct reading_head *oldest = NULL;
	u64 time_ns = UINT64_MAX;

	vec_for_each(head, &waits->heads) {
		u64 next_ns = stack_ring_next_time(&head->lane->sightings, head->end);

		if (next_ns < time_ns) {
			oldest = head;
			time_ns = next_ns;
		}
	}
	return oldest;
}

static int note_losses(struct waits *waits)
{
	volatile struct shared *shared = waits->origins.programs->shared;
	u64 before_ns = waits->read_ns, before = waits->lost;

	waits->read_ns = clock_ns(CLOCK_MONOTONIC);
	waits->lost = shared->lost_sightings;
	return waits->lost == before ?
		       0 :
		       history_add_loss(&waits->history, before_ns, shared->last_loss_ns);
}

int waits_read(struct waits *waits, u64 from_ns)
{
	struct intake intake = { waits, clock_offset_ns(waits) };
	int err = note_losses(waits);

	waits->heads.len = 0;
	vec_for_each(lane, waits->lanes) {
		struct reading_head head = { *lane,
					     *lane ? stack_ring_head(&(*lane)->sightings) : 0 };

		if (*lane &&
		    (head.end != (*lane)->sightings.tail || (*lane)->sightings.unfinished.len))
			err = err ?: vec_push(&waits->heads, head);
	}
	for (struct reading_head *head; !err && (head = find_oldest(waits));) {
		const struct stack_record *record;

		intake.cpu = head->lane->trace->cpu;
		err = stack_ring_take(&head->lane->sightings, head->end, &record);
		if (!err && record &&
		    record->time_ns + intake.offset_ns + CLOCK_SLACK_NS >= from_ns)
			err = take_record(&intake, record);
	}
	vec_for_each(head, &waits->heads)
		waits->is_busy |= stack_ring_release(&head->lane->sightings) >
				  head->lane->sightings.size / BUSY_SHARE;
	return err;
}

void waits_forget(struct waits *waits, u64 time_ns)
{
	s64 before_ns = time_ns - clock_offset_ns(waits) - CLOCK_SLACK_NS;

	history_forget(&waits->history, MAX(before_ns, 0));
}

void waits_fini(struct waits *waits)
{
	history_fini(&waits->history);
	origins_fini(&waits->origins);
	table_fini_owned(&waits->callers);
	vec_fini(&waits->heads);
}
