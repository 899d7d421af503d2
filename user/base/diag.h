/* SPDX-License-Identifier: GPL-2.0-only */
/* Messages for the user, on standard error. Control characters in them are escaped. */
#pragma once

#include "base/base.h"

/* Prints "ptsnap: MESSAGE". */
PRINTF(1, 2) void diag(const char *format, ...);
/* Prints "hint: MESSAGE": the remedy for the error just reported. */
PRINTF(1, 2) void diag_hint(const char *format, ...);
/* Prints "ptsnap: MESSAGE: <the text of @err>". */
PRINTF(2, 3) void diag_errno(int err, const char *format, ...);

/* Report, and evaluate to the negative errno @err: `return fail(-EINVAL, "...")`. */
#define fail(err, ...) (diag(__VA_ARGS__), (err))
/* The same, with the text of @err after the message. */
#define fail_errno(err, ...)                      \
	({                                        \
		int failed_ = (err);              \
		diag_errno(failed_, __VA_ARGS__); \
		failed_ < 0 ? failed_ : -EIO;     \
	})
