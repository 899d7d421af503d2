// SPDX-License-Identifier: GPL-2.0-only
/*
 * make_trace PROGRAM OUT [OPTION...] writes the CoreSight trace of two threads that take turns on
 * two CPUs, and prints what they ran. Only ITRACE_START tells of the second thread.
 */
#include <elf.h>
#include <stdio.h>

#include "base/mapped.h"
#include "maker.h"

#define TURNS 96
#define TURNS_PER_DRAIN 16
#define FAULTY_TURN 47 /* the last of its drain */

struct machine {
	struct options options;
	struct mapped image;
	struct file *file;
	struct unit units[CPUS];
	struct thread threads[2];
};

static void parse_option(const char *word, struct options *options)
{
	const struct {
		const char *name;
		bool *flag;
	} known[] = {
		{ "raw", &options->raw },
		{ "per-thread", &options->per_thread },
		{ "hw-id", &options->hw_id },
		{ "timeless", &options->timeless },
		{ "clock", &options->clock },
		{ "snapshot", &options->snapshot },
		{ "overflow", &options->overflow },
		{ "truncated", &options->truncated },
		{ "empty-loss", &options->empty_loss },
		{ "shared-sink", &options->shared_sink },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (strcmp(word, known[i].name) == 0) {
			*known[i].flag = true;
			return;
		}
	}
	errx(2, "unknown option %s", word);
}

/* Empties the sink of @cpu, which the other CPU may share. */
static void drain(struct machine *machine, int cpu, u32 tid, bool truncated)
{
	const struct options *options = &machine->options;
	bool shared = options->shared_sink;
	int first = shared ? 0 : cpu, count = shared ? CPUS : 1;
	u8 ids[] = { file_trace_id(machine->file, 0), file_trace_id(machine->file, 1) };
	SCOPED(byte_vec_fini) byte_vec trace = { 0 };

	if (options->raw)
		put_bytes(&trace, machine->units[cpu].bytes.at, machine->units[cpu].bytes.len);
	else
		put_frames(&trace, machine->units + first, ids + first, count);
	if (trace.len)
		file_add_trace(machine->file, cpu, tid, &trace, truncated);
	for (int unit = first; unit < first + count; unit++)
		vec_fini(&machine->units[unit].bytes);
}

static void run_turn(struct machine *machine, int turn)
{
	const struct options *options = &machine->options;
	struct thread *thread = &machine->threads[turn % 3 == 1];
	int cpu = turn / 4 % CPUS;
	struct unit *unit = &machine->units[cpu];
	u64 ticks = 1000000 + turn * 10000;

	file_trace_start(machine->file, cpu, thread->tid);
	put_trace_on(unit, thread->tid, thread->pc);
	put_timestamp(unit, ticks);
	thread_run(thread, machine->image.bytes, 90 + turn * 7, unit);
	put_timestamp(unit, ticks + 4000);
	if (options->overflow && turn == FAULTY_TURN - 2)
		put_overflow(unit);

	/* Without timestamps, only the order of the AUX records tells that of a thread's turns. */
	if (options->timeless || (turn + 1) % TURNS_PER_DRAIN == 0) {
		drain(machine, cpu, thread->tid, options->truncated && turn == FAULTY_TURN);
		drain(machine, !cpu, thread->tid, false);
	}
}

int main(int argc, char **argv)
{
	struct machine machine = { 0 };

	if (argc < 3)
		errx(2, "usage: make_trace PROGRAM OUT [OPTION...]");
	for (int i = 3; i < argc; i++)
		parse_option(argv[i], &machine.options);
	if (mapped_open(argv[1], &machine.image))
		errx(1, "cannot read %s", argv[1]);

	/* The program is linked with its addresses equal to its file offsets. */
	u64 entry = LOAD_VADDR + ((const Elf64_Ehdr *)machine.image.bytes)->e_entry;

	for (int i = 0; i < 2; i++)
		machine.threads[i] = (struct thread){ PID + i, entry, .random = i };
	for (int cpu = 0; cpu < CPUS; cpu++)
		machine.units[cpu].options = &machine.options;
	machine.file = file_new(&machine.options, argv[1], machine.image.size);
	for (int turn = 0; turn < TURNS; turn++)
		run_turn(&machine, turn);
	file_save(machine.file, argv[2]);
	mapped_fini(&machine.image);
	return 0;
}
