#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Each gate gives the same windows, and the first two keep the CPU from tracing anything else.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034

load recorder

@test "8,000 whole windows through aux-action, which is chosen without the module" {
	lab_options=--no-module
	eight_thousand_windows
	same "$(stats .gate)" '"aux-action"'
}

@test "8,000 whole windows through the always gate, which is chosen on Linux 6.1" {
	lab_kernel=6.1
	eight_thousand_windows
	same "$(stats .gate)" '"always"'
}

@test "the emulator traces the windows' instructions and no others, unless the gate is always" {
	for gate in kfunc aux-action always; do
		scenario $gate <<<'pt-emulator count ptsnap --gate=$1 --trigger=f --timeout=600s -- rounds -n50 2>summary'
		whole_windows 50
		# Each of the two probes of a window may be stepped through out of line.
		extra=$(($(grep -o 'traced[ =:]*[0-9]*' summary | tr -dc 0-9) - $(stats .instructions)))
		same "$gate $((extra <= 2 * 50))" "$gate $([[ $gate == always ]] && echo 0 || echo 1)"
	done
}
