/* SPDX-License-Identifier: GPL-2.0-only */
/* Takes our breakpoints out of code that a process has copied over its own; see bpf/copying.h. */
#pragma once

#include "attach/programs.h"
#include "save/code.h"

/* Tells the programs where the probed libraries of known processes lie, and warns of copies. */
void copies_survey(struct traced_code *code, struct programs *programs);
/* Mends the process that @bell tells of, says so, and lets it go on. */
void copies_mend(struct traced_code *code, struct programs *programs, const struct bell *bell);
