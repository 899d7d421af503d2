// SPDX-License-Identifier: GPL-2.0-only
/*
 * A waker's story is laid out as a sampled window is, in stretches. Its own waits have wakers in
 * turn, which are written first.
 */
#include "sampler/sample.h"
#include "waits/waits.h"

/* A thread can be woken while it is still on its way to sleep. */
#define EARLY_WAKE_NS 10000000
/* How far the end of a wait may be from where the tracer's clock puts it. */
#define DRIFT_MIN_NS 100000000
#define DRIFT_PARTS 16

struct teller {
	struct waits *waits;
	struct notes *notes;
	s64 offset_ns; /* from the sightings' clock to the tracer's */
	int err;
};

/* A time for which @actor was away. */
struct wait {
	u64 actor;
	u64 from_ns, to_ns;
	u64 earliest_wake_ns;
	u32 cpu;
	bool preempted;
	u32 depth; /* of its waker: 1 for a window's own */
};

struct part {
	struct note_stretch stretch;
	const struct sample *sleeper;
	size_t ticks_len;
};

struct story {
	u32 depth;
	VEC(struct part) parts;
	VEC(const struct sample *) ticks;
	VEC(struct note_stretch) stretches; /* as they are written */
	bool is_whole;
};

static void story_fini(struct story *story)
{
	vec_fini(&story->parts);
	vec_fini(&story->ticks);
	vec_fini(&story->stretches);
}

static struct part *last_part(const struct story *story)
{
	return &story->parts.at[story->parts.len - 1];
}

static int begin_part(struct story *story, u64 time_ns, u32 cpu)
{
	return vec_push(&story->parts,
			(struct part){ { time_ns, time_ns, .cpu = cpu, .syscall = -1 } });
}

static const struct moment *find_wake(const struct history *history, const struct wait *wait)
{
	struct moments moments =
		history_of(history, wait->actor, wait->earliest_wake_ns, wait->to_ns);
	const struct moment *wake = NULL;

	for (const struct moment *moment = moments.at; moment < moments.end; moment++) {
		if (moment->kind == MOMENT_BACK && moment->time_ns > wait->from_ns)
			break;
		if (moment->kind == MOMENT_BACK || moment->kind == MOMENT_WOKEN)
			wake = moment->kind == MOMENT_WOKEN ? moment : NULL;
	}
	return wake;
}

/* Of the threads that ran on the CPU meanwhile, the one that had most of it. */
static const struct party *find_preemptor(const struct history *history, const struct wait *wait)
{
	struct moments moments =
		history_of(history, actor_of_cpu(wait->cpu), wait->from_ns, wait->to_ns);
	SCOPED(table_fini) struct table totals = { 0 };
	const struct party *best = NULL;
	u64 best_ns = 0;

	for (const struct moment *moment = moments.at; moment < moments.end; moment++) {
		u32 tid = moment->party->note.tid;
		bool is_last = moment + 1 == moments.end;

		/* The idle thread keeps nobody waiting, and some switches went unseen. */
		if (!strncmp(moment->party->note.comm, "swapper/", strlen("swapper/")) ||
		    actor_of_thread(tid) == wait->actor || (!is_last && moment[1].tid != tid))
			continue;

		u64 ns = (uintptr_t)table_get(&totals, tid) + 1 +
			 (is_last ? wait->to_ns : moment[1].time_ns) - moment->time_ns;

		if (ns > best_ns) {
			best = moment->party;
			best_ns = ns;
		}
		if (table_put(&totals, tid, (void *)(uintptr_t)ns))
			break;
	}
	return best;
}

static u32 explain(struct teller *teller, const struct wait *wait);

static bool starts_away(struct moments moments)
{
	while (moments.at < moments.end && moments.at->kind > MOMENT_BACK)
		moments.at++;
	return moments.at < moments.end && moments.at->kind == MOMENT_BACK;
}

static void end_part(struct teller *teller, struct story *story, struct wait *wait,
		     const struct moment *back)
{
	struct note_stretch *stretch = &last_part(story)->stretch;
	bool is_go = actor_is_goroutine(wait->actor);

	wait->to_ns = back->time_ns;
	stretch->end_ns = wait->from_ns;
	stretch->syscall = back->syscall;
	stretch->flags = STRETCH_LEFT_CPU | is_go * STRETCH_PARKED;
	/* A thread that nobody woke was only waiting for a CPU. */
	if (wait->preempted || (!is_go && !find_wake(&teller->waits->history, wait)))
		stretch->flags |= STRETCH_PREEMPTED;
	stretch->waker = explain(teller, wait);
	teller->err = teller->err ?: begin_part(story, back->time_ns, back->cpu);
}

