# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
# Messages, steps that run once, and the way into the lab's root.

# The status of the lab's own failures, as for env(1) and timeout(1).
readonly lab_failed=125

# die CAUSE [REMEDY]
die() {
	echo "ptsnap-lab: $1" >&2
	[[ ! ${2-} ]] || echo "hint: $2" >&2
	exit "$lab_failed"
}

digest() {
	sha256sum | cut -c1-16
}

# step TITLE COMMAND...: says what is going on, and shows COMMAND's output only if it fails.
step() {
	local log=$run/step.log

	echo "ptsnap-lab: $1" >&2
	"${@:2}" </dev/null >"$log" 2>&1 && return
	tail -n 40 "$log" >&2
	die "failed while $1" "run the command again: the set-up goes on where it stopped"
}

# once MARK FUNCTION [ARG...]: unless MARK exists, calls FUNCTION MARK ARG..., which creates it last.
once() {
	local lock

	[[ ! -e $1 ]] || return 0
	exec {lock}>"$cache/$2.lock"
	if ! flock -n "$lock"; then
		echo "ptsnap-lab: waiting for another ptsnap-lab's set-up" >&2
		flock "$lock"
	fi
	[[ -e $1 ]] || "$2" "$1" "${@:3}"
	exec {lock}>&-
}

# Sets enter_root to a command prefix. Whatever it starts ends with it, and it ends with us.
find_way_in() {
	local namespaces=(unshare --mount --pid --fork --kill-child)

	"${namespaces[@]}" true 2>/dev/null || namespaces+=(--map-root-user)
	"${namespaces[@]}" true ||
		die "cannot make a mount namespace" \
			"run as root, or allow user namespaces; a container needs --privileged"
	enter_root=(setpriv --pdeathsig=KILL "${namespaces[@]}" "$scripts/enter" "$root")
}

in_root() {
	"${enter_root[@]}" "$@"
}
