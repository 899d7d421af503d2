// SPDX-License-Identifier: GPL-2.0-only
/* Matches names as written in source with symbols. */
#include "probe/name.h"

#include <ctype.h>

#include "symbols/image.h"

#define NAME_MAX_LEN 4096
#define ANONYMOUS "(anonymous namespace)::"

enum name_match name_cut_suffixes(char *name)
{
	static const struct {
		const char *text;
		enum name_match match;
	} suffixes[] = {
		{ ".cold", MATCH_NONE },	 { ".part", MATCH_PART },
		{ ".isra", MATCH_CLONE },	 { ".constprop", MATCH_CLONE },
		{ ".specialized", MATCH_CLONE }, { ".lto_priv", MATCH_WHOLE },
		{ ".llvm", MATCH_WHOLE },	 { ".__uniq", MATCH_WHOLE },
		{ ".localalias", MATCH_WHOLE },	 { ".abi0", MATCH_WRAPPER },
	};
	enum name_match match = MATCH_WHOLE;
	char *first = NULL;

	for (char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
			size_t len = strlen(suffixes[i].text);

			if (strncmp(dot, suffixes[i].text, len) != 0)
				continue;
			/* Go's main.part and main.cold are functions, but GCC numbers its parts. */
			if (dot[len] == '.' ? isdigit((u8)dot[len + 1]) :
					      !dot[len] && strncmp(name, "main.", 5) != 0) {
				match = MIN(match, suffixes[i].match);
				first = first ?: dot;
			}
		}
	}
	if (first)
		*first = '\0';
	return match;
}

/* Removes each bracketed group that follows a name, but not the brackets of an operator. */
static void cut_groups(char *name, char opener, char closer)
{
	const char *operator= strstr(name, "operator");
	char *to = name;
	int depth = 0;

	for (const char *from = name; *from; from++) {
		bool is_operator = operator&& from >= operator+ 8 && from<operator+
				   10 &&(from == operator+ 8 || * from == opener) &&
				   ispunct((u8) operator[8]);

		if (*from == opener && (depth || (from > name && !is_operator)))
			depth++;
		else if (depth)
			depth -= *from == closer && from[-1] != '-';
		else
			*to++ = *from;
	}
	*to = '\0';
}

static void cut_text(char *name, const char *text)
{
	size_t len = strlen(text);

	for (char *at = name; (at = strstr(at, text));)
		memmove(at, at + len, strlen(at + len) + 1);
}

/*
 * Rust's v0 mangling gives `f::<T>` and `<Type>::method`, where the older one, and users, have
 * `f` and `Type::method`. The brackets of `<Type as Trait>::method` are in both.
 */
static void cut_rust_brackets(char *name)
{
	int depth = 0;

	for (char *at = name; (at = strstr(at, "::<")); at++)
		if (strncmp(at, "::<impl ", 8) != 0)
			memmove(at, at + 2, strlen(at + 2) + 1);
	for (char *at = name; *name == '<' && *at; at++) {
		if (depth == 1 && !strncmp(at, " as ", 4))
			return;
		depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (!depth) {
			memmove(at, at + 1, strlen(at));
			memmove(name, name + 1, strlen(name));
			return;
		}
	}
}

static bool text_matches(const char *pattern, bool as_glob, const char *text)
{
	if (as_glob)
		return glob_matches(pattern, text);
	for (;; pattern++, text++) {
		pattern += strspn(pattern, " ");
		text += strspn(text, " ");
		if (*pattern != *text || !*text)
			return *pattern == *text;
	}
}

/* Tries @name again after cutting each detail that users leave out. */
static bool source_name_matches(const char *pattern, bool as_glob, char *name)
{
	if (text_matches(pattern, as_glob, name))
		return true;
	if (!strpbrk(name, "(<["))
		return false;
	cut_rust_brackets(name);
	if (text_matches(pattern, as_glob, name))
		return true;
	cut_text(name, ANONYMOUS);
	cut_groups(name, '[', ']');
	if (text_matches(pattern, as_glob, name))
		return true;
	cut_groups(name, '<', '>');
	return text_matches(pattern, as_glob, name);
}

