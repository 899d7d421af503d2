// SPDX-License-Identifier: GPL-2.0-only
/* Keeps the moments of each actor in order, within a bound. */
#include "waits/history.h"

#define LOSSES_MAX 4096
/* With its place in the table, and the least room that it takes for moments. */
#define ACTOR_SIZE 512

static void drop_first(struct history *history, struct actor *actor, size_t len)
{
	if (!len)
		return;
	for (struct moment *moment = actor->moments.at; moment < actor->moments.at + len;
	     moment++) {
		actor->size -= sizeof(*moment) + moment->owned_size;
		history->size -= sizeof(*moment) + moment->owned_size;
		free(moment->owned);
	}
	actor->moments.len -= len;
	memmove(actor->moments.at, actor->moments.at + len,
		actor->moments.len * sizeof(*actor->moments.at));
}

static void actor_free(struct history *history, struct actor *actor)
{
	drop_first(history, actor, actor->moments.len);
	history->size -= ACTOR_SIZE;
	vec_fini(&actor->moments);
	free(actor);
}

static void remove_idle(struct history *history)
{
	VEC(u64) idle = { 0 };
	size_t cursor = 0;

	for (struct actor *actor; (actor = table_next(&history->actors, &cursor));)
		if (!actor->moments.len && vec_push(&idle, actor->key))
			break;
	vec_for_each(key, &idle)
		actor_free(history, table_remove(&history->actors, *key));
	vec_fini(&idle);
}

/* An actor that is left with nothing goes, and then only a loss can tell of it. */
static int make_room(struct history *history)
{
	size_t share = HISTORY_SIZE_MAX / 2 / history->actors.len, cursor = 0;
	struct loss loss = { UINT64_MAX };

	for (struct actor *actor; (actor = table_next(&history->actors, &cursor));) {
		size_t len = (actor->moments.len + 1) / 2;

		if (!len || ACTOR_SIZE + actor->size < share)
			continue;
		actor->cut_ns = actor->moments.at[len - 1].time_ns + 1;
		if (len == actor->moments.len)
			loss = (struct loss){ MIN(loss.from_ns, actor->moments.at->time_ns),
					      MAX(loss.to_ns, actor->cut_ns) };
		drop_first(history, actor, len);
	}
	remove_idle(history);
	return loss.to_ns ? history_add_loss(history, loss.from_ns, loss.to_ns) : 0;
}

static struct actor *actor_get(struct history *history, u64 key)
{
	struct actor *actor = table_get(&history->actors, key);

	if (actor)
		return actor;
	actor = calloc(1, sizeof(*actor));
	if (!actor || table_put(&history->actors, key, actor)) {
		free(actor);
		return NULL;
	}
	actor->key = key;
	history->size += ACTOR_SIZE;
	return actor;
}

int history_add(struct history *history, u64 key, struct moment moment)
{
	struct actor *actor = actor_get(history, key);

	if (!actor || vec_push(&actor->moments, moment)) {
		free(moment.owned);
		return -ENOMEM;
	}

	/* One whose writer was interrupted comes late. */
	struct moment *place = &actor->moments.at[actor->moments.len - 1];

	for (; place > actor->moments.at && place[-1].time_ns > moment.time_ns; place--)
		place[0] = place[-1];
	*place = moment;
	actor->size += sizeof(moment) + moment.owned_size;
	history->size += sizeof(moment) + moment.owned_size;
	return history->size > HISTORY_SIZE_MAX ? make_room(history) : 0;
}

int history_add_loss(struct history *history, u64 from_ns, u64 to_ns)
{
	struct loss *last =
		history->losses.len ? &history->losses.at[history->losses.len - 1] : NULL;

	if (!history->losses.len || (last->to_ns < from_ns && history->losses.len < LOSSES_MAX))
		return vec_push(&history->losses, (struct loss){ from_ns, to_ns });
	*last = (struct loss){ MIN(last->from_ns, from_ns), MAX(last->to_ns, to_ns) };
	return 0;
}

struct moments history_of(const struct history *history, u64 key, u64 from_ns, u64 to_ns)
{
	const struct actor *actor = table_get(&history->actors, key);

	if (!actor || !actor->moments.len || from_ns > to_ns)
		return (struct moments){ 0 };
	return (struct moments){ actor->moments.at + vec_partition(&actor->moments, moment,
								   moment->time_ns < from_ns),
				 actor->moments.at + vec_partition(&actor->moments, moment,
								   moment->time_ns <= to_ns) };
}

bool history_is_whole(const struct history *history, u64 key, u64 from_ns, u64 to_ns)
{
	const struct actor *actor = table_get(&history->actors, key);

	vec_for_each(loss, &history->losses)
		if (loss->from_ns <= to_ns && loss->to_ns >= from_ns)
			return false;
	return !actor || actor->cut_ns <= from_ns;
}

void history_forget(struct history *history, u64 time_ns)
{
	size_t cursor = 0, kept = 0;

	for (struct actor *actor; (actor = table_next(&history->actors, &cursor));)
		drop_first(history, actor,
			   vec_partition(&actor->moments, moment, moment->time_ns < time_ns));
	remove_idle(history);
	vec_for_each(loss, &history->losses)
		if (loss->to_ns >= time_ns)
			history->losses.at[kept++] = *loss;
	history->losses.len = kept;
}

void history_fini(struct history *history)
{
	size_t cursor = 0;

	for (struct actor *actor; (actor = table_next(&history->actors, &cursor));)
		actor_free(history, actor);
	table_fini(&history->actors);
	vec_fini(&history->losses);
}
