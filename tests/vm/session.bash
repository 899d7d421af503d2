# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# The guest's side of `scenario`: runs a workload and a recorder in step with each other.
#
# The workload's input is descriptor 5 and its output 6. The recorder's summary goes to ./summary.
# To debug a test, PTSNAP_TEST_XTRACE=1 prints each command, and PTSNAP_TEST_PATIENCE=SECONDS
# makes `eventually` give up sooner.

set -eu -o pipefail
[[ ! -v PTSNAP_TEST_XTRACE ]] || set -x
pipes=/dev/shm/session.$$
mkdir "$pipes"
mkfifo "$pipes"/{in,out,armed}

end_session() {
	local status=$? job

	((status == 0)) || echo "failed with status $status: $BASH_COMMAND" >&2
	((status == 0)) || [[ ! -e summary ]] || cat summary >&2
	for job in $(jobs -p); do
		kill -KILL "$job" 2>/dev/null || true
	done
	wait 2>/dev/null
	eval "${cleanup-}"
	rm -r "$pipes"
}
trap end_session EXIT

# Runs a command when the scenario ends, however it does.
defer() {
	cleanup="$* || true; ${cleanup-}"
}

# exits_with STATUS COMMAND...
exits_with() {
	local status=0

	"${@:2}" || status=$?
	((status == $1)) || { echo "status $status, not $1: ${*:2}" >&2 && false; }
}

tell() {
	echo >&5
}

hear() {
	local line

	read -r line <&6
	[[ $line == "$1" ]] || { echo "the workload said '$line', not '$1'" >&2 && false; }
}

round() {
	tell
	hear 'done'
}

start_target() {
	"$@" <"$pipes/in" >"$pipes/out" &
	target=$!
	exec 5>"$pipes/in" 6<"$pipes/out"
	hear ready
}

# Lets the workload end, and checks its last words if they are given, or prints them.
finish_target() {
	exec 5>&-
	if (($#)); then hear "$1"; else cat <&6; fi
	wait "$target"
}

# Returns once the probes are armed. They never rest, so that every call counts.
start_recorder() {
	start_guarded_recorder --max-overhead=none "$@"
}

start_guarded_recorder() {
	ptsnap --ready-fd=7 "$@" 7>"$pipes/armed" 2>summary 5>&- 6<&- &
	recorder=$!
	read -r _ <"$pipes/armed"
}

# As Ctrl-C does.
stop_recorder() {
	kill -INT "$recorder"
	wait "$recorder"
}

kill_recorder() {
	kill -KILL "$recorder"
	exits_with 137 wait "$recorder" 2>/dev/null
}

# Waits until a command succeeds.
eventually() {
	local deadline=$((SECONDS + ${PTSNAP_TEST_PATIENCE:-600}))

	until "$@"; do
		((SECONDS < deadline)) || { echo "never true: $*" >&2 && return 1; }
		sleep 0.1
	done
}

is_stopped() {
	[[ $(<"/proc/$1/status") == *'T (stopped)'* ]]
}

freeze_recorder() {
	kill -STOP "$recorder"
	eventually is_stopped "$recorder"
}

thaw_recorder() {
	kill -CONT "$recorder"
}

module_is_unused() {
	[[ ! -e /sys/module/ptsnap || $(</sys/module/ptsnap/refcnt) == 0 ]]
}

no_bpf_objects() {
	local objects

	objects=$(bpftool prog show && bpftool map show && bpftool link show) && [[ ! $objects ]]
}

no_trace_events() {
	local events

	events=$(cat /sys/kernel/tracing/{uprobe_events,kprobe_events,set_event}) && [[ ! $events ]]
}

# Compares the target's code in memory with its file: a uprobe would show as an int3.
target_is_unpatched() {
	local range access offset path start pages

	while read -r range access offset _ _ path; do
		[[ $access != r-xp ]] || break
	done <"/proc/$target/maps"
	start=$((0x${range%-*} / 4096)) pages=$((0x${range#*-} / 4096 - start))
	cmp -s <(dd if="/proc/$target/mem" bs=4096 skip="$start" count="$pages" status=none) \
		<(dd if="$path" bs=4096 skip=$((0x$offset / 4096)) count="$pages" status=none)
}

# The kernel frees these things a grace period after their last user has gone.
nothing_is_left() {
	eventually module_is_unused
	eventually no_bpf_objects
	eventually no_trace_events
}
