#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# `browse` in a real terminal, on captures of the fixtures.
# shellcheck disable=SC2016

bats_require_minimum_version 1.5.0
load terminal

setup() {
	PATH=$PTSNAP_BUILD:$PATH
	fixtures=$BATS_TEST_DIRNAME/../fixtures
	cd "$BATS_TEST_TMPDIR" || return
	cp "$fixtures/orders-v3.data" ptsnap.data
}

teardown() {
	close_terminal
}

@test "the list has the slowest window first, under the histogram" {
	open_terminal 100 30 'ptsnap browse'
	shows 'q quit'
	shows ' to .* #+$'
	diff <(terminal capture-pane -p | sed '1,/window  duration/d;/^$/,$d' | awk '{ print $1, $2, $3 }') \
		<(ptsnap show --list | awk '$1 ~ /^[0-9]+$/ { print $1, $2, $3 }')
	press o 'in order of time'
	[[ $(cursor_row) =~ ^\ *1\  ]]
}

@test "a tree opens along its hot path, and a search opens the way to a call" {
	local hot deepest

	hot=$(ptsnap show --window=slowest | awk '/^\*/ && !/\[/ { name = $4 } END { print name }')
	deepest=$(ptsnap export --folded --window=slowest | grep -v '\[' | awk -F'[; ]' '{ print NF, $(NF - 1) }' | sort -n | tail -n1)
	open_terminal 100 30 'ptsnap browse'
	shows 'q quit'
	press Enter "\\*.* $hot"
	press g Left '^100% .*\+ '
	lacks " ${deepest#* }( x .*)?$"
	press / "${deepest#* }" Enter "% .* ${deepest#* }"
	[[ $(cursor_row) == *"${deepest#* }"* ]]
	press a 'executions .* offset'
	shows "^${deepest#* } in "
	press Escape 'called from'
	press / nowhere Enter "nothing has 'nowhere'"
	press q 'slowest first'
}

@test "the keys for diff and for help show what the commands do" {
	open_terminal 200 50 'ptsnap browse'
	shows 'q quit'
	press d 'more than window'
	diff <(terminal capture-pane -p | sed '1d;$d' | grep .) <(ptsnap diff | grep .)
	press '?' 'search; next; previous'
	press q q j m 'beside the others'
	press k d "than window $(ptsnap show --list | awk 'NR == 3 { print $1 }') "
}

@test "it follows the terminal's size, down to one cell" {
	open_terminal 100 30 'ptsnap browse'
	shows 'q quit'
	press Enter 'called from'
	for size in 30x8 1x1 2x40 200x2 24x10; do
		terminal resize-window -x "${size%x*}" -y "${size#*x}"
		terminal send-keys j G '*' / x Escape
		sleep 0.2
		terminal send-keys NPage '>' '<' '?' q
	done
	press g '^window [0-9]+ .{13,}>$'
	terminal resize-window -x 150 -y 40
	shows 'instructions$'
	[[ $(terminal capture-pane -p | sed -n 40p) == 'q back'* ]]
	press Q 'status 0'
}

@test "the terminal is as it was after a quit, and after any signal" {
	for way in q C-c C-\\ TERM HUP; do
		rm -f pid after
		open_terminal 80 24 'trap : INT QUIT; echo earlier text; stty -g >before
			sh -c "echo \$\$ >pid; exec ptsnap browse"; stty -g >after'
		shows 'q quit'
		lacks 'earlier text'
		if [[ $way == [TH]* ]]; then kill "-$way" "$(<pid)"; else terminal send-keys "$way"; fi
		shows 'status 0'
		shows 'earlier text'
		cmp before after
		[[ $(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}') == '0 1 0' ]]
		close_terminal
		rm -f tmux
	done
}

@test "every fixture opens, and a wait shows its waker" {
	for file in "$fixtures"/*.data; do
		open_terminal 120 30 "ptsnap browse ${file@Q}"
		shows 'q quit'
		press Enter 'Enter open  s source'
		press i o '*' G s q Q 'status 0'
		close_terminal
		rm -f tmux
	done
	open_terminal 120 30 "ptsnap browse ${fixtures@Q}/waits-v3.data --window=slowest"
	shows 'off CPU: .* by '
	press / 'off CPU' Enter Enter '^wait'
}

@test "without a terminal that it can draw on, browse says so" {
	run -1 ptsnap browse
	[[ $output == *'needs a terminal'* ]]
	for type in dumb no-such; do
		open_terminal 100 24 "TERM=$type ptsnap browse"
		shows "cannot draw on a terminal of the type '$type'"
		shows 'status 1'
		close_terminal
		rm -f tmux
	done
}
