/* SPDX-License-Identifier: GPL-2.0-only */
/* The socket through which `ptsnap mark` drives a recorder's manual windows. */
#pragma once

#include "base/base.h"

enum control_command { CONTROL_OPEN = 'o', CONTROL_CLOSE = 'c' };

/* Returns the listening socket of this process. Reports its errors. */
int control_listen(void);
/*
 * Takes a command from root or the invoking user, and returns a descriptor to pass to
 * control_answer() once it is carried out; -EAGAIN if none is waiting.
 */
int control_accept(int listen_fd, enum control_command *command);
void control_answer(int fd);

/* Sends @command to the recorder @pid, and waits until it is carried out. Reports its errors. */
int control_send(pid_t pid, enum control_command command);
