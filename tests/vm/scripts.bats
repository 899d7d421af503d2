#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Each kind of probe, value and clause opens exactly the windows that the workload's source implies.

load recorder

examples=$BATS_TEST_DIRNAME/../../scripts/examples

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$PTSNAP_BUILD"/tests/probes/* .
}

# trace COMMAND... <SCRIPT: no window times out, however long the host stalls the guest.
trace() {
	local script
	script=$(mktemp script.XXXXXX)

	cat >"$script"
	record -f "$script" -- "$@" >output
	collect
}

collect() {
	same "$(stats '[.windows.lost, .gaps]')" '[0,0]'
	"$PTSNAP_BUILD/ptsnap" show --json >windows.json
}

# expect WINDOW FILTER VALUES: FILTER gives VALUES for the windows of that name, in order.
expect() {
	same "$1: $(jq -cs --arg name "$1" '
		def called(f): [.calls[] | recurse(.calls[]?) | select(.name == f)] | length;
		def number: ltrimstr("0x") | explode |
			reduce .[] as $digit (0; 16 * . + $digit - (if $digit > 96 then 87 else 48 end));
		def arg(n): .args[n] | number;
		map(select(.name == $name)) | sort_by(.start_ns) | '"$2" windows.json)" "$1: $3"
}

# expect_each WINDOW COUNT FILTER VALUE
expect_each() {
	expect "$1" "[length, (map($3) | unique[])]" "[$2,$4]"
}

