// SPDX-License-Identifier: GPL-2.0-only
/* Looks ahead in a trace without decoding it: for PSBs, their times, and repeated bytes. */
#include "pt/clock.h"
#include "pt/encoding.h"

#define MAX_PSB_PLUS 512 /* bytes; a real one has about 50 */
#define MAX_PADDING 7 /* perf pads a buffer to 8 bytes */

size_t pt_find_psb(const u8 *bytes, size_t size)
{
	const u8 *psb = size ? memmem(bytes, size, PSB_BYTES, PT_PSB_SIZE) : NULL;

	if (!psb)
		return size;

	/* A PSB repeats two bytes, in which the packet before may end too. So align on its end. */
	size_t offset = psb - bytes;

	while (size - offset >= PT_PSB_SIZE + 2 &&
	       !memcmp(bytes + offset + PT_PSB_SIZE, PSB_BYTES, 2))
		offset += 2;
	return offset;
}

size_t pt_find_last_psb(const u8 *bytes, size_t size)
{
	for (size_t end = size; end >= PT_PSB_SIZE; end--)
		if (bytes[end - 1] == EXT_PSB &&
		    !memcmp(bytes + end - PT_PSB_SIZE, PSB_BYTES, PT_PSB_SIZE))
			return end - PT_PSB_SIZE;
	return size;
}

/* Reads the first packets from a PSB on. */
struct preview {
	const u8 *bytes;
	size_t size;
	struct packet_context context;
	struct packet packet;
};

static struct preview preview_at(const u8 *bytes, size_t size)
{
	return (struct preview){ bytes, MIN(size, MAX_PSB_PLUS) };
}

static bool preview_next(struct preview *preview)
{
	int size = packet_read(&preview->context, preview->bytes, preview->size, &preview->packet);

	if (size <= 0)
		return false;
	preview->bytes += size;
	preview->size -= size;
	return true;
}

/* A single-stepped instruction gives at most one branch packet before its trap's FUP. */
static bool runs_freely(struct preview *preview)
{
	int branches = 0;

	while (branches < 2 && preview_next(preview)) {
		u8 type = preview->packet.type;

		if (type == PT_TNT || type == PT_TIP)
			branches++;
		else if (type != PT_PAD && type != PT_MTC && type != PT_CYC)
			return false;
	}
	return branches == 2;
}

static bool can_split(const u8 *bytes, size_t size, bool probes)
{
	struct preview preview = preview_at(bytes + PT_PSB_SIZE, size - PT_PSB_SIZE);
	u64 ip = 0;

	while (preview_next(&preview)) {
		switch (preview.packet.type) {
		case PT_PSBEND:
			return !probes || (is_user_vaddr(ip) && runs_freely(&preview));
		case PT_FUP:
			packet_ip(&preview.packet, &ip);
			break;
		case PT_TNT:
		case PT_TIP:
		case PT_TIP_PGE:
		case PT_TIP_PGD:
		case PT_PSB:
		case PT_OVF:
			return false;
		default:
			break;
		}
	}
	return false;
}

size_t pt_find_split(const u8 *bytes, size_t size, bool probes)
{
	size_t offset = pt_find_psb(bytes, size);

	while (offset < size && !can_split(bytes + offset, size - offset, probes)) {
		offset += PT_PSB_SIZE;
		offset += pt_find_psb(bytes + offset, size - offset);
	}
	return offset;
}

bool pt_psb_time(const struct pt_config *config, const u8 *bytes, size_t size, u64 *time_ns)
{
	struct preview preview = preview_at(bytes, size);
	struct pt_clock clock = { 0 };

	while (preview_next(&preview) && preview.packet.type != PT_PSBEND) {
		if (preview.packet.type == PT_TSC) {
			clock_update(&clock, config, &preview.packet);
			*time_ns = clock_ns(&clock);
			return true;
		}
	}
	return false;
}

/*
 * An overlap that holds no PSB needs no finding: decoding starts at @later's first PSB, which then
 * lies beyond it. So it is enough to look for @earlier's last PSB and what follows that.
 */
size_t pt_find_overlap(const u8 *earlier, size_t earlier_size, const u8 *later, size_t later_size,
		       bool *continues, size_t *padding)
{
	size_t end = earlier_size;

	while (end && earlier_size - end < MAX_PADDING && earlier[end - 1] == OP_PAD)
		end--;

	size_t psb = pt_find_last_psb(earlier, end), tail = end - psb;

	*continues = false;
	*padding = 0;
	for (size_t from = 0; tail && from < later_size; from++) {
		const u8 *match = memmem(later + from, later_size - from, earlier + psb, tail);

		if (!match)
			break;
		from = match - later;

		/* Without timestamps a loop repeats itself, so what comes before must agree too. */
		size_t before = MIN(from - MIN(from, pt_find_psb(later, later_size)), psb);

		if (!memcmp(match - before, earlier + psb - before, before)) {
			*continues = true;
			*padding = earlier_size - end;
			return from + tail;
		}
	}
	return 0;
}
