// SPDX-License-Identifier: GPL-2.0-only
/* The shape of a stack frame, from the call frame information. */
#include <dwarf.h>

#include "symbols/elf.h"
#include "symbols/unwind.h"

#define DWARF_RBP 6
#define DWARF_RSP 7

struct frame_rules {
	Dwarf_CFI *cfi; /* or NULL */
	struct go_table go; /* or zeros */
	struct table known; /* by address: an element of `kinds` */
};

static const enum frame_kind kinds[] = { FRAME_UNKNOWN, FRAME_EMPTY, FRAME_POINTER, FRAME_OTHER };

static struct frame_rules *frame_rules_new(const struct image *image)
{
	struct frame_rules *rules = calloc(1, sizeof(*rules));
	if (!rules)
		return NULL;

	rules->cfi = dwarf_getcfi_elf(image->elf);
	elf_go_table(image, &rules->go);
	return rules;
}

void frame_rules_free(struct frame_rules *rules)
{
	if (!rules)
		return;
	dwarf_cfi_end(rules->cfi);
	table_fini(&rules->known);
	free(rules);
}

static enum frame_kind classify(const struct image *image, u64 vaddr)
{
	AUTO(free) Dwarf_Frame *frame = NULL;
	Dwarf_Op *cfa;
	size_t len;

	/* Go has no .eh_frame, and a frame pointer in every function that calls another. */
	if (!image->rules->cfi || dwarf_cfi_addrframe(image->rules->cfi, vaddr, &frame))
		return image_has_go(image) ? FRAME_POINTER : FRAME_UNKNOWN;
	if (dwarf_frame_cfa(frame, &cfa, &len) || len != 1 || cfa->atom != DW_OP_bregx)
		return FRAME_OTHER;
	if (cfa->number == DWARF_RBP && cfa->number2 == 16)
		return FRAME_POINTER;
	return cfa->number == DWARF_RSP && cfa->number2 == 8 ? FRAME_EMPTY : FRAME_OTHER;
}

enum frame_kind image_frame_kind(struct image *image, u64 vaddr)
{
	const enum frame_kind *kind = &kinds[FRAME_UNKNOWN];

	pthread_mutex_lock(&image->lock);
	if (!image->rules && image->machine == EM_X86_64)
		image->rules = frame_rules_new(image);
	if (image->rules && !(kind = table_get(&image->rules->known, vaddr))) {
		kind = &kinds[classify(image, vaddr)];
		(void)table_put(&image->rules->known, vaddr, (void *)kind);
	}
	pthread_mutex_unlock(&image->lock);
	return *kind;
}

/* NULL when out of memory. The caller holds the lock. */
static const struct frame_rules *rules_of(struct image *image)
{
	return image->rules = image->rules ?: frame_rules_new(image);
}

Dwarf_Frame *image_frame_rules(struct image *image, u64 vaddr)
{
	Dwarf_Frame *frame = NULL;

	pthread_mutex_lock(&image->lock);
	if (rules_of(image) && image->rules->cfi &&
	    dwarf_cfi_addrframe(image->rules->cfi, vaddr, &frame))
		frame = NULL;
	pthread_mutex_unlock(&image->lock);
	return frame;
}

bool image_go_frame(struct image *image, u64 vaddr, struct go_frame *out)
{
	pthread_mutex_lock(&image->lock);
	bool found = rules_of(image) && go_frame_at(&image->rules->go, vaddr, out);
	pthread_mutex_unlock(&image->lock);
	return found;
}
