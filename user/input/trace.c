// SPDX-License-Identifier: GPL-2.0-only
/* Opens a trace: hands each record to the part that understands it, then joins the parts. */
#include "base/diag.h"
#include "input/open.h"
#include "input/state.h"

void *trace_allocate(struct trace *trace, size_t size)
{
	AUTO(free) void *memory = calloc(1, size ?: 1);

	return memory && !vec_push(&trace->kept, memory) ? TAKE(memory) : NULL;
}

const u8 *trace_keep(struct trace *trace, const struct perf_record *record, struct reader part)
{
	if (!record->transient)
		return part.at;

	u8 *copy = trace_allocate(trace, reader_left(&part));
	return copy ? memcpy(copy, part.at, reader_left(&part)) : NULL;
}

static void read_auxtrace_info(struct trace *trace, const struct perf_record *record)
{
	struct record_auxtrace_info info;
	struct reader fields = perf_record_read(record, &info, sizeof(info));

	if (record->transient && info.type == AUXTRACE_INTEL_PT) /* only simpleperf compresses it */
		return;
	trace->auxtrace_type = info.type;
	if (info.type == AUXTRACE_INTEL_PT)
		intel_pt_read_info(trace, fields);
}

static void count_lost(struct trace *trace, const struct perf_record *record)
{
	struct record_lost lost;

	perf_record_read(record, &lost, sizeof(lost));
	trace->info.lost_records += lost.count;
}

static int add_record(struct trace *trace, const struct perf_record *record)
{
	u16 mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool capture = trace->info.capture;
	struct perf_sample sample;

	if (!perf_sample_read(trace->file, record, &sample) ||
	    mode == PERF_RECORD_MISC_GUEST_USER || mode == PERF_RECORD_MISC_GUEST_KERNEL)
		return 0;

	switch (record->header.type) {
	case RECORD_AUXTRACE_INFO:
		read_auxtrace_info(trace, record);
		return 0;
	case PERF_RECORD_LOST:
		count_lost(trace, record);
		return 0;
	case RECORD_AUXTRACE:
		return (capture ? capture_add : rings_add)(trace, record, &sample);
	case PERF_RECORD_SAMPLE:
		trace->has_samples = true;
		return (capture || capture_is_note(&sample) ? capture_add :
							      rings_add)(trace, record, &sample);
	case PERF_RECORD_AUX:
		return capture ? 0 : rings_add(trace, record, &sample);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_TEXT_POKE:
	case RECORD_BUILD_ID:
		return capture ? 0 : mmaps_add(trace, record, &sample);
	default:
		return sideband_add(trace, record, &sample);
	}
}

static int add_records(struct trace *trace)
{
	struct perf_record record;
	int status;

	while ((status = perf_reader_next(trace->file, &record)) > 0 &&
	       !(status = add_record(trace, &record)))
		;
	trace->info.cut = trace->file->cut;
	return status;
}

static int fail_no_trace(const struct trace *trace)
{
	const struct perf_reader *file = trace->file;

	if (!trace->auxtrace_type && (trace->has_samples || !file->cut)) {
		diag("%s holds no processor trace: it is an ordinary profile, for `perf report`",
		     file->name);
		diag_hint("record a trace with `ptsnap --trigger=FUNCTION -- COMMAND` "
			  "or `perf record -e intel_pt//u -- COMMAND`");
	} else if (file->damaged_at) {
		diag("%s is damaged at byte %" PRIu64 ", before any trace", file->name,
		     file->damaged_at);
		diag_hint("copy it again, or record it again");
	} else if (file->cut) {
		diag("%s was cut, and what is left holds no trace", file->name);
		diag_hint("copy it again, or record it again");
	} else if (trace->auxtrace_type > AUXTRACE_INTEL_PT) {
		diag("%s holds a kind of hardware trace (type %u) that this ptsnap cannot decode",
		     file->name, trace->auxtrace_type);
		diag_hint("read it with `perf script`");
	} else {
		diag("%s was recorded with Intel PT, but holds no trace", file->name);
		diag_hint(
			"check that the target ran while it was traced, and that a snapshot was taken");
	}
	return -ENODATA;
}

static int join_capture(struct trace *trace)
{
	return sideband_apply(trace) ?: capture_apply(trace);
}

