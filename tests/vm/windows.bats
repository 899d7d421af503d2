#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Kernel, look-back and manual windows, Go, and the ways to name a target.

load recorder

@test "kernel windows of dd have no gaps, and none of our machinery" {
	record --kernel --trigger='kprobe:vfs_read /arg2 > 65536/' -- \
		dd if=/dev/zero of=/dev/null bs=128k count=5 status=none
	same "$(windows 'map([.end, .retval, .gaps, .calls[].name, called("read_zero")]) |
		[length, unique[]]')" '[5,["return","0x20000",0,"vfs_read",1]]'
	same "$(stats '[.functions[].name | select(is_bpf or test("ptsnap|call_bpf|kprobe|pt_event"))]')" '[]'
}

@test "ftrace's handlers are hidden too, while somebody else traces with it" {
	scenario <<-'END'
		instance=/sys/kernel/tracing/instances/other
		mkdir $instance
		defer rmdir $instance
		echo kmem:mm_page_alloc >$instance/set_event
		ptsnap --tracer=pt --timeout=600s --trigger='kprobe:vfs_write /arg2 == 4321/' -- \
			sh -c '(sleep 1; dd if=/dev/zero bs=4321 count=1 status=none) | wc -c' 2>summary
		grep -q ' dd-.*mm_page_alloc' $instance/trace
	END
	same "$(windows 'map([.gaps, called("try_to_wake_up") > 0])')" '[[0,true]]'
	same "$(stats '[.functions[].name | select(test("probe_sched|trace_event"))]')" '[]'
}

@test "a program's own function is among the callers, though the kernel's probes have one of that name" {
	objcopy --redefine-sym search=perf_trace_search "$PTSNAP_BUILD/tests/workloads/watched" renamed
	record --trigger=lookup --count=1 -- ./renamed time
	contains "$(ptsnap show)" 'called from perf_trace_search < request'
}

@test "--kernel follows a user function through a system call and off the CPU" {
	record --kernel --trigger=slow_path -- rounds -n1 -s2000
	same "$(windows 'map([.end, .gaps, called("do_nanosleep")])')" '[["return",0,1]]'
	contains "$(ptsnap show)" 'off CPU: clock_nanosleep'
}

@test "a look-back window from SIGSEGV ends at the faulting instruction" {
	scenario <<<'ptsnap --at=signal:SIGSEGV --before=600s -- look_back crash >address 2>summary'
	ends_at_the_fault
	same "$(stats 'calls("earlier")')" 100
	contains "$(<summary)" SEGV
}

@test "history survives a 64 KiB ring, a busy loop after the trigger and a stopped recorder" {
	scenario <<-'END'
		start_target look_back trigger
		start_recorder --at=trigger --before=600s --aux-size=64K -p "$target"
		freeze_recorder
		round
		thaw_recorder
		stop_recorder
	END
	same "$(stats '[.windows.kept, calls("earlier"), calls("later")]')" '[1,100,0]'
}

@test "a look-back window is armed again for the next trigger" {
	scenario <<-'END'
		start_target look_back trigger
		start_recorder --at=trigger --before=600s --aux-size=64K --count=2 -p "$target"
		while kill -0 "$recorder" 2>/dev/null; do round; done
		wait "$recorder"
	END
	same "$(stats .windows.kept)" 2
	counts_add_up
}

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

@test "a tracepoint's own probe stays hidden when it is preempted as it opens the window" {
	scenario <<-'END'
		while :; do sleep 0.001; done &
		ptsnap --open='t:syscalls:sys_enter_read /args.count == 1234/' --close=t:syscalls:sys_exit_read \
			--timeout=600s -- dd if=/dev/zero of=/dev/null bs=1234 count=1000 status=none 2>summary
	END
	same "$(stats '[.gaps, calls("read_zero"), any(.functions[].name; is_bpf)]')" '[0,1000,false]'
}
