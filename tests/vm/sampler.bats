#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The sampler.
# shellcheck disable=SC2016,SC2154

load anywhere

sample() {
	record --tracer=samples "$rate" "$@"
}

# Each path of the trees, as `a;b;c`, with the time spent at its end.
paths() {
	ptsnap export --folded -o - "$@" 2>/dev/null
}

has_path() {
	paths | grep -Eq "$1" || { echo "no path like $1 in:" >&2 && paths >&2 && false; }
}

# Each part that the workload timed in ./timed is a call of the root, within 10%.
times_agree() {
	same "$(windows '.[0].calls[0].calls as $calls | '"$(<timed)"' | to_entries | map(
		.key as $name | .found = ([$calls[] | select(.name == $name).duration_ns] | add // 0) |
		select((.found / .value - 1 | fabs) > 0.1))' --depth=2)" '[]'
	same "$(stats '[.windows.kept, .lost_samples]')" '[1,0]'
}

@test "the parts of a call get the times that they measured, through libc, signals and generated code" {
	sample --trigger=request -- parts compute sort nap read_zeros signalled signalled_aside \
		generated fault >timed
	times_agree
	same "$(windows 'map([.tracer, .retval, .samples > 100, .instructions])')" '[["samples","0x2a",true,null]]'
	has_path 'request;compute;spin [0-9]{9}'
	has_path 'request;sort;.*qsort.*;compare;spin'
	has_path 'request;nap;usleep;.*;\[off CPU: clock_nanosleep\]'
	has_path 'request;read_zeros;read;\[syscall: read\]'
	has_path 'request;signalled;.*raise;.*\[signal\];handler;spin'
	has_path 'request;signalled_aside;.*raise;.*\[signal\];handler;spin'
	has_path 'request;generated;jitted;spin'
	has_path 'request;fault;.*\[off CPU: page fault\]'
}

@test "so do those of C++, Rust and Go" {
	sample --trigger=request -- parts_cxx >timed
	times_agree
	sample --trigger=parts_rust::request -- parts_rust >timed
	times_agree
	sample --trigger=main.request -- env GODEBUG=asyncpreemptoff=1 parts_go >timed
	times_agree
}

@test "a stack that cannot be completed hangs under a gap, and no byte of a stack is saved" {
	sample --trigger=request -- parts hidden secret
	has_path 'request;\[gap[^;]*\];opaque;spin'
	has_path 'request;secret;spin'
	same "$(paths | grep -c 'request;opaque\|request;spin')" 0
	same "$(grep -c SECRET_ ptsnap.data)" 0
}

@test "windows too short for a sample keep their number, results and callers" {
	sample --trigger=f -- rounds -t2 -n200
	same "$(windows 'map([.end, .calls[].name, .duration_ns > 0, .callers[0]]) | unique')" \
		'[["return","f",true,"run_thread"]]'
	same "$(windows 'map(.retval) | [length, (unique | length)]')" '[400,200]'
	same "$(stats '[.tracer, (.functions | map(.calls) | unique)]')" '["samples",[null]]'
}

@test "the slow request of a server is explained by every command" {
	sample --trigger=handle_request --slower-than=200ms -- server
	contains "$(<summary)" 'tracer samples'
	contains "$(ptsnap show --window=slowest)" '~'
	has_path 'handle_request;lookup_user;query_database;read;.*\[off CPU: read\]'
	for command in show stats; do
		contains "$(ptsnap "$command" 2>&1)" 'tracer: samples'
	done
	run -1 ptsnap dump --insns
	contains "$output" 'dump needs PT'
}

@test "diff names the cause of a slow call" {
	sample --trigger=f -- rounds -n21 -s300
	contains "$(ptsnap diff | head -n4)" '[off CPU: clock_nanosleep]'
}

@test "diff does not blame the callers of a window that is no call" {
	sample --open=cache_find --close=render_profile -- server
	contains "$(ptsnap diff "$(windows 'map(select(called("query_database") > 0)) | max_by(.duration_ns).window')" |
		sed -n 2p)" 'query_database: seen only in'
}

