#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What real machines and distributions do, and the lab by default does not.
# shellcheck disable=SC2016,SC2030,SC2031,SC2034,SC2154

load recorder

teardown() {
	[[ ! -v is_hardened ]] || guest sysctl -q net.core.bpf_jit_harden=0
	no_machine_failed
}

# in_lab_root SCRIPT: runs it with the lab's compiler, in this folder, with $headers of Linux 6.12.
in_lab_root() {
	local root

	"$lab" --setup --kernel=6.12
	root=$("$lab" --no-vm -- printenv PTSNAP_LAB_ROOT)
	unshare --map-root-user --mount --pid --fork "${lab%/*}/lab/enter" "$root" sh -ec \
		"headers=\$(echo /usr/src/linux-headers-6.12.*-amd64); cd /host$PWD; $1"
}

# call_kernel FUNCTION ARGUMENT: on every CPU of a guest that runs Linux 6.12.
call_kernel() {
	echo 'obj-m := caller.o' >Kbuild
	cat >caller.c <<-'END'
		#include <linux/module.h>
		#include <linux/workqueue.h>
		static ulong address;
		static int argument;
		module_param(address, ulong, 0);
		module_param(argument, int, 0);
		static long call(void *unused) { ((void (*)(int))address)(argument); return 0; }
		static int start(void) { int cpu; for_each_online_cpu(cpu) work_on_cpu(cpu, call, NULL); return 0; }
		static void stop(void) {}
		module_init(start);
		module_exit(stop);
		MODULE_LICENSE("GPL");
	END
	[[ -e caller.ko ]] || in_lab_root 'make -sC "$headers" M="$PWD" modules'
	guest sh -c 'insmod caller.ko address=0x$(grep " $0$" /proc/kallsyms | cut -d" " -f1) argument=$1 &&
		rmmod caller' "$@"
}

# With --kernel, the windows of read() have the true functions and no gap.
kernel_windows_are_whole() {
	record --kernel --trigger=libc:read --keep='arg2 == 1234' -- \
		dd if=/dev/zero of=/dev/null bs=1234 count=3 status=none
	same "$(stats '[.windows.kept, .gaps, calls("read_zero")]')" '[3,0,3]'
	same "$(windows '[.[].calls[] | recurse(.calls[]?) | select(.name == "ksys_read") |
		any(.calls[]; .name == "vfs_read" and any(.calls[]; .name == "read_zero"))]')" '[true,true,true]'
	record --open='t:syscalls:sys_enter_read /args.count == 1234/' --close=t:syscalls:sys_exit_read -- \
		dd if=/dev/zero of=/dev/null bs=1234 count=3 status=none
	same "$(stats '[.gaps, calls("read_zero"), any(.functions[].name; is_bpf)]')" '[0,3,false]'
}

@test "always: a thread that was on its CPU when the ring filled is traced again, or has a gap" {
	lab_kernel=6.12
	scenario <<-'END'
		taskset -p 1 $$ >/dev/null
		start_target taskset 2 rounds -w -e -j2000
		start_recorder --gate=always --trigger=f --every=4 --timeout=600s --aux-size=16K -p "$target"
		tell
		hear running
		for _ in {1..20}; do
			freeze_recorder
			kill -STOP "$target"
			eventually is_stopped "$target"
			kill -CONT "$target"
			thaw_recorder
			sleep 0.1
		done
		stop_recorder
	END
	same "$(windows 'map(select(.end == "return" and .gaps == 0 and called("hop") != 2000)) | length')" 0
	same "$(stats '.gaps > 0')" true
}

@test "always: a target with many threads costs no descriptor for each thread on each CPU" {
	scenario <<-'END'
		start_target rounds -w -p150 -n1
		start_recorder --gate=always --open=manual -p "$target"
		(($(find "/proc/$recorder/fd" -type l | wc -l) < 150))
		exits_with 3 stop_recorder
		start_recorder --gate=always --trigger=f --timeout=600s -p "$target"
		round
		stop_recorder
	END
	whole_windows 150
}

@test "always: where whole CPUs are traced, a ring that once filled leaves later windows whole" {
	scenario <<-'END'
		start_target rounds -w -p150 -n1
		start_recorder --gate=always --trigger=f --timeout=600s -p "$target"
		freeze_recorder
		for mask in 1 2; do taskset $mask rounds -n1 -j14000000 >/dev/null; done
		thaw_recorder
		round
		round
		stop_recorder
	END
	same "$(windows '.[150:] | [length, (map(.gaps) | add), (map(called("leaf")) | add)]')" '[150,0,1500]'
}

