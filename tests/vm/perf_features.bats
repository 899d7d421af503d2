#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# perf's own Intel PT features run unmodified in the lab.
# shellcheck disable=SC2034,SC2154 # shellcheck does not follow `load`

load oracle

calls_of() {
	lab_perf script --itrace=b -F flags,addr,sym,symoff | grep -c " $1+0x0\$"
}

@test "an address filter traces one function" {
	perf_record -e intel_pt//u --filter "filter filtered @ $flows" "$flows" filtered
	libipt_agrees 100
	same "$(lab_perf script --itrace=i0ns -F ip,sym | awk '{ print $2 }' | sort -u)" filtered
	same "$(calls_of filtered)" 10
	perf_agrees
}

@test "a stop filter ends the trace" {
	perf_record -e intel_pt//u --filter "tracestop filtered @ $flows" "$flows" filtered
	(($(packets TraceSTOP) > 0))
	lab_perf script --itrace=i0ns -F ip,sym >decoded
	grep -qw main decoded
	run -1 grep -w filtered decoded
}

@test "PTWRITE carries registers and memory, with and without a FUP" {
	local fup

	for fup in 0 1; do
		perf_record -e "intel_pt/ptw,fup_on_ptw=$fup/u" -o "$fup.data" "$flows" ptwrite
		same "$(lab_perf script -i "$fup.data" --itrace=we -F synth | awk '{ print $2, $4 }' | xargs)" \
			"$fup 0x11 $fup 0x2222222222 $fup 0x33 $fup 0x4444444444"
	done
}

@test "event trace shows interrupts, returns from them, and the addresses of page faults" {
	need_kernel_code
	perf_record -e intel_pt/event/ "$flows" signals
	lab_perf script --kallsyms="$kernel_code" --itrace=I -F event,synth >events
	grep -q 'INTR .*vector: 14 .*PFA: 0x7' events
	grep -q 'INTR .*vector: 3\b' events
	grep -q 'INTR .*vector: 6\b' events
	grep -q IRET events
	perf_agrees
}

@test "an idle CPU sends power events" {
	guest perf record --quiet --no-bpf-event -m,32M -a -e intel_pt/pwr_evt,branch=0/ sleep 0.2
	lab_perf script --itrace=pe -F event >events
	grep -q pwre events
	grep -q exstop events
	grep -q pwrx events
	run -1 grep error events
}

# A snapshot's ring is one range of memory, where the others are tables.
@test "snapshot mode keeps the end of a long trace" {
	guest pt-emulator truth truth taskset 1 perf record --quiet --no-bpf-event --snapshot=e \
		-m,16K -e intel_pt/psb_period=0/u "$flows" work 20
	lab_perf script --itrace=i0nse -F ip | awk '{ print $1 }' >decoded

	local count
	count=$(wc -l <decoded)
	((count > 10000 && count < $(wc -l <truth.0) / 2))
	cmp decoded <(tail -n "$count" truth.0 | awk '{ sub(/^0+/, "", $1); print $1 }')
}

# The driver asks for a PSB only on the CPU where an event first runs. A thread that moves while
# it is paused resumes without one, and cannot be decoded, so perf and its child stay on one CPU.
@test "aux-action resumes a paused trace" {
	guest taskset 1 perf record --quiet --no-bpf-event --no-buildid-mmap --per-thread \
		-e '{intel_pt/aux-action=start-paused/u,syscalls:sys_enter_sched_yield/aux-action=resume/}' \
		"$flows" work >/dev/null
	lab_perf script --itrace=i0ns -F ip,sym >decoded
	grep -qw recurse decoded
	run -1 grep -w compare decoded
}

# perf can be stopped only by its workload, which then fills the ring whatever the scheduler does.
@test "a full ring stops the trace, and its interrupt may come late" {
	guest pt-emulator set pmi-delay=200
	# shellcheck disable=SC2016
	guest taskset 1 perf record --quiet --no-bpf-event -m,64K -e intel_pt//u -- \
		sh -c 'kill -STOP $PPID; "$0" work 200; kill -CONT $PPID' "$flows"
	lab_perf script -D --no-itrace | grep -q 'PERF_RECORD_AUX .*\[T\]'
}

@test "--kcore makes a folder that decodes alone" {
	need_kernel_code
	lab_perf script -i "${kernel_code%/*/*}" --itrace=be -F ip,sym >decoded
	grep -qw do_exit decoded
	run -1 grep 'trace error' decoded
}
