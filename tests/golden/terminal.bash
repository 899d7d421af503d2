# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests of `browse`: a tmux of their own is the terminal.

terminal() {
	LC_ALL=C.UTF-8 tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@"
}

# open_terminal COLUMNS ROWS SCRIPT: it stays open after SCRIPT, with `status N` on it.
open_terminal() {
	terminal new-session -d -x "$1" -y "$2" -c "$PWD" bash -c "$3"'; echo "status $?"; exec cat'
}

close_terminal() {
	terminal kill-server 2>/dev/null || true
}

# shows REGEX: waits for a row of the screen to match.
shows() {
	for _ in {1..300}; do
		terminal capture-pane -p | LC_ALL=C.UTF-8 grep -Eq -- "$1" && return
		sleep 0.05
	done
	echo "no '$1' in:" && terminal capture-pane -p && false
}

# press KEY... REGEX
press() {
	terminal send-keys "${@:1:$#-1}"
	shows "${*: -1}"
}

lacks() {
	! terminal capture-pane -p | LC_ALL=C.UTF-8 grep -E -- "$1"
}

# The text of the row that has the cursor: the first in reverse video after the title.
cursor_row() {
	terminal capture-pane -pe | tail -n+2 | grep -m1 -a $'\e\\[[0-9;]*7m' | sed $'s/\e\\[[0-9;]*m//g'
}
