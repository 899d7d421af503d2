// SPDX-License-Identifier: GPL-2.0-only
/* Collects a plan's hooks and attachments. Places that do the same share one of each. */
#include "probe/planner.h"

#define SITES_MAX 32768
#define ATTACHMENTS_MAX 512

u8 hook_flags_at(struct place place)
{
	if (binary_is_32bit(place.binary))
		return HOOK_32BIT;
	return site_is_go(place) ? HOOK_GO : 0;
}

void hook_set_call_args(struct hook *hook)
{
	static const u8 c[MAX_ARGS] = { PT_DI, PT_SI, PT_DX, PT_CX, PT_R8, PT_R9 };
	static const u8 go[MAX_ARGS] = { PT_AX, PT_BX, PT_CX, PT_DI, PT_SI, PT_R8 };

	for (int i = 0; i < MAX_ARGS; i++) {
		if (hook->flags & HOOK_32BIT)
			hook->args[i] = (struct arg){ ARG_MEMORY, PT_SP, 4, .value = 4 + 4 * i };
		else
			hook->args[i] =
				(struct arg){ ARG_REG, hook->flags & HOOK_GO ? go[i] : c[i] };
	}
}

int planner_add_hook(struct planner *planner, struct text_range span, const struct hook *hook,
		     u32 *index)
{
	struct rules *rules = &planner->plan->rules;
	u32 i = 0;

	while (i < rules->hooks_len && memcmp(&rules->hooks[i], hook, sizeof(*hook)) != 0)
		i++;
	if (i == MAX_HOOKS)
		return script_fail(planner->script, span,
				   "the script needs more than %d different probes", MAX_HOOKS);
	if (i == rules->hooks_len)
		rules->hooks[rules->hooks_len++] = *hook;
	*index = i;
	return 0;
}

static int find_attachment(struct planner *planner, struct text_range span, enum attach_kind kind,
			   const char *name, const struct hook *hook, struct attachment **out)
{
	struct plan *plan = planner->plan;
	struct attachment wanted = { .kind = kind };
	u32 signals = 0;

	int err = planner_add_hook(planner, span, hook, &wanted.hook);
	if (err)
		return err;

	vec_for_each(known, &plan->attachments) {
		signals += known->kind == ATTACH_SIGNAL;
		if (known->kind == kind && known->hook == wanted.hook &&
		    (!name || !strcmp(known->name, name))) {
			*out = known;
			return 0;
		}
	}
	if (kind == ATTACH_SIGNAL && signals == MAX_SIGNAL_HOOKS)
		return script_fail(planner->script, span, "a script has %d signal probes at most",
				   MAX_SIGNAL_HOOKS);
	if (plan->attachments.len == ATTACHMENTS_MAX)
		return script_fail(
			planner->script, span,
			"the script needs more than %d kernel probes: narrow the pattern",
			ATTACHMENTS_MAX);
	if (vec_reserve(&plan->attachments, 1) || (name && !(wanted.name = strdup(name))))
		return -ENOMEM;
	*out = &plan->attachments.at[plan->attachments.len++];
	**out = wanted;
	return 0;
}

int planner_attach(struct planner *planner, struct text_range span, enum attach_kind kind,
		   const char *name, const struct hook *hook)
{
	struct attachment *attachment;

	if (name && hook->role != HOOK_ACTION)
		planner->plan->needs_kernel = true;
	return find_attachment(planner, span, kind, name, hook, &attachment);
}

int planner_attach_many(struct planner *planner, const struct use *use, enum attach_kind kind,
			const struct hook *hook, struct attachment **out)
{
	planner->plan->needs_kernel = true;
	return find_attachment(planner, use->probe->span, kind, "of `watch`", hook, out);
}

static int add_file(struct plan *plan, const struct binary *binary)
{
	vec_for_each(file, &plan->files)
		if (!strcmp(file->path, binary->given_path))
			return 0;

	struct probed_file file = { strdup(binary->given_path), binary->status };

	if (file.path && !vec_push(&plan->files, file))
		return 0;
	free(file.path);
	return -ENOMEM;
}

static int add_site(struct planner *planner, struct text_range span, struct spot spot,
		    u64 semaphore_vaddr, const struct hook *hook)
{
	const struct binary *binary = spot.place.binary;
	struct uprobe_site site = { .site = spot.site };
	struct attachment *attachment;

	if (!image_vaddr_to_offset(binary->image, spot.place.vaddr, &site.file_off) ||
	    (semaphore_vaddr &&
	     !image_vaddr_to_offset(binary->image, semaphore_vaddr, &site.semaphore_off)))
		return script_fail(planner->script, span, "this probe lies outside the file %s",
				   binary->path);

	int err = find_attachment(planner, span, ATTACH_UPROBE, NULL, hook, &attachment);
	if (err)
		return err;

	vec_for_each(known, &attachment->sites)
		if (known->file_off == site.file_off && !strcmp(known->path, binary->path) &&
		    !memcmp(&known->site, &site.site, sizeof(site.site)))
			return 0;
	if (attachment->sites.len == SITES_MAX)
		return script_fail(planner->script, span,
				   "this needs more than %d uprobes: narrow the pattern",
				   SITES_MAX);
	site.inode = binary->status.st_ino;
	if (add_file(planner->plan, binary) || vec_reserve(&attachment->sites, 1) ||
	    !(site.path = strdup(binary->path)))
		return -ENOMEM;
	return vec_push(&attachment->sites, site);
}

int planner_attach_site(struct planner *planner, struct text_range span, struct spot spot,
			u64 semaphore_vaddr, const struct hook *hook)
{
	struct spot last = { spot.place, { .price = PRICE_STEPPED, .sharers = 1 } };

	spot.site.price = site_is_emulated(spot.place) ? PRICE_EMULATED : PRICE_STEPPED;

	int err = add_site(planner, span, spot, semaphore_vaddr, hook);

	if (err || (hook->flags & HOOK_GUESSED) || !planner->binaries.target->can_finish ||
	    !site_can_be_finished(spot.place, &last.site.distance))
		return err;
	return add_site(planner, span, last, 0, &(struct hook){ HOOK_FINISH });
}

/*
 * The price goes to the first hook in the plan, which runs last; or to an `on` block, which may
 * outlast the others in a rest. Guesses are temporary, and keep their own price.
 */
int plan_settle_sites(struct plan *plan)
{
	SCOPED(table_fini) struct table firsts = { 0 };

	vec_for_each(attachment, &plan->attachments) {
		const struct hook *hook = &plan->rules.hooks[attachment->hook];

		for (size_t i = 0; !(hook->flags & HOOK_GUESSED) && i < attachment->sites.len;
		     i++) {
			struct uprobe_site *site = &attachment->sites.at[i];
			u64 key = hash_bytes(HASH_START, site->path, strlen(site->path)) +
				  site->file_off;
			struct site *first = table_get(&firsts, key);

			if (!first) {
				if (table_put(&firsts, key, &site->site))
					return -ENOMEM;
				continue;
			}
			first->sharers += first->sharers > 0;
			(hook->role == HOOK_ACTION && first->price ? first : &site->site)->price =
				PRICE_NONE;
		}
	}
	return 0;
}
