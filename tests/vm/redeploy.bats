#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What must outlast a file or a plan: saved code, a service's cgroup, and its program.
# shellcheck disable=SC2016

load recorder

@test "a cgroup is followed through restarts, and through each way of deploying a build" {
	scenario <<-'END'
		group=/sys/fs/cgroup/service root=$(mktemp -dp /dev/shm) plans=0
		mkdir "$group" "$root"/{one,two}
		defer rmdir "$group"
		defer rm -r "$root"
		cp "$(command -v timed)" "$root/one/program"
		cp "$(command -v timed)" "$root/two/program"
		ln -s one "$root/current"
		program=$root/current/program

		serve() {
			sh -c 'echo $$ >$0/cgroup.procs; exec "$@"' "$group" "$program" rising "$1" 1000
		}
		is_armed_again() {
			(($(grep -c 'armed again' summary) == plans))
		}
		await_plan() {
			plans=$((plans + 1))
			eventually is_armed_again
		}
		restart() {
			rmdir "$group"
			mkdir "$group"
			eventually sh -c 'ls -l /proc/$0/fd | grep -q "service$"' "$recorder"
		}

		start_recorder --trigger="$program:work" --timeout=600s --cgroup=service
		serve 1
		"$program" rising 9 1000
		restart
		serve 2

		install "$(command -v timed_second)" "$program"
		await_plan
		serve 3

		cp /bin/true "$root/new"
		mv "$root/new" "$program"
		eventually grep -q 'no call is watched' summary
		rmdir "$group"
		mkdir "$group"
		ln -sfn two "$root/current"
		await_plan
		serve 4

		cp "$(command -v timed_second)" "$program"
		await_plan
		serve 5
		stop_recorder
		no_bpf_objects
	END
	same "$(windows 'group_by(.pid) | map(length)')" '[1,2,3,4,5]'
	same "$(stats '[.windows[], .all_latencies[0].count, calls("audit"), .gaps, .watched_share < 1]')" \
		'[15,15,0,0,15,8,0,true]'
	same "$(ptsnap export --table=windows | jq -r .build | uniq | xargs)" "$(
		readelf -n "$PTSNAP_BUILD"/tests/workloads/{timed,timed_second,timed,timed_second} |
			awk '/Build ID/ { print $3 }' | xargs
	)"
}

@test "a process that still runs the replaced build stays probed, and the new one is too" {
	scenario <<-'END'
		program=/dev/shm/program.$$
		cp "$(command -v timed)" "$program"
		defer rm "$program"
		start_target "$program" rising 2 1000 -w
		start_recorder --trigger="$program:work" --timeout=600s -a
		round
		install "$(command -v timed_second)" "$program"
		eventually grep -q 'armed again' summary
		round
		"$program" rising 3 1000
		stop_recorder
		finish_target
	END
	same "$(stats '[calls("work"), calls("audit"), .gaps]')" '[7,3,0]'
	# A file that was saved under both plans is one, and the two builds are two.
	same "$(stats '[.functions[].name] | [map(select(. == "clock_nanosleep" or . == "work"))[]] | sort')" \
		'["clock_nanosleep","work","work"]'
}

@test "a recorder that is started again for one cgroup goes on with its series" {
	scenario <<-'END'
		mkdir /sys/fs/cgroup/service
		defer rmdir /sys/fs/cgroup/service
		for function in nap work work work; do
			exits_with 3 ptsnap --trigger="$(command -v timed):$function" --cgroup=service \
				--duration=1ms --rotate=1h --retain=2 -o series 2>summary
			ls series.*Z | tail -n1 >>made
		done
	END
	same "$(ls series.*Z)" "$(sed 2d made)"
}

@test "each file of a series has the kernel's code and the generated code that it needs" {
	printf '%s\n' 'function work(n) { let s = 0; for (let i = 0; i < n; i++) s += i; return s }
		const line = Buffer.alloc(1), fs = require("fs")
		for (fs.writeSync(1, "ready\n"); fs.readSync(0, line); fs.writeSync(1, "done\n")) {
			process.cwd(); work(50); process.chdir(".")
		}' >rounds.js
	for names in --perf-basic-prof --perf-prof; do
		guest sh -c "rm -f series.*"
		scenario $names <<-'END'
			start_target node "$1" --always-sparkplug --no-write-protect-code-memory rounds.js
			round
			start_recorder --open=libc:getcwd --close=libc:chdir --timeout=600s --kernel \
				--rotate=signal -o series -p "$target"
			round
			kill -USR2 "$recorder"
			eventually sh -c '[ "$(ls series.*Z | wc -l)" = 2 ]'
			round
			finish_target
			wait "$recorder"
		END
		files=(series.*Z)
		same "$(stats '[.windows.kept, .gaps, calls("__x64_sys_getcwd"),
			([.functions[] | select(.name | test("work .*rounds.js"))] | length)]' "${files[1]}")" '[1,0,1,1]'
	done
}

@test "the code of processes whose windows were replaced leaves the file, and perf reads the rest" {
	record --trigger="$PTSNAP_BUILD/tests/workloads/timed:work" --slowest=2 -- \
		sh -c 'for us in $(seq 1000 1000 12000) 900000 950000; do timed rising 1 $us; done'
	same "$(stats '[.windows.kept, .gaps, calls("nap")]')" '[2,0,2]'
	same "$(lab_perf script -i ptsnap.data --itrace=e --show-mmap-events | grep -o 'MMAP2 [0-9]*' | sort -u | cut -d' ' -f2 | xargs)" \
		"$(windows 'map(.pid)[]' | sort | xargs)"
	# perf takes this machine's vDSO for the guest's, and finds its way again only after nap() has begun.
	same "$(lab_perf script -i ptsnap.data --itrace=c -F tid,ip,addr,sym | grep -c '=> .* clock_nanosleep')" 2
}
