#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# `ptsnap --trigger=FUNCTION`, from the probe to the call tree.

load recorder

@test "8 threads that start after the attach, sleep and migrate give 8,000 whole windows" {
	eight_thousand_windows
	same "$(stats .gate)" '"kfunc"'
}

@test "no output has code from outside the function" {
	record --trigger=f -- rounds -t2 -n20
	whole_windows 40
	same "$(stats '[.functions[].name] | sort')" '["f","leaf"]'

	# The workload is position-independent, so compare offsets within the page.
	local allowed=() start size name
	while read -r start size _ name; do
		[[ $name != f && $name != leaf ]] ||
			mapfile -t -O "${#allowed[@]}" allowed < <(seq $((0x$start)) $((0x$start + 0x$size - 1)))
	done < <(nm -S "$PTSNAP_BUILD/tests/workloads/rounds")
	printf '%x\n' "${allowed[@]}" | grep -o '...$' >allowed
	ptsnap dump --ips | sort -u >ips
	[[ -s ips ]]
	same "$(grep -o '...$' ips | grep -Fxvf allowed)" ''
}

@test "a command's forked workers are followed" {
	record --trigger=f -- rounds -p3 -t2 -n50
	whole_windows 300
	same "$(windows '[map(.pid) | tally[]]')" '[100,100,100]'
}

@test "workers that forked before the attach are followed, and a bystander is not" {
	scenario <<-'END'
		start_target rounds -w -p3 -t2 -n50
		start_recorder --trigger=f --timeout=600s -p "$target"
		rounds -n7
		round
		stop_recorder
		finish_target
	END
	whole_windows 300
	same "$(windows '[map(.pid) | tally[]]')" '[100,100,100]'
}

@test "--slower-than keeps the slow calls, and none of the others' trace" {
	record --trigger=f --slower-than=1s -- rounds -t3 -n100 -s1100
	# A fast call is slow too, if the host stalls the guest in it.
	local stalled
	stalled=$(stats 'calls("fast_path")')
	whole_windows $((3 + stalled))
	same "$(stats '[.windows.discarded, calls("slow_path")]')" "[$((297 - stalled)),3]"
	same "$(windows 'map(.duration_ns > 0.99e9) | unique')" '[true]'

	# perf decodes all that is in the file, and knows nothing of windows.
	lab_perf script -i ptsnap.data --itrace=b -F tid,ip,sym | sort -u >branches
	same "$(awk '/slow_path/ { print $1 }' branches | uniq | wc -l)" 3
	((stalled)) || same "$(grep fast_path branches)" ''
}

@test "a function of python3 is traced" {
	record --trigger=PyLong_FromString -- /usr/bin/python3 -IS -c 'for i in range(5): int("9" * 40)'
	mv ptsnap.data five.data
	record -o eight.data --trigger=PyLong_FromString -- \
		/usr/bin/python3 -IS -c 'for i in range(8): int("9" * 40)'
	same $(($(stats .windows.kept eight.data) - $(stats .windows.kept five.data))) 3
	same "$(windows 'map([.end, .gaps, .calls[].name]) | unique' eight.data)" \
		'[["return",0,"PyLong_FromString"]]'
}

@test "a window of libc's qsort holds every call of a PIE program's comparator" {
	record --trigger=libc.so.6:qsort -- sorter >"comparisons"
	same "$(stats '[calls("compare"), .gaps]')" "[$(<comparisons),0]"
	same "$(windows 'map([.end, .args[1], .calls[].name]) | [length, unique[]]')" \
		'[3,["return","0xc8","qsort"]]'
}

escapes_end_as_unwound() {
	record --trigger=f -- escapes "$1" >"output"
	same "$(<output)" '3 returns, 3 escapes'
	same "$(windows 'map(.end) | join(" ")')" '"return unwound return unwound return unwound"'
	same "$(stats '[calls("leave"), calls("outside"), .gaps]')" '[6,0,0]'
}

@test "an exception through the function leaves the program running" {
	escapes_end_as_unwound throw
}

@test "a longjmp out of the function leaves the program running" {
	escapes_end_as_unwound longjmp
}

@test "a function that begins with vzeroupper computes what it does untraced" {
	record --trigger=f -- upper_half >"output"
	same "$(xargs <output)" '0 0 0'
	same "$(windows 'map([.end, .retval]) | [length, unique[]]')" '[3,["return","0x0"]]'
}

@test "a misspelt function gets near matches, and the command does not run" {
	scenario <<<'exits_with 2 ptsnap --trigger=slow_pth -- rounds >output 2>errors'
	contains "$(<errors)" slow_path
	[[ ! -s output && ! -e ptsnap.data ]]
}
