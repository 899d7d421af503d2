# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash disable=SC2034
# The programs on which probes are measured. For each NAME, start_NAME sets $target, $file,
# $functions and $around, a function with which each load begins. load_NAME has it do the same work
# once more, or [SIZE] of it. They work in the current folder.
#
# The functions are those with the most samples of their own in `perf record` under that load, of
# those that have a name and are called at least 4,000 times.

subjects=(redis sqlite3 nginx go rust)

await() {
	until "$@" &>/dev/null; do
		kill -0 "$target"
		sleep 0.05
	done
}

start_reader() {
	rm -f questions answers
	mkfifo questions answers
	"$@" <questions >answers &
	target=$!
	exec 8>questions 9<answers
}

ask_reader() {
	echo "$1" >&8
	read -r _ <&9
}

start_redis() {
	# Debian's server is this file, under another name.
	file=$(command -v redis-check-rdb)
	functions=(dictFind processMultibulkBuffer dictSdsKeyCompare processCommand call zmalloc siphash)
	around=acceptUnixHandler
	ln -sf "$file" redis-server
	./redis-server --port 0 --unixsocket redis.socket --save '' >/dev/null &
	target=$!
	await redis-cli -s redis.socket ping
}

load_redis() {
	redis-benchmark -s redis.socket -t set,get -r 1000 -c 1 -P 20 -n "${1:-10000}" >/dev/null
}

start_sqlite3() {
	file=$(ldd "$(command -v sqlite3)" | awk '/libsqlite3/ { print $3 }')
	functions=(sqlite3BtreeInsert sqlite3BtreeTableMoveto sqlite3_str_vappendf sqlite3Malloc
		sqlite3BtreeNext sqlite3BtreeDelete sqlite3PagerWrite)
	around=sqlite3_complete
	start_reader stdbuf -oL sqlite3 :memory:
}

load_sqlite3() {
	ask_reader "create table t as with recursive n(i) as (select 1 union all select i + 1 from n
		limit ${1:-5000}) select i, printf('%x', i * 7919 % 1009) as word from n;
		create index words on t(word); create table u as select * from t join t as o using (word)
		where t.i < 500; drop table t; drop table u; select 1;"
}

start_nginx() {
	file=$(PATH=$PATH:/usr/sbin command -v nginx)
	functions=(ngx_http_parse_header_line ngx_vslprintf ngx_http_write_filter ngx_strstrn ngx_palloc
		ngx_writev ngx_http_get_indexed_variable)
	around=ngx_event_accept
	port=$((20000 + $$ % 10000))
	cat >nginx.conf <<-END
		daemon off; master_process off; pid nginx.pid; events {}
		http {
			access_log /dev/null; keepalive_requests 1000000;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
			uwsgi_temp_path .; scgi_temp_path .;
			server { listen 127.0.0.1:$port; location / { return 200 "\$uri"; } }
		}
	END
	"$file" -p "$PWD" -c nginx.conf -e stderr &
	target=$!
	await load_nginx 1
}

# All on one connection, without waiting for the answers.
load_nginx() {
	local request='GET /%d HTTP/1.1\r\nHost: localhost\r\nUser-Agent: bench\r\n'

	{
		# shellcheck disable=SC2046,SC2059
		printf "$request\r\n" $(seq "${1:-5000}") >requests
		printf 'GET / HTTP/1.0\r\n\r\n' >>requests
		cat requests >&7 &
		cat <&7 >/dev/null
	} 7<>"/dev/tcp/127.0.0.1/$port"
}

# bpftrace's uretprobe kills a Go program whose stack is then moved or scanned, so this one runs
# without garbage collection and preemption.
start_go() {
	file=$(command -v chores)
	functions=(runtime.mallocgc 'encoding/json.(*decodeState).object' encoding/json.checkValid
		runtime.heapBitsSetType encoding/json.indirect encoding/json.stateEndValue
		'encoding/json.(*decodeState).rescanLiteral')
	around=runtime.slicebytetostring
	start_reader env GOGC=off GOMAXPROCS=1 GODEBUG=asyncpreemptoff=1 "$file"
}

load_go() {
	ask_reader "${1:-5000}"
}

start_rust() {
	file=$(command -v errands)
	# The symbols differ from one rustc to the next.
	mapfile -t functions < <(for part in 16format_exact_opt 'BTreeMap.*6insert' common_exact \
		'alloc.*str.*to_uppercase' format_inner parse_number 'memchr.*memrchr'; do
		nm "$file" | awk -v part="$part" '$3 ~ part && !found++ { print $3 }'
	done)
	around=errands::work
	start_reader "$file"
}

load_rust() {
	ask_reader "${1:-20000}"
}

start_endbr64() {
	file=$(command -v landing)
	functions=(leaf parse format)
	start_reader "$file"
}

load_endbr64() {
	ask_reader "${1:-20000}"
}

stop_subject() {
	kill "$target"
	wait "$target" || true
	target=
}
