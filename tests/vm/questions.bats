#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Questions about the windows of one capture, whose answers the workload's source gives.
# shellcheck disable=SC2016,SC2154

load anywhere

record_commands() {
	record "${tracers[0]}" --trigger=run --note='cmd=args.command->name' "$@" -- commands
}

numbers() {
	windows 'map(.window)' "$@"
}

on_terminal() {
	NO_COLOR=1 script --quiet --return --command "$1 --no-pager" /dev/null </dev/null | tr -d '\r'
}

@test "--by, --where and --list go by notes and arguments" {
	record_commands --note='key=args.command->key'
	same "$(stats '.latencies | map([.value, .count])' --by=cmd)" '[["get",20],["keys",5]]'
	same "$(stats '.latencies[1] | [.slowest_window, .min_ns > 4e8]' --by=cmd)" '[20,true]'
	same "$(ptsnap stats --by=cmd | awk '$NF == "get" || $NF == "keys" { print $1, $NF }' | xargs)" '5 keys 20 get'
	same "$(stats '.latencies | map(.count) | unique' --by=serial)" '[1]'

	same "$(numbers --where='cmd == "keys"')" '[5,10,15,20,25]'
	same "$(numbers --where='cmd ~ "k*" && (key < 1 || duration > 1.8s)')" '[5,20]'
	same "$(numbers --where='serial % 10 == 3 && !(retval > 20) && cmd != "keys"')" '[4,14]'
	same "$(stats '[.latencies[0].count, .all_latencies]' --where='cmd == "get"')" '[20,[]]'
	same "$(ptsnap export --table=windows --where='arg1 == 0x18' | jq .window)" 25

	run -0 ptsnap show --list
	same "$(awk '/cmd = / { print $1 }' <<<"$output" | head -n5 | sed '2,$s/.*[05]$/keys/' | xargs)" \
		'20 keys keys keys keys'
	contains "${lines[1]}" 'run  cmd = keys, key = 3'
	same "$(grep -c 'cmd = ' <<<"$output")" 25

	run -1 ptsnap stats --by=cdm
	contains "$output" 'did you mean cmd?'
	run -1 ptsnap show --where='cmd == get'
	contains "$output" "no window has a value called 'get'"
	run -2 ptsnap show --where='cmd = "get"'
	contains "$output" "compare with '=='"
	run -0 ptsnap show --where='cmd == "set"'
	contains "$output" 'nothing matches --where'
}

@test "diff prints both windows' notes, and prefers a window with the same" {
	record_commands --note='id=args.serial'
	run -0 ptsnap diff
	contains "${lines[1]}" 'window 20 has cmd = keys, id = 19'
	contains "${lines[2]}" ' has cmd = keys, id = '
	contains "${lines[3]}" 'glue_outer: '
	run -0 ptsnap diff 1 20
	contains "$output" 'they have no note in common'
}

@test "--focus and --hide change every report alike" {
	record_commands
	same "$(windows 'map([.window, .calls[].name, .calls[].calls[0].name])' --focus=resize)" '[[20,"resize","doze"]]'
	same "$(windows '.[0] | [called("glue_outer"), called("glue_inner"),
		([.calls[] | recurse(.calls[]) | select(.name == "list_keys").calls[].name] | index("resize") != null)]' \
		-w20 --hide='glue_*')" '[0,0,true]'
	same "$(windows 'map(called("nanosleep") + called("clock_nanosleep")) | add' --hide='libc:*')" 0
	contains "$(ptsnap diff --hide='glue_*' | sed -n 4p)" 'resize: '
	same "$(ptsnap export --folded --focus=resize --hide=doze | cut -d';' -f1 | cut -d' ' -f1 | sort -u)" resize
	run -1 grep doze <(ptsnap export --folded --hide=doze)

	local totals='.functions | map(select(.name == ("run", "resize", "doze")) | [.name, .total_ns]) | sort'

	same "$(stats "$totals" --hide='glue_*')" "$(stats "$totals")"
	same "$(stats '[.functions[].self_ns] | add' --hide='glue_*')" "$(stats '[.functions[].self_ns] | add')"
	same "$(stats 'del(.functions[].self_instructions)' --hide=nothing)" "$(stats 'del(.functions[].self_instructions)')"
	same "$(stats '[.latencies[0].count, (.functions | map(.name) | index("run"))]' --focus=resize)" '[1,null]'
}

@test "on a terminal a long tree has only its hot path open, and --live takes the same options" {
	needs_pt
	record_commands --live --short --where='cmd == "keys"' --hide='glue_*' >live
	run -0 on_terminal 'ptsnap show -w20'
	contains "$output" resize
	contains "$output" '--full'
	[[ $output != *chore_* ]]
	same "$(on_terminal 'ptsnap show -w20 --full')" "$(ptsnap show -w20)"
	same "$(ptsnap show -w20 | grep -c chore_)" 40
	same "$(on_terminal 'ptsnap show -w1')" "$(ptsnap show -w1)"
	same "$(grep -c '^window' live) $(grep -c 'glue_\|chore_' live) $(grep -c resize live)" '5 0 1'
	run -2 ptsnap --trigger=run --hide=x -- true
	contains "$output" 'go with --live'
}

@test "instructions are counted for each function, and can rank windows" {
	needs_pt
	record_commands
	same "$(stats '([.functions[].self_instructions] | add) == .instructions and
		(.functions[] | select(.name == "run").total_instructions) == .instructions')" true
	same "$(stats '.functions[] | select(.name == "hash").self_instructions')" \
		"$(ptsnap dump --insns | grep -c ' hash\b')"
	same "$(stats '.functions[0].name' --sort=instructions)" '"hash"'
	same "$(numbers --window=slowest) $(numbers --window=slowest --by-instructions)" '[20] [8]'
	run -0 ptsnap diff --by-instructions
	contains "${lines[0]}" 'window 8 took 25,'
	contains "${lines[3]}" '100%  hash: its own code'
}

@test "the cost of our probes is no cause, and code without lines has offsets" {
	needs_pt
	objcopy --strip-debug "$PTSNAP_BUILD/tests/workloads/commands" bare
	record --tracer=pt --trigger=idle -- ./bare idle
	# At the first hit, the emulator translates the probe's code.
	run -0 ptsnap diff 9 1
	contains "$output" "[ptsnap's own probes, and no part of the program]"
	[[ ! $output =~ [0-9][0-9]%\ \ idle: ]]

	record --tracer=pt --trigger=run -- ./bare
	run -0 ptsnap diff 5 20
	[[ $output =~ ' at list_keys+0x'([0-9a-f]+)$'\n' ]]
	objdump -d --start-address=$((0x$(nm bare | awk '$3 == "list_keys" { print $1 }') + 0x${BASH_REMATCH[1]})) bare |
		grep -m1 '^ *[0-9a-f]*:' | grep -q '	j[a-z]*e '
	contains "$(ptsnap show -w5 --source)" 'doze  at list_keys+0x'
}