@test "redis: one slow SORT among many GETs, in a running server" {
	scenario "$rate" <<-'END'
		# Debian's server is this file, under another name.
		ln -s "$(command -v redis-check-rdb)" redis-server
		./redis-server --port 0 --unixsocket "$pipes/redis" --save '' >log &
		target=$!
		ask() { redis-cli -s "$pipes/redis" "$@"; }
		eventually ask ping &>/dev/null
		ask eval 'for i = 1, 1000 do redis.call("rpush", "list", i * 7919 % 1009 .. i) end' 0 >/dev/null
		# The list doubles until its sort is slow on this machine.
		until ask sort list alpha store sorted >/dev/null &&
			(($(ask slowlog get 1 | sed -n 3p) + 0 > 300000)); do
			ask eval 'local all = redis.call("lrange", "list", 0, -1)
				for i = 1, #all do redis.call("rpush", "list", all[i] .. i % 97) end' 0 >/dev/null
			ask slowlog reset >/dev/null
		done
		start_recorder --tracer=samples "$1" --trigger=call --slower-than=100ms -p "$target"
		ask -r 100 get key >/dev/null
		ask sort list alpha store sorted >/dev/null
		ask -r 100 get key >/dev/null
		stop_recorder
	END
	same "$(stats '.windows.opened')" 201
	same "$(windows 'max_by(.duration_ns) | (.calls[0].calls | max_by(.duration_ns)) as $most |
		[($most.name | startswith("sortCommand")), $most.duration_ns > 0.9 * .duration_ns]')" '[true,true]'
	has_path 'call;sortCommand.*;sortCompare'
}

@test "a look-back, and a window from one probe to another" {
	scenario "$rate" <<<'ptsnap --tracer=samples "$1" --at=nap --before=200ms -- parts compute nap'
	has_path 'main;request;compute;spin'
	sample -e 'window w { open sort; close read_zeros }' -- parts compute sort nap read_zeros
	has_path 'main;request;sort;.*;compare;spin'
	has_path 'main;request;nap;.*off CPU'
	same "$(paths | grep -c ';compute')" 0
}

@test "--live shows windows as they are kept, and a capture that is cut still opens" {
	scenario "$rate" <<-'END'
		start_target rounds -w -n3 -s200
		start_recorder --tracer=samples "$1" --trigger=f --slower-than=150ms --live -p "$target" >live
		round
		eventually grep -q usleep live
		kill_recorder
		finish_target
	END
	has_path 'f;usleep;.*off CPU'
}

@test "samples that find no room are counted, and leave a gap" {
	# The thread leaves a CPU 16,000 times, and the two rings hold fewer stacks than that.
	scenario "$rate" <<-'END'
		start_target taskset 3 rounds -w -n400000 -m
		start_recorder --tracer=samples "$1" --trigger=run_thread --timeout=600s -p "$target"
		freeze_recorder
		round
		thaw_recorder
		stop_recorder
	END
	same "$(stats '[.lost_samples > 0, .gaps > 0, .windows.kept]')" '[true,true,1]'
	contains "$(<summary)" "$(stats .lost_samples) "
}

@test "--kernel adds the kernel's frames, and a kernel function can be the trigger" {
	lab_only
	sample --kernel --trigger=request -- parts nap read_zeros >timed
	times_agree
	has_path 'request;read_zeros;read;\[syscall: read\];.*vfs_read;read_zero'
	has_path 'request;nap;.*;do_nanosleep;schedule.*;\[off CPU: clock_nanosleep\]'
	sample --trigger=k:hrtimer_nanosleep -- parts nap
	has_path 'hrtimer_nanosleep;do_nanosleep;schedule.*;\[off CPU'
}

@test "the whole machine, and a cgroup" {
	lab_only
	scenario "$rate" <<-'END'
		rounds=$(command -v rounds) group=/sys/fs/cgroup/sampled
		mkdir "$group"
		defer rmdir "$group"
		for target in -a --cgroup=$group; do
			start_recorder --tracer=samples "$1" --trigger="$rounds:f" "$target" -o "${target:1:1}.data"
			(echo "$BASHPID" >"$group/cgroup.procs" && exec rounds -n3 -s100)
			rounds -n2
			stop_recorder
		done
	END
	same "$(stats .windows.kept a.data) $(stats .windows.kept ./-.data)" '5 3'
	contains "$(paths ./-.data)" 'f;usleep;'
}

@test "doctor tests the sampler" {
	scenario <<<'ptsnap doctor --selftest >report'
	grep -q '^ok .*tracer samples: self-test' report
}

@test "the verifier takes the programs of a script that needs every part of them" {
	lab_only
	cat >all.pts <<-'END'
		on signal:USR1, tracepoint:syscalls:sys_enter_getppid { @seen = 1 }
		window { open dispatch /arg0 >= 0/; close return; keep retval < 0; note c = comm; note r = retval }
		window { open job; close return; keep duration > 1ms; slowest 3; note id = arg0 }
		window { open tracepoint:syscalls:sys_enter_getpgid; for 10ms }
		window { open kprobe:ksys_sync key arg0; join kprobe:ksys_ioperm key arg0; close return; keep duration > 0 }
	END
	# In a PID namespace, the programs are at their deepest.
	for tracer in samples pt; do
		scenario $tracer <<<'unshare --pid --fork --mount-proc ptsnap --tracer=$1 --kernel -f all.pts -- ends fibers 2>summary'
		same "$(windows 'map(.notes.id)')" '["0","1","2"]'
	done
}
