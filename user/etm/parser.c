// SPDX-License-Identifier: GPL-2.0-only
/* The parser, on OpenCSD. */
#include "etm/parser.h"

#include <pthread.h>

/* OpenCSD and code/step.h both have this name. */
#define EVENT_TRIGGER OCSD_EVENT_TRIGGER
#include <opencsd/c_api/opencsd_c_api.h>
#undef EVENT_TRIGGER

#include "etm/crash.h"

#define EXCEPTION_CALL 2 /* SVC, HVC or SMC: the ETMv4 specification, "Exception packet" */
#define ANY_TRACE_ID 1 /* unformatted bytes have none, but OpenCSD wants a valid one */

struct etm_parser {
	struct etm_sink sink;
	const struct etm_unit *unit;
	dcd_tree_handle_t tree;
	u64 fed; /* bytes since the reset */
	int err; /* from the sink */
	struct etm_element held[2]; /* a range, and the end of the code after it */
	size_t held_len;
};

static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

bool etm_available(void)
{
	return true;
}

/* OpenCSD counts bytes in 32 bits. */
static u64 offset_of(const struct etm_parser *parser, ocsd_trc_index_t index)
{
	return parser->fed + (s32)((u32)index - (u32)parser->fed);
}

/* A kernel that runs at EL2 keeps the thread id where the trace has the virtual machine's. */
static bool tid_is_in_vmid(const struct etm_unit *unit)
{
	return unit->configr & (ETM_CONFIG_VMID | ETM_CONFIG_VMID_IS_CONTEXT);
}

static s32 packet_tid(const struct etm_unit *unit, const etmv4_context_t *context)
{
	if (tid_is_in_vmid(unit))
		return context->updated_v ? (s32)context->VMID : ETM_NO_TID;
	return context->updated_c ? (s32)context->ctxtID : ETM_NO_TID;
}

static void on_packet(const void *context, ocsd_datapath_op_t op, ocsd_trc_index_t index,
		      const void *details, u32 size, const u8 *bytes)
{
	struct etm_parser *parser = (struct etm_parser *)context;
	const ocsd_etmv4_i_pkt *parsed = details;

	if (op != OCSD_OP_DATA || parser->err)
		return;

	struct etm_packet packet = {
		.offset = offset_of(parser, index),
		.size = size,
		.is_sync = parsed->type == ETM4_PKT_I_ASYNC,
		.is_trace_on = parsed->type == ETM4_PKT_I_TRACE_ON,
		.is_mispredict = parsed->type >= ETM4_PKT_I_CANCEL_F1_MISPRED &&
				 parsed->type <= ETM4_PKT_I_CANCEL_F3,
		.has_timestamp = parsed->type == ETM4_PKT_I_TIMESTAMP,
		.tid = ETM_NO_TID,
		.timestamp = parsed->ts.timestamp,
		.details = details,
	};

	if (parsed->context.updated && parsed->type < ETM4_PKT_I_NOTSYNC)
		packet.tid = packet_tid(parser->unit, &parsed->context);
	etm_in_library = false;
	parser->err = parser->sink.packet(parser->sink.context, &packet);
	etm_in_library = true;
}

static enum branch_type branch_of(const ocsd_generic_trace_elem *range)
{
	if (!range->last_instr_exec ||
	    (range->last_i_type != OCSD_INSTR_BR && range->last_i_type != OCSD_INSTR_BR_INDIRECT))
		return BRANCH_NONE;

	switch (range->last_i_subtype) {
	case OCSD_S_INSTR_BR_LINK:
		return BRANCH_CALL;
	case OCSD_S_INSTR_V8_RET:
	case OCSD_S_INSTR_V7_IMPLIED_RET:
		return BRANCH_RETURN;
	case OCSD_S_INSTR_V8_ERET:
		return BRANCH_IRET;
	default:
		return range->last_instr_cond ? BRANCH_CONDITIONAL : BRANCH_JUMP;
	}
}

static bool set_kind(struct etm_element *element, enum etm_element_kind kind, u8 detail)
{
	element->kind = kind;
	element->detail = detail;
	return true;
}

static bool translate_lost_sync(unsync_info_t why, struct etm_element *out)
{
	if (why == UNSYNC_INIT_DECODER || why == UNSYNC_RESET_DECODER)
		return false;
	if (why == UNSYNC_DISCARD)
		return set_kind(out, ETM_TRACE_ON, 0);
	return set_kind(out, ETM_GAP, why == UNSYNC_OVERFLOW ? GAP_OVERFLOW : GAP_BAD_PACKET);
}

static bool translate_transaction(trace_memtrans_t what, struct etm_element *out)
{
	if (what == OCSD_MEM_TRANS_COMMIT)
		return set_kind(out, ETM_EVENT, EVENT_TX_COMMIT);
	return set_kind(out, ETM_EVENT,
			what == OCSD_MEM_TRANS_FAIL ? EVENT_TX_ABORT : EVENT_TX_BEGIN);
}

