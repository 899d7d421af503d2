# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# The lines in a machine's log that make a run of the lab, or a test, fail.

lab_faults='pt-emulator: CPU|WARNING:|BUG:|Oops|Kernel panic|UBSAN:|unchecked MSR'
lab_faults+='|NMI received for unknown'
