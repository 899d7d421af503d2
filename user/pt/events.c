// SPDX-License-Identifier: GPL-2.0-only
/* Turns the packets that are not control flow into events, at the instruction that they bind to. */
#include "pt/encoding.h"
#include "pt/state.h"

void events_release(struct pt_decoder *decoder, u64 ip)
{
	struct stream_state *now = &decoder->now;

	now->in_tx = now->next_in_tx;
	for (size_t i = 0; i < now->held_len; i++) {
		decoder->held[i].next = ip;
		walk_emit(decoder, decoder->held[i]);
	}
	now->held_len = 0;
}

void events_hold(struct pt_decoder *decoder, enum event_type type, u64 value, u8 size)
{
	if (decoder->now.held_len == MAX_HELD_EVENTS)
		events_release(decoder, 0);
	decoder->held[decoder->now.held_len++] =
		(struct step){ .kind = STEP_EVENT, .detail = type, .size = size, .value = value };
}

/* An event with no address. It keeps its place behind any that wait for one. */
static void add(struct pt_decoder *decoder, enum event_type type, u64 value, u8 size)
{
	events_hold(decoder, type, value, size);
	if (decoder->now.held_len == 1)
		events_release(decoder, 0);
}

/* An event whose packet has an IP bit: if that is set, a FUP with its address follows. */
static void add_flagged(struct pt_decoder *decoder, enum event_type type,
			const struct packet *packet)
{
	events_hold(decoder, type, packet->payload, 0);
	if (packet->flag)
		decoder->now.fup_role = FUP_ALONE;
	else
		events_release(decoder, 0);
}

static void take_mode(struct pt_decoder *decoder, u8 bits)
{
	static const u8 widths[] = { [CODE_X86_64] = 64, [CODE_X86_32] = 32, [CODE_X86_16] = 16 };
	struct stream_state *now = &decoder->now;
	bool interrupts = bits & EXEC_INTERRUPTS;
	u8 mode = CODE_X86_64;

	if (!(bits & EXEC_64))
		mode = bits & EXEC_32 ? CODE_X86_32 : CODE_X86_16;
	if (!now->in_psb) {
		if (mode != now->next_mode)
			events_hold(decoder, EVENT_MODE, widths[mode], 0);
		if (interrupts != now->interrupts)
			events_hold(decoder, EVENT_INTERRUPT_FLAG, interrupts, 0);
		/* With event trace, sti and cli give this packet and a FUP. */
		if (mode == now->mode && now->fup_role == FUP_ASYNC && !now->async)
			now->fup_role = FUP_ALONE;
	}
	now->next_mode = mode;
	now->interrupts = interrupts;
}

static void take_tsx(struct pt_decoder *decoder, u8 bits)
{
	struct stream_state *now = &decoder->now;
	enum event_type type = bits & TSX_INSIDE ? EVENT_TX_BEGIN : EVENT_TX_COMMIT;

	now->next_in_tx = bits & TSX_INSIDE;
	if (now->in_psb)
		return;
	if (bits & TSX_ABORT)
		type = EVENT_TX_ABORT;
	if (type != EVENT_TX_COMMIT || now->in_tx)
		events_hold(decoder, type, 0, 0);
	if (now->enabled || decoder->config.events_only)
		now->fup_role = type == EVENT_TX_ABORT ? FUP_ABORT : FUP_ALONE;
	else
		events_release(decoder, 0);
}

static void take_pip(struct pt_decoder *decoder, const struct packet *packet)
{
	struct stream_state *now = &decoder->now;

	if (now->async && now->in_guest && !packet->flag)
		now->async_type = BRANCH_VM_EXIT;
	now->in_guest = packet->flag;
	if (now->in_psb)
		return;
	if (!now->async && !now->held_len && decoder->block) {
		events_hold(decoder, EVENT_PAGING, packet->payload, packet->flag);
		return events_release(decoder, walk_through(decoder, BLOCK_SET_CR3));
	}
	add(decoder, EVENT_PAGING, packet->payload, packet->flag);
}

static void take_ptwrite(struct pt_decoder *decoder, const struct packet *packet)
{
	events_hold(decoder, EVENT_PTWRITE, packet->payload, packet->extra);
	if (packet->flag) {
		decoder->now.fup_role = FUP_PTWRITE;
		return;
	}
	control_start(decoder);
	events_release(decoder, decoder->block ? walk_through(decoder, BLOCK_PTWRITE) : 0);
}

/*
 * A CFE packet names a kind of transfer, such as an interrupt. Without its IP bit, it takes its
 * address from the FUP or the TIP of that transfer.
 */
static void take_cfe(struct pt_decoder *decoder, const struct packet *packet)
{
	struct stream_state *now = &decoder->now;

	events_hold(decoder, EVENT_CFE, packet->extra | packet->payload << 8 | packet->flag << 16,
		    now->data_len);
	now->data_len = 0;
	if (packet->flag)
		now->fup_role = FUP_ALONE;
	else if (!now->enabled && !decoder->config.events_only)
		events_release(decoder, 0);
}

void events_packet(struct pt_decoder *decoder, const struct packet *packet)
{
	u64 payload = packet->payload;

	switch (packet->type) {
	case PT_MODE_EXEC:
		return take_mode(decoder, payload);
	case PT_MODE_TSX:
		return take_tsx(decoder, payload);
	case PT_PIP:
		return take_pip(decoder, packet);
	case PT_VMCS:
		if (!decoder->now.in_psb)
			add(decoder, EVENT_VMCS, payload, 0);
		return;
	case PT_CBR:
		return add(decoder, EVENT_FREQUENCY, payload, 0);
	case PT_TRACE_STOP:
		return add(decoder, EVENT_TRACE_STOP, 0, 0);
	case PT_MNT:
		return add(decoder, EVENT_MAINTENANCE, payload, 0);
	case PT_PTW:
		return take_ptwrite(decoder, packet);
	case PT_MWAIT:
		return events_hold(decoder, EVENT_MWAIT, payload, 0);
	case PT_PWRE:
		return events_hold(decoder, EVENT_POWER_ENTRY, payload, 0);
	case PT_EXSTOP:
		return add_flagged(decoder, EVENT_EXEC_STOP, packet);
	case PT_PWRX:
		events_hold(decoder, EVENT_POWER_EXIT, payload, 0);
		return events_release(decoder, 0);
	case PT_BBP:
		return add(decoder, EVENT_PEBS_BEGIN, payload, 0);
	case PT_BIP:
		return add(decoder, EVENT_PEBS_ITEM, payload, packet->extra);
	case PT_BEP:
		return add_flagged(decoder, EVENT_PEBS_END, packet);
	case PT_EVD:
		decoder->now.data_len++;
		return events_hold(decoder, EVENT_DATA, payload, packet->extra);
	case PT_CFE:
		return take_cfe(decoder, packet);
	case PT_TRIG:
		return add_flagged(decoder, EVENT_TRIGGER, packet);
	default:
		return;
	}
}
