// SPDX-License-Identifier: GPL-2.0-only
/* Attaches probes to return addresses while recording. */
#include "record/returns.h"

/* Windows that return anywhere else are closed at the function's next call, or by their timeout. */
#define RETURN_PROBES_MAX 64

int return_probes_add(struct return_probes *returns, struct traced_process *process, u64 time_ns,
		      u64 vaddr, u32 hook)
{
	const struct mapping *mapping = process_mapping_at(process, time_ns, vaddr);
	char path[PATH_MAX];

	if (!mapping || returns->seen.len >= RETURN_PROBES_MAX)
		return 0;

	struct uprobe_site site = { path, vaddr - mapping->vaddr + mapping->offset };
	u64 key = mapping->inode << 32 ^ site.file_off;

	if (table_get(&returns->seen, key))
		return 0;
	if (table_put(&returns->seen, key, returns))
		return -ENOMEM;

	if (!mapping_find_file(mapping, process->pid, path) ||
	    plan_return_site(path, &site.file_off))
		return 0;

	struct attachment attachment = { ATTACH_UPROBE, hook, { &site, 1, 1 } };
	int err = code_files_add_probe(returns->files, path, site.file_off);

	/* A refusal is reported, and recording goes on without the probe. */
	if (!err)
		probes_attach(returns->probes, &attachment);
	return err;
}

void return_probes_fini(struct return_probes *returns)
{
	table_fini(&returns->seen);
}
