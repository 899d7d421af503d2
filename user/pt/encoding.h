/* SPDX-License-Identifier: GPL-2.0-only */
/* The bits of packets, for the files that read and write them. */
#pragma once

#include "base/base.h"

enum pt_opcode {
	OP_PAD = 0x00,
	OP_TIP_PGD = 0x01,
	OP_EXTENDED = 0x02,
	OP_CYC = 0x03, /* the low two bits */
	OP_BIP = 0x04, /* the low three */
	OP_TIP = 0x0d,
	OP_TIP_PGE = 0x11,
	OP_TSC = 0x19,
	OP_FUP = 0x1d,
	OP_MTC = 0x59,
	OP_MODE = 0x99,
	OP_TRIG = 0xd9,
};

/* The byte after OP_EXTENDED. */
enum pt_extended_opcode {
	EXT_CBR = 0x03,
	EXT_PTW = 0x12,
	EXT_CFE = 0x13,
	EXT_PWRE = 0x22,
	EXT_PSBEND = 0x23,
	EXT_BEP = 0x33,
	EXT_PIP = 0x43,
	EXT_EVD = 0x53,
	EXT_EXSTOP = 0x62,
	EXT_BBP = 0x63,
	EXT_TMA = 0x73,
	EXT_PSB = 0x82,
	EXT_TRACE_STOP = 0x83,
	EXT_PWRX = 0xa2,
	EXT_TNT = 0xa3,
	EXT_MWAIT = 0xc2,
	EXT_MNT = 0xc3,
	EXT_VMCS = 0xc8,
	EXT_OVF = 0xf3,
};

#define PSB_BYTES "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"
#define HAS_IP 0x80 /* a FUP follows */
#define PTW_WIDE 0x20
#define BBP_NARROW 0x80
#define MNT_LEAF 0x88
#define TRIG_HAS_COUNT 0x40
#define CYC_MORE 0x04
#define CYC_MAX_SIZE 10

#define MODE_LEAF_TSX 0x20
#define EXEC_64 1 /* the payload of MODE.Exec */
#define EXEC_32 2
#define EXEC_INTERRUPTS 4
#define TSX_INSIDE 1 /* the payload of MODE.TSX */
#define TSX_ABORT 2

#define IP_OPCODE_MASK 0x1f
#define IP_FORM_SHIFT 5

/* The IPBytes field. 5 and 7 are reserved. */
enum ip_form { IP_SUPPRESSED, IP_LOW_16, IP_LOW_32, IP_SIGNED_48, IP_LOW_48, IP_FULL = 6 };

static inline u64 load_u64(const u8 *bytes)
{
	u64 value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

static inline unsigned int ip_size(u8 form)
{
	return 0x08066420 >> form * 4 & 0xf;
}

/* Bits of @payload beyond the form's size are ignored. Free of branches, which would mispredict. */
static inline u64 ip_expand(u8 form, u64 payload, u64 last_ip)
{
	static const u64 masks[8] = {
		0, 0xffff, 0xffffffff, 0xffffffffffff, 0xffffffffffff, 0, ~0ull, 0,
	};
	static const u8 extension[8] = { [IP_SIGNED_48] = 16 };
	u64 ip = last_ip ^ ((last_ip ^ payload) & masks[form]);

	return (u64)((s64)(ip << extension[form]) >> extension[form]);
}
