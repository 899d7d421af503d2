#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What scripts say when they are wrong, and what the flags stand for.

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD:$PTSNAP_BUILD/tests/tools:$PATH
	cd "$PTSNAP_BUILD/tests/probes" || return
}

diagnose_each() {
	local line status

	while read -r line; do
		status=0
		show_plan "$(printf %b "$line")" 2>&1 || status=$?
		((status == 2)) || echo "status $status for: $line"
	done
}

@test "each mistake gets its line, column and carets" {
	diagnose_each <"$BATS_TEST_DIRNAME/script_errors.txt" |
		diff -u "$BATS_TEST_DIRNAME/script_errors.expected" -
}

@test "deep nesting and long expressions are refused, not a crash" {
	run -2 show_plan "window { open f /$(printf '(%.0s' {1..50000})/; for 1s }"
	[[ $output == *'nested too deeply'* ]]
	run -2 show_plan "window { open f /arg0$(printf '+pid%.0s' {1..20000})/; for 1s }"
	[[ $output == *'too long'* ]]
}

@test "--dry-run prints the script that the flags stand for, which stands for itself" {
	run -0 --separate-stderr ptsnap --dry-run --trigger='work /arg0 > 1/' --keep='retval < 0' \
		--slower-than='2 ms' --count=5 -- ./values
	diff - <(echo "$output") <<-'END'
		window {
		    open    work /arg0 > 1/
		    close   return
		    keep    duration > 2 ms && (retval < 0)
		    count   5
		}
	END
	[[ $(ptsnap --dry-run -f - -- ./values <<<"$output") == "$output" ]]
}

@test "flags that do not go together are bad usage" {
	run -2 ptsnap --dry-run --trigger=work --at=work -- ./values
	[[ $output == *'only one of'* ]]
	run -2 ptsnap --dry-run --open=work -- ./values
	[[ $output == *'--open needs --close'* ]]
	run -2 ptsnap --dry-run --trigger=work --slower-than=2 -- ./values
	[[ $output == *'takes a time with a unit'* ]]
}

@test "--slower-than is refused only above a limit that was given" {
	run -2 ptsnap --dry-run --trigger=work --slower-than=15s --timeout=10s -- ./values
	[[ $output == *'--slower-than=15s would keep nothing: --timeout=10s'*'raise --timeout'* ]]
	run -2 ptsnap --dry-run --open=work --for=1ms --slower-than=2ms -- ./values
	[[ $output == *'raise --for'* ]]
	run -0 ptsnap --dry-run --trigger=work --slower-than=10s --timeout=10s -- ./values
	[[ $output == *'warning: '*'none lasts longer'* ]]
	run -0 ptsnap --dry-run --trigger=work --slower-than=15s -- ./values
	[[ $output != *warning* ]]
}

@test "comparisons of a duration that mean what they say are taken" {
	local keep

	for keep in 'duration > 0' 'duration / 1000 > 2' 'duration > 2 * 1ms' 'duration > arg0 * 1000' \
		'duration > 15s || retval < 0' '1ms < duration && duration < 2ms' '(arg0 < 1) < arg1'; do
		run -0 ptsnap --dry-run --trigger=work --keep="$keep" --timeout=10s -- ./values
		[[ $output != *warning* ]]
	done
}

@test "a no-break space is named in a flag and in Latin-1, and taken in quotes and comments" {
	local space=$'\xc2\xa0'

	run -2 ptsnap --dry-run --trigger=work --slower-than="2${space}ms" -- ./values
	[[ $output == *'--slower-than holds a no-break space'* ]]
	run -2 ptsnap --dry-run -e $'window { open work; for\xa01s }' -- ./values
	[[ $output == *'-e:1:24: this is a no-break space'* ]]
	ptsnap --dry-run -e "window { open \"a${space}b\":f /comm == \"$space\"/; for 1s } #$space" -- ./values
}

@test "a look-back that judges its call probes the call's returns" {
	local returns
	returns=$(show_plan 'window { open work; close return }' ./values)

	[[ $(show_plan 'window { at work; before 1ms; keep duration > 1ms }' ./values) == "$returns" ]]
	[[ $(show_plan 'window { at work; before 1ms; note r = -retval }' ./values) == "$returns" ]]
	[[ $(show_plan 'window { at work; before 1ms; keep arg0 }' ./values) != *return* ]]
	run -2 ptsnap --dry-run --at=work --before=1ms --after=1ms --slower-than=1ms -- ./values
	[[ $output == *'does not go with --after'* ]]
}

@test "a script saved as UTF-16 is named as such" {
	iconv -t UTF-16 <<<'window { open work; for 1s }' >"$BATS_TEST_TMPDIR/wide.pts"
	run -2 ptsnap --dry-run -f "$BATS_TEST_TMPDIR/wide.pts" -- ./values
	[[ $output == *'wide.pts:1:1: '*UTF-16* ]]
}

@test "options for long recordings that do not go together are bad usage" {
	while IFS='|' read -r options message; do
		read -ra options <<<"$options"
		run -2 ptsnap --dry-run "${options[@]}"
		[[ $output == *"$message"* ]] || { echo "${options[*]}: $output" && false; }
	done <<-'END'
		--trigger=f --rotate=10m|write 10min, or 10M
		--trigger=f --rotate=60|with a unit
		--trigger=f --rotate=1ms|100ms or more
		--trigger=f --retain=3|goes with --rotate
		--trigger=f --rotate=1h --max-size=1G|--rotate=SIZE with --retain
		--trigger=f --rotate=1h -o -|starts the name of each file
		--trigger=f --slowest=3 -o -|must be a file
		--trigger=f --slowest=3 --live|--slower-than=p99 goes with --live
		--trigger=f --slowest=3 --count=3|--duration
		--trigger=f --slowest=0|more than 0
		--trigger=f --typical=100001|100000 windows at most
		--trigger=f --slower-than=p100|such as p99 or p99.9
		--open=f --for=1s --slowest=3|all have one length
		--at=signal:SEGV --before=1ms --slower-than=p99|all have one length
	END
	run -0 ptsnap --dry-run --trigger=f --slower-than=P99.9 --typical=3 --rotate=1.5h
	[[ $output == *$'above   P99.9\n    typical 3'* ]]
}
