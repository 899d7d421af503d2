/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When a wait has lasted, the thread that will end it may be running on any CPU, and BPF cannot
 * start a timer on another. This does, from a thread of its own, as the recorder may be busy.
 */
#pragma once

#include "attach/programs.h"

struct rouser;

/* Reports its errors. */
int rouser_new(struct programs *programs, struct rouser **out);
void rouser_free(struct rouser *rouser);
DEFINE_AUTO(rouser_free)
