# SPDX-License-Identifier: GPL-2.0-only
# The functions of stripped Go programs, judged by the symbols of the whole ones and by Go's own
# addr2line. They are built with the `go` on PATH, so put another first to try its release.

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD/tests/tools:$PATH
	export GOCACHE=$BATS_FILE_TMPDIR/cache CGO_ENABLED=1 CC=gcc GO111MODULE=off
	unset DEBUGINFOD_URLS
	cd "$BATS_TEST_TMPDIR" || return
	cat >program.go <<-'EOF'
		package main

		// int twice(int x) { return 2 * x; }
		import "C"

		//go:noinline
		func work() { println(C.twice(2)) }
		func main() { work() }
	EOF
}

build() {
	go build "$@" -o program program.go
	objcopy --strip-all program stripped
}

# Each function starts where the whole program has a symbol, and has the name that Go gives it.
names_are_right() {
	show_symbols stripped | cut -d' ' -f1,3- | grep '^[^ ]* \(runtime\|main\)\.' >ours
	(($(wc -l <ours) > 500))
	nm program | sed -n 's/\.abi0$//; s/ [Tt] / /p' | sort >theirs
	[ -z "$(grep -v '\[\|·' ours | sort | comm -23 - theirs | head)" ]
}

# Go 1.26 leaves this word of the table's header zero.
forget_text_start() {
	python3 - <<-'EOF'
		import re
		image = bytearray(open('stripped', 'rb').read())
		headers = list(re.finditer(rb'[\xf0\xf1]\xff\xff\xff\0\0\x01\x08..\0{6}', bytes(image), re.S))
		assert headers
		for header in headers:
		    image[header.start() + 24:header.start() + 32] = bytes(8)
		open('stripped', 'wb').write(image)
	EOF
}

@test "with cgo, Go's text starts where its module data says" {
	build
	names_are_right
	forget_text_start
	names_are_right
	[ "$(grep ' main\.work$' ours | cut -d' ' -f1 | go tool addr2line program | head -n 1)" = main.work ]
}

@test "the table of a PIE is found, whichever linker made it" {
	for flags in -linkmode=internal -extldflags=-fuse-ld={bfd,lld}; do
		build -buildmode=pie -ldflags="$flags"
		names_are_right
	done
}

@test "a shared library has its functions" {
	build -buildmode=c-shared
	names_are_right
}
