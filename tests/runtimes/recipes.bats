#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Runs each section of docs/runtimes.md as it is written, natively, and so needs root.
# shellcheck disable=SC2317

# The test is root already, and sudo would take another PATH.
sudo() {
	"$@"
}

# names SECTION FUNCTION INTERNALS: the recipe gives FUNCTION as the first cause, and hides the
# runtime's own functions, which match INTERNALS and which a plain `diff` shows.
names() {
	local checkout=$BATS_TEST_DIRNAME/../..

	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$checkout/tests" tests
	PATH=$PTSNAP_BUILD:$PATH
	eval "$(sed -n "/^## $1/,/^\`\`\`\$/{/^\`\`\`sh/,/^\`\`\`\$/{/^\`\`\`/!p}}" "$checkout/docs/runtimes.md")" >causes
	cat causes
	[[ $(sed -n 2p causes) == *%\ \ *"$2"* && ! $(<causes) =~ $3 ]]
	[[ $(ptsnap diff) =~ $3 ]]
}

@test "Python" {
	names Python py::rebuild_index 'PyEval|PyObject'
}

@test "Node" {
	names Node rebuildIndex 'Builtin|v8::|node::'
}

@test "Java" {
	names Java App.rebuildIndex 'Interpreter|JavaCalls|JavaMain'
}
