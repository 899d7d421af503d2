/* SPDX-License-Identifier: GPL-2.0-only */
/* A script made concrete for one target: the rules for BPF, and where to attach each hook. */
#pragma once

#include <sys/stat.h>

#include "base/table.h"
#include "types/form.h"

struct script;

enum attach_kind {
	ATTACH_UPROBE,
	ATTACH_KPROBE,
	ATTACH_KRETPROBE,
	ATTACH_TRACEPOINT,
	ATTACH_KERNEL_ENTRIES, /* of many functions at once */
	ATTACH_KERNEL_RETURNS,
	ATTACH_SIGNAL,
	ATTACH_MANUAL,
};

struct uprobe_site {
	char *path; /* as this process can open it */
	u64 file_off;
	u64 semaphore_off; /* of a USDT probe, else 0 */
	struct site site;
	u64 inode; /* of the file that it was planned for, or 0 */
};

/* A file that has probes, as it was when they were planned. */
struct probed_file {
	char *path; /* by which it was found */
	struct stat status;
};

/* All the sites of an attachment share one hook and one kernel event, so none is listed twice. */
struct attachment {
	enum attach_kind kind;
	u32 hook;
	VEC(struct uprobe_site) sites;
	VEC(u64) vaddrs; /* of the functions, for ATTACH_KERNEL_ENTRIES and _RETURNS */
	char *name; /* the kernel function or its 0xADDRESS, or GROUP/NAME of the tracepoint */
	u64 cookie; /* of a tracepoint's first attachment: the hooks of them all. Else 0 */
};

struct window_plan {
	char *name;
	char note_names[MAX_NOTES][32];
	/* If its rule has leaves_indirectly, the hook for a plan_return_site(). */
	u32 returned_hook;
};

/* What the probes of one function are, and how many traps of each price a call takes. */
struct outline {
	char *name, *sites;
	u32 fewest[PRICES], most[PRICES];
};

struct call_forms {
	struct form parameters, result;
};

struct plan {
	struct rules rules;
	struct window_plan windows[MAX_SCRIPT_WINDOWS];
	VEC(struct attachment) attachments; /* in the order in which to attach them */
	VEC(struct probed_file) files;
	VEC(struct outline) outlines;
	struct form note_forms[MAX_JUDGINGS][MAX_NOTES];
	struct table forms; /* of struct call_forms, by plan_forms_key() */
	bool sees_wakers;
	bool needs_kernel; /* a window opens or closes on a kernel probe */
};

/* @inode is 0 for the kernel. @vaddr, in the file's own terms, is where a call is seen to begin. */
static inline u64 plan_forms_key(u64 inode, u64 vaddr)
{
	return hash_bytes(HASH_START, &inode, sizeof(inode)) + vaddr;
}

/* The script's window that rule @index is for. */
static inline const struct window_plan *plan_window_of(const struct plan *plan, u32 index)
{
	const struct window_rule *rule = &plan->rules.windows[index];

	return &plan->windows[rule->is_call ? rule->request : index];
}

/* Where bare function names are looked up. With no command and no pids, in the kernel. */
struct plan_target {
	char *const *command; /* not yet started */
	const pid_t *pids;
	size_t pids_len;
	int tracefs_fd; /* the root of tracefs, or -1 */
	bool can_finish; /* the kernel lets a uprobe's program write registers */
	bool wants_outlines;
	bool ignores_wakers;
};

/* Resolves @script's probes. Errors are reported; -EINVAL means that the script is at fault. */
int plan_new(const struct script *script, const struct plan_target *target, struct plan **out);
void plan_free(struct plan *plan);
DEFINE_AUTO(plan_free)

/* Moves @site, a return address, to where a uprobe is safe, or fails without a message. */
int plan_return_site(struct uprobe_site *site);
