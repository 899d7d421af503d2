# SPDX-License-Identifier: GPL-2.0-only
# The files that `perf record` writes, judged by the emulator's log and by `perf script`.

load lib
load judges

workloads=$PTSNAP_BUILD/tests/workloads
lifetimes=$workloads/lifetimes

mtc_period_ns() {
	ptsnap stats --json "$1" | jq .resolution_ns
}

family_is_whole() {
	[ "$(ptsnap stats --json "$1" | jq -c '[.gaps, .cut]')" = '[0,false]' ]
	[ "$(calls "$1" in_thread) $(calls "$1" in_child) $(calls "$1" after_exec)" = '30 7 5' ]
}

@test "per CPU: threads, a fork and an exec have perf's thread ids, branches and times" {
	record cpu -e intel_pt//u -- "$lifetimes" family
	family_is_whole cpu.data
	matches_truth_unordered cpu
	matches_perf cpu.data
	[ "$(cut -d' ' -f1 cpu.data.ours | uniq | wc -l)" = 5 ]
	[ "$(largest_time_difference cpu.data)" -le "$(mtc_period_ns cpu.data)" ]
}

@test "per thread, without timestamps" {
	record thread --per-thread -e intel_pt//u -- "$lifetimes" family
	matches_truth thread
	untimed=1 matches_perf thread.data
}

@test "per CPU, without a TSC in the trace" {
	record untimed -e intel_pt/tsc=0/u -- taskset 1 "$lifetimes" spin 100
	matches_truth_unordered untimed
	[ "$(calls untimed.data in_loop)" = 100 ]
}

@test "compressed, and through a pipe" {
	guest_script "$lifetimes" <<-'EOF'
		pt-emulator truth piped.truth perf record --quiet --no-bpf-event -z -m 128,4M -o - \
			-e intel_pt//u -- "$1" family | cat >piped.data
	EOF
	family_is_whole piped.data
	matches_truth_unordered piped
	ptsnap dump --ips - < <(cat piped.data) | LC_ALL=C sort >from-pipe
	same_lines piped.true from-pipe
}

@test "a snapshot" {
	record snapshot --snapshot=e -e intel_pt//u -- "$lifetimes" spin 1000
	matches_truth snapshot
}

@test "AUX samples that overlap give each call once" {
	guest perf record --quiet --no-bpf-event --no-buildid -m 512 -o sampled.data --aux-sample=32768 \
		-e '{intel_pt/psb_period=0/u,syscalls:sys_enter_getppid}' -- taskset 1 "$lifetimes" beats
	[ "$(calls sampled.data in_loop)" = 20 ]
}

@test "aux-action: the trace starts at the resuming event" {
	record resumed -e intel_pt/aux-action=start-paused/u \
		-e syscalls:sys_enter_getppid/aux-action=resume/ -- taskset 1 "$lifetimes" beats
	matches_truth resumed
	[ "$(calls resumed.data in_loop)" -lt 20 ]
}

@test "evt events have perf's thread, type, vector and payloads" {
	record events -e intel_pt/event/u -- "$lifetimes" family
	ptsnap dump --events=evt --json events.data |
		jq -r '"\(.tid) \(.cfe) \(.vector) \(.PFA // "-")"' | sort -s -n -k1,1 >ours
	lab_perf script -i events.data --itrace=I -F tid,synth | awk '$2 == "cfe:" {
		print $1, $3, $7, $8 == "PFA:" ? $9 : "-" }' | sort -s -n -k1,1 >perfs
	same_lines perfs ours
}

@test "a library loaded where another was has its own names" {
	record plugins -e intel_pt//u -- "$lifetimes" plugins "$workloads"/plugin_{a,b}.so >addresses
	[ "$(sort -u addresses | wc -l)" = 1 ]
	matches_truth plugins
	ptsnap dump --branches --json plugins.data |
		jq -r 'select(.flags == "call").to_function | select(startswith("work_of"))' >order
	[ "$(uniq -c order | xargs)" = '3 work_of_a 5 work_of_b 3 work_of_a 5 work_of_b' ]
}

@test "code from a jitdump file, rewritten in place" {
	record jit -e intel_pt//u -- "$lifetimes" jit "$PWD"
	matches_truth jit
	[ "$(calls jit.data jit_one) $(calls jit.data jit_two)" = '3 4' ]

	# The file is still found at its own path when --symfs lacks it.
	mkdir root
	ln -s /usr /lib /lib64 "$lifetimes" root
	ptsnap dump --ips --symfs=root jit.data | cmp jit.ours -
}

@test "the vDSO is used under the kernel that recorded, and a rebuilt program is not" {
	cp "$lifetimes" program
	record vdso -e intel_pt//u -- ./program vdso
	guest ptsnap dump --ips vdso.data >ours
	true_ips vdso >truth
	same_lines truth ours

	# The user's own cache of perf may hold the build that was traced.
	export PERF_BUILDID_DIR=$PWD/cache
	rm program
	cp "$workloads/sorter" program
	ptsnap stats --json vdso.data 2>messages | jq -en 'input | .gaps > 0 and all(.functions[]; .name != "main")'
	grep '/program has build id .* was traced, so its code is not decoded' messages

	mkdir symfs
	cp "$lifetimes" symfs/program
	ptsnap stats --json --symfs=symfs vdso.data | jq -en 'input | any(.functions[]; .name == "main")'
}

@test "an address filter" {
	record filtered -e intel_pt//u --filter "filter in_loop @ $lifetimes" -- "$lifetimes" spin 10
	matches_truth filtered
	[ "$(wc -l <filtered.ours)" = 10 ]
}

@test "a folder from --kcore decodes the kernel and its BPF programs on another machine" {
	guest "$lifetimes" with-bpf pt-emulator truth kernel.truth perf record --quiet --no-buildid \
		-m 128,16M --kcore -o kernel.data -e intel_pt// -- "$lifetimes" bpf
	matches_truth kernel
	[ "$(calls kernel.data do_exit)" = 1 ]
	ptsnap stats --json kernel.data |
		jq -en 'input | [.functions[] | select(.name | test("^bpf_prog_.*_lifetimes$")).calls] == [3]'
}

@test "in the same boot, the kernel's code comes from /proc/kcore" {
	guest perf record --quiet --no-bpf-event --no-buildid -o live.data -e intel_pt//k -- true
	guest ptsnap stats --json live.data | jq -en 'input | any(.functions[]; .name == "do_exit")'
}

@test "a kernel trace follows a thread that leaves a CPU and comes back, and has its sleeps" {
	guest perf record --quiet --no-bpf-event --kcore -m 128,16M -e intel_pt//k -o moves.data -- "$lifetimes" moves
	[ "$(ptsnap show --no-fold moves.data | grep -Eo 'sys_get(ppid|pgid|sid)$' | uniq | xargs)" = 'sys_getppid sys_getpgid sys_getsid' ]
	(($(ptsnap stats --json moves.data | jq .off_cpu_ns) > 250000000))
	ptsnap stats --json moves.data >folded.json
	ptsnap stats --json --time=0.001, moves.data | cmp - folded.json
}
