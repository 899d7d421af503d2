# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# For tests of the emulator: records with perf, and holds decoders against the ground truth.

# shellcheck source=lib.bash
source "${BASH_SOURCE[0]%/*}/lib.bash"

flows=$PTSNAP_BUILD/tests/workloads/flows

# perf_record ARGUMENT...: makes perf.data and truth.CPU. The ring holds any trace of these tests.
perf_record() {
	guest pt-emulator truth truth perf record --quiet --no-bpf-event --no-buildid-mmap \
		-m,32M "$@" >/dev/null
}

# Sets kernel_code to a copy of the running kernel's text. Making it is slow, so tests share one.
need_kernel_code() {
	local machine machine_link

	need_machine
	kernel_code=$machine/kernel.data/kcore_dir/kallsyms
	[[ -e $kernel_code ]] ||
		guest perf record --quiet --no-bpf-event --kcore -e intel_pt//k \
			-o "$machine/kernel.data" true
}

# equal ACTUAL EXPECTED
# libipt_agrees [MINIMUM]: with the truth, over at least so many instructions. Sets overflows.
libipt_agrees() {
	local cpu counts total=0

	overflows=0
	for cpu in 0 1; do
		counts=$("$PTSNAP_BUILD/tests/tools/libipt_replay" perf.data "$cpu" "truth.$cpu")
		total=$((total + ${counts% *}))
		overflows=$((overflows + ${counts#* }))
	done
	((total >= ${1:-10000}))
}

# perf_agrees: each CPU's instructions are those of the truth, and there is no error.
perf_agrees() {
	local cpu

	lab_perf script --itrace=i0nse -F cpu,ip ${kernel_code:+"--kallsyms=$kernel_code"} >decoded
	[[ -s decoded ]]
	same "$(grep -m3 error decoded)" ''
	for cpu in 0 1; do
		# perf pads an address with spaces, and the truth with zeros.
		cmp <(LC_ALL=C grep -F "[00$cpu]" decoded | cut -b8- | tr ' ' 0) <(cut -b-16 "truth.$cpu")
	done
	rm decoded truth.*
}

# packets PATTERN: counts the packets of perf.data that perf lists like this.
packets() {
	[[ -e packets ]] || lab_perf script -D --itrace=e >packets
	grep -cE "^\.  [0-9a-f]{8}: .* $1" packets || true
}
