#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# `make install` into a folder: the programs, the manual, completion and the documents' links.
# shellcheck disable=SC2154,SC2034

bats_require_minimum_version 1.5.0

make_in() {
	make --silent -C "$BATS_TEST_DIRNAME/../.." DESTDIR="$1" PREFIX=/opt/pt "${@:2}"
}

setup_file() {
	make_in "$BATS_FILE_TMPDIR/with space" install install-dkms
}

setup() {
	prefix="$BATS_FILE_TMPDIR/with space/opt/pt"
	PATH=$prefix/bin:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

commands() {
	ptsnap --help | sed -En '/^Commands:/,/^$/s/^  ([a-z]+).*/\1/p'
}

# Prints what bash would offer for the last of the words.
offers() {
	# shellcheck source=/dev/null
	source "$prefix/share/bash-completion/completions/$1"
	COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
	"$(complete -p "$1" | cut -d' ' -f5)" "$1" || true
	echo "${COMPREPLY[*]}"
}

@test "the installed programs run, and agree with DKMS on the version" {
	run -0 ptsnap --version
	grep -qx "PACKAGE_VERSION=\"${output#ptsnap }\"" "$prefix/../../usr/src/ptsnap-${output#ptsnap }/dkms.conf"
	[ "$(command -v ptsnap-lab)" = "$prefix/bin/ptsnap-lab" ]
	run -0 ptsnap-lab --help
	[[ $output == Usage:* ]]
}

@test "every command has a valid manual page, with all its options and an example" {
	mandoc -Tlint -Wwarning "$prefix"/share/man/man1/*
	[ "$(commands | wc -l)" -ge 9 ]
	for command in $(commands); do
		grep -qF "ptsnap\\-$command (1)" "$prefix/share/man/man1/ptsnap.1"
		sed 's/\\-/-/g' "$prefix/share/man/man1/ptsnap-$command.1" >page
		ptsnap "$command" --help | sed -n '/^Examples:/,$p' | grep -q '^  .*ptsnap '
		options=$(offers ptsnap "$command" --)
		[ -n "$options" ]
		for option in $options; do
			grep -q "^\.B .*$option" page
		done
	done
}

@test "completion offers commands, options and values" {
	[ "$(offers ptsnap s)" = 'show stats' ]
	[ "$(offers ptsnap --tri)" = --trigger= ]
	[ "$(offers ptsnap show --de)" = --depth= ]
	[ "$(offers ptsnap dump --i)" = '--insns --ips --inlines --image=' ]
	[ "$(offers ptsnap --gate = al)" = always ]
	[ "$(offers ptsnap mark '')" = 'open close' ]
	[ "$(offers ptsnap-lab --no-m)" = --no-module ]
	[[ $(offers ptsnap-lab -- ptsnap-l) == ptsnap-lab* ]]
}

@test "links between the installed documents lead somewhere" {
	cd "$prefix/share/doc/ptsnap"
	grep -HoE '\]\([a-z/]*(\.md|#)[#a-z0-9-]*' README.md CHANGELOG.md docs/*.md >"$BATS_TEST_TMPDIR/links"
	while IFS='(#' read -r from to heading; do
		from=${from%:*}
		[[ $to ]] && to=$(dirname "$from")/$to || to=$from
		echo "$from: $to#$heading"
		sed -n 's/^#\+ //p' "$to" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9\n-' | grep -qx -- "${heading:-.*}"
	done <"$BATS_TEST_TMPDIR/links"
	for page in docs/*.md; do
		grep -qF "($page)" README.md
	done
}

@test "uninstall leaves no file behind" {
	make_in "$PWD" install
	[ -x opt/pt/bin/ptsnap ]
	make_in "$PWD" uninstall
	[ -z "$(find . ! -type d)" ]
}