/* Returns false for an element that means nothing to us. */
static bool translate(const struct etm_unit *unit, const ocsd_generic_trace_elem *in,
		      struct etm_element *out)
{
	switch (in->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		out->insns = in->num_instr_range;
		out->indirect = in->last_i_type == OCSD_INSTR_BR_INDIRECT;
		out->thumb = in->isa == ocsd_isa_thumb2;
		out->last_size = in->last_instr_sz;
		return set_kind(out, ETM_RANGE, branch_of(in));
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		out->next = in->excep_ret_addr ? in->en_addr : 0;
		return set_kind(out, ETM_EXCEPTION,
				in->exception_number == EXCEPTION_CALL ? BRANCH_SYSCALL :
									 BRANCH_ASYNC);
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		out->tid = tid_is_in_vmid(unit) ? in->context.vmid : in->context.context_id;
		return (tid_is_in_vmid(unit) ? in->context.vmid_valid :
					       in->context.ctxt_id_valid) &&
		       set_kind(out, ETM_CONTEXT, 0);
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		return set_kind(out, ETM_TIMESTAMP, 0);
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (in->trace_on_reason == TRACE_ON_OVERFLOW)
			return set_kind(out, ETM_GAP, GAP_OVERFLOW);
		return set_kind(out, ETM_TRACE_ON, 0);
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		return translate_lost_sync(in->unsync_eot_info, out);
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		return set_kind(out, ETM_GAP, GAP_NO_CODE);
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		out->insns = in->num_instr_range;
		return set_kind(out, ETM_GAP, GAP_LOST);
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		return translate_transaction(in->mem_trans, out);
	default:
		return false;
	}
}

static void hand_over(struct etm_parser *parser, const struct etm_element *element)
{
	if (!parser->err)
		parser->err = parser->sink.element(parser->sink.context, element);
}

static void release_held(struct etm_parser *parser)
{
	for (size_t i = 0; i < parser->held_len; i++)
		hand_over(parser, &parser->held[i]);
	parser->held_len = 0;
}

/*
 * An exception may return to an address before the position, as after a Q element. OpenCSD 1.3 then
 * looks for it all the way to the end of the code, and says that all of that ran. So each range
 * waits until it is clear that no such exception follows from its packet.
 */
static void take_element(struct etm_parser *parser, const struct etm_element *element)
{
	const struct etm_element *range = &parser->held[0];
	bool same_packet = parser->held_len && element->offset == range->offset;

	if (same_packet && parser->held_len == 1 && element->kind == ETM_GAP &&
	    element->detail == GAP_NO_CODE) {
		parser->held[parser->held_len++] = *element;
		return;
	}
	if (same_packet && element->kind == ETM_EXCEPTION && element->next &&
	    element->next < range->vaddr)
		parser->held_len = 0;
	release_held(parser);
	if (element->kind == ETM_RANGE)
		parser->held[parser->held_len++] = *element;
	else
		hand_over(parser, element);
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, u8 trace_id,
				       const ocsd_generic_trace_elem *in)
{
	struct etm_parser *parser = (struct etm_parser *)context;
	struct etm_element element = {
		.vaddr = in->st_addr,
		.next = in->en_addr,
		.timestamp = in->timestamp,
		.offset = offset_of(parser, index),
	};

	etm_in_library = false;
	if (translate(parser->unit, in, &element))
		take_element(parser, &element);
	etm_in_library = true;
	return OCSD_RESP_CONT;
}

static u32 on_read(const void *context, ocsd_vaddr_t vaddr, ocsd_mem_space_acc_t space, u32 size,
		   u8 *bytes)
{
	const struct etm_parser *parser = context;

	etm_in_library = false;
	size = parser->sink.read(parser->sink.context, vaddr, bytes, size);
	etm_in_library = true;
	return size;
}

static ocsd_err_t add_decoder(struct etm_parser *parser, int flags, u8 *id)
{
	const struct etm_unit *unit = parser->unit;
#define REGISTERS                                                                           \
	.reg_idr0 = unit->idr0, .reg_idr1 = unit->idr1, .reg_idr2 = unit->idr2,             \
	.reg_idr8 = unit->idr8, .reg_configr = unit->configr, .reg_traceidr = ANY_TRACE_ID, \
	.core_prof = profile_CortexA
	/* ARCH_AA64 knows the branches with pointer authentication, which older cores never run. */
	ocsd_etmv4_cfg etm = { REGISTERS, .arch_ver = ARCH_AA64 };
	ocsd_ete_cfg ete = { REGISTERS, .arch_ver = ARCH_AA64, .reg_devarch = unit->devarch };
#undef REGISTERS

	if (unit->ete && !parser->sink.packet)
		return ocsd_dt_create_decoder(parser->tree, OCSD_BUILTIN_DCD_ETE, flags, &ete, id);
	/* OpenCSD 1.3 gives no ETE packets to C, but ETE is ETM 5: TRCIDR1 can say that. */
	if (unit->ete)
		etm.reg_idr1 = (unit->idr1 & ~0xff0) | ETE_ARCH_VERSION << 8 |
			       (unit->devarch >> 16 & 0xf) << 4;
	return ocsd_dt_create_decoder(parser->tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &etm, id);
}

