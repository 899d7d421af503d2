// SPDX-License-Identifier: GPL-2.0-only
/* What perf and simpleperf record of the CoreSight trace units: registers, trace ids and clock. */
#include "base/diag.h"
#include "load/coresight.h"

#define INFO_VERSION_MAX 2
#define MAGIC_ETMV3 0x3030303030303030ULL
#define MAGIC_ETMV4 0x4040404040404040ULL
#define MAGIC_ETE 0x5050505050505050ULL
#define VERSION_0_PARAMETERS 7
#define UNIT_SIZE_MIN (3 * sizeof(u64))
#define TRACE_ID_MASK 0x7f

static int fail_newer(const struct trace *trace, const char *what)
{
	diag("%s describes its CoreSight %s in a form that this ptsnap does not know",
	     trace->file->name, what);
	diag_hint("if the file is not damaged, read it with the perf that recorded it");
	return -ENOTSUP;
}

static int read_unit(const struct trace *trace, struct reader *fields, u64 version,
		     struct etm_unit *unit)
{
	u64 magic = reader_u64(fields);

	if (magic == MAGIC_ETMV3) {
		diag("%s holds ETMv3 or PTM trace; ptsnap decodes ETMv4 and ETE",
		     trace->file->name);
		diag_hint("read it with `perf script`");
		return -ENOTSUP;
	}
	unit->ete = magic == MAGIC_ETE;
	unit->cpu = reader_u64(fields);

	u64 count = version ? reader_u64(fields) : VERSION_0_PARAMETERS;
	struct reader parameters = reader_split(fields, MIN(count, UINT16_MAX) * sizeof(u64));

	unit->configr = reader_u64(&parameters);
	unit->trace_id = reader_u64(&parameters) & TRACE_ID_MASK;
	unit->idr0 = reader_u64(&parameters);
	unit->idr1 = reader_u64(&parameters);
	unit->idr2 = reader_u64(&parameters);
	unit->idr8 = reader_u64(&parameters);
	reader_u64(&parameters); /* TRCAUTHSTATUS */
	if (unit->ete)
		unit->devarch = reader_u64(&parameters);
	if (parameters.failed || (magic != MAGIC_ETMV4 && magic != MAGIC_ETE))
		return fail_newer(trace, "trace units");
	/* Older files end here, which reads as 0. */
	unit->virtual_time = reader_u64(&parameters) == 1;
	return 0;
}

static int read_info(struct trace *trace, struct coresight *coresight,
		     const struct perf_record *record)
{
	struct record_auxtrace_info info;
	struct reader fields = perf_record_read(record, &info, sizeof(info));
	u64 version = reader_u64(&fields);
	u32 count = reader_u32(&fields);

	coresight->pmu_type = reader_u32(&fields);
	reader_u64(&fields); /* snapshot mode, which each AUX record also tells */
	if (version > INFO_VERSION_MAX || !count || count > reader_left(&fields) / UNIT_SIZE_MIN)
		return fail_newer(trace, "trace units");

	coresight->units = trace_allocate(trace, count * sizeof(*coresight->units));
	if (!coresight->units)
		return -ENOMEM;
	coresight->units_len = count;

	int err = 0;
	for (u32 i = 0; i < count && !err; i++)
		err = read_unit(trace, &fields, version, &coresight->units[i]);
	return err;
}

/* Since Linux 6.3 the kernel picks the trace ids, and those in AUXTRACE_INFO mean nothing. */
static int read_hw_id(const struct trace *trace, struct coresight *coresight,
		      const struct perf_record *record, s32 cpu)
{
	struct {
		struct perf_event_header header;
		u64 trace_id : 8, sink : 32, : 16, minor : 4, major : 4;
	} id;

	if (perf_record_read(record, &id, sizeof(id)).failed)
		return 0;
	if (id.major)
		return fail_newer(trace, "trace ids");

	for (size_t i = 0; i < coresight->units_len; i++) {
		struct etm_unit *unit = &coresight->units[i];

		if (unit->cpu == cpu) {
			unit->trace_id = id.trace_id;
			unit->sink = id.minor ? id.sink : 0;
		} else if (!coresight->has_hw_ids) {
			unit->trace_id = 0;
		}
	}
	coresight->has_hw_ids = true;
	return 0;
}

static int read_clock(struct trace *trace, struct coresight *coresight,
		      const struct perf_record *record)
{
	struct {
		struct perf_event_header header;
		struct etm_clock clock;
		u8 has_zero, is_short;
	} conversion = { 0 };

	/* Older records end after `zero`. */
	memcpy(&conversion, record->bytes, MIN(record->header.size, sizeof(conversion)));
	if (!conversion.is_short)
		conversion.clock.mask = 0;
	if (!conversion.clock.mult || coresight->clock)
		return 0;
	coresight->clock = trace_allocate(trace, sizeof(*coresight->clock));
	if (!coresight->clock)
		return -ENOMEM;
	*coresight->clock = conversion.clock;
	return 0;
}

int coresight_add_setting(struct trace *trace, struct coresight *coresight,
			  const struct perf_record *record, const struct perf_sample *sample)
{
	if (record->header.type == RECORD_TIME_CONV)
		return read_clock(trace, coresight, record);
	if (record->header.type == RECORD_AUXTRACE_INFO)
		return coresight->units ? 0 : read_info(trace, coresight, record);
	return sample->cpu == -1 ? 0 : read_hw_id(trace, coresight, record, sample->cpu);
}

const struct etm_unit *coresight_unit_of_cpu(const struct coresight *coresight, s32 cpu)
{
	for (size_t i = 0; i < coresight->units_len; i++)
		if (coresight->units[i].cpu == cpu)
			return &coresight->units[i];
	return coresight->units;
}

const struct etm_unit *coresight_unit_of_id(const struct coresight *coresight, s32 cpu, u8 trace_id)
{
	const struct etm_unit *own = coresight_unit_of_cpu(coresight, cpu);

	for (size_t i = 0; i < coresight->units_len; i++) {
		const struct etm_unit *unit = &coresight->units[i];

		if (unit->trace_id == trace_id && (own->cpu != cpu || unit->sink == own->sink))
			return unit;
	}
	return NULL;
}
