#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Probes that stand for an entry or a return. sites_6.12.bats is a link to this file: that kernel
# lets no probe finish an instruction.
# shellcheck disable=SC2016,SC2034

load recorder

lab_kernel=$(sed -n 's/.*sites_\(.*\)\.bats$/\1/p' <<<"$BATS_TEST_FILENAME")
shapes='window { open s_*, closed; close return; timeout 600s }'

# record_shapes SCRIPT [ARGUMENT...]: at the same addresses each time.
record_shapes() {
	scenario "$@" <<<'ptsnap -e "$@" -- setarch -R sites >printed 2>summary'
}

results_agree() {
	diff <(ptsnap show --json | jq -r '"\(.calls[0].name) \(.args[0]) \(.args[1]) \(.retval)"') printed
}

trees() {
	windows 'map([.args[:3], .retval, .end, .callers, (.calls | .. | objects | [.name, .instructions])])' "$@"
}

@test "windows are those of probes on the first instruction and the returns" {
	local start
	start=$(nm "$PTSNAP_BUILD/tests/workloads/sites" | awk '$3 == "begin" { print "sites:0x" $1 }')

	# A probe at an address keeps all the others in place.
	record_shapes "$shapes window { open $start; for 1ms; keep 0 }" -o plain.data
	ptsnap dump --ips plain.data >plain
	for options in --gate=kfunc --gate=always --kernel; do
		record_shapes "$shapes" $options
		results_agree
		[[ $options != --kernel ]] || continue
		same "$(trees)" "$(trees plain.data)"
		cmp <(ptsnap dump --ips) plain
	done
}

@test "with samples too, arguments and results are those that the program prints" {
	record_shapes "$shapes" --tracer=samples
	results_agree
	same "$(windows 'map(.callers[0]) | unique')" '["caller","main"]'
}

@test "the emulator's log has each window, from the entry to the return" {
	scenario "$shapes window { open begin; for 600s }" <<-'END'
		pt-emulator truth truth ptsnap -e "$1" -- \
			sh -c 'cp /sys/kernel/tracing/uprobe_events .; exec taskset 1 "$0"' "$(command -v sites)" >printed
	END
	run -0 "$BATS_TEST_DIRNAME/../tools/windows_in_log.py" ptsnap.data truth.0 uprobe_events
	same "$output" "$(wc -l <printed) $(stats .instructions --window="1-$(wc -l <printed)")"
}

@test "two recordings of one function leave each other, and the program, alone" {
	scenario <<-'END'
		start_target rounds -w -n50
		start_recorder --tracer=samples --trigger=leaf -p "$target" -o first.data
		first=$recorder
		start_recorder --tracer=samples --trigger=leaf -p "$target"
		round
		stop_recorder
		round
		finish_target '100 calls'
		wait "$first"
	END
	same "$(windows 'map(.end) | tally' first.data) $(windows 'map(.end) | tally')" \
		'{"return":1000} {"return":500}'
}

@test "a return is finished without a step, where the kernel lets it be" {
	scenario <<-'END'
		ptsnap --tracer=samples --trigger=s_empty --dry-run -- sites 2>outline
		exits_with 3 ptsnap --tracer=samples --trigger='s_* /0/' -- setarch -R sites >printed 2>summary
		setarch -R sites | cmp - printed
	END
	if [[ $lab_kernel ]]; then
		contains "$(<outline)" '(ret, stepped); a call costs 2 traps (~'
	else
		contains "$(<outline)" '(ret); a call costs 1 trap (~'
	fi
}
