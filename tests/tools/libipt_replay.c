// SPDX-License-Identifier: GPL-2.0-only
/*
 * libipt_replay PERF_DATA CPU TRUTH: has libipt decode one CPU's trace, and compares each
 * instruction with the emulator's ground truth. Prints "INSTRUCTIONS OVERFLOWS".
 *
 * The code comes from the log too, so that it is right in any process and in a kernel that patches
 * itself. Where each instruction leads is for libipt alone to say, from its bytes and the packets.
 */
#include <err.h>
#include <intel-pt.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RECORD_AUXTRACE 71
#define DATA_SECTION_AT 40
#define TSC_PER_CTC 500
#define MTC_FREQ 3 /* perf's default */

/* An MTC's period, twice over: the time of a packet is that of the last MTC before it. */
#define TIME_SLACK_TSC (2 * (TSC_PER_CTC << MTC_FREQ))

struct step {
	uint64_t ip;
	uint64_t tsc;
	uint8_t bytes[pt_max_insn_size];
	size_t size;
	bool is_lost;
};

struct replay {
	FILE *log;
	struct step next; /* its size is 0 at the end */
	uint64_t last_tsc;
	uint64_t line;
	uint64_t insns;
	uint64_t overflows;
	bool checks_time;
};

static void read_exactly(FILE *file, void *out, size_t size)
{
	if (size && fread(out, size, 1, file) != 1)
		errx(1, "the perf.data ends early");
}

static void load_trace(const char *path, uint32_t cpu, struct pt_config *config)
{
	FILE *file = fopen(path, "re");
	uint64_t section[2];
	size_t used = 0;

	if (!file || fseek(file, DATA_SECTION_AT, SEEK_SET))
		err(1, "%s", path);
	read_exactly(file, section, sizeof(section));
	config->begin = malloc(section[1]);
	for (uint64_t at = section[0]; at < section[0] + section[1];) {
		struct perf_event_header header;
		struct {
			uint64_t size, offset, reference;
			uint32_t index, tid, cpu, reserved;
		} aux = {};

		fseek(file, at, SEEK_SET);
		read_exactly(file, &header, sizeof(header));
		if (header.type == RECORD_AUXTRACE)
			read_exactly(file, &aux, sizeof(aux));
		if (aux.cpu == cpu) {
			read_exactly(file, config->begin + used, aux.size);
			used += aux.size;
		}
		at += header.size + aux.size;
	}
	config->end = config->begin + used;
	fclose(file);
}

static unsigned int hex_digit(char digit)
{
	return digit <= '9' ? digit - '0' : digit - 'a' + 10;
}

static void advance(struct replay *replay)
{
	struct step *step = &replay->next;
	char line[128], *cursor;

	replay->last_tsc = step->tsc;
	replay->line++;
	*step = (struct step){};
	if (!fgets(line, sizeof(line), replay->log))
		return;
	step->ip = strtoull(line, &cursor, 16);
	step->tsc = strtoull(cursor, &cursor, 10);
	for (cursor++; *cursor > ' ' && step->size < sizeof(step->bytes); cursor += 2)
		step->bytes[step->size++] = hex_digit(cursor[0]) << 4 | hex_digit(cursor[1]);
	step->is_lost = *cursor == ' ';
}

static int read_code(uint8_t *out, size_t size, const struct pt_asid *asid, uint64_t ip,
		     void *context)
{
	const struct step *step = &((struct replay *)context)->next;

	if (ip != step->ip || size < step->size)
		return -pte_nomap;
	memcpy(out, step->bytes, step->size);
	return step->size;
}

/* libipt stops at the last packet before an overflow, which may be some way before the loss. */
static void skip_overflow(struct replay *replay)
{
	while (replay->next.size && !replay->next.is_lost)
		advance(replay);
	while (replay->next.is_lost)
		advance(replay);
	replay->overflows++;
}

/* Tracing resumes after the last instruction before, and before the first one after. */
static void check_time(const struct replay *replay, uint64_t tsc)
{
	if (tsc + TIME_SLACK_TSC < replay->last_tsc ||
	    (replay->next.size && tsc > replay->next.tsc))
		errx(1, "line %" PRIu64 ": TSC %" PRIu64 " is not in %" PRIu64 "..%" PRIu64,
		     replay->line, tsc, replay->last_tsc, replay->next.tsc);
}

static int handle_event(struct replay *replay, struct pt_insn_decoder *decoder)
{
	struct pt_event event;
	int status = pt_insn_event(decoder, &event, sizeof(event));

	if (status >= 0 && event.type == ptev_overflow)
		skip_overflow(replay);
	if (status >= 0 && event.type == ptev_enabled && replay->checks_time)
		check_time(replay, event.tsc);
	return status;
}

static void decode(struct replay *replay, struct pt_insn_decoder *decoder)
{
	int status = pt_insn_sync_forward(decoder);
	struct pt_insn insn = {};
	uint64_t offset = 0;

	while (status >= 0) {
		if (status & pts_event_pending) {
			status = handle_event(replay, decoder);
			continue;
		}
		insn.iclass = ptic_error;
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (insn.iclass != ptic_error) {
			replay->insns++;
			advance(replay);
		}
	}
	if (status == -pte_eos && !replay->next.size)
		return;
	pt_insn_get_offset(decoder, &offset);
	errx(1,
	     "line %" PRIu64 " has %" PRIx64 "; libipt is at %" PRIx64 ", offset %#" PRIx64 ": %s",
	     replay->line, replay->next.ip, insn.ip, offset, pt_errstr(pt_errcode(status)));
}

int main(int argc, char **argv)
{
	struct pt_config config = { .size = sizeof(config),
				    .cpuid_0x15_eax = 1,
				    .cpuid_0x15_ebx = TSC_PER_CTC,
				    .mtc_freq = MTC_FREQ };
	struct replay replay = { .checks_time = getenv("CHECK_TIME") };

	if (argc != 4)
		errx(2, "usage: [CHECK_TIME=1] libipt_replay PERF_DATA CPU TRUTH");
	load_trace(argv[1], strtoul(argv[2], NULL, 10), &config);
	replay.log = fopen(argv[3], "re");
	if (!replay.log)
		err(1, "%s", argv[3]);
	advance(&replay);

	if (config.begin != config.end || replay.next.size) {
		struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);

		if (!decoder)
			errx(1, "libipt will not take this trace");
		pt_image_set_callback(pt_insn_get_image(decoder), read_code, &replay);
		decode(&replay, decoder);
		pt_insn_free_decoder(decoder);
	}
	printf("%" PRIu64 " %" PRIu64 "\n", replay.insns, replay.overflows);
	free(config.begin);
	return fclose(replay.log);
}