/* Adds what @actor did between the times. At the end of those it is running, on thread @tid. */
static void tell(struct teller *teller, struct story *story, u64 actor, u32 tid, u64 from_ns,
		 u64 to_ns)
{
	const struct history *history = &teller->waits->history;
	struct moments moments = history_of(history, actor, from_ns, to_ns);
	struct wait wait = { actor, from_ns, .earliest_wake_ns = from_ns,
			     .depth = story->depth + 1 };
	bool is_away = starts_away(moments), is_go = actor_is_goroutine(actor);

	story->is_whole &= history_is_whole(history, actor, from_ns, to_ns);
	for (const struct moment *at = moments.at;
	     at < moments.end && story->is_whole && !teller->err; at++) {
		if (at->kind == MOMENT_TICK && !is_away) {
			teller->err = vec_push(&story->ticks, at->sample);
			last_part(story)->ticks_len++;
		} else if (at->kind == MOMENT_SLEEPER && !is_away && story->parts.len > 1) {
			last_part(story)[-1].sleeper = last_part(story)[-1].sleeper ?: at->sample;
		} else if (at->kind == MOMENT_LEFT && !is_away) {
			if (is_go)
				tell(teller, story, actor_of_thread(at->tid), at->tid, from_ns,
				     at->time_ns);
			wait.from_ns = at->time_ns;
			wait.earliest_wake_ns = at->time_ns - EARLY_WAKE_NS;
			wait.cpu = at->cpu;
			wait.preempted = at->preempted;
			is_away = true;
		} else if (at->kind == MOMENT_BACK && is_away) {
			end_part(teller, story, &wait, at);
			from_ns = at->time_ns;
			is_away = false;
		}
	}
	if (is_go && !is_away)
		tell(teller, story, actor_of_thread(tid), tid, from_ns, to_ns);
}

static void write_stack(struct teller *teller, u32 pid, const struct sample *sample, u16 flags)
{
	struct sample_cut cut = { pid, sample->time_ns + teller->offset_ns, sample->user_len,
				  sample->complete };
	u64 chain[CHAIN_LEN_MAX];
	ssize_t len = sample_chain(sample, cut, teller->waits->code, chain);

	if (len < 0)
		teller->err = len;
	else
		notes_stack(
			teller->notes,
			(struct note_stack){ cut.time_ns,
					     { sample->note.syscall, sample->note.flags | flags },
					     len },
			chain);
}

static bool may_borrow(const struct note_stretch *stretch, const struct part *lender)
{
	return lender && stretch->flags == lender->stretch.flags &&
	       stretch->syscall == lender->stretch.syscall;
}

/*
 * Few short absences have their stacks. A sleep takes that of a neighbour in the same system call,
 * and a preemption the last tick's.
 */
static void share_sleepers(struct story *story)
{
	const struct part *lender = NULL;
	size_t ticks = 0;

	for (size_t i = 0; i < 2 * story->parts.len; i++) {
		bool is_forward = i < story->parts.len;
		struct part *part = &story->parts.at[is_forward ? i : 2 * story->parts.len - 1 - i];

		ticks += is_forward ? part->ticks_len : 0;
		if (!(part->stretch.flags & STRETCH_PREEMPTED) && part->sleeper)
			lender = part;
		else if (!(part->stretch.flags & STRETCH_PREEMPTED))
			part->sleeper = may_borrow(&part->stretch, lender) ? lender->sleeper : NULL;
		else if (!part->sleeper && story->ticks.len)
			part->sleeper = story->ticks.at[MAX(ticks, 1) - 1];
	}
}

static void write_story(struct teller *teller, struct story *story, u32 pid)
{
	const struct sample **tick = story->ticks.at;

	share_sleepers(story);
	vec_for_each(part, &story->parts) {
		struct note_stretch stretch = part->stretch;

		for (size_t i = 0; i < part->ticks_len; i++)
			write_stack(teller, pid, *tick++, 0);
		if (part->sleeper)
			write_stack(teller, pid, part->sleeper, SAMPLE_OFF_CPU);
		stretch.size = part->ticks_len + (part->sleeper != NULL);
		stretch.start_ns += teller->offset_ns;
		stretch.end_ns += teller->offset_ns;
		teller->err = teller->err ?: vec_push(&story->stretches, stretch);
	}
}

