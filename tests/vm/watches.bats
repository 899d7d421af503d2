#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# `watch`: the times, arguments and results of inner calls, judged by the workload's clock and source.
# shellcheck disable=SC2016,SC2154

load anywhere

# The older kernels are there for their verifiers, and their ways to probe many functions.
[[ $lab_kernel != 6.1 ]] || tracers=("$rate")

# The watched calls of the first window, each after the path that leads to it.
watched() {
	windows '[.[0].calls[] | {path: [], node: .} | recurse(.path as $path | .node | .name as $name |
		.calls[] | {path: ($path + [$name]), node: .}) | select(.node.args) | .node + {path}] | '"$1"
}

@test "each watched call is an exact node under its callers, with its arguments and result" {
	for tracer in "${tracers[@]}"; do
		record "$tracer" --trigger=request --watch=lookup -- watched time >took
		same "$(watched 'map([.path, .values, .args[0], .estimated]) | .[2]')" \
			'[["request","search"],{"key":"2","ms":"25","retval":"-2"},"0x2",null]'
		# The emulator's clocks part by a little.
		same "$(watched "[map(.duration_ns), $(jq -cs . took)] | transpose |
			map(.[0] > 0.99 * .[1][0] and .[0] < 1.01 * .[1][1])")" '[true,true,true]'
		same "$(windows '.[0] | [.gaps, called("lookup")]')" '[0,3]'
		# Of the 45 ms that it sleeps, a busy host may let some pass before the guest switches.
		same "$(ptsnap stats --json --focus=lookup | jq '.off_cpu_ns > 45e6 / 2')" true
		contains "$(ptsnap show)" 'lookup(key=1, ms=15) = -1'
		same "$(stats '.functions[] | select(.name == "lookup").total_ns')" "$(watched 'map(.duration_ns) | add')"
	done
}

@test "recursion, tail calls and longjmp keep each result with its call" {
	for tracer in "${tracers[@]}"; do
		record "$tracer" --trigger=request --watch='factorial, pass_on' --watch=last,give_up,request \
			-- watched shapes
		diff - <(watched 'map("\(.path + [.name] | join(">")) \(.values | map(.)) \(.unwound)")[]' | jq -r .) <<-'END'
			request>factorial ["3","6"] null
			request>factorial>factorial ["2","2"] null
			request>factorial>factorial>factorial ["1","1"] null
			request>pass_on ["20","41"] null
			request>pass_on>last ["40","41"] null
			request>give_up ["9"] true
			request>last ["1","2"] null
		END
	done
}

@test "the calls of a request, and a goroutine's, are watched too" {
	for tracer in "${tracers[@]}"; do
		record "$tracer" -e 'window { open request key 1; close return }' --watch=pass_on -- watched shapes
		same "$(watched 'map(.values.retval)[1:]')" '["41"]'
		record "$tracer" --trigger=main.main --watch=main.spread -- "$PTSNAP_BUILD/tests/values/typed_go"
		same "$(watched 'map([.name, .values.a, .values.retval])')" '[["main.spread","7","34"]]'
	done
}

@test "of all the kernel's tcp_ functions, the one that first returned an error is named" {
	local functions='tcp_*'

	lab_only
	# That kernel takes them one by one, which in the lab would take minutes.
	[[ $lab_kernel != 6.1 ]] || functions='tcp_*sockopt, tcp_v4_parse_*'
	for tracer in "${tracers[@]}"; do
		record "$tracer" --trigger=kprobe:__x64_sys_setsockopt --watch="$functions" -- watched refused
		same "$(watched 'map(select(.first_error) | [.name, .values.retval, (.path | index("tcp_setsockopt") != null)])')" \
			'[["tcp_v4_parse_md5_keys","-22 (EINVAL)",true]]'
		same "$(windows '.[0] | [.values.retval, .gaps]')" '["-22 (EINVAL)",0]'
		contains "$(ptsnap show --short)" '= -22 (EINVAL)  <- the first to return this error'
		run -1 grep 'probe\|ftrace\|return_to_handler\|unwound' <(ptsnap show --no-fold)
	done
}
