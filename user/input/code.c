// SPDX-License-Identifier: GPL-2.0-only
/* Answers what lies at an address, for the decoders and for the reports. */
#include "base/diag.h"
#include "code/graph.h"
#include "input/state.h"
#include "symbols/unwind.h"

/* The code of one generation, shared by all that hold the same. */
struct view {
	struct trace *trace;
	const struct process *process;
	u32 generation;
	struct block_graph *graph;
};

/* A bare trace has one address space, which is that of the unknown thread. */
static struct process *space_of(struct trace *trace, const struct trace_thread *thread, bool kernel)
{
	return kernel && !trace->bare ? &trace->kernel : thread->process;
}

static void clip(struct code_place *place, const struct mapping *mapping, u64 vaddr)
{
	place->size = MIN(place->size, mapping->end - vaddr);
	place->end_vaddr = MIN(place->end_vaddr, mapping->end);
	if (place->start_vaddr < mapping->start) {
		place->start_vaddr = mapping->start;
		place->is_entry = false;
	}
}

static int locate_locked(const struct view *view, u64 vaddr, struct code_place *place)
{
	struct catalog *catalog = &view->trace->catalog;
	const struct mapping *mapping = process_find(view->process, view->generation, vaddr);
	struct mapping nowhere = { vaddr, vaddr + (vaddr < UINT64_MAX), 0, catalog->nowhere };

	mapping = mapping ?: &nowhere;
	u64 offset = vaddr - mapping->start + mapping->offset;
	module_load(catalog, mapping->module);
	place->bytes = module_code_at(mapping->module, offset, &place->size);
	int err = module_name_place(catalog, mapping->module, view->process->names_in_use, vaddr,
				    offset, place);
	clip(place, mapping, vaddr);
	return err;
}

static int locate(void *context, u64 vaddr, struct code_place *place)
{
	const struct view *view = context;

	pthread_mutex_lock(&view->trace->lock);
	int err = locate_locked(view, vaddr, place);
	pthread_mutex_unlock(&view->trace->lock);
	return err;
}

/* Needs no lock: neither a built process nor the probes change while graphs exist. */
static bool is_probe_site(void *context, u64 vaddr)
{
	const struct view *view = context;
	const struct mapping *mapping = process_find(view->process, view->generation, vaddr);

	return mapping &&
	       table_get(&mapping->module->probes, vaddr - mapping->start + mapping->offset);
}

static struct view *view_get(struct trace *trace, const struct process *process, u32 generation)
{
	u64 hash = process->generations.at[generation].hash;
	struct view *view = table_get(&trace->views, hash);
	if (view)
		return view;

	view = malloc(sizeof(*view));
	if (!view)
		return NULL;
	*view = (struct view){ trace, process, generation };

	bool probed = trace->info.capture && process != &trace->kernel;
	struct code_space space = { locate, probed ? is_probe_site : NULL, view };
	if (block_graph_new(&space, &view->graph)) {
		free(TAKE(view));
	} else if (table_put(&trace->views, hash, view)) {
		block_graph_free(view->graph);
		free(TAKE(view));
	}
	return view;
}

/* Says, once, what may be wrong with the code of @process, now that the trace has reached it. */
static void warn_of_doubts(struct trace *trace, const struct process *process)
{
	if (process == &trace->kernel) {
		if (!trace->kernel_missing)
			return;
		trace->kernel_missing = false;
		diag("the traced kernel's code is not at hand, so it is not decoded");
		diag_hint(
			"record with `perf record --kcore`, or read the trace as root in the same boot");
	} else if (process->replaces_code && trace->info.timeless && !trace->bare &&
		   !trace->warned_of_reuse) {
		trace->warned_of_reuse = true;
		diag("process %d replaced some of its code, and the file does not say when; only the "
		     "later code is decoded",
		     process->pid);
		diag_hint("record with `perf record --timestamp`, and without tsc=0");
	}
}

static struct block_graph *graph_at(struct trace *trace, const struct trace_thread *thread,
				    bool kernel, u64 time_ns, u64 *until_ns)
{
	struct process *process = space_of(trace, thread, kernel);
	struct view *view = NULL;

	pthread_mutex_lock(&trace->lock);
	if (!process_build(process)) {
		u32 generation = process_generation_at(process, time_ns);

		if (generation + 1 < process->generations.len)
			*until_ns =
				MIN(*until_ns, process->generations.at[generation + 1].start_ns);
		warn_of_doubts(trace, process);
		view = view_get(trace, process, generation);
	}
	pthread_mutex_unlock(&trace->lock);
	return view ? view->graph : NULL;
}

struct block_graph *thread_graph_at(void *context, bool kernel, u64 time_ns, u64 *until_ns)
{
	struct thread *thread = context;

	return graph_at(thread->trace, &thread->public, kernel, time_ns, until_ns);
}

static struct block_graph *stream_graph_at(void *context, bool kernel, u64 time_ns, u64 *until_ns)
{
	const struct stream_code *code = context;
	u64 switch_ns;
	const struct trace_thread *thread =
		trace_thread_at(code->trace, code->stream, time_ns, &switch_ns);

	if (!kernel)
		*until_ns = MIN(*until_ns, switch_ns);
	return graph_at(code->trace, thread, kernel, time_ns, until_ns);
}

