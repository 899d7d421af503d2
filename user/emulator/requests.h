/* SPDX-License-Identifier: GPL-2.0-only */
/* The emulator's side of hypercall.h. Each function answers the CPUID that @cpu is in. */
#pragma once

#include "vcpu.h"

void requests_count(struct vcpu *cpu, uint32_t wanted);
void requests_serve(struct vcpu *cpu, uint64_t vaddr);
