#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Runs the commands that the documents show, in order, as their reader would in a checkout.
# shellcheck disable=SC2154,SC2317

load lib

# Prints the commands of a page: the lines of `sh` blocks, and those that start with a prompt.
commands_of() {
	awk '
		more { print; more = /\\$/; next }
		/^```/ { shell = $0 == "```sh"; next }
		sub(/^ *\$ /, "") || (shell && NF && !/^#/) { print; more = /\\$/ }
	' "$checkout/$1"
}

# The reader's machine has PT and sudo, or boots a lab each time. The tests share one machine.
sudo() {
	if [[ $1 == make ]]; then
		"$@" DESTDIR="$PWD/installed"
	else
		guest "$@"
	fi
}

ptsnap-lab() {
	[ "$1" = -- ]
	guest "${@:2}"
}

scripts/ptsnap-lab() {
	ptsnap-lab "$@"
}

make() {
	# That one is running this test.
	[[ $1 == test ]] || command make --no-print-directory -C "$checkout" "$@"
}

run_page() {
	local command count=0 name

	checkout=$(realpath "$BATS_TEST_DIRNAME/../..")
	ln -s "$PTSNAP_BUILD" build
	for name in scripts tests; do
		ln -s "$checkout/$name" "$name"
	done
	# Without -r, read joins continued lines.
	# shellcheck disable=SC2162
	while read -u4 command; do
		echo "\$ $command"
		eval "$command" </dev/null
		count=$((count + 1))
	done 4< <(commands_of "$1")
	((count >= $2))
}

@test "every command in the README runs" {
	run_page README.md 6
	[ -x installed/usr/local/bin/ptsnap ]
}

@test "every command in the tutorial runs" {
	run_page docs/tutorial.md 5
}

@test "every recipe runs" {
	run_page docs/recipes.md 12
}
