#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Verdicts that depend on other calls, and series of files. The workload times its own calls.
# shellcheck disable=SC2016,SC2154

load anywhere

calls=60 longest_us=60000
[[ $lab_kernel != native ]] || calls=1500 longest_us=600

# judge FILTER [FILE...], where $kept has the rows of the windows, and $times those of the workload.
judge() {
	ptsnap export --table=windows "${@:2}" | jq -cs --slurpfile times times '
		map(.id = (.note_id | tonumber)) as $kept |
		def rank(share): sort | .[(length * share | ceil) - 1];
		'"$1"
}

# The guest would not notice files that the host removes.
start_afresh() {
	cd "$(mktemp -dp "$BATS_TEST_TMPDIR")" || return
}

script() {
	echo "window { open work; close return; note id = arg0; $* }"
}

# No discarded call took longer, by its own clock, than a kept one can have.
holds_the_slowest() {
	same "$(judge '[$kept[] | select(.typical | not).id] as $ids |
		[($ids | length), ([$times[$ids[]].around] | min) >=
			([$times[] | select(.id | IN($kept[].id) | not).within] | max)]')" "[$1,true]"
}

@test "--slowest holds the calls that the workload timed as slowest" {
	for tracer in "${tracers[@]}"; do
		for pattern in rising falling random; do
			start_afresh
			record "$tracer" -e "$(script)" --slowest=7 -- timed $pattern $calls $longest_us
			holds_the_slowest 7
			same "$(stats '[.windows[], .gaps, .cut]')" "[$calls,7,$((calls - 7)),0,0,false]"
			same "$(windows 'map([.window, .calls[0].name, .callers[0]]) | .[-1]')" '[7,"work","make_calls"]'
		done
	done
}

@test "the file stays small while each call is the slowest yet, and a kill leaves the slowest so far" {
	for tracer in "${tracers[@]}"; do
		start_afresh
		scenario "$tracer" "$(script slowest 3)" <<-'END'
			start_target timed rising 1000 2000 -w
			start_recorder "$1" -e "$2" --timeout=600s -p "$target"
			round
			eventually sh -c 'ptsnap stats --json 2>/dev/null | grep -q "\"opened\": 1000, .*\"lost\": 0}"'
			kill_recorder
			finish_target
		END
		holds_the_slowest 3
		(($(stat -c %s ptsnap.data) < 600000))
		same "$(stats '[.windows.kept, .gaps, .cut]')" '[3,0,true]'
	done
}

@test "all calls are counted, and a percentile keeps the rare ones" {
	record "$rate" -e "$(script)" --slower-than=p97 -- timed rare 500 $((longest_us * 4))
	same "$(judge '[70, 170, 270, 370, 470] - [$kept[].id] + [($kept | length) < 100]')" '[true]'
	stats '.all_latencies[0]' >all
	same "$(jq -c --slurpfile times times '
		def rank(share): sort | .[[(length * share | ceil) - 1, 0] | max];
		def fits(share): . >= 0.95 * ([$times[].within] | rank(share)) and
			. <= 1.05 * ([$times[].around] | rank(share));
		[.count, ([.histogram[].count] | add), (.min_ns | fits(0)), (.p50_ns | fits(0.5)),
			(.p99_ns | fits(0.99)), (.max_ns | fits(1))]' all)" '[500,500,true,true,true,true]'
	contains "$(ptsnap stats | grep -m1 '^work')" '500 windows in all'
}

@test "diff compares with a typical window, and says when there is none" {
	record "$rate" -e "$(script)" --slowest=2 -- timed random $calls $longest_us
	run -0 --separate-stderr ptsnap diff
	contains "$stderr" 'no typical window'
	contains "$stderr" --typical

	start_afresh
	record "$rate" -e "$(script)" --slowest=2 --typical=3 -- timed random $calls $longest_us
	holds_the_slowest 2
	same "$(judge '[$kept[] | select(.typical) | $times[.id] |
		.around >= ([$times[].within] | rank(0.15)) and .within <= ([$times[].around] | rank(0.85))]')" \
		'[true,true,true]'
	run -0 --separate-stderr ptsnap diff
	same "$stderr" ''
	same "$(windows "[.[$(sed -E '1!d; s/.* than window ([0-9]+).*/\1/' <<<"$output") - 1].typical]")" '[true]'
}

@test "typical windows are kept besides those that a threshold and a count allow" {
	record "$rate" -e "$(script keep 'arg0 % 100 == 70')" --typical=2 --count=2 -- timed rare 400 $longest_us
	same "$(judge '[[$kept[] | select(.typical | not).id], ($kept | length)]')" '[[70,170],4]'
	counts_add_up
}

