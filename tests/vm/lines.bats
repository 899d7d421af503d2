#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Inlined functions and source lines.
# shellcheck disable=SC2016,SC2154

load anywhere
load ../golden/terminal

workloads=$PTSNAP_BUILD/tests/workloads

teardown() {
	close_terminal
	no_machine_failed
}

# line MARK FILTER [OPTION...]: of the line of serve() that has the comment MARK.
line() {
	ptsnap annotate serve --json "${@:3}" | jq -c --argjson line \
		"$(sed -n "\|/\* $1 \*/|=" "$BATS_TEST_DIRNAME/../workloads/lines.c")" "select(.line == \$line) | $2"
}

@test "inlined frames equal llvm-symbolizer's, and executions the emulator's log, in C++ and Rust" {
	needs_pt
	for program in inlined_{cxx,rust}; do
		guest env LD_BIND_NOW=1 pt-emulator truth "$program" ptsnap --tracer=pt --timeout=600s --trigger=main -- "$workloads/$program" 1
		run -0 "$vm_tests/../tools/inline-judge.py" "$workloads/$program" "$program".?
		((output >= 10000))
	done
}

@test "show, diff, the exports and browse go into the inlined function that took the time" {
	for tracer in "${tracers[@]}"; do
		size=$([[ $tracer == --tracer=pt ]] && echo 2000 || echo 1000000)
		# On a busy host, interrupts may take most of the slow call, or make a fast one slow.
		for _ in {1..20}; do
			record "$tracer" --trigger=serve -- lines 5 3 "$size"
			[[ $(windows '(.[3] | .calls[0].duration_ns -
				([.calls[0].calls[], (.events[] | select(.depth == 1)) | .duration_ns] | add // 0)) as $own |
				$own > 0.7 * .[3].duration_ns and $own > 3 * .[1].duration_ns') == false ]] || break
		done
		contains "$(ptsnap show -w4)" '  scramble (inlined)'
		contains "$(ptsnap diff 2 4 | sed -n 2p)" 'scramble (inlined): '
		same "$(ptsnap show --no-inlines | grep -c scramble) $(windows 'map(called("scramble")) | add')" '0 0'
		contains "$(ptsnap show -w4 --source)" 'scramble (inlined)  at lines.c:44'
		same "$(windows '.[3].calls[0] | .duration_ns as $all | [.calls[] | select(.inlined)] |
			[(map(.name) | unique), (map(.duration_ns) | add > $all / 2)]' --inlines)" '[["scramble"],true]'
		same "$(stats '.functions | max_by(.self_ns) | [.name, .inlined, .calls]' --inlines -w4)" '["scramble",true,null]'
		same "$(stats '[.instructions, .samples]' --inlines)" "$(stats '[.instructions, .samples]')"
		contains "$(ptsnap export --folded --inlines)" 'serve;scramble '
		same "$(ptsnap export --table=calls --inlines | jq -cs 'map(select(.inlined).name) | unique')" '["scramble"]'
		same "$(line slow '.total_ns > .beside.total_ns' -w4 --beside=2)" true
		same "$(line never '[.executions // 0, .total_ns]')" '[0,0]'
		contains "$(ptsnap annotate scramble)" 'sink = sink * 31 + i; /* inlined */'

		open_terminal 120 40 'ptsnap browse -w4'
		shows 'scramble \(inlined\)'
		press g s '^\*.* 44 +scramble\(size \* 50\); /\* slow'
		press q 'called from main'
		press i 'serve$'
		press Q 'status 0'
		close_terminal
	done
}

@test "in sampled code without lines, each call names its callee" {
	strip --strip-debug -o lineless "$workloads/watched"
	record "$rate" --trigger=request -- ./lineless time >took
	same "$(ptsnap annotate request | grep -o 'calls s[a-z]*' | sort | xargs)" 'calls search calls spin'
}

@test "each line has its executions and its branches, in one window or beside another" {
	needs_pt
	record --tracer=pt --trigger=serve -- lines 5 3
	same "$(line always .executions) $(line quarter .executions) $(line never .executions)" '5 125 0'
	same "$(line branch '[.executions, ([.taken, .not_taken] | sort)]' -w1)" '[100,[25,75]]'
	same "$(line inlined '[.executions, .inlined]')" '[50000,true]'
	same "$(line slow '[.executions, .beside.executions]' --by-instructions --beside=typical)" '[1,0]'
	contains "$(ptsnap annotate serve -w4 --beside=1 | grep '^!')" '/* slow */'
	same "$(ptsnap annotate serve --json -j1 | md5sum)" "$(ptsnap annotate serve --json -j3 | md5sum)"
	# The lines add up to the call, but for the probes.
	same "$(ptsnap annotate serve --asm --json | jq -s 'map(.executions) | add')" \
		"$(stats '.functions[] | select(.name == "serve").self_instructions')"
	[[ $(ptsnap annotate serve --asm) =~ \ 125\ [^$'\n']*call\ [^$'\n']*\<leaf\> ]]

	run -1 ptsnap annotate checks
	contains "$output" 'did you mean checksum?'

	# As an editor on Windows saves it.
	mkdir saved
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' "$BATS_TEST_DIRNAME/../workloads/lines.c"; } >saved/lines.c
	run -0 ptsnap annotate serve --source-dir=saved
	contains "$output" 'saved/lines.c is newer than the capture'
	same "$(grep -v lines.c <<<"$output")" "$(ptsnap annotate serve | grep -v lines.c)"
}

@test "the check by which a kernel call failed stands out beside a call that did not" {
	lab_only
	record --tracer=pt --kernel --trigger=kprobe:__x64_sys_getpriority -- \
		python3 -ISc 'import os; os.getpriority(0, 0); os.getpriority(9, 0)'
	same "$(windows 'map(.values.retval | test("EINVAL"))')" '[false,true]'
	same "$(ptsnap annotate '*sys_getpriority' -w2 --beside=1 --json |
		jq -s 'map(select(.executions == 1 and .beside.executions == 1 and .taken != .beside.taken)) | length')" 1
}
