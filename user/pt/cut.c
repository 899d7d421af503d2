// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts a trace where its packets alone tell the whole state, with no need of the code: wherever
 * tracing is off, and right after a packet that gives the address. A decoder can start only at a
 * PSB+ (a group of packets that restates the state), so each piece gets a made-up one.
 */
#include "pt/cut.h"

#include "pt/clock.h"
#include "pt/encoding.h"

#define PSB_PERIOD (16 << 10)

/* A place between two packets, and the state there. Offsets count from the first byte ever fed. */
struct place {
	u64 offset;
	struct pt_clock clock;
	struct packet_context context;
	u64 last_ip;
	u8 mode, tsx; /* the payloads of the last MODE packets */
	bool synced, enabled, in_psb;
	bool lost; /* trace is missing between the clock's time and the next TSC */
	bool clean; /* a stretch can start or end here */
	bool has_cycles;
	bool in_guest; /* the last TSC was a virtual machine's */
};

struct pt_cutter {
	struct pt_config config;
	byte_vec bytes;
	u64 bytes_offset; /* of the first of them */
	VEC(u64) losses; /* the offsets, from the start's on, before which trace is missing */
	struct place start; /* no stretch will start before it */
	u64 earliest_ns, latest_ns; /* that a TSC of this machine can show */
};

int pt_cutter_new(const struct pt_config *config, struct pt_cutter **out)
{
	struct pt_cutter *cutter = calloc(1, sizeof(*cutter));

	if (!cutter)
		return -ENOMEM;
	cutter->config = *config;
	cutter->start.context.errata = pt_errata(config);
	cutter->start.mode = EXEC_64;
	cutter->latest_ns = UINT64_MAX;
	*out = cutter;
	return 0;
}

void pt_cutter_free(struct pt_cutter *cutter)
{
	if (!cutter)
		return;
	vec_fini(&cutter->bytes);
	vec_fini(&cutter->losses);
	free(cutter);
}

static u64 end_offset(const struct pt_cutter *cutter)
{
	return cutter->bytes_offset + cutter->bytes.len;
}

static const u8 *bytes_at(const struct pt_cutter *cutter, u64 offset)
{
	return cutter->bytes.at + (offset - cutter->bytes_offset);
}

size_t pt_cutter_size(const struct pt_cutter *cutter)
{
	return end_offset(cutter) - cutter->start.offset;
}

void pt_cutter_bound_times(struct pt_cutter *cutter, u64 earliest_ns, u64 latest_ns)
{
	cutter->earliest_ns = earliest_ns;
	cutter->latest_ns = latest_ns;
}

int pt_cutter_feed(struct pt_cutter *cutter, const u8 *bytes, size_t size)
{
	return vec_append(&cutter->bytes, bytes, size);
}

int pt_cutter_lose(struct pt_cutter *cutter)
{
	static const u8 pad = OP_PAD;

	/* Stand a padding byte in for the loss, so that an offset is clearly before or after it. */
	if (vec_append(&cutter->bytes, &pad, 1))
		return -ENOMEM;
	return vec_push(&cutter->losses, end_offset(cutter) - 1);
}

/* How many bytes follow @offset without a loss. */
static size_t unbroken_size(const struct pt_cutter *cutter, u64 offset)
{
	vec_for_each(loss, &cutter->losses)
		if (*loss >= offset)
			return *loss - offset;
	return end_offset(cutter) - offset;
}

static bool is_hosts(const struct pt_cutter *cutter, u64 time_ns)
{
	return time_ns >= cutter->earliest_ns && time_ns <= cutter->latest_ns;
}

/*
 * PT goes on while a KVM guest runs, and its TSC packets then show the guest's clock. In a trace of
 * user space nothing but their value says so. They become padding, as does the TMA that follows;
 * MTCs are the host's, and keep the time meanwhile.
 */
static void drop_guest_time(const struct pt_cutter *cutter, struct place *place,
			    struct packet *packet)
{
	if (packet->type == PT_TSC) {
		struct pt_clock clock = { 0 };

		clock_update(&clock, &cutter->config, packet);
		place->in_guest = !is_hosts(cutter, clock_ns(&clock));
	}
	if (place->in_guest && (packet->type == PT_TSC || packet->type == PT_TMA))
		packet->type = PT_PAD;
}

