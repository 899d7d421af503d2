// SPDX-License-Identifier: GPL-2.0-only
/* Probes two instructions of a routine that does nothing, and times calls of it. */
#include "attach/prices.h"

#include <link.h>
#include <pthread.h>

#include "attach/perf_event.h"
#include "base/clock.h"
#include "base/sysfile.h"

#define BATCHES 9
#define BATCH_CALLS 16

void price_emulated(void);
void price_stepped(void);

/* The kernel emulates the push of the first, and steps the move of the second. */
asm(".pushsection .text\n"
    "price_emulated: push %rax\n pop %rax\n ret\n"
    "price_stepped: mov %rdi, %rax\n ret\n"
    ".popsection");

/* Turns the address at @context into an offset in the file. The program itself comes first. */
static int find_offset(struct dl_phdr_info *program, size_t size, void *context)
{
	u64 *place = context, vaddr = *place - program->dlpi_addr;

	for (const ElfW(Phdr) *segment = program->dlpi_phdr;
	     segment < program->dlpi_phdr + program->dlpi_phnum; segment++)
		if (segment->p_type == PT_LOAD && vaddr - segment->p_vaddr < segment->p_filesz)
			*place = vaddr - segment->p_vaddr + segment->p_offset;
	return 1;
}

static int probe(void (*routine)(void))
{
	int type =
		sysfile_number(AT_FDCWD, "/sys/bus/event_source/devices/uprobe/type", 10, -ENOENT);
	u64 place = (uintptr_t)routine;

	dl_iterate_phdr(find_offset, &place);

	struct perf_event_attr attr = { .type = type,
					.uprobe_path = (uintptr_t) "/proc/self/exe",
					.probe_offset = place };

	return type < 0 ? type : perf_event_open(&attr, 0, -1, -1);
}

/* Whatever else the machine does only adds to a time. */
static u32 time_call(void (*routine)(void))
{
	u64 least_ns = UINT32_MAX;

	for (int batch = 0; batch < BATCHES; batch++) {
		u64 start_ns = clock_ns(CLOCK_MONOTONIC);

		for (int i = 0; i < BATCH_CALLS; i++)
			routine();

		u64 passed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;

		least_ns = MIN(least_ns, passed_ns);
	}
	return least_ns / BATCH_CALLS;
}

static void *close_event(void *fd)
{
	close((intptr_t)fd);
	return NULL;
}

/* Closing a uprobe's event waits for RCU grace periods. */
static void close_in_background(int *fd)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, close_event, (void *)(intptr_t)*fd))
		return;
	pthread_detach(thread);
	*fd = -1;
}

int prices_measure(u32 price_ns[PRICES])
{
	AUTO(close) int emulated_fd = probe(price_emulated);
	AUTO(close) int stepped_fd = emulated_fd < 0 ? emulated_fd : probe(price_stepped);

	if (stepped_fd < 0)
		return stepped_fd;
	price_ns[PRICE_NONE] = 0;
	price_ns[PRICE_EMULATED] = time_call(price_emulated);
	price_ns[PRICE_STEPPED] = time_call(price_stepped);
	close_in_background(&emulated_fd);
	close_in_background(&stepped_fd);
	return 0;
}
