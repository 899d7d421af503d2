/* SPDX-License-Identifier: GPL-2.0-only */
/* The user's pager. */
#pragma once

#include "base/base.h"

/* Starts it, and sets @fd to its input. Returns 0 and leaves @fd alone if there is no pager. */
pid_t pager_start(int *fd);
/* Waits until the user leaves it. Close its input first. */
void pager_wait(pid_t pager);
