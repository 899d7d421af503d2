#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Windows that follow a key from thread to thread. The programs' own times and logs judge them.
# shellcheck disable=SC2016,SC2154

load anywhere

examples=$BATS_TEST_DIRNAME/../../scripts/examples
pool='window job { open submit key arg0; join parse key arg0; join run_job key arg0; close finish key arg0 }'
keys='window r { open begin key arg0; join work key arg0; close end key arg0 }'
number='def number: .[2:] | explode | reduce .[] as $d (0; . * 16 + ($d | if . > 57 then . - 87 else . - 48 end));'

# Each window as its key, its end and its calls with their results.
stories() {
	windows "$number"' map([(.args[0] | number), .end, (.calls[] | "\(.name)=\(.retval // "0x0" | number)")] |
		join(" ")) | join(", ")' | xargs
}

# The windows that are not the three calls of one job of the pool, on the threads and within the
# times that are in ./timed, and with time in a queue for all the rest.
wrong_jobs() {
	ptsnap show --json | jq -cn --slurpfile timed <(sed 's/ /,/g; s/.*/[&]/' timed) "$number"'
		[inputs | (.args[1] | number) as $id | $timed[$id] as [$_, $least, $most, $parser, $runner] |
		select([.calls[] | [.name, .tid, (.args[1] | number)]] !=
				[["submit", .pid, $id], ["parse", $parser, $id], ["run_job", $runner, $id]] or
			.duration_ns < $least * 0.999 or .duration_ns > $most * 1.001 or .end != "probe" or
			([.calls[], (.events[] | select(.kind == "queued")) | .duration_ns] | add) < .duration_ns or
			(.tracer == "pt" and (.gaps > 0 or
				([.calls[2].calls[] | select(.name == "step")] | length) != $id % 7 + 1))) | $id]'
}

# Those that surely took longer than $1 ns are kept, and none that surely did not.
kept_are_the_slow() {
	windows "$number"' .[].args[1] | number' >kept
	awk -v limit="$1" 'NR == FNR { kept[$1]++; next }
		kept[$1] > 1 || kept[$1] && $3 < limit * 0.999 || !kept[$1] && $2 > limit * 1.001 { print "wrong:", $0; bad = 1 }
		END { exit bad }' kept timed
}

@test "of 10,000 requests in a pool, exactly the slow ones are kept, each with only its own calls" {
	local tracer limit_ms=1500

	[[ $lab_kernel != native ]] || limit_ms=100
	for tracer in "${tracers[@]}"; do
		record "$tracer" -e "$pool" --slower-than=${limit_ms}ms -- pool 10000 32 $((limit_ms * 3 / 2)) >timed
		same "$(stats '[.windows | .opened, .kept >= 10, .discarded > 5000, .lost] + [.stray_joins, .stray_closes]')" \
			'[10000,true,true,0,0,0]'
		kept_are_the_slow $((limit_ms * 1000000))
		same "$(wrong_jobs)" '[]'
	done
}

@test "10,000 can be open at once" {
	record "${tracers[0]}" -e "$pool" --keep='arg1 % 50 == 0' -- pool 10000 10000 1 >timed
	same "$(stats '[.windows.kept, .windows.lost, .queued_ns > 0]')" '[200,0,true]'
	same "$(wrong_jobs)" '[]'
}

@test "predicates choose the requests, and the calls that join them" {
	record "${tracers[0]}" -e 'window job { open submit /arg1 % 10 == 0/ key arg0
		join parse, run_job /arg1 / 10 == 1/ key (u64)arg0; close finish key arg0 }' -- pool 30 4 1
	same "$(windows 'map([.args[1], .calls[].name]) | sort')" \
		'[["0x0","submit"],["0x14","submit"],["0xa","submit","parse","run_job"]]'
}

@test "keys that come out of order, twice or never again are counted, and join nothing wrongly" {
	record "${tracers[0]}" -e "$keys" -- keys disorder
	same "$(stories | sed 's/exit/detach/')" '1 probe begin=101, 2 detach begin=102 work=202'
	same "$(stats '[.windows.opened, .windows.lost, .superseded, .stray_joins, .stray_closes]')" '[3,1,1,2,2]'
	contains "$(<summary)" '1 request had no close before the same key opened again'
	contains "$(<summary)" '2 joins had the key of no open request'
}

@test "a call inside another is no second root, and one that finds no room is a gap" {
	local tracer

	for tracer in "${tracers[@]}"; do
		record "$tracer" -e "$keys" -- keys nesting
		same "$(stories)" '9 probe begin=109 work=0, 1 probe begin=101, 2 probe begin=102, 3 probe begin=103, 4 probe, 5 probe'
		same "$(windows '[(.[4:][].gaps), (.[0] | called("too_late"), .calls[1].continues)]')" '[1,1,0,true]'
		same "$(stats '[.lost_calls, .nested_hits]')" '[2,1]'
	done
}

