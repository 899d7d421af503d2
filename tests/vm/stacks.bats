#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Call stacks stay true where frames are left without a return, and windows hide ptsnap's own work.

load lib

stacks=$PTSNAP_BUILD/tests/workloads/stacks

# callers FUNCTION FILE: each distinct chain of calls from main, or a fiber's first function, to
# FUNCTION, after how often it occurs. A guessed frame has a question mark.
callers() {
	ptsnap show --json "$2" | jq -r --arg function "$1" '
		def chains($above): ($above + [.name + (if .guessed then "?" else "" end)]) as $chain
			| (select(.name == $function) | $chain | join(" ")), (.calls[] | chains($chain));
		.calls[] | chains([])' | sed 's/.* main /main /' | sort | uniq -c | sed 's/^ *//'
}

# One recording, in $all, serves every case. Its rings hold the whole trace.
record_cases() {
	all=$BATS_FILE_TMPDIR/perf.data
	[[ ! -e $all ]] || return 0
	guest perf record --quiet --no-bpf-event -m 256,32M -e intel_pt//u -o perf.data -- \
		"$stacks" longjmp siglongjmp throw alarm fibers >"$BATS_FILE_TMPDIR/landings"
	[ "$(ptsnap stats --json perf.data | jq .gaps)" = 0 ]
	cp perf.data "$all"
}

no_machinery_in() {
	[ "$(ptsnap stats --json "$1" | jq .gaps)" = 0 ]
	ptsnap stats --json "$1" | jq -r '.functions[].name' >names
	run -1 grep -E -e '^bpf_prog_[0-9a-f]{16}|ptsnap|^trace_call_bpf|^pt_event|exc_int3' \
		-e '^[ku]probe_(notify|dispatcher|ftrace_handler)|rethook_trampoline|^ftrace_trampoline' names
}

@test "the depth returns after 1,000 longjmps from three calls deep" {
	record_cases
	[ "$(callers landed "$all" | grep -w run_longjmp)" = "1000 main run_longjmp landed" ]
}

@test "the depth returns after a siglongjmp from a handler" {
	record_cases
	[ "$(callers landed "$all" | grep -w run_siglongjmp)" = "20 main run_siglongjmp landed" ]
}

@test "a throw runs five destructors, is rethrown, and is caught inside a recursion" {
	record_cases
	[ "$(callers landed "$all" | grep -w run_throw)" = "20 main run_throw landed" ]
	[ "$(callers caught "$all" | grep run_throw)" = "20 main run_throw recurse recurse recurse caught" ]

	local chain="main run_throw recurse recurse recurse recurse recurse recurse rethrower"
	callers destroyed "$all" | diff - <(for _ in 1 2 3 4 5; do
		chain+=" guarded"
		echo "20 $chain destroyed"
	done)
}

@test "the depth returns after each tick of a 1 ms SIGALRM" {
	record_cases
	local others=$((1000 + 20 + 20 + 200)) landings
	landings=$(<"$BATS_FILE_TMPDIR/landings")
	[ "$(callers landed "$all" | grep -w run_alarm)" = "$((landings - others)) main run_alarm landed" ]
	callers on_alarm "$all" >chains
	(($(awk '{ sum += $1 } END { print sum }' chains) >= 50))
	run -1 grep -v ' main run_alarm .*\[signal\] on_alarm$' chains
}

@test "two fibers in one function have two bounded stacks" {
	record_cases
	[ "$(callers landed "$all" | grep fiber)" = $'100 fiber_a take_turns landed\n100 fiber_b take_turns landed' ]
	[ "$(callers caught "$all" | grep -v run_throw)" = "1 main run_fibers caught" ]
}

@test "a window keeps its root while fibers take turns, and holds none of their calls" {
	guest ptsnap --timeout=600s --trigger=run_fibers -- "$stacks" fibers
	[ "$(ptsnap show --json | jq -c '[.end, [.calls[].name]]')" = '["return",["run_fibers"]]' ]
	[ "$(callers caught ptsnap.data)" = "1 run_fibers caught" ]
	[ "$(callers landed ptsnap.data)" = "" ]
	ptsnap show | grep -F '[off CPU: parked]'
}

@test "stacks stay true through the kernel, whose probes are hidden" {
	guest ptsnap --timeout=600s --kernel --aux-size=64M --trigger=run_siglongjmp -- "$stacks" siglongjmp
	[ "$(callers landed ptsnap.data)" = "20 run_siglongjmp landed" ]
	[ "$(callers arch_do_signal_or_restart ptsnap.data | grep -c '^[0-9]* run_siglongjmp descend')" -ge 1 ]
	no_machinery_in ptsnap.data
}

@test "a kernel window hides the probes that fire inside it" {
	cat >script.pts <<-'END'
		window read { open kprobe:ksys_read /arg2 == 1234/; close return }
		on kprobe:vfs_read { $entries += 1 }
		on kretprobe:read_zero { $returns += 1 }
	END
	guest ptsnap --timeout=600s -f script.pts -- dd if=/dev/zero of=/dev/null bs=1234 count=3
	[ "$(callers read_zero ptsnap.data)" = "3 ksys_read vfs_read read_zero" ]
	no_machinery_in ptsnap.data
}
