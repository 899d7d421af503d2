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

static const struct field *field_named(const field_vec *fields, const char *name)
{
	vec_for_each(field, fields)
		if (!strcmp(field->name, name))
			return field;
	return NULL;
}

/* The first field in @expr that @a and @b do not lay out alike. */
static const struct expr *find_difference(const struct expr *expr, const field_vec *a,
					  const field_vec *b)
{
	if (!expr)
		return NULL;
	if (expr->kind != EXPR_FIELD)
		return find_difference(expr->condition, a, b)	 ?:
			       find_difference(expr->left, a, b) ?:
								   find_difference(expr->right, a, b);

	const struct field *one = field_named(a, expr->text), *other = field_named(b, expr->text);

	if (!one || !other)
		return one == other ? NULL : expr;
	return one->offset == other->offset && one->size == other->size ? NULL : expr;
}

/* A window's notes have one routine each, whichever tracepoint opened it. */
static int share_fields(struct planner *planner, const struct use *use, const field_vec *fields)
{
	if (!planner->open_fields.len)
		return vec_append(&planner->open_fields, fields->at, fields->len);
	for (u32 i = 0; i < use->window->notes_len; i++) {
		const struct expr *field =
			find_difference(use->window->notes[i].value, &planner->open_fields, fields);

		if (field)
			return script_fail(planner->script, field->span,
					   "this field differs between the window's tracepoints: "
					   "give each its own window");
	}
	return 0;
}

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
	char path[512];
	int err = 0;

	snprintf(path, sizeof(path), "%s/%s", group, name);
	if (use->values & USES_FIELD)
		err = tracepoint_fields(planner->binaries.target->tracefs_fd, group, name, &fields);
	if (err && err != -ENOMEM)
		return fail_errno(err, "cannot read the format of tracepoint %s:%s", group, name);
	narrow_syscall_fields(&planner->kernel, &fields);
	if (!err && hook.role == HOOK_OPEN)
		err = share_fields(planner, use, &fields);
	if (!err)
		err = planner_set_routine(planner, use, &(struct probe_values){ &fields }, &hook);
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
