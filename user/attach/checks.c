// SPDX-License-Identifier: GPL-2.0-only
/* Finds out why a machine cannot record, before the kernel answers with a bare errno. */
#include "attach/checks.h"

#include <cpuid.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/diag.h"
#include "base/sysfile.h"

/* PROC_PID_INIT_INO: the kernel gives its first PID namespace a fixed number. */
#define FIRST_PID_NAMESPACE 0xeffffffc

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

bool machine_is_emulated(void)
{
	u32 last_leaf, signature[3];

	__cpuid(0x40000000, last_leaf, signature[0], signature[1], signature[2]);
	return memcmp(signature, "TCGTCGTCGTCG", sizeof(signature)) == 0;
}

int explain_open_failure(int err, int cpu)
{
	diag_errno(err, "cannot open the trace events of CPU %d", cpu);
	if (err == -EACCES || err == -EPERM)
		diag_hint("a security policy (seccomp, SELinux, lockdown) forbids perf_event_open");
	else if (err == -EMFILE)
		diag_hint("raise the limit on open files (ulimit -n)");
	return err;
}
