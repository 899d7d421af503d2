// SPDX-License-Identifier: GPL-2.0-only
/* Walks a stack, and chooses for each frame the best evidence of where its caller's is. */
#include "unwind/unwinder.h"

#include "perfdata/capture_format.h"
#include "unwind/cursor.h"

#define KNOWN_RULES 8191

enum rule_kind {
	RULE_CFI,
	RULE_GO,
	RULE_SIGNAL, /* the code to which a signal handler returns */
	RULE_FRAME_POINTER, /* no table describes it, but its function sets one up */
	RULE_OUTERMOST,
	RULE_UNKNOWN,
};

/* How to leave the frame of one instruction of a file. */
struct known_rule {
	const struct image *image;
	u64 vaddr;
	bool interrupted;
	enum rule_kind kind;
	Dwarf_Frame *cfi;
	struct go_frame go;
};

#define STARTS_WITH(bytes, size, code) \
	((size) >= sizeof(code) - 1 && !memcmp(bytes, code, sizeof(code) - 1))

#define PUSH_BP "\x55"
#define MOV_SP_TO_BP "\x48\x89\xe5"
#define MOV_SP_TO_BP_REVERSED "\x48\x8b\xec"
#define RT_SIGRETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05" /* mov $15, %rax; syscall */

static bool has_frame_pointer(const struct image *image, const struct symbol *function, u64 vaddr)
{
	static const char *const prologues[] = { PUSH_BP MOV_SP_TO_BP,
						 PUSH_BP MOV_SP_TO_BP_REVERSED,
						 PUSH_BP "\x89\xe5" };
	size_t size = 0, offset = vaddr - function->vaddr;
	const u8 *bytes = image_at(image, function->vaddr, &size);

	for (size_t i = 0; offset < size && i < ARRAY_SIZE(prologues); i++)
		if (memmem(bytes, offset, prologues[i], strlen(prologues[i])))
			return true;
	return false;
}

static enum rule_kind rule_without_table(struct image *image, u64 vaddr, bool interrupted)
{
	struct symbol function;

	/* No call leads here: makecontext() has made the start of a function a return address. */
	if (!image_find_symbol(image, vaddr, &function))
		return !interrupted && image_find_symbol(image, vaddr + 1, &function) ?
			       RULE_OUTERMOST :
			       RULE_UNKNOWN;
	if (!strcmp(function.name, "_start") || !strcmp(function.name, "_dl_start_user") ||
	    !strcmp(function.name, "__clone"))
		return RULE_OUTERMOST;
	return has_frame_pointer(image, &function, vaddr) ? RULE_FRAME_POINTER : RULE_UNKNOWN;
}

static const struct known_rule *rule_at(struct unwinder *unwinder, struct image *image, u64 vaddr,
					bool interrupted)
{
	struct known_rule *rule = &unwinder->rules[(vaddr ^ (uintptr_t)image) % KNOWN_RULES];
	size_t size = 0;

	if (rule->image == image && rule->vaddr == vaddr && rule->interrupted == interrupted)
		return rule;
	free(rule->cfi);
	*rule = (struct known_rule){ image, vaddr, interrupted };

	const u8 *next = image_at(image, vaddr + !interrupted, &size);

	if (STARTS_WITH(next, size, RT_SIGRETURN))
		rule->kind = RULE_SIGNAL;
	else if (image_go_frame(image, vaddr, &rule->go))
		rule->kind = RULE_GO;
	else if (!(rule->cfi = image_frame_rules(image, vaddr)))
		rule->kind = rule_without_table(image, vaddr, interrupted);
	return rule;
}

/* The frame pointer is the function's own, but in its first two instructions and at its last. */
static enum step_result step_frame_pointer(struct cursor *cursor, bool is_innermost)
{
	const u8 *code = cursor->record->code + CODE_BEFORE_IP;
	size_t size = is_innermost ? sizeof(cursor->record->code) - CODE_BEFORE_IP : 0;

	if (STARTS_WITH(code, size, PUSH_BP) || STARTS_WITH(code, size, "\xc3") ||
	    STARTS_WITH(code, size, "\xc2"))
		return cursor_step_bare(cursor, 0);
	if (STARTS_WITH(code, size, MOV_SP_TO_BP) || STARTS_WITH(code, size, MOV_SP_TO_BP_REVERSED))
		return cursor_step_bare(cursor, 1);
	if (cursor->regs[cursor->bp] < cursor->regs[cursor->sp])
		return STEP_FAILED;
	return cursor_step_frame_pointer(cursor);
}

static enum step_result step_in_file(struct cursor *cursor, const struct known_rule *rule,
				     bool is_innermost)
{
	enum step_result result;

	switch (rule->kind) {
	case RULE_CFI:
		return cursor_step_cfi(cursor, rule->cfi);
	case RULE_GO:
		return cursor_step_go(cursor, &rule->go);
	case RULE_SIGNAL:
		return cursor_step_signal(cursor);
	case RULE_OUTERMOST:
		return STEP_OUTERMOST;
	default:
		result = step_frame_pointer(cursor, is_innermost);
		return result != STEP_FAILED && rule->kind == RULE_UNKNOWN ? STEP_TO_ANCESTOR :
									     result;
	}
}

/* A file's code reaches generated code only through a pointer. */
static bool is_direct_call(struct code_at call)
{
	size_t size = 0;
	const u8 *bytes =
		call.file ? image_at(call.file->image, call.vaddr + 1 - CALL_SIZE, &size) : NULL;
	s32 offset;

	if (size < CALL_SIZE || *bytes != CALL_OPCODE)
		return false;
	memcpy(&offset, bytes + 1, sizeof(offset));
	return image_at(call.file->image, call.vaddr + 1 + offset, &size);
}

