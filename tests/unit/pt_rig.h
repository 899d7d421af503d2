/* SPDX-License-Identifier: GPL-2.0-only */
/* A stand-in for a traced process, and short ways to write packets and to read steps. */
#pragma once

#include "code/graph.h"
#include "pt/decoder.h"
#include "pt/packet.h"
#include "pt_libipt.h"

#define RIG_CODE_SIZE 0x2000
#define RIG_FUNCTION_SIZE 0x100
#define RIG_PROBE_PAGE 0xe000

/* The code repeats every 64 KiB of the address space, from 0 on. Above it nothing is mapped. */
struct rig {
	u8 code[RIG_CODE_SIZE];
	bool two_copies; /* only the lowest and the highest, so that calls cannot go on for ever */
	u64 probe_sites[4];
	struct pt_config config;
	struct function functions[RIG_CODE_SIZE / RIG_FUNCTION_SIZE + 1];
	struct block_graph *graph;
	struct code_source source;
};

/* Fills the code with nops. It may be changed until the first decode. */
void rig_init(struct rig *rig);
void rig_fini(struct rig *rig);
/* Writes code in hex: "100: 90 e8fa000000 200: c3". */
void rig_write_code(struct rig *rig, const char *text);

/* Decodes a whole trace, @chunk bytes at a time, or in random chunks up to -@chunk. */
step_vec rig_decode(struct rig *rig, bool detailed, const byte_vec *trace, int chunk);
/* The addresses that the steps of a detailed decode have run. */
ip_vec rig_ips(const step_vec *steps);

void rig_put(byte_vec *trace, struct packet packet);
/*
 * Packets by their names, with any payload in hex, `extra` after a slash and `flag` as a star:
 * "PSB FUP:100 PSBEND TNT:TNN TIP.PGD CFE:e/1*". The result is the caller's to free.
 */
byte_vec rig_assemble(const char *text);
#define TRACE(name, packets) SCOPED(byte_vec_fini) byte_vec name = rig_assemble(packets)
/* Steps as "KIND:ADDRESS+INSNS@TIME", to be freed. Parts that are 0 are left out. */
char *rig_describe(const step_vec *steps);

u32 rig_random(u64 *seed, u32 below);
