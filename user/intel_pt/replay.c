// SPDX-License-Identifier: GPL-2.0-only
/*
 * The decoder builds a block only when the trace reaches it, so the instructions that go into
 * blocks are those to save. A graph is kept for later windows, which then cost only their decoding.
 */
#include "intel_pt/replay.h"

#include "code/graph.h"
#include "pt/decoder.h"

#define FEED_BYTES 8192
#define VIEWS_MAX 64

/* One address space, between two changes. */
struct view {
	struct replay *replay;
	struct traced_process *process; /* NULL for the kernel */
	u64 version; /* of the process */
	u64 from_ns;
	u64 round; /* in which its generated code was read, or 0 if it has none */
	u64 stable_ns; /* since when that code is known not to have changed */
	struct block_graph *graph;
};

struct found_run {
	struct view *view;
	struct code_run run;
};

struct replay {
	struct traced_code *code;
	struct pt_decoder *decoder;
	VEC(struct view *) views;
	u64 restarts; /* user_code's count, as of when the views were made */
	step_vec steps;

	/* Of the current window. */
	struct traced_process *process;
	VEC(struct found_run) runs;
	bool ran_generated;
	int err;
};

static const struct function from_file, generated;

static int locate(void *context, u64 vaddr, struct code_place *place)
{
	struct view *view = context;
	struct traced_code *code = view->replay->code;
	int found = 0;

	if (view->process)
		found = user_code_locate(&code->user, view->process, view->from_ns, vaddr, place);
	else if (code->kernel)
		found = kernel_code_locate(code->kernel, view->from_ns, vaddr, place);
	if (found > 0)
		view->round = code->user.reading.round;
	place->function = found > 0 ? &generated : &from_file;
	place->start_vaddr = vaddr;
	place->end_vaddr = vaddr + MAX(place->size, 1);
	return MIN(found, 0);
}

static bool is_probe_site(void *context, u64 vaddr)
{
	const struct view *view = context;
	struct code_at at =
		code_files_locate(&view->replay->code->files, view->process, view->from_ns, vaddr);

	if (!at.file || at.mapping->is_copy)
		return false;
	vec_for_each(offset, &at.file->probe_offsets)
		if (*offset == vaddr - at.mapping->vaddr + at.mapping->offset)
			return true;
	return false;
}

static bool continues(const struct found_run *last, const struct view *view, u64 vaddr)
{
	return last->view == view && !last->run.ends_in_call &&
	       last->run.vaddr + last->run.size == vaddr;
}

/* Only note the code here. Saving it needs symbols, which are read after the decoding. */
static void take_insn(void *context, u64 vaddr, const struct insn *insn)
{
	struct view *view = context;
	struct replay *replay = view->replay;
	size_t len = replay->runs.len;
	bool is_call = insn->kind == INSN_CALL || insn->kind == INSN_INDIRECT_CALL;

	if (len && continues(&replay->runs.at[len - 1], view, vaddr)) {
		replay->runs.at[len - 1].run.size += insn->size;
		replay->runs.at[len - 1].run.ends_in_call = is_call;
	} else if (vec_push(&replay->runs,
			    (struct found_run){ view,
						{ view->from_ns, vaddr, insn->size, is_call } })) {
		replay->err = -ENOMEM;
	}
}

static void view_free(struct view *view)
{
	block_graph_free(view->graph);
	free(view);
}

static struct view *view_get(struct replay *replay, struct view wanted)
{
	vec_for_each(known, &replay->views)
		if ((*known)->process == wanted.process && (*known)->version == wanted.version &&
		    (*known)->from_ns == wanted.from_ns)
			return *known;

	struct view *view = malloc(sizeof(*view));
	struct code_space space = { locate, wanted.process ? is_probe_site : NULL, view,
				    take_insn };

	if (!view)
		return NULL;
	*view = wanted;
	if (block_graph_new(&space, &view->graph) || vec_push(&replay->views, view))
		view_free(TAKE(view));
	return view;
}

static struct block_graph *graph_at(void *context, bool kernel, u64 time_ns, u64 *until_ns)
{
	struct replay *replay = context;
	const struct note_window *window = replay->code->user.reading.window;
	struct view wanted = { replay, kernel ? NULL : replay->process };
	u64 end_ns = UINT64_MAX;

	time_ns = time_ns ?: window->start_ns;
	if (wanted.process) {
		wanted.version = wanted.process->version;
		process_span(wanted.process, time_ns, &wanted.from_ns, &end_ns);
	} else if (replay->code->kernel) {
		kernel_code_span(replay->code->kernel, time_ns, &wanted.from_ns, &end_ns);
	}
	*until_ns = MIN(*until_ns, end_ns);

	struct view *view = view_get(replay, wanted);

	return view ? view->graph : NULL;
}

