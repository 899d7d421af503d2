/* SPDX-License-Identifier: GPL-2.0-only */
/* What a window script lowers to: the rules that the BPF programs follow. */
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

#define MAX_SCRIPT_WINDOWS 4
#define MAX_WINDOWS 8 /* the rest are for the calls of requests */
#define MAX_REQUESTS 32768 /* that are open at once */
/* Beyond this, those that have outlasted their timeout are given up, to make room. */
#define CROWDED_REQUESTS (MAX_REQUESTS / 4 * 3)
#define MAX_HOOKS 256
#define MAX_OPS 4096
#define MAX_STACK 8 /* of an expression; it lies within BPF's own 512 bytes */
#define MAX_STRINGS 32
#define MAX_STRING 64 /* with its NUL */
#define MAX_GLOBALS 32
#define MAX_LOCALS 8
#define MAX_NOTES 4
#define NOTE_TEXT_MAX 256 /* a longer string is cut */
#define MAX_JUDGINGS 64
#define MAX_ARGS 6
#define MAX_CALLERS 8
#define MAX_THREADS 65536
#define MAX_SIGNAL_HOOKS 8

#define BREAKPOINT 0xcc /* what a uprobe puts in the code */

/* A program attaches to a tracepoint once, so its cookie lists hooks: each plus 1, lowest first. */
#define COOKIE_BITS 9
#define MAX_TRACEPOINT_HOOKS (64 / COOKIE_BITS)

/*
 * Code for a machine with a stack of 64-bit integers. A routine starts at an index above 0, only
 * jumps forward, and gives the value on top at OP_END. Index 0 stands for "no routine".
 */
enum op_code {
	OP_END,
	/* These push a value. */
	OP_CONST, /* imm */
	OP_ARG, /* argument `index`: of the opening probe in a routine that runs at the close */
	OP_REGISTER, /* the enum reg `index`; not known at a close */
	OP_FIELD, /* the `size` bytes at offset `index` of the tracepoint's record */
	OP_RETVAL,
	OP_HAS_RETVAL, /* at a close, 1 if the call returned, else 0: its retval is not known */
	OP_DURATION,
	OP_PID,
	OP_TID,
	OP_CPU,
	OP_GLOBAL, /* variable `index` */
	OP_LOCAL,
	OP_COMM_IS, /* whether comm equals strings[index] */
	OP_RECORD, /* the address of the tracepoint's record */
	/* These replace the value on top. */
	OP_LOAD, /* the `size` bytes at that address, in user space or the kernel; 0 on a fault */
	OP_CAST, /* its low `size` bytes */
	OP_STR_IS, /* whether the string at that address equals strings[index] */
	OP_NEG,
	OP_NOT,
	OP_INVERT,
	OP_SET_GLOBAL, /* stores it in variable `index`, and leaves it */
	OP_ADD_GLOBAL, /* adds it atomically, and leaves it */
	OP_SET_LOCAL,
	/* These pop a value, or none. */
	OP_POP,
	OP_JUMP_IF_ZERO, /* pops, and goes on at `index` */
	OP_JUMP,
	/*
	 * These replace the two values on top; with `immediate` set they replace one, and imm is
	 * the right operand. Division by 0 gives 0.
	 */
	OP_ADD,
	OP_SUB,
	OP_MUL,
	OP_DIV,
	OP_MOD,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_SHL,
	OP_SHR,
	OP_EQ,
	OP_NE,
	OP_LT,
	OP_LE,
	OP_GT,
	OP_GE,
};

/* The routine of a predicate or of `keep` gives 0, or one of these. */
#define MATCH_CERTAIN 1
#define MATCH_AMBIGUOUS 2 /* a value can be read in two ways, and only one of them matches */

struct op {
	__u8 code;
	__u8 size; /* 1, 2, 4 or 8. Unless 0, the result of any op is cut to it and extended */
	__u8 is_signed; /* for that extension, and for division, shifts and comparisons */
	__u8 immediate;
	__u32 index;
	__s64 imm;
};