static ocsd_err_t add_code(struct etm_parser *parser)
{
	return ocsd_dt_add_callback_mem_acc(parser->tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY,
					    on_read, parser);
}

static void drop_tree(struct etm_parser *parser)
{
	etm_in_library = true;
	if (parser->tree)
		ocsd_destroy_dcd_tree(TAKE(parser->tree));
	etm_in_library = false;
}

static int make_tree(struct etm_parser *parser)
{
	bool failed;
	u8 id;

	parser->tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (!parser->tree)
		return -ENOMEM;

	if (parser->sink.packet)
		failed = add_decoder(parser, OCSD_CREATE_FLG_PACKET_PROC, &id) ||
			 ocsd_dt_attach_packet_callback(parser->tree, id, OCSD_C_API_CB_PKT_MON,
							on_packet, parser);
	else
		failed = add_decoder(parser, OCSD_CREATE_FLG_FULL_DECODER, &id) ||
			 ocsd_dt_set_gen_elem_outfn(parser->tree, on_element, parser) ||
			 add_code(parser);
	if (failed)
		drop_tree(parser);
	return failed ? -ENOTSUP : 0;
}

static ocsd_datapath_resp_t process(struct etm_parser *parser, ocsd_datapath_op_t op,
				    const u8 *bytes, u32 size, u32 *used)
{
	etm_in_library = true;
	ocsd_datapath_resp_t response =
		ocsd_dt_process_data(parser->tree, op, parser->fed, size, bytes, used);
	etm_in_library = false;
	release_held(parser);
	return response;
}

static void send(struct etm_parser *parser, ocsd_datapath_op_t op)
{
	process(parser, op, NULL, 0, NULL);
}

static int reset_tree(struct etm_parser *parser)
{
	send(parser, OCSD_OP_RESET);
	if (!parser->sink.read)
		return 0;
	/* The next trace may be of another process. This is the only way to drop cached code. */
	ocsd_dt_remove_mem_acc(parser->tree, 0, OCSD_MEM_SPACE_ANY);
	return add_code(parser) ? -ENOMEM : 0;
}

int etm_parser_new(const struct etm_sink *sink, struct etm_parser **out)
{
	struct etm_parser *parser = calloc(1, sizeof(*parser));

	if (!parser)
		return -ENOMEM;
	parser->sink = *sink;
	*out = parser;
	return 0;
}

void etm_parser_free(struct etm_parser *parser)
{
	pthread_mutex_lock(&library_lock);
	drop_tree(parser);
	pthread_mutex_unlock(&library_lock);
	free(parser);
}

int etm_parser_reset(struct etm_parser *parser, const struct etm_unit *unit)
{
	pthread_mutex_lock(&library_lock);
	if (unit != parser->unit)
		drop_tree(parser);
	parser->unit = unit;
	parser->fed = 0;
	parser->err = 0;

	int err = parser->tree ? reset_tree(parser) : make_tree(parser);

	pthread_mutex_unlock(&library_lock);
	return err;
}

static void recover(struct etm_parser *parser)
{
	struct etm_element gap = { ETM_GAP, GAP_BAD_PACKET, .offset = parser->fed };

	if (parser->sink.element)
		hand_over(parser, &gap);
	send(parser, OCSD_OP_RESET);
}

int etm_parser_feed(struct etm_parser *parser, const u8 *bytes, size_t size)
{
	pthread_mutex_lock(&library_lock);
	while (size && !parser->err) {
		u32 piece = MIN(size, 1 << 20), used = 0;
		ocsd_datapath_resp_t response = process(parser, OCSD_OP_DATA, bytes, piece, &used);

		used = MAX(MIN(used, piece), 1);
		bytes += used;
		size -= used;
		parser->fed += used;
		if (!OCSD_DATA_RESP_IS_CONT(response))
			recover(parser);
	}
	pthread_mutex_unlock(&library_lock);
	return parser->err;
}

int etm_parser_end(struct etm_parser *parser)
{
	pthread_mutex_lock(&library_lock);
	send(parser, OCSD_OP_EOT);
	pthread_mutex_unlock(&library_lock);
	return parser->err;
}

void etm_packet_text(const struct etm_packet *packet, char *text, size_t size)
{
	text[0] = '\0';
	ocsd_pkt_str(OCSD_PROTOCOL_ETMV4I, packet->details, text, size);
}
