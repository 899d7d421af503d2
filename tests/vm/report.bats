#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The reports, on captures made in the lab. Perfetto's trace processor judges the timeline.

load recorder

root=$BATS_TEST_DIRNAME/../..
workloads=$root/tests/workloads

# line_of FILE TEXT prints FILE:LINE for the line of a workload that holds TEXT.
line_of() {
	echo "$1:$(grep -nF "$2" "$workloads/$1" | cut -d: -f1)"
}

# Exports with these arguments, and expects no error and the very slices of `show --json`, wakers apart.
timeline_equals_json() {
	ptsnap export --perfetto -o trace.pftrace "$@"
	gzip --test <trace.pftrace
	query "select name, value from stats where severity in ('error', 'data_loss') and value" \
		"select ts, dur, depth, name from slice where ifnull(category, '') not in ('waker', 'runnable') and
			not exists (select 1 from ancestor_slice(slice.id) where category = 'waker')" | sort >loaded
	ptsnap show --json "$@" | jq -c '
		def slices(depth): [.start_ns, .duration_ns, depth, .name], (.calls[]? | slices(depth + 1));
		(if .window then 1 else 0 end) as $top
		| (select(.window) | [.start_ns, .duration_ns, 0, "window \(.window): \(.name)"]),
		  (.calls[] | slices($top)), (.events[] | slices(.depth + $top))' | sort >expected
	[[ -s expected ]]
	diff expected loaded
}

# Expects every format to be valid for the capture, and leaves each in a file.
all_formats_are_valid() {
	local file

	ptsnap show --source >show.txt
	ptsnap stats --top=0 >stats.txt
	ptsnap diff 1 1 >diff.txt
	ptsnap dump --events >events.txt
	ptsnap dump --insns >insns.txt
	ptsnap export --folded -o 'folded stacks.txt'
	ptsnap show --json --source >show.json
	ptsnap stats --json >stats.json
	ptsnap dump --events --json >events.json
	for file in *.txt *.json; do
		[[ -s $file ]]
		iconv -f UTF-8 -t UTF-8 -o /dev/null "$file"
		same "$file: $(LC_ALL=C tr -cd '\000-\011\013-\037\177' <"$file" | wc -c)" "$file: 0"
	done
	node -e 'for (const file of process.argv.slice(1))
		fs.readFileSync(file, "utf8").trimEnd().split("\n").forEach(line => JSON.parse(line))' ./*.json
	same "$(LC_ALL=C grep -cv ' [0-9][0-9]*$' 'folded stacks.txt')" 0
}

record_odd_names() {
	long=$(printf 'x%.0s' {1..40000})
	mkdir 'my programs'
	objcopy --redefine-sym "long_name=$long" --redefine-sym 'quoted_name=say "a;b" \n' \
		--redefine-sym $'broken_name=two\nlines' --redefine-sym $'escaped_name=\e[31mred\xff' \
		"$PTSNAP_BUILD/tests/workloads/awkward" 'my programs/odd names'
	record --trigger=awkward -- './my programs/odd names' 3
}

@test "diff names a cache miss path, and the branch into it" {
	record --trigger=request -- causes cache
	ptsnap diff | tee answer
	contains "$(sed -n 1p answer)" 'window 7 took'
	contains "$(sed -n 2p answer)" 'load_from_disk: only in window 7'
	contains "$(sed -n 3p answer)" 'under request > look_up'
	contains "$(grep 'paths part' answer)" "look_up at $(line_of causes.c 'branch of a miss')"
	contains "$(ptsnap dump --events=switch --window=7 --json |
		jq -j '.direction, if .preempted then "! " else " " end')" 'out in '
}

@test "diff names a lock wait" {
	record --trigger=request -- causes lock
	ptsnap diff | tee answer
	contains "$(sed -n 2p answer)" 'only in window 7'
	[[ $(sed -n 3p answer) == *'waited for causes/'*', which '*' in hold_lock > '* ]]
	[[ $(sed -n 5p answer) == *'under request > update_totals > '*pthread_mutex_lock* ]]
	contains "$(sed -n 6p answer)" futex
}

@test "diff names a longer loop, and the branch that goes round again" {
	record --trigger=request -- causes loop
	ptsnap diff | tee answer
	[[ $(sed -n 2p answer) == *'scan_block: '*' calls instead of 1' ]]
	contains "$(grep 'paths part' answer)" "scan_all at $(line_of causes.c 'branch of a retry')"
	contains "$(ptsnap show --window=slowest)" 'scan_block x '
}

@test "the demo server's reports agree with each other" {
	record --trigger=handle_request -- server
	same "$(stats '[calls("handle_request"), calls("query_database")]')" '[400,3]'
	same "$(stats '.latencies[0] | [.min_ns, .p50_ns, .p90_ns, .p99_ns, .max_ns]')" \
		"$(windows 'map(.duration_ns) | sort | [.[0, 199, 359, 395, 399]]')"
	same "$(stats '[.latencies[0].histogram[].count] | add')" 400
	same "$(ptsnap export --folded | awk '{ sum += $NF } END { printf "%.0f", sum }')" \
		"$(windows '[.[] | .calls[], (.events[] | select(.depth == 0)) | .duration_ns] | add')"
	same "$(ptsnap dump --ips | wc -l)" "$(stats .instructions)"
	same "$(ptsnap show --no-fold | grep -c ' append$')" 1600
}

