#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The kfunc gate on a kernel whose perf core does not know of pauses.

load recorder

# shellcheck disable=SC2034
lab_kernel=6.12

@test "8,000 whole windows on Linux 6.12" {
	eight_thousand_windows
	same "$(stats .gate)" '"kfunc"'
}

@test "forked workers are followed on Linux 6.12" {
	record --trigger=f -- rounds -p3 -t2 -n50
	whole_windows 300
}
