# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of the recorder: they record in the guest, and judge the capture on the host.

# shellcheck source=lib.bash
source "${BASH_SOURCE[0]%/*}/lib.bash"

session_library=$(realpath "${BASH_SOURCE[0]%/*}/session.bash")

# scenario [ARGUMENT...] <SCRIPT: runs a script in the guest, after session.bash, in the test's
# folder and with the workloads on its PATH.
scenario() {
	guest bash -c "source ${session_library@Q}; PATH=${PTSNAP_BUILD@Q}/tests/workloads:\$PATH
		$(cat)" scenario "$@"
}

# record ARGUMENT...: no window times out, however long the host stalls the guest.
record() {
	scenario "$@" <<<'ptsnap --timeout=600s "$@" 2>summary'
}

# stats FILTER [FILE], where calls("NAME") is a function's count. is_bpf tests a name for a BPF
# program or its caller, and leaves out bpf_prog_free() and the like, which any interrupt may run.
stats() {
	ptsnap stats --json "${@:2}" |
		jq -c 'def calls(f): [.functions[] | select(.name == f).calls] | add // 0;
			def is_bpf: test("^bpf_prog_([0-9a-f]{16}|hidden)|bpf_trace");
			'"$1"
}

# windows FILTER [FILE], over the array of all windows, where called("NAME") counts in one window.
windows() {
	ptsnap show --json "${@:2}" |
		jq -cs 'def called(f): [.calls[] | recurse(.calls[]?) | select(.name == f)] | length;
			def tally: group_by(.) | map({key: (.[0] | tostring), value: length}) | from_entries;
			'"$1"
}

# whole_windows N [FILE]: the capture holds N calls of the `rounds` workload's f(), and no more.
whole_windows() {
	same "$(stats '[.windows.kept, .windows.lost, .gaps, calls("f"), calls("leaf"),
		calls("outside") + calls("run_thread")]' "${@:2}")" "[$1,0,0,$1,$(($1 * 10)),0]"
	counts_add_up "${@:2}"
}

counts_add_up() {
	same "$(stats '.windows | .opened - .kept - .discarded - .lost' "$@")" 0
}

# The test that every gate must pass. 8 threads start after the recorder, sleep and migrate.
eight_thousand_windows() {
	scenario "$@" <<-'END'
		start_target rounds -w -t8 -n1000 -m
		start_recorder --trigger=f --timeout=600s --aux-size=16M "$@" -p "$target"
		round
		finish_target
		wait "$recorder"
	END
	whole_windows 8000
	same "$(windows 'map([.end, .calls[].name, called("leaf")]) | unique')" '[["return","f",10]]'
	same "$(windows '[map(.tid) | tally[]] | unique')" '[1000]'
	same "$(stats 'calls("migrate")')" 160
}

# Each window of f() has all its ten calls of leaf(), or a gap.
damage_is_marked() {
	same "$(windows 'map(select(.gaps == 0 and called("leaf") != 10).window)' "$@")" '[]'
}

# For `look_back crash`, with its output in ./address. The faulting instruction itself never
# completes, so the last one in the trace is the one-byte nop before it.
ends_at_the_fault() {
	same "$(ptsnap dump --ips | tail -n1)" "$(printf %016x $((0x$(<address) - 1)))"
}

need_perfetto() {
	local status=0

	perfetto=$("${lab%/*}/perfetto-folder") || status=$?
	((status != 77)) || skip "set PTSNAP_PERFETTO, or install micromamba to get Perfetto from conda-forge"
	return "$status"
}

# query SQL...: asks Perfetto's trace processor about ./trace.pftrace.
query() {
	node "$vm_tests/../tools/perfetto-query.js" "$perfetto" trace.pftrace "$@"
}
