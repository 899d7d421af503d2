// SPDX-License-Identifier: GPL-2.0-only
/* Opens a trace: hands each record to the part that understands it, then joins the parts. */
#include "load/load.h"

#include "base/diag.h"
#include "load/capture.h"
#include "load/coresight.h"
#include "load/index.h"
#include "load/mmaps.h"
#include "load/open.h"
#include "load/rings.h"

/* Records may come in any order, so each part gathers its own until the file has been read. */
struct loader {
	struct trace trace; /* first, so that the loader can be found from it */
	char *path, *symfs;
	bool has_samples;
	u32 auxtrace_type; /* 0 until the file names one */
	struct pt_setup setup;
	sideband_vec sideband;
	struct mmaps mmaps;
	struct rings rings;
	struct capture capture;
};

static void read_auxtrace_info(struct loader *loader, const struct perf_record *record)
{
	struct record_auxtrace_info info;
	struct reader fields = perf_record_read(record, &info, sizeof(info));

	if (record->transient && info.type == AUXTRACE_INTEL_PT) /* only simpleperf compresses it */
		return;
	loader->auxtrace_type = info.type;
	if (info.type == AUXTRACE_INTEL_PT)
		intel_pt_read_info(&loader->setup, &loader->trace.pt, fields);
}

static void count_lost(struct trace *trace, const struct perf_record *record)
{
	struct record_lost lost;

	perf_record_read(record, &lost, sizeof(lost));
	trace->lost_records += lost.count;
}

static int add_record(struct loader *loader, const struct perf_record *record)
{
	u16 mode = record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool capture = loader->trace.capture;
	struct perf_sample sample;

	if (!perf_sample_read(loader->trace.file, record, &sample) ||
	    mode == PERF_RECORD_MISC_GUEST_USER || mode == PERF_RECORD_MISC_GUEST_KERNEL)
		return 0;

	switch (record->header.type) {
	case RECORD_AUXTRACE_INFO:
		read_auxtrace_info(loader, record);
		return 0;
	case PERF_RECORD_LOST:
		count_lost(&loader->trace, record);
		return 0;
	case PERF_RECORD_SAMPLE:
		loader->has_samples = true;
		capture = capture || note_of_sample(&sample, &(struct note){ 0 });
		/* fall through */
	case RECORD_AUXTRACE:
		return capture ? capture_add(&loader->capture, record, &sample) :
				 rings_add(&loader->rings, record, &sample);
	case PERF_RECORD_AUX:
		return capture ? 0 : rings_add(&loader->rings, record, &sample);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_TEXT_POKE:
	case RECORD_BUILD_ID:
		return capture ? 0 : mmaps_add(&loader->mmaps, record, &sample);
	default:
		return sideband_add(&loader->sideband, record, &sample);
	}
}

static int add_records(struct loader *loader, struct capture_index *index)
{
	struct perf_record record;
	int status;

	while ((status = perf_input_next(loader->trace.file, &record)) > 0 &&
	       !(status = add_record(loader, &record)) &&
	       !(loader->trace.capture &&
		 (status = capture_index_advance(index, &loader->capture.windows))))
		;
	loader->trace.cut = loader->trace.file->cut;
	return status;
}

static int fail_no_trace(const struct loader *loader)
{
	const struct perf_input *file = loader->trace.file;

	if (!loader->auxtrace_type && (loader->has_samples || !file->cut)) {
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
	} else if (loader->auxtrace_type > AUXTRACE_INTEL_PT) {
		diag("%s holds a kind of hardware trace (type %u) that this ptsnap cannot decode",
		     file->name, loader->auxtrace_type);
		diag_hint("read it with `perf script`");
	} else {
		diag("%s was recorded with Intel PT, but holds no trace", file->name);
		diag_hint(
			"check that the target ran while it was traced, and that a snapshot was taken");
	}
	return -ENODATA;
}

static int apply_sideband(struct loader *loader)
{
	return sideband_apply(&loader->sideband, &loader->trace.threads, loader->trace.timeless);
}

static int join_capture(struct loader *loader)
{
	return apply_sideband(loader) ?: capture_apply(&loader->capture);
}

static int join_perf_file(struct loader *loader)
{
	int err = rings_make_streams(&loader->rings);

	if (!err && !loader->trace.streams.len)
		return fail_no_trace(loader);
	err = err ?: apply_sideband(loader) ?: rings_bind_threads(&loader->rings);
	return err				   ?:
		       mmaps_apply(&loader->mmaps) ?:
		       filters_resolve(&loader->mmaps, loader->setup.filter_text);
}

