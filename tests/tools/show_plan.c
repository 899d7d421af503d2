// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints where a script would attach, without attaching: show_plan SCRIPT [-p PID | COMMAND...]
 * A line holds the role, the kind and the place; a uprobe's is FILE ADDRESS FUNCTION+OFFSET.
 * A note of one value has its type, such as s32; ?32 has no known sign, and ? no known width.
 * `traps` gives the fewest and the most of a call, as EMULATED+STEPPED.
 * With $CAN_FINISH, the kernel is taken to let programs write registers. $TRACEFS names the folder
 * that stands for tracefs.
 */
#include <fcntl.h>
#include <stdio.h>

#include "probe/plan.h"
#include "script/script.h"
#include "symbols/image.h"

static void print_hook(const struct hook *hook, enum attach_kind kind)
{
	static const char *const roles[] = { "action",	 "open",   "close",   "join", "return",
					     "returned", "catch",  "longjmp", "park", "resume",
					     "ready",	 "finish", "watch" };
	static const char *const kinds[] = { "uprobe",	"kprobe",  "kretprobe", "tracepoint",
					     "entries", "returns", "signal",	"manual" };

	printf("%s%s%s%s %s", roles[hook->role], hook->flags & HOOK_GO ? ",go" : "",
	       hook->flags & HOOK_LOOPS ? ",loops" : "", hook->flags & HOOK_32BIT ? ",32" : "",
	       kinds[kind]);
}

static void print_site(const struct uprobe_site *site)
{
	static struct image *image; /* of the last site */
	struct symbol function = { .name = "" };
	u64 vaddr = 0;

	if (image && strcmp(image_path(image), site->path) != 0)
		image_free(TAKE(image));
	if ((image || !image_open(site->path, NULL, &image)) &&
	    image_offset_to_vaddr(image, site->file_off, &vaddr))
		image_find_symbol(image, vaddr, &function);
	printf(" %s %" PRIx64 " %s+%" PRIu64 "%s\n", site->path, vaddr, function.name,
	       vaddr - function.vaddr, site->semaphore_off ? " semaphore" : "");
}

static void print_notes(const struct plan *plan, u32 window)
{
	const struct window_rule *rule = &plan->rules.windows[window];
	const struct note_rule *notes = plan->rules.judgings[rule->judging].notes;

	for (u32 i = 0; rule->judging && i < rule->notes_len; i++) {
		const struct op *read = &plan->rules.ops[notes[i].routine];
		const char *sign = notes[i].kind == NOTE_IS_AMBIGUOUS ? "?" :
				   read->is_signed		      ? "s" :
									"u";

		if (read[1].code == OP_END)
			printf("note %s %s%.0d\n", plan->windows[window].note_names[i], sign,
			       8 * read->size);
	}
}

static void print_plan(const struct plan *plan)
{
	vec_for_each(attachment, &plan->attachments) {
		const struct hook *hook = &plan->rules.hooks[attachment->hook];

		vec_for_each(site, &attachment->sites) {
			print_hook(hook, attachment->kind);
			print_site(site);
		}
		if (attachment->kind == ATTACH_UPROBE)
			continue;
		print_hook(hook, attachment->kind);
		if (attachment->name)
			printf(" %s\n", attachment->name);
		else
			printf(" %u\n", hook->signal);
	}
	for (u32 i = 0; i < plan->rules.windows_len; i++) {
		if (plan->rules.windows[i].leaves_indirectly)
			printf("indirect %s\n", plan_window_of(plan, i)->name);
		print_notes(plan, i);
	}
	vec_for_each(outline, &plan->outlines)
		printf("traps %u+%u %u+%u %s %s\n", outline->fewest[PRICE_EMULATED],
		       outline->fewest[PRICE_STEPPED], outline->most[PRICE_EMULATED],
		       outline->most[PRICE_STEPPED], outline->name, outline->sites);
	if (plan->needs_kernel)
		puts("kernel");
}

int main(int argc, char **argv)
{
	AUTO(script_free) struct script *script = NULL;
	AUTO(plan_free) struct plan *plan = NULL;
	struct plan_target target = { .tracefs_fd = open(getenv("TRACEFS") ?: "", O_DIRECTORY) };
	pid_t pid;

	target.can_finish = getenv("CAN_FINISH");
	target.wants_outlines = true;
	if (argc < 2)
		return 1;
	if (argc == 4 && !strcmp(argv[2], "-p")) {
		pid = atoi(argv[3]);
		target.pids = &pid;
		target.pids_len = 1;
	} else if (argc > 2) {
		target.command = argv + 2;
	}

	int err = script_parse("-e", argv[1], strlen(argv[1]), &script) ?:
			  plan_new(script, &target, &plan);
	if (err)
		return err == -EINVAL ? 2 : 1;

	print_plan(plan);
	return 0;
}