@test "calls on several threads may overlap, and are cut where their request ends" {
	local tracer

	for tracer in "${tracers[@]}"; do
		record "$tracer" -e "$keys" -- keys overlap
		same "$(stories)" '1 probe begin=101 work=0 work=0'
		same "$(windows '.[0] | (.start_ns + .duration_ns) as $last | [(.calls | map(.tid) | unique | length),
			called("too_late"), (.calls[1:][] | .start_ns + .duration_ns - $last, .continues)]')" '[3,0,0,true,0,true]'
		same "$(ptsnap show | grep -c ' work  on keys/')" 2
	done
	need_perfetto
	ptsnap export --perfetto -o trace.pftrace
	same "$(query "select count(*) from stats where severity in ('error', 'data_loss') and value" \
		'select count(*) from flow' | xargs)" '[0] [2]'
	same "$(query "select tid from slice join thread_track on thread_track.id = track_id join thread using (utid)
		where slice.name in ('begin', 'work') order by ts" | jq -cs add)" "$(windows '.[0].calls | map(.tid)')"
}

@test "\`close return\` ends a request with its opening call, and gives it that call's result" {
	local tracer

	for tracer in "${tracers[@]}"; do
		record "$tracer" -e "${keys/end key arg0/return; keep retval == 101}" -- keys
		same "$(stories)" '1 return begin=101 work=201'
		same "$(windows '.[0] | [.retval, .callers[0], .duration_ns - .calls[0].duration_ns,
			any(.events[]; .kind == "queued")]')" '["0x65","main",0,false]'
	done
}

@test "a process that opens no requests joins those of others, and one that does keeps to its own" {
	record "${tracers[0]}" -e "$keys" -- keys processes
	same "$(stories)" '1 probe begin=101 work=201, 1 probe begin=101 work=201, 2 probe begin=102 work=202'
	same "$(windows 'map(.calls[0].pid == .calls[1].pid)')" '[true,false,false]'
}

@test "requests that never close make room once they have timed out" {
	scenario "$rate" "$keys" <<-'END'
		ptsnap "$1" -e "$2" --timeout=1s --keep='arg0 == 1 && duration > 0' -- keys flood 2>summary
	END
	same "$(stories)" '1 probe begin=101'
	same "$(stats '[.windows.opened, .windows.lost > 8000]')" '[33001,true]'
	counts_add_up
	contains "$(<summary)" 'at most 32768 requests can be open'
}

@test "in nginx, each request lasts as long as the log says, while a limited one waits among them" {
	local tracer slack_ms=500

	[[ $lab_kernel != native ]] || slack_ms=50
	for tracer in "${tracers[@]}"; do
		scenario "$tracer" "$examples/nginx_request.pts" $((20000 + $$ % 10000)) <<-'END'
			rm -f access.log
			cat >nginx.conf <<-EOF
				daemon off; user root; worker_processes 2; pid nginx.pid; events {}
				http {
					log_format times '\$pid \$request_uri \$request_time'; access_log $PWD/access.log times;
					client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
					uwsgi_temp_path .; scgi_temp_path .;
					limit_req_zone \$server_port zone=slow:1m rate=20r/m;
					server {
						listen 127.0.0.1:$3; try_files /nginx.conf =404; root $PWD;
						location /limited { limit_req zone=slow burst=5; }
					}
				}
			EOF
			port=$3
			get() { { printf 'GET %s HTTP/1.0\r\n\r\n' "$1" >&8 && cat <&8 >/dev/null; } 8<>"/dev/tcp/127.0.0.1/$port"; }
			/usr/sbin/nginx -p "$PWD" -c nginx.conf -e /dev/null &
			server=$!
			defer kill '$(pgrep -P' $server')' $server '2>/dev/null'
			eventually get /first 2>/dev/null
			start_recorder "$1" -f "$2" --timeout=600s -p $server
			get /limited
			get /limited &
			while kill -0 $! 2>/dev/null; do get /quick; done
			kill -QUIT $server
			wait "$recorder"
		END
		# A worker logs its requests in the order in which they end.
		ptsnap show --json | jq -r '"\(.pid) \(.duration_ns / 1e9) " +
			"\([.events[] | select(.kind == "queued").duration_ns] | add // 0 | . / 1e9)"' | sort -snk1,1 >windows
		grep -v /first access.log | sort -snk1,1 | paste -d' ' - windows | awk -v slack="$slack_ms" '
			$1 != $4 || ($3 - $5) ^ 2 > (slack / 1000) ^ 2 { if (bad++ < 5) print "wrong:", $0 }
			$2 == "/limited" && $3 > 2 && $6 > 0.8 * $3 { limited++ }
			END { exit bad || NR < 5 || limited != 1 }'
	done
}
