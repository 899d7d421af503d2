// SPDX-License-Identifier: GPL-2.0-only
/* Finds out why a machine cannot record, before the kernel answers with a bare errno. */
#include "attach/checks.h"

#include <cpuid.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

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

bool is_in_pid_namespace(void)
{
	struct stat namespace;

	return !stat("/proc/self/ns/pid", &namespace) && namespace.st_ino != FIRST_PID_NAMESPACE;
}

int check_version(void)
{
	struct utsname system;
	char *rest;

	uname(&system);

	long major = strtol(system.release, &rest, 10), minor = strtol(rest + !!*rest, NULL, 10);

	if (major > 6 || (major == 6 && minor >= 1))
		return 0;
	diag("this is Linux %s, and ptsnap needs 6.1 or later", system.release);
	diag_hint("a distribution's older kernel works only if it has that release's BPF");
	return -ENOTSUP;
}

int check_privileges(void)
{
	char self[16] = "";

	if (!has_capability(CAP_SYS_ADMIN)) {
		diag("recording needs root (CAP_SYS_ADMIN), to load BPF programs and set probes");
		diag_hint("run it with sudo; the traced command still runs as you");
		return -EPERM;
	}
	if (readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid()) {
		diag("/proc is not that of ptsnap's PID namespace, so its ids mean other processes");
		diag_hint("mount one there, as `unshare --mount-proc` and container runtimes do");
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
	/* Under a hypervisor, each CPUID is an exit from the guest. */
	static _Thread_local u32 last_leaf, signature[3];
	static _Thread_local bool is_known;

	if (!is_known)
		__cpuid(0x40000000, last_leaf, signature[0], signature[1], signature[2]);
	is_known = true;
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
