#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Moments that are so short that only a real CPU takes enough samples to meet them.

load anywhere

@test "a sample in Go's scheduler brings no frames of another goroutine" {
	for _ in 1 2 3; do
		record --rate=20000 --trigger=main.handle -- goroutines
		ptsnap export --folded >paths.txt
		grep -q 'runtime\.mcall' paths.txt
		same "$(grep 'gap[^;]*;runtime\.morestack' paths.txt)" ''
		same "$(grep 'net/http\|main\.handle.*main\.handle' paths.txt)" ''
	done
}
