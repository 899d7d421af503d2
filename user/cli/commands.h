/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The commands. Each takes its own arguments, with "ptsnap NAME" in argv[0] for argp's messages,
 * and returns the exit status. argp itself ends the process with STATUS_USAGE on bad usage.
 */
#pragma once

enum exit_status {
	STATUS_DONE,
	STATUS_ERROR,
	STATUS_USAGE, /* bad usage, or an error in a script */
	STATUS_NO_WINDOW,
	STATUS_PAST_LIMIT,
};

/* The exit status for 0 or -errno. Reports -ENOMEM, which no other layer does. */
int exit_status_of(int err);

int record_main(int argc, char **argv);
int mark_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int show_main(int argc, char **argv);
int stats_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int annotate_main(int argc, char **argv);
int browse_main(int argc, char **argv);
int compare_main(int argc, char **argv);
int export_main(int argc, char **argv);
int dump_main(int argc, char **argv);
int list_main(int argc, char **argv);
