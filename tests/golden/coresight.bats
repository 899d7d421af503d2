#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Arm CoreSight traces: made ones against their maker and perf, and simpleperf's from real phones.
# shellcheck disable=SC2154

bats_require_minimum_version 1.5.0

setup() {
	tools=$PTSNAP_BUILD/tests/coresight
	samples=${PTSNAP_SAMPLES-}/coresight
	PATH=$PTSNAP_BUILD:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

# Writes ptsnap.data, and in `truth` each thread's instructions in the order in which they ran.
make_trace() {
	"$tools/make_trace" "$tools/program" ptsnap.data "$@" >ran
	sort -s -k1,1 ran >truth
	[ "$(cut -d' ' -f1 truth | uniq | xargs)" = '100 101' ]
}

our_instructions() {
	for tid in 100 101; do
		ptsnap dump --ips --tid="$tid" | sed "s/^/$tid /"
	done
}

decodes_exactly() {
	make_trace "$@"
	our_instructions | diff truth -
	[ "$(ptsnap stats --json | jq -c '[.gaps, .instructions]')" = "[0,$(wc -l <truth)]" ]
}

equals_perf() {
	make_trace "$@"
	perf script -i ptsnap.data --itrace=i1i -F tid,ip >perf.txt
	awk '{ printf "%s %s\n", $1, substr("0000000000000000" $2, length($2) + 1) }' perf.txt |
		sort -s -k1,1 | diff - <(our_instructions)
	[ "$(wc -l <perf.txt)" = "$(wc -l <truth)" ]
}

need_samples() {
	[ -d "$samples" ] || skip "set PTSNAP_SAMPLES to the public sample traces"
}

count_packets() {
	ptsnap dump --packets "$samples/$1" | grep -c "${2:-^[^#]}"
}

@test "formatted ETMv4: instructions and thread ids equal perf's" {
	equals_perf
}

@test "raw ETE with ids in the VMID: instructions and thread ids equal perf's" {
	equals_perf raw
}

@test "a thread known only from ITRACE_START belongs to its process" {
	make_trace
	ptsnap show --json --tid=101 | jq -se 'length > 0 and all(.pid == 100 and .tid == 101)'
}

@test "two CPUs that share a sink are told apart" {
	decodes_exactly shared-sink
}

@test "trace ids come from AUX_OUTPUT_HW_ID, and may repeat between sinks" {
	decodes_exactly hw-id
}

@test "per-thread rings need no context ids" {
	decodes_exactly per-thread timeless
	decodes_exactly per-thread timeless raw
}

@test "snapshots are read" {
	decodes_exactly snapshot
}

@test "a trace without timestamps is decoded thread by thread" {
	decodes_exactly timeless
	ptsnap dump --ips | diff <(cut -d' ' -f2 truth) -
}

@test "calls are counted as they ran, and instructions stand in for time" {
	make_trace timeless
	for name in parse lookup leaf reply; do
		entry=$(printf %016x $((0x5500000000 + 0x$(nm "$tools/program" | sed -n "s/ T $name\$//p"))))
		calls=$(grep -c "$entry" truth)
		[ "$(ptsnap stats --json | jq ".functions[] | select(.name == \"$name\").calls")" = "$calls" ]
	done
	ptsnap show --json | jq -se '[.[].calls[] | select(.name == "serve") | .calls[] |
		select(.name == "parse") | .calls[]? | select(.name == "leaf") | .duration_ns] | min == 2'
	run -0 ptsnap show
	[[ $output == *'times are counts of instructions'* ]]
	ptsnap export --folded -o folded
	grep -q 'serve;lookup;leaf ' folded
}

@test "virtual timestamps become perf's time, which --time selects by" {
	decodes_exactly clock
	# Turn N starts at 1,000,000 + 10,000 N ticks of 2.5 ns, after 1 s. Thread 101 has turns 1, 4...
	ptsnap show --json --tid=101 | jq -se '.[0].start_ns == 1002525000'
	ptsnap dump --ips --tid=101 --time=1.004850,1.004860 >last
	[ -s last ]
	tail -n "$(wc -l <last)" truth | cut -d' ' -f2 | diff - last
	[ "$(wc -l <last)" -le $((90 + 94 * 7)) ]
}

@test "an overflow and a full buffer are gaps, and decoding goes on" {
	for fault in overflow:overflow truncated:lost 'raw truncated:lost'; do
		# shellcheck disable=SC2086
		make_trace ${fault%:*}
		our_instructions | diff truth -
		run -0 --separate-stderr ptsnap dump --events=gap
		[[ ${#lines[@]} == 1 && $output == *"${fault#*:}"* ]]
	done
}

@test "the number of jobs changes nothing" {
	make_trace shared-sink clock
	ptsnap dump --branches --jobs=1 >alone
	[ -s alone ]
	ptsnap dump --branches --jobs=4 | diff alone -
}

@test "without OpenCSD, ptsnap says what is missing" {
	make_trace
	run -0 ldd "$tools/ptsnap-without-opencsd"
	[[ $output != *opencsd* ]]
	run -1 "$tools/ptsnap-without-opencsd" show
	[[ $output == *'built without OpenCSD'*'hint: install libopencsd-dev'* ]]
}

@test "simpleperf: a kernel trace has all its packets" {
	need_samples
	[ "$(count_packets perf_kernel.data)" = 23806 ]
}

@test "simpleperf: formatted ETMv4 and raw ETE of one program have the same atoms" {
	need_samples
	for file in perf_etm.data perf_with_unformatted_trace.data; do
		ptsnap dump --packets "$samples/$file" | sed -n 's/.*I_ATOM.*; //p' | tr -d '\n' >"$file"
	done
	# One for each range in perf_inject.data.
	[ "$(wc -c <perf_etm.data)" = "$(awk -F: '/-[0-9a-f]+:/ { n += $2 } END { print n }' "$samples/perf_inject.data")" ]
	cmp perf_etm.data perf_with_unformatted_trace.data
}

@test "simpleperf: zero padding is not taken for packets" {
	need_samples
	[ "$(count_packets perf_for_small_binary.data I_ASYNC)" = 3 ]
	[ "$(count_packets perf_for_small_binary.data 'I_BAD\|I_RESERVED\|I_INCOMPLETE')" = 0 ]
}

@test "simpleperf: AUX records without their data are explained" {
	need_samples
	run -1 ptsnap stats "$samples/perf_with_missing_aux_data.data"
	[[ $output == *'the trace itself is missing'*hint:* ]]
}
