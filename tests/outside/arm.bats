#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Traces from Arm hardware whose code is in other projects' repositories.

setup() {
	PATH=$PTSNAP_BUILD:$BATS_TEST_DIRNAME/../coresight:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

# Compares how often each instruction ran with what simpleperf's own decoder says in $2.
equals_simpleperf() {
	samples=${PTSNAP_SAMPLES:?set it to the public sample traces}/coresight
	: "${SIMPLEPERF:?set it to the source folder of simpleperf}"
	sed -En 's/^([0-9a-f]+)-([0-9a-f]+):/\1 \2 /p' "$samples/$2" | while read -r first last count; do
		for ((at = 16#$first; at <= 16#$last; at += 4)); do
			printf '%03x %d\n' $((at % 4096)) "$count"
		done
	done | awk '{ ran["" $1] += $2 } END { for (at in ran) print ran[at], at }' | sort -k2 >expected
	ptsnap dump --ips --symfs="$SIMPLEPERF/testdata/etm" "$samples/$1" >ips
	cut -c14- ips | sort | uniq -c | awk '{ print $1, $2 }' | diff expected -
	[ "$(wc -l <ips)" = "$3" ]
}

@test "simpleperf: formatted ETMv4 gives its ranges" {
	equals_simpleperf perf_etm.data perf_inject.data 944
}

@test "simpleperf: raw ETE gives its ranges" {
	equals_simpleperf perf_with_unformatted_trace.data perf_inject.data 944
	equals_simpleperf perf_for_small_binary.data perf_inject_small.data 49387
}

@test "OpenCSD's q_elem snapshot has the instructions that OpenCSD 1.8 finds" {
	convert.py snapshot "${OPENCSD_SOURCE:?set it to the source folder of OpenCSD}/decoder/tests/snapshots-ete/q_elem" ETB_2 ptsnap.data
	ptsnap stats --json | jq -en 'input | .instructions == 1210 and .gaps == 9'
}