@test "the module builds without the macros of Linux 6.7 and 6.9" {
	cp "$BATS_TEST_DIRNAME"/../../kernel/{Kbuild,ptsnap.c} .
	printf '#include <linux/%s.h>\n' btf btf_ids >old.h
	printf '#undef %s\n' BTF_KFUNCS_{START,END} __bpf_kfunc_{start,end}_defs >>old.h
	echo "CFLAGS_ptsnap.o := -Werror -include /host$PWD/old.h" >>Kbuild
	in_lab_root 'make -sC "$headers" M="$PWD" modules'
	readelf -SW ptsnap.ko | grep -F .BTF_ids
}

@test "the module gets BTF from headers that lack it, and a fallback from its gate says why" {
	lab_kernel=6.12
	cp "$BATS_TEST_DIRNAME"/../../kernel/{Kbuild,ptsnap.c,with-btf} .
	in_lab_root 'cp -aL "$headers" headers; rm headers/vmlinux; release=${headers#*headers-}
		PTSNAP_KERNEL_IMAGE=/lab/kernels/6.12/boot/vmlinuz-$release ./with-btf headers "$release" \
			make -sC headers M="$PWD" modules
		test ! -e headers/vmlinux; rm -r headers'
	scenario <<-'END'
		eventually module_is_unused
		rmmod ptsnap
		defer 'rmmod ptsnap; insmod "$PTSNAP_LAB_MODULE"'
		ptsnap --trigger=f --timeout=600s -o without.data -- rounds -n3 2>without
		insmod ./ptsnap.ko
		ptsnap --trigger=f --timeout=600s -- rounds -n3 2>summary
		eventually module_is_unused
	END
	contains "$(<without)" 'the kfunc gate needs the ptsnap module'
	same "$(stats .gate)" '"kfunc"'
	whole_windows 3
}

@test "no probe goes on a call of a program that may have a shadow stack" {
	echo 'void g(void) {} __attribute__((naked)) void f(void) { asm("call g; ret"); } int main(void) { f(); }' >calls.c
	gcc -fcf-protection=none -Wl,-z,shstk -o marked calls.c
	gcc -fcf-protection=none -o plain calls.c
	scenario <<-'END'
		ptsnap --open=f --for=1ms -- ./marked 2>summary
		sed 's/^flags.*/& user_shstk/' /proc/cpuinfo >/dev/shm/cpuinfo
		defer rm /dev/shm/cpuinfo
		unshare --mount bash -ec 'mount --bind /dev/shm/cpuinfo /proc/cpuinfo
			ptsnap --open=f --for=1ms -- ./plain; ! ptsnap --open=f --for=1ms -- ./marked' 2>summary
	END
	contains "$(<summary)" 'shadow stack'
}

