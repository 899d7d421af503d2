#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Trace that cannot be kept is counted and marked, and capture goes on.

load recorder

# starved_round 'WORKLOAD OPTIONS' RECORDER_OPTION...: a round while the recorder is stopped, and
# another once it has caught up.
starved_round() {
	scenario "$@" <<-'END'
		caught_up() { [[ $(ptsnap show --json --window=1 2>/dev/null) ]]; }
		start_target taskset 1 rounds -w $1
		start_recorder --trigger=f --timeout=600s "${@:2}" -p "$target"
		freeze_recorder
		round
		thaw_recorder
		eventually caught_up
		round
		stop_recorder
		finish_target >output
	END
	same "$(windows 'map(select(.gaps == 0).tid) | unique | length')" 2
	same "$(stats .windows.opened) calls" "$(<output)"
	counts_add_up
	damage_is_marked
}

@test "a tiny ring fills while the reader is stopped, and capture resumes by itself" {
	starved_round '-n100 -j200' --aux-size=16K
	same "$(stats '.windows.lost + .gaps > 0')" true
}

@test "a window that fills the ring to its last byte is kept with a gap" {
	scenario <<-'END'
		start_target rounds -w -n1 -j20000
		start_recorder --trigger=f --timeout=600s --aux-size=16K -p "$target"
		freeze_recorder
		round
		thaw_recorder
		stop_recorder
	END
	same "$(windows 'map([.gaps > 0, called("leaf")])')" '[[true,5]]'
}

@test "a window that never closes ends at the default timeout" {
	scenario <<-'END'
		start_target rounds -w -b -n1
		start_recorder --trigger=f --count=1 -p "$target"
		tell
		hear inside
		wait "$recorder"
		round
		finish_target '1 calls'
	END
	same "$(windows 'map(.end)')" '["timeout"]'
}

@test "marks are lost while the reader is stopped, and capture resumes by itself" {
	# The ring of marks is half the size of the trace's, and a window takes more of it.
	starved_round -n1500 --aux-size=1M
	same "$(stats '.windows.lost > 0')" true
	contains "$(<summary)" 'the kernel dropped'
}

@test "an overflow inside the CPU marks the windows that it hit, and no others" {
	guest pt-emulator set overflow=2000
	record --trigger=f -- rounds -n200 -j100
	same "$(stats '[.windows.kept, .gaps > 0]')" '[200,true]'
	same "$(windows 'map(select(.gaps == 0) | [called("leaf"), called("hop")]) | unique')" \
		'[[10,100]]'
}
