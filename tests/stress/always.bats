#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The always gate gives the same windows as the kfunc.
# shellcheck disable=SC2034

load ../vm/recorder

lab_kernel=6.1

@test "8,000 whole windows through the always gate, on Linux 6.1" {
	eight_thousand_windows
	same "$(stats .gate)" '"always"'
}
