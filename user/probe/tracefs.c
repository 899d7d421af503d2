// SPDX-License-Identifier: GPL-2.0-only
/* Reads the names of tracepoints and the layouts of their records from tracefs. */
#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "probe/kernel.h"
#include "probe/name.h"

struct visit {
	int tracefs_fd;
	const char *patterns[2];
	tracepoint_visitor *visit;
	void *context;
};

static int is_subfolder(const struct dirent *entry)
{
	return entry->d_type == DT_DIR && entry->d_name[0] != '.';
}

/* Visits the groups, or the tracepoints of @group. */
static int visit_folder(const struct visit *visit, const char *group)
{
	AUTO(free) struct dirent **entries = NULL;
	char path[PATH_MAX];
	int err = 0;

	snprintf(path, sizeof(path), "events/%s", group ?: "");

	int len = scandirat(visit->tracefs_fd, path, &entries, is_subfolder, alphasort);
	if (len < 0)
		return -errno;

	for (int i = 0; i < len; i++) {
		const char *name = entries[i]->d_name;

		if (!err && glob_matches(visit->patterns[!!group], name))
			err = group ? visit->visit(visit->context, group, name) :
				      visit_folder(visit, name);
		free(entries[i]);
	}
	return err;
}

int tracepoints_visit(int tracefs_fd, const char *group, const char *name,
		      tracepoint_visitor *visit, void *context)
{
	return visit_folder(&(struct visit){ tracefs_fd, { group, name }, visit, context }, NULL);
}

static u32 number_after(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? strtoul(at + strlen(label), NULL, 10) : 0;
}

static enum field_kind field_kind_of(const char *type, bool is_array)
{
	if (!strncmp(type, "__data_loc", 10))
		return FIELD_DYNAMIC;
	if (!strncmp(type, "__rel_loc", 9))
		return FIELD_RELATIVE;
	return is_array ? FIELD_ARRAY : FIELD_INTEGER;
}

/* @line is "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;". */
static bool parse_field(char *line, bool of_syscall, struct field *field)
{
	char *type = strstr(line, "field:"), *end = strchr(line, ';');

	if (!type || !end || end < type)
		return false;
	type += strlen("field:");
	*field = (struct field){ .offset = number_after(end, "offset:"),
				 .size = number_after(end, "size:"),
				 .is_signed = number_after(end, "signed:") };
	*end = '\0';

	char *bracket = end[-1] == ']' ? strrchr(type, '[') : NULL;
	char *name = end = bracket ?: end;

	while (name > type && (isalnum((u8)name[-1]) || name[-1] == '_'))
		name--;
	snprintf(field->name, sizeof(field->name), "%.*s", (int)(end - name), name);
	*name = '\0';
	field->kind = field_kind_of(type, bracket || field->size > 8);
	if (field->kind == FIELD_INTEGER && strchr(type, '*'))
		field->is_signed = true;
	else if (field->kind == FIELD_INTEGER && of_syscall && field->size == 8 && name > type)
		snprintf(field->syscall_type, sizeof(field->syscall_type), "%.*s",
			 (int)(name - type - 1), type);
	const char *tag = strstr(type, "struct "), *star = strchr(type, '*');

	if (tag && star && star == strrchr(type, '*'))
		sscanf(tag, "struct %63[a-zA-Z0-9_]", field->pointee);
	field->is_text = strstr(type, "char") && (field->kind >= FIELD_ARRAY || strchr(type, '*'));

	/*
	 * BPF sees a pointer in place of the common fields, and no copy of a system call's strings.
	 */
	return field->offset >= 8 && !(of_syscall && field->kind == FIELD_DYNAMIC);
}

int tracepoint_fields(int tracefs_fd, const char *group, const char *name, field_vec *fields)
{
	SCOPED(byte_vec_fini) byte_vec text = { 0 };
	char path[PATH_MAX];
	struct field field;

	snprintf(path, sizeof(path), "events/%s/%s/format", group, name);

	int err = sysfile_read_all(tracefs_fd, path, &text);

	for (char *rest = (char *)text.at, *line; !err && (line = strsep(&rest, "\n"));)
		if (*line == '\t' && parse_field(line, !strcmp(group, "syscalls"), &field))
			err = vec_push(fields, field);
	return err;
}
