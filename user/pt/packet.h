/* SPDX-License-Identifier: GPL-2.0-only */
/* Intel PT packets (SDM volume 3, "Trace Packets and Data Types"), and places to start reading. */
#pragma once

#include "pt/config.h"

#define PT_PSB_SIZE 16
#define PT_PACKET_MAX 16

enum pt_type {
	PT_PAD,
	PT_TNT, /* payload: `extra` bits, the oldest highest */
	PT_TIP, /* these four: payload is the compressed IP, `extra` the IPBytes field */
	PT_TIP_PGE,
	PT_TIP_PGD,
	PT_FUP,
	PT_MODE_EXEC,
	PT_MODE_TSX,
	PT_PIP, /* payload: CR3; flag: NR */
	PT_VMCS,
	PT_TSC,
	PT_TMA, /* payload: CTC; extra: the fast counter */
	PT_MTC,
	PT_CYC,
	PT_CBR,
	PT_PSB,
	PT_PSBEND,
	PT_OVF,
	PT_TRACE_STOP,
	PT_MNT,
	PT_PTW, /* extra: the payload's size; flag: IP */
	PT_EXSTOP, /* flag: IP */
	PT_MWAIT,
	PT_PWRE,
	PT_PWRX,
	PT_BBP, /* payload: the type; extra: the size of the items */
	PT_BIP, /* extra: the id */
	PT_BEP, /* flag: IP */
	PT_CFE, /* payload: the vector; extra: the type; flag: IP */
	PT_EVD, /* extra: the type */
	PT_TRIG, /* payload: the bytes after the opcode; flag: IP */
	PT_TYPES,
};

/* `pt_packet` is libipt's name, and tests use both. */
struct packet {
	u8 type;
	u8 size;
	bool flag;
	u16 extra;
	u64 payload;
};

/* What the reading of a packet depends on. Starts zeroed. */
struct packet_context {
	u8 item_size; /* inside a PEBS block, else 0 */
	u8 errata; /* optional: from pt_errata() */
};

/*
 * Reads the packet at @bytes. Returns its size, 0 if @size bytes do not hold all of it, or
 * -EBADMSG, which it does not report. @context changes only with a whole packet.
 */
int packet_read(struct packet_context *context, const u8 *bytes, size_t size, struct packet *out);
/* "TNT", "TIP.PGE"..., as `perf script -D` has them. */
const char *packet_name(enum pt_type type);
/* Writes the name and the fields. 96 bytes hold any. */
void packet_format(const struct packet *packet, char *text, size_t text_size);
/* Expands the IP of a TIP or FUP into *@last_ip. Returns false if the IP is suppressed. */
bool packet_ip(const struct packet *packet, u64 *last_ip);

/* Writes the packet to @bytes, which hold PT_PACKET_MAX, and returns its size. */
size_t packet_write(const struct packet *packet, u8 *bytes);

/* Returns the offset of the first PSB, or @size. */
size_t pt_find_psb(const u8 *bytes, size_t size);
/* Returns the offset of the last PSB, or @size. */
size_t pt_find_last_psb(const u8 *bytes, size_t size);
/*
 * Returns the offset of the first PSB at which a trace can be split between two decoders, or
 * @size. With @probes, those that might lie within a uprobe's trap are passed over.
 */
size_t pt_find_split(const u8 *bytes, size_t size, bool probes);
/* Reads the time of the PSB at @bytes. Returns false if it has none. */
bool pt_psb_time(const struct pt_config *config, const u8 *bytes, size_t size, u64 *time_ns);
/*
 * For two snapshots of one ring: returns how many bytes at the start of @later repeat what @earlier
 * had. *@continues tells whether the rest follows @earlier without a loss; @earlier must then be
 * decoded without its last *@padding bytes.
 */
size_t pt_find_overlap(const u8 *earlier, size_t earlier_size, const u8 *later, size_t later_size,
		       bool *continues, size_t *padding);
