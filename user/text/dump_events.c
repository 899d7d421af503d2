// SPDX-License-Identifier: GPL-2.0-only
/* Lists branches, gaps, context switches and hardware events. */
#include "analysis/switches.h"
#include "code/graph.h"
#include "report/event.h"
#include "text/listing.h"

#define KIND_WIDTH 16
#define BRANCH_TYPES (BRANCH_VM_EXIT + 1)

/* What carries over from one batch of a thread to its next. */
struct thread_state {
	const struct function *function; /* that runs, or NULL */
	struct switches switches;
	u64 next_switch_ns;
	struct step data[EVENT_DATA_MAX]; /* the EVDs since the last CFE */
	size_t data_len;
};

struct lister {
	const struct report *report;
	struct writer *out;
	u64 kinds;
	bool json;
	struct labels labels;
	struct line_prefix prefix;
	struct thread_state *threads; /* by index; a capture uses the first for each window */
	size_t threads_len;
	char branch_cells[STEP_END + 1][BRANCH_TYPES][KIND_WIDTH];
};

static void lister_fini(struct lister *lister)
{
	labels_fini(&lister->labels);
	free(lister->threads);
}

static void put_kind(struct lister *lister, const char *kind)
{
	if (lister->json) {
		put_str(lister->out, ", \"type\": ");
		put_json_string(lister->out, kind);
	} else {
		put_str(lister->out, kind);
		put_spaces(lister->out, KIND_WIDTH - strlen(kind));
	}
}

static void put_line_end(struct lister *lister)
{
	put_str(lister->out, lister->json ? "}\n" : "\n");
}

static inline int put_function(struct lister *lister, const struct function *function)
{
	if (unlikely(!function)) {
		put_str(lister->out, "[unknown]");
		return 0;
	}

	const struct label *label = label_of_function(&lister->labels, function);
	if (unlikely(!label))
		return -ENOMEM;

	put_label(lister->out, label);
	return 0;
}

static inline int put_place(struct lister *lister, u64 vaddr, const struct function *function)
{
	struct writer *out = lister->out;

	out->at = print_hex(writer_reserve(out, NUMBER_SIZE), vaddr);
	*out->at++ = ' ';
	return put_function(lister, vaddr ? function : NULL);
}

static int put_place_json(struct lister *lister, const char *key, u64 vaddr,
			  const struct function *function)
{
	struct writer *out = lister->out;

	put_str(out, ", \"");
	put_str(out, key);
	put_str(out, "\": \"");
	put_address(out, vaddr);
	put_str(out, "\", \"");
	put_str(out, key);
	put_str(out, "_function\": \"");

	int err = put_function(lister, vaddr ? function : NULL);

	put_char(out, '"');
	return err;
}

static inline void put_branch_cell(struct lister *lister, const struct step *step)
{
	char *cell = lister->branch_cells[step->kind][step->kind == STEP_BEGIN ? 0 : step->detail];

	if (unlikely(!*cell)) {
		const char *name = step_branch_name(step);

		memset(cell, ' ', KIND_WIDTH);
		memcpy(cell, name, strnlen(name, KIND_WIDTH));
	}
	put_bytes(lister->out, cell, KIND_WIDTH);
}

static inline int put_branch(struct lister *lister, const struct function *from_function,
			     const struct step *step)
{
	u64 from = step->kind == STEP_BEGIN ? 0 : step->next - step->size;
	u64 to = step->kind == STEP_END ? step->value : step->to->vaddr;
	const struct function *to_function = step->kind == STEP_END ? NULL : step->to->function;
	struct writer *out = lister->out;
	int err;

	put_line_prefix(out, &lister->prefix, step->time_ns);
	if (lister->json) {
		put_str(out, ", \"type\": \"branch\", \"flags\": \"");
		put_str(out, step_branch_name(step));
		put_str(out, step->flags & STEP_IN_TX ? "\", \"in_tx\": true" : "\"");
		err = put_place_json(lister, "from", from, from_function) ?:
			      put_place_json(lister, "to", to, to_function);
		put_str(out, "}\n");
		return err;
	}
	put_branch_cell(lister, step);
	err = put_place(lister, from, from_function);
	put_str(out, " => ");
	err = err ?: put_place(lister, to, to_function);
	if (unlikely(step->flags & STEP_IN_TX))
		put_str(out, " (x)");
	put_char(out, '\n');
	return err;
}

static int put_event(struct lister *lister, const struct thread_state *thread,
		     const struct step *step, const char *kind, const struct event_fields *fields)
{
	int err;

	put_line_prefix(lister->out, &lister->prefix, step->time_ns);
	put_kind(lister, kind);
	if (lister->json) {
		err = put_place_json(lister, "ip", step->next, thread->function);
		put_event_fields_json(lister->out, fields);
	} else {
		err = put_place(lister, step->next, thread->function);
		put_event_fields(lister->out, fields);
	}
	put_line_end(lister);
	return err;
}

