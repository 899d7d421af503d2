#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The reading commands, on a small program and a trace of it that are both written out here.

bats_require_minimum_version 1.5.0

bytes() {
	printf '%b' "$(printf '\\x%s' "$@")"
}

psb() {
	bytes 02 82 02 82 02 82 02 82 02 82 02 82 02 82 02 82 99 01 02 23
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	cat >program.s <<-'END'
		.globl _start; .type _start, @function; .type leaf, @function
		_start: mov $3, %ecx
		1:      call leaf
		        dec %ecx
		        jnz 1b
		        ptwrite %eax
		        syscall
		        .size _start, . - _start
		leaf:   nop
		        ret
		        .size leaf, . - leaf
	END
	as -g -o program.o program.s
	ld -o program -Ttext=0x401000 program.o
	{
		psb
		bytes 71 00 10 40 00 00 00 # TIP.PGE
		bytes fc                   # TNT: three returns, and twice round the loop
		bytes 02 12 2a 00 00 00    # PTW
		bytes 01                   # TIP.PGD
	} >trace.pt
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	export PATH=$PTSNAP_BUILD:$PATH
	trace=(--raw trace.pt --image=program:0x1000:0x401000)
}

# prints ARGUMENT... <EXPECTED
prints() {
	ptsnap "$@" >"$BATS_TEST_TMPDIR/output"
	diff - "$BATS_TEST_TMPDIR/output"
}

# on_terminal COMMAND
on_terminal() {
	env -u NO_COLOR -u PAGER TERM=xterm script --quiet --return --command "$1" /dev/null </dev/null
}

@test "show folds a loop, and draws events where they happened" {
	prints show "${trace[@]}" <<-'END'
		note: this trace has no clock: times are counts of instructions
		thread  unknown  18 instructions
		*       18  _start
		         6    leaf x 3
		              [ptwrite] payload: 0x2a size: 4
		         0    [syscall]
	END
}

