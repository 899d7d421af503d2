#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The ways in which a recording names its target, runs beside it and ends.

load recorder

@test "a Go function that grows its stack and blocks runs unharmed, and every window ends" {
	record --trigger=main.handle -- growing_stacks pinned >"output"
	same "$(<output)" "$("$PTSNAP_BUILD/tests/workloads/growing_stacks")"
	same "$(stats '.windows | [.opened, .kept]')" '[20,20]'
	same "$(windows 'map(.end) | unique' --depth=1)" '["return"]'
}

@test "/bin/true, in which the trigger never fires, gives no window and status 3" {
	scenario <<<'exits_with 3 ptsnap --trigger=libc.so.6:qsort -- /bin/true 2>summary'
	contains "$(<summary)" 'status 0'
	contains "$(<summary)" ' 0 probe hits'
	contains "$(<summary)" 'never fired'
}

@test "an instant crash inside a window ends it, and the summary names the signal" {
	record --trigger=lead_up_to -- look_back crash
	same "$(windows 'map([.end, .gaps, called("earlier")])')" '[["exit",0,100]]'
	contains "$(<summary)" SEGV
}

@test "--count=5 gives exactly 5 of a function that 8 threads call without pause" {
	scenario <<-'END'
		start_target nice -n19 rounds -w -e -t8
		tell
		hear running
		ptsnap --trigger=f --count=5 --timeout=600s -p "$target" 2>summary
		round
		finish_target
	END
	same "$(stats '[.windows.kept, .gaps, calls("f"), calls("leaf")]')" '[5,0,5,50]'
}

@test "--live prints a window while the target still runs" {
	scenario <<-'END'
		mkfifo "$pipes/live"
		exec 8<>"$pipes/live"
		start_target rounds -w -n1
		start_recorder --trigger=f --timeout=600s --live --json -p "$target" >&8
		for _ in 1 2; do
			round
			read -r line <&8
			echo "$line" >>live
		done
		stop_recorder
	END
	same "$(jq -cs 'map([.window, .calls[0].name, (.calls[0].calls | length)])' live)" \
		'[[1,"f",10],[2,"f",10]]'
}

@test "a manual window holds what ran between ptsnap mark open and close" {
	scenario <<-'END'
		start_target rounds -w -n7
		start_recorder --open=manual --close=manual --timeout=600s -p "$target"
		round
		ptsnap mark open "$recorder"
		round
		ptsnap mark close "$recorder"
		round
		stop_recorder
	END
	same "$(stats '[calls("f"), calls("leaf"), calls("outside"), .gaps]')" '[7,70,7,0]'
}

@test "-a traces every process" {
	scenario <<-'END'
		start_recorder --trigger="$(command -v rounds):f" --timeout=600s -a
		rounds -n3
		rounds -n4
		stop_recorder
	END
	whole_windows 7
}

@test "--cgroup traces the processes of that cgroup alone" {
	scenario <<-'END'
		group=/sys/fs/cgroup/traced
		mkdir "$group"
		defer rmdir "$group"
		start_recorder --trigger="$(command -v rounds):f" --timeout=600s --cgroup="$group"
		rounds -n3
		(echo 0 >"$group/cgroup.procs" && exec rounds -n4)
		stop_recorder
	END
	whole_windows 4
}
