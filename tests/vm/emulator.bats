#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The emulator's traces decode, in perf and in libipt, to exactly what ran.
# shellcheck disable=SC2034,SC2154 # shellcheck does not follow `load`

load oracle

# 32-bit code, ls, threads, signals and faults, fork and exec, in one recording. The 32-bit program
# comes first: after an exec from 64-bit code, perf reads the wrong vDSO for it.
five_programs() {
	# shellcheck disable=SC2016
	local script='ls /usr; "$0" threads; "$0" signals; exec "$0" children'
	local programs=("${flows}32" signals sh -ec "$script" "$flows")

	# With the files in the guest's cache, the kernel's part is far shorter.
	guest "${programs[@]}" >/dev/null
	perf_record -e "$1" -- "${programs[@]}"
	CHECK_TIME=1 libipt_agrees 1000000
	perf_agrees
}

# Python starts for too long to be logged, so it has perf trace only what follows.
python_program() {
	cat >program.py <<-'END'
		import os
		control, ack = os.open("control", os.O_RDWR), os.open("ack", os.O_RDWR)
		def tell(word): os.write(control, word); os.read(ack, 16)
		tell(b"enable\n")
		print(sorted({str(i * i): i for i in range(100)}), os.listdir("/usr"))
		tell(b"disable\n")
	END
	mkfifo control ack
	perf_record -e "$1" --delay=-1 --control=fifo:control,ack -- /usr/bin/python3 -IS program.py
	libipt_agrees
	perf_agrees
}

@test "user traces of five programs equal the ground truth" {
	five_programs intel_pt//u
	(($(packets 'MODE.Exec .*32') > 0))
}

@test "kernel traces of five programs equal the ground truth" {
	need_kernel_code
	five_programs intel_pt//k
}

@test "user and kernel traces of five programs equal the ground truth" {
	need_kernel_code
	five_programs intel_pt//
}

@test "a user trace of python3 equals the ground truth" {
	python_program intel_pt/cyc/u
}

@test "a kernel trace of python3 equals the ground truth" {
	need_kernel_code
	python_program intel_pt/noretcomp/k
}

@test "a user and kernel trace of python3 equals the ground truth" {
	need_kernel_code
	python_program intel_pt//
	(($(packets PIP) > 0))
}

@test "the count of traced instructions is the ground truth's" {
	guest pt-emulator count pt-emulator truth truth \
		perf record --quiet --no-bpf-event -e intel_pt//u "$flows" threads 2>counters
	same "$(grep traced counters)" "traced $(cat truth.* | wc -l)"
}

@test "a recent core, with long TNTs and deferred TIPs, decodes the same" {
	lab_options=--emulator=profile=recent
	perf_record -e intel_pt//u "$flows" signals
	CHECK_TIME=1 libipt_agrees
	perf_agrees
	(($(packets 'TNT [TN]{47}') > 0))
}

@test "a Skylake lacks recent packets, pads, changes its clock, and decodes the same" {
	lab_options=--emulator=profile=skylake
	same "$(guest cat /sys/bus/event_source/devices/intel_pt/caps/ptwrite)" 0
	run -132 guest "$flows" ptwrite
	perf_record -e intel_pt/cyc/u "$flows" work 20
	libipt_agrees
	perf_agrees
	(($(packets PAD) > 100))
	(($(grep -o 'CBR 0x.*' packets | sort -u | wc -l) > 1))
}

@test "overflows lose what the ground truth says, and decoding resumes" {
	guest pt-emulator set overflow=1000 seed=7
	perf_record -e intel_pt//u "$flows" signals
	libipt_agrees
	((overflows > 10))
	same "$(packets OVF)" "$overflows"
	same "$(lab_perf script --itrace=e | grep -vc 'Overflow packet')" 0
}

@test "an overflow comes at a chosen address" {
	local offset

	# Without randomisation, Linux loads a position-independent program at this address.
	offset=$(nm "$flows" | awk '$3 == "filtered" { print $1 }')
	guest pt-emulator set "overflow-at=$((0x555555554000 + 0x$offset))" overflow-length=2
	perf_record -e intel_pt//u -- setarch -R "$flows" filtered
	libipt_agrees
	same "$overflows" 10
}

@test "an unknown habit is refused" {
	run -1 guest pt-emulator set overflows=1
	[[ $output == *"unknown option 'overflows=1'"*overflow=N* ]]
}

@test "libipt follows IPs that are compressed against a PSB" {
	guest pt-emulator set short-psb-ip=1
	perf_record -e intel_pt/psb_period=0/u "${flows}32" work 10
	libipt_agrees
	(($(packets PSBEND) > 5))
	grep -A8 ' PSB$' packets | grep -qE ':  5d .* FUP'
}

# The count restarts when tracing is enabled, so only some pairs of TSC packets can agree.
@test "CYC packets add up to the time between TSC packets" {
	perf_record -e intel_pt/cyc,psb_period=0/u "$flows" work 10
	(($(packets CYC) > 1000))
	# In a shell of its own, because bats traces every command of this one.
	# shellcheck disable=SC2016
	grep -oE '(TSC|CYC) 0x[0-9a-f]+' packets | bash -c 'while read -r name value; do
		if [[ $name == CYC ]]; then ((sum += value)); continue; fi
		((exact += value - last == sum, last = value, sum = 0))
	done; ((exact > 20))'
}
