#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A window belongs to a call: it ends when that does, and holds nothing else. The workloads' sources
# give the right values. Most tests run under each tracer and gate.
# shellcheck disable=SC2016

load recorder

readonly tracers=(--gate={kfunc,aux-action,always} --rate=200)

@test "each request of a Go HTTP server is one window, with its own calls and its own waits" {
	for tracer in "${tracers[@]}"; do
		record "$tracer" --trigger=main.handle -- goroutines
		same "$tracer $(stats '[.windows.kept, .windows.lost, .nested_hits]')" "$tracer [40,0,0]"
		same "$(windows 'def number: .[2:] | explode | reduce .[] as $d (0; . * 16 + ($d | if . > 57 then . - 87 else . - 48 end));
			map((.args[0] | number) as $id | select(.end != "return" or (.retval | number) != $id + 1000 or
				(.tracer == "pt" and (called("main.step") != $id % 5 + 1 or .gaps > 0)) or
				called("main.handle") != 1 or called("main.elsewhere") > 0 or
				([.calls[] | recurse(.calls[]?).name | select(startswith("net/http"))] | any) or
				([.events[] | select(.name | test("CPU: (parked|sleep)"))] | length) <= $id % 5) | $id)')" '[]'
		same "$(windows 'map(select([.calls[0].calls[] | select(.name == "time.Sleep").duration_ns] |
			add > 2.9e9).args[0]) | sort')" '["0x0","0x14","0x1e","0xa"]'
	done
}

@test "a goroutine that is preempted takes its window along, and the verdict is its own" {
	for tracer in --tracer=pt --rate=200; do
		for setting in asyncpreemptoff=0 gcstoptheworld=1; do
			record "$tracer" --trigger=main.handle --keep='retval == 1007 || retval == 1010' -- \
				env GOMAXPROCS=1 GODEBUG=$setting goroutines
			same "$(windows 'map([.args[0], called("main.elsewhere")]) | sort')" '[["0x7",0],["0xa",0]]'
		done
	done
}

@test "a window follows its fiber from thread to thread, whatever switches the stacks" {
	for tracer in "${tracers[@]}" --kernel; do
		for scene in fibers own-fibers; do
			record "$tracer" --trigger=job -- ends $scene
			same "$tracer $(windows 'map([.retval, .end, called("run_each_fiber"),
				([.events[] | select(.name == "[off CPU: parked]" and .duration_ns > 1e7)] | length)])')" \
				"$tracer "'[["0x64","return",0,1],["0x65","return",0,2],["0x66","return",0,3]]'
			# With --kernel, an interrupt may come anywhere, and is a child too.
			[[ $tracer == --rate=* ]] ||
				same "$(windows '.[1] | [.gaps, (.calls[0].calls[].name | select(startswith("[interrupt") | not))] |
					join(" ")')" '"0 part switch_to part switch_to"'
		done
	done
}

@test "a tail call of itself through a pointer, and a handler on another stack, stay inside the call" {
	for tracer in "${tracers[@]}"; do
		record "$tracer" --trigger=countdown --slower-than=140ms -- ends countdown
		same "$(windows 'map([.args[0], .retval])') $(stats .nested_hits)" '[["0x4","0x63"]] 4'
		contains "$(<summary)" '4 hits came inside an open window'
		record "$tracer" --trigger=interrupted --slower-than=190ms -- ends signal
		same "$(windows 'map([.args[0], .retval])') $(stats .nested_hits)" '[["0x1","0xb"]] 1'
	done
}

@test "a closing probe that fires only on other threads is named as the cause" {
	record --open=begin --close=finish -- ends hand-over
	contains "$(<summary)" 'fired only on threads that had no window open'
}

@test "a call that a pointer leads into and out of is judged by its own result and time" {
	for tracer in "${tracers[@]}"; do
		record "$tracer" --trigger=dispatch --keep='retval < 0' -- ends dispatch 30
		same "$(windows 'map(.args[0])')" '["0x0","0xa","0x14"]'
	done
	run -3 record --trigger=dispatch --keep='retval == 0' -- ends dispatch 30
	# The program sleeps for a second after each call, and no verdict may include that.
	record -e 'window { open dispatch; close return; note ns = duration }' -- ends dispatch 3 1000
	same "$(windows '[length, (range(2) as $i | .[$i + 1].start_ns - .[$i].start_ns -
		(.[$i].notes.ns | tonumber) > 0.99e9)]')" '[3,true,true]'
}

@test "a call is judged at its real end, long after the default timeout" {
	scenario <<-'END'
		ptsnap --trigger=linger --slower-than=10500ms -o pt.data -- ends linger 11000 2>summary &
		ptsnap --rate=200 --trigger=linger --keep='retval < 0' -o samples.data -- ends linger 11000 2>/dev/null
		wait $!
	END
	contains "$(<summary)" '1 window went on past the timeout'
	for file in pt.data samples.data; do
		same "$(windows 'map([.end, .retval[-8:], .duration_ns > 11e9,
			(.events[-1] | .name, .duration_ns > 1e9)])' $file)" \
			'[["return","ffffffff",true,"[gap: past the timeout]",true]]'
	done
}

@test "the limit is no latency of a window that timed out" {
	scenario <<<'ptsnap --trigger=linger --timeout=1s -- ends linger 2000 2>summary'
	# The short call times out too, if the host stalls the guest in it.
	contains "$(<summary)" ' timed out'
	contains "$(ptsnap stats)" "2 windows, of which $(stats .timed_out) timed out"
	same "$(stats '.timed_out as $late | .latencies[0] | [$late > 0, .count + $late, .unknown - $late, .max_ns < 1e9]')" \
		'[true,2,0,true]'
}

@test "a look-back counts from the thread's last own instruction, or from the end of a slow call" {
	scenario <<<'ptsnap --at=query_database --before=1ms --count=1 -- server'
	same "$(windows 'map(.instructions > 0 and called("lookup_user") > 0)')" '[true]'
	for tracer in --tracer=pt --rate=200; do
		scenario "$tracer" <<<'ptsnap "$1" --at=linger --slower-than=1s --before=200ms -- ends linger 1500'
		same "$(windows 'last | [.call_ns > 1.5e9, .call_ns - .duration_ns > 1e9, .retval[-8:]]')" '[true,true,"ffffffff"]'
	done
}
