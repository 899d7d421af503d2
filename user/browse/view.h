/* SPDX-License-Identifier: GPL-2.0-only */
/* What the browser's views share: rows with a cursor, searching, and the keys for those. */
#pragma once

#include "browse/screen.h"
#include "text/text.h"

/* What view_run() and a view's callbacks may return, besides 0 and -errno. */
enum { VIEW_BACK = 1, VIEW_QUIT, VIEW_AGAIN, VIEW_PASS };

struct browser {
	struct report report; /* it writes to `text` */
	byte_vec text;
	const char *source_folder;
	char query[MESSAGE_SIZE], message[MESSAGE_SIZE];
	u64 marked; /* the window that others are compared with, or 0 */
	int depth; /* of the views that are open */
};

struct view {
	struct browser *browser;
	const char *keys; /* for the last row */
	size_t len, cursor, top, left;
	bool is_page; /* the keys scroll it, and the cursor only shows what was found */

	/* Writes at most @height lines that stay above the rows. The first is the title. */
	void (*put_head)(struct view *view, int height);
	/* Writes a line; any more are ignored. */
	int (*put_row)(struct view *view, size_t index);
	/* Optional. Comes before the common keys, which get what it answers with VIEW_PASS. */
	int (*press)(struct view *view, int key);
	/* Optional: also searches hidden rows. Moves the cursor, or returns VIEW_PASS. */
	int (*find)(struct view *view, bool backwards);
};

/* Shows @view until a key gives other than 0, which it returns, but VIEW_BACK as 0. */
int view_run(struct view *view);
/* What was written since the last call. It lasts until more is. */
const char *browser_take_text(struct browser *browser);
/* Takes that text, and says whether its first line has the query in it. */
bool browser_text_matches(struct browser *browser);
/* Marks @window, or takes its mark away. Returns 0. */
int browser_mark(struct browser *browser, u64 window);
/* Shows at once that something slow has begun. */
void browser_say_busy(void);

/* page.c: these show a report, or leave its error as the message. */

/* Shows what was written, if @err is 0, from its first hot line. */
int page_show(struct browser *browser, const char *title, int err);
int page_show_help(struct browser *browser);
int page_show_diff(struct browser *browser, u64 window);
int page_show_source(struct browser *browser, u64 window, const struct function *function,
		     bool instructions);

/* tree.c */
int tree_show(struct browser *browser, u64 window);
