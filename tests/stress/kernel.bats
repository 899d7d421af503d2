#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Races with the kernel. `make stress` runs these under lockdep and KASAN too.

load ../vm/recorder

@test "hotplug and other perf users, over and over, during a capture" {
	scenario <<-'END'
		online=/sys/devices/system/cpu/cpu1/online
		defer "echo 1 >$online"
		start_target rounds -w -e -t4
		start_recorder --trigger=f --every=20 --timeout=600s -p "$target"
		tell
		hear running
		for _ in {1..10}; do
			echo 0 >"$online"
			echo 1 >"$online"
			perf stat -a -e cpu-clock:D,cs -o /dev/null -- true
		done
		round
		stop_recorder
		finish_target
		nothing_is_left
	END
	same "$(stats '.windows.kept > 0')" true
	counts_add_up
	damage_is_marked
}

@test "kprobe triggers all over the scheduler and the perf core harm nothing" {
	scenario <<-'END'
		for function in enqueue_task_fair update_curr 'finish_task_switch*' sched_tick \
			event_sched_in ctx_sched_out ctx_resched perf_event_task_tick perf_output_begin; do
			status=0
			ptsnap --trigger="kprobe:$function" --count=50 -o "$function.data" -- \
				perf stat -a -e cpu-clock:D -o /dev/null -- rounds -t4 -n100 -m 2>summary ||
				status=$?
			# Refused, or never hit, is fine too.
			((status == 0 || status == 2 || status == 3))
		done
		nothing_is_left
	END
	[[ -e enqueue_task_fair.data ]]
	for file in *.data; do
		counts_add_up "$file"
	done
}
