// SPDX-License-Identifier: GPL-2.0-only
/* Writes TrackEvent packets. The field numbers are those of Perfetto's perfetto_trace.proto. */
#include "export/timeline.h"

#include <stdio.h>

enum { TRACE_PACKET = 1 };
enum {
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE_ID = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED_DATA = 12,
	PACKET_SEQUENCE_FLAGS = 13,
	PACKET_TRACK_DESCRIPTOR = 60,
};
enum { SEQUENCE_STATE_CLEARED = 1, SEQUENCE_NEEDS_STATE = 2 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4, TRACK_PARENT = 5 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum {
	SLICE_ANNOTATION = 4,
	SLICE_TYPE = 9,
	SLICE_NAME_ID = 10,
	SLICE_TRACK = 11,
	SLICE_CATEGORY = 22,
	SLICE_NAME = 23,
	SLICE_FLOW = 47,
	SLICE_FLOW_END = 48,
};
enum { TYPE_BEGIN = 1, TYPE_END = 2 };
enum { ANNOTATION_UINT = 3, ANNOTATION_STRING = 6, ANNOTATION_POINTER = 7, ANNOTATION_NAME = 10 };
enum { INTERNED_EVENT_NAME = 2 };
enum { NAME_ID = 1, NAME_TEXT = 2 };

struct thread_tracks {
	char comm[16]; /* that the first track was last described with */
	VEC(struct row {
		u64 uuid;
		u64 busy_until_ns;
	})
	rows;
};

static void begin_packet(struct timeline *timeline)
{
	struct protobuf *packet = &timeline->packet;

	timeline->packet_begun = protobuf_begin(packet, TRACE_PACKET);
	protobuf_uint(packet, PACKET_SEQUENCE_ID, 1);
	protobuf_uint(packet, PACKET_SEQUENCE_FLAGS,
		      timeline->started ? SEQUENCE_NEEDS_STATE : SEQUENCE_STATE_CLEARED);
	timeline->started = true;
}

/* Ends the packet's last field, which started at @begun, and the packet. */
static void end_packet(struct timeline *timeline, size_t begun)
{
	struct protobuf *packet = &timeline->packet;

	protobuf_end(packet, begun);
	protobuf_end(packet, timeline->packet_begun);
	if (!packet->err)
		put_bytes(timeline->out, packet->bytes.at, packet->bytes.len);
	packet->bytes.len = 0;
}

static size_t begin_track(struct timeline *timeline, u64 uuid)
{
	begin_packet(timeline);

	size_t begun = protobuf_begin(&timeline->packet, PACKET_TRACK_DESCRIPTOR);

	protobuf_uint(&timeline->packet, TRACK_UUID, uuid);
	return begun;
}

/* Perfetto takes id 0 for the idle task, and has no thread for an unknown id. */
static bool is_real_thread(const struct tree *tree)
{
	return (s32)tree->pid > 0 && (s32)tree->tid > 0;
}

/* A process is named after its main thread, or else after the first of its threads. */
static int describe_process(struct timeline *timeline, const struct tree *tree)
{
	struct protobuf *packet = &timeline->packet;
	uintptr_t uuid = (uintptr_t)table_get(&timeline->processes, tree->pid);
	char name[128];

	if (uuid && tree->pid != tree->tid)
		return 0;
	snprintf(name, sizeof(name), timeline->host ? "%s on %s" : "%s", tree->comm,
		 timeline->host ? timeline->host->text : "");
	uuid = uuid ?: ++timeline->tracks;

	size_t track = begin_track(timeline, uuid);
	size_t process = protobuf_begin(packet, TRACK_PROCESS);

	protobuf_uint(packet, PROCESS_PID, tree->pid);
	protobuf_text(packet, PROCESS_NAME, name);
	protobuf_end(packet, process);
	end_packet(timeline, track);
	return table_put(&timeline->processes, tree->pid, (void *)uuid);
}

static int describe_thread(struct timeline *timeline, const struct tree *tree, u64 uuid)
{
	struct protobuf *packet = &timeline->packet;

	if (is_real_thread(tree) && describe_process(timeline, tree))
		return -ENOMEM;

	size_t track = begin_track(timeline, uuid);

	if (is_real_thread(tree)) {
		size_t thread = protobuf_begin(packet, TRACK_THREAD);

		protobuf_uint(packet, THREAD_PID, tree->pid);
		protobuf_uint(packet, THREAD_TID, tree->tid);
		protobuf_text(packet, THREAD_NAME, tree->comm);
		protobuf_end(packet, thread);
	} else {
		protobuf_text(packet, TRACK_NAME, *tree->comm ? tree->comm : "unknown thread");
	}
	end_packet(timeline, track);
	return 0;
}

static int add_row(struct timeline *timeline, const struct tree *tree, struct thread_tracks *thread)
{
	char name[64];

	if (vec_push(&thread->rows, (struct row){ .uuid = ++timeline->tracks }))
		return -ENOMEM;
	if (thread->rows.len == 1)
		return 0;

	size_t track = begin_track(timeline, timeline->tracks);

	protobuf_uint(&timeline->packet, TRACK_PARENT, thread->rows.at[0].uuid);
	snprintf(name, sizeof(name), "%.16s %d, overlapping", tree->comm, (s32)tree->tid);
	protobuf_text(&timeline->packet, TRACK_NAME, name);
	end_packet(timeline, track);
	return 0;
}

static struct thread_tracks *tracks_of(struct timeline *timeline, const struct tree *tree)
{
	u64 key = (u64)tree->pid << 32 | tree->tid;
	struct thread_tracks *thread = table_get(&timeline->threads, key);

	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (thread && table_put(&timeline->threads, key, thread))
		free(TAKE(thread));
	return thread;
}

static int choose_track(struct timeline *timeline, const struct tree *tree)
{
	struct thread_tracks *thread = tracks_of(timeline, tree);
	if (!thread)
		return -ENOMEM;

	bool described = thread->rows.len &&
			 strncmp(thread->comm, tree->comm, sizeof(thread->comm) - 1) == 0;
	size_t row = 0;

	while (row < thread->rows.len && thread->rows.at[row].busy_until_ns > tree->start_ns)
		row++;
	if (row == thread->rows.len && add_row(timeline, tree, thread))
		return -ENOMEM;
	thread->rows.at[row].busy_until_ns = tree->end_ns;
	timeline->track = thread->rows.at[row].uuid;
	strncpy(thread->comm, tree->comm, sizeof(thread->comm) - 1);
	return described ? 0 : describe_thread(timeline, tree, thread->rows.at[0].uuid);
}

int timeline_choose_track(struct timeline *timeline, const struct tree *tree)
{
	u32 step = timeline->host && is_real_thread(tree) ?
			   timeline->host->index * TIMELINE_HOST_STEP :
			   0;

	return choose_track(timeline,
			    &(struct tree){ .pid = tree->pid + step,
					    .tid = tree->tid + step,
					    .comm = tree->comm,
					    .start_ns = tree->start_ns + timeline->shift_ns,
					    .end_ns = tree->end_ns + timeline->shift_ns });
}

static void intern(struct timeline *timeline, const struct label *label)
{
	struct protobuf *packet = &timeline->packet;
	size_t data = protobuf_begin(packet, PACKET_INTERNED_DATA);
	size_t name = protobuf_begin(packet, INTERNED_EVENT_NAME);

	protobuf_uint(packet, NAME_ID, label->id);
	protobuf_bytes(packet, NAME_TEXT, label->text, label->len);
	protobuf_end(packet, name);
	protobuf_end(packet, data);
	timeline->interned = label->id;
}

static void begin_event(struct timeline *timeline, u64 time_ns, u32 type, const char *category)
{
	struct protobuf *packet = &timeline->packet;

	protobuf_uint(packet, PACKET_TIMESTAMP, time_ns + timeline->shift_ns);
	timeline->event_begun = protobuf_begin(packet, PACKET_TRACK_EVENT);
	protobuf_uint(packet, SLICE_TYPE, type);
	protobuf_uint(packet, SLICE_TRACK, timeline->track);
	if (category)
		protobuf_bytes(packet, SLICE_CATEGORY, category, strlen(category));
}

void timeline_begin(struct timeline *timeline, u64 time_ns, const char *category,
		    const struct label *label)
{
	begin_packet(timeline);
	if (label->id > timeline->interned)
		intern(timeline, label);
	begin_event(timeline, time_ns, TYPE_BEGIN, category);
	protobuf_uint(&timeline->packet, SLICE_NAME_ID, label->id);
}

void timeline_begin_named(struct timeline *timeline, u64 time_ns, const char *category,
			  const char *name)
{
	begin_packet(timeline);
	begin_event(timeline, time_ns, TYPE_BEGIN, category);
	protobuf_text(&timeline->packet, SLICE_NAME, name);
}

static size_t begin_argument(struct timeline *timeline, const char *name)
{
	size_t begun = protobuf_begin(&timeline->packet, SLICE_ANNOTATION);

	protobuf_text(&timeline->packet, ANNOTATION_NAME, name);
	return begun;
}

void timeline_add_number(struct timeline *timeline, const char *name, u64 value)
{
	size_t begun = begin_argument(timeline, name);

	protobuf_uint(&timeline->packet, ANNOTATION_UINT, value);
	protobuf_end(&timeline->packet, begun);
}

void timeline_add_address(struct timeline *timeline, const char *name, u64 value)
{
	size_t begun = begin_argument(timeline, name);

	protobuf_uint(&timeline->packet, ANNOTATION_POINTER, value);
	protobuf_end(&timeline->packet, begun);
}

void timeline_add_text(struct timeline *timeline, const char *name, const char *text)
{
	size_t begun = begin_argument(timeline, name);

	protobuf_text(&timeline->packet, ANNOTATION_STRING, text);
	protobuf_end(&timeline->packet, begun);
}

void timeline_add_flow(struct timeline *timeline, u64 id, bool ends)
{
	protobuf_fixed(&timeline->packet, ends ? SLICE_FLOW_END : SLICE_FLOW, id);
}

void timeline_commit(struct timeline *timeline)
{
	end_packet(timeline, timeline->event_begun);
}

void timeline_end(struct timeline *timeline, u64 time_ns)
{
	begin_packet(timeline);
	begin_event(timeline, time_ns, TYPE_END, NULL);
	timeline_commit(timeline);
}

int timeline_error(const struct timeline *timeline)
{
	return timeline->packet.err ?: timeline->out->err;
}

void timeline_fini(struct timeline *timeline)
{
	struct thread_tracks *thread;

	for (size_t cursor = 0; (thread = table_next(&timeline->threads, &cursor));) {
		vec_fini(&thread->rows);
		free(thread);
	}
	table_fini(&timeline->threads);
	table_fini(&timeline->processes);
	vec_fini(&timeline->packet.bytes);
}
