#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# 10,007 watched calls in one window, which would overflow the rings of a slow guest.
# shellcheck disable=SC2154

load anywhere

@test "calls past the limit are counted" {
	record "$rate" --trigger=request --watch=last -- watched many
	same "$(windows '.[0] | [.unwatched, .gaps]')" '[7,0]'
	same "$(windows '.[0].calls[0].calls | map(select(.args).values.n | tonumber) == [range(10000)]')" true
	contains "$(ptsnap show)" '7 more calls not watched'
}

@test "samples in the probes of watched calls add no calls, whether or not the window is a call" {
	for close in return uprobe:printf; do
		record "$rate" -e "window { open request; close $close; watch last }" -- watched many
		same "$(windows '.[0] | called("last") | [. >= 10000, . <= 10007]')" '[true,true]'
	done
}

@test "a sample in any stage of a stepped probe has its whole stack" {
	record --rate=20000 --trigger=request --watch=last -- watched many
	same "$(windows '.[0] | [.samples > 100, .gaps]')" '[true,0]'
}
