// SPDX-License-Identifier: GPL-2.0-only
/* A decoder's life, and the cutting of its input into packets, however it arrives. */
#include "pt/decoder.h"
#include "pt/encoding.h"
#include "pt/state.h"

int pt_decoder_new(const struct pt_config *config, bool detailed, struct pt_decoder **out)
{
	struct pt_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return -ENOMEM;
	decoder->config = *config;
	decoder->errata = pt_errata(config);
	decoder->detail = detailed ? VARIANT_DETAILED : 0;
	*out = decoder;
	return 0;
}

void pt_decoder_free(struct pt_decoder *decoder)
{
	free(decoder);
}

/* Forgets all that the next PSB will say again. */
static void lose_sync(struct pt_decoder *decoder)
{
	decoder->block = NULL;
	decoder->now = (struct stream_state){
		.gap_cause = GAP_MISMATCH,
		.context.errata = decoder->errata,
		.tnt = TNT_EMPTY,
		.clock.bus_ratio = decoder->now.clock.bus_ratio,
	};
	walk_clear_returns(decoder);
}

void pt_decoder_reset(struct pt_decoder *decoder, const struct code_source *source)
{
	lose_sync(decoder);
	decoder->now.clock.bus_ratio = 0;
	decoder->insns = decoder->floor_ns = decoder->carry_len = 0;
	decoder->err = 0;
	decoder->source = *source;
	memset(decoder->leases, 0, sizeof(decoder->leases));
	memset(&decoder->trap, 0, sizeof(decoder->trap));
}

void pt_decoder_fold_into(struct pt_decoder *decoder, struct folder *folder)
{
	decoder->folder = folder;
}

/* Hands over what the packets so far have proved. */
static void flush(struct pt_decoder *decoder)
{
	if (!decoder->now.overflowed)
		control_start(decoder);
	events_release(decoder, 0);
	walk_count(decoder);
}

/* Returns how many bytes to pass over, of the bad packet at @at. */
static size_t skip_bad_packet(struct pt_decoder *decoder, const u8 *at)
{
	/* What looked like a PSB began in the packet before it, and this is the rest. */
	if (decoder->now.in_psb && at[0] == OP_EXTENDED && at[1] == EXT_PSB)
		return 2;
	flush(decoder);
	walk_gap(decoder, GAP_BAD_PACKET);
	lose_sync(decoder);
	return 1;
}

/* Every window starts with a PSB, and memmem() takes long to set itself up. */
static const u8 *find_psb_bytes(const u8 *bytes, size_t size)
{
	if (size >= PT_PSB_SIZE && !memcmp(bytes, PSB_BYTES, PT_PSB_SIZE))
		return bytes;
	return memmem(bytes, size, PSB_BYTES, PT_PSB_SIZE);
}

/* Decodes the whole packets in @bytes, and returns their size. Less than PT_PACKET_MAX is left. */
static size_t consume(struct pt_decoder *decoder, const u8 *bytes, size_t size)
{
	const u8 *at = bytes, *end = bytes + size;
	struct packet packet;

	while (!decoder->err) {
		if (!decoder->now.synced) {
			const u8 *psb = find_psb_bytes(at, end - at);

			if (!psb)
				return size - MIN((size_t)(end - at), PT_PSB_SIZE - 1);
			at = psb;
			decoder->now.synced = true;
		}
		if (decoder->block)
			at = fast_decode(decoder, at, end);

		int result = packet_read(&decoder->now.context, at, end - at, &packet);

		if (!result)
			return at - bytes;
		if (result < 0) {
			at += skip_bad_packet(decoder, at);
			continue;
		}
		at += result;
		control_packet(decoder, &packet);
	}
	return size;
}

static void consume_all(struct pt_decoder *decoder, const u8 *bytes, size_t size)
{
	size_t done = 0;

	if (decoder->carry_len) {
		size_t carried = decoder->carry_len, added = MIN(size, PT_PACKET_MAX);

		memcpy(decoder->carry + carried, bytes, added);
		done = consume(decoder, decoder->carry, carried + added);
		if (done < carried) {
			decoder->carry_len = carried + added - done;
			memmove(decoder->carry, decoder->carry + done, decoder->carry_len);
			return;
		}
		done -= carried;
	}
	done += consume(decoder, bytes + done, size - done);
	decoder->carry_len = size - done;
	memcpy(decoder->carry, bytes + done, decoder->carry_len);
}

int pt_decoder_feed(struct pt_decoder *decoder, const u8 *bytes, size_t size, step_vec *steps)
{
	decoder->steps = steps;
	if (size)
		consume_all(decoder, bytes, size);
	/* The next bytes may go to another folder. */
	if (decoder->folder) {
		decoder->passing = true;
		walk_count(decoder);
		decoder->passing = false;
	}
	return decoder->err;
}

int pt_decoder_join(struct pt_decoder *decoder, const u8 *next, size_t next_size, step_vec *steps)
{
	struct packet_context context = { .errata = decoder->errata };
	struct packet packet = { 0 };

	decoder->steps = steps;
	if (decoder->now.synced && decoder->carry_len) {
		flush(decoder);
		walk_gap(decoder, GAP_BAD_PACKET);
		return decoder->err;
	}
	while (decoder->now.synced && packet.type != PT_PSBEND && !decoder->err) {
		int size = packet_read(&context, next, next_size, &packet);

		if (size <= 0)
			break;
		next += size;
		next_size -= size;
		/* The other decoder reports the events. */
		if (!clock_update(&decoder->now.clock, &decoder->config, &packet) &&
		    packet.type != PT_MNT)
			control_packet(decoder, &packet);
	}
	walk_count(decoder);
	return decoder->err;
}

int pt_decoder_break(struct pt_decoder *decoder, bool lost, step_vec *steps)
{
	decoder->steps = steps;
	flush(decoder);
	if (lost)
		walk_gap(decoder, GAP_LOST);
	lose_sync(decoder);
	decoder->carry_len = 0;
	return decoder->err;
}
