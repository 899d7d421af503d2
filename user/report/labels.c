// SPDX-License-Identifier: GPL-2.0-only
/* Names the nodes of trees. */
#include "report/labels.h"

#include <seccomp.h>
#include <stdio.h>

#include "space/pattern.h"

#define DESCRIPTION_SIZE 64

/* Intel SDM volume 3, "Exception and Interrupt Vectors". */
static const char *const exception_names[] = {
	[0] = "divide error",	 [1] = "debug trap",	   [2] = "NMI",
	[3] = "breakpoint",	 [6] = "invalid opcode",   [13] = "protection fault",
	[14] = "page fault",	 [17] = "alignment check", [18] = "machine check",
	[19] = "SIMD exception",
};

/* Writes "[KIND: NAME]", "[KIND: NUMBER]" or "[KIND]", as far as @number is known. */
static void describe_numbered(char *text, const char *kind, s32 number, const char *name)
{
	if (number < 0)
		snprintf(text, DESCRIPTION_SIZE, "[%s]", kind);
	else if (name)
		snprintf(text, DESCRIPTION_SIZE, "[%s: %s]", kind, name);
	else
		snprintf(text, DESCRIPTION_SIZE, "[%s: %d]", kind, number);
}

static const char *absence_name(s32 detail)
{
	static const char *const names[] = {
		[-IN_FAULT] = "page fault",
		[-IS_PARKED] = "parked",
		[-PARKED_ON_CHANNEL] = "channel",
		[-PARKED_ON_MUTEX] = "mutex",
		[-PARKED_ON_CONDITION] = "condition variable",
		[-PARKED_ON_SEMAPHORE] = "semaphore",
		[-PARKED_ON_NETWORK] = "network",
		[-PARKED_ASLEEP] = "sleep",
		[-PARKED_FOR_COLLECTOR] = "garbage collection",
	};

	return detail < 0 && (size_t)-detail < ARRAY_SIZE(names) ? names[-detail] : NULL;
}

static void describe(char *text, const struct node *node, s32 detail)
{
	/* Only captures have these numbers, so they are x86-64's, wherever they are read. */
	AUTO(free)
	char *syscall =
		detail < 0 ? NULL : seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, detail);

	switch (node->kind) {
	case NODE_INTERRUPT:
		describe_numbered(
			text, "interrupt", detail,
			(u32)detail < ARRAY_SIZE(exception_names) ? exception_names[detail] : NULL);
		break;
	case NODE_SYSCALL:
	case NODE_OFF_CPU:
		if (node->flags & NODE_PREEMPTED)
			snprintf(text, DESCRIPTION_SIZE, "[off CPU: preempted]");
		else if (absence_name(detail))
			snprintf(text, DESCRIPTION_SIZE, "[off CPU: %s]", absence_name(detail));
		else
			describe_numbered(text, node->kind == NODE_SYSCALL ? "syscall" : "off CPU",
					  detail, syscall);
		break;
	case NODE_GAP:
		snprintf(text, DESCRIPTION_SIZE, "[gap: %s]", gap_cause_name(detail));
		break;
	case NODE_EVENT:
		snprintf(text, DESCRIPTION_SIZE, "[%s]", event_type_name(detail));
		break;
	default:
		snprintf(text, DESCRIPTION_SIZE, "[%s]", node_kind_name(node->kind));
	}
}

static struct label *label_new(struct labels *labels, enum node_kind kind, const char *name)
{
	SCOPED(byte_vec_fini) byte_vec text = { 0 };
	char brief[SHORT_NAME_SIZE];

	if (append_escaped(&text, labels->shortens ? name_shorten(name, brief) : name,
			   labels->escaping) ||
	    vec_push(&text, '\0'))
		return NULL;

	struct label *label = calloc(1, sizeof(*label) + text.len + LABEL_PADDING);
	if (!label)
		return NULL;

	*label = (struct label){ .id = ++labels->len, .len = text.len - 1, .kind = kind };
	memcpy(label->text, text.at, text.len);
	return label;
}

/* The hash alone is the key: a collision in 64 bits is too unlikely to matter. */
static struct label *label_named(struct labels *labels, const char *name, bool is_inlined)
{
	u64 key = hash_bytes(HASH_START, name, strlen(name)) + is_inlined;
	struct label *label = table_get(&labels->by_name, key);

	if (label)
		return label;
	label = label_new(labels, NODE_CALL, name);
	if (label && table_put(&labels->by_name, key, label))
		free(TAKE(label));
	if (label)
		label->is_shared = true;
	return label;
}

const struct label *labels_add_function(struct labels *labels, const struct function *function)
{
	while (labels->by_function.len <= function->id)
		if (vec_push(&labels->by_function, NULL))
			return NULL;

	AUTO(free) char *name = strdup(function->name);
	if (!name)
		return NULL;

	bool is_shared = (labels->merges_tiers && name_drop_tier(name)) || labels->merges_names;
	struct label *label = is_shared ? label_named(labels, name, function->is_inlined) :
					  label_new(labels, NODE_CALL, name);

	if (label)
		label->is_inlined = function->is_inlined;
	return labels->by_function.at[function->id] = label;
}

const struct label *label_of_other(struct labels *labels, const struct tree *tree,
				   const struct node *node)
{
	s32 detail = node->kind == NODE_EVENT ? tree->events[node->event].detail : node->detail;
	bool preempted = node->flags & NODE_PREEMPTED;
	u64 key = (u64)node->kind << 40 | (u64)preempted << 32 | (preempted ? 0 : (u32)detail);
	struct label *label = table_get(&labels->by_detail, key);
	char text[DESCRIPTION_SIZE];

	if (label)
		return label;
	describe(text, node, detail);
	label = label_new(labels, node->kind, text);
	if (label && table_put(&labels->by_detail, key, label))
		free(TAKE(label));
	return label;
}

void labels_next_trace(struct labels *labels)
{
	labels->by_function.len = 0;
}

void labels_fini(struct labels *labels)
{
	vec_for_each(label, &labels->by_function)
		if (*label && !(*label)->is_shared)
			free(*label);
	table_fini_owned(&labels->by_name);
	vec_fini(&labels->by_function);
	table_fini_owned(&labels->by_detail);
}

const char *node_kind_name(enum node_kind kind)
{
	static const char *const names[] = {
		[NODE_CALL] = "call",	    [NODE_INTERRUPT] = "interrupt",
		[NODE_SIGNAL] = "signal",   [NODE_SYSCALL] = "syscall",
		[NODE_OFF_CPU] = "off_cpu", [NODE_GAP] = "gap",
		[NODE_EVENT] = "event",	    [NODE_QUEUED] = "queued",
		[NODE_PROBE] = "probe",	    [NODE_PLACE] = "place",
	};

	return names[kind];
}

const char *window_end_name(enum window_end end)
{
	static const char *const names[] = {
		[END_RETURN] = "return",   [END_PROBE] = "probe", [END_UNWOUND] = "unwound",
		[END_TIMEOUT] = "timeout", [END_EXIT] = "exit",	  [END_DETACH] = "detach",
	};

	return end < ARRAY_SIZE(names) ? names[end] : names[END_DETACH];
}
