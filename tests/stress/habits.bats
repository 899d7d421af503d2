# SPDX-License-Identifier: GPL-2.0-only
# Files from perf under the habits of other CPUs, and with overflows, judged by the emulator's log.

load ../vm/lib
load ../vm/judges

workloads=$PTSNAP_BUILD/tests/workloads

@test "the habits of older and newer CPUs leave the instructions exact" {
	for profile in skylake recent; do
		guest pt-emulator set "profile=$profile"
		record "$profile" -e intel_pt/cyc/u -- "$workloads/stacks" siglongjmp >/dev/null
		matches_truth "$profile"
	done
}

# No packet proves the instructions between the last branch and the overflow, so those go too.
@test "overflows cost only the lost instructions and the straight run before each" {
	guest pt-emulator set overflow=500
	record overflows -e intel_pt//u -- "$workloads/sorter" >/dev/null
	ptsnap dump --ips overflows.data >ours 2>/dev/null
	true_ips overflows >truth
	gaps=$(ptsnap stats --json overflows.data | jq .gaps)
	[ "$gaps" -gt 10 ]
	awk '{ do if ((getline line <"truth") <= 0) exit 1; while (line "" != $0 "") }' ours
	[ "$(wc -l <truth)" -le $(($(wc -l <ours) + 100 * gaps)) ]
}
