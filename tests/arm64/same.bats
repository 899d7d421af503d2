#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What is particular to the arm64 build.

bats_require_minimum_version 1.5.0

@test "each report of each capture is the same as on x86-64, with its names of system calls" {
	for file in "$BATS_TEST_DIRNAME"/../fixtures/*.data; do
		for report in show 'show --json' stats 'stats --json' diff 'export --folded -o -'; do
			# shellcheck disable=SC2086
			diff <("$PTSNAP_HOST_BUILD/ptsnap" $report "$file" 2>&1) <("$PTSNAP_BUILD/ptsnap" $report "$file" 2>&1)
		done
	done
	for file in "$BATS_TEST_DIRNAME"/../fixtures/orders-*.data; do
		"$PTSNAP_BUILD/ptsnap" show "$file" | grep -F '[off CPU: nanosleep]'
	done
}

@test "the commands that record say that they need x86-64" {
	for command in --trigger=f doctor list mark; do
		run -1 "$PTSNAP_BUILD/ptsnap" $command
		[[ $output == *'needs x86-64'*hint:* ]]
	done
}