static int put_gap(struct lister *lister, struct thread_state *thread, const struct step *step)
{
	struct event_fields fields = { { { "cause", gap_cause_name(step->detail) } }, 1 };
	int err = lister->kinds & EVENTS_GAP ? put_event(lister, thread, step, "gap", &fields) : 0;

	thread->function = NULL;
	thread->data_len = 0;
	return err;
}

static int put_hardware_event(struct lister *lister, struct thread_state *thread,
			      const struct step *step)
{
	struct event_fields fields;

	if (step->detail == EVENT_DATA && thread->data_len < EVENT_DATA_MAX)
		thread->data[thread->data_len++] = *step;
	event_fields_of(step, thread->data, thread->data_len, &fields);
	if (step->detail == EVENT_CFE)
		thread->data_len = 0;
	/* An EVD is a part of its CFE's event, and has a line only where that is not listed. */
	if (!(lister->kinds & 1ULL << step->detail) ||
	    (step->detail == EVENT_DATA && (lister->kinds & 1ULL << EVENT_CFE)))
		return 0;
	return put_event(lister, thread, step, event_type_name(step->detail), &fields);
}

static int put_switch(struct lister *lister, const struct switches *switches,
		      const struct thread_event *change)
{
	struct line_prefix prefix = { .json = lister->json };
	struct step_batch owner = { .window = switches->window,
				    .pid = switches->thread->pid,
				    .tid = switches->thread->tid,
				    .cpu = change->cpu,
				    .comm = thread_comm(switches->thread, change->time_ns) };
	const char *direction = change->kind == THREAD_SWITCH_IN ? "in" : "out";

	if (line_prefix_set_thread(&prefix, &owner))
		return -ENOMEM;
	put_line_prefix(lister->out, &prefix, change->time_ns);
	put_kind(lister, "switch");
	if (lister->json)
		put_format(lister->out, ", \"direction\": \"%s\", \"preempted\": %s", direction,
			   change->preempted ? "true" : "false");
	else
		put_format(lister->out, "%s%s", direction, change->preempted ? " preempted" : "");
	put_line_end(lister);
	return 0;
}

/* Lists the switches of @thread up to @until_ns. */
static int put_switches(struct lister *lister, struct thread_state *thread, u64 until_ns)
{
	const struct selection *selection = &lister->report->selection;
	struct thread_event change;

	thread->next_switch_ns = UINT64_MAX;
	if (!(lister->kinds & EVENTS_SWITCH))
		return 0;
	for (; switches_peek(&thread->switches, &change); switches_advance(&thread->switches)) {
		bool selected = thread->switches.window ||
				(change.time_ns >= selection->from_ns &&
				 change.time_ns <= (selection->to_ns ?: UINT64_MAX));

		if (change.time_ns > until_ns) {
			thread->next_switch_ns = change.time_ns;
			break;
		}
		if (selected && put_switch(lister, &thread->switches, &change))
			return -ENOMEM;
	}
	return 0;
}

static inline int put_step(struct lister *lister, struct thread_state *thread,
			   const struct step *step)
{
	int err = 0;

	switch (step->kind) {
	case STEP_EVENT:
		return put_hardware_event(lister, thread, step);
	case STEP_GAP:
		return put_gap(lister, thread, step);
	case STEP_COUNT:
		return 0;
	case STEP_RUN:
	case STEP_SYNC:
		break;
	default:
		if ((lister->kinds & EVENTS_BRANCH) && step_is_branch(step))
			err = put_branch(lister, thread->function, step);
	}
	if (step->kind != STEP_END)
		thread->function = step->to->function;
	return err;
}

static int put_batch(void *context, const struct step_batch *batch)
{
	struct lister *lister = context;
	struct thread_state *thread = &lister->threads[batch->window ? 0 : batch->thread->index];
	int err = line_prefix_set_thread(&lister->prefix, batch);

	if (!err && (thread->switches.window != batch->window || !thread->switches.thread)) {
		err = put_switches(lister, thread, UINT64_MAX);
		*thread = (struct thread_state){ .switches = { batch->thread, batch->window } };
	}
	for (size_t i = 0; !err && i < batch->len; i++) {
		const struct step *step = &batch->steps[i];

		if (unlikely(step->time_ns >= thread->next_switch_ns))
			err = put_switches(lister, thread, step->time_ns);
		err = err ?: put_step(lister, thread, step);
	}
	return err ?: lister->out->err;
}

int report_events(const struct report *report, u64 kinds, bool json)
{
	SCOPED(lister_fini)
	struct lister lister = {
		.report = report,
		.out = report->out,
		.kinds = kinds,
		.json = json,
		.labels = { .escaping = json ? ESCAPE_JSON : ESCAPE_TEXT },
		.prefix = { .json = json },
		.threads_len = report->trace->threads.all.len,
	};

	lister.threads = calloc(lister.threads_len, sizeof(*lister.threads));
	if (!lister.threads)
		return -ENOMEM;

	int err =
		flow_steps(report->trace, &report->selection,
			   kinds & EVENTS_BRANCH ? FLOW_DETAILED : FLOW_CALLS, put_batch, &lister);

	for (size_t i = 0; !err && i < lister.threads_len; i++)
		err = put_switches(&lister, &lister.threads[i], UINT64_MAX);
	return err;
}
