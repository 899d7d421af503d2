// SPDX-License-Identifier: GPL-2.0-only
/*
 * What each packet means for control flow (SDM, "Packet Relationships and Ordering");
 * docs/decoder.md introduces them. The position is the block that runs next. When it is unknown,
 * the decoder takes the next address in any packet. That also covers the CPUs that drop the FUP
 * after an overflow (erratum SKD010), or send a TIP.PGD instead (APL11).
 */
#include "pt/state.h"

/*
 * Some CPUs send a FUP in a PSB+ (BDM70) or after an overflow (APL12) although tracing is off. So
 * an address only becomes the position once the next packet has shown that it is not.
 */
static void offer_start(struct pt_decoder *decoder, u64 ip)
{
	decoder->now.start_pending = true;
	decoder->now.start_ip = ip;
	decoder->now.start_ns = decoder_time_ns(decoder);
	decoder->now.mode = decoder->now.next_mode;
}

void control_start(struct pt_decoder *decoder)
{
	struct stream_state *now = &decoder->now;

	if (!now->start_pending)
		return;
	now->start_pending = false;
	now->overflowed = false;

	/* One gap stands for a whole stay in unknown code. */
	const struct block *block = walk_block_at(decoder, now->start_ip);

	if (block && (block->insns || now->gap_cause != GAP_NO_CODE))
		probe_arrive(decoder, (struct step){ .kind = STEP_SYNC, .time_ns = now->start_ns },
			     now->start_ip);
}

/* A FUP waits for its TIP, and so may TNT bits. Gives up on those if another packet came. */
static void settle(struct pt_decoder *decoder)
{
	struct stream_state *now = &decoder->now;

	if (decoder->block && (now->async || now->tnt != TNT_EMPTY))
		walk_gap(decoder, GAP_MISMATCH);
	now->async = false;
	now->tnt = TNT_EMPTY;
}

/* A FUP says that execution reached @ip. Walks the code there if it can, and else jumps. */
static void reach(struct pt_decoder *decoder, u64 ip)
{
	struct stream_state *now = &decoder->now;

	ip = probe_translate(decoder, ip);
	if (decoder->block && !walk_to(decoder, ip)) {
		if (now->fup_role == FUP_ABORT && decoder->errata & ERRATUM_BDM64)
			decoder->block = walk_block_at(decoder, ip);
		else
			walk_gap(decoder, GAP_MISMATCH);
	}
	if (!decoder->block)
		offer_start(decoder, ip);
	decoder->floor_ns = decoder_time_ns(decoder);
}

static void take_tnt(struct pt_decoder *decoder, const struct packet *packet)
{
	control_start(decoder);
	settle(decoder);
	events_release(decoder, 0);
	decoder->now.fup_role = FUP_ASYNC;
	if (decoder->block) {
		decoder->now.tnt = (packet->payload << 1 | 1) << (63 - packet->extra);
		walk_tnt(decoder);
	}
}

static void take_fup(struct pt_decoder *decoder, u64 ip)
{
	struct stream_state *now = &decoder->now;
	enum fup_role role = now->fup_role;

	control_start(decoder);
	settle(decoder);
	if (now->enabled) {
		reach(decoder, ip);
		if (role == FUP_PTWRITE && decoder->block)
			walk_through(decoder, BLOCK_PTWRITE);
	}
	now->fup_role = FUP_ASYNC;
	if (now->enabled && (role == FUP_ASYNC || role == FUP_ABORT)) {
		control_start(decoder);
		now->async = true;
		now->async_ip = decoder->block ? decoder->block->vaddr : ip;
		now->async_type = role == FUP_ABORT ? BRANCH_TX_ABORT : BRANCH_ASYNC;
		now->async_flags = probe_interrupt(decoder);
		ip = now->async_ip;
	}
	events_release(decoder, ip);
}

static struct step async_step(const struct stream_state *now, enum step_kind kind)
{
	return (struct step){ .kind = kind,
			      .detail = now->async_type,
			      .flags = now->async_flags,
			      .next = now->async_ip };
}

/* Gives the events that share a TIP or TIP.PGD the address of its branch, the last step. */
static void release_at_branch(struct pt_decoder *decoder, size_t first_step)
{
	const step_vec *steps = decoder->steps;
	const struct step *last = steps->len > first_step ? &steps->at[steps->len - 1] : NULL;

	events_release(decoder, last && step_is_branch(last) ? last->next - last->size : 0);
}

static void take_tip(struct pt_decoder *decoder, u64 ip)
{
	struct stream_state *now = &decoder->now;
	size_t first_step = decoder->steps->len;

	control_start(decoder);
	if (decoder->block && now->async) {
		now->mode = now->next_mode;
		probe_arrive(decoder, async_step(now, STEP_ASYNC), ip);
	} else if (decoder->block) {
		walk_tip(decoder, ip);
	}
	release_at_branch(decoder, first_step);
	now->enabled = true;
	now->async = false;
	now->fup_role = FUP_ASYNC;
	if (decoder->block) {
		walk_tnt(decoder);
	} else {
		offer_start(decoder, ip);
		control_start(decoder);
	}
}

static void take_enable(struct pt_decoder *decoder, u64 ip)
{
	struct stream_state *now = &decoder->now;

	if (decoder->block)
		walk_gap(decoder, GAP_MISMATCH);
	now->start_pending = now->overflowed = now->async = false;
	now->enabled = true;
	now->fup_role = FUP_ASYNC;
	now->mode = now->next_mode;
	probe_arrive(decoder, (struct step){ .kind = STEP_BEGIN }, ip);
	events_release(decoder, ip);
}

