#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The comparison of two runs.
# shellcheck disable=SC2154

load anywhere

# PTSNAP_TEST_PAIRS=20 gives the figures of docs/performance.md.
@test "compare passes identical runs, and names the function that another build made slower" {
	local size=1000 growth=1 limit=0 measure=instructions passed=0 pairs=${PTSNAP_TEST_PAIRS:-1}

	[[ $lab_kernel != native ]] || size=200000 growth=400 limit=10 measure=duration_ns
	# Real times may meet a host that is busy with the other tests. Then a few more pairs are tried.
	for ((pair = 0; pair < pairs || (limit && !passed && pair < 8); pair++)); do
		record "${tracers[0]}" --trigger=serve -o "old$pair" -- lines 300 -1 $size
		record "${tracers[0]}" --trigger=serve -o "new$pair" -- lines 300 -1 $size
		! ptsnap compare "old$pair" "new$pair" --max-increase=$limit || passed=$((passed + 1))
	done
	echo "# $passed of $pair pairs passed" >&3
	((passed >= pairs - (limit ? pairs / 20 : 0)))
	record "${tracers[0]}" --trigger=serve -o grown -- lines.$growth 300 -1 $size
	run -4 ptsnap compare old0 grown --max-increase=$limit.5% --json
	same "$(jq -c '[.measure, (.windows[] | .name, .verdict, .past_limit, .functions[0].name)]' <<<"$output")" \
		"[\"$measure\",\"serve\",\"slower\",true,\"checksum\"]"
	run -0 ptsnap compare old0 grown --max-increase=5000
	contains "${lines[1]} ${lines[2]}" 'serve: slower, +'
	run -0 ptsnap compare grown old0 --max-increase=0
	contains "$output" 'serve: faster, -'
}
