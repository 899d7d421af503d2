#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Where probes go, judged by objdump and nm, and `ptsnap list`. Nothing is attached.

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD:$PTSNAP_BUILD/tests/tools:$PATH
	true_entry=$(readelf -h /bin/true | awk '/Entry/ { print $NF }')
	cd "$PTSNAP_BUILD/tests/probes" || return
}

teardown() {
	[[ ! ${daemon-} ]] || kill "$daemon"
}

# start_daemon COMMAND...: sets $daemon once the workload is ready.
start_daemon() {
	local pipes
	pipes=$(mktemp -d -p "$BATS_TEST_TMPDIR")

	teardown
	mkfifo "$pipes"/{in,out}
	"$@" 0<>"$pipes/in" >"$pipes/out" 3>&- &
	daemon=$!
	read -r _ <"$pipes/out"
}

# releases PROBE [TARGET...]: the builds of the daemon in which the probe is set.
releases() {
	local file build

	trigger "$@" | awk '$1 == "open" { print $3 }' | while read -r file; do
		for build in "$PTSNAP_BUILD"/tests/probes/daemon.[12]; do
			! cmp -s "$file" "$build" || echo "${build##*.}"
		done
	done | sort | xargs
}

same() {
	[[ $1 && $1 == "$2" ]] || { printf 'expected: %s\n     got: %s\n' "$2" "$1" >&2 && false; }
}

# trigger PROBE [TARGET...]: a probe at an address keeps the others on entries and returns.
# sites.bats has the places that they take otherwise.
trigger() {
	show_plan "on /bin/true:$true_entry { \$pinned = 1 } window { open $1; close return }" "${@:2}"
}

# places ROLE PROBE [TARGET...]: the FUNCTION+OFFSET of each uprobe, sorted, on one line.
places() {
	trigger "${@:2}" | awk -v role="$1" '$1 == role && $3 !~ /bin.true$/ { print $5 }' | LC_ALL=C sort | xargs
}

@test "returns are found in tail calls, cold parts and the cases of a switch" {
	same "$(places return tail ./shapes)" tail_target+3
	same "$(places return with_cold ./shapes)" 'with_cold+14 with_cold.cold+5'
	same "$(places return by_table ./shapes)" 'by_table+23 by_table+29 by_table+35'
	[[ $(trigger by_table ./shapes) != *indirect* ]]
}

@test "a tail call through the PLT is followed into its library" {
	run -0 trigger to_libc ./shapes
	grep -q '^return uprobe .*/libc\.so\.6 ' <<<"$output"
	[[ $output != *indirect* ]]
}

@test "an indirect tail jump puts probes after the calls" {
	run -0 trigger by_pointer ./shapes
	[[ $output == *'indirect by_pointer'* ]]
	same "$(awk '$1 == "returned" { print $4 }' <<<"$output")" \
		"$(objdump -d shapes | awk 'after { print $1 } { after = /call.*<by_pointer>/ }' | tr -d :)"
}

@test "the return probes of 1,000 functions of libc are on objdump's return instructions" {
	local libc
	libc=$(ldd shapes | awk '/libc\.so/ { print $3 }')
	trigger "$libc:s*, $libc:p*, $libc:f*, $libc:g*, $libc:m*, $libc:w*" >"$BATS_TEST_TMPDIR/plan"
	objdump -d --no-show-raw-insn "$libc" | tr -d : >"$BATS_TEST_TMPDIR/code"
	awk 'NR == FNR { code[$1] = $2 == "repz" || $2 == "bnd" ? $3 : $2; next }
		$2 != "uprobe" || $3 !~ /libc\.so/ { next }
		$1 ~ /^open/ { entries++ }
		!($4 in code) || code[$4] ~ /^(v|kmov|lock)/ || $1 == "return" && code[$4] != "ret" {
			print $0, "is", code[$4]
			bad = 1
		}
		END { exit bad || entries < 1000 }' "$BATS_TEST_TMPDIR"/{code,plan}
}

@test "no probe goes on data inside a function" {
	same "$(places return holds_data ./shapes)" holds_data+5
}

@test "an entry moves past VEX, EVEX and LOCK, but not past a change to an argument in use" {
	same "$(places open evex_first ./shapes)" evex_first+11
	same "$(places open locked ./shapes)" locked+3
	same "$(places open vex_changes_arg ./shapes)" vex_changes_arg+4
	run -2 trigger 'vex_changes_arg /arg0 == 1/' ./shapes
	[[ $output == *'cannot be probed safely'* ]]
}

