# SPDX-License-Identifier: GPL-2.0-only
# Node's jitdump files, whose times are not perf's, judged by the order in which the program calls.

load lib
load judges

node=(node --perf-prof --always-sparkplug --expose-gc --no-compilation-cache --single-threaded
	"$BATS_TEST_DIRNAME/../workloads/recompiles.js")
# shellcheck disable=SC2054
perf=(perf record --quiet --no-bpf-event --no-buildid -m 128,64M -e intel_pt//u --delay=-1
	--control=fifo:control,ack)

# perf, and the runtime, get their FIFOs in a folder of the guest's own.
in_own_folder() {
	guest_script "$PWD" <<-EOF
		cd "\$(mktemp -d)"
		mkfifo control ack
		$1
		cp perf.data jit-*.dump "\$1"
	EOF
}

# In the guest, which has the vDSO.
steps_are_named_in_order() {
	guest ptsnap show --json --symfs=. perf.data >trees 2>messages
	run -1 grep -F .dump messages
	grep -o '"JS:^step_[0-9]*' trees | sed 's/.*_//' >ours
	seq 30 59 >theirs
	same_lines theirs ours
	ptsnap dump --branches --symfs=. perf.data 2>/dev/null | grep -ao '=> [0-9a-f]* JS:^step_[0-9]*' |
		awk '!seen[$3]++ { print $2 }' | sort -u >entries
	# The 30 functions did share addresses.
	[[ -s entries ]]
	(($(wc -l <entries) < 25))
}

@test "functions that Node compiles to reused addresses have their own names" {
	in_own_folder "${perf[*]} -- ${node[*]}"
	steps_are_named_in_order
}

@test "and so they have when perf attaches later" {
	in_own_folder "mkfifo started; ${node[*]} & read -r <started; ${perf[*]} -p \$!"
	steps_are_named_in_order
}
