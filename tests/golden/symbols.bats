# SPDX-License-Identifier: GPL-2.0-only
# Functions and source lines, judged by binutils and LLVM.

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD/tests/tools:$PATH
	workloads=$PTSNAP_BUILD/tests/workloads
	unset DEBUGINFOD_URLS
	cd "$BATS_TEST_TMPDIR" || return
}

same_lines() {
	[ -s "$1" ] && diff "$1" "$2"
}

address_of() {
	nm "$1" | awk -v name="$2" '$3 == name { print $1 }'
}

@test "functions are nm's, demangled" {
	nm --defined-only --print-size --demangle "$workloads/escapes" |
		sed -n 's/^\(.\{16\} .\{16\}\) [TtW] /\1 /p' | sed 's/ \[clone \(.*\)\]$/\1/' | sort >theirs
	show_symbols "$workloads/escapes" | grep -v '@plt$\| 0\{16\} ' | sort >ours
	same_lines theirs ours
}

@test "PLT stubs are objdump's, with and without IBT, and in 32-bit code" {
	echo '#include <stdio.h>
		int main(int argc, char **argv) { puts(*argv); return remove(argv[1]); }' >program.c
	for flags in -pie '-fcf-protection -Wl,-z,ibtplt' -no-pie -m32; do
		# shellcheck disable=SC2086
		gcc $flags -o program program.c
		objdump -d program | sed -n 's/^0*\(.*\) <\([a-z_]*@plt\)>:$/\1 \2/p' >theirs
		show_symbols program | sed -n 's/^0*\([^ ]*\) [^ ]* \(..*@plt\)$/\1 \2/p' >ours
		same_lines theirs ours
	done
}

@test "source lines and inlined frames are llvm-symbolizer's" {
	objdump -d --disassemble=main "$workloads/lifetimes" |
		sed -n 's/^ *\([0-9a-f]*\):\t.*\tcall.*/0x\1/p' >addresses
	llvm-symbolizer --obj="$workloads/lifetimes" --output-style=GNU --basenames <addresses |
		sed 's/ (discriminator.*//' | paste -d' ' - - >theirs
	xargs show_symbols "$workloads/lifetimes" <addresses >ours
	same_lines theirs ours
	[ "$(wc -l <ours)" -gt "$(wc -l <addresses)" ]
}

@test "inlined frames come from split DWARF" {
	printf '%s\n' 'void leaf(void);' 'static inline void inner(void) { leaf(); }' \
		'int main(void) { inner(); return 0; }' >program.c
	echo 'void leaf(void) {}' >leaf.c
	for compiler in gcc 'gcc -gdwarf-4' clang; do
		$compiler -O1 -g -gsplit-dwarf -o program program.c leaf.c
		address=$(objdump -d program | sed -n 's/^ *\([0-9a-f]*\):.*call.*<leaf>/0x\1/p')
		[[ $(show_symbols program "$address" | xargs) == 'inner program.c:2 main program.c:3' ]]
	done
}

@test "a stripped program's names and lines come from its debug link" {
	objcopy --only-keep-debug --compress-debug-sections "$workloads/lifetimes" program.debug
	objcopy --strip-all --add-gnu-debuglink=program.debug "$workloads/lifetimes" program
	show_symbols program | grep -q ' in_thread$'
	[[ $(show_symbols program "$(address_of program.debug in_thread)") == 'in_thread lifetimes.c:'* ]]

	objcopy --only-keep-debug "$workloads/sorter" program.debug
	show_symbols program >ours
	run -1 grep ' main$' ours
}

@test "lines come from a debuginfod server" {
	id=$(readelf -n "$workloads/lifetimes" | awk '/Build ID/ { print $3 }')
	address=$(address_of "$workloads/lifetimes" in_child)
	mkdir -p "server/buildid/$id"
	objcopy --only-keep-debug "$workloads/lifetimes" "server/buildid/$id/debuginfo"
	objcopy --strip-all "$workloads/lifetimes" program
	[ -z "$(show_symbols program "$address")" ]

	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache run show_symbols program "$address"
	[[ $output == 'in_child lifetimes.c:'* ]]
}

@test "a stripped Go program has the functions of the whole one" {
	printf 'package main\n//go:noinline\nfunc work() { println() }\nfunc main() { work() }\n' >program.go
	GOCACHE=$PWD/cache go build -o program program.go
	objcopy --strip-all program stripped
	nm program | awk '$2 ~ /[Tt]/ && $3 ~ /^main\./ { print $1, $3 }' | sort >theirs
	show_symbols stripped | awk '$3 ~ /^main\./ { print $1, $3 }' | sort >ours
	same_lines theirs ours
}