@test "a count is not used up before the percentile is known" {
	record "$rate" -e "$(script)" --slower-than=p99 --count=1 -- timed rising 200 20000
	same "$(judge '[$kept[].id > 80]')" '[true]'
}

@test "look-backs and requests are ranked too" {
	for tracer in "${tracers[@]}"; do
		for window in 'at work; before 1ms' 'open work key arg0; close return'; do
			start_afresh
			scenario "$tracer" -e "window { $window; note id = arg0; slowest 2 }" \
				<<<'ptsnap "$@" -- timed rare 200 400000 2>summary'
			same "$(judge '[$kept[].id]')" '[70,170]'
		done
	done
}

@test "a window has its host, and the time at which the workload logged it" {
	record "${tracers[0]}" -e "$(script)" -- timed rising 5 $longest_us
	# jq has these times to 256 ns, and the emulator's clocks part by a little.
	same "$(judge '[$kept[] | .unix_ns - $times[.id].unix_ns | . > -1e6] + [$kept[] |
		.unix_ns + .duration_ns - $times[.id].unix_ns - $times[.id].around | . < 1e6] | unique')" '[true]'
	same "$(windows 'map(.host) | unique[]')" "\"$(guest uname -n)\""
	same "$(windows 'map(.window)' --time="$(ptsnap show --window=4 | awk '$1 == "at" { print $2 }')")" '[4]'
}

@test "a series has every window once, and each file reads by itself" {
	for tracer in "${tracers[@]}"; do
		start_afresh
		record "$tracer" -e "$(script)" --rotate=100ms -o series --live --json -- \
			timed random $calls $((longest_us * 2)) >printed
		files=(series.*Z)
		((${#files[@]} > 3))
		same "$(judge "[\$kept[].id] == [range($calls)]" "${files[@]}")" true
		same "$(jq -cs "map(.notes.id | tonumber) == [range($calls)]" printed)" true
		same "$(stats '[.windows[], .all_latencies[0].count, .gaps, .cut]' "${files[@]}")" \
			"[$calls,$calls,0,0,$calls,0,false]"
		for file in "${files[@]::3}" "${files[-1]}"; do
			counts_add_up "$file"
			same "$(windows 'map([.calls[0].name, .callers[0]]) - [["work", "make_calls"]]' "$file")" '[]'
		done
	done
}

@test "SIGUSR2 starts the next file, and --retain deletes only files of its own series" {
	scenario "$rate" <<-'END'
		ptsnap "$1" --trigger=work --rotate=1h -o series -- timed rising 1 1000 2>summary
		echo series.*Z >earlier
		echo notes >series.20000101T000000.000Z
		start_target timed rising 5 10000 -w
		start_recorder "$1" --trigger=work --slowest=2 --rotate=signal --retain=2 -o series -p "$target"
		for ((file = 0; file < 4; file++)); do
			round
			last=$(ls series.*Z | tail -n1)
			((file != 0)) || cp "$last" series.copy
			kill -USR2 "$recorder"
			eventually sh -c '[ "$(ls series.*Z | tail -n1)" != "$0" ]' "$last"
		done
		round
		stop_recorder
		finish_target
	END
	files=(series.*Z)
	same "${#files[@]} ${files[1]} $(<"${files[0]}")" "4 $(<earlier) notes"
	[ -e series.copy ]
	for file in "${files[@]:2}"; do
		same "$(stats '[.windows[]]' "$file")" '[5,2,3,0]'
	done
	contains "$(<summary)" '3 files of the series went'
}

@test "--rotate=SIZE starts a file once the last has that much" {
	record "$rate" --trigger=work --rotate=20K -o series -- timed random $calls $longest_us
	files=(series.*Z)
	((${#files[@]} > 1))
	same "$(find "${files[@]::${#files[@]}-1}" -size -20)" ''
	same "$(stats .windows.kept "${files[@]}")" $calls
}

@test "a probed program that is overwritten runs unharmed, and gets its probes again" {
	scenario "$rate" <<-'END'
		cp "$(command -v timed)" /dev/shm/program.$$
		defer rm /dev/shm/program.$$
		ptsnap "$1" --trigger=/dev/shm/program.$$:work -- sh -ec '
			$0 rising 3 20000
			cp "$(command -v timed_second)" $0
			$0 rising 1 1000
			until grep -q "armed again" summary; do sleep 0.1; done
			$0 rising 4 60000' /dev/shm/program.$$ 2>summary
	END
	contains "$(<summary)" 'exited with status 0'
	same "$(wc -l <./times) $(windows 'map(.args[0]) | .[:3] + .[-4:] | map(.[2:]) | add')" '8 "0120123"'
	same "$(stats '[.watched_share < 1, ([.functions[].name] | index("audit") != null)]')" '[true,true]'
}
