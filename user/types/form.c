// SPDX-License-Identifier: GPL-2.0-only
/* Makes forms, and fills them in. */
#include "types/form.h"

#include <stdio.h>

#include "output/short_name.h"
#include "perfdata/values.h"

#define MEMBERS_SHOWN_MAX 8
#define NAME_SHOWN_MAX 80
#define NUMBER_TEXT_SIZE 128
/* The kernel returns errors as -1 to -4095, also in place of a pointer. */
#define KERNEL_ERRNO_MAX 4095
#define NO_WORD 0xff

/* It has no padding, so that forms can be compared. */
struct hole {
	u64 constant; /* the value, if `word` is NO_WORD */
	u32 at; /* in the text */
	u32 first_number, numbers_len;
	u8 word, shift, bits;
	u8 kind : 6, is_signed : 1, may_be_error : 1;
};

struct named_number {
	s64 value;
	u64 name_at;
};

static int add_text(byte_vec *to, const char *text)
{
	return vec_append(to, text, strlen(text));
}

static int add_name(byte_vec *to, const char *name)
{
	return vec_append(to, name, strnlen(name, NAME_SHOWN_MAX));
}

static int add_hole(struct form *form, const struct datatype *type, struct hole hole)
{
	struct enumerator enumerator;
	int err = 0;

	hole.at = form->text.len;
	hole.kind = type->kind;
	hole.is_signed = type->is_signed;
	hole.first_number = form->numbers.len;
	for (struct type_cursor cursor = { 0 };
	     !err && datatype_next_enumerator(type, &cursor, &enumerator); hole.numbers_len++)
		err = vec_push(&form->numbers, (struct named_number){ enumerator.value, form->names.len }) ?:
			      add_name(&form->names, enumerator.name) ?:
									vec_push(&form->names, '\0');
	return err ?: vec_push(&form->holes, hole);
}

int form_of_scalar(struct form *form, const struct datatype *type)
{
	return add_hole(form, type, (struct hole){ .bits = 8 * type->size });
}

struct shown {
	struct form *form;
	const struct parameter *parameter;
	const struct arg *args; /* NULL for a result */
	bool may_be_error;
	u32 members;
};

/* Fails unless the saved words hold those bits. */
static bool find_bits(const struct shown *shown, u64 bit_offset, u64 bits, struct hole *hole)
{
	u64 offset = bit_offset / 8;
	const struct value_piece *piece =
		parameter_piece_at(shown->parameter, offset, (bit_offset % 8 + bits + 7) / 8);

	if (!piece || !bits || bits > 64)
		return false;

	/* The saved words of a 32-bit program are of its stack. */
	u64 skipped = piece->place == PIECE_ON_STACK ? (offset - piece->offset) & ~3ULL : 0;
	int word = shown->args ? piece_arg(piece, skipped, shown->args) : 0;

	*hole = (struct hole){ .word = word,
			       .shift = bit_offset - 8 * (piece->offset + skipped),
			       .bits = bits };
	if (piece->place == PIECE_IS_CONSTANT) {
		hole->constant = piece->value;
		hole->word = NO_WORD;
		return true;
	}
	return word >= 0 && (piece->place != PIECE_ON_STACK || hole->shift + bits <= 32);
}

static int add_member(struct shown *shown, const struct member *member, int depth)
{
	const struct datatype *type = &member->type;
	byte_vec *text = &shown->form->text;
	struct member inner;
	struct hole hole;
	int err = 0;

	if (type->kind != TYPE_STRUCT || depth == TYPE_DEPTH_MAX) {
		if (!(datatype_is_scalar(type) || type->kind == TYPE_FLOAT) ||
		    !find_bits(shown, member->bit_offset, member->bit_size ?: 8 * type->size,
			       &hole))
			return add_text(text, VALUE_UNKNOWN);
		hole.may_be_error = shown->may_be_error && !depth;
		return add_hole(shown->form, type, hole);
	}

	const char *before = "{";

	for (struct type_cursor cursor = { 0 }; !err && datatype_next_member(type, &cursor, &inner);
	     before = ", ") {
		if (shown->members++ >= MEMBERS_SHOWN_MAX)
			return add_text(text, before) ?: add_text(text, "…}");
		inner.bit_offset += member->bit_offset;
		err = add_text(text, before)			      ?:
			      add_name(text, inner.name ?: "")	      ?:
			      add_text(text, inner.name ? " = " : "") ?:
			      add_member(shown, &inner, depth + 1);
	}
	return err ?: add_text(text, *before == '{' ? "{…}" : "}");
}

static bool is_saved(const struct shown *shown)
{
	const struct parameter *parameter = shown->parameter;
	struct hole hole;

	for (u32 i = 0; !parameter->is_unused && i < parameter->pieces_len; i++)
		if (find_bits(shown, 8ULL * parameter->pieces[i].offset, 8, &hole))
			return true;
	return false;
}

static int add_value(struct shown *shown, enum value_role role, const char *name)
{
	const struct parameter *parameter = shown->parameter;
	char type[TYPE_NAME_SIZE], brief[SHORT_NAME_SIZE], cut[NAME_SHOWN_MAX];
	struct member whole = { .type = parameter->type };
	byte_vec *text = &shown->form->text;

	snprintf(cut, sizeof(cut), "%s", name);

	int err = values_begin(text, role, cut,
			       name_shorten(datatype_spell(&parameter->type, type), brief));

	if (err || whole.type.kind == TYPE_VOID)
		return err;
	if (!is_saved(shown))
		return add_text(text, VALUE_UNKNOWN);
	if (parameter->is_indirect)
		whole.type = (struct datatype){ TYPE_POINTER, parameter->pieces->size };
	/* As in gdb, the value is at that address. */
	return add_text(text, parameter->is_indirect || whole.type.is_reference ? "@" : "") ?:
		       add_member(shown, &whole, 0);
}

