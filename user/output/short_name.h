/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of C++ and Rust may run to thousands of characters, which no line of text can hold. */
#pragma once

#include "base/base.h"

#define SHORT_NAME_SIZE 128

/* Returns @name if it is short. Else @text, with as few template arguments left out as will do. */
const char *name_shorten(const char *name, char text[SHORT_NAME_SIZE]);