void name_cut_details(char *name)
{
	name_cut_suffixes(name);
	cut_rust_brackets(name);
	cut_text(name, ANONYMOUS);
	cut_groups(name, '[', ']');
	cut_groups(name, '<', '>');
}

char *name_signature(const char *symbol)
{
	AUTO(free) char *name = symbol_demangle(symbol, false);
	char *signature = name ? symbol_demangle(symbol, true) : NULL;

	/* A template's signature starts with its return type. */
	const char *start = signature ? strstr(signature, name) : NULL;

	return start ? memmove(signature, start, strlen(start) + 1) : signature;
}

static bool demangled_matches(const char *pattern, bool as_glob, const char *symbol)
{
	AUTO(free) char *name = symbol_demangle(symbol, false);
	AUTO(free) char *signature = strchr(pattern, '(') ? name_signature(symbol) : NULL;

	return (name && source_name_matches(pattern, as_glob, name)) ||
	       (signature && source_name_matches(pattern, as_glob, signature));
}

enum name_match name_match(const char *pattern, bool as_glob, const char *symbol)
{
	size_t len = strcspn(symbol, "@");
	bool is_mangled = symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
	char name[NAME_MAX_LEN];

	if (!as_glob &&
	    (!strcmp(pattern, symbol) || (!strncmp(pattern, symbol, len) && !pattern[len])))
		return MATCH_WHOLE;
	if (len >= sizeof(name) || (!as_glob && !is_mangled && *pattern != *symbol))
		return MATCH_NONE;
	*(char *)mempcpy(name, symbol, len) = '\0';

	enum name_match match = name_cut_suffixes(name);

	if (is_mangled && demangled_matches(pattern, as_glob, name))
		return match;
	/* A glob must not match the parameter types in a mangled name. */
	if (is_mangled && *pattern != '_')
		return MATCH_NONE;
	return source_name_matches(pattern, as_glob, name) ? match : MATCH_NONE;
}

void name_sieve_init(struct name_sieve *sieve, const char *pattern)
{
	/* Mangling abbreviates operators, std, and some of its classes and constructors. */
	bool is_std = !strncmp(pattern, "std::", strlen("std::"));
	size_t skipped = is_std ? 2 : 0;

	sieve->len = 0;
	for (size_t len; sieve->len < SIEVE_WORDS_MAX; pattern += len + strlen("::")) {
		for (len = 0; isalnum((u8)pattern[len]) || pattern[len] == '_';)
			len++;
		if (!len || len >= sizeof(*sieve->words) || !strchr(":(<.", pattern[len]) ||
		    !strncmp(pattern, "operator", strlen("operator")))
			return;
		if (skipped)
			skipped--;
		else if (!is_std || (strncmp(pattern, "basic_", strlen("basic_")) != 0 &&
				     strncmp(pattern, "allocator", len) != 0))
			*(char *)mempcpy(sieve->words[sieve->len++], pattern, len) = '\0';
		if (strncmp(pattern + len, "::", strlen("::")) != 0)
			return;
	}
}

bool name_sieve_passes(const struct name_sieve *sieve, const char *symbol)
{
	for (size_t i = sieve->len; i--;)
		if (!strstr(symbol, sieve->words[i]))
			return false;
	return true;
}

bool name_answers(const char *pattern, const char *symbol)
{
	return name_match(pattern, false, symbol) ||
	       (is_glob(pattern) && name_match(pattern, true, symbol));
}

void suggestions_offer(struct suggestions *suggestions, const char *symbol)
{
	AUTO(free) char *demangled = symbol_demangle(symbol, false);
	const char *whole = demangled ?: symbol;
	size_t len = strcspn(whole, "@");
	char name[SUGGESTION_SIZE];

	if (len >= sizeof(name) || strstr(whole, ".cold"))
		return;
	*(char *)mempcpy(name, whole, len) = '\0';
	name_cut_details(name);
	suggestions_add(suggestions, name);
}
