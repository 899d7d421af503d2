# SPDX-License-Identifier: GPL-2.0-only
# ptsnap and `perf script` read each other's files, and agree.

load lib
load judges

workloads=$PTSNAP_BUILD/tests/workloads

@test "dump --ips gives perf's instructions, and as many as the emulator counts" {
	guest pt-emulator count pt-emulator truth sorter.truth perf record --quiet --no-bpf-event \
		--no-buildid -m 128,4M -o sorter.data -e intel_pt//u -- "$workloads/sorter" 2>counters >/dev/null
	matches_truth sorter
	[ "$(wc -l <sorter.ours)" = "$(awk '$1 == "traced" { print $2 }' counters)" ]

	lab_perf script -i sorter.data --itrace=i0ns -F ip | awk '{ print $1 }' >perfs
	sed 's/^0*//' sorter.ours >ours
	same_lines perfs ours
}

@test "perf script reads a capture, and gives its threads and branches" {
	guest ptsnap --timeout=600s --trigger=f -o capture.data -- "$workloads/rounds" -t 3 -n 20 >/dev/null
	leaf=$(ptsnap dump --branches --json capture.data |
		jq -r 'select(.flags == "call" and .to_function == "leaf").to[2:]' | sort -u)
	our_branches capture.data | cut -f1 >ours
	perf_branches capture.data | cut -f1 >perfs
	[ "$(grep -c " $leaf call" perfs)" = 600 ]
	# The kernel steps through probed instructions in a page of its own, at 0x7fffffffe000.
	grep -v ' tr \| 7fffffffe' perfs >perfs.outside
	grep -v ' tr ' ours >ours.outside
	same_lines perfs.outside ours.outside
}
