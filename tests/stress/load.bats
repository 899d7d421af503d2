#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The recorder against a target that never pauses: long, and different on each run.

load ../vm/recorder

# shellcheck disable=SC2034
guest_timeout=7200

# The trace of 5 ms is empty if the host stalls the guest for that long, so this is no quick test.
@test "--before=5ms of a SIGSEGV ends at the faulting instruction" {
	scenario <<<'ptsnap --at=signal:SIGSEGV --before=5ms -- look_back crash >address 2>summary'
	ends_at_the_fault
}

@test "every window of a Go function ends, on whichever thread its goroutine goes on" {
	record --trigger=main.handle -- growing_stacks >output
	same "$(<output)" "$("$PTSNAP_BUILD/tests/workloads/growing_stacks")"
	same "$(windows 'map(.end) | [length, unique[]]' --depth=1)" '[20,"return"]'
}

@test "no overflow goes unmarked, wherever in a window it falls" {
	guest pt-emulator set overflow=100
	record --trigger=f -- rounds -n3000 -j10
	same "$(windows 'map(select(.gaps == 0) | [called("leaf"), called("hop")]) | unique')" \
		'[[10,10]]'
}

@test "attaching 100 times to a function that is called without pause never hangs" {
	scenario <<-'END'
		start_target nice -n19 rounds -w -e -t2
		tell
		hear running
		for attach in {1..100}; do
			ptsnap --trigger=f --count=3 --timeout=600s -o "$attach.data" -p "$target" 2>summary
		done
		round
		finish_target
		nothing_is_left
	END
	for attach in {1..100}; do
		whole_windows 3 "$attach.data"
	done
}

# The delays run from before the first probe is attached to well into the capture.
killed_at_any_moment() {
	scenario "$1" <<-'END'
		start_target nice -n19 rounds -w -e -t2
		tell
		hear running
		start_ms=$((${EPOCHREALTIME/./} / 1000))
		ptsnap --gate="$1" --trigger=f --count=1 -p "$target" 2>summary
		run_ms=$((${EPOCHREALTIME/./} / 1000 - start_ms))
		for step in {1..20}; do
			ptsnap --gate="$1" --trigger=f -o /dev/shm/killed.data -p "$target" 2>summary 5>&- &
			recorder=$!
			sleep "$((run_ms * step / 15))e-3"
			kill_recorder
			nothing_is_left
			target_is_unpatched
			rm -f /dev/shm/killed.data*
		done
		round
		finish_target
	END
}

@test "kill -9 at any moment leaves nothing behind: kfunc" {
	killed_at_any_moment kfunc
}

@test "kill -9 at any moment leaves nothing behind: aux-action" {
	killed_at_any_moment aux-action
}

@test "kill -9 at any moment does not harm a command that ptsnap started" {
	scenario <<-'END'
		ptsnap --trigger=f -- rounds -w -e -t2 <"$pipes/in" >"$pipes/out" 2>summary &
		recorder=$!
		exec 5>"$pipes/in" 6<"$pipes/out"
		hear ready
		tell
		hear running
		kill_recorder
		nothing_is_left
		round
		exec 5>&-
		grep -q calls <&6
	END
}

@test "windows that wrap around the smallest ring at every offset are whole or marked" {
	record --trigger=f --aux-size=8K -- rounds -n20000
	same "$(stats .windows.opened)" 20000
	counts_add_up
	damage_is_marked
}
