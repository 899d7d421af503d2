// SPDX-License-Identifier: GPL-2.0-only
/* Attaches probes to return addresses while recording, and knows since when each has been there. */
#include "record/returns.h"

#include "base/sysfile.h"

#define RETURN_PROBES_MAX 256
/* Some 50 ms of traps, where those are at their dearest. */
#define GUESSED_HITS_MAX 4096
/* The kernel waits for a grace period or two when it removes an event. */
#define GUESSED_EVENTS_MAX 64
#define NEVER UINT64_MAX

struct return_site {
	u64 set_ns; /* since when it has had a lasting probe; or NEVER */
	bool is_guessed;
};

static bool is_guess(const struct plan *plan, const struct attachment *attachment)
{
	return plan->rules.hooks[attachment->hook].flags & HOOK_GUESSED;
}

int return_probes_guess(struct return_probes *returns)
{
	const struct probes *probes = returns->probes;
	size_t sites = 0;
	int err = 0;

	vec_for_each(attachment, &returns->plan->attachments)
		sites += is_guess(returns->plan, attachment) ? attachment->sites.len : 0;
	if (!sites || (!probes->programs->multi &&
		       sites / probes->tracefs->sites_per_event > GUESSED_EVENTS_MAX))
		return 0;
	returns->guesses = (struct probes){ probes->programs, probes->tracefs, probes->target };
	returns->has_guesses = true;
	vec_for_each(attachment, &returns->plan->attachments)
		if (!err && is_guess(returns->plan, attachment))
			err = probes_attach(&returns->guesses, attachment);
	return err;
}

static void *remove_guesses(void *guesses)
{
	probes_fini(guesses);
	return NULL;
}

/* In a thread, as the rings must be drained meanwhile. */
void return_probes_review(struct return_probes *returns, u64 hits)
{
	if (hits <= GUESSED_HITS_MAX || returns->guesses_end_ns)
		return;
	returns->guesses_end_ns = tracer_now_ns(returns->tracer);
	returns->is_removing =
		!pthread_create(&returns->remover, NULL, remove_guesses, &returns->guesses);
	if (!returns->is_removing)
		probes_fini(&returns->guesses);
}

static void look_in_plan(const struct return_probes *returns, const struct uprobe_site *wanted,
			 struct return_site *site)
{
	const struct plan *plan = returns->plan;

	vec_for_each(attachment, &plan->attachments) {
		if (plan->rules.hooks[attachment->hook].role != HOOK_RETURNED)
			continue;
		vec_for_each(planned, &attachment->sites) {
			if (planned->file_off != wanted->file_off ||
			    !same_file(planned->path, wanted->path))
				continue;
			if (is_guess(plan, attachment))
				site->is_guessed = returns->has_guesses;
			else
				site->set_ns = 0;
		}
	}
}

static int set_probe(struct return_probes *returns, struct uprobe_site *place, u32 hook,
		     struct return_site *site)
{
	look_in_plan(returns, place, site);
	if (!site->set_ns || returns->tries == RETURN_PROBES_MAX)
		return 0;
	returns->tries++;
	if (plan_return_site(place))
		return 0;
	look_in_plan(returns, place, site);
	if (!site->set_ns || hook == NO_HOOK)
		return 0;

	struct attachment attachment = { ATTACH_UPROBE, hook, { place, 1, 1 } };
	int err = code_files_add_probe(returns->files, place->path, place->file_off);

	/* A refusal is reported, and recording goes on without the probe. */
	if (!err && !probes_attach(returns->probes, &attachment))
		site->set_ns = tracer_now_ns(returns->tracer);
	return err;
}

static u64 file_off_of(const struct mapping *mapping, u64 vaddr)
{
	return vaddr - mapping->vaddr + mapping->offset;
}

static u64 key_of(const struct mapping *mapping, u64 vaddr)
{
	return mapping->inode << 32 ^ file_off_of(mapping, vaddr);
}

int return_probes_add(struct return_probes *returns, struct traced_process *process, u64 time_ns,
		      u64 vaddr, u32 hook)
{
	const struct mapping *mapping = process_mapping_at(process, time_ns, vaddr);
	char path[PATH_MAX];

	if (!mapping || !mapping->inode || table_get(&returns->sites, key_of(mapping, vaddr)))
		return 0;

	struct uprobe_site place = { path, file_off_of(mapping, vaddr) };
	struct return_site *site = malloc(sizeof(*site));

	if (!site || table_put(&returns->sites, key_of(mapping, vaddr), site)) {
		free(site);
		return -ENOMEM;
	}
	*site = (struct return_site){ NEVER };
	return mapping_find_file(mapping, process->pid, path) ?
		       set_probe(returns, &place, hook, site) :
		       0;
}

bool return_probes_cover(const struct return_probes *returns, struct traced_process *process,
			 u64 vaddr, u64 start_ns, u64 end_ns)
{
	const struct mapping *mapping = process_mapping_at(process, start_ns, vaddr);
	const struct return_site *site =
		mapping ? table_get(&returns->sites, key_of(mapping, vaddr)) : NULL;

	if (!site || site->set_ns <= start_ns)
		return site;
	return site->is_guessed && MIN(site->set_ns, end_ns) <= (returns->guesses_end_ns ?: NEVER);
}

void return_probes_stop(struct return_probes *returns)
{
	if (returns->is_removing)
		pthread_join(returns->remover, NULL);
	returns->is_removing = false;
	probes_fini(&returns->guesses);
}

void return_probes_fini(struct return_probes *returns)
{
	return_probes_stop(returns);
	table_fini_owned(&returns->sites);
}
