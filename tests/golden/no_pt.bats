#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Recording on a machine that has no Intel PT.

bats_require_minimum_version 1.5.0

setup() {
	[[ ! -e /sys/bus/event_source/devices/intel_pt ]] || skip "this machine has Intel PT"
	cd "$BATS_TEST_TMPDIR" || return
}

@test "without PT, recording says so in one sentence and points to the lab" {
	run -1 --separate-stderr "$PTSNAP_BUILD/ptsnap" --trigger=f -- \
		"$PTSNAP_BUILD/tests/workloads/rounds"
	# shellcheck disable=SC2154
	[[ ${stderr_lines[0]} == *'Intel P'* && $stderr == *ptsnap-lab* && ${#stderr_lines[@]} -le 2 ]]
	[[ ! $output && ! -e ptsnap.data ]]
}
