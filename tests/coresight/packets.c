// SPDX-License-Identifier: GPL-2.0-only
/* Encodes ETMv4 packets (Arm IHI 0064) and the formatter's frames (IHI 0029). */
#include "maker.h"

#define SYNC_PERIOD 256

static void put_byte(struct unit *unit, u8 byte)
{
	put_uint(&unit->bytes, byte, 1);
}

static void put_long_address(struct unit *unit, u8 header, u64 vaddr)
{
	put_byte(unit, header);
	put_byte(unit, vaddr >> 2 & 0x7f);
	put_byte(unit, vaddr >> 9 & 0x7f);
	put_uint(&unit->bytes, vaddr >> 16, 6);
}

static void put_address_with_context(struct unit *unit, u64 vaddr, bool with_tid)
{
	enum { AARCH64 = 0x10, NON_SECURE = 0x20, HAS_VMID = 0x40, HAS_CONTEXT_ID = 0x80 };
	u8 id = unit->options->raw ? HAS_VMID : HAS_CONTEXT_ID;

	with_tid &= !unit->options->per_thread;
	put_long_address(unit, 0x85, vaddr);
	put_byte(unit, AARCH64 | NON_SECURE | (with_tid ? id : 0));
	if (with_tid)
		put_uint(&unit->bytes, unit->tid, 4);
}

static void put_sync(struct unit *unit)
{
	static const u8 sync_and_info[] = { [11] = 0x80, 0x01, 0x00 };

	unit->sync_at = unit->bytes.len;
	put_bytes(&unit->bytes, sync_and_info, sizeof(sync_and_info));
}

void put_trace_on(struct unit *unit, u32 tid, u64 vaddr)
{
	bool changed = !unit->bytes.len || tid != unit->tid;

	if (!unit->bytes.len)
		put_sync(unit);
	unit->tid = tid;
	put_byte(unit, 0x04);
	put_address_with_context(unit, vaddr, changed);
}

void put_sync_if_due(struct unit *unit, u64 vaddr)
{
	if (unit->bytes.len - unit->sync_at < SYNC_PERIOD)
		return;
	put_sync(unit);
	put_address_with_context(unit, vaddr, true);
}

void put_atom(struct unit *unit, bool taken)
{
	put_byte(unit, 0xf6 | taken);
}

void put_address(struct unit *unit, u64 vaddr)
{
	put_long_address(unit, 0x9d, vaddr);
}

void put_exception(struct unit *unit, bool syscall, u64 return_vaddr)
{
	enum { ADDRESS_FOLLOWS = 1, CALL = 2, IRQ = 14 };

	put_byte(unit, 0x06);
	put_byte(unit, (syscall ? CALL : IRQ) << 1 | ADDRESS_FOLLOWS);
	put_address(unit, return_vaddr);
}

void put_timestamp(struct unit *unit, u64 ticks)
{
	if (unit->options->timeless)
		return;
	put_byte(unit, 0x02);
	for (int group = 0; group < 8; group++)
		put_byte(unit, 0x80 | ticks >> 7 * group);
	put_byte(unit, ticks >> 56);
}

void put_overflow(struct unit *unit)
{
	put_uint(&unit->bytes, 0x0500, 2);
	put_sync(unit);
	unit->tid = 0;
}

struct labelled {
	u8 id, byte;
};

/* Packs one frame, and returns how many of @data it holds. *@id is the current trace id. */
static size_t put_frame(byte_vec *to, const struct labelled *data, u8 *id)
{
	u8 frame[16] = { 0 };
	size_t used = 0;

	for (int at = 0; at < 16; at += 2) {
		const struct labelled *first = &data[used];
		bool has_odd = at < 14, extra = false;

		if (first->id != *id) {
			*id = first->id;
			frame[at] = *id << 1 | 1;
		} else if (has_odd && first[1].id != *id) {
			*id = first[1].id;
			frame[at] = *id << 1 | 1;
			extra = true;
		} else {
			frame[at] = first->byte & 0xfe;
			extra = first->byte & 1;
			used++;
		}
		if (has_odd)
			frame[at + 1] = data[used++].byte;
		frame[15] |= extra << at / 2;
	}
	put_bytes(to, frame, sizeof(frame));
	return used;
}

void put_frames(byte_vec *to, const struct unit *units, const u8 *ids, int count)
{
	enum { BURST = 11, PADDING = 16 };
	size_t total = 0, len = 0;
	u8 id = 0;

	for (int unit = 0; unit < count; unit++)
		total += units[unit].bytes.len;

	AUTO(free) struct labelled *data = calloc(total + PADDING, sizeof(*data));

	if (!data)
		errx(1, "out of memory");
	for (size_t start = 0; len < total; start += BURST) {
		for (int unit = 0; unit < count; unit++) {
			for (size_t at = start; at < MIN(start + BURST, units[unit].bytes.len);
			     at++)
				data[len++] =
					(struct labelled){ ids[unit], units[unit].bytes.at[at] };
		}
	}
	for (size_t at = 0; at < total;)
		at += put_frame(to, data + at, &id);
}
