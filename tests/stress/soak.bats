#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A long capture.

load ../vm/recorder

# shellcheck disable=SC2034
guest_timeout=7200

@test "200 threads and 1,000,000 trigger hits: flat memory and exact counts" {
	# Ten rounds of 200 new threads. One call in 50 opens a window, and one in 100 is kept.
	scenario <<-'END'
		start_target rounds -w -t200 -n500
		start_recorder --trigger='f /arg0 % 50 == 0/' --keep='arg0 % 100 == 0' --timeout=600s \
			--aux-size=16M -p "$target"
		for _ in {1..10}; do
			round
			awk '/^RssAnon/ { print $2 }' "/proc/$recorder/status" >>memory_kib
		done
		stop_recorder
		finish_target '1000000 calls'
		nothing_is_left
	END
	echo "# the recorder's heap after each round, in KiB: $(xargs <memory_kib)" >&3
	contains "$(tr -d , <summary)" '1000000 probe hits'
	same "$(stats '.windows | [.opened, .discarded]')" '[20000,10000]'
	whole_windows 10000
	# A leak of 64 bytes a window would be over this.
	(($(tail -n1 memory_kib) - $(sed -n 2p memory_kib) < 1000))
}