@test "show --source names the line of each call" {
	run -0 ptsnap show --source --no-fold --min-duration=1ns "${trace[@]}"
	[[ ${#lines[@]} == 6 && ${lines[5]} == '         2    leaf  at program.s:3' ]]
}

@test "show --source says when there are no lines" {
	objcopy --strip-debug program "$BATS_TEST_TMPDIR/bare"
	run -0 ptsnap show --source --raw trace.pt --image="$BATS_TEST_TMPDIR/bare:0x1000:0x401000"
	[[ ${lines[-1]} == 'note: no source lines were found'* ]]
}

@test "show --depth leaves out what is deeper" {
	run -0 ptsnap show --depth=0 "${trace[@]}"
	[[ ${lines[-1]} == *_start ]]
}

@test "stats counts calls, total and self time" {
	prints stats --sort=calls "${trace[@]}" <<-'END'
		note: this trace has no clock: times are counts of instructions
		18 instructions in 35 bytes of trace, 0 gaps

		        calls     total      self  function
		            3         6         6  leaf
		            1        18        12  _start
	END
}

@test "export --folded gives each path its self time, and a hidden call's to its caller" {
	prints export --folded "${trace[@]}" <<<$'_start 12\n_start;leaf 6'
	prints export --folded --depth=0 "${trace[@]}" <<<'_start 18'
}

@test "dump lists branches, instructions and events" {
	run -0 ptsnap dump --branches "${trace[@]}"
	[[ ${#lines[@]} == 10 && ${lines[2]} == *': return          401015 leaf => 40100a _start' ]]
	run -0 ptsnap dump --insns "${trace[@]}"
	[[ ${#lines[@]} == 18 && ${lines[2]} == *': 401014 leaf  nop' ]]
	run -0 ptsnap dump --ips "${trace[@]}"
	[[ ${#lines[@]} == 18 && ${lines[17]} == 0000000000401012 ]]
	[ "$(ptsnap dump --events=ptwrite --json "${trace[@]}" | jq -c '[.type, .ip, .payload]')" = \
		'["ptwrite","0x40100e","0x2a"]' ]
}

@test "every output shows a gap" {
	{
		psb
		bytes 71 00 10 40 00 00 00 0e # once round the loop
		bytes 02 f3                   # OVF
		cat trace.pt
	} >"$BATS_TEST_TMPDIR/overflow.pt"
	overflow=(--raw "$BATS_TEST_TMPDIR/overflow.pt" --image=program:0x1000:0x401000)
	for command in show 'show --json' 'show --min-duration=1ns' 'export --folded' 'dump --insns'; do
		read -ra words <<<"$command"
		run -0 ptsnap "${words[@]}" "${overflow[@]}"
		[[ $output == *'[gap: overflow]'* ]]
	done
	run -0 ptsnap dump --branches "${overflow[@]}"
	[[ $output == *'cause: overflow'* ]]
	run -0 ptsnap dump --ips "${overflow[@]}"
	[[ $output == *'1 gap'* ]]
	run -0 ptsnap stats "${overflow[@]}"
	[[ $output == *'1 gap'* ]]
}

@test "dump --packets finds a PSB at any offset, and goes on after a bad packet" {
	{ head -c 4090 /dev/zero && psb && bytes 02 ff 00 && psb; } >"$BATS_TEST_TMPDIR/junk.pt"
	ptsnap dump --packets --raw "$BATS_TEST_TMPDIR/junk.pt" | grep -E 'PSB$|\[' | diff - <(
		cat <<-'END'
			00000000  [4090 bytes skipped]
			00000ffa  PSB
			0000100e  [bad packet]
			0000100f  [2 bytes skipped]
			00001011  PSB
		END
	)
}

@test "colour and the pager are for terminals only" {
	export PTSNAP_PAGER='sed s/^/paged:/'
	run -0 ptsnap show "${trace[@]}"
	[[ $output != *$'\e'* && $output != *paged:* ]]
	run -0 on_terminal "ptsnap show ${trace[*]}"
	[[ $output == *$'\e['* && $output == *paged:* ]]
	run -0 on_terminal "NO_COLOR=1 ptsnap show --no-pager ${trace[*]}"
	[[ $output == *_start* && $output != *$'\e[0'* && $output != *paged:* ]]
	run -2 on_terminal "ptsnap export --perfetto ${trace[*]}"
	[[ $output == *'name a file with -o'* ]]
}

@test "a thread that is not in the trace is pointed out" {
	run -0 ptsnap show --tid=7 "${trace[@]}"
	[[ ${lines[0]} == 'ptsnap: nothing matches --tid or --time' ]]
}

@test "bad usage exits with 2" {
	for command in 'show --depth=-1' 'show --window=0' 'show --window=5-2' 'show --time=3' \
		'show --time=2,1' 'show --min-duration=5' 'show a b' 'show --cpu=6/85' 'stats --sort=x' \
		'stats --jobs=0' dump 'dump --ips --insns' 'dump --ips --json' 'dump --events=x' export \
		'export --folded --perfetto' 'diff 1 x' 'diff a 1 2 3'; do
		read -ra words <<<"$command"
		run -2 ptsnap "${words[@]}"
		[[ $output == "ptsnap ${words[0]}: "* ]]
	done
}

@test "diff finds a typical window for the one that is named" {
	local capture=$BATS_TEST_DIRNAME/../fixtures/orders-v3.data

	run -0 ptsnap diff "$capture"
	[ "$(ptsnap diff "$capture" 2)" = "$output" ]
	[ "$(ptsnap diff "$capture" --window=2)" = "$output" ]
	run -1 ptsnap diff "$capture" 9
	[[ $output == *'there is no window 9'* ]]
}

@test "bytes without a PSB are not taken for an empty trace" {
	run -1 ptsnap dump --ips --raw program.s
	[[ $output == *'has no PSB packet'* ]]
}

@test "what cannot be done exits with 1, and harms no file" {
	run -1 ptsnap diff "${trace[@]}"
	[[ $output == *'no windows'* ]]
	run -1 ptsnap export --folded -o /dev/full "${trace[@]}"
	[[ $output == *'No space left'* ]]
	run -1 ptsnap export --folded -o trace.pt "${trace[@]}"
	[[ $output == *'the trace itself'* && -s trace.pt ]]
}

@test "each reading command's help has examples" {
	for command in show stats diff export dump; do
		run -0 ptsnap "$command" --help
		[[ $output == *$'Examples:\n'"  ptsnap $command"* ]]
	done
}

@test "long names are shortened in text, and whole in JSON or on request" {
	local name whole

	name=_Z4sortI$(printf '49%049d' 1 2 3 | tr 0 a)Evv whole=$(printf '%040d' 3 | tr 0 a)
	objcopy --redefine-sym "leaf=$name" program "$BATS_TEST_TMPDIR/long"
	set -- --raw trace.pt --image="$BATS_TEST_TMPDIR/long:0x1000:0x401000"
	for command in show stats; do
		run -0 ptsnap $command "$@"
		[[ $output == *'sort<…>'* && $output != *"$whole"* ]]
		[[ $(ptsnap $command --whole-names "$@") == *"$whole>"* ]]
		[[ $(ptsnap $command --json "$@") == *"$whole>"* ]]
	done
}
