// SPDX-License-Identifier: GPL-2.0-only
/* Divides attachments into the kernel's events, and keeps those. */
#include "attach/probes.h"

#include <stdio.h>

#include "attach/event.h"
#include "base/diag.h"

#define PAGE_SIZE 4096
#define RESTERS_MAX 16
#define QUICK_KPROBES_MAX 32

typedef VEC(struct uprobe_site) site_vec;

static void site_vec_fini(site_vec *sites)
{
	vec_fini(sites);
}

static bool is_action(const struct probes *probes, u32 hook)
{
	return programs_hook(probes->programs, hook)->role == HOOK_ACTION;
}

static struct probe_event *event_new(const struct probes *probes,
				     const struct attachment *attachment, const char *name)
{
	struct probe_event *event = malloc(sizeof(*event));

	if (!event)
		return NULL;
	*event = (struct probe_event){
		attachment->kind, programs_for(probes->programs, attachment),
		attachment->hook, strdup(name),
		.file_fd = -1,	  .has_action = is_action(probes, attachment->hook)
	};
	if (!event->name)
		free(TAKE(event));
	return event;
}

static int arm(const struct probes *probes, struct probe_event *event)
{
	return probe_event_arm(event, probes->programs, probes->tracefs, probes->target);
}

/* Takes over @event. */
static int add_event(struct probes *probes, struct probe_event *event)
{
	if (!vec_push(&probes->events, event))
		return arm(probes, event);
	probe_event_free(event);
	return -ENOMEM;
}

static u64 new_cookie(u32 hook)
{
	static u64 events;

	return __atomic_add_fetch(&events, 1, __ATOMIC_RELAXED) << 32 | hook;
}

/* Moves to @taken as many of @sites as one event can have, and tell apart; see SITE_KEY(). */
static int take_sites(site_vec *sites, size_t max, site_vec *taken)
{
	const struct site *by_offset[PAGE_SIZE] = { 0 };
	size_t left = 0;

	taken->len = 0;
	if (vec_reserve(taken, sites->len))
		return -ENOMEM;
	vec_for_each(site, sites) {
		const struct site **known = &by_offset[site->file_off % PAGE_SIZE];

		if (taken->len == max ||
		    (*known && memcmp(*known, &site->site, sizeof(**known)) != 0)) {
			sites->at[left++] = *site;
			continue;
		}
		taken->at[taken->len] = *site;
		*known = &taken->at[taken->len++].site;
	}
	sites->len = left;
	return 0;
}

static int add_trace_event(struct probes *probes, const struct attachment *attachment,
			   const site_vec *sites)
{
	AUTO(probe_event_free)
	struct probe_event *event = event_new(probes, attachment, sites->at->path);
	int id = event ? tracefs_add_uprobes(probes->tracefs, sites->at, sites->len) : -ENOMEM,
	    err = 0;

	if (id < 0)
		return id;
	event->id = id;
	event->cookie = new_cookie(attachment->hook);
	vec_for_each(site, sites)
		err = err ?: programs_add_site(probes->programs, event->cookie, site);
	return err ? fail_errno(err, "cannot describe the probes to BPF") :
		     add_event(probes, TAKE(event));
}

static int attach_by_tracefs(struct probes *probes, const struct attachment *attachment,
			     site_vec *sites)
{
	SCOPED(site_vec_fini) site_vec taken = { 0 };

	return take_sites(sites, probes->tracefs->sites_per_event, &taken) ?:
		       add_trace_event(probes, attachment, &taken);
}

/* Takes from @sites those in the file of the first. */
static int attach_by_multi(struct probes *probes, const struct attachment *attachment,
			   site_vec *sites)
{
	AUTO(probe_event_free)
	struct probe_event *event = event_new(probes, attachment, sites->at->path);
	size_t left = 0;

	if (!event)
		return -ENOMEM;
	event->file_fd = uprobe_site_open(sites->at);
	if (event->file_fd < 0)
		return fail_errno(event->file_fd, "cannot set a probe in %s", event->name);
	vec_for_each(site, sites) {
		if (strcmp(site->path, event->name) != 0) {
			sites->at[left++] = *site;
			continue;
		}

		u64 cookie = new_cookie(attachment->hook);
		int err = programs_add_site(probes->programs, cookie, site)		?:
				  vec_push(&event->file_offs, site->file_off)		?:
				  vec_push(&event->semaphore_offs, site->semaphore_off) ?:
				  vec_push(&event->cookies, cookie);

		if (err)
			return fail_errno(err, "cannot describe the probes to BPF");
	}
	sites->len = left;
	return add_event(probes, TAKE(event));
}

static int attach_uprobes(struct probes *probes, const struct attachment *attachment)
{
	SCOPED(site_vec_fini) site_vec sites = { 0 };
	int err = vec_append(&sites, attachment->sites.at, attachment->sites.len);

	while (!err && sites.len)
		err = (probes->programs->multi ? attach_by_multi :
						 attach_by_tracefs)(probes, attachment, &sites);
	return err;
}