static void track(const struct pt_cutter *cutter, struct place *place, const struct packet *packet)
{
	switch (packet->type) {
	case PT_PSB:
		place->in_psb = true;
		place->enabled = place->clean = false;
		place->last_ip = 0;
		break;
	case PT_PSBEND:
		place->in_psb = place->lost = false;
		place->clean = true;
		break;
	case PT_TIP:
	case PT_TIP_PGE:
		place->enabled = true;
		place->clean = packet_ip(packet, &place->last_ip);
		break;
	case PT_TIP_PGD:
		packet_ip(packet, &place->last_ip);
		place->enabled = false;
		place->clean = true;
		break;
	case PT_FUP:
		packet_ip(packet, &place->last_ip);
		place->enabled |= place->in_psb;
		place->clean &= !place->enabled;
		break;
	case PT_OVF:
		place->enabled = true;
		place->in_psb = place->clean = place->lost = false;
		place->last_ip = 0;
		break;
	case PT_MODE_EXEC:
	case PT_MODE_TSX:
		*(packet->type == PT_MODE_EXEC ? &place->mode : &place->tsx) = packet->payload;
		place->clean &= !place->enabled;
		break;
	default:
		place->has_cycles |= packet->type == PT_CYC;
		if (!clock_update(&place->clock, &cutter->config, packet) && packet->type != PT_PAD)
			place->clean &= !place->enabled;
	}
}

/* Reads the packet at @place and moves past it, and any loss before it. False at the end. */
static bool read_next(const struct pt_cutter *cutter, struct place *place, struct packet *packet)
{
	while (place->offset < end_offset(cutter)) {
		const u8 *bytes = bytes_at(cutter, place->offset);
		size_t size = unbroken_size(cutter, place->offset);
		size_t skip = place->synced ? 0 : pt_find_psb(bytes, size);
		int result = packet_read(&place->context, bytes + skip, size - skip, packet);

		if (result > 0) {
			place->offset += skip + result;
			place->synced = true;
			drop_guest_time(cutter, place, packet);
			track(cutter, place, packet);
			return true;
		}
		if (!result && place->offset + size == end_offset(cutter)) {
			if (!place->synced)
				place->offset += size - MIN(size, PT_PSB_SIZE - 1);
			return false;
		}
		place->offset += result ? 1 : size + 1;
		place->synced = place->enabled = place->clean = false;
		place->lost = true;
	}
	return false;
}

/* The time of the PSB at @offset, or UINT64_MAX if it has none of the host's. */
static u64 psb_time_ns(const struct pt_cutter *cutter, u64 offset)
{
	u64 time_ns;

	return pt_psb_time(&cutter->config, bytes_at(cutter, offset), unbroken_size(cutter, offset),
			   &time_ns) &&
			       is_hosts(cutter, time_ns) ?
		       time_ns :
		       UINT64_MAX;
}

/* Moves *@offset to the next PSB with a time, and returns that; or UINT64_MAX, near @limit. */
static u64 find_timed_psb(const struct pt_cutter *cutter, u64 *offset, u64 limit)
{
	while (*offset < limit) {
		size_t size = unbroken_size(cutter, *offset);
		size_t searched = MIN(size, limit - *offset + PT_PSB_SIZE);
		size_t psb = pt_find_psb(bytes_at(cutter, *offset), searched);
		u64 time_ns = psb < searched ? psb_time_ns(cutter, *offset + psb) : UINT64_MAX;

		*offset += psb;
		if (time_ns != UINT64_MAX)
			return time_ns;
		*offset += psb < searched ? PT_PSB_SIZE : 1;
	}
	return UINT64_MAX;
}

/*
 * Passes over whole PSB periods that end before @time_ns, without reading their packets. The
 * strides double until one goes too far, and then halve, so that most of a long trace is never
 * looked at.
 */
static void skip_periods(const struct pt_cutter *cutter, struct place *place, u64 time_ns)
{
	u64 from = place->offset, limit = end_offset(cutter), stride = 0;

	for (bool grows = true;;) {
		u64 offset = from + stride;

		if (find_timed_psb(cutter, &offset, limit) < time_ns) {
			place->offset = offset;
			place->synced = place->enabled = place->clean = place->lost = false;
			from = offset + PT_PSB_SIZE;
			stride = grows ? MAX(2 * stride, PSB_PERIOD) : stride;
		} else if (stride) {
			limit = MIN(limit, from + stride);
			stride = stride > PSB_PERIOD ? stride / 2 : 0;
			grows = false;
		} else {
			return;
		}
	}
}

static void release_bytes(struct pt_cutter *cutter)
{
	size_t dead = cutter->start.offset - cutter->bytes_offset, passed = 0;

	while (passed < cutter->losses.len && cutter->losses.at[passed] < cutter->start.offset)
		passed++;
	if (passed) {
		cutter->losses.len -= passed;
		memmove(cutter->losses.at, cutter->losses.at + passed,
			cutter->losses.len * sizeof(u64));
	}
	if (dead && dead >= cutter->bytes.len / 2) {
		cutter->bytes.len -= dead;
		cutter->bytes_offset += dead;
		memmove(cutter->bytes.at, cutter->bytes.at + dead, cutter->bytes.len);
	}
}