/* A story that lacks some sightings could blame the wrong work, and is a gap instead. */
static void tell_of_waker(struct teller *teller, struct story *story,
			  const struct note_waker *waker)
{
	u64 actor = waker->goroutine_id ? actor_of_goroutine(waker->pid, waker->goroutine_id) :
					  actor_of_thread(waker->tid);

	teller->err = teller->err ?: begin_part(story, waker->start_ns, 0);
	if (!teller->err)
		tell(teller, story, actor, waker->tid, waker->start_ns, waker->woke_ns);
	if (teller->err)
		return;
	last_part(story)->stretch.end_ns = waker->woke_ns;
	if (!story->is_whole) {
		story->parts.len = 1;
		*story->parts.at = (struct part){ { waker->start_ns, waker->start_ns, .syscall = -1,
						    .flags = STRETCH_LOST_AFTER } };
		teller->waits->untold++;
	}
	if (story->parts.len > 1 || story->ticks.len || !story->is_whole)
		write_story(teller, story, waker->pid);
}

/* Writes what ended @wait. Returns its number, or 0 if that is not known. */
static u32 explain(struct teller *teller, const struct wait *wait)
{
	struct waits *waits = teller->waits;
	SCOPED(story_fini) struct story story = { wait->depth, .is_whole = true };

	if (wait->depth > WAKER_DEPTH_MAX)
		return 0;

	const struct moment *wake = wait->preempted ? NULL : find_wake(&waits->history, wait);
	const struct party *party = wait->preempted ? find_preemptor(&waits->history, wait) :
				    wake	    ? wake->party :
						      NULL;
	if (!party)
		return 0;

	struct note_waker waker = party->note;

	waker.start_ns = wait->from_ns;
	waker.woke_ns = wake ? MAX(wake->time_ns, wait->from_ns) : wait->from_ns;
	waker.callers_len = party->callers.len;
	if (waker.kind == WAKER_THREAD && processes_find(&waits->code->processes, waker.pid))
		tell_of_waker(teller, &story, &waker);
	waker.start_ns += teller->offset_ns;
	waker.woke_ns += teller->offset_ns;
	teller->err = teller->err ?:
				    traced_code_finish(waits->code, waker.pid, waker.woke_ns,
						       party->callers.at, waker.callers_len);
	return notes_waker(teller->notes, &waker, party->callers.at, story.stretches.at,
			   story.stretches.len);
}

/*
 * Finds the end of @wait among the sightings. The two clocks drift apart, so that moment gives
 * their offset, and the time from the wake to it stays exact.
 */
static void find_end(struct teller *teller, struct wait *wait, u64 end_ns)
{
	u64 slack_ns = DRIFT_MIN_NS + (wait->to_ns - wait->from_ns) / DRIFT_PARTS;
	struct moments moments = history_of(&teller->waits->history, wait->actor, wait->from_ns + 1,
					    wait->to_ns + slack_ns);

	while (moments.at < moments.end && moments.at->kind != MOMENT_BACK)
		moments.at++;
	if (moments.at == moments.end)
		return;
	wait->to_ns = moments.at->time_ns;
	teller->offset_ns = end_ns - wait->to_ns;
}

static u32 explain_absence(struct teller *teller, const struct kept_window *kept,
			   const struct absence *absence)
{
	const struct note_stretch *stretch = &kept->stretches[absence->stretch];
	bool is_over = absence->stretch + 1 < kept->stretches_len;
	u64 end_ns = is_over ? stretch[1].start_ns : note_window_trace_end_ns(&kept->note);
	struct wait wait = {
		.actor = absence->goroutine_id ?
				 actor_of_goroutine(kept->note.pid, absence->goroutine_id) :
				 actor_of_thread(absence->tid),
		/* A look-back may begin in the middle of it. */
		.from_ns = MAX(absence->sighting_ns, kept->note.start_ns - absence->offset_ns),
		.earliest_wake_ns = absence->sighting_ns - EARLY_WAKE_NS,
		.cpu = stretch->cpu,
		.preempted = stretch->flags & STRETCH_PREEMPTED,
		.depth = 1,
	};

	wait.to_ns = MAX(end_ns - absence->offset_ns, wait.from_ns);
	teller->offset_ns = absence->offset_ns;
	if (is_over)
		find_end(teller, &wait, end_ns);
	return stretch->flags & STRETCH_LEFT_CPU ? explain(teller, &wait) : 0;
}

int waits_save(struct waits *waits, const struct open_window *window, struct kept_window *kept,
	       struct notes *notes)
{
	struct teller teller = { waits, notes };

	vec_for_each(absence, &window->absences)
		if (!teller.err && absence->stretch < kept->stretches_len)
			kept->stretches[absence->stretch].waker =
				explain_absence(&teller, kept, absence);
	return teller.err;
}
