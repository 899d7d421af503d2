#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Triggers catch the calls that the workload's source implies, whatever its types, its compiler and
# the state of its files. Nothing here depends on the tracer.

load recorder

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$PTSNAP_BUILD"/tests/probes/* .
}

# trace COMMAND... <SCRIPT
trace() {
	cat >script.pts
	record -f script.pts -- "$@" >output
}

# expect WINDOW FILTER VALUES: FILTER gives VALUES for the windows of that name, in order.
expect() {
	same "$1: $(windows "map(select(.name == \"$1\")) | sort_by(.start_ns) | map($2)")" "$1: $3"
}

@test "DWARF decides which arguments and results are large or negative" {
	trace ./signs <<-'END'
		window large { open reserve /arg0 > 1000000/; close return; note bytes = arg0 }
		window positive { open negate, hash /arg0 > 0/; close return }
		window seek { open seek; close return; keep retval < 0; note result = retval }
		window hash { open hash; close return; keep retval < 0 }
	END
	expect large .args[0] '["0xb2d05e00","0xf4610900","0x12a05f200","0xffffffffffffffff"]'
	expect large '.notes.bytes | tonumber > 0' '[true,true,true,true]'
	expect positive .args[0] '["0x1","0x90000001","0xf0000001","0x5"]'
	expect seek '.notes.result | tonumber' '[-1]'
	expect hash .retval '[]'
	contains "$(<summary)" 'retval is unsigned here'
}

@test "without DWARF the code decides, or else either reading keeps the window" {
	trace ./signs.bare <<-'END'
		window large { open reserve /arg0 > 1000000/; close return }
		window index { open look_up /arg0 > 0/; close return }
		window seek { open seek; close return; keep retval < 0 }
		window negative { open negate /arg0 < 0/; close return; note value = (int)arg0 }
	END
	expect large .args[0] '["0xb2d05e00","0xf4610900","0x12a05f200","0xffffffffffffffff"]'
	expect index .args[0] '["0x2"]'
	expect seek .retval '["0xffffffffffffffff"]'
	expect negative '.notes.value | tonumber' '[-1,-300000000,-2147483648,-2]'
}

@test "BTF gives the types of kernel functions and of system calls" {
	trace ./values <<-'END'
		window open {
			open kprobe:do_sys_openat2 /arg0 < 0 && str(arg1) == "/no/such/file"/
			close return
			note folder = arg0
			note result = retval
		}
		window unsigned { open kprobe:ksys_write /arg0 - 78 < 0 && arg2 > 19/; close return; note size = arg2 }
		window field {
			open t:syscalls:sys_enter_openat /args.filename == "/no/such/file"/
			close t:syscalls:sys_exit_openat
			note folder = args.dfd
		}
		window process { open t:syscalls:sys_enter_tgkill /args.pid == tid/; for 1ns; count 1 }
	END
	expect open '[.notes.folder, .notes.result | tonumber]' '[[-100,-2],[-100,-2],[-100,-2]]'
	expect unsigned '.notes.size | tonumber' '[20]'
	expect field '.notes.folder | tonumber' '[-100,-100,-100]'
	expect process .name '["process"]'
}

@test "the result of a call that never returned is unknown, not 0" {
	trace ./values <<-'END'
		window zero { open leave; close return; keep (int)retval == 0 }
		window negated { open leave; close return; keep !((int)retval != 0) }
		window either { open leave; close return; keep (int)retval < 0 || duration > 0 }
		window returned { open work /arg0 < 3/; close return; keep retval == 0 }
	END
	same "$(windows 'map([.name, .end])')" '[["returned","return"],["either","exit"]]'
}

@test "generic Rust functions are found in the v0 mangling, and have their types" {
	trace ./generics.v0 <<-'END'
		window widen { open app::widen; close return }
		window method { open app::Square::side, <app::Square as app::Area>::area; close return }
		window typed { open app::measure /arg2 < 0 && arg3 > 0/; close return; note result = retval }
	END
	expect widen .retval '["0x2","0x6"]'
	expect method .retval '["0xd","0x1c"]'
	expect typed '.notes.result | tonumber' '[-8]'
}

@test "each call of a split function counts once, whichever half it enters" {
	trace ./halves <<-'END'
		on flush { $calls++ }
		window every { open flush; close return; note nth = $calls }
		window sampled { open flush; close return; every 2 }
	END
	expect every '[.args[0], .end, (.notes.nth | tonumber)] | join(" ")' \
		'["0x1 return 1","0x2 return 2","0x0 return 3","0x3 return 4","0x4 return 5","0x5 return 6","0x6 return 7"]'
	expect sampled .args[0] '["0x1","0x0","0x4","0x6"]'
}

@test "a process whose main thread has exited is probed" {
	scenario <<-'END'
		start_target ./daemon.1 orphan
		eventually grep -q zombie "/proc/$target/status"
		start_recorder --trigger=work --timeout=600s -p "$target"
		round
		finish_target
		wait "$recorder"
	END
	expect work .args[0] '["0x0","0x1","0x2"]'
}

@test "a path that was replaced means the file that is mapped, and the new one in children" {
	scenario <<-'END'
		folder=$(mktemp -d -p /dev/shm)
		defer rm -r "$folder"
		cp daemon.1 "$folder/daemon"
		start_target "$folder/daemon" respawn "$folder/daemon"
		cp daemon.2 "$folder/new"
		mv "$folder/new" "$folder/daemon"
		start_recorder --trigger="$folder/daemon:work" --timeout=600s -p "$target"
		round
		finish_target
		wait "$recorder"
	END
	expect work .retval '["0x1","0x1","0x1","0x2"]'
	contains "$(<summary)" 'runs an earlier'
}
