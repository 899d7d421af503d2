/* SPDX-License-Identifier: GPL-2.0-only */
/* What a goroutine waits for. The runtime's own numbers for that differ from release to release. */
#pragma once

#include "flow/stack.h"

/* From the @len frames, outermost first, with which it was parked. */
enum absence_cause go_wait_cause(const struct frame *frames, size_t len);