static int attach_kprobe(struct probes *probes, const struct attachment *attachment)
{
	struct probe_event *event = event_new(probes, attachment, attachment->name);

	if (!event)
		return -ENOMEM;
	vec_for_each(vaddr, &attachment->vaddrs) {
		if (vec_push(&event->vaddrs, *vaddr) || vec_push(&event->cookies, event->cookie)) {
			probe_event_free(event);
			return -ENOMEM;
		}
	}
	vec_for_each(other, &probes->events)
		(*other)->has_action |= event->has_action && !strcmp((*other)->name, event->name);
	return add_event(probes, event);
}

/* Without CONFIG_FPROBE. */
static int attach_one_by_one(struct probes *probes, const struct attachment *attachment)
{
	char address[24];
	struct attachment one = { attachment->kind == ATTACH_KERNEL_ENTRIES ? ATTACH_KPROBE :
									      ATTACH_KRETPROBE,
				  attachment->hook, .name = address };
	int err = 0;

	if (one.kind == ATTACH_KPROBE && attachment->vaddrs.len > QUICK_KPROBES_MAX)
		diag("this kernel lacks CONFIG_FPROBE, so probes for %zu functions take a while to set and to remove",
		     attachment->vaddrs.len);
	for (size_t i = 0; !err && i < attachment->vaddrs.len; i++) {
		snprintf(address, sizeof(address), "0x%" PRIx64, attachment->vaddrs.at[i]);
		err = attach_kprobe(probes, &one);
	}
	return err;
}

static int attach_tracepoint(struct probes *probes, const struct attachment *attachment)
{
	if (!attachment->cookie)
		return 0;

	int id = tracefs_event_id(probes->tracefs, attachment->name);
	if (id < 0)
		return fail_errno(id, "cannot attach to the tracepoint %s", attachment->name);

	struct probe_event *event = event_new(probes, attachment, attachment->name);
	if (!event)
		return -ENOMEM;

	event->id = id;
	event->cookie = attachment->cookie;
	return add_event(probes, event);
}

int probes_attach(struct probes *probes, const struct attachment *attachment)
{
	int err = 0;

	pthread_mutex_lock(&probes->lock);
	/* Signals and manual windows are in the programs' settings. */
	if (attachment->kind == ATTACH_UPROBE)
		err = attach_uprobes(probes, attachment);
	else if (attachment->kind == ATTACH_TRACEPOINT)
		err = attach_tracepoint(probes, attachment);
	else if (attachment->vaddrs.len && !probes->programs->kprobe_multi)
		err = attach_one_by_one(probes, attachment);
	else if (attachment->kind < ATTACH_SIGNAL)
		err = attach_kprobe(probes, attachment);
	pthread_mutex_unlock(&probes->lock);
	return err;
}

struct ticker {
	struct probes *probes;
	u64 period_ns;
};

static int tick_thread(void *context, pid_t tid)
{
	const struct ticker *ticker = context;
	struct probes *probes = ticker->probes;
	struct bpf_link *link;

	return vec_reserve(&probes->ticks, 1)						  ?:
		       programs_tick(probes->programs, ticker->period_ns, tid, -1, &link) ?:
		       vec_push(&probes->ticks, link);
}

int probes_tick(struct probes *probes, u64 period_ns)
{
	int err = programs_each_thread(probes->programs, tick_thread,
				       &(struct ticker){ probes, period_ns });

	return err ? fail_errno(err, "cannot set a timer in the target's threads") : 0;
}

struct rest {
	struct probes *probes;
	bool all;
	size_t next;
};

static void *rest_events(void *context)
{
	struct rest *rest = context;

	for (size_t i;
	     (i = __atomic_fetch_add(&rest->next, 1, __ATOMIC_RELAXED)) < rest->probes->events.len;)
		if (rest->all || !rest->probes->events.at[i]->has_action)
			probe_event_rest(rest->probes->events.at[i]);
	return NULL;
}

/* Uses threads: closing a link waits for a grace period, while the others go on trapping. */
void probes_rest(struct probes *probes, bool all)
{
	struct rest rest = { probes, all };
	pthread_t helpers[RESTERS_MAX];
	size_t len = 0;

	pthread_mutex_lock(&probes->lock);
	while (len + 1 < MIN(probes->events.len, RESTERS_MAX) && probes->programs->multi &&
	       !pthread_create(&helpers[len], NULL, rest_events, &rest))
		len++;
	rest_events(&rest);
	while (len)
		pthread_join(helpers[--len], NULL);
	pthread_mutex_unlock(&probes->lock);
}

int probes_arm(struct probes *probes)
{
	int err = 0;

	pthread_mutex_lock(&probes->lock);
	vec_for_each(event, &probes->events)
		err = err ?: arm(probes, *event);
	pthread_mutex_unlock(&probes->lock);
	return err;
}

void probes_fini(struct probes *probes)
{
	probes_rest(probes, true);
	vec_for_each(event, &probes->events)
		probe_event_free(*event);
	vec_for_each(link, &probes->ticks)
		bpf_link__destroy(*link);
	vec_fini(&probes->events);
	vec_fini(&probes->ticks);
}