@test "the kernel's mitigations, with the thunks that it makes as it boots, leave its trees whole" {
	lab_options=$(printf -- '--append=%s ' mitigations=auto pti=on retbleed=stuff spectre_v2=retpoline)
	guest grep Retpolines /sys/devices/system/cpu/vulnerabilities/spectre_v2
	kernel_windows_are_whole
	# It makes the thunks against Indirect Target Selection only where it needs no retpolines.
	lab_options=$(printf -- '--append=%s ' mitigations=auto setcpuid=ibrs_enhanced spectre_v2=eibrs indirect_target_selection=force)
	guest grep 'Aligned branch' /sys/devices/system/cpu/vulnerabilities/indirect_target_selection
	kernel_windows_are_whole
	# Only the indirect branches in one half of a cache line get a thunk, so run many.
	record --kernel --trigger=libc:read -- sort -o /dev/null /proc/self/{status,maps,mountinfo}
	same "$(stats '[.gaps, any(.functions[].name; test("its_.*thunk|^\\[(kernel|unknown)"))]')" '[0,false]'
	ptsnap dump --branches | grep -c __x86_indirect_its_thunk
}

@test "so does bpf_jit_harden, which hides the names of BPF programs" {
	is_hardened=1
	guest sysctl -q net.core.bpf_jit_harden=1
	kernel_windows_are_whole
}

@test "Broadwell records by default; under KVM it cannot, and with LBR in use, and ptsnap says why" {
	lab_kernel=6.12 lab_options=--emulator=profile=broadwell
	record --trigger=f -- rounds -t2 -n200 -m
	whole_windows 400

	call_kernel intel_pt_handle_vmx 1
	record --trigger=f -- rounds -n3
	call_kernel intel_pt_handle_vmx 0
	contains "$(<summary)" 'unload kvm_intel'
	damage_is_marked

	scenario <<<'nothing_is_left'
	call_kernel x86_add_exclusive 0
	run -1 record --trigger=f -- rounds -n3
	call_kernel x86_del_exclusive 0
	contains "$(<summary)" 'LBR or BTS'
}

@test "a CPU that never runs the target gets no timer and no stream of interrupts from ptsnap" {
	lab_options=--cpus=4
	scenario <<-'END'
		has() { (($(ptsnap show --json --depth=0 2>/dev/null | wc -l) >= $1)); }
		taskset -p 1 $$ >/dev/null
		start_target taskset 2 rounds -w -n1
		log=/sys/kernel/tracing/instances/calls
		mkdir $log
		defer rmdir $log
		start_recorder --at=f --before=1ms --after=1ms -p "$target"
		echo 1 >$log/events/csd/csd_queue_cpu/enable
		for i in {1..5}; do
			round
			eventually has "$i"
		done
		grep 'ptsnap-.*func=.*\(remote_function\|bpf\|perf\)' $log/trace | grep -o ' cpu=[0-9]*' | sort -u >called
		grep -c 'perf_swevent_hrtimer' /proc/timer_list >timers || true
		stop_recorder
	END
	same "$(<timers) $(xargs <called)" '0 cpu=1'
}

@test "a kernel that does not trust the TSC records samples, and doctor says why" {
	lab_options=--append=tsc=unstable
	record --trigger=f -- rounds -n3
	contains "$(<summary)" 'keeps time by the TSC'
	same "$(stats '[.tracer, .windows.kept]')" '["samples",3]'
	run -0 guest ptsnap doctor
	contains "$output" 'keeps time by the TSC'
}

@test "doctor loads the programs, knows an old kernel, and passes on a 6.12 with any backports" {
	lab_kernel=6.12
	run -0 guest setarch --uname-2.6 ptsnap doctor
	contains "$output" 'needs 6.1 or later'
	contains "$output" 'ok    BPF programs'
	run -0 guest ptsnap doctor --selftest
	contains "$output" 'gate kfunc: self-test'
}

@test "doctor's report is one file from which its traces decode, and names no folder of the user's" {
	mkdir SECRET_home
	cp "$PTSNAP_BUILD/ptsnap" SECRET_home
	guest SECRET_home/ptsnap doctor --selftest --report=report.tar.gz
	mkdir report
	tar -xf report.tar.gz -C report
	same "$(cd report && echo *)" 'always.data aux-action.data doctor.txt kfunc.data machine.txt samples.data'
	same "$(grep -rl SECRET_ report)" ''
	grep 'caps/psb_cyc: 1' report/machine.txt
	same "$(stats '[calls("selftest_known_leaf"), .gaps]' report/always.data)" '[4200,0]'
}

@test "inside a PID namespace, ptsnap records its own processes by the ids that they have there" {
	for how in '--gate=kfunc -- rounds -t2 -n5 -m' '--gate=always -- rounds -t2 -n5 -m' '--rate=200 -- rounds -t2 -n5 -m'; do
		scenario "$how" <<-'END'
			unshare --pid --fork --mount-proc ptsnap --trigger=f --keep='pid < 10 && tid < 10' --timeout=600s $1 2>summary
		END
		same "$(windows '[length, (map(.pid) | unique | length), (map(.tid) | unique | length), all(.tid < 10),
			all(.callers[0] == "run_thread"), all(.gaps == 0)]')" '[10,1,2,true,true,true]'
	done
	# With -a, a process outside that runs the same file is not its to record.
	scenario <<-'END'
		start_target rounds -w -e
		tell
		hear running
		unshare --pid --fork --mount-proc bash -ec 'mkfifo "$0"; ptsnap --trigger="$(command -v rounds):f" \
			--timeout=600s --max-overhead=none --ready-fd=1 -a >"$0" & read -r recorder <"$0"; rounds -n3; kill "$recorder"; wait' \
			"$pipes/inner" 2>summary
	END
	whole_windows 3
	run -1 guest unshare --pid --fork ptsnap --trigger=f -- true
	contains "$output" 'unshare --mount-proc'
}
