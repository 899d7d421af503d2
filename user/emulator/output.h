/* SPDX-License-Identifier: GPL-2.0-only */
/* Carries packets to the guest's memory, through a ToPA or a single range, and raises the PMI. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define OUTPUT_BUFFER_SIZE 256

struct vcpu;

/* Silicon too holds bytes back until tracing is disabled or its buffer fills. */
struct output {
	uint8_t buffer[OUTPUT_BUFFER_SIZE + sizeof(uint64_t)];
	unsigned int used;
	uint64_t pmi_countdown; /* blocks until a late PMI arrives */
};

/* Appends the low @size bytes of @bytes, which are at most 8. */
void output_put(struct vcpu *cpu, uint64_t bytes, unsigned int size);
void output_drain(struct vcpu *cpu);

/* Brings a late PMI one block nearer, or delivers it at once. */
void output_tick(struct vcpu *cpu);
void output_hasten_pmi(struct vcpu *cpu);
