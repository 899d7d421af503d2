// SPDX-License-Identifier: GPL-2.0-only
/* C++ and Rust names as they are written in source. */
#include <libiberty/demangle.h>
#undef ARRAY_SIZE /* libiberty has its own */

#include "base/vec.h"
#include "symbols/image.h"

/* Back references let a short name stand for an enormous one. */
#define DEMANGLED_MAX (1 << 20)

struct output {
	VEC(char) text;
	bool failed;
};

static void append(const char *text, size_t size, void *context)
{
	struct output *output = context;

	if (output->text.len + size > DEMANGLED_MAX || vec_append(&output->text, text, size))
		output->failed = true;
}

char *symbol_demangle(const char *name, bool parameters)
{
	struct output output = { 0 };

	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		return NULL;

	/* A version, "@plt" or a suffix such as ".cold" is not demangled, but appended. */
	size_t len = strcspn(name, "@");
	AUTO(free) char *mangled = strndup(name, len);
	if (!mangled)
		return NULL;

	/* Rust's older names are valid C++ ones too, so Rust comes first. */
	bool done = rust_demangle_callback(mangled, 0, append, &output);
	if (!done) {
		output.text.len = 0;
		len = strcspn(name, ".@");
		mangled[len] = '\0';
		done = cplus_demangle_v3_callback(mangled, parameters ? DMGL_PARAMS | DMGL_ANSI : 0,
						  append, &output);
	}
	append(name + len, strlen(name + len) + 1, &output);
	if (!done || output.failed)
		vec_fini(&output.text);
	return output.text.at;
}
