#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Recording on a machine that has no Intel PT.

bats_require_minimum_version 1.5.0

setup() {
	[[ ! -e /sys/bus/event_source/devices/intel_pt ]] || skip "this machine has Intel PT"
	cd "$BATS_TEST_TMPDIR" || return
}

@test "without PT, an option that asks for it is an error, which points to the lab" {
	for option in --tracer=pt --gate=always --aux-size=4M; do
		run -1 --separate-stderr "$PTSNAP_BUILD/ptsnap" "$option" --trigger=f -- \
			"$PTSNAP_BUILD/tests/workloads/rounds"
		# shellcheck disable=SC2154
		[[ ${stderr_lines[0]} == *'Intel P'* && $stderr == *ptsnap-lab* ]]
		[[ ! $output && ! -e ptsnap.data && ${#stderr_lines[@]} -le 2 ]]
	done
}