void pt_cutter_forget(struct pt_cutter *cutter, u64 time_ns)
{
	struct packet packet;

	skip_periods(cutter, &cutter->start, time_ns);

	struct place place = cutter->start, clean = place;

	while (read_next(cutter, &place, &packet) && clock_ns(&place.clock) < time_ns) {
		if (place.clean)
			clean = place;
		/*
		 * Without CYC packets, only the next MTC shows that a packet came before a given
		 * time.
		 */
		if (place.has_cycles ? place.clean : packet.type == PT_MTC || packet.type == PT_TSC)
			cutter->start = clean;
	}
	if (!cutter->start.synced && !place.synced && !place.lost)
		cutter->start = place;
	release_bytes(cutter);
}

int pt_cutter_abandon(struct pt_cutter *cutter)
{
	cutter->start.offset = end_offset(cutter);
	cutter->start.synced = false;
	release_bytes(cutter);
	return pt_cutter_lose(cutter);
}

/*
 * Time alone is no sign of progress: a CPU may stall, and a thread may be interrupted again where
 * it resumed. What ran up to an interrupt is dated by the packet before it, as the decoder does.
 */
u64 pt_cutter_last_flow_ns(const struct pt_cutter *cutter, u64 start_ns, u64 end_ns, bool user_only)
{
	struct place place = cutter->start;
	struct packet packet;
	u64 last_ns = 0, arrival_ns = 0, arrival_ip = 0;
	bool is_inside = false, is_interrupted = false;

	skip_periods(cutter, &place, start_ns);
	while (read_next(cutter, &place, &packet) && clock_ns(&place.clock) <= end_ns) {
		bool was_inside = is_inside;

		/* Entering or leaving the kernel always takes a packet with the new address. */
		is_inside = place.enabled && (!user_only || is_user_vaddr(place.last_ip));
		if (packet.type == PT_FUP) {
			is_interrupted = !place.in_psb;
			if (place.last_ip != arrival_ip)
				last_ns = MAX(last_ns, arrival_ns);
		} else if (packet.type == PT_TNT || packet.type == PT_TIP ||
			   packet.type == PT_TIP_PGE || packet.type == PT_TIP_PGD) {
			if (was_inside && !is_interrupted)
				last_ns = clock_ns(&place.clock);
			is_interrupted = false;
			arrival_ns = is_inside ? clock_ns(&place.clock) : 0;
			arrival_ip = place.last_ip;
		}
	}
	return last_ns >= start_ns ? last_ns : 0;
}

/* A stretch being written. Errors stick. */
struct stretch {
	byte_vec *out;
	size_t out_start;
	u64 start_ns, end_ns;
	int flags, err;
	bool needs_full_ip; /* the next IP is compressed against one that the stretch lacks */
	bool has_flow, has_time;
};

static void put(struct stretch *stretch, enum pt_type type, u64 payload, u16 extra)
{
	struct packet packet = { .type = type, .payload = payload, .extra = extra };
	u8 bytes[PT_PACKET_MAX];
	size_t size = packet_write(&packet, bytes);

	stretch->err = stretch->err ?: vec_append(stretch->out, bytes, size);
}

static void put_ip(struct stretch *stretch, enum pt_type type, u64 ip)
{
	put(stretch, type, ip, ip_expand(IP_SIGNED_48, ip, 0) == ip ? IP_SIGNED_48 : IP_FULL);
	stretch->needs_full_ip = false;
}

static void put_header(struct stretch *stretch, const struct place *place)
{
	const struct pt_clock *clock = &place->clock;
	u64 fast_counter =
		clock->ctc_source == CTC_FROM_TMA ? clock->base_tsc - clock->origin_tsc : 0;

	put(stretch, PT_PSB, 0, 0);
	stretch->needs_full_ip = true;
	if (clock->base_ns)
		put(stretch, PT_TSC, clock->base_tsc, 0);
	if (clock->ctc_source != CTC_UNKNOWN)
		put(stretch, PT_TMA, clock->ctc, fast_counter & 0x1ff);
	if (clock->bus_ratio)
		put(stretch, PT_CBR, clock->bus_ratio, 0);
	if (clock->cycles)
		put(stretch, PT_CYC, clock->cycles, 0);
	if (place->tsx & TSX_INSIDE)
		put(stretch, PT_MODE_TSX, TSX_INSIDE, 0);
	put(stretch, PT_MODE_EXEC, place->mode, 0);
	if (place->enabled)
		put_ip(stretch, PT_FUP, place->last_ip);
	put(stretch, PT_PSBEND, 0, 0);
}

