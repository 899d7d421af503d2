/* SPDX-License-Identifier: GPL-2.0-only */
/* The terminal: it shows lines that have a writer's styles in them, and reads keys. */
#pragma once

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/base.h"

#define KEY_ESCAPE 27
/* The terminal is gone. */
#define KEY_GONE (KEY_MAX + 1)
#define MESSAGE_SIZE 512

/* Takes over the terminal and standard error, until screen_close(). Reports its errors. */
int screen_open(bool colour);
/* Leaves both as they were, and prints the messages that nobody took. */
void screen_close(void);

/* Fills row @y with @text, which ends at a newline or a NUL, from its column @left on. */
void screen_put(int y, const char *text, size_t left, attr_t attributes);
/* Shows what was put, and waits. Characters beyond ASCII give 0. */
int screen_key(void);
/* Lets the user type on the last row. Returns false if they gave up. */
bool screen_ask(const char *prompt, char *text, size_t size);
/* Replaces @text, on one line, if anything was written to standard error since the last call. */
void screen_take_messages(char text[MESSAGE_SIZE]);