/* The order of the kernel's struct pt_regs. */
enum reg {
	PT_R15,
	PT_R14,
	PT_R13,
	PT_R12,
	PT_BP,
	PT_BX,
	PT_R11,
	PT_R10,
	PT_R9,
	PT_R8,
	PT_AX,
	PT_CX,
	PT_DX,
	PT_SI,
	PT_DI,
	PT_ORIG_AX,
	PT_IP,
	PT_CS,
	PT_FLAGS,
	PT_SP,
	PT_REGS,
};

enum arg_kind { ARG_CONST, ARG_REG, ARG_MEMORY /* at reg + value */ };

struct arg {
	__u8 kind, reg, size, is_signed; /* a size of 0 means 8 */
	__s32 value;
};

/* What a hit costs: one trap, or two if the kernel single-steps the instruction. */
enum price { PRICE_NONE, PRICE_EMULATED, PRICE_STEPPED, PRICES };

enum site_kind {
	SITE_EXACT, /* the probe is at the place that its hook is about */
	SITE_AFTER_ENTRY, /* `distance` leads back to the entry */
	SITE_BEFORE_ENTRY, /* a branch: `distance` leads on to the entry */
	SITE_CALL, /* the same, and `result` is the return address, not yet on the stack */
	SITE_BEFORE_RETURN, /* `distance` leads to the next instruction on the way to the return */
	SITE_AFTER_RETURN,
};

/* How a uprobe works out what it would have seen at the entry or the return that it stands for. */
struct site {
	__u8 kind, price;
	__u8 condition; /* 0, or the opcode of a short jump: only if that would be taken */
	__u8 sharers; /* for HOOK_FINISH: how many hooks of ours the instruction has */
	__s32 distance; /* for HOOK_FINISH: the size of an instruction to skip, or 0 for a return */
	struct arg sp, result; /* unless it is SITE_EXACT */
};

/*
 * The key of a site. One event may fire at many, and a file lies elsewhere in each process, but
 * always at the start of a page. A cookie has the hook in its low half and the event in the high.
 */
#define SITE_KEY(cookie, address) ((cookie) >> 32 << 32 | (address) % 4096)
#define MAX_SITES (1 << 17)

enum hook_role {
	HOOK_ACTION, /* only runs its routine */
	HOOK_OPEN, /* an `open` or an `at` clause */
	HOOK_CLOSE, /* a `close PROBE` clause */
	HOOK_JOIN,
	/* These end any window that has `close return` and whose frame they leave. */
	HOOK_RETURN, /* on a return instruction, or just before */
	HOOK_RETURNED, /* just after one: at a return address, or in a kretprobe */
	HOOK_CATCH, /* on __cxa_begin_catch and its like */
	HOOK_LONGJMP, /* on glibc's longjmp */
	/* These take windows along with their goroutine or fiber. */
	HOOK_PARK, /* the thread leaves one; a fiber is then known by its stack pointer */
	HOOK_RESUME, /* it resumes the fiber at the stack pointer plus arg0, or goroutine arg0 */
	HOOK_READY, /* it lets a goroutine that was waiting run again */
	HOOK_FINISH, /* does what the instruction would, and so spares the kernel its second trap */
	HOOK_WATCH, /* tells of a call inside a window, and changes nothing; see `moment` */
};

#define HOOK_GO 1 /* stacks move: a frame is known by its goroutine and its depth */
#define HOOK_LOOPS 2 /* the function jumps back to the site, which is then no new call */
#define HOOK_32BIT 4
#define HOOK_GUESSED 8 /* a guess at where a call that leaves by an indirect jump ends */
#define HOOK_ADDS_CALL 16 /* it is on a function's entry, and the call is part of a request */

/* The `args` of the hooks in Go's scheduler. Without GO_ARG_ID_OFF, goroutines have no wakers. */
enum go_arg {
	GO_ARG_GOROUTINE,
	GO_ARG_ID_OFF, /* of `goid` in struct g */
	GO_ARG_CURRENT_OFF, /* of `curg` in struct m */
	GO_ARG_GROWER, /* address and size of newstack(), which resumes a goroutine that grew */
	GO_ARG_GROWER_SIZE,
};