/* Copies @packet, which ends at @place. */
static void copy_packet(const struct pt_cutter *cutter, struct stretch *stretch,
			const struct place *place, const struct packet *packet)
{
	bool has_ip = packet->type >= PT_TIP && packet->type <= PT_FUP && packet->extra;

	stretch->has_flow |= place->enabled || packet->type == PT_TIP_PGD;
	if (has_ip && stretch->needs_full_ip)
		put_ip(stretch, packet->type, place->last_ip);
	else if (packet->type != PT_PAD && !stretch->err)
		stretch->err = vec_append(
			stretch->out, bytes_at(cutter, place->offset - packet->size), packet->size);
}

/*
 * The CPU collects the outcomes of several branches before it writes a TNT packet. So after an
 * older address, branches from before @end_ns may be in packets that come later.
 */
static bool can_end(const struct place *place, const struct packet *last, u64 end_ns)
{
	return place->clean && clock_ns(&place->clock) > end_ns &&
	       (!place->enabled || last->type == PT_TIP || last->type == PT_PSBEND);
}

/* Trace is missing from @lost_ns to the PSB that ends at @place. Returns false to end there. */
static bool bridge_loss(const struct pt_cutter *cutter, struct stretch *stretch,
			const struct place *place, u64 lost_ns)
{
	u64 psb_ns = psb_time_ns(cutter, place->offset - PT_PSB_SIZE);

	if (lost_ns > stretch->end_ns)
		return false;
	if (psb_ns > stretch->end_ns) {
		stretch->flags |= CUT_LOST_END;
		return false;
	}
	if (stretch->has_flow && lost_ns >= stretch->start_ns) {
		put(stretch, PT_OVF, 0, 0);
	} else {
		stretch->flags |= CUT_LOST_START;
		stretch->out->len = stretch->out_start;
		stretch->has_flow = false;
	}
	return true;
}

/* Copies, unread, the periods from the PSB that ends at @place that lie wholly in the stretch. */
static void copy_periods(const struct pt_cutter *cutter, struct stretch *stretch,
			 struct place *place)
{
	u64 last = place->offset - PT_PSB_SIZE,
	    end = place->offset + unbroken_size(cutter, place->offset);

	for (u64 psb = last; psb < end && psb_time_ns(cutter, psb) <= stretch->end_ns;) {
		last = psb;
		psb += PT_PSB_SIZE;
		psb += pt_find_psb(bytes_at(cutter, psb), end - psb);
	}
	if (last < place->offset)
		return;
	stretch->err = stretch->err ?:
				      vec_append(stretch->out, bytes_at(cutter, place->offset),
						 last + PT_PSB_SIZE - place->offset);
	stretch->has_flow = true;
	place->offset = last + PT_PSB_SIZE;
}

static void copy_stretch(const struct pt_cutter *cutter, struct stretch *stretch,
			 struct place *place)
{
	struct packet packet = { 0 };

	while (!can_end(place, &packet, stretch->end_ns)) {
		u64 before_ns = clock_ns(&place->clock);

		if (!read_next(cutter, place, &packet)) {
			if (place->lost && before_ns <= stretch->end_ns)
				stretch->flags |= CUT_LOST_END;
			return;
		}
		if (place->lost && packet.type == PT_PSB &&
		    !bridge_loss(cutter, stretch, place, before_ns))
			return;
		stretch->has_time |= clock_ns(&place->clock) >= stretch->start_ns &&
				     clock_ns(&place->clock) <= stretch->end_ns;
		copy_packet(cutter, stretch, place, &packet);
		if (packet.type == PT_PSB)
			copy_periods(cutter, stretch, place);
	}
	if (place->enabled) {
		put_ip(stretch, PT_FUP, place->last_ip);
		put(stretch, PT_TIP_PGD, 0, IP_SUPPRESSED);
	}
}

int pt_cutter_cut(struct pt_cutter *cutter, u64 start_ns, u64 end_ns, byte_vec *out)
{
	struct stretch stretch = { out, out->len, start_ns, end_ns };

	pt_cutter_forget(cutter, start_ns);

	struct place place = cutter->start;

	if (place.synced)
		put_header(&stretch, &place);
	copy_stretch(cutter, &stretch, &place);
	if (stretch.err || !stretch.has_flow)
		out->len = stretch.out_start;
	return stretch.err				    ?:
		       stretch.flags			    ?:
		       stretch.has_flow || stretch.has_time ? 0 :
							      CUT_SILENT;
}