static int join_perf_file(struct trace *trace)
{
	int err = rings_make_streams(trace);

	if (!err && !trace->info.streams.len)
		return fail_no_trace(trace);
	return err ?: sideband_apply(trace) ?: rings_bind_threads(trace) ?: mmaps_apply(trace);
}

static void warn_of_losses(const struct trace *trace)
{
	const struct trace_info *info = &trace->info;
	const char *name = trace->file->name;

	if (trace->file->damaged_at)
		diag("%s is damaged at byte %" PRIu64 ", and is read as if it were cut there", name,
		     trace->file->damaged_at);
	else if (info->cut && info->capture)
		diag("%s was cut; it holds %zu whole window%s", name, info->windows.len,
		     info->windows.len == 1 ? "" : "s");
	else if (info->cut)
		diag("%s was cut; it is read as far as it goes", name);
	if (info->lost_records && !info->capture) {
		diag("the kernel lost %" PRIu64 " records of %s, so threads and code may be wrong",
		     info->lost_records, name);
		diag_hint("record with a larger ring, as in `perf record -m 1024`");
	}
}

static int load_perf_data(struct trace *trace, bool growing)
{
	int err = perf_reader_start(trace->file) ?: add_records(trace);
	if (err)
		return err;
	if (trace->info.format == TRACE_SAMPLES) {
		err = join_capture(trace);
	} else if (trace->auxtrace_type == AUXTRACE_INTEL_PT) {
		intel_pt_configure(trace);
		err = trace->info.capture ? join_capture(trace) : join_perf_file(trace);
	} else if (trace->auxtrace_type == AUXTRACE_CS_ETM && !trace->info.capture) {
		err = coresight_load(trace);
	} else {
		err = fail_no_trace(trace);
	}
	rings_free(TAKE(trace->rings));
	mmaps_free(TAKE(trace->mmaps));
	if (!err && !growing)
		warn_of_losses(trace);
	return err;
}

static int load(struct trace *trace, const struct trace_options *options)
{
	if (options->symfs && !(trace->symfs = strdup(options->symfs)))
		return -ENOMEM;
	if (catalog_init(&trace->catalog, trace->symfs) || !thread_get(trace, -1, -1, 0))
		return -ENOMEM;

	int err = options->raw ? raw_load(trace, options) : load_perf_data(trace, options->growing);
	return err ?: code_bind_streams(trace);
}

int trace_open(const struct trace_options *options, struct trace **out)
{
	AUTO(trace_free) struct trace *trace = calloc(1, sizeof(*trace));
	if (!trace)
		return fail_errno(-ENOMEM, "cannot read %s", options->path);

	pthread_mutex_init(&trace->lock, NULL);
	if (options->symfs && access(options->symfs, X_OK))
		return fail_errno(-errno, "cannot use --symfs=%s", options->symfs);

	int fd = input_open(options->path, &trace->path);
	int err = fd < 0 ? fd : perf_reader_new(fd, trace->path, options->growing, &trace->file);
	if (err)
		return err;

	err = load(trace, options);
	if (err)
		return err == -ENOMEM ? fail_errno(err, "cannot read %s", trace->path) : err;
	*out = TAKE(trace);
	return 0;
}

int trace_refresh(struct trace *trace)
{
	if (!trace->info.capture)
		return 0;
	perf_reader_grow(trace->file);

	int err = add_records(trace);
	trace->info.cut = false; /* the counts tell */
	err = err ?: join_capture(trace);
	return err ? fail_errno(err, "cannot read more of %s", trace->path) : 0;
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	code_forget(trace);
	catalog_fini(&trace->catalog);
	threads_fini(trace);
	capture_free(trace->capture);
	rings_free(trace->rings);
	mmaps_free(trace->mmaps);
	sideband_free(trace->sideband);
	vec_for_each(stream, &trace->info.streams) {
		vec_fini(&stream->spans);
		vec_fini(&stream->marks);
	}
	vec_fini(&trace->info.streams);
	vec_fini(&trace->info.outputs);
	vec_fini(&trace->info.windows);
	vec_for_each(memory, &trace->kept)
		free(*memory);
	vec_fini(&trace->kept);
	perf_reader_free(trace->file);
	pthread_mutex_destroy(&trace->lock);
	free(trace->symfs);
	free(trace->path);
	free(trace);
}

const struct trace_info *trace_info(const struct trace *trace)
{
	return &trace->info;
}

void trace_release(const struct trace *trace, size_t size)
{
	perf_reader_release(trace->file, size);
}
