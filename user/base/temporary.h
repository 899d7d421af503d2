/* SPDX-License-Identifier: GPL-2.0-only */
/* Files without a name, for what is too large to keep in memory. */
#pragma once

const char *temporary_folder(void);
/* Returns a descriptor of a new file in that folder, or a negative errno. Reports nothing. */
int temporary_open(void);
