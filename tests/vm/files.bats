#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The capture file: whatever ends the recorder, and wherever the file is read.

load recorder

warnings() {
	ptsnap show 2>&1 | grep -i '\bcut\b' || true
}

@test "Ctrl-C gives a complete file, in which an open window ends as detached" {
	scenario <<-'END'
		start_target rounds -w -b -n10
		start_recorder --trigger=f --timeout=600s -p "$target"
		tell
		hear inside
		round
		tell
		hear inside
		stop_recorder
		round
	END
	same "$(windows 'map([.end, .gaps, called("leaf")]) | [length, unique[]]')" \
		'[11,["detach",0,5],["return",0,10]]'
	same "$(warnings)" ''
	same "$(stat -c %a ptsnap.data)" 600
}

@test "after kill -9 the file has its whole windows, and says that it was cut" {
	scenario <<-'END'
		saved() { [[ $(ptsnap show --json 2>/dev/null | wc -l) == 10 ]]; }
		start_target rounds -w -n10
		start_recorder --trigger=f --timeout=600s -p "$target"
		round
		eventually saved
		kill_recorder
		nothing_is_left
	END
	same "$(stats '[calls("f"), calls("leaf"), .gaps]')" '[10,100,0]'
	[[ $(warnings) ]]
}

@test "the recorder stops before the disk is full; if it may fill it, the command runs on and the file opens" {
	scenario <<-'END'
		ptsnap --trigger=f --timeout=600s -o small.data -- rounds -n1 2>summary
		mkdir /dev/shm/disk
		mount -t tmpfs -o size=$(($(stat -c %s small.data) + 65536)) none /dev/shm/disk
		defer 'umount /dev/shm/disk; rmdir /dev/shm/disk'
		ptsnap --trigger=f --timeout=600s -o /dev/shm/disk/early.data -- rounds -n500 -j100 2>early
		mv /dev/shm/disk/early.data .
		exits_with 1 ptsnap --trigger=f --timeout=600s --max-size=1G -o /dev/shm/disk/full.data -- \
			rounds -n500 -j100 2>summary | cat >output
		cp /dev/shm/disk/full.data ptsnap.data
	END
	contains "$(<early)" 'stopped before the disk is full'
	same "$(windows '[length > 0, length < 500, (map([.gaps, called("leaf")]) | unique[])]' early.data)" \
		'[true,true,[0,10]]'
	contains "$(<summary)" 'No space left'
	same "$(<output)" '500 calls'
	same "$(windows '[length > 0, length < 500, (map([.gaps, called("leaf")]) | unique[])]')" \
		'[true,true,[0,10]]'
	[[ $(warnings) ]]
}

@test "a capture without windows never displaces one with windows, and a renaming is reported" {
	record --trigger=f -- rounds -n3
	for _ in 1 2; do
		run -3 record --trigger=f --slower-than=500s -- rounds -n3
		contains "$(<summary)" 'the earlier ptsnap.data is left as it was'
	done
	same "$(echo ptsnap.data*)" ptsnap.data
	whole_windows 3
	record --trigger=f -- rounds -n2
	contains "$(<summary)" 'the earlier ptsnap.data is now ptsnap.data.old'
	whole_windows 2
	whole_windows 3 ptsnap.data.old
}

@test "SIGUSR2 and SIGHUP end the recording as Ctrl-C does" {
	for signal in USR2 HUP; do
		scenario $signal <<-'END'
			start_target rounds -w -n10
			start_recorder --trigger=f --timeout=600s -p "$target"
			round
			kill "-$1" "$recorder"
			wait "$recorder"
		END
		contains "$(<summary)" "(SIG$signal)"
		whole_windows 10
		same "$(warnings)" ''
	done
}

@test "a failed start leaves an existing file as it was" {
	scenario <<-'END'
		echo precious >ptsnap.data
		exec 2>summary
		exits_with 2 ptsnap --trigger=no_such_function -- rounds
		exits_with 1 prlimit --memlock=65536 setpriv --bounding-set=-ipc_lock,-sys_resource \
			ptsnap --trigger=f -- rounds
		cp "$(command -v rounds)" /dev/shm/not_executable
		defer rm /dev/shm/not_executable
		chmod -x /dev/shm/not_executable
		exits_with 1 ptsnap --trigger=/dev/shm/not_executable:f -- /dev/shm/not_executable
	END
	same "$(cat ptsnap.data*)" precious
}

@test "a capture decodes where the program and its libraries never were" {
	scenario <<-'END'
		mkdir /dev/shm/gone
		defer rm -r /dev/shm/gone
		cp "$(command -v sorter)" /lib/x86_64-linux-gnu/libc.so.6 /dev/shm/gone
		LD_LIBRARY_PATH=/dev/shm/gone ptsnap --trigger=/dev/shm/gone/libc.so.6:qsort \
			--timeout=600s -- /dev/shm/gone/sorter >comparisons 2>summary
	END
	[[ ! -e /dev/shm/gone ]]
	same "$(stats '[calls("qsort"), calls("compare"), .gaps]')" "[3,$(<comparisons),0]"
}
