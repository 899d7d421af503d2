// SPDX-License-Identifier: GPL-2.0-only
/* Finds source files, and prints their lines as text. */
#include "report/source_text.h"

#include <stdio.h>
#include <sys/stat.h>

#include "output/escape.h"

#define TAB_WIDTH 8
#define LINE_SHOWN_MAX 1024
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void source_text_fini(struct source_text *source)
{
	mapped_fini(&source->text);
	vec_fini(&source->starts);
	source->file = NULL;
}

static bool try_path(struct source_text *source, const char *folder, const char *rest)
{
	char path[PATH_MAX];
	struct stat status;

	if ((size_t)snprintf(path, sizeof(path), "%s%s", folder, rest) >= sizeof(path) ||
	    stat(path, &status) || mapped_open(path, &source->text))
		return false;
	memmove(source->path, path, sizeof(path));
	source->changed_unix_ns = status.st_mtim.tv_sec * 1000000000ULL + status.st_mtim.tv_nsec;
	return true;
}

static bool find_file(struct source_text *source, const struct source_frame *frame)
{
	char whole[PATH_MAX + 1];
	bool is_relative = *frame->file != '/' && frame->folder && *frame->folder == '/';

	snprintf(source->path, sizeof(source->path), "%s%s%s", is_relative ? frame->folder : "",
		 is_relative ? "/" : "", frame->file);
	snprintf(whole, sizeof(whole), "/%s", source->path + (*source->path == '/'));
	for (const char *rest = whole; source->folder && rest; rest = strchr(rest + 1, '/'))
		if (try_path(source, source->folder, rest))
			return true;
	return (source->symfs && try_path(source, source->symfs, whole)) ||
	       try_path(source, "", source->path);
}

int source_text_open(struct source_text *source, const struct source_frame *frame)
{
	if (source->file && !strcmp(source->file, frame->file) &&
	    !strcmp(source->unit_folder, frame->folder ?: ""))
		return 0;
	source_text_fini(source);
	source->file = frame->file;
	source->unit_folder = frame->folder ?: "";
	if (!find_file(source, frame))
		return 0;

	const u8 *bytes = source->text.bytes;
	size_t size = source->text.size, mark = strlen(BYTE_ORDER_MARK);

	/* Compilers take CR, LF and the two together for the end of a line. */
	int err = vec_push(&source->starts,
			   size >= mark && !memcmp(bytes, BYTE_ORDER_MARK, mark) ? mark : 0);

	for (size_t at = 1; !err && at <= size; at++)
		if (at == size || bytes[at - 1] == '\n' ||
		    (bytes[at - 1] == '\r' && bytes[at] != '\n'))
			err = vec_push(&source->starts, at);
	return err;
}

/* Copies a line, with spaces for its tabs and none at its end. */
static void copy_line(const struct source_text *source, u32 number, char text[LINE_SHOWN_MAX + 1])
{
	size_t len = 0, shown = 0;

	for (size_t at = number && number < source->starts.len ? source->starts.at[number - 1] :
								 SIZE_MAX;
	     at != SIZE_MAX && at < source->starts.at[number] && len < LINE_SHOWN_MAX; at++) {
		char c = source->text.bytes[at];

		text[len++] = strchr("\t\r\n", c) ? ' ' : c;
		while (c == '\t' && len % TAB_WIDTH)
			text[len++] = ' ';
		shown = text[len - 1] == ' ' ? shown : len;
	}
	text[shown] = '\0';
}

bool source_line_is_blank(const struct source_text *source, u32 number)
{
	char text[LINE_SHOWN_MAX + 1];

	copy_line(source, number, text);
	return !*text;
}

void put_source_line(struct writer *out, const struct source_text *source, u32 number)
{
	char text[LINE_SHOWN_MAX + 1];

	copy_line(source, number, text);
	put_text(out, text);
}