@test "arguments, memory, strings and casts choose calls" {
	trace ./values <<-'END'
		window registers {
			open work /arg0 > 0 && arg3 == -arg0 && arg4 == 4 * arg0 && arg5 % 25 == 0/
			close return
		}
		window memory {
			open ./values:work /*(u32 *)(arg2 + 8) == 48 || ((s16 *)arg2)[6] < -17/
			close return
			note id = *(s64 *)arg2
			note unmapped = *(u64 *)8
		}
		window text {
			open uprobe:./values:work /str(arg1) == "fourth" && str(arg1) != "four"/
			close return
			note name = str(arg1)
		}
		window negative {
			open work /arg3 < 0 && (u8)arg3 >= 254/
			close return
			note negated = arg3
			note bits = (u32)arg3
		}
	END
	expect registers 'map(arg(0))' '[5,10,15]'
	expect memory 'map(.notes.id | tonumber)' '[1003,1018,1019]'
	expect_each memory 3 '.notes.unmapped | tonumber' 0
	expect text 'map(arg(0))' '[0,4,8,12,16]'
	expect_each text 5 '[.notes.name, .end, called("middle")]' '["fourth","return",1]'
	expect negative 'map(.notes.negated | tonumber)' '[-1,-2]'
}

@test "pid, tid, cpu, comm, variables, retval and duration choose calls" {
	trace ./values <<-'END'
		on begin { $rounds += 1; @round = arg0 + 1 }
		window thread {
			open work /tid != pid && comm == "helper" && cpu == 1 && !@round && $rounds == 20/
			close return
			note pid = pid
			note tid = tid
			note comm = comm
		}
		window variables { open begin /$rounds == 8 && @round == 8/; close return }
		window failed {
			open work
			close return
			keep retval < 0 && duration > 0
			note result = retval * arg0
			note took = duration
		}
		window slow { open work; close return; keep duration > 599s }
	END
	expect thread 'map(arg(0))' '[100,101,102,103,104]'
	expect_each thread 5 '[.pid, .tid, "helper"] == (.notes | [.pid, .tid | tonumber] + [.comm])' true
	expect variables 'map(arg(0))' '[7]'
	expect failed 'map(.notes.result | tonumber)' '[-3,-13,-103]'
	expect_each failed 3 '.notes.took | tonumber > 0' true
	same "$(stats .windows)" '{"opened":56,"kept":9,"discarded":47,"lost":0}'
}

@test "skip, every and count pick calls, and a recursion is one window" {
	trace ./values <<-'END'
		window skipped { open begin; close return; skip 17 }
		window sampled { open finish /arg0 > 0/; close return; skip 2; every 6 }
		window counted { open work; close return; keep arg0 % 2; count 3 }
		window recursive { open descend; close return }
	END
	expect skipped 'map(arg(0))' '[17,18,19]'
	expect sampled 'map(arg(0))' '[3,9,15]'
	expect counted 'map(arg(0))' '[1,3,5]'
	expect_each recursive 1 '[.retval, called("descend")]' '["0x5",6]'
}

@test "a window ends at a probe, after a time, or with its thread" {
	cat >script.pts <<-'END'
		window span { open begin /arg0 % 10 == 1/; close finish /arg0 % 10 == 3/ }
		window last { open leave; close return }
		all { timeout 600s }
		window brief { open begin /arg0 == 19/; for 100ns }
		window cut { open descend /arg0 == 5/; close return; timeout 1ns }
	END
	scenario <<<'ptsnap -f script.pts -- ./values 2>summary'
	collect
	expect_each span 2 '[.end, called("work")]' '["probe",3]'
	expect_each last 1 '[.end, called("middle")]' '["exit",1]'
	expect_each brief 1 .end '"timeout"'
	expect_each cut 1 .end '"timeout"'
}

@test "USDT probes, signals, lists and globs open and close windows" {
	trace ./values <<-'END'
		window usdt {
			open usdt:./values:values:round /arg1 == 7 && arg2 < -16/
			close finish
			note delta = arg2
		}
		window signal { open signal:SIGUSR1 /arg0 == 10/; close fin?sh }
		window either { open begin, finish /arg0 == 4/; close return }
		window cycle { open begin /arg0 > 16/; close begin }
	END
	expect usdt 'map(.notes.delta | tonumber)' '[-17,-18,-19]'
	expect_each signal 4 '[.end, called("middle")]' '["probe",1]'
	expect either 'map(.calls[].name)' '["begin","finish"]'
	expect cycle 'map([arg(0), .end])' '[[17,"probe"],[18,"probe"],[19,"exit"]]'
}

@test "kprobes, kretprobes and tracepoints open and close windows" {
	trace ./values <<-'END'
		window kernel_call { open ksys_write /arg0 == 77/; close return; keep retval > 18 }
		window syscall {
			open tracepoint:syscalls:sys_enter_write /args.fd == 77 && args.count <= 2/
			close tracepoint:syscalls:sys_exit_write /args.ret > 0/
			note size = args.count
		}
		window across {
			open begin /arg0 == 5/
			close kretprobe:vfs_write /retval == 6/
		}
		window renamed {
			open tracepoint:task:task_rename /args.newcomm == "helper"/
			close kprobe:do_exit
			note was = args.oldcomm
		}
	END
	expect kernel_call 'map([.retval, .calls[].name, called("write_null")])' \
		'[["0x13","ksys_write",1],["0x14","ksys_write",1]]'
	expect syscall 'map([(.notes.size | tonumber), .end, called("write_null")])' \
		'[[1,"probe",1],[2,"probe",1]]'
	expect_each across 1 '[.end, called("work"), called("write_null")]' '["probe",1,1]'
	expect_each renamed 1 '[.notes.was, called("work")]' '["values",5]'
}

@test "clauses share a tracepoint in order, and kernel functions share a name" {
	trace sh -c 'read -r _ </proc/cpuinfo; exec ./values' <<-'END'
		window cycle {
			open t:syscalls:sys_enter_write /$writes >= 18/
			close t:syscalls:sys_enter_write
			note size = args.count
		}
		window first { open t:syscalls:sys_enter_write /$writes == 1/; close ./values:finish }
		window statics { open kprobe:c_start; close return; count 1 }
		window exec {
			open t:sched:sched_process_exec /args.filename == "./values"/
			close t:syscalls:sys_enter_open*
			note file = args.filename
		}
		on t:syscalls:sys_enter_write /args.fd == 77/ { $writes++ }
	END
	expect cycle 'map([(.notes.size | tonumber), .end])' '[[18,"probe"],[19,"probe"],[20,"exit"]]'
	expect_each first 1 '[.end, called("write_null")]' '["probe",1]'
	expect_each exec 1 .notes.file '"./values"'
	expect_each statics 1 '[.end, .calls[].name]' '["return","c_start"]'
}

@test "before and after bound a look-back window" {
	scenario <<-'END'
		ptsnap -o before.data --at='finish /arg0 == 10/' --before=600s -- ./values 2>summary
		ptsnap -o after.data --at='finish /arg0 == 10/' --before=600s --after=600s -- ./values 2>summary
	END
	same "$(stats '[.windows.kept, calls("begin")]' before.data)" '[1,11]'
	same "$(stats '[.windows.kept, calls("begin")]' after.data)" '[1,20]'
}

@test "every way out of a function ends its window as a return" {
	trace ./shapes <<-'END'
		window jumps { open tail, to_libc, with_cold, by_table; close return }
		window pointer { open by_pointer; close return }
		window entries { open loops, locked, empty; close return }
		window names { open twin, chosen, cloned, libplugin.so:plugin_run; close return }
	END
	same "$(<output)" "$(./shapes)"
	expect_each jumps 40 .end '"return"'
	expect jumps 'map(.retval | number) | add' $((65 + 120 + 5 + 109))
	expect_each pointer 10 '[.end, called("first_host")]' '["return",1]'
	expect_each entries 30 .end '"return"'
	expect names 'map(.calls[].name) | group_by(.) | map([.[0], length])' \
		'[["cloned.constprop.0",10],["plain_choice",10],["plugin_run",10],["twin",20]]'
}

@test "C++ and Rust names open windows" {
	trace ./names <<-'END'
		window overloads { open app::Server::handle; close return }
		window one { open app::Server::handle(char const*, int), app::twice<long>; close return }
		window template { open app::twice; close return }
		window rust { open app::parse, mycrate::foo::bar; close return }
	END
	expect overloads length 3
	expect one length 5
	expect template length 6
	expect rust 'map(.retval | number)' '[1,1,1,1,2,2,2,2,2]'
}

@test "Go's arguments are read, and a recovered panic ends a window" {
	trace ./gopher <<-'END'
		window method { open main.(*Counter).Add /arg1 >= 7 && arg2 == 3/; close return }
		window panic { open main.fail; close return }
	END
	expect method 'map([(.retval | number), called("main.scale")])' '[[7,1],[8,1],[9,1]]'
	expect_each panic 3 .end '"unwound"'
}

@test "a 32-bit program's arguments are read from its stack" {
	trace ./values32 <<-'END'
		window work { open work /str(arg1) == "fourth" && arg3 < -4/; close return }
		window usdt { open usdt:./values32:round /arg0 == 2/; close finish }
	END
	expect work 'map([(.retval | number), called("middle")])' '[[8,1],[12,1],[16,1]]'
	expect_each usdt 1 .end '"probe"'
}

@test "the vDSO of a 32-bit program that exits right after its window is decoded" {
	trace ./values32 <<-'END'
		window usdt { open usdt:./values32:round /arg0 == 2/; close ./values32:finish }
	END
	expect_each usdt 1 'called("__kernel_vsyscall") > 0' true
}

@test "a target in other mount and PID namespaces, whose program is deleted, is probed" {
	mkdir private
	scenario <<-'END'
		start_target unshare --mount --pid --fork --mount-proc sh -c '
			mount -t tmpfs none private && cp shapes libplugin.so private && exec private/shapes wait'
		read -r inner <"/proc/$target/task/$target/children" || true
		rm "/proc/$inner/root/$PWD/private/shapes"
		start_recorder --trigger="tail, $PWD/private/libplugin.so:plugin_run" --timeout=600s -p "$inner"
		tell
		finish_target >output
		wait "$recorder"
	END
	same "$(<output)" "$(./shapes)"
	same "$(stats '[.windows.kept, .gaps, calls("tail_target"), calls("plugin_run")]')" '[20,0,10,10]'
}

@test "probes inside perf and the trace driver are refused, and left out of globs and lists" {
	scenario <<-'END'
		for probe in kprobe:pt_event_start kprobe:perf_aux_output_end 'kprobe:pt_buffer_*' \
			kprobe:__switch_to tracepoint:msr:write_msr; do
			exits_with 2 ptsnap --open="$probe" --for=1ms -- true 2>>refusals
		done
		exits_with 2 ptsnap --open='t:syscalls:sys_enter_write /args.fp/' --for=1ms -- true 2>field
		exits_with 2 ptsnap --open=t:syscalls:sys_enter_wirte --for=1ms -- true 2>misspelt
		ptsnap list 'kprobe:*_event_start*' >kprobes
		ptsnap list tracepoint:syscalls:sys_enter_write >tracepoints
	END
	same "$(grep -c 'cannot probe' refusals)" 5
	contains "$(<field)" "no field 'fp'; it has: __syscall_nr fd buf count"
	contains "$(<misspelt)" 'did you mean syscalls:sys_enter_write'
	same "$(grep -c ':pt_' kprobes)" 0
	same "$(<tracepoints)" \
		'tracepoint:syscalls:sys_enter_write  # args.__syscall_nr args.fd args.buf args.count'
}

# Those of nginx and memcached have tests of their own.
@test "the example scripts run" {
	same "$(cd "$examples" && echo *.pts)" \
		'crash.pts failed_open.pts large_sort.pts memcached_connection.pts nginx_request.pts send_path.pts slow_request.pts'
	cat "$examples"/{slow_request,send_path,large_sort}.pts | trace ./server
	expect_each slow_request 10 'arg(0) == 42 and arg(1) > 20' true
	expect_each send_path 4 '[.end, called("tcp_sendmsg")]' '["probe",1]'
	expect_each large_sort 1 '[.notes.items, .notes.nth | tonumber]' '[2000,2]'

	trace ./values <"$examples/failed_open.pts"
	expect failed_open 'map(select(.notes.path == "/no/such/file").notes.errno | tonumber)' '[2,2,2]'

	cp "$examples/crash.pts" .
	scenario <<<'ptsnap -f crash.pts -- ./server crash 2>summary'
	same "$(stats .windows.kept)" 1
}
