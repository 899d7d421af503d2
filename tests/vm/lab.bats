#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# ptsnap-lab itself: streams, statuses, signals, kernels, and the faults that it must not miss.
# shellcheck disable=SC2034,SC2154 # shellcheck does not follow `load`

load oracle

in_lab() {
	"$lab" --cpus=1 --timeout=600 "$@" 3>&-
}

@test "arguments, environment, streams, files and status pass through" {
	mkdir "a 'b', c" && cd "a 'b', c"
	seq 30000 >input
	# shellcheck disable=SC2016
	GREETING='$hello' run -7 --separate-stderr in_lab -- sh -c '
		cat >copy; echo "$GREETING|$1" >/dev/stderr; id -u; ls /sys/module/ptsnap/refcnt
		touch /usr/written 2>/dev/null || echo read-only
		sleep 1000 & exit 7' sh $'it\'s\n"x"' <input
	cmp input copy
	same "$output" $'0\n/sys/module/ptsnap/refcnt\nread-only'
	same "$stderr" $'$hello|it\'s\n"x"'
}

@test "the lab ends when its reader does" {
	in_lab --no-module -- yes </dev/null | head -n1 >first
	same "${PIPESTATUS[0]} $(<first)" '141 y'
}

@test "a signal reaches the command, on a kernel given by its path" {
	local images ready status=0

	"$lab" --setup --kernel=6.12
	# shellcheck disable=SC2016
	images=("$("$lab" --no-vm -- sh -c 'echo "$PTSNAP_LAB_ROOT"')"/lab/kernels/6.12/boot/vmlinuz-*)
	mkfifo output
	"$lab" --cpus=1 --timeout=600 --kernel="${images[-1]}" -- \
		sh -c 'trap "exit 9" TERM; uname -r; while :; do sleep 1; done' </dev/null >output 3>&- &
	exec {reader}<output
	read -r ready <&"$reader"
	kill -TERM $!
	wait $! || status=$?
	same "${ready:0:5} $status" '6.12. 9'
}

@test "a kernel crash fails the run" {
	run -125 in_lab --no-module -- sh -c 'echo c >/proc/sysrq-trigger' </dev/null
	[[ $output == *'Kernel panic'* ]]
}

@test "a kernel warning fails the run, although the command succeeds" {
	run -125 in_lab --no-module -- sh -c 'echo "<4>WARNING: planted" >/dev/kmsg' </dev/null
	[[ $output == *'WARNING: planted'* ]]
}

@test "perf does not take the lab's streams for its data file" {
	in_lab --no-module -- sh -c 'perf record --quiet --no-bpf-event -e intel_pt//u true
		perf evlist' </dev/null >events
	[[ -s perf.data ]]
	same "$(head -n1 events)" intel_pt//u
}

@test "a timeout ends the machine" {
	run -124 "$lab" --timeout=1 -- sleep 1000 </dev/null
}

@test "Linux 6.1 traces, without the module" {
	lab_kernel=6.1
	[[ $(guest uname -r) == 6.1.* ]]
	perf_record -e intel_pt//u "$flows" threads
	libipt_agrees
	perf_agrees
}

@test "bad options are named" {
	run -125 "$lab" --cpus=0 -- true
	[[ $output == *'--cpus takes a number'* ]]
	run -125 "$lab" --kernel=/etc/passwd -- true
	[[ $output == *'is not a bzImage'* ]]
	run -125 "$lab" --emulator=nonsense=1 -- true </dev/null
	[[ $output == *"unknown option 'nonsense=1'"* ]]
	run -125 "$lab"
	[[ $output == *'no command given'* ]]
}

@test "writes that silicon would refuse fail the run" {
	cat >writes <<-'END'
		write() {
			printf "$2\0\0\0\0" |
				dd of=/dev/cpu/0/msr seek=$(($1)) oflag=seek_bytes iflag=fullblock status=none
		}
		write 0x570 '\0\0\4\0'   # a reserved bit
		write 0x570 '\0\100\0\0' # an MTC period that CPUID does not list
		write 0x571 '\40\0\0\0'  # Stopped, so that tracing writes nothing
		write 0x570 '\1\0\0\0'
		write 0x570 '\3\0\0\0'   # a change while tracing
		write 0x571 '\0\0\0\0'   # another register while tracing
		write 0x570 '\0\0\0\0'
	END
	run -125 in_lab --no-module -- bash -e writes </dev/null
	same "$(grep -o 'illegal write of .* to MSR 0x...' <<<"$output" | cut -d' ' -f4,7 | xargs)" \
		'0x40000 0x570 0x4000 0x570 0x3 0x570 0 0x571'
}
