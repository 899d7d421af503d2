#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The cheap places that stand for entries and returns, and what is said of them. The functions are
# those of tests/workloads/sites_shapes.S.
# shellcheck disable=SC2016,SC2154

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD:$PTSNAP_BUILD/tests/tools:$PATH
	cd "$PTSNAP_BUILD/tests/workloads" || return
}

# outlines FUNCTIONS [MORE OF THE SCRIPT]
outlines() {
	show_plan "window { open $1; close return } ${2-}" ./sites | sed -n 's/^traps //p'
}

@test "probes go on instructions that the kernel emulates, where the values are still known" {
	diff - <(outlines 's_je, s_joins, s_spills, s_leaves, s_recurses, closed') <<-'END'
		1+0 1+0 s_je begins at +0x7 (jz); ends at +0x7 (jz)
		2+0 2+1 s_joins begins at +0x4 (push); ends at +0xb (jz), +0x1f (jmp), +0x14 (mov, stepped)
		2+0 2+0 s_spills begins at +0x9 (call); ends at +0x13 (jmp)
		2+0 2+0 s_leaves begins at +0x0 (push); ends at +0xb (nop)
		1+0 2+0 s_recurses begins at +0x9 (jz); ends at +0x9 (jz), +0x1d (jmp)
		2+0 2+0 closed begins at caller+0x1 (call); ends at caller+0xe (jz)
	END
}

@test "they pass no unknown result, loop, label, changed argument or access that could fault" {
	diff - <(outlines 's_computes, s_loops, s_switches, s_shared, s_clobbers, s_touches') <<-'END'
		1+1 1+1 s_computes begins at +0x3 (jz); ends at +0xc (ret, stepped)
		0+2 0+2 s_loops begins at +0x0 (mov, stepped); ends at +0x9 (ret, stepped)
		2+0 2+1 s_switches begins at +0x4 (jnbe); ends at +0x1e (ret, stepped), +0x22 (jnz)
		1+1 1+1 s_shared begins at +0x0 (mov, stepped); ends at +0x6 (jz)
		0+2 0+2 s_clobbers begins at +0x0 (xor, stepped); ends at helper+0x4 (ret, stepped)
		0+2 0+2 s_touches begins at +0x0 (mov, stepped); ends at +0xb (ret, stepped)
	END
}

@test "a return that BPF can finish is preferred to a step" {
	diff - <(CAN_FINISH=1 outlines 's_joins, s_loops') <<-'END'
		2+0 2+0 s_joins begins at +0x4 (push); ends at +0x1b (ret)
		1+1 1+1 s_loops begins at +0x0 (mov, stepped); ends at +0x9 (ret)
	END
}

@test "no probe moves so far that a script's probes would fire in another order" {
	[[ $(outlines closed 'on caller { $calls++ }') == *'closed begins at +0x0 (endbr64, stepped);'* ]]
	[[ $(outlines s_je "window { open sites:0x$(nm sites | awk '$3 == "begin" { print $1 }'); for 1s }") == \
		*'s_je begins at +0x0 (endbr64, stepped); ends at +0xb (ret, stepped), +0x11 (ret, stepped)'* ]]
}

@test "in 1,000 functions of libc, probes are on objdump's instructions, and most entries on emulated ones" {
	local libc
	libc=$(ldd sites | awk '/libc\.so/ { print $3 }')
	show_plan "window { open $libc:s*, $libc:p*, $libc:f*, $libc:g*, $libc:m*, $libc:w*; close return }" \
		./sites >"$BATS_TEST_TMPDIR/plan"
	objdump -d --no-show-raw-insn "$libc" | tr -d : >"$BATS_TEST_TMPDIR/code"
	awk 'NR == FNR { code[$1] = $2 ~ /^(repz|bnd|cs|data16)$/ ? $3 : $2; operand[$1] = $3; next }
		$2 != "uprobe" || $3 !~ /libc\.so/ { next }
		!($4 in code) || code[$4] ~ /^(v|kmov|lock)/ { print $0, "is", code[$4]; bad = 1 }
		$1 ~ /^open/ { entries++; cheap += code[$4] ~ /^(push|j|call)/ && operand[$4] !~ /^\*/ }
		END { print cheap, "of", entries; exit bad || entries < 1000 || 2 * cheap < entries }' \
		"$BATS_TEST_TMPDIR"/{code,plan}
}

@test "list and --dry-run say where a trigger's probes go, and what a call costs" {
	local outline='closed begins at caller+0x1 (call); ends at '

	run -0 --separate-stderr ptsnap list closed ./sites
	[[ $output == "uprobe:$(pwd -P)/sites:closed" && $stderr == *"$outline"*'a call costs 2 traps'* ]]
	run -0 --separate-stderr ptsnap --dry-run --trigger=closed -- ./sites
	[[ $output == window* && $stderr == *"$outline"*'a call costs 2 traps'*'in all: '* ]]
	run -0 --separate-stderr ptsnap --dry-run --trigger='s_*' -- ./sites
	[[ $stderr == *'and 8 more functions'* ]]
}

@test "-p takes what pidof and pgrep print, and the options of show need --live" {
	for pids in "$$" "$$ $PPID" "$$"$'\n'"$PPID"$'\r\n' "$$, $PPID "; do
		ptsnap --dry-run --open=manual -p "$pids"
	done
	for pids in '' ',' 0 "$$x"; do
		run -2 ptsnap --dry-run --open=manual -p "$pids"
	done
	for option in --inlines --no-inlines --whole-names --source; do
		run -2 ptsnap --dry-run --open=manual $option
		[[ $output == *'go with --live'* ]]
	done
}

@test "--max-overhead takes a percentage, or none" {
	local value

	for value in 5 5% '5 %' 0.5 .5% 100 none; do
		ptsnap --dry-run --trigger=closed --max-overhead="$value" -- ./sites
	done
	for value in '' 0 -1 101 5ms 0,5 0x5 nan inf '5%%'; do
		run -2 ptsnap --dry-run --trigger=closed --max-overhead="$value" -- ./sites
		[[ $output == *'a percentage from 0.01 to 100, such as 5, or none'* ]]
	done
}