/* Generated code is read afresh in each round, and all code is saved afresh in each file. */
static void drop_old_views(struct replay *replay)
{
	bool drops_all =
		replay->views.len > VIEWS_MAX || replay->restarts != replay->code->user.restarts;
	size_t kept = 0;

	vec_for_each(view, &replay->views) {
		if (drops_all ||
		    ((*view)->round && (*view)->round != replay->code->user.reading.round))
			view_free(*view);
		else
			replay->views.at[kept++] = *view;
	}
	replay->views.len = kept;
	replay->restarts = replay->code->user.restarts;
}

static void take_steps(struct replay *replay, struct kept_window *window)
{
	vec_for_each(step, &replay->steps) {
		if (step->kind == STEP_GAP)
			window->has_gaps = true;
		else if (step->kind != STEP_END && step->kind < STEP_GAP)
			replay->ran_generated |= step->to->function == &generated;
	}
	replay->steps.len = 0;
}

/* Decodes @window as a reader of the capture will. */
static int decode(struct replay *replay, struct kept_window *window)
{
	struct pt_decoder *decoder = replay->decoder;
	const u8 *bytes = window->bytes;
	int err = 0;

	pt_decoder_reset(decoder, &(struct code_source){ graph_at, replay });
	if (window->note.start == START_USER_CALL || window->note.start == START_USER_PROBE)
		pt_decoder_expect_probe(decoder, note_window_trap_vaddr(&window->note));
	for (size_t i = 0; !err && i < window->stretches_len; i++) {
		const struct note_stretch *stretch = &window->stretches[i];

		if (stretch->flags & STRETCH_LOST_BEFORE)
			err = pt_decoder_break(decoder, true, &replay->steps);
		else if (stretch->probe_vaddr)
			pt_decoder_expect_probe(decoder, stretch->probe_vaddr);
		for (size_t done = 0; !err && done < stretch->size; done += FEED_BYTES) {
			err = pt_decoder_feed(decoder, bytes + done,
					      MIN(stretch->size - done, FEED_BYTES),
					      &replay->steps);
			take_steps(replay, window);
		}
		bytes += stretch->size;
		err = err   ?:
			      pt_decoder_break(decoder, stretch->flags & STRETCH_LOST_AFTER,
					       &replay->steps);
		take_steps(replay, window);
	}
	return err ?: replay->err;
}

/* Readers add what ran between the probes and the ends of the call, which no trace may touch. */
static int reach_edges(struct replay *replay, const struct note_window *note)
{
	const u64 vaddrs[] = { note->lead_size ? note->probe_vaddr : 0, note->exit_vaddr,
			       note->exit_vaddr + note->tail_distance };

	for (size_t i = 0; i < ARRAY_SIZE(vaddrs); i++) {
		if (!vaddrs[i])
			continue;

		struct block_graph *graph = graph_at(
			replay, false, i ? note->end_ns : note->start_ns, &(u64){ UINT64_MAX });
		const struct block *block =
			graph ? block_graph_get(graph, vaddrs[i], CODE_X86_64) : NULL;

		if (!block || block_fill(block))
			return -ENOMEM;
	}
	return replay->err;
}

static int save_run(struct traced_code *code, const struct found_run *found)
{
	const struct code_run *run = &found->run;

	if (!found->view->process)
		return kernel_code_save(code->kernel, run->time_ns, run->vaddr, run->size);
	return user_code_save(&code->user, found->view->process, run, &found->view->stable_ns);
}

int replay_window(struct replay *replay, struct kept_window *window)
{
	struct traced_code *code = replay->code;
	int err = processes_get(&code->processes, window->note.pid, &replay->process);

	drop_old_views(replay);
	replay->runs.len = 0;
	replay->ran_generated = false;
	err = err ?: decode(replay, window) ?: reach_edges(replay, &window->note);
	vec_for_each(found, &replay->runs)
		err = err ?: save_run(code, found);
	vec_for_each(view, &replay->views)
		if (replay->ran_generated && (*view)->process == replay->process &&
		    (*view)->stable_ns > window->note.start_ns)
			window->note.flags |= WINDOW_UNVERIFIED;
	return err;
}

int replay_new(const struct pt_config *config, struct traced_code *code, struct replay **out)
{
	AUTO(free) struct replay *replay = calloc(1, sizeof(*replay));

	if (!replay || pt_decoder_new(config, false, &replay->decoder))
		return -ENOMEM;
	replay->code = code;
	*out = TAKE(replay);
	return 0;
}

void replay_free(struct replay *replay)
{
	if (!replay)
		return;
	vec_for_each(view, &replay->views)
		view_free(*view);
	vec_fini(&replay->views);
	vec_fini(&replay->steps);
	vec_fini(&replay->runs);
	pt_decoder_free(replay->decoder);
	free(replay);
}
