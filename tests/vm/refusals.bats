#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# When recording cannot work, the error and `ptsnap doctor` name the cause and the fix.

load recorder

# both_name CAUSE FIX: the scenario left the recorder's words in ./summary, the doctor's in ./report.
both_name() {
	local file

	for file in summary report; do
		contains "$(<"$file")" "$1"
		contains "$(<"$file")" "$2"
	done
}

@test "doctor finds nothing wrong in the lab, names the gate, and its self-test passes" {
	scenario <<<'ptsnap doctor --selftest >report'
	contains "$(<report)" 'kfunc will be used'
	same "$(grep -c '^ok .*self-test' report)" 4
}

@test "without privileges" {
	scenario <<-'END'
		unprivileged() { setpriv --bounding-set=-all --inh-caps=-all "$@"; }
		exits_with 1 unprivileged ptsnap --trigger=f -- rounds 2>summary
		exits_with 1 unprivileged ptsnap doctor >report 2>&1
	END
	both_name CAP_SYS_ADMIN sudo
}

@test "with a low memlock limit" {
	scenario <<-'END'
		limited() { prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock,-sys_resource "$@"; }
		exits_with 1 limited ptsnap --trigger=f -- rounds 2>summary
		exits_with 1 limited ptsnap doctor >report 2>&1
	END
	both_name 'ulimit -l' --aux-size
}

@test "while perf holds PT" {
	scenario <<-'END'
		start_target perf record -q -a -e intel_pt//u \
			--no-buildid --no-bpf-event -o /dev/shm/perf.data -- rounds -w
		exits_with 1 ptsnap --trigger=f -- rounds 2>summary
		exits_with 1 ptsnap doctor >report 2>&1
	END
	both_name 'PT is busy' perf
}

@test "under lockdown" {
	# shellcheck disable=SC2034
	lab_options='--cpus=1 --no-module --append=lockdown=confidentiality'
	scenario <<-'END'
		[[ -e /sys/kernel/security/lockdown ]] || mount -t securityfs none /sys/kernel/security
		exits_with 1 ptsnap --trigger=f -- rounds 2>summary
		exits_with 1 ptsnap doctor >report 2>&1
	END
	both_name lockdown integrity
}
