#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Probes that cost too much rest. guard_6.1.bats is a link to this file, for a kernel with neither
# uprobe-multi nor events that follow threads.
# shellcheck disable=SC2016,SC2034

load recorder

lab_kernel=$(sed -n 's/.*guard_\(.*\)\.bats$/\1/p' <<<"$BATS_TEST_FILENAME")

# rest_and_return ARGUMENT...: a busy target loses its breakpoints, and gets them back, twice.
# TARGET among the arguments stands for its id, and ROUNDS for the path of its program.
rest_and_return() {
	scenario "$@" <<-'END'
		is_patched() { ! target_is_unpatched; }
		start_target rounds -w -e -t2
		set -- "${@//TARGET/$target}"
		start_guarded_recorder --timeout=600s "${@//ROUNDS/$(command -v rounds)}"
		cp /sys/kernel/tracing/uprobe_events .
		tell
		hear running
		eventually grep -q 'now rest in turns' summary
		for _ in 1 2; do
			eventually target_is_unpatched
			kill -STOP "$target"
			eventually is_patched
			kill -CONT "$target"
		done
		round
		stop_recorder
		finish_target >calls
		nothing_is_left
	END
	same "$(stats '[.watched_share > 0, .watched_share < 0.9, .windows.kept > 0]')" '[true,true,true]'
	(($(stats .probe_hits) < $(cut -d' ' -f1 calls)))
	contains "$(<summary)" '% of the time: the probes rested'
	contains "$(ptsnap stats 2>&1)" '% of the time; the probes rested'
}

@test "with -p, hot probes rest in turns, and every window is whole" {
	rest_and_return --trigger=f --aux-size=16M -p TARGET
	whole_windows "$(stats .windows.kept)"
	same "$(windows 'map(.end) | unique')" '["return"]'
}

@test "with -a too, where uprobe-multi needs no definitions in tracefs" {
	rest_and_return --tracer=samples --trigger=ROUNDS:f -a
	same "$(windows 'map(.end) | unique')" '["return"]'
	[[ $lab_kernel && -s uprobe_events || ! $lab_kernel && ! -s uprobe_events ]]
}

@test "an \`on\` block that is seldom hit does not rest, and its variables hold" {
	rest_and_return --tracer=samples -p TARGET -e 'on libc.so.6:pthread_create { $seen = 7 }
		window { open f; close return; note seen = $seen }'
	same "$(windows 'map(.notes.seen) | unique')" '["7"]'
}

@test "a rest waits for a call that is under way" {
	scenario <<-'END'
		start_target rounds -w -b -t2 -n20000
		start_guarded_recorder --trigger='f /arg1 == 0/' --timeout=600s --count=1 -p "$target"
		tell
		hear inside
		eventually grep -q 'now rest in turns' summary
		sleep 1
		round
		wait "$recorder"
	END
	same "$(windows 'map([.end, .gaps, called("leaf"), called("block")])')" '[["return",0,10,1]]'
}

@test "but not beyond its timeout, and then its window is counted as lost" {
	scenario <<-'END'
		start_target rounds -w -b -t2 -n20000
		start_guarded_recorder --tracer=samples --trigger='f /arg1 == 0/' --slower-than=1ms --timeout=2s -p "$target"
		tell
		hear inside
		eventually grep -q 'outlasted its timeout' summary
		exits_with 3 stop_recorder
	END
	contains "$(<summary)" '1 opened, 0 kept, 0 discarded, 1 lost'
}

@test "a command's probes rest only if it is asked for, in the kernel too" {
	record --tracer=samples --trigger=f -- rounds -n3000
	same "$(stats '[.watched_share, .windows.kept, .probe_cost_ns > 0]')" '[1,3000,true]'
	record --tracer=samples --trigger=f --max-overhead=1% -- rounds -n30000
	same "$(stats '[.watched_share < 1, .windows.kept < 30000]')" '[true,true]'
	record --tracer=samples --trigger=k:ksys_write --max-overhead=0.5 -- \
		dd if=/dev/zero of=/dev/null bs=1 count=30000 status=none
	same "$(stats '[.watched_share < 1, .windows.kept < 30000]')" '[true,true]'
	same "$(windows 'map(.end) | unique')" '["return"]'
}
