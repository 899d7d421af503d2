// SPDX-License-Identifier: GPL-2.0-only
/* Finds out why a machine cannot record, before the kernel answers with a bare errno. */
#include "capture/checks.h"

#include <linux/capability.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/diag.h"
#include "capture/perf_event.h"
#include "capture/sysfile.h"

/* PROC_PID_INIT_INO: the kernel gives its first PID namespace a fixed number. */
#define FIRST_PID_NAMESPACE 0xeffffffc

int check_tracer(struct tracer *tracer)
{
	if (!tracer_probe(tracer))
		return 0;
	diag("this machine has no Intel Processor Trace");
	diag_hint("run the same command in a VM that emulates it: ptsnap-lab -- ptsnap ...");
	return -ENODEV;
}

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability));
}

int check_privileges(void)
{
	struct stat namespace;

	if (!has_capability(CAP_SYS_ADMIN)) {
		diag("recording needs root (CAP_SYS_ADMIN), to load BPF programs and set probes");
		diag_hint("run it with sudo; the traced command still runs as you");
		return -EPERM;
	}
	if (!stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE) {
		diag("ptsnap is in a PID namespace, where its ids are not the kernel's");
		diag_hint("run it on the host, or in a container started with --pid=host");
		return -ENOTSUP;
	}
	return 0;
}

int check_kernel(void)
{
	char lockdown[64];

	sysfile_read(AT_FDCWD, "/sys/kernel/security/lockdown", lockdown, sizeof(lockdown));
	if (strstr(lockdown, "[confidentiality]")) {
		diag("the kernel is in confidentiality lockdown, which forbids tracing it");
		diag_hint("boot with lockdown=integrity, under which ptsnap works");
		return -EPERM;
	}
	if (access("/sys/kernel/btf/vmlinux", R_OK)) {
		diag("the kernel has no BTF, which ptsnap's BPF programs need");
		diag_hint("use a kernel built with CONFIG_DEBUG_INFO_BTF=y");
		return -ENOTSUP;
	}
	return 0;
}

int check_tracer_free(const struct tracer *tracer)
{
	struct perf_event_attr attr = { .type = tracer->pmu_type, .disabled = true };
	int cpu = sched_getcpu();
	AUTO(close) int fd = perf_event_open(&attr, -1, cpu, -1);

	return fd < 0 ? explain_open_failure(fd, cpu) : 0;
}

int explain_open_failure(int err, int cpu)
{
	if (err == -EBUSY) {
		diag("Intel PT is busy on CPU %d: another program is using it", cpu);
		diag_hint("stop the other perf, ptsnap or debugger; only one can trace at a time");
		return err;
	}
	diag_errno(err, "cannot open the trace events of CPU %d", cpu);
	if (err == -EACCES || err == -EPERM)
		diag_hint("a security policy (seccomp, SELinux, lockdown) forbids perf_event_open");
	else if (err == -EMFILE)
		diag_hint("raise the limit on open files (ulimit -n)");
	return err;
}

int explain_map_failure(int err, int cpu, size_t size)
{
	diag_errno(err, "cannot map %zu KiB of trace buffer on CPU %d", size >> 10, cpu);
	if (err == -EPERM)
		diag_hint("lower --aux-size, or raise the memlock limit (ulimit -l) or "
			  "kernel.perf_event_mlock_kb");
	else
		diag_hint("lower --aux-size");
	return err;
}
