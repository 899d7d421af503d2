/* SPDX-License-Identifier: GPL-2.0-only */
/* A window script, parsed and checked, but not yet tied to a target. */
#pragma once

#include "base/base.h"

#define SCRIPT_SIZE_MAX (1 << 20)

struct script;

/*
 * Parses a copy of the @len bytes at @text. @name, a path or a label such as "-e", opens each
 * message. The first error is reported with its line and column, and gives -EINVAL.
 */
int script_parse(const char *name, const char *text, size_t len, struct script **out);
void script_free(struct script *script);
DEFINE_AUTO(script_free)
