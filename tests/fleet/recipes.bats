# SPDX-License-Identifier: GPL-2.0-only
# The queries of docs/running.md, as written, on 1,000 captures of five hosts and two builds.
# It records natively, so it needs root. `make test-fleet` puts duckdb and spark-sql on the PATH.

bats_require_minimum_version 1.5.0

PATH=$PTSNAP_BUILD:$PTSNAP_BUILD/tests/workloads:$PATH

# record_series HOST PROGRAM MICROSECONDS: 100 captures, each of a few calls.
record_series() {
	mkdir -p "$1"
	# shellcheck disable=SC2016
	unshare --uts sh -c 'hostname "$0"; exec "$@"' "$1" ptsnap --trigger=work --slowest=4 --typical=1 \
		--rotate=100ms --retain=100 --duration=12s -o "$1/$2" -- "$2" random 600 "$3" 2>summary
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	for host in web{1..5}; do
		record_series "$host" timed 45000
	done
	for host in web{1..5}; do
		record_series "$host" timed_second 23000
	done
	ptsnap export web*/*Z --table=windows -o windows.jsonl
	ptsnap export web*/*Z --table=calls -o calls.jsonl
	ptsnap stats web*/*Z --json >stats.json
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

recipe() {
	awk -v start="\`\`\`sql $1" '/^```/ { inside = $0 == start; next } inside' \
		"$BATS_TEST_DIRNAME/../../docs/running.md"
}

# Each prints rows of words.
ask_duckdb() {
	duckdb -noheader -list -separator ' ' -c "$(recipe duckdb; recipe "$1")"
}

ask_spark() {
	SPARK_LOCAL_IP=127.0.0.1 spark-sql --master 'local-cluster[2,1,1024]' --conf spark.ui.enabled=false \
		--conf spark.sql.catalogImplementation=in-memory --conf spark.sql.shuffle.partitions=4 \
		--conf spark.sql.files.maxPartitionBytes=256k -S -e "$(recipe spark; recipe "$1")" 2>spark.log | tr '\t' ' '
}

agrees_with_stats() {
	[ "$(jq .captures stats.json)" = 1000 ]
	diff <("$1" latencies) <(jq -r '.latencies[] | [.name, .count, .min_ns, .p50_ns, .p99_ns, .max_ns] | join(" ")' stats.json)
	diff <("$1" functions | sort) <(jq -r '.functions[] | [.name, .total_ns, .self_ns] | join(" ")' stats.json | sort)
	"$1" slowest >ranked
	[ "$(head -n1 ranked)" = "$(jq -r '.latencies[0] |
		[.slowest_capture[:4], .slowest_capture, .slowest_window, .name, .max_ns] | join(" ")' stats.json)" ]
	[ "$(wc -l <ranked)" = 10 ]

	"$1" growth >grown
	read -r name before after <grown
	[ "$name $before" = 'audit 0' ]
	[ "$after" = "$(ptsnap stats --json web*/timed_second.*Z |
		jq '(.functions[] | select(.name == "audit").total_ns) / .windows.kept | round')" ]
}

@test "DuckDB gives the figures of stats" {
	agrees_with_stats ask_duckdb
}

@test "Spark, with two executors, gives the figures of stats" {
	agrees_with_stats ask_spark
}
