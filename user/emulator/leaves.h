/* SPDX-License-Identifier: GPL-2.0-only */
/* The CPUID leaves that the emulator answers. */
#pragma once

#include "vcpu.h"

/* Carries out a CPUID, or returns false to leave it to QEMU. */
bool leaves_answer(struct vcpu *cpu);
