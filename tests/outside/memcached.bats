#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The example for memcached, on a build that has its symbols. It records in the lab and natively,
# so it needs root.
# shellcheck disable=SC2016

@test "each connection passes from the thread that accepts it to one worker" {
	local lab=$BATS_TEST_DIRNAME/../../scripts/ptsnap-lab where

	cd "$BATS_TEST_TMPDIR"
	PATH=$PTSNAP_BUILD:$PATH
	for where in env "$lab --"; do
		# shellcheck disable=SC2086
		$where bash -c 'source "$1/../vm/session.bash"
			socket=$pipes/socket
			"$2" -u root -t 4 -s "$socket" &
			server=$!
			eventually test -S "$socket"
			start_recorder -f "$1/../../scripts/examples/memcached_connection.pts" --count=8 -p $server
			for _ in {1..8}; do
				python3 -c "import socket, sys
with socket.socket(socket.AF_UNIX) as s:
    s.connect(sys.argv[1])
    for command in b\"set a 0 0 1\r\n1\r\n\", b\"get a\r\n\":
        s.send(command)
        s.recv(99)" "$socket"
			done
			wait "$recorder"' scenario "$BATS_TEST_DIRNAME" "${MEMCACHED:?}"
		ptsnap show --json >windows
		[ "$(jq -cs 'map([.end, .calls[0].name, .calls[0].tid == .pid, .calls[1].name,
			(.calls[2:] | length >= 2 and all(.name == "event_handler")),
			(.calls[1:] | map(.tid) | unique | length)]) | unique' windows)" = \
			'[["probe","dispatch_conn_new",true,"conn_new",true,1]]' ]
		[ "$(jq -s 'map(.calls[1].tid) | unique | length' windows)" = 4 ]
	done
}
