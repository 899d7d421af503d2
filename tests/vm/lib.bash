# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# For tests that run on the host and send commands to a machine of the lab.
#
# A file, or a single test, picks its machine by setting these before it calls `guest`:
#   lab_kernel=6.12
#   lab_options='--no-module --emulator=profile=skylake'
# Tests with equal settings share one machine, so put back what you change. Files that run at the
# same time never share one. The emulator's habits (`guest pt-emulator set ...`) are reset for each
# test. $PTSNAP_LAB_MODULE, in the guest, is the path of ptsnap.ko, and $PTSNAP_LAB_MODULES the
# folder of msr.ko.
#
# A test starts in $BATS_TEST_TMPDIR, which both sides can write. The guest caches files: once it
# has seen one, it will not notice the host changing it. Use a new name.

bats_require_minimum_version 1.5.0

vm_tests=$(realpath "${BASH_SOURCE[0]%/*}")
lab=${vm_tests%/*/*}/scripts/ptsnap-lab
PATH=${PTSNAP_BUILD:?run these tests through tests/vm/run}:$PATH
# shellcheck source=../../scripts/lab/faults.bash
source "${lab%/*}/lab/faults.bash"

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# `run guest ...` hides the status that reports a fault. A file's own teardown should call this.
no_machine_failed() {
	[[ ! -e $BATS_TEST_TMPDIR/machine-failed ]] || { cat "$BATS_TEST_TMPDIR/machine-failed" && false; }
}

teardown() {
	no_machine_failed
}

same() {
	[[ $1 == "$2" ]] || { printf 'expected: %s\n     got: %s\n' "$2" "$1" >&2 && false; }
}

contains() {
	[[ $1 == *"$2"* ]] || { printf "no '%s' in: %s\n" "$2" "$1" >&2 && false; }
}

# lab_perf ARGUMENT...: the guest's perf, run on the host, where it is far quicker. It gets no
# input, because it would take a pipe for its data file.
lab_perf() {
	"$lab" --no-vm -- perf "$@" </dev/null
}

# Sets machine to the folder of the machine with the current settings, and boots it if need be.
need_machine() {
	local kernel=${lab_kernel:-${PTSNAP_TEST_KERNEL-}} options link lock

	read -ra options <<<"${lab_options-}"
	options+=(${kernel:+"--kernel=$kernel"})
	link=$PTSNAP_MACHINES/.${PARALLEL_JOBSLOT-}-$(echo "${options[*]}" | cksum | tr ' ' -)
	exec {lock}>"$link.lock"
	flock "$lock"
	if [[ ! -e $link ]]; then
		machine=$(mktemp -d "$PTSNAP_MACHINES/XXXXXX")
		echo "${options[*]}" >"$machine/options"
		touch "$machine"/{requests,log}
		mkfifo "$machine/started"
		setsid --fork "$vm_tests/keeper" "$machine" --rwdir="$BATS_RUN_TMPDIR" \
			--rwdir="$PTSNAP_MACHINES" "${options[@]}" </dev/null &>/dev/null
		read -r <"$machine/started"
		ln -s "$machine" "$link"
	fi
	machine=$(readlink "$link")
	machine_link=$link
	exec {lock}>&-
}

# Fails the test, and leaves the next one to boot a new machine.
give_up_machine() {
	{
		echo "$1"
		cat "$machine/errors"
		tail -n 80 "$machine/log"
	} | tee -a "${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/machine-failed" >&2
	rm -f "$machine_link"
	echo quit >>"$machine/requests"
	[[ -e $machine/status ]] || kill "$(<"$machine/pid")"
	return 125
}

# Sends the script on standard input to the machine, and waits until it has run.
submit() {
	local request=$1 deadline=$((SECONDS + ${guest_timeout:-900})) reply

	cat >"$request/command"
	mkfifo "$request/done"
	exec {reply}<>"$request/done"
	echo "${BATS_SUITE_TEST_NUMBER:-0} $request" >>"$machine/requests"
	# The FIFO only cuts the wait short: a read that times out may have consumed the line.
	until [[ -e $request/served || -e $machine/status ]] || ((SECONDS > deadline)); do
		read -rt1 -u"$reply" || true
	done
	exec {reply}<&-
}

# guest COMMAND...: runs COMMAND as root in the machine, in the current folder, with no input, and
# kills what it leaves running. Output and status pass through; a kernel warning, a write that
# silicon would refuse, or $guest_timeout seconds give 125. Several may run at once.
guest() {
	local machine machine_link request

	need_machine
	request=$(mktemp -d "$machine/XXXXXX")
	submit "$request" <<<"cd ${PWD@Q} && exec ${*@Q}"
	[[ ! -e $request/stdout ]] || cat "$request/stdout"
	[[ ! -e $request/stderr ]] || cat "$request/stderr" >&2
	if grep -Eq "$lab_faults" "$machine/log"; then
		give_up_machine "the kernel or the emulator reported a fault during: $*"
	elif [[ ! -s $request/status ]]; then
		give_up_machine "the machine hung or ended during: $*"
	else
		return "$(<"$request/status")"
	fi
}

# guest_script [ARGUMENT...] <SCRIPT: the same for a bash script, which stops at the first failure.
guest_script() {
	guest bash -euo pipefail -c "$(cat)" guest_script "$@"
}
