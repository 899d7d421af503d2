// SPDX-License-Identifier: GPL-2.0-only
/* Plans probes on tracepoints. Each has its own fields, and so its own routine. */
#include <stdio.h>

#include "base/diag.h"
#include "probe/name.h"
#include "probe/planner.h"
#include "probe/types.h"

struct search {
	struct planner *planner;
	const struct use *use;
	const char *refusal;
	bool found, reported;
};

/* The record has a whole register for each argument of a system call, and calls it unsigned. */
static void narrow_syscall_fields(struct kernel_symbols *kernel, field_vec *fields)
{
	vec_for_each(field, fields) {
		if (!*field->syscall_type)
			continue;

		struct value_type type = type_from_kernel_name(kernel, field->syscall_type);
		enum reading reading = type.readings ? __builtin_ctz(type.readings) : READ_S64;

		field->size = reading_size(reading);
		field->is_signed = reading_is_signed(reading);
	}
}

static int plan_one(struct planner *planner, const struct use *use, const char *group,
		    const char *name)
{
	SCOPED(field_vec_fini) field_vec fields = { 0 };
	struct hook hook = use->hook;
	struct probe_types types;
	char path[512];
	int err = 0;

	snprintf(path, sizeof(path), "%s/%s", group, name);
	if (use->values & USES_FIELD)
		err = tracepoint_fields(planner->binaries.target->tracefs_fd, group, name, &fields);
	if (err && err != -ENOMEM)
		return fail_errno(err, "cannot read the format of tracepoint %s:%s", group, name);
	narrow_syscall_fields(&planner->kernel, &fields);
	probe_types_init(&types, planner, (struct place){ 0 });
	types.values.fields = &fields;
	err = err ?: planner_set_routine(planner, use, &types.values, &hook);
	return err ?: planner_attach(planner, use->probe->span, ATTACH_TRACEPOINT, path, &hook);
}

static int visit_match(void *context, const char *group, const char *name)
{
	struct search *search = context;
	const char *refusal = tracepoint_refusal(group, name);

	if (refusal) {
		search->refusal = refusal;
		return 0;
	}
	search->found = true;

	int err = plan_one(search->planner, search->use, group, name);

	search->reported = err;
	return err;
}

static int visit_near(void *suggestions, const char *group, const char *name)
{
	char full[512];

	snprintf(full, sizeof(full), "%s:%s", group, name);
	suggestions_offer(suggestions, full);
	return 0;
}

int plan_tracepoint(struct planner *planner, const struct use *use)
{
	int tracefs_fd = planner->binaries.target->tracefs_fd;
	const struct probe *probe = use->probe;
	struct suggestions near = { .wanted = probe->name };
	struct search search = { planner, use };
	int err = tracefs_fd < 0 ? -EACCES :
				   tracepoints_visit(tracefs_fd, probe->group, probe->name,
						     visit_match, &search);

	if (err && !search.reported) {
		diag_errno(err, "cannot read the kernel's tracepoints");
		diag_hint("run ptsnap as root");
	}
	if (err || search.found)
		return err;
	if (search.refusal)
		return use_fail(planner, use, "cannot probe %s:%s: %s", probe->group, probe->name,
				search.refusal);
	err = use_fail(planner, use, "there is no tracepoint %s:%s", probe->group, probe->name);
	tracepoints_visit(tracefs_fd, "*", "*", visit_near, &near);
	if (!suggestions_report(&near))
		diag_hint("`ptsnap list 'tracepoint:*'` shows them all");
	return err;
}