struct walk {
	struct unwinder *unwinder;
	struct traced_process *process;
	u64 time_ns;
	struct cursor cursor;
};

static u64 lookup_vaddr(const struct cursor *cursor)
{
	return cursor->regs[cursor->ip] - !cursor->interrupted;
}

static struct code_at locate(const struct walk *walk)
{
	return code_files_locate(walk->unwinder->files, walk->process, walk->time_ns,
				 lookup_vaddr(&walk->cursor));
}

static bool returns_from_signal(const struct walk *walk)
{
	struct code_at at = locate(walk);

	return at.file &&
	       rule_at(walk->unwinder, at.file->image, at.vaddr, false)->kind == RULE_SIGNAL;
}

static enum step_result step(struct walk *walk, struct code_at at)
{
	bool is_innermost = !walk->unwinder->frames.len;
	struct cursor *cursor = &walk->cursor;
	size_t *sure_len = &walk->unwinder->sure_len;

	if (!at.file) {
		enum step_result result = step_frame_pointer(cursor, is_innermost);

		return result != STEP_FAILED && is_direct_call(locate(walk)) ? STEP_TO_ANCESTOR :
									       result;
	}

	const struct known_rule *rule =
		rule_at(walk->unwinder, at.file->image, at.vaddr, cursor->interrupted);
	bool is_go_top = rule->kind == RULE_GO && rule->go.is_outermost;
	enum step_result result = step_in_file(cursor, rule, is_innermost);

	/* Go's signal handler counts itself as outermost too. */
	if (is_go_top && (result == STEP_FAILED || !returns_from_signal(walk))) {
		*sure_len = *sure_len ?: 1;
		return STEP_OUTERMOST;
	}
	if (rule->kind == RULE_GO && rule->go.switches_stack && !*sure_len)
		*sure_len = walk->unwinder->frames.len + 1;
	return result;
}

static int walk_stack(struct walk *walk)
{
	struct unwinder *unwinder = walk->unwinder;
	struct cursor *cursor = &walk->cursor;
	enum step_result result = STEP_TO_CALLER;

	unwinder->frames.len = unwinder->sure_len = 0;
	while (result >= STEP_TO_CALLER && unwinder->frames.len < UNWIND_FRAMES_MAX) {
		struct unwound_frame frame = { lookup_vaddr(cursor), cursor->regs[cursor->sp] };
		struct code_at at = locate(walk);

		/* An address outside all code is the program's data, and ends the walk. */
		result = at.mapping ? step(walk, at) : STEP_FAILED;
		if (!at.mapping)
			break;
		if (result == STEP_OUT_OF_SIGNAL)
			frame.vaddr = FRAME_SIGNAL;
		if (result == STEP_TO_CALLER)
			frame.return_at = cursor->return_at;
		if (vec_push(&unwinder->frames, frame) ||
		    (result == STEP_TO_ANCESTOR &&
		     vec_push(&unwinder->frames, (struct unwound_frame){ FRAME_MISSING, frame.sp,
									 cursor->return_at })))
			return -ENOMEM;
	}
	unwinder->sure_len = unwinder->sure_len ?: unwinder->frames.len;
	unwinder->complete = result == STEP_OUTERMOST;
	return 0;
}

size_t unwinder_depth_of(const struct unwinder *unwinder, u64 root)
{
	for (size_t i = 0; root && i < unwinder->frames.len; i++)
		if (unwinder->frames.at[i].return_at == root)
			return i + 1;
	return 0;
}

void unwinder_add_callers(const struct unwinder *unwinder, size_t first, struct callers *callers)
{
	for (size_t i = first; i < unwinder->frames.len && callers->len < MAX_CALLERS; i++) {
		u64 vaddr = unwinder->frames.at[i].vaddr;

		if (vaddr == FRAME_MISSING)
			break;
		if (vaddr != FRAME_SIGNAL)
			callers->at[callers->len++] = vaddr + 1;
	}
}

static bool went_well(const struct unwinder *unwinder, const struct stack_record *record)
{
	for (size_t i = 0; i < MAX_WINDOWS; i++)
		if (unwinder_depth_of(unwinder, record->roots[i]))
			return true;
	return unwinder->complete;
}

int unwind(struct unwinder *unwinder, const struct stack_record *record, u64 time_ns)
{
	struct walk walk = { unwinder, .time_ns = time_ns };

	if (!unwinder->rules)
		unwinder->rules = calloc(KNOWN_RULES, sizeof(*unwinder->rules));
	if (!unwinder->rules || processes_get(unwinder->processes, record->pid, &walk.process))
		return -ENOMEM;
	cursor_init(&walk.cursor, record);

	/* In a uprobe's trap, the instruction pointer is for a moment just past the breakpoint. */
	bool after_breakpoint = record->code[CODE_BEFORE_IP - 1] == BREAKPOINT;
	int err = walk_stack(&walk);

	if (err || !after_breakpoint || went_well(unwinder, record))
		return err;
	cursor_init(&walk.cursor, record);
	walk.cursor.regs[walk.cursor.ip]--;
	return walk_stack(&walk);
}

void unwinder_fini(struct unwinder *unwinder)
{
	for (size_t i = 0; unwinder->rules && i < KNOWN_RULES; i++)
		free(unwinder->rules[i].cfi);
	free(unwinder->rules);
	vec_fini(&unwinder->frames);
}
