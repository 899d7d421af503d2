#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A capture holds the code that its windows ran, as it was then, and nothing else of the program.
# shellcheck disable=SC2016

load recorder

workloads=$BATS_TEST_DIRNAME/../workloads

# The functions of each window, in the order of its tree.
calls() {
	windows 'map([.calls[] | recurse(.calls[]?) | .name + if .unverified then "?" else "" end] |
		join(" "))'
}

@test "no data is saved, wherever it lies and however the program was linked" {
	for link in noexecstack execstack noseparate-code; do
		gcc -O2 -D_GNU_SOURCE -z $link -o $link "$workloads/generator.c"
		for tracer in --tracer=pt --rate=200; do
			record "$tracer" --trigger=./$link:run -- env KEY=SECRET_environment ./$link
			same "$(stats '[.windows.kept, .tracer == "pt" and .gaps > 0]') $(grep -c SECRET_ ptsnap.data)" '[1,false] 0'
		done
	done
}

@test "a large program, redis and the kernel add only what ran" {
	awk 'BEGIN { for (i = 0; i < 60000; i++)
		printf ".globl unused_%d; .type unused_%d, @function; unused_%d: .fill 999,1,0x90; ret; .size unused_%d, 1000\n", i, i, i, i }' >unused.s
	gcc -O2 -D_GNU_SOURCE -pthread -z noexecstack -o large "$workloads/rounds.c" unused.s
	record --trigger=f -o large.data -- ./large -n3
	whole_windows 3 large.data
	same "$(grep -c unused_ large.data)" 0
	record --kernel --trigger=f -o kernel.data -- rounds -n3 -s1
	scenario <<-'END'
		# Debian's server is this file, under another name.
		ln -s "$(command -v redis-check-rdb)" redis-server
		./redis-server --port 0 --unixsocket "$pipes/redis" --save '' >log &
		target=$!
		eventually redis-cli -s "$pipes/redis" ping &>/dev/null
		start_recorder --trigger=call --timeout=600s -o redis.data -p "$target"
		redis-cli -s "$pipes/redis" -r 3 incr key >/dev/null
		stop_recorder
	END
	for file in large.data kernel.data redis.data; do
		same "$file $(stats "[.windows.kept, .gaps, $(stat -c %s $file) - .trace_bytes < 1e6]" $file)" \
			"$file [3,0,true]"
	done
}

@test "generated code is read before it is patched, and before its process exits" {
	for gate in kfunc aux-action always; do
		for then in rewrite exit; do
			record --gate=$gate --trigger=run -- generator $then
			same "$(calls) $(stats .gaps)" '["run [anon]? alpha"] 0'
		done
	done
	contains "$(<summary)" '1 window ran generated code that may have changed'
	record --trigger=run -- generator both
	same "$(calls)" '["run [anon]? alpha","run [anon]? beta"]'
}

@test "a short script of node has its code and its names, from a perf map or from jitdump" {
	echo 'function tick() { return process.hrtime.bigint() }
		function work(n) { let s = 0; for (let i = 0; i < n; i++) s += i; return s }
		for (let i = 0; i < 4; i++) { process.cwd(); work(50); process.chdir(".") }' >short.js
	for names in --perf-basic-prof --perf-prof; do
		record --open=libc:getcwd --close=libc:chdir --skip=1 --count=3 -- \
			node $names --always-sparkplug --no-write-protect-code-memory short.js
		same "$(stats '[.gaps, ([.functions[] | select(.name | test("work .*short.js"))] | length > 0)]')" \
			'[0,true]'
	done
}

@test "a perf map that is written only at exit still names the code" {
	record --trigger=run -- generator late
	same "$(calls)" '["run late_name? alpha"]'
}

@test "so does one that replaces an earlier process's, of the same size" {
	record --trigger="$PTSNAP_BUILD/tests/workloads/generator:run" -- \
		sh -c 'echo 100000000000 8 not_to_be >/tmp/perf-$$.map; exec "$0" late' \
		"$PTSNAP_BUILD/tests/workloads/generator"
	same "$(calls)" '["run late_name? alpha"]'
}

@test "an address that a perf map gives to a second function is not put down to that alone" {
	record --trigger=run -- generator renamed
	same "$(calls)" '["run first or second? alpha","run first or second? beta"]'
}

@test "a module that is loaded during the recording is decoded" {
	scenario <<-'END'
		module=$PTSNAP_LAB_MODULES/msr.ko
		rmmod msr
		defer "[[ -e /sys/module/msr ]] || insmod $module"
		ptsnap --kernel --trigger=libc:read --keep='arg2 == 8' --timeout=600s -- \
			sh -c "insmod $module && dd if=/dev/cpu/0/msr of=/dev/null bs=8 skip=2 count=1 status=none"
	END
	same "$(stats '[calls("msr_read"), .gaps]')" '[1,0]'
}

@test "a program that copies its own code survives, and is told that its probes are gone" {
	for tracer in --tracer=pt --rate=200; do
		for how in mmap munmap mremap rwx; do
			run -3 --separate-stderr record "$tracer" --trigger=work -- copier $how
			same "$how $output" "$how finished 9"
			contains "$(<summary)" 'in which no probe can be set'
		done
	done
}

@test "so does one whose library is copied" {
	gcc -O2 -D_GNU_SOURCE -Dmain=copy -Wl,-Bsymbolic -shared -fPIC -o libcopier.so "$workloads/copier.c"
	echo 'int copy(int, char **); int main(int c, char **v) { return copy(c, v); }' |
		gcc -xc - -xnone -o host "$PWD/libcopier.so"
	for how in mmap mremap; do
		run -3 --separate-stderr record --trigger=work -- ./host $how
		same "$output" 'finished 9'
	done
}

@test "copied code keeps its names, also in a process that had copied it before" {
	for how in mmap mremap rwx; do
		record --trigger=outer -- copier $how
		same "$how $(calls)" "$how "'["outer work leaf leaf leaf"]'
	done
	scenario <<-'END'
		start_target copier mmap wait
		start_recorder --trigger=outer,work --timeout=600s -p "$target"
		grep -q 'in which no probe can be set' summary
		tell
		finish_target 'finished 9'
		wait "$recorder"
	END
	same "$(calls)" '["outer work leaf leaf leaf"]'
}