static void warn_of_losses(const struct trace *trace)
{
	const char *name = trace->file->name;

	if (trace->file->damaged_at)
		diag("%s is damaged at byte %" PRIu64 ", and is read as if it were cut there", name,
		     trace->file->damaged_at);
	else if (trace->cut && trace->capture)
		diag("%s was cut; it holds %zu whole window%s", name, trace->windows.len,
		     trace->windows.len == 1 ? "" : "s");
	else if (trace->cut)
		diag("%s was cut; it is read as far as it goes", name);
	if (trace->lost_records && !trace->capture) {
		diag("the kernel lost %" PRIu64 " records of %s, so threads and code may be wrong",
		     trace->lost_records, name);
		diag_hint("record with a larger ring, as in `perf record -m 1024`");
	}
}

static int load_perf_data(struct loader *loader, const struct trace_options *options)
{
	SCOPED(capture_index_fini) struct capture_index index = { 0 };
	struct perf_input *file = loader->trace.file;

	int err = perf_input_start(file)			    ?:
			  capture_index_init(&index, file, options) ?:
								      add_records(loader, &index);
	if (err)
		return err;
	if (loader->trace.format == TRACE_SAMPLES) {
		err = join_capture(loader);
	} else if (loader->auxtrace_type == AUXTRACE_INTEL_PT) {
		intel_pt_configure(&loader->setup, &loader->trace);
		err = loader->trace.capture ? join_capture(loader) : join_perf_file(loader);
	} else if (loader->auxtrace_type == AUXTRACE_CS_ETM && !loader->trace.capture) {
		err = coresight_load(&loader->trace, &loader->sideband) ?:
									  mmaps_apply(&loader->mmaps);
	} else {
		err = fail_no_trace(loader);
	}
	rings_fini(&loader->rings);
	mmaps_fini(&loader->mmaps);
	if (!err && !options->growing)
		warn_of_losses(&loader->trace);
	return err;
}

static int load(struct loader *loader, const struct trace_options *options)
{
	struct trace *trace = &loader->trace;

	loader->mmaps.trace = loader->capture.trace = trace;
	loader->rings = (struct rings){ trace, &loader->setup };
	trace->threads.spaces = &trace->spaces;
	if ((options->symfs && !(loader->symfs = strdup(options->symfs))) ||
	    spaces_init(&trace->spaces, loader->symfs) || !thread_get(&trace->threads, -1, -1, 0))
		return -ENOMEM;
	return options->raw ? raw_load(trace, options) : load_perf_data(loader, options);
}

int trace_open(const struct trace_options *options, struct trace **out)
{
	struct loader *loader = calloc(1, sizeof(*loader));
	if (!loader)
		return fail_errno(-ENOMEM, "cannot read %s", options->path);

	AUTO(trace_free) struct trace *trace = &loader->trace;

	if (options->symfs && access(options->symfs, X_OK))
		return fail_errno(-errno, "cannot use --symfs=%s", options->symfs);

	int fd = input_open(options->path, &loader->path);
	int err = fd < 0 ? fd : perf_input_new(fd, loader->path, options->growing, &trace->file);
	if (err)
		return err;

	err = load(loader, options);
	if (err)
		return err == -ENOMEM ? fail_errno(err, "cannot read %s", loader->path) : err;
	trace_complete(trace);
	*out = TAKE(trace);
	return 0;
}

int trace_refresh(struct trace *trace)
{
	struct loader *loader = (struct loader *)trace;

	if (!trace->capture)
		return 0;
	perf_input_grow(trace->file);

	int err = add_records(loader, &(struct capture_index){ 0 });
	trace->cut = false; /* the counts tell */
	err = err ?: join_capture(loader);
	trace_complete(trace);
	return err ? fail_errno(err, "cannot read more of %s", loader->path) : 0;
}

void trace_free(struct trace *trace)
{
	struct loader *loader = (struct loader *)trace;

	if (!trace)
		return;
	trace_fini(trace);
	capture_fini(&loader->capture);
	rings_fini(&loader->rings);
	mmaps_fini(&loader->mmaps);
	vec_fini(&loader->sideband);
	free(loader->symfs);
	free(loader->path);
	free(loader);
}
