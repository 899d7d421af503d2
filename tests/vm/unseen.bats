#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Windows whose call ends where no probe of a return sees it.

load recorder

@test "a call that ends unseen does not take the return value of the next" {
	record -e 'window { open forward, answer; close return }' -- "$PTSNAP_BUILD/tests/probes/unseen"
	# forward's value is known if the recorder has had time to probe its return address.
	same "$(windows 'map([.calls[].name, .end, .retval // "0x1"])')" \
		'[["forward","return","0x1"],["answer","return","0x2a"]]'
}

@test "a caught Rust panic ends a window at once" {
	record -e "on caught { \$caught = 1 }
		window { open panics; close return; keep \$caught == 0 }" -- "$PTSNAP_BUILD/tests/probes/unseen"
	same "$(windows 'map(.end)')" '["unwound"]'
}
