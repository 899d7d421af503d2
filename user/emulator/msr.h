/* SPDX-License-Identifier: GPL-2.0-only */
/* The MSRs that the emulator adds to QEMU's CPU. */
#pragma once

#include "vcpu.h"

/* Carries out a RDMSR, or returns false to leave it to QEMU. */
bool msr_read(struct vcpu *cpu);

/* Takes note of the WRMSR at @ip. QEMU runs it too, and ignores the registers that are ours. */
void msr_write(struct vcpu *cpu, uint64_t ip);
