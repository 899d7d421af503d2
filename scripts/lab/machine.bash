# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2154
# Boots the machine, passes streams and signals through, and judges how it ended.

readonly timed_out=124

# quote WORD...: for busybox's shell, which lacks some of what printf %q writes.
quote() {
	local word

	for word; do
		printf "'%s' " "${word//\'/\'\\\'\'}"
	done
}

# Writes the job that scripts/lab/init reads.
write_job() {
	local folder environment
	local modules=${kernel_image%/boot/*}/lib/modules/${kernel_image##*/vmlinuz-}

	# perf keeps the vDSO and the kernel's symbols there, and decoding needs them later.
	! mkdir -p "$HOME/.debug" 2>/dev/null || writable+=("$HOME/.debug")
	mapfile -d '' environment < <(env -0 -u _ -u SHLVL -u OLDPWD)
	{
		echo "module=$(quote "$module")"
		echo "modules=$(quote "$modules")"
		echo "folder=$(quote "$(pwd -P)")"
		echo 'share_folders() { :'
		for folder in "${writable[@]}"; do
			echo "share_folder $(quote "$(realpath "$folder")")"
		done
		echo '}'
		echo "set -- $(quote "${environment[@]}" "PATH=$root$emulator/bin:$(lab_path):/usr/sbin:/sbin" \
			PTSNAP_LAB=1 "PTSNAP_LAB_MODULE=${module:+/run/lab$module}" "PTSNAP_LAB_MODULES=/run/lab$modules" \
			/bin/sh -c 'exec "$@"' ptsnap-lab "${command[@]}")"
	} >"$run/job"
	cp "$scripts/init" "$scripts/shims/virtiofsd" "$run"
}

# Sets virtme to the command that runs the machine in the lab's root.
compose_command() {
	local job=${run#"$root"} tsc_khz word words cpu=Skylake-Client,level=0x15,check=off,x2apic=off

	tsc_khz=$("$root$emulator/bin/pt-emulator" tsc-khz)
	# Readers of a trace see from this name that its times are emulated.
	cpu+=",model-id=ptsnap-lab emulated CPU"
	# Decoders choose their errata by the CPU's model: Emerald Rapids has none of Skylake's.
	[[ $emulator_options != *profile=recent* ]] || cpu+=,model=207,stepping=2
	[[ $emulator_options != *profile=broadwell* ]] || cpu+=,model=79,stepping=1
	virtme=(env "PATH=$job:/usr/sbin:/usr/bin" "TMPDIR=$job" virtme-run --kimg "$kernel_image"
		--mods=use --rw --force-initramfs --disable-kvm --disable-microvm --cpus "$cpus"
		--memory "$memory" --script-sh true)
	# The host may stall the machine at any time, so nothing may be timed against a watchdog.
	# virtiofsd fills pages behind QEMU's back: only zeroing them drops their old translations.
	read -ra words <<<"init=$job/init loglevel=5 oops=panic mitigations=off \
		tsc=reliable tsc_early_khz=$tsc_khz no_timer_check nowatchdog nmi_watchdog=0 \
		rcupdate.rcu_cpu_stall_suppress=1 cryptomgr.notests init_on_alloc=1 $append"
	for word in "${words[@]}"; do
		virtme+=("--kopt=$word")
	done
	virtme+=(--qemu-opts -cpu "$cpu" -global virtio-serial-device.max_ports=8
		-set "chardev.console.path=/host$log" -set chardev.console.append=on
		-chardev "pipe,id=signals,path=$job/signals"
		-device "virtserialport,name=ptsnap.signals,chardev=signals"
		-plugin "$emulator/pt-emulator.so,tsc-khz=$tsc_khz,host-root=/host,log=/host${log//,/,,}$emulator_options")
}

# The first signal goes to the command. A second one, or one during boot, ends the machine.
forward_signal() {
	if [[ -e $run/started && ! $signalled ]]; then
		echo "$1" 1<>"$run/signals"
	else
		kill -KILL "$machine" 2>/dev/null || true
	fi
	signalled=$1
}

# copy_output FIFO: when our reader goes away, the command learns of it as it would on the host.
copy_output() {
	trap '' INT TERM HUP
	exec <"$1"
	cat && return
	echo PIPE 1<>"$run/signals"
	cat >/dev/null
}

# QEMU opens its streams again by name, which only a pipe survives unharmed.
start_machine() {
	mkfifo "$run"/{stdin,stdout,stderr,signals}
	cat <&0 >"$run/stdin" 2>/dev/null &
	feeder=$!
	copy_output "$run/stdout" &
	copiers=($!)
	copy_output "$run/stderr" >&2 &
	copiers+=($!)
	setsid "${enter_root[@]}" timeout --foreground "$timeout" "${virtme[@]}" \
		<"$run/stdin" >"$run/stdout" 2>"$run/stderr" &
	machine=$!
}

# judge STATUS_OF_THE_MACHINE
judge() {
	if grep -Eq "$lab_faults" "$log"; then
		sed -En "/$lab_faults/,\$p" "$log" | head -n 80 >&2 || true
		die "the kernel or the PT emulator reported a fault, shown above"
	fi
	[[ ! -s $run/status ]] || exit "$(<"$run/status")"
	[[ ! $signalled ]] || exit $((128 + $(kill -l "$signalled")))
	if (($1 == timed_out)); then
		echo "ptsnap-lab: timed out after $timeout s" >&2
		exit "$timed_out"
	fi
	tail -n 40 "$log" >&2
	die "the machine ended before the command did"
}

run_machine() {
	local machine feeder copiers virtme signalled='' status=0

	log=$(realpath -m "${log:-$run/log}")
	: >"$log" || die "cannot write to $log"
	write_job
	compose_command
	start_machine
	trap 'forward_signal INT' INT
	trap 'forward_signal TERM' TERM
	trap 'forward_signal HUP' HUP
	# A signal interrupts the wait.
	until wait "$machine" 2>/dev/null; do
		status=$?
		kill -0 "$machine" 2>/dev/null || break
	done
	kill "$feeder" 2>/dev/null || true
	wait "${copiers[@]}" || true
	judge "$status"
}
