// SPDX-License-Identifier: GPL-2.0-only
/* Finds a process to read the vDSO from: ourselves, the target, or a 32-bit one made for it. */
#include "maps/vdso.h"

#include <elf.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/sysfile.h"

#define STAND_IN_VADDR 0x8048000

/* The least that Linux will run as a 32-bit program. */
struct stand_in {
	Elf32_Ehdr header;
	Elf32_Phdr segment;
	u8 code[8];
};

static const struct stand_in stand_in = {
	.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
				 EV_CURRENT },
		    .e_type = ET_EXEC,
		    .e_machine = EM_386,
		    .e_version = EV_CURRENT,
		    .e_entry = STAND_IN_VADDR + offsetof(struct stand_in, code),
		    .e_phoff = offsetof(struct stand_in, segment),
		    .e_ehsize = sizeof(Elf32_Ehdr),
		    .e_phentsize = sizeof(Elf32_Phdr),
		    .e_phnum = 1 },
	.segment = { .p_type = PT_LOAD,
		     .p_vaddr = STAND_IN_VADDR,
		     .p_filesz = sizeof(stand_in),
		     .p_memsz = sizeof(stand_in),
		     .p_flags = PF_R | PF_X },
	.code = { 0xb8, 1, 0, 0, 0, 0xcd, 0x80 }, /* exit(), in case we die and it gets to run */
};

static bool read_memory(u32 pid, u64 vaddr, void *bytes, size_t size)
{
	AUTO(close) int fd = process_file_open(pid, "mem");

	return size >= SELFMAG && pread(fd, bytes, size, vaddr) == (ssize_t)size &&
	       !memcmp(bytes, ELFMAG, SELFMAG);
}

static bool read_from_narrow(u32 pid, void *bytes, size_t size)
{
	AUTO(close) int fd = process_file_open(pid, "auxv");

	for (Elf32_auxv_t entry; read(fd, &entry, sizeof(entry)) == sizeof(entry);)
		if (entry.a_type == AT_SYSINFO_EHDR)
			return read_memory(pid, entry.a_un.a_val, bytes, size);
	return false;
}

static bool awaits_stop(pid_t child)
{
	int status;

	return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && WIFSTOPPED(status);
}

/* A child that has asked to be traced stops as soon as its exec is done. */
static bool read_from_stand_in(void *bytes, size_t size)
{
	AUTO(close) int fd = memfd_create("ptsnap-vdso", MFD_CLOEXEC);
	char *arguments[] = { "ptsnap-vdso", NULL };

	if (write(fd, &stand_in, sizeof(stand_in)) != sizeof(stand_in))
		return false;

	pid_t child = fork();

	if (!child) {
		sigset_t all_but_trap;

		sigfillset(&all_but_trap);
		sigdelset(&all_but_trap, SIGTRAP);
		sigprocmask(SIG_SETMASK, &all_but_trap, NULL);
		if (!ptrace(PTRACE_TRACEME, 0, NULL, NULL))
			fexecve(fd, arguments, arguments + 1);
		_exit(1);
	}
	if (child < 0 || !awaits_stop(child))
		return false;

	bool found = read_from_narrow(child, bytes, size);

	kill(child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return found;
}

bool vdso_read(u32 pid, u64 vaddr, void *bytes, size_t size)
{
	if (!vdso_is_narrow(vaddr))
		return read_memory(getpid(), getauxval(AT_SYSINFO_EHDR), bytes, size);
	return read_memory(pid, vaddr, bytes, size) || read_from_stand_in(bytes, size);
}
