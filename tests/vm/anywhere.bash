# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# For a file of tests whose name chooses the machine. NAME_6.1.bats is a link to NAME.bats, for that
# kernel, and NAME_native.bats records on this machine, with probes only in its own workloads.

# shellcheck source=recorder.bash
source "${BASH_SOURCE[0]%/*}/recorder.bash"

lab_kernel=$(sed -n 's/.*_\([^_/]*\)\.bats$/\1/p' <<<"$BATS_TEST_FILENAME")
# A sample takes the emulator a hundred times as long as a CPU.
rate=--rate=200
tracers=(--tracer=pt "$rate")
if [[ $lab_kernel == native ]]; then
	rate=--rate=2000
	tracers=("$rate")
	guest() { "$@" </dev/null; }
fi

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	[[ $lab_kernel != native ]] || ptsnap doctor >report 2>&1 ||
		skip "this machine cannot record: $(grep -m1 -v '^ok' report)"
}

lab_only() {
	[[ $lab_kernel != native ]] || skip "it probes the kernel or other processes, which only the lab may"
}

needs_pt() {
	[[ $lab_kernel != native ]] || skip "it counts instructions, which takes the lab's PT"
}
