#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Windows in the kernel, which show none of the machinery of probes.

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
		tracing=/sys/kernel/tracing
		switch_off() { echo 0 >$tracing/events/kmem/mm_page_alloc/enable && : >$tracing/trace; }
		defer switch_off
		echo 1 >$tracing/events/kmem/mm_page_alloc/enable
		# Without ours, ftrace has the only handler of the wakes.
		ptsnap --tracer=pt --no-wakers --timeout=600s --trigger='kprobe:vfs_write /arg2 == 4321/' -- \
			sh -c '(sleep 1; dd if=/dev/zero bs=4321 count=1 status=none) | wc -c' 2>summary
		grep -q ' dd-.*mm_page_alloc' $tracing/trace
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

@test "a tracepoint's own probe stays hidden when it is preempted as it opens the window" {
	scenario <<-'END'
		while :; do sleep 0.001; done &
		ptsnap --open='t:syscalls:sys_enter_read /args.count == 1234/' --close=t:syscalls:sys_exit_read \
			--timeout=600s -- dd if=/dev/zero of=/dev/null bs=1234 count=1000 status=none 2>summary
	END
	same "$(stats '[.gaps, calls("read_zero"), any(.functions[].name; is_bpf)]')" '[0,1000,false]'
}