@test "Perfetto loads overlapping windows, with their arguments and notes" {
	need_perfetto
	record -e 'window request { open handle_request; close return; note serial = arg1 }
		window lookup { open lookup_user; close return }' -- server
	timeline_equals_json
	same "$(query "select count(*), count(distinct track_id), sum(extract_arg(arg_set_id, 'debug.arg1')),
		sum(cast(extract_arg(arg_set_id, 'debug.note_serial') as int))
		from slice where name glob 'window *: request' and extract_arg(arg_set_id, 'debug.retval') = 200" |
		jq -c 'del(.[1])')" '[400,40200,40200]'
	same "$(query "select distinct tid from slice join thread_track on track_id = thread_track.id
		join thread using (utid) where slice.name glob 'window *' order by tid" | jq -cs add)" "$(windows 'map(.tid) | unique')"
	timeline_equals_json --window=slowest --depth=2 --min-duration=2us
}

@test "Perfetto sets the captures of two hosts on the wall clock, with their threads apart" {
	need_perfetto
	scenario <<-'END'
		for host in web1 web2; do
			unshare --uts --pid --fork --mount-proc sh -c 'hostname $0
				ptsnap --trigger=work --timeout=600s -o $0.data -- timed rising 2 1000' $host 2>summary
		done
	END
	ptsnap export --perfetto web{1,2}.data -o trace.pftrace
	same "$(query "select process.name, count(*) from slice join thread_track on track_id = thread_track.id
		join thread using (utid) join process using (upid) where slice.name = 'work' group by upid order by 1" | jq -cs .)" \
		'[["timed on web1",2],["timed on web2",2]]'
	same "$(query "select ts / 1000000000 from slice where name glob 'window *' order by ts" | jq -cs add)" \
		"$(ptsnap export --table=windows web{1,2}.data | sed -E 's/.*"unix_ns": ([0-9]+)[0-9]{9},.*/\1/' | jq -cs .)"
}

@test "Perfetto loads sampled windows" {
	need_perfetto
	record --tracer=samples --rate=200 --trigger=request -- parts compute nap signalled
	timeline_equals_json
}

@test "Perfetto loads a trace that perf recorded" {
	need_perfetto
	scenario <<<'perf record --quiet --no-buildid-cache -e intel_pt//u -o ptsnap.data -- awkward 50'
	timeline_equals_json
}

@test "long and odd names, from a path with spaces, are valid in every format" {
	record_odd_names
	all_formats_are_valid
	same "$(windows '.[0] | [.comm, .calls[0].calls[1, 2, 3].name]')" \
		'["\"a;\n\u001b[2J\\xff","say \"a;b\" \\n","two\nlines","\u001b[31mred\\xff"]'
	same "$(windows '.[0].calls[0].calls[0].name')" "\"$long\""
	grep -qF 'two\x0alines' show.txt
	grep -qF 'say "a;b" \n  at '"$(line_of awkward.c 'the inlined call') in inlined, inlined at $(
		line_of awkward.c 'inlined here')" show.txt
	same "$(grep -cF 'a;b' 'folded stacks.txt')" 0

	need_perfetto
	ptsnap export --perfetto -o trace.pftrace
	same "$(query "select name from slice where depth = 2 and category is null order by id" |
		jq -cs 'add | .[0] |= length')" \
		'[40000,"say \"a;b\" \\n","two\\x0alines","\\x1b[31mred\\xff","recurse"]'
}

@test "a stripped binary is valid in every format" {
	local address

	address=$(nm "$PTSNAP_BUILD/tests/workloads/awkward" | awk '$3 == "awkward" { print $1 }')
	strip -o stripped "$PTSNAP_BUILD/tests/workloads/awkward"
	record --trigger="uprobe:./stripped:0x$address" -- ./stripped 3
	all_formats_are_valid
	same "$(windows '.[0] | [.gaps, ([.calls[] | recurse(.calls[])] | length)]')" '[0,8]'
}

@test "recursion 100,000 deep is valid in every format" {
	record --trigger=awkward -- awkward 100000
	all_formats_are_valid
	same "$(stats 'calls("recurse")')" 100000
	grep -q '<100000> recurse' show.txt

	need_perfetto
	ptsnap export --perfetto -o trace.pftrace 2>warning
	contains "$(<warning)" 'below depth 252'
	same "$(query "select count(*) from stats where severity in ('error', 'data_loss') and value" \
		"select count(*), max(depth), min(dur) >= 0 from slice where name = 'recurse'" |
		jq -cs add)" '[0,252,253,1]'
}
