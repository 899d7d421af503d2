// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens any bytes as a trace, and asks of it all that the reading commands do, short of decoding
 * instructions.
 */
#include <stdio.h>
#include <sys/mman.h>

#include "code/graph.h"
#include "flow/flow.h"
#include "load/load.h"
#include "pt/packet.h"

/* How many threads, and how many of the addresses in a trace's bytes, are looked up. */
#define QUESTIONS 32

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void ask_of_code(struct trace *trace, const struct trace_thread *thread, u64 time_ns,
			u64 vaddr)
{
	const struct code_source *code = &thread->space->code;
	u64 until_ns = UINT64_MAX;
	struct block_graph *graph = code->graph_at(code->context, vaddr >> 63, time_ns, &until_ns);
	struct source_frame frames[4];
	u8 bytes[32];

	if (graph) {
		const struct block *block = block_graph_get(graph, vaddr, CODE_X86_64);

		if (block)
			block_fill(block);
		block_graph_read(graph, vaddr, bytes, sizeof(bytes));
	}
	if (!space_function_at(thread->space, time_ns, vaddr)->name ||
	    !thread_comm(thread, time_ns))
		abort();
	space_landing_pad(thread->space, time_ns, vaddr);
	space_source_at(thread->space, time_ns, vaddr, frames, ARRAY_SIZE(frames));
}

/* Asks of the addresses that the packets name, and reads every byte. */
static void ask_of_span(struct trace *trace, const struct trace_thread *thread, u64 time_ns,
			const struct trace_span *span)
{
	struct packet_context context = { 0 };
	int questions = QUESTIONS;
	struct packet packet;
	u64 ip = 0;

	for (size_t at = 0; at < span->size;) {
		int size = packet_read(&context, span->bytes + at, span->size - at, &packet);

		if (size > 0 && packet.type >= PT_TIP && packet.type <= PT_FUP && questions-- > 0 &&
		    packet_ip(&packet, &ip))
			ask_of_code(trace, thread, time_ns, ip);
		at += MAX(size, 1);
	}
}

static void ask_of_stream(struct trace *trace, const struct trace_stream *stream)
{
	u64 time_ns = stream->events ? stream->events->at[stream->events->len / 2].time_ns : 0;
	const struct trace_thread *thread = stream_thread_at(stream, time_ns, &(u64){ UINT64_MAX });

	if (trace->format != TRACE_INTEL_PT)
		return;
	if (trace->decoder->seek(&trace->pt, &stream->spans, time_ns) > stream->size)
		abort();
	vec_for_each(span, &stream->spans)
		ask_of_span(trace, thread, time_ns, span);
}

static void ask_of_window(struct trace *trace, const struct trace_window *window)
{
	struct trace_caller callers[8];

	trace_window_callers(window, callers, ARRAY_SIZE(callers));
	ask_of_code(trace, window->thread, window->note.start_ns, window->note.probe_vaddr);
	for (size_t i = 0; i < window->stretches_len; i++)
		ask_of_span(trace, window->thread, window->note.start_ns,
			    &window->stretches[i].span);
	if (strlen(window->name) > window->note.name_size)
		abort();
}

static int check_tree(void *context, const struct tree *tree)
{
	for (size_t i = 0; i < tree->nodes_len; i++)
		if (tree->nodes[i].size > tree->nodes_len - i)
			abort();
	for (const struct node *node = tree->nodes; node < tree->nodes + tree->nodes_len; node++)
		if (node->kind == NODE_OFF_CPU && node->waker)
			flow_story(node->waker, &(struct shape){ 0 }, check_tree, NULL);
	return 0;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO(close) int fd = memfd_create("trace", MFD_CLOEXEC);
	AUTO(trace_free) struct trace *trace = NULL;
	char path[64];

	/* Results must not depend on this machine's build-id cache, or on a server. */
	unsetenv("DEBUGINFOD_URLS");
	unsetenv("PERF_BUILDID_DIR");
	unsetenv("HOME");
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	if (trace_open(&(struct trace_options){ path, .symfs = "/proc/self/fdinfo" }, &trace))
		return 0;

	for (size_t i = 0; i < MIN(trace->streams.len, QUESTIONS); i++)
		ask_of_stream(trace, &trace->streams.at[i]);
	for (size_t i = 0; i < MIN(trace->windows.len, QUESTIONS); i++)
		ask_of_window(trace, &trace->windows.at[i]);
	if (trace->period_ns)
		flow_trees(trace,
			   &(struct selection){
				   .adds_up = size % 2,
				   .jobs = 1,
				   .shape = { NULL, &(const char *){ "*a*" }, size % 4 / 2 } },
			   check_tree, NULL);
	return 0;
}
