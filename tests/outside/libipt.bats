#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Intel's own cases for a PT decoder. Each is assembled by libipt's pttc, which needs yasm.

setup() {
	PATH=$PTSNAP_BUILD:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

# docs/decoder.md explains each.
readonly differences=(pip-pip_mov_cr3-fail ptxed-resync-bad_query-{fup-tip,ovf,tip} ptxed-resync-psb-bad_status-psb)

# directive NAME FILE
directive() {
	sed -n "s/^[; \t]*$1[ \t]\+//p" "$2"
}

# agrees CASE EXPECTED CPU: ptsnap lists the instructions in that file, or as many as it counts.
agrees() {
	local name options filter count
	name=$(basename "$1" .ptt)
	options=("--image=$name.bin:0:$(directive '\[\?org' "$1" | tr -d ']')")
	filter=$(directive opt:ptxed "$1" | sed -n 's/.*addr0_a \([^ ]*\) .*addr0_b \([^ ]*\).*/\1-\2/p')
	count=$(sed -n 's/^insn: *\([0-9]*\).*/\1/p' "$2")

	ptsnap dump --ips --raw "${options[@]}" ${3:+"--cpu=$3"} ${filter:+"--filter=$filter"} "$name.pt" >ours 2>/dev/null
	if [[ $count ]]; then
		(($(wc -l <ours) == count))
	else
		sed -n 's/^\(? \)\?\([0-9a-f]\{16\}\).*/\2/p' "$2" | cmp -s - ours
	fi
}

@test "libipt's cases decode to the instructions that it expects" {
	local cases=0 case cpu cpus expected

	: "${LIBIPT:?set it to the source folder of libipt}" "${PTTC:?set it to the pttc built from that}"
	for case in "$LIBIPT"/test/src/*.ptt; do
		grep -q 'exp(ptxed)' "$case" || continue
		((++cases))
		cpus=$(directive cpu "$case")
		for cpu in ${cpus:-''}; do
			expected=$("$PTTC" ${cpu:+--cpu "$cpu"} "$case" | tr ' ' '\n' | grep -E -- '-ptxed(-cpu_.*)?\.exp$')
			agrees "$case" "$expected" "$cpu" || basename "$case" .ptt
		done
	done >differing
	echo "# $(sort -u differing | wc -l) of $cases cases differ" >&3
	diff <(printf '%s\n' "${differences[@]}" | sort) <(sort -u differing)
}
