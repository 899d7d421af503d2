#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The module under abuse. A kernel warning fails any of these tests.

load recorder

@test "the kfuncs refuse wrong maps, wrong events and unsafe moments" {
	same "$(scenario <<<misuse)" "$(
		cat <<-'END'
			another kind of map: EINVAL EINVAL
			no event: ENOENT ENOENT
			a software event: EOPNOTSUPP EOPNOTSUPP
			another CPU's event: EINVAL EINVAL
			a task's event: EINVAL EINVAL
			a disabled event: ENODEV ENODEV
			a good event: 0 0
			in an NMI: EBUSY EBUSY
			inside the kfunc: EBUSY EBUSY
			inside the perf core: EBUSY EBUSY
			a good event again: 0 0
			an unmapped ring: 0 ENOSPC
		END
	)"
}

@test "the module cannot be removed during a capture, and can be reloaded after one" {
	scenario <<-'END'
		start_target rounds -w -n20
		start_recorder --trigger=f --timeout=600s -o first.data -p "$target"
		exits_with 1 rmmod ptsnap
		round
		stop_recorder
		eventually module_is_unused
		rmmod ptsnap
		insmod "$PTSNAP_LAB_MODULE"
		start_recorder --trigger=f --timeout=600s --gate=kfunc -p "$target"
		round
		stop_recorder
	END
	whole_windows 20 first.data
	whole_windows 20
}

@test "kill -9 inside a window leaves the target right, and no probe or event" {
	scenario <<-'END'
		start_target rounds -w -b -n20
		start_recorder --trigger=f --timeout=600s -p "$target"
		tell
		hear inside
		exits_with 1 target_is_unpatched
		kill_recorder
		round
		nothing_is_left
		target_is_unpatched
		finish_target '20 calls'

		# Only one event can hold a CPU's PT, so this would fail beside a forgotten one.
		# Another user's uprobe, which must stay, makes ptsnap remove its own one by one.
		echo "p:other/probe $(command -v sorter):0" >>/sys/kernel/tracing/uprobe_events
		ptsnap --trigger=f --timeout=600s -o after.data -- rounds -n5 2>summary
		echo -:other/probe >>/sys/kernel/tracing/uprobe_events
		no_trace_events
	END
	whole_windows 5 after.data
}

@test "a CPU goes offline and comes back during a capture" {
	scenario <<-'END'
		online=/sys/devices/system/cpu/cpu1/online
		defer "echo 1 >$online"
		start_target taskset 2 rounds -w -b -n20
		start_recorder --trigger=f --timeout=600s -p "$target"
		tell
		hear inside
		echo 0 >"$online"
		round
		echo 1 >"$online"
		taskset -p 2 "$target"
		tell
		hear inside
		round
		stop_recorder
		finish_target '40 calls'
	END
	counts_add_up
	same "$(stats .windows.opened)" 40
	# The windows on the CPU that stayed are whole, and none of the others is wrong in silence.
	# shellcheck disable=SC2016
	same "$(windows '.[0].tid as $first | map(select(.tid == $first and .args[0] != "0x0") |
		[.gaps, called("leaf")]) | [length, unique[]]')" '[19,[0,10]]'
	damage_is_marked
}

@test "another perf user reschedules the CPUs' events while a window is open" {
	scenario <<-'END'
		start_target rounds -w -b -n20
		start_recorder --trigger=f --timeout=600s -p "$target"
		tell
		hear inside
		perf stat -a -e cpu-clock:D,cs -o /dev/null -- rounds -n3
		exits_with 255 perf record --no-bpf-event -a -e intel_pt//u -o /dev/shm/second -- true 2>/dev/null
		round
		stop_recorder
	END
	whole_windows 20
}

@test "a kprobe trigger inside the scheduler gives windows" {
	record --trigger=kprobe:schedule --count=10 -- rounds -t4 -n500 -m
	same "$(windows 'map(.calls[0].name) | [length, unique[]]')" '[10,"schedule"]'
	counts_add_up
}

@test "a kprobe trigger inside the PT driver or perf's AUX code is refused" {
	scenario <<-'END'
		for function in pt_event_start perf_aux_output_begin; do
			exits_with 2 ptsnap --trigger=kprobe:$function -- rounds -n1 2>errors
			grep -q $function errors
		done
	END
}
