# SPDX-License-Identifier: GPL-2.0-only
# `dump --ips` against the emulator's log: the workloads, under each habit and each kind of packet.

load ../vm/lib
load ../vm/judges

# Every workload that ends by itself, one after another. On one CPU, their order is exact.
# shellcheck disable=SC2016
workloads='./sorter; ./upper_half; ./rounds -t 3 -n 20 -j 5; ./escapes throw; ./escapes longjmp
	for way in longjmp siglongjmp throw alarm fibers; do ./stacks $way; done
	./lifetimes family; ./lifetimes plugins ./plugin_a.so ./plugin_b.so; ./lifetimes vdso'

save_vdso() {
	mkdir symfs
	guest_script <<-'EOF'
		IFS='- ' read -r start end _ < <(grep -F '[vdso]' /proc/$$/maps)
		dd if=/proc/$$/mem of='symfs/[vdso]' bs=4096 skip=$((0x$start / 4096)) \
			count=$(((0x$end - 0x$start) / 4096)) status=none
		test -s 'symfs/[vdso]'
	EOF
}

# exact EVENT [HABIT...]
exact() {
	local event=$1

	shift
	save_vdso
	guest pt-emulator set "$@"
	guest taskset 1 pt-emulator truth all.truth perf record --quiet --no-bpf-event --no-buildid \
		-m 512,64M -o all.data -e "$event" -- \
		sh -ec "cd '$PTSNAP_BUILD/tests/workloads'; $workloads" >/dev/null
	ptsnap dump --ips --symfs=symfs all.data >ours
	true_ips all >truth
	same_lines truth ours
	rm -r all.* ours truth
}

@test "plain" { exact intel_pt//u; }
@test "a Skylake, with cycles" { exact intel_pt/cyc/u profile=skylake; }
@test "a recent CPU, with every kind of event" { exact intel_pt/cyc,event,ptw,pwr_evt/u profile=recent; }
@test "long TNTs and deferred TIPs" { exact intel_pt//u long-tnt=1 deferred-tip=1; }
@test "padding, frequency changes and many PSBs" { exact intel_pt/psb_period=0/u pad=4 cbr=200; }
@test "no return compression, and a PSB at each start" { exact intel_pt/noretcomp/u psb-on-enable=1; }

@test "the trace keeps the guest's time after two CPUs have raced to read the TSC" {
	guest_script <<-'END'
		for cpu in 0 1; do
			timeout 40 taskset -c $cpu /usr/bin/python3 -Sc $'import os\nwhile 1: os.sched_yield()' &
		done
		wait
	END
	# The threads yield to each other within microseconds, so a late clock confuses them.
	record family -e intel_pt//u -- "$PTSNAP_BUILD/tests/workloads/lifetimes" family
	matches_perf family.data
	[ "$(cut -d' ' -f1,4- family.data.ours | grep ' tr ' | cut -d' ' -f1,3 | uniq -d)" = '' ]
}