/* SKD022: the FUP is not that of an interrupt, and the VM entry that it points to did run. */
static bool at_spurious_fup(const struct pt_decoder *decoder)
{
	const struct block *block = decoder->block;

	return decoder->errata & ERRATUM_SKD022 && block && block->insns == 1 &&
	       block->branch == BRANCH_VM_ENTRY;
}

static void take_disable(struct pt_decoder *decoder, u64 target)
{
	struct stream_state *now = &decoder->now;
	size_t first_step = decoder->steps->len;
	struct step end = { .kind = STEP_END };
	bool ended = !now->enabled;

	control_start(decoder);
	if (now->async && !at_spurious_fup(decoder)) {
		end = async_step(now, STEP_END);
	} else if (decoder->block) {
		/* Unused TNT bits belong to no branch now, so the code does not match. */
		if (now->tnt != TNT_EMPTY)
			walk_gap(decoder, GAP_MISMATCH);
		else
			walk_out(decoder, target);
		ended = !decoder->err &&
			decoder->steps->at[decoder->steps->len - 1].kind == STEP_END;
	}
	end.value = target;
	if (!ended && !now->overflowed)
		walk_emit(decoder, end);
	release_at_branch(decoder, first_step);
	decoder->block = NULL;
	now->enabled = now->overflowed = now->async = false;
	now->fup_role = FUP_ASYNC;
}

static void take_psb(struct pt_decoder *decoder)
{
	struct stream_state *now = &decoder->now;

	events_release(decoder, 0);
	now->psb_has_ip = false;
	now->in_psb = true;
	now->last_ip = 0;
}

/* Decoding can start at any PSB+, so nothing may depend on what came before it. */
static void take_psbend(struct pt_decoder *decoder)
{
	struct stream_state *now = &decoder->now;

	if (!now->in_psb)
		return;
	now->start_pending &= now->psb_has_ip;
	control_start(decoder);
	settle(decoder);
	now->fup_role = FUP_ASYNC;
	if (now->psb_has_ip)
		reach(decoder, now->last_ip);
	else if (decoder->block)
		walk_gap(decoder, GAP_MISMATCH);
	walk_count(decoder);
	walk_clear_returns(decoder);
	now->in_psb = now->overflowed = false;
	now->enabled = now->psb_has_ip;
	now->in_tx = now->next_in_tx;
	if (decoder->block && now->mode != now->next_mode) {
		now->mode = now->next_mode;
		decoder->block = walk_block_at(decoder, decoder->block->vaddr);
	}
	if (decoder->block || now->gap_cause != GAP_NO_CODE)
		now->gap_cause = GAP_MISMATCH;
}

static void take_overflow(struct pt_decoder *decoder)
{
	struct stream_state *now = &decoder->now;

	if (!now->overflowed)
		control_start(decoder);
	now->next_in_tx = false;
	events_release(decoder, 0);
	walk_gap(decoder, GAP_OVERFLOW);
	now->in_psb = now->async = now->start_pending = false;
	now->enabled = now->overflowed = true;
	now->fup_role = FUP_ALONE;
	now->data_len = 0;
	now->last_ip = 0;
}

/* In a trace without branches, @ip only gives the waiting events their address. */
static void place_events(struct pt_decoder *decoder, u64 ip)
{
	const struct block *block = NULL;

	decoder->now.mode = decoder->now.next_mode;
	decoder->now.overflowed = false;
	if (ip && decoder->now.held_len)
		block = walk_block_at(decoder, ip);
	if (block)
		walk_emit(decoder,
			  (struct step){ .kind = STEP_SYNC, .flags = STEP_ALONE, .to = block });
	events_release(decoder, ip);
}

static void take_ip_packet(struct pt_decoder *decoder, const struct packet *packet)
{
	struct stream_state *now = &decoder->now;
	bool has_ip = packet_ip(packet, &now->last_ip);

	if (decoder->config.events_only) {
		has_ip &= packet->type == PT_FUP || packet->type == PT_TIP_PGE;
		place_events(decoder, has_ip ? now->last_ip : 0);
	} else if (packet->type == PT_TIP_PGD) {
		take_disable(decoder, has_ip ? now->last_ip : 0);
	} else if (!has_ip) {
		if (decoder->block && packet->type == PT_TIP)
			walk_gap(decoder, GAP_MISMATCH);
		now->fup_role = FUP_ASYNC;
	} else if (packet->type == PT_TIP) {
		take_tip(decoder, now->last_ip);
	} else if (packet->type == PT_TIP_PGE) {
		take_enable(decoder, now->last_ip);
	} else if (now->in_psb) {
		now->psb_has_ip = true;
	} else {
		take_fup(decoder, now->last_ip);
	}
}

void control_packet(struct pt_decoder *decoder, const struct packet *packet)
{
	struct stream_state *now = &decoder->now;
	bool new_ratio = packet->type == PT_CBR && packet->payload != now->clock.bus_ratio;

	switch (packet->type) {
	case PT_PAD:
		return;
	case PT_TNT:
		take_psbend(decoder); /* which is missing, if this is still a PSB+ */
		return take_tnt(decoder, packet);
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
		take_psbend(decoder);
		return take_ip_packet(decoder, packet);
	case PT_FUP:
		return take_ip_packet(decoder, packet);
	case PT_PSB:
		return take_psb(decoder);
	case PT_PSBEND:
		return take_psbend(decoder);
	case PT_OVF:
		return take_overflow(decoder);
	default:
		if (!clock_update(&now->clock, &decoder->config, packet) || new_ratio)
			events_packet(decoder, packet);
	}
}
