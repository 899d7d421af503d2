// SPDX-License-Identifier: GPL-2.0-only
/* Runs each misuse of the kfuncs on CPU 0, and prints what the pause and the resume returned. */
#include <bpf/bpf.h>
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "misuse.skel.h"

#define PAGE 4096
#define AUX_SIZE (256 * PAGE)

static struct misuse *bpf;

static void run(const struct bpf_program *program)
{
	if (bpf_prog_test_run_opts(bpf_program__fd(program), NULL))
		err(1, "running %s", bpf_program__name(program));
}

static const char *result_name(int result)
{
	return result ? strerrorname_np(-result) : "0";
}

static void report(const char *name)
{
	if (!bpf->bss->calls)
		errx(1, "%s: the program did not run", name);
	printf("%s: %s %s\n", name, result_name(bpf->bss->paused), result_name(bpf->bss->resumed));
	bpf->bss->calls = 0;
}

static void try_events(const char *name)
{
	run(bpf->progs.with_events);
	report(name);
}

static unsigned int intel_pt_type(void)
{
	FILE *file = fopen("/sys/bus/event_source/devices/intel_pt/type", "re");
	char text[16];

	if (!file || !fgets(text, sizeof(text), file))
		err(1, "finding Intel PT");
	fclose(file);
	return atoi(text);
}

/* Opens a disabled event, and puts it in CPU 0's place in the map. */
static int install_event(unsigned int type, pid_t pid, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = type,
		.disabled = 1,
		.exclude_kernel = 1,
		.aux_watermark = PAGE,
	};
	int fd, key = 0;

	/* The map lets go of the last event only after a grace period. */
	while ((fd = syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0)) < 0 && errno == EBUSY)
		usleep(10000);
	if (fd < 0 || bpf_map_update_elem(bpf_map__fd(bpf->maps.events), &key, &fd, BPF_ANY))
		err(1, "installing an event of type %u", type);
	return fd;
}

static void try_event(const char *name, unsigned int type, pid_t pid, int cpu)
{
	int fd = install_event(type, pid, cpu), key = 0;

	try_events(name);
	bpf_map_delete_elem(bpf_map__fd(bpf->maps.events), &key);
	close(fd);
}

static void restart(int fd)
{
	if (ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) || ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
		err(1, "restarting the event");
}

static void *map_aux_ring(int fd)
{
	int access = PROT_READ | PROT_WRITE;
	struct perf_event_mmap_page *meta = mmap(NULL, 65 * PAGE, access, MAP_SHARED, fd, 0);

	if (meta == MAP_FAILED)
		err(1, "mapping the data ring");
	meta->aux_offset = 65 * PAGE;
	meta->aux_size = AUX_SIZE;

	void *ring = mmap(NULL, AUX_SIZE, access, MAP_SHARED, fd, 65 * PAGE);

	if (ring == MAP_FAILED)
		err(1, "mapping the AUX ring");
	return ring;
}

static struct bpf_link *attached(struct bpf_link *link)
{
	if (!link)
		err(1, "attaching");
	return link;
}

/* The trace of this very loop reaches the watermark, and the interrupt for that is an NMI. */
static void try_in_nmi(void)
{
	struct bpf_link *link = attached(bpf_program__attach(bpf->progs.in_nmi));

	while (!*(volatile int *)&bpf->bss->calls)
		;
	bpf_link__destroy(link);
	report("in an NMI");
}

static struct bpf_link *probe(const char *function)
{
	return attached(bpf_program__attach_kprobe(bpf->progs.in_function, false, function));
}

static void try_live_event(void)
{
	int fd = install_event(intel_pt_type(), -1, 0);
	void *ring = map_aux_ring(fd);
	struct bpf_link *link;

	restart(fd);
	try_events("a good event");
	try_in_nmi();

	link = probe("perf_aux_output_end");
	run(bpf->progs.only_pause);
	bpf_link__destroy(link);
	report("inside the kfunc");

	link = probe("pt_event_add");
	restart(fd);
	bpf_link__destroy(link);
	report("inside the perf core");

	try_events("a good event again");
	munmap(ring, AUX_SIZE);
	try_events("an unmapped ring");
}

int main(void)
{
	cpu_set_t first = { { 1 } };

	bpf = misuse__open_and_load();
	if (!bpf || sched_setaffinity(0, sizeof(first), &first))
		err(1, "starting");
	run(bpf->progs.with_numbers);
	report("another kind of map");
	try_events("no event");
	try_event("a software event", PERF_TYPE_SOFTWARE, -1, 0);
	try_event("another CPU's event", intel_pt_type(), -1, 1);
	try_event("a task's event", intel_pt_type(), 0, 0);
	try_event("a disabled event", intel_pt_type(), -1, 0);
	try_live_event();
	return 0;
}
