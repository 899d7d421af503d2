#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What is read from a trace depends neither on the number of jobs nor on where decoding starts.
# `make tsan` runs these tests with a PTSNAP_READER that ThreadSanitizer watches.

load lib

rounds=$PTSNAP_BUILD/tests/workloads/rounds
read -ra reader <<<"${PTSNAP_READER:-ptsnap}"

# same_at_any_jobs FILE
same_at_any_jobs() {
	local command jobs

	for command in "stats --json" "show --no-fold" "dump --branches"; do
		for jobs in 1 2 5; do
			# shellcheck disable=SC2086 # the command is several words
			"${reader[@]}" $command --jobs=$jobs "$1" >"$jobs.out"
		done
		[ -s 1.out ]
		cmp 1.out 2.out
		cmp 1.out 5.out
	done
}

index_is_only_a_hint() {
	local offset size command at

	read -r offset size < <(od -An -tu8 -j40 -N16 "$1")
	at=$(od -An -tu8 -j$((offset + size - 20)) -N8 "$1")
	((at > offset && at < offset + size))
	# No index at all; a run that starts elsewhere; one that has another number of windows.
	for at in $((offset + size - 28)) $((at + 60)) $((at + 84)); do
		cp "$1" spoilt.data
		printf '\x01' | dd of=spoilt.data bs=1 seek="$at" conv=notrunc status=none
		for command in "stats --json" "show --window=slowest" "show --window=200-203"; do
			# shellcheck disable=SC2086
			"${reader[@]}" $command - <"$1" >whole.out
			# shellcheck disable=SC2086
			"${reader[@]}" $command - <spoilt.data | cmp - whole.out
		done
	done
}

leaf_calls() {
	"${reader[@]}" stats --json "$1" | jq '.functions[] | select(.name == "leaf").calls'
}

@test "the streams of two CPUs read the same at any number of jobs, and from any time" {
	guest perf record --quiet --no-bpf-event -m 256,32M -e intel_pt//u -o perf.data -- \
		"$rounds" -t 4 -n 100 -m -j 500
	[ "$(leaf_calls perf.data)" = 4000 ]
	same_at_any_jobs perf.data
	# A range of time keeps the decoders from folding.
	"${reader[@]}" stats --json perf.data >folded.json
	"${reader[@]}" stats --json --time=0.001, perf.data | cmp - folded.json

	# The last lines are the main thread's exit. Their estimated times depend on where units start.
	local from
	from=$(tail -n 50000 1.out | sed -n '1s/.* \([0-9.]*\): .*/\1/p')
	"${reader[@]}" dump --branches --time="$from," perf.data >late.out
	(($(wc -l <late.out) < $(wc -l <1.out) / 2))
	[ "$(tail -n 100 late.out | cut -d: -f2-)" = "$(tail -n 100 1.out | cut -d: -f2-)" ]
}

@test "many small windows, and a few large ones, read the same at any number of jobs" {
	guest ptsnap --timeout=600s --aux-size=32M --trigger=f -o small.data -- "$rounds" -t 4 -n 100 -m -j 200
	[ "$(leaf_calls small.data)" = 4000 ]
	same_at_any_jobs small.data
	index_is_only_a_hint small.data

	guest ptsnap --timeout=600s --aux-size=32M --trigger=f -o large.data -- "$rounds" -t 2 -n 1 -j 100000
	[ "$(leaf_calls large.data)" = 20 ]
	same_at_any_jobs large.data
}