@test "an entry that is a loop's head is marked" {
	same "$(places open,loops loops ./shapes)" loops+0
	same "$(places open,loops 'tail*' ./shapes)" tail_target+0
}

@test "a name finds each static, clone and IFUNC choice" {
	same "$(places open twin ./shapes)" 'twin+0 twin+0'
	same "$(places open cloned ./shapes)" cloned.constprop.0+0
	same "$(places open chosen ./shapes)" 'fancy_choice+0 plain_choice+0'
	same "$(places open '*_host' ./shapes)" 'first_host+0 second_host+0'
	run -0 trigger 'cloned /arg1 == 7/' ./shapes
	[[ $output == *'warning: the compiler made cloned.constprop.0'* ]]
}

@test "C++, Rust and Go names are written as in source" {
	same "$(places open app::Server::handle ./names)" \
		'_ZN3app6Server6handleEPKci+0 _ZN3app6Server6handleEi+0'
	same "$(places open 'app::Server::handle(int)' ./names)" _ZN3app6Server6handleEi+0
	same "$(places open 'app::twice<long>' ./names)" _ZN3app5twiceIlEET_S1_+0
	same "$(places open mycrate::foo::bar ./names)" _RNvNtCs1234_7mycrate3foo3bar+0
	same "$(places open,go main.scale ./gopher)" main.scale+0
	[[ $(places open,go 'main.(*Counter).Add' ./gopher) == 'main.(*Counter).Add+'[1-9]* ]]
}

@test "generic Rust functions and methods have the same names in either mangling" {
	local program

	for program in ./generics.v0 ./generics.default; do
		same "$(places open app::widen $program | wc -w)" 2
		same "$(places open app::Square::side $program | wc -w)" 1
		same "$(places open '<app::Square as app::Area>::area' $program | wc -w)" 1
	done
	same "$(places open 'app::widen::<u8>' ./generics.v0)" "$(places open 'app::widen<u8>' ./generics.v0)"
	same "$(places open "$(ptsnap list 'app::widen' ./generics.v0 | sed 's/  # .*//;q')" | wc -w)" 1
}

@test "a split function is probed in both halves, and on the way from one to the other" {
	local jump
	jump=$(objdump -d halves | awk '/<flush>:/, /^$/ { if (/(jmp|call) .*<flush.part.0>/) print $1 }')

	same "$(places open flush ./halves) $(places open,loops flush ./halves)" 'flush+0 flush.part.0+0'
	trigger flush ./halves | grep "^action .* ${jump%:} flush+"
	run -0 trigger flush.part.0 ./halves
	run -1 grep '^action .*/halves ' <<<"$output"
}

@test "calls that were inlined, and other names of an address, get a warning" {
	run -0 trigger bump ./halves
	[[ $output == *'warning: bump is also inlined into bump_twice, and'* ]]
	run -0 trigger 'bum?' ./halves
	[[ $output == *'inlined into bump_twice'* ]]
	run -0 trigger flush ./halves
	[[ $output == *'inlined into near_'???', near_'???', and'* ]]
	run -0 trigger rewind_all ./halves
	[[ $output == *'warning: rewind_all has the same address as reset_all:'* ]]
	run -0 trigger 'leaf, re*_all, libc:write' ./halves
	[[ $output != *'same address'* && $output != *'leaf is also'* ]]
}

@test "a process whose main thread has exited still has its files" {
	start_daemon ./daemon.1 orphan
	until grep -q zombie "/proc/$daemon/status"; do sleep 0.05; done
	same "$(releases work -p "$daemon")" 1
	same "$(releases daemon.1:work -p "$daemon")" 1
	cd /
	same "$(releases ./daemon.1:work -p "$daemon")" 1
}

@test "a path also means the file that was there when the target mapped it" {
	local builds=$PWD
	cd "$BATS_TEST_TMPDIR"
	mkdir one two

	cp "$builds/daemon.1" daemon
	start_daemon ./daemon
	same "$(releases ./daemon:work -p "$daemon")" 1
	mv daemon one/kept
	same "$(releases ./daemon:work -p "$daemon")" 1
	cp "$builds/daemon.2" daemon
	same "$(releases "$PWD/daemon:work" -p "$daemon")" '1 2'

	start_daemon ./daemon
	cp "$builds/daemon.1" new
	mv new daemon
	same "$(releases "$PWD/daemon:work" -p "$daemon")" '1 2'
	same "$(releases ./daemon:work -p $$)" '1 2'
	same "$(releases ./daemon:work)" '1 2'
	same "$(releases ./daemon:work ./daemon)" 1

	cp "$builds/daemon.1" one/daemon
	cp "$builds/daemon.2" two/daemon
	ln -s one current
	start_daemon current/daemon
	ln -sfn two current
	same "$(releases current/daemon:work -p "$daemon")" '1 2'
}

