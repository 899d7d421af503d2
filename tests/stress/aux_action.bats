#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The aux-action gate gives the same windows as the kfunc.
# shellcheck disable=SC2034

load ../vm/recorder

lab_options=--no-module

@test "8,000 whole windows through aux-action, with no module" {
	eight_thousand_windows
	same "$(stats .gate)" '"aux-action"'
}