int form_of_parameters(struct form *form, const struct prototype *prototype,
		       const struct arg args[MAX_ARGS])
{
	int err = 0;

	for (u32 i = 0; !err && i < prototype->len; i++)
		err = add_value(&(struct shown){ form, &prototype->parameters[i], args },
				VALUE_PARAMETER, prototype->parameters[i].name ?: "") ?:
			      vec_push(&form->text, '\0');
	return err;
}

int form_of_result(struct form *form, const struct prototype *prototype)
{
	const struct datatype *type = &prototype->result.type;
	struct shown shown = { form, &prototype->result, NULL,
			       prototype->of_kernel &&
				       (type->is_signed || type->kind == TYPE_POINTER) &&
				       type->kind != TYPE_ENUM };

	return add_value(&shown, VALUE_RESULT, "retval")			       ?:
		       add_text(&form->text, prototype->has_more_results ? ", …" : "") ?:
		       vec_push(&form->text, '\0');
}

static const char *error_name(u64 number)
{
	/* These never reach a program, so the C library does not know them: linux/errno.h. */
	static const char *const internal[] = {
		"ERESTARTSYS",
		"ERESTARTNOINTR",
		"ERESTARTNOHAND",
		"ENOIOCTLCMD",
		"ERESTART_RESTARTBLOCK",
		"EPROBE_DEFER",
		"EOPENSTALE",
		"ENOPARAM",
		NULL,
		"EBADHANDLE",
		"ENOTSYNC",
		"EBADCOOKIE",
		"ENOTSUPP",
		"ETOOSMALL",
		"ESERVERFAULT",
		"EBADTYPE",
		"EJUKEBOX",
		"EIOCBQUEUED",
	};

	if (!number || number > KERNEL_ERRNO_MAX)
		return NULL;
	return number - 512 < ARRAY_SIZE(internal) ? internal[number - 512] :
						     strerrorname_np(number);
}

/* With as many digits as give the same number again. */
static void print_float(char *text, u64 bits, bool is_double)
{
	union {
		u64 bits;
		float single;
		double whole;
	} number = { bits };

	for (int digits = is_double ? 15 : 6; digits <= (is_double ? 17 : 9); digits++) {
		snprintf(text, NUMBER_TEXT_SIZE, "%.*g", digits,
			 is_double ? number.whole : number.single);
		if (is_double ? strtod(text, NULL) == number.whole :
				strtof(text, NULL) == number.single)
			return;
	}
}

static const char *name_of(const struct form *form, const struct hole *hole, s64 number)
{
	if (hole->kind == TYPE_BOOL && (u64)number <= 1)
		return number ? "true" : "false";
	for (u32 i = hole->first_number; i < hole->first_number + hole->numbers_len; i++)
		if (form->numbers.at[i].value == number)
			return (const char *)form->names.at + form->numbers.at[i].name_at;
	return NULL;
}

static const char *print_hole(const struct form *form, const struct hole *hole, const u64 *words,
			      char text[NUMBER_TEXT_SIZE])
{
	u32 spare_bits = 64 - hole->bits;
	u64 top = (hole->word == NO_WORD ? hole->constant : words[hole->word]) >>
		  hole->shift << spare_bits;
	s64 number = hole->is_signed ? (s64)top >> spare_bits : (s64)(top >> spare_bits);
	const char *error = hole->may_be_error ? error_name(-(u64)number) : NULL;

	if (error)
		snprintf(text, NUMBER_TEXT_SIZE, "%" PRId64 " (%s)", number, error);
	else if (hole->kind == TYPE_POINTER)
		snprintf(text, NUMBER_TEXT_SIZE, "0x%" PRIx64, number);
	else if (hole->kind == TYPE_FLOAT)
		print_float(text, number, hole->bits == 64);
	else if (hole->kind == TYPE_CHAR && number >= ' ' && number <= '~')
		snprintf(text, NUMBER_TEXT_SIZE, "%d '%c'", (int)number, (int)number);
	else
		snprintf(text, NUMBER_TEXT_SIZE, hole->is_signed ? "%" PRId64 : "%" PRIu64, number);
	return name_of(form, hole, number) ?: text;
}

int form_fill(const struct form *form, const u64 *words, byte_vec *to)
{
	char text[NUMBER_TEXT_SIZE];
	size_t done = 0;

	vec_for_each(hole, &form->holes) {
		if ((hole->at > done && vec_append(to, form->text.at + done, hole->at - done)) ||
		    add_text(to, words ? print_hole(form, hole, words, text) : VALUE_UNKNOWN))
			return -ENOMEM;
		done = hole->at;
	}
	return done < form->text.len ? vec_append(to, form->text.at + done, form->text.len - done) :
				       0;
}

#define VECS_EQUAL(a, b) \
	((a).len == (b).len && (!(a).len || !memcmp((a).at, (b).at, (a).len * sizeof(*(a).at))))

bool form_equals(const struct form *a, const struct form *b)
{
	return VECS_EQUAL(a->text, b->text) && VECS_EQUAL(a->names, b->names) &&
	       VECS_EQUAL(a->holes, b->holes) && VECS_EQUAL(a->numbers, b->numbers);
}

void form_fini(struct form *form)
{
	vec_fini(&form->text);
	vec_fini(&form->names);
	vec_fini(&form->holes);
	vec_fini(&form->numbers);
}
