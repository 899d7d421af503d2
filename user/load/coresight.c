// SPDX-License-Identifier: GPL-2.0-only
/* Loads an Arm CoreSight trace from a file of perf or simpleperf. */
#include "load/coresight.h"

#include "base/diag.h"
#include "etm/crash.h"

#define RECORD_AUX_OUTPUT_HW_ID 21 /* since Linux 5.16 */

static void coresight_fini(struct coresight *coresight)
{
	vec_fini(&coresight->buffers);
	vec_fini(&coresight->pieces);
}

static int add_record(struct trace *trace, struct coresight *coresight,
		      const struct perf_record *record)
{
	struct perf_sample sample;

	if (!perf_sample_read(trace->file, record, &sample))
		return 0;

	switch (record->header.type) {
	case RECORD_AUXTRACE_INFO:
	case RECORD_AUX_OUTPUT_HW_ID:
	case RECORD_TIME_CONV:
		return coresight_add_setting(trace, coresight, record, &sample);
	case RECORD_AUXTRACE:
	case PERF_RECORD_AUX:
		return coresight_add_trace(trace, coresight, record, &sample);
	default:
		return 0;
	}
}

static int add_records(struct trace *trace, struct coresight *coresight)
{
	struct perf_record record;
	int status;

	perf_input_rewind(trace->file);
	while ((status = perf_input_next(trace->file, &record)) > 0 &&
	       !(status = add_record(trace, coresight, &record)))
		;
	return status;
}

static void configure(struct trace *trace, const struct coresight *coresight)
{
	trace->format = TRACE_CORESIGHT;
	trace->decoder = &etm_decoder_ops;
	trace->timeless = !coresight->clock;
	for (size_t i = 0; i < coresight->units_len; i++)
		trace->timeless |= !coresight->units[i].virtual_time ||
				   !(coresight->units[i].configr & ETM_CONFIG_TIMESTAMPS);
	vec_for_each(event, &trace->file->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if (attr->type != coresight->pmu_type)
			continue;
		trace->kernel |= !attr->exclude_kernel;
		trace->timeless |= !(attr->sample_type & PERF_SAMPLE_TIME);
	}
}

static int fail_empty(const struct trace *trace, const struct coresight *coresight)
{
	if (coresight->pieces.len && !coresight->buffers.len) {
		diag("%s announces CoreSight trace, but the trace itself is missing",
		     trace->file->name);
		diag_hint("the recorder dropped it, or the file was cut; record it again");
	} else {
		diag("%s was recorded with CoreSight, but holds no trace to decode",
		     trace->file->name);
		diag_hint("check that the target ran while it was traced, and inside any filter");
	}
	return -ENODATA;
}

int coresight_load(struct trace *trace, sideband_vec *sideband)
{
	SCOPED(coresight_fini) struct coresight coresight = { 0 };

	if (!etm_available()) {
		diag("%s holds an Arm CoreSight trace, and this ptsnap was built without OpenCSD",
		     trace->file->name);
		diag_hint("install libopencsd-dev, then run `make clean all`");
		return -ENOTSUP;
	}

	etm_catch_crashes();

	int err = add_records(trace, &coresight) ?: coresight_fill_pieces(&coresight);
	if (err)
		return err;
	if (!coresight.units)
		return fail_empty(trace, &coresight);

	configure(trace, &coresight);
	err = sideband_apply(sideband, &trace->threads, trace->timeless) ?:
		      coresight_make_streams(trace, &coresight);
	if (!err && !trace->outputs.len)
		return fail_empty(trace, &coresight);
	return err;
}
