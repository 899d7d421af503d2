// SPDX-License-Identifier: GPL-2.0-only
/* Takes the place of the commands that record, on machines other than x86-64. */
#include "base/diag.h"
#include "cli/commands.h"

int record_main(int argc, char **argv)
{
	diag("`%s` needs x86-64; on this machine ptsnap only reads traces", argv[0]);
	diag_hint(
		"record with `perf record -e cs_etm//u -- COMMAND`, and then use `ptsnap show perf.data`");
	return STATUS_ERROR;
}

int doctor_main(int argc, char **argv) __attribute__((alias("record_main")));
int list_main(int argc, char **argv) __attribute__((alias("record_main")));
int mark_main(int argc, char **argv) __attribute__((alias("record_main")));