@test "files are found by debug link, run path, wrapper, script and process" {
	same "$(places open twin ./shapes.stripped)" 'twin+0 twin+0'
	same "$(places open libplugin:plugin_run ./shapes)" plugin_run+0
	same "$(places open tail env A=1 ./shapes)" tail+0
	same "$(places open bash:execute_command -p $$)" execute_command+0
	printf '#!/usr/bin/env bash\n' >"$BATS_TEST_TMPDIR/script"
	same "$(places open execute_command "$BATS_TEST_TMPDIR/script")" execute_command+0
	same "$(LD_PRELOAD=$PWD/libplugin.so ASAN_OPTIONS=verify_asan_link_order=0 \
		places open plugin_run ./values)" plugin_run+0
}

@test "a library is the one that the loader picks" {
	local program

	for program in ./values ./values32; do
		same "$(trigger qsort $program | awk '/^open/ { print $3 }')" \
			"$(realpath "$(ldd $program | awk '/libc\.so/ { print $3 }')")"
	done
}

@test "an address must start an instruction, and for a return a function" {
	local address
	address=$((0x$(nm shapes | awk '$3 == "tail" { print $1 }')))

	same "$(places open "$(printf ./shapes:%#x $address)")" tail+0
	run -2 trigger "$(printf ./shapes:%#x $((address + 1)))"
	[[ $output == *'inside an instruction'* ]]
	run -2 trigger "$(printf ./shapes:%#x $((address + 2)))"
	[[ $output == *'needs the start of a function'* ]]
}

@test "a function that is not there gets its reason" {
	run -2 trigger vanished ./shapes
	[[ $output == *'inlined into '*_host', '*_host* ]]
	run -2 trigger frist_host ./shapes
	[[ $output == *'did you mean first_host'* ]]
	run -2 trigger twice ./names
	[[ $output == *'did you mean app::twice'* ]]
	run -2 trigger plugin_run ./shapes
	[[ $output == *'write FILE:plugin_run'* ]]
	run -2 trigger ./nowhere:f
	[[ $output == *'cannot find the file ./nowhere'* ]]
	run -2 trigger "$BATS_TEST_FILENAME:f"
	[[ $output == *'not an ELF program'* ]]
	run -1 trigger f ./nowhere
	[[ $output == *'cannot run ./nowhere'* ]]
}

@test "a USDT probe has its semaphore, and only its own arguments" {
	run -0 show_plan 'window { open usdt:./values:values:round /arg2 < 0/; for 1s }'
	[[ $output == 'open uprobe '*' semaphore' ]]
	run -2 show_plan 'window { open usdt:./values:values:round /arg3/; for 1s }'
	[[ $output == *'values:round has no arg3'* ]]
	run -2 show_plan 'window { open usdt:./values:values:ruond; for 1s }'
	[[ $output == *'did you mean values:round'* ]]
}

@test "list prints probes that a script takes" {
	local probe

	run -0 --separate-stderr ptsnap list 'app::*' ./names
	same "${output//$(pwd -P)/.}" 'uprobe:./names:"app::Server::handle(char const*, int)"  # int (Server *this, const char *text, int n)
uprobe:./names:app::Server::handle(int)  # int (Server *this, int n)
uprobe:./names:app::parse  # int ()
uprobe:./names:app::twice<int>(int)  # int (int value)
uprobe:./names:app::twice<long>(long)  # long int (long int value)'
	for probe in "${lines[@]}"; do
		same "$(places open "${probe%%  # *}" | wc -w)" 1
	done
	same "$(ptsnap list 'usdt:*' ./values)" "usdt:$(pwd -P)/values:values:round  # 3 arguments"
	same "$(ptsnap list 'signal:SIGUSR?' | xargs)" 'signal:SIGUSR1 signal:SIGUSR2'
	[[ $(ptsnap list qsort -p $$) == uprobe:*/libc.so.6:qsort* ]]
}

@test "a listed name that holds quotes is taken back" {
	same "$(places open "$(ptsnap list '*_km' ./names | sed 's/  # .*//')")" _Zli3_kmy+0
}

@test "list says when nothing matches" {
	run -1 ptsnap list wrok ./values
	[[ $output == *'did you mean work'* ]]
	run -2 ptsnap list 'usdt:*'
	run -2 ptsnap list
}
