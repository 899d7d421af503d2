// SPDX-License-Identifier: GPL-2.0-only
/* Drives ncurses. There is one terminal, so its state is the process's. */
#include "browse/screen.h"

#include <limits.h>
#include <locale.h>
#include <signal.h>
#include <sys/mman.h>
#include <wchar.h>
#include <wctype.h>

#include "base/diag.h"
#include "output/writer.h"

#define ESCAPE_DELAY_MS 50
#define KEY_DELETE 127
#define QUERY_MAX 100

static struct {
	SCREEN *curses;
	attr_t styles[STYLES];
	int real_stderr;
	off_t taken; /* of the messages */
} screen;

/* ncurses restores the terminal on SIGINT and SIGTERM alone. */
static void on_fatal_signal(int number)
{
	raise(SIGTERM);
}

static void choose_styles(bool colour)
{
	static const short colours[] = {
		[STYLE_HOT] = COLOR_RED, [STYLE_WAIT] = COLOR_CYAN, [STYLE_WARNING] = COLOR_YELLOW
	};

	screen.styles[STYLE_BOLD] = screen.styles[STYLE_HOT] = A_BOLD;
	screen.styles[STYLE_DIM] = A_DIM;
	if (!colour || start_color() == ERR || use_default_colors() == ERR)
		return;
	for (enum style style = STYLE_HOT; style < STYLES; style++)
		if (init_pair(style, colours[style], -1) == OK)
			screen.styles[style] |= COLOR_PAIR(style);
}

static int divert_messages(void)
{
	AUTO(close) int messages = memfd_create("messages", MFD_CLOEXEC);

	screen.real_stderr = messages < 0 ? -1 : dup(STDERR_FILENO);
	return screen.real_stderr < 0 || dup2(messages, STDERR_FILENO) < 0 ? -errno : 0;
}

int screen_open(bool colour)
{
	/* Every output of ours is UTF-8. */
	setlocale(LC_CTYPE, "C.UTF-8");
	screen.curses = newterm(NULL, stdout, stdin);
	if (screen.curses && !tigetstr("cup")) {
		endwin();
		delscreen(TAKE(screen.curses));
	}
	if (!screen.curses) {
		diag("cannot draw on a terminal of the type '%s'", getenv("TERM") ?: "");
		diag_hint("set TERM, to xterm for example; `ptsnap show` needs no terminal");
		return -ENOTTY;
	}

	int err = divert_messages();
	if (err) {
		endwin();
		return fail_errno(err, "cannot hold back messages");
	}
	signal(SIGHUP, on_fatal_signal);
	signal(SIGQUIT, on_fatal_signal);
	cbreak();
	noecho();
	keypad(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	choose_styles(colour);
	return 0;
}

void screen_close(void)
{
	char text[4 * MESSAGE_SIZE];
	ssize_t len = pread(STDERR_FILENO, text, sizeof(text), screen.taken);

	endwin();
	delscreen(TAKE(screen.curses));
	dup2(screen.real_stderr, STDERR_FILENO);
	close(screen.real_stderr);
	fwrite(text, 1, MAX(len, 0), stderr);
}

void screen_take_messages(char text[MESSAGE_SIZE])
{
	ssize_t len = pread(STDERR_FILENO, text, MESSAGE_SIZE - 1, screen.taken);

	if (len <= 0)
		return;
	screen.taken = lseek(STDERR_FILENO, 0, SEEK_END);
	text[len] = '\0';
	for (char *end = text; (end = strchr(end, '\n'));)
		*end = end[1] ? ';' : ' ';
}

/* Returns what follows the style's sequence at @text. */
static const char *take_style(const char *text, attr_t attributes)
{
	for (enum style style = 0; style < STYLES; style++) {
		if (!strncmp(text, style_code(style), strlen(style_code(style)))) {
			/* One colour keeps a bar in one piece. */
			attrset(attributes ?: screen.styles[style]);
			return text + strlen(style_code(style));
		}
	}
	return text + 1;
}

void screen_put(int y, const char *text, size_t left, attr_t attributes)
{
	size_t column = 0;

	attrset(attributes);
	mvhline(y, 0, ' ' | attributes, COLS);
	while (*text && *text != '\n') {
		if (*text == KEY_ESCAPE) {
			text = take_style(text, attributes);
			continue;
		}

		wchar_t character = L'?';
		int size = mbtowc(&character, text, MB_CUR_MAX), width = wcwidth(character);

		text += MAX(size, 1);
		character = width < 0 ? L'?' : character;
		if (column + abs(width) > left + COLS) {
			mvaddch(y, COLS - 1, '>');
			break;
		}
		if (column >= left)
			mvaddnwstr(y, column - left, &character, 1);
		column += abs(width);
	}
}

/* Gives a character, or with *@is_key one of ncurses's keys. */
static wint_t read_key(bool *is_key)
{
	wint_t key;
	int result;

	do {
		errno = 0;
		result = get_wch(&key);
	} while (result == ERR && errno == EINTR);
	*is_key = result != OK;
	return result == ERR ? KEY_GONE : key;
}

int screen_key(void)
{
	bool is_key;
	wint_t key = read_key(&is_key);

	return is_key || key <= KEY_DELETE ? key : 0;
}

bool screen_ask(const char *prompt, char *text, size_t size)
{
	wchar_t typed[QUERY_MAX + 1] = { 0 };
	char line[(QUERY_MAX + 1) * MB_LEN_MAX * 2];

	for (size_t len = 0;;) {
		bool is_key;

		snprintf(line, sizeof(line), "%s%ls_", prompt, typed);
		screen_put(LINES - 1, line, MAX((int)(len + strlen(prompt)) + 1 - COLS, 0),
			   A_NORMAL);

		wint_t key = read_key(&is_key);

		if (key == (is_key ? KEY_ENTER : '\n'))
			return !len || snprintf(text, size, "%ls", typed) > 0;
		if (key == (is_key ? KEY_GONE : KEY_ESCAPE))
			return false;
		if (is_key ? key == KEY_BACKSPACE : key == KEY_DELETE || key == '\b')
			typed[len -= len > 0] = L'\0';
		else if (!is_key && iswprint(key) && len < QUERY_MAX)
			typed[len++] = key;
	}
}
