#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Windows that end at an event, and hold what ran before it.
# shellcheck disable=SC2016

load recorder

@test "a look-back window from SIGSEGV ends at the faulting instruction" {
	scenario <<<'ptsnap --at=signal:SIGSEGV --before=600s -- look_back crash >address 2>summary'
	ends_at_the_fault
	same "$(stats 'calls("earlier")')" 100
	contains "$(<summary)" SEGV
}

@test "the kernel's work on a signal does not use up a short look-back" {
	for scope in --tracer=pt --kernel; do
		scenario $scope <<<'ptsnap "$1" --at=signal:SIGSEGV --before=1us -- look_back crash >address'
		contains "$(ptsnap dump --ips)" "$(printf %016x $((0x$(<address) - 1)))"
	done
}

@test "history survives a 64 KiB ring, a busy loop after the trigger and a stopped recorder" {
	scenario <<-'END'
		start_target look_back trigger
		start_recorder --at=trigger --before=600s --aux-size=64K -p "$target"
		freeze_recorder
		round
		thaw_recorder
		stop_recorder
	END
	same "$(stats '[.windows.kept, calls("earlier"), calls("later")]')" '[1,100,0]'
}

@test "a look-back window is armed again for the next trigger" {
	scenario <<-'END'
		start_target look_back trigger
		start_recorder --at=trigger --before=600s --aux-size=64K --count=2 -p "$target"
		while kill -0 "$recorder" 2>/dev/null; do round; done
		wait "$recorder"
	END
	same "$(stats .windows.kept)" 2
	counts_add_up
}
