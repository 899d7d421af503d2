# SPDX-License-Identifier: GPL-2.0-only
# Several captures at once, tables, profiles, and times of the wall clock.
# shellcheck disable=SC2016,SC2154

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD:$PATH
	fixtures=$BATS_TEST_DIRNAME/../fixtures
	slowest=$fixtures/timed-v3-slowest.data
	traced=("$fixtures"/orders-v{1,2,3,3-request}.data)
	all=("$fixtures"/*.data)
	export TZ=UTC
	cd "$BATS_TEST_TMPDIR" || return
}

# Prints "NAME SELF TOTAL" for each function that took time.
sums_by_stats() {
	ptsnap stats --json "$@" | jq -r '.functions | group_by(.name)[] |
		[.[0].name, (map(.self_ns) | add), (map(.total_ns) | add)] | select(.[2] > 0) | join(" ")' | sort
}

ids_at() {
	ptsnap show --json --time="$1" "$slowest" 2>/dev/null | jq -j .notes.id
}

# Its program logged call 8 at 1798755604.036673052, and timed it at 9.21 ms.
@test "the kept capture of a killed --slowest holds the three slowest of ten calls" {
	run -0 --separate-stderr ptsnap show --json "$slowest"
	[ "$(jq -cs 'map([.window, .notes.id, .host])' <<<"$output")" = '[[1,"7","web1"],[2,"8","web1"],[3,"9","web1"]]' ]
	[ "$(ptsnap stats --json "$slowest" | jq -c '[.windows[], .all_latencies[0].count, .cut]')" = '[10,3,7,0,10,true]' ]
	[ "$(ptsnap show -w2 "$slowest" | sed -n 3p)" = '  at 2026-12-31T22:20:04.036677Z on web1' ]
	[ "$(TZ=XYZ+3:30 ptsnap show -w2 "$slowest" | sed -n 3p)" = '  at 2026-12-31T18:50:04.036677-03:30 on web1' ]
}

@test "--time takes dates as logs write them, each for its whole last digit" {
	for time in 2026-12-31T22:20:04.040 '2026-12-31 22:20:04.040Z' 2027-01-01T03:50:04.040+05:30 \
		'31 Dec 2026 22:20:04.040' '2026/12/31 22:20:04.040' @1798755604.040; do
		[ "$(ids_at "$time")" = 8 ]
	done
	for time in 2026-12-31 '2026-12-31 22:20' '31/Dec/2026:17:20:04 -0500' 2026-12-30,2026-12-31; do
		[ "$(ids_at "$time")" = 789 ]
	done
	[ "$(ids_at 2026-12-31T22:20:04.03)" = 78 ]
	[ "$(ids_at 2026-12-31T22:20:04.040,) $(ids_at ,2026-12-31T22:20:04.040)" = '89 78' ]
	[ "$(TZ=XYZ-1 ids_at 2026-12-31T23:20:04.040) $(TZ=XYZ-1 ids_at 2026-12-31T22:20:04.040)" = '8 ' ]
}

@test "a date that is none, or that a capture cannot have, is refused" {
	for time in 2026-02-30 22:20 2026-12-31T25:00 '2026-12-31 22:20:04,040' 12.5,2026-12-31 @1x 9999-01-01; do
		run -2 ptsnap show --time="$time" "$slowest"
		[[ $output == *2027-01-31T23:59:58.25* ]]
	done
	run -2 ptsnap show --time=2026-12-31,2026-12-30 "$slowest"
	run -1 ptsnap stats --time=2026-12-31 "$slowest" "${traced[0]}"
	[[ $output == *'orders-v1.data has no times of the wall clock'* ]]
}

@test "stats of several captures are the sums of those of each" {
	local sums='[.trace_bytes, .off_cpu_ns, .instructions, .windows[], ([.latencies[].count] | add),
		([.functions[] | select(.name == "add_item") | .calls] | add)]'

	[ "$(ptsnap stats --json "${traced[@]}" | jq -c "$sums")" = \
		"$(for file in "${traced[@]}"; do ptsnap stats --json "$file" | jq "$sums"; done | jq -cs 'transpose | map(add)')" ]
	ptsnap stats --json "${all[@]}" >all.json
	[ "$(jq -c '[.tracer, .instructions, .gate, .all_latencies, .functions[0].calls]' all.json)" = '["samples",null,null,[],null]' ]
	read -r file window duration < <(jq -r '.latencies[0] | "\(.slowest_capture) \(.slowest_window) \(.max_ns)"' all.json)
	[ "$(ptsnap show --json -w "$window" "$file" | jq .duration_ns)" = "$duration" ]
}

@test "go tool pprof has the times of stats, and the labels" {
	for files in "$slowest" "${traced[*]}" "${all[*]}"; do
		read -ra files <<<"$files"
		ptsnap export --pprof "${files[@]}" -o profile.gz
		diff <(sums_by_stats "${files[@]}") <(go tool pprof -top -unit=ns -nodefraction=0 profile.gz |
			awk 'rows && $6 !~ /^\[/ { printf "%s %.0f %.0f\n", $6, $1, $4 } $1 == "flat" { rows = 1 }' | sort)
	done
	go tool pprof -top -tagfocus='id=^8$' -unit=ns profile.gz | grep -q ' nap$'
	go tool pprof -tags profile.gz >tags
	[ "$(grep -cE ': (web1|work|handle_order|8)$' tags)" = 4 ]
	go tool pprof -top -sample_index=cpu profile.gz >on-cpu
	run -1 grep -F 'off CPU' on-cpu
}

@test "the tables are flat, and add up to stats" {
	ptsnap export --table=calls "${all[@]}" -o calls
	ptsnap export --table=windows "${all[@]}" -o windows
	[ "$(jq -cs '[.[][] | type] | unique' calls windows)" = '["boolean","null","number","string"]' ]
	diff <(sums_by_stats "${all[@]}") <(jq -rs 'map(select(.kind == "call")) | group_by(.name)[] |
		[.[0].name, (map(.self_ns) | add), (map(select(.recursive | not).duration_ns) | add)] |
		select(.[2] > 0) | join(" ")' calls | sort)
	[ "$(jq -cs 'group_by(.name) | map([.[0].name, length, (map(.duration_ns) | max)])' windows)" = \
		"$(ptsnap stats --json "${all[@]}" | jq -c '.latencies | map([.name, .count, .max_ns])')" ]
	[ "$(jq -s 'group_by([.capture, .window]) | all(. as $rows | all(.depth == (if .parent then $rows[.parent].depth + 1 else 0 end)))' calls)" = true ]
}

@test "folded stacks of several captures have each path once" {
	ptsnap export --folded "${all[@]}" >folded
	[ -s folded ]
	diff <(sort folded) <(for file in "${all[@]}"; do ptsnap export --folded "$file"; done |
		awk '{ ns = $NF; sub(/ [0-9]+$/, ""); sums[$0] += ns } END { for (path in sums) printf "%s %.0f\n", path, sums[path] }' | sort)
}

@test "files that cannot be read together are refused, and none is overwritten" {
	cp "$slowest" copy
	ln copy link
	run -1 ptsnap stats copy "$slowest" link
	[[ $output == *'copy and link are one file'* ]]
	run -1 ptsnap export --pprof "$slowest" copy -o link
	cmp copy "$slowest"
	run -1 ptsnap export --table=windows copy missing -o table
	[ ! -e table ]
	run -2 ptsnap stats --window=2 copy "$slowest"
	run -2 ptsnap show copy "$slowest"
	run -2 ptsnap export --table=threads copy
}

@test "a sum over both tracers does not count instructions as samples" {
	local filter='[.functions[].samples] | add'

	[ "$(ptsnap stats --json "$fixtures"/orders-v3{,-samples}.data | jq "$filter")" -eq \
		"$(ptsnap stats --json "$fixtures"/orders-v3-samples.data | jq "$filter")" ]
}

@test "compare refuses what would pass for a result" {
	cp "$fixtures/orders-v3.data" ptsnap.data
	run -0 ptsnap compare ptsnap.data ptsnap.data --max-increase=0
	[[ $output == *': same, +0%'* ]]
	run -1 ptsnap compare ptsnap.data "$fixtures/watched-v3.data" --max-increase=5
	[[ $output == *'no windows of the same name'* ]]
	run -1 ptsnap compare ptsnap.data ptsnap.data --durations -w1-2
	[[ $output == *'too few windows'* ]]
	run -1 ptsnap compare ptsnap.data missing
	for limit in '' -1 1,5 nan 1e3 5x; do
		run -2 ptsnap compare ptsnap.data ptsnap.data --max-increase="$limit"
	done
	run -2 ptsnap compare ptsnap.data
}
