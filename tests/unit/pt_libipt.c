// SPDX-License-Identifier: GPL-2.0-only
/* Runs libipt's instruction decoder over a trace. */
#include "pt_libipt.h"

#include <intel-pt.h>

struct memory {
	const u8 *code;
	size_t size;
};

static int read_code(u8 *buffer, size_t size, const struct pt_asid *asid, u64 ip, void *context)
{
	const struct memory *memory = context;
	size_t offset = ip & 0xffff;

	if (offset >= memory->size)
		return -pte_nomap;
	size = MIN(size, memory->size - offset);
	memcpy(buffer, memory->code + offset, size);
	return (int)size;
}

const char *libipt_ips(const u8 *code, size_t code_size, const byte_vec *trace, ip_vec *out)
{
	struct pt_config config = { sizeof(config), trace->at, trace->at + trace->len };
	struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
	struct memory memory = { code, code_size };

	if (!decoder)
		return "no decoder";
	pt_image_set_callback(pt_insn_get_image(decoder), read_code, &memory);

	int status = pt_insn_sync_forward(decoder);

	while (status >= 0) {
		struct pt_event event;
		struct pt_insn insn;

		if (status & pts_event_pending) {
			status = pt_insn_event(decoder, &event, sizeof(event));
			continue;
		}
		status = pt_insn_next(decoder, &insn, sizeof(insn));
		if (status >= 0 && vec_push(out, insn.ip))
			status = -pte_nomem;
	}
	pt_insn_free_decoder(decoder);
	return status == -pte_eos ? NULL : pt_errstr(pt_errcode(status));
}
