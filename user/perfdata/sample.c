// SPDX-License-Identifier: GPL-2.0-only
/* The fields of samples, and those that trail the kernel's other records (perf_event_open(2)). */
#include "perfdata/input.h"

#define BRANCH_COUNTERS (1 << 19) /* PERF_SAMPLE_BRANCH_COUNTERS, from Linux 6.8 */
#define FORMAT_LOST (1 << 4) /* PERF_FORMAT_LOST, from Linux 6.0 */

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

/* The size of a word for each bit of @fields. */
static size_t words_of(u64 fields)
{
	return __builtin_popcountll(fields) * sizeof(u64);
}

static void skip_array(struct reader *body, u64 count, size_t item_size)
{
	reader_take(body, MIN(count, UINT32_MAX) * item_size);
}

/* All the events of a file keep their id in the same place. */
static const struct perf_event *find_event(const struct perf_input *input, struct reader body,
					   bool is_sample)
{
	const struct perf_event *first = input->events.at[0];
	u64 type = first->attr.sample_type;
	size_t before = 0, after = 0;

	if (input->events.len == 1 || !(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    (!is_sample && !first->attr.sample_id_all))
		return first;
	if (!(type & PERF_SAMPLE_IDENTIFIER)) {
		before = words_of(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					  PERF_SAMPLE_ADDR));
		after = words_of(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	}
	reader_take(&body, is_sample ? before : reader_left(&body) - after - sizeof(u64));
	return table_get(&input->events_by_id, reader_u64(&body)) ?: first;
}

/* The fields that both kinds of record have, in the same order. */
static void read_common(struct reader *body, u64 type, struct perf_sample *out)
{
	if (type & PERF_SAMPLE_TID) {
		out->pid = reader_u32(body);
		out->tid = reader_u32(body);
	}
	if (type & PERF_SAMPLE_TIME)
		out->time_ns = reader_u64(body);
	if (out->time_ns == UINT64_MAX) /* perf's other way to say that there is none */
		out->time_ns = 0;
	reader_take(body,
		    words_of(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
	if (type & PERF_SAMPLE_CPU)
		out->cpu = (u32)reader_u64(body);
}

static void skip_counters(struct reader *body, u64 format)
{
	u64 count = format & PERF_FORMAT_GROUP ? reader_u64(body) : 1;

	reader_take(body, words_of(format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
					     PERF_FORMAT_TOTAL_TIME_RUNNING)));
	skip_array(body, count, sizeof(u64) + words_of(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

static void skip_branches(struct reader *body, u64 branch_type)
{
	u64 count = reader_u64(body);

	reader_take(body, words_of(branch_type & PERF_SAMPLE_BRANCH_HW_INDEX));
	skip_array(body, count,
		   sizeof(struct perf_branch_entry) + words_of(branch_type & BRANCH_COUNTERS));
}

static void skip_registers(struct reader *body, u64 mask)
{
	if (reader_u64(body) != PERF_SAMPLE_REGS_ABI_NONE)
		reader_take(body, words_of(mask));
}

static void read_aux(struct reader *body, const struct perf_event_attr *attr,
		     struct perf_sample *out)
{
	u64 type = attr->sample_type;

	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(body, attr->branch_sample_type);
	if (type & PERF_SAMPLE_REGS_USER)
		skip_registers(body, attr->sample_regs_user);
	if (type & PERF_SAMPLE_STACK_USER) {
		u64 size = reader_u64(body);

		reader_take(body, size);
		reader_take(body, size ? sizeof(u64) : 0);
	}
	reader_take(body, words_of(type & (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC |
					   PERF_SAMPLE_TRANSACTION)));
	if (type & PERF_SAMPLE_REGS_INTR)
		skip_registers(body, attr->sample_regs_intr);
	reader_take(body,
		    words_of(type & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
				     PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)));
	out->aux = reader_split(body, reader_u64(body));
}

static struct reader read_chain(struct reader *body)
{
	u64 len = reader_u64(body);

	return reader_split(body, MIN(len, UINT32_MAX) * sizeof(u64));
}

static void read_sample(struct reader *body, const struct perf_event_attr *attr,
			struct perf_sample *out)
{
	u64 type = attr->sample_type;

	reader_take(body, words_of(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP)));
	read_common(body, type, out);
	reader_take(body, words_of(type & PERF_SAMPLE_PERIOD));
	if (type & PERF_SAMPLE_READ)
		skip_counters(body, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		out->chain = read_chain(body);
	if (type & PERF_SAMPLE_RAW)
		out->raw = reader_split(body, reader_u32(body));
	if (type & PERF_SAMPLE_AUX)
		read_aux(body, attr, out);
}

bool perf_sample_read(const struct perf_input *input, const struct perf_record *record,
		      struct perf_sample *out)
{
	struct perf_event_header header;
	struct reader body = perf_record_read(record, &header, sizeof(header));
	bool is_sample = header.type == PERF_RECORD_SAMPLE;

	*out = (struct perf_sample){ .pid = -1, .tid = -1, .cpu = -1 };
	if (!input->events.len || header.type >= RECORD_ATTR)
		return true;

	out->event = find_event(input, body, is_sample);
	const struct perf_event_attr *attr = &out->event->attr;
	if (is_sample) {
		read_sample(&body, attr, out);
	} else if (attr->sample_id_all) {
		reader_take(&body,
			    reader_left(&body) - words_of(attr->sample_type & TRAILER_FIELDS));
		read_common(&body, attr->sample_type & TRAILER_FIELDS, out);
	}
	return !body.failed;
}
