#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Who ended each wait, and what they did meanwhile. The workloads say who that was.
# shellcheck disable=SC2016,SC2154

load anywhere

work_ms=1500
[[ $lab_kernel != native ]] || work_ms=200

# play TRACER PROGRAM FUNCTION SCENE...: records the scenes in turn. Each has five windows, of which
# the third is slow, and a line in ./printed.
play() {
	local program=$PTSNAP_BUILD/tests/workloads/$2

	record "$1" --trigger="$program:$3" -- \
		sh -c 'ms=$1; shift; for scene; do "$0" "$scene" "$ms"; done' "$program" "$work_ms" "${@:4}" >printed
	same "$(stats '[.windows.kept, .lost_sightings]')" "[$((5 * ($# - 3))),0]"
}

# longest_wait SCENE_NUMBER FILTER, over the longest wait of its slow window. share("NAME") is the
# part of a wait that its waker spent in that function. Go may also park a goroutine of its own
# accord, for as long as the host stalls it. A failure shows all the waits.
longest_wait() {
	ptsnap show --json --window=$((5 * $1 - 2)) | jq -c '
		def longest: [.events[] | select(.kind == "off_cpu")] | (map([.name, .duration_ns]) | debug) as $shown |
			map(select(.name != "[off CPU: parked]")) | max_by(.duration_ns);
		def share(f): ([.woken_by.calls[] | recurse(.calls[]) | select(.name == f).duration_ns] | add // 0) /
			(.duration_ns - .runnable_ns);
		longest | '"$2"
}

# diff_blames SCENE_NUMBER LINES TEXT: it is among so many first lines.
diff_blames() {
	contains "$(ptsnap diff $((5 * $1 - 1)) $((5 * $1 - 2)) | head -n "$2")" "$3"
}

printed() {
	awk -v line="$1" -v column="$2" 'NR == line { print $column }' printed
}

@test "diff names the slow function of whoever held the lock, or had yet to write" {
	local scenes=(mutex condition pipe socket child sleeper napper) tracer at

	for tracer in "${tracers[@]}"; do
		play "$tracer" waits request "${scenes[@]}"
		for ((at = 1; at <= ${#scenes[@]}; at++)); do
			same "$tracer ${scenes[at - 1]} $(longest_wait $at '[.woken_by.kind, .woken_by.comm, .woken_by.tid,
				share("rebuild_index") > 0.8, any(.woken_by.callers[]; . == "maintain"),
				.runnable_ns < .duration_ns / 2, .duration_ns <= '"$(printed $at 2)"']')" \
				"$tracer ${scenes[at - 1]} [\"thread\",\"janitor\",$(printed $at 1),true,true,true,true]"
			diff_blames $at 3 "waited for janitor/$(printed $at 1)"
			diff_blames $at 3 'maintain > rebuild_index'
		done
		contains "$(ptsnap show --window=3)" "[off CPU: futex] woken by janitor/$(printed 1 1)"
		contains "$(ptsnap show --window=3 --no-fold)" 'maintain > rebuild_index'
	done
}

@test "a chain of waits is followed to the thread that worked, four deep" {
	local tracer

	for tracer in "${tracers[@]}"; do
		play "$tracer" waits request chain long_chain
		same "$(longest_wait 1 '[.woken_by.comm, (.woken_by | longest | .woken_by.tid, share("rebuild_index") > 0.8)]')" \
			"[\"flusher\",$(printed 1 1),true]"
		diff_blames 1 3 ' in flush_cache > '
		diff_blames 1 4 'maintain > rebuild_index'
		same "$(longest_wait 2 '[recurse(.woken_by | values | longest).woken_by.comm]')" \
			'["flusher","flusher","flusher","flusher",null]'
	done
}

@test "diff names the slow function of whoever held a Rust Mutex" {
	local tracer

	for tracer in "${tracers[@]}"; do
		play "$tracer" waits_rust waits_rust::request mutex
		diff_blames 1 3 'waited for janitor/'
		diff_blames 1 3 'waits_rust::rebuild_index'
	done
}

@test "a timer is named, and so is the thread that ran instead of a preempted one" {
	local tracer

	for tracer in "${tracers[@]}"; do
		play "$tracer" waits request timer preempted hostile
		same "$(longest_wait 1 '[.woken_by, .duration_ns - .runnable_ns > '$work_ms' * 0.9e6]')" '[{"kind":"timer"},true]'
		same "$(windows '[.[7].events[] | select(.name == "[off CPU: preempted]")] |
			[all(.runnable_ns == .duration_ns), any(.preempted_by.tid == '"$(printed 2 1)"')]')" '[true,true]'
		contains "$(ptsnap show --window=8)" '[off CPU: preempted] '
		diff_blames 3 3 'waited for a\x1b[2J"\x0a\xff/'
		ptsnap show >shown
		run -1 grep $'\033' shown
	done
}

@test "of a process outside the target there are a name and ids, and nothing else" {
	local tracer

	for tracer in "${tracers[@]}"; do
		scenario "$tracer" <<-'END'
			rm -f said
			{
				echo "$BASHPID" >stranger
				until grep -qs waiting said; do sleep 0.1; done
				sleep 0.5
				echo
			} | ptsnap "$1" --timeout=600s --trigger=request -- waits stranger 2>said
		END
		same "$(longest_wait 1 .woken_by)" \
			'{"kind":"thread","pid":'"$(<stranger)"',"tid":'"$(<stranger)"',"comm":"bash","callers":[],"calls":[],"events":[]}'
		run -1 grep -a bin/bash ptsnap.data
	done
}

@test "wakers are stored only for kept windows, and --no-wakers leaves them out" {
	record "$rate" --trigger=request --keep='arg0 == 0' -- waits mutex "$work_ms"
	same "$(stats .windows.kept)" 4
	run -1 grep -a rebuild_index ptsnap.data
	record "$rate" --trigger=request --no-wakers -- waits mutex "$work_ms"
	same "$(longest_wait 1 '[.name, .runnable_ns, .woken_by]')" '["[off CPU: futex]",null,null]'
}

@test "a look-back has the wakers of its waits" {
	local tracer

	for tracer in "${tracers[@]}"; do
		scenario "$tracer" --at=request --before=60s --keep='arg0 && duration > 1ms' -- waits mutex "$work_ms" \
			<<<'ptsnap "$@" 2>summary' >printed
		same "$(windows '[.[0].events[] | select(.kind == "off_cpu")] | max_by(.duration_ns).woken_by |
			[.tid, any(.calls[] | recurse(.calls[]); .name == "rebuild_index")]')" "[$(printed 1 1),true]"
	done
}

@test "a goroutine's waits are named, with the goroutine that ended them and what it was doing" {
	local tracer at

	for tracer in "${tracers[@]}"; do
		play "$tracer" waits_go main.request channel sleeper mutex chain network sleep collector
		for at in 1:channel 2:channel 3:mutex; do
			same "$tracer $(longest_wait "${at%:*}" '[.name, .woken_by.goroutine, share("main.rebuildIndex") > 0.8,
				any(.woken_by.callers[]; . == "main.maintain")]')" \
				"$tracer [\"[off CPU: ${at#*:}]\",$(printed "${at%:*}" 1),true,true]"
			diff_blames "${at%:*}" 3 "waited for goroutine $(printed "${at%:*}" 1)"
			diff_blames "${at%:*}" 3 'main.maintain > main.rebuildIndex'
		done
		diff_blames 4 3 ' in main.forward > '
		diff_blames 4 4 'main.maintain > main.rebuildIndex'
		same "$(longest_wait 5 '[.name, .woken_by]')" '["[off CPU: network]",{"kind":"interrupt","name":"network"}]'
		same "$(longest_wait 6 '[.name, .woken_by]')" '["[off CPU: sleep]",{"kind":"timer"}]'
		same "$(windows '.[32] | any(.events[]; .name == "[off CPU: garbage collection]")')" true
	done
}

@test "Perfetto draws an arrow from each waker to the wait that it ended" {
	need_perfetto
	play "${tracers[0]}" waits request chain
	ptsnap export --perfetto --window=3 -o trace.pftrace
	same "$(query "select count(*) from stats where severity in ('error', 'data_loss') and value")" '[0]'
	same "$(query "select a.name, waker.name, b.name, woken.name, wait.name from flow
		join slice a on a.id = slice_out join slice b on b.id = slice_in join slice wait on wait.id = b.parent_id
		join thread_track x on x.id = a.track_id join thread waker on waker.utid = x.utid
		join thread_track y on y.id = b.track_id join thread woken on woken.utid = y.utid
		where wait.dur > $work_ms * 500000 order by a.ts" | xargs)" \
		'[[wakes],janitor,[runnable],flusher,[off CPU: futex]] [[wakes],flusher,[runnable],waits,[off CPU: futex]]'
	same "$(query "select distinct tid from slice join thread_track on thread_track.id = track_id
		join thread using (utid) where slice.name = 'rebuild_index'")" "[$(printed 1 1)]"
}
