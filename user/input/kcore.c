// SPDX-License-Identifier: GPL-2.0-only
/* Reads /proc/kcore and /proc/kallsyms. */
#include "input/kcore.h"

#include <elf.h>
#include <fcntl.h>

#include "base/reader.h"

#define KERNEL_CODE_MAX (1 << 30)
#define KALLSYMS_MAX (256 << 20)

/* Returns how many bytes there were before the end or an error. */
static size_t read_at(int fd, void *bytes, size_t size, u64 offset)
{
	size_t done = 0;

	for (ssize_t more = 1; done < size && more > 0; done += MAX(more, 0))
		more = pread(fd, (u8 *)bytes + done, size - done, offset + done);
	return done;
}

int kcore_read_live(u64 vaddr, u64 size, struct mapped *out)
{
	AUTO(close) int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	if (fd < 0 || size > KERNEL_CODE_MAX ||
	    read_at(fd, &header, sizeof(header), 0) < sizeof(header))
		return -EIO;
	for (size_t i = 0; i < header.e_phnum; i++) {
		if (read_at(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)) <
		    sizeof(segment))
			break;
		if (segment.p_type != PT_LOAD ||
		    !range_fits(vaddr - segment.p_vaddr, size, segment.p_filesz))
			continue;
		if (mapped_zeros(size, out))
			return -ENOMEM;
		return read_at(fd, out->bytes, size, vaddr - segment.p_vaddr + segment.p_offset) ?
			       0 :
			       -EIO;
	}
	return -EFAULT;
}

int kallsyms_read_live(struct mapped *out)
{
	AUTO(close) int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	SCOPED(mapped_fini) struct mapped room = { 0 };

	if (fd < 0 || mapped_zeros(KALLSYMS_MAX, &room))
		return -EIO;

	size_t size = read_at(fd, room.bytes, room.size, 0);
	if (!size || mapped_zeros(size, out))
		return -EIO;
	memcpy(out->bytes, room.bytes, size);
	return 0;
}
