// SPDX-License-Identifier: GPL-2.0-only
/* Draws a view, and answers the keys that all of them have. */
#include "browse/view.h"

#define SIDEWAYS_COLUMNS 16
#define CONTROL(letter) ((letter)&0x1f)

const char *browser_take_text(struct browser *browser)
{
	struct writer *out = browser->report.out;

	put_char(out, '\0');
	writer_flush(out);
	browser->text.len = 0;
	return out->err ? "" : (char *)browser->text.at;
}

bool browser_text_matches(struct browser *browser)
{
	char *text = (char *)browser_take_text(browser), *to = text;

	if (!*text)
		return false;
	for (const char *from = text; *from && *from != '\n'; from++) {
		if (*from == KEY_ESCAPE)
			from = strchr(from, 'm');
		else
			*to++ = *from;
	}
	*to = '\0';
	return strcasestr(text, browser->query);
}

int browser_mark(struct browser *browser, u64 window)
{
	browser->marked = browser->marked == window ? 0 : window;
	if (browser->marked)
		snprintf(browser->message, MESSAGE_SIZE,
			 "d, s and a now set window %" PRIu64 " beside the others", window);
	return 0;
}

void browser_say_busy(void)
{
	screen_put(LINES - 1, "decoding...", 0, A_NORMAL);
	refresh();
}

/* Returns the rows that it took. */
static int draw_head(struct view *view)
{
	int height = MAX(LINES / 2, 1), y = 0;

	view->put_head(view, height);
	for (const char *line = browser_take_text(view->browser); *line && y < height; y++) {
		screen_put(y, line, view->left, y ? A_NORMAL : A_REVERSE);
		line = strchrnul(line, '\n');
		line += *line == '\n';
	}
	return y;
}

static void draw_foot(const struct view *view)
{
	struct browser *browser = view->browser;
	int rows = 1;

	screen_take_messages(browser->message);
	if (!*browser->message)
		return screen_put(LINES - 1, view->keys, 0, A_REVERSE);
	while (rows < LINES / 2 && (size_t)rows * MAX(COLS - 1, 1) < strlen(browser->message))
		rows++;
	for (int row = 0; row < rows; row++)
		screen_put(LINES - rows + row, browser->message, (size_t)row * (COLS - 1), A_BOLD);
}

/* Gives the number of rows that fit. */
static int draw(struct view *view, size_t *out)
{
	erase();

	int y = draw_head(view), err = 0;
	size_t height = MAX(LINES - 1 - y, 1);

	if (!view->is_page)
		view->top = MIN(view->cursor, MAX(view->top + height, view->cursor + 1) - height);
	view->top = MIN(view->top, MAX(view->len, height) - height);
	for (size_t row = view->top; !err && row < MIN(view->top + height, view->len); row++) {
		err = view->put_row(view, row);
		screen_put(y++, browser_take_text(view->browser), view->left,
			   row == view->cursor ? A_REVERSE : A_NORMAL);
	}
	if (LINES > 2)
		draw_foot(view);
	*out = height;
	return err ?: view->browser->report.out->err;
}

static int find_row(struct view *view, bool backwards)
{
	size_t from = view->cursor < view->len ? view->cursor : view->top + view->len - !backwards;

	for (size_t i = 1; i <= view->len; i++) {
		size_t row = (from + (backwards ? view->len - i : i)) % view->len;
		int err = view->put_row(view, row);

		if (browser_text_matches(view->browser) || err) {
			view->cursor = row;
			return err;
		}
	}
	return VIEW_PASS;
}

static int search(struct view *view, int key, size_t height)
{
	struct browser *browser = view->browser;

	if ((key == '/' && !screen_ask("/", browser->query, sizeof(browser->query))) ||
	    !*browser->query)
		return 0;

	int result = (view->find ?: find_row)(view, key == 'N');

	if (result == VIEW_PASS)
		snprintf(browser->message, MESSAGE_SIZE, "nothing has '%.200s' in it",
			 browser->query);
	else if (view->cursor - view->top >= height)
		view->top = view->cursor - MIN(view->cursor, height / 2);
	return MIN(result, 0);
}

static int scroll_by(struct view *view, ssize_t rows)
{
	size_t *row = view->is_page ? &view->top : &view->cursor;

	*row = MAX(MIN((ssize_t)*row + rows, (ssize_t)view->len - 1), 0);
	view->cursor = view->is_page ? SIZE_MAX : view->cursor;
	return 0;
}

static int press(struct view *view, int key, ssize_t height)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return scroll_by(view, -1);
	case KEY_DOWN:
	case 'j':
		return scroll_by(view, 1);
	case KEY_PPAGE:
	case CONTROL('b'):
		return scroll_by(view, -height);
	case KEY_NPAGE:
	case CONTROL('f'):
	case ' ':
		return scroll_by(view, height);
	case KEY_HOME:
	case 'g':
		return scroll_by(view, -view->len);
	case KEY_END:
	case 'G':
		return scroll_by(view, view->len);
	case KEY_LEFT:
	case '<':
		view->left -= MIN(view->left, SIDEWAYS_COLUMNS);
		return 0;
	case KEY_RIGHT:
	case '>':
		view->left += SIDEWAYS_COLUMNS;
		return 0;
	case '/':
	case 'n':
	case 'N':
		return search(view, key, height);
	case '?':
	case 'h':
	case KEY_F(1):
		return page_show_help(view->browser);
	case CONTROL('l'):
		clearok(curscr, true);
		return 0;
	case KEY_ESCAPE:
	case KEY_BACKSPACE:
		return view->browser->depth > 1 ? VIEW_BACK : 0;
	case 'q':
		return VIEW_BACK;
	case 'Q':
	case KEY_GONE:
		return VIEW_QUIT;
	default:
		return 0;
	}
}

int view_run(struct view *view)
{
	int result = 0;

	view->browser->depth++;
	for (size_t height; !result && !(result = draw(view, &height));) {
		int key = screen_key();

		if (key == KEY_RESIZE)
			continue;
		*view->browser->message = '\0';
		result = view->press && view->len ?
				 view->press(view, key == KEY_ENTER ? '\n' : key) :
				 VIEW_PASS;
		if (result == VIEW_PASS)
			result = press(view, key, height);
	}
	view->browser->depth--;
	return result == VIEW_BACK ? 0 : result;
}
