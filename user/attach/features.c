// SPDX-License-Identifier: GPL-2.0-only
/* Asks the kernel what it can do by trying, with the smallest programs. */
#include "attach/features.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>

#include "rules.h"

/* Loads a program that returns 0, and with @writes stores that in a register of its probe first. */
static int load_program(int attach_type, bool writes)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);
	const struct bpf_insn clear = { BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 };
	const struct bpf_insn store = { BPF_STX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_0,
					PT_IP * 8 };
	const struct bpf_insn code[] = { clear, writes ? store : clear, { BPF_JMP | BPF_EXIT } };

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", code, ARRAY_SIZE(code), &options);
}

bool kernel_can_finish(void)
{
	AUTO(close) int fd = load_program(0, true);

	return fd >= 0;
}

/* Debian 12's libbpf and headers are older than this part of union bpf_attr. */
int uprobe_multi_attach(int program_fd, const struct multi_sites *sites)
{
	struct {
		u32 program_fd, target_fd, attach_type, flags;
		const void *path, *offsets, *ref_ctr_offsets, *cookies;
		u32 len, multi_flags, pid, unused;
	} attr = { program_fd,
		   0,
		   UPROBE_MULTI,
		   0,
		   sites->path,
		   sites->file_offs,
		   sites->semaphore_offs,
		   sites->cookies,
		   sites->len };
	int fd = syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

/* A kernel that has it gets as far as refusing to probe a folder. */
bool kernel_has_uprobe_multi(void)
{
	AUTO(close) int fd = load_program(UPROBE_MULTI, false);

	return fd >= 0 && uprobe_multi_attach(fd, &(struct multi_sites){ "/", &(u64){ 0 },
									 .len = 1 }) == -EBADF;
}

/* A kernel that has it gets as far as finding that no functions are given. */
bool kernel_has_kprobe_multi(void)
{
	AUTO(close) int fd = load_program(BPF_TRACE_KPROBE_MULTI, false);

	return fd >= 0 && bpf_link_create(fd, 0, BPF_TRACE_KPROBE_MULTI, NULL) == -EINVAL;
}