int code_bind_streams(struct trace *trace)
{
	vec_for_each(stream, &trace->info.streams) {
		struct stream_code *code = trace_allocate(trace, sizeof(*code));

		if (!code)
			return -ENOMEM;
		*code = (struct stream_code){ { stream_graph_at, code }, trace, stream };
		stream->code = &code->source;
	}
	return 0;
}

void code_forget(struct trace *trace)
{
	struct view *view;

	for (size_t cursor = 0; (view = table_next(&trace->views, &cursor)); free(view))
		block_graph_free(view->graph);
	table_fini(&trace->views);
	memset(trace->recent, 0, sizeof(trace->recent));
	vec_for_each(process, &trace->processes)
		(*process)->built = false;
	trace->kernel.built = false;
}

static const struct function *function_in(struct trace *trace, const struct process *process,
					  u32 generation, u64 vaddr)
{
	struct named_address *recent = &trace->recent[vaddr % RECENT_ADDRESSES];
	struct code_place place = { 0 };

	if (recent->process != process || recent->generation != generation ||
	    recent->vaddr != vaddr) {
		locate_locked(&(struct view){ trace, process, generation }, vaddr, &place);
		*recent = (struct named_address){ process, generation, vaddr, place.function };
	}
	return recent->function;
}

const struct function *trace_function_at(struct trace *trace, const struct trace_thread *thread,
					 u64 time_ns, u64 vaddr)
{
	struct process *process = space_of(trace, thread, is_kernel_vaddr(vaddr));
	const struct function *function = NULL;

	pthread_mutex_lock(&trace->lock);
	if (!process_build(process))
		function =
			function_in(trace, process, process_generation_at(process, time_ns), vaddr);
	pthread_mutex_unlock(&trace->lock);
	return function ?: trace->catalog.nowhere->unnamed;
}

/* The ELF file mapped at @vaddr, or NULL. *@own is that address in the file's terms. */
static const struct module *elf_of(struct trace *trace, const struct trace_thread *thread,
				   u64 time_ns, u64 vaddr, u64 *own)
{
	struct process *process = space_of(trace, thread, is_kernel_vaddr(vaddr));
	const struct mapping *mapping = NULL;

	pthread_mutex_lock(&trace->lock);
	if (!process_build(process))
		mapping = process_find(process, process_generation_at(process, time_ns), vaddr);
	if (mapping)
		module_load(&trace->catalog, mapping->module);
	struct image *image = mapping ? mapping->module->image : NULL;
	pthread_mutex_unlock(&trace->lock);

	if (!image || !image_offset_to_vaddr(image, vaddr - mapping->start + mapping->offset, own))
		return NULL;
	return mapping->module;
}

size_t trace_source_at(struct trace *trace, const struct trace_thread *thread, u64 time_ns,
		       u64 vaddr, struct source_frame *frames, size_t max)
{
	u64 own;
	const struct module *elf = elf_of(trace, thread, time_ns, vaddr, &own);

	return elf ? image_source(elf->image, own, frames, max) : 0;
}

u64 trace_landing_pad(struct trace *trace, const struct trace_thread *thread, u64 time_ns,
		      u64 return_vaddr)
{
	u64 call;
	const struct module *elf = elf_of(trace, thread, time_ns, return_vaddr - 1, &call);

	if (!elf)
		return 0;

	u64 pad = elf->symbols.len ? (uintptr_t)table_get(&elf->landings, call + 1) :
				     image_landing_pad(elf->image, call + 1);

	return pad ? pad - (call + 1) + return_vaddr : 0;
}

static enum frame_kind frame_at(struct trace *trace, const struct trace_window *window, u64 vaddr)
{
	u64 own;
	const struct module *elf =
		elf_of(trace, window->thread, window->note.start_ns, vaddr, &own);

	return elf ? image_frame_kind(elf->image, own) : FRAME_UNKNOWN;
}

/*
 * In a capture of version 1, the first address is the top of the stack, so it is a caller only
 * where the frame is empty. Each later one was read through the frame pointer of the caller before
 * it, if that keeps one.
 */
size_t trace_window_callers(struct trace *trace, const struct trace_window *window,
			    struct trace_caller *callers, size_t max)
{
	const struct note_window *note = &window->note;
	bool unwound = trace->callers_are_unwound;
	bool trusted =
		unwound || note->start == START_USER_CALL || note->start == START_KERNEL_CALL;
	size_t first = 0, len = 0;

	if (!unwound && note->start == START_USER_PROBE) {
		enum frame_kind kind = frame_at(trace, window, note->probe_vaddr);

		trusted = kind == FRAME_EMPTY || kind == FRAME_POINTER;
		first = kind == FRAME_POINTER;
	}
	for (size_t i = first; trusted && i < note->callers_len && len < max; i++) {
		u64 vaddr;

		memcpy(&vaddr, window->callers + i * sizeof(vaddr), sizeof(vaddr));
		const struct function *function =
			trace_function_at(trace, window->thread, note->trigger_ns, vaddr - 1);
		if (!vaddr || function == trace->catalog.nowhere->unnamed)
			break;
		/* A kretprobe has put its trampoline in the caller's place. */
		if (trace_function_at(trace, window->thread, note->start_ns, vaddr)->roles &
		    ROLE_PROBE)
			break;
		callers[len++] = (struct trace_caller){ vaddr, function };
		trusted = unwound || frame_at(trace, window, vaddr - 1) == FRAME_POINTER;
	}
	return len;
}
