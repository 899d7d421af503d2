#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Typed notes in real servers, judged by what those report themselves. It records natively, so it needs root.
# shellcheck disable=SC2016

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	PATH=$PTSNAP_BUILD:$PATH
}

# session <SCRIPT
session() {
	bash -c "source ${BATS_TEST_DIRNAME@Q}/../vm/session.bash; $(cat)"
}

@test "redis: each command has a latency, and as many windows as INFO commandstats has calls" {
	session <<-'END'
		socket=$pipes/socket
		"${REDIS_SERVER:?}" --port 0 --unixsocket "$socket" --save '' >log &
		server=$!
		eventually test -S "$socket"
		start_guarded_recorder --trigger=call --note='cmd=str(args.c->cmd->fullname)' -p $server
		for i in {1..300}; do
			printf '%s\n' "set key$i $i" "get key$i" "rpush list $i"
			((i % 30)) || printf '%s\n' 'sort list' 'keys *' 'config get save'
		done | redis-cli -s "$socket" -i 0.002 >replies
		redis-cli -s "$socket" info commandstats >info
		kill -INT "$recorder" && wait "$recorder"
		kill $server
	END
	diff <(ptsnap stats --by=cmd --json --where='cmd != "info"' | jq -r '.latencies[] | "\(.value) \(.count)"' | sort) \
		<(sed -n 's/^cmdstat_\(.*\):calls=\([0-9]*\),.*/\1 \2/p' info | sort)
	[ "$(grep -c '^cmdstat_\(set\|get\|rpush\):calls=300,' info)" = 3 ]
}

@test "nginx: the URI of each request is that in its log" {
	cat >nginx.conf <<-END
		daemon off; master_process off; pid $PWD/pid; error_log $PWD/errors;
		events {}
		http {
			log_format uri escape=none '\$uri';
			server { listen unix:$PWD/socket; access_log $PWD/uris uri; }
		}
	END
	session <<-'END'
		"${NGINX_SERVER:?}" -p . -e errors -c "$PWD/nginx.conf" &
		server=$!
		eventually test -S socket
		start_recorder --trigger=ngx_http_handler --count=5 --duration=30s -p $server \
			--note='uri=str(args.r->uri.data, args.r->uri.len)'
		for uri in / /index.html '/a/b?query=1' /caf%C3%A9/../menu%20card "/$(seq -s/ 60)"; do
			curl -s --path-as-is --unix-socket socket "http://localhost$uri" >page
		done
		wait "$recorder"
		kill $server && wait $server
	END
	[ "$(wc -l <uris)" = 5 ]
	diff uris <(ptsnap show --json | jq -r .notes.uri)
}