/* What one attached probe does. */
struct hook {
	__u8 role, window, flags;
	union {
		__u8 signal; /* for a signal probe, its number */
		/* Of a HOOK_WATCH: HOOK_OPEN at a call's start, else its end's role. */
		__u8 moment;
	};
	__u32 judging; /* of the window that it opens, if that window's rule has none */
	__u32 routine; /* the predicate, and for HOOK_ACTION the statements after it */
	__u32 key; /* the routine that says which request is meant, or 0 */
	struct arg args[MAX_ARGS];
};

enum note_kind {
	NOTE_IS_SIGNED,
	NOTE_IS_UNSIGNED,
	NOTE_IS_AMBIGUOUS, /* a register that may be either; see `size` */
	NOTE_IS_STRING /* at that address */,
	NOTE_IS_COMM
};

struct note_rule {
	__u32 routine;
	__u32 length; /* of a string: a routine that gives the most bytes that it has, or 0 */
	__u32 offset; /* among the notes of a mark */
	__u8 kind;
	__u8 at_close; /* it needs retval or duration; the others are taken at the opening */
	__u8 uses_retval; /* so it is not known unless the call returned */
	/* The bytes of a NOTE_IS_AMBIGUOUS. With 0 it is a long, unless its upper half is 0. */
	__u8 size;
};

/* What a window computes. With types, that depends on its function. The first judging is empty. */
struct judging {
	__u32 keep; /* a routine that runs at the close */
	struct note_rule notes[MAX_NOTES];
};

/* A note that is a string. The others are one word. */
struct mark_text {
	__u8 state;
	char text[NOTE_TEXT_MAX + 7]; /* longer than NOTE_TEXT_MAX if the string was cut */
};

enum text_state { TEXT_READ, TEXT_NULL, TEXT_UNREADABLE };

#define WHOLE_SHARE 1000000

struct window_rule {
	__u64 timeout_ns; /* `for`, `after` or `timeout`; only a look-back window may have 0 */
	__u64 before_ns; /* not 0 for a look-back window */
	__u64 count, skip, every; /* 0: not given; `every` takes the first of each N */
	__u32 slowest, typical; /* how many of those to hold, or 0 */
	__u32 percentile; /* that a duration must reach, in parts of WHOLE_SHARE; or 0 */
	__u32 judging; /* or 0, if its opening hooks have theirs */
	__u32 notes_size; /* in its marks */
	__u8 has_keep;
	__u8 closes_on_return; /* with before_ns: it looks back from the end of the call */
	__u8 has_close; /* so timeout_ns is a limit, and not the window's planned length */
	__u8 awaits_end; /* it needs `duration` or `retval`, so timeout_ns stops only its trace */
	__u8 leaves_indirectly; /* its function may leave by an indirect jump */
	__u8 notes_len;
	/*
	 * A request is a window of a made-up thread, with no trace. Each of its calls is a window
	 * of the thread that makes it. One call may be inside another, so they have several rules.
	 */
	__u8 is_request, is_call;
	__u8 ends_with_call; /* of a request: it has `close return` */
	__u8 request; /* of a call: the index of its request's rule */
	__u8 calls; /* of a request: a bit for each rule of its calls */
};

/* Whether its verdict depends on the durations of the others. */
#define RULE_IS_RANKED(rule) ((rule)->slowest || (rule)->typical || (rule)->percentile)
/* A call of a request has no latency of its own, and neither has a look-back from a moment. */
#define RULE_HAS_LATENCY(rule) \
	(!(rule)->is_call && (!(rule)->before_ns || (rule)->closes_on_return))

struct rules {
	__u32 windows_len, hooks_len, judgings_len, ops_len;
	__u32 has_requests;
	__u32 tracepoint_hooks; /* the most that one tracepoint has */
	struct window_rule windows[MAX_WINDOWS];
	struct hook hooks[MAX_HOOKS];
	struct judging judgings[MAX_JUDGINGS];
	struct op ops[MAX_OPS];
	char strings[MAX_STRINGS][MAX_STRING]; /* padded with zeros */
};
