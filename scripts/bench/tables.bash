# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# What the benchmarks print: errors, and tables in Markdown.

export LC_ALL=C

die() {
	echo "bench: $1" >&2
	exit 1
}

middle() {
	sort -n | awk '{ value[NR] = $1 } END { print value[int(NR / 2) + 1] }'
}

ratio() {
	awk -v a="$1" -v b="$2" -v digits="${3:-1}" 'BEGIN { printf "%.*f", digits, a / (b ? b : 1) }'
}

row() {
	local IFS='|'

	echo "| ${*} |" | sed 's/\([^ ]\)|/\1 |/g; s/|\([^ ]\)/| \1/g'
}

heading() {
	echo
	row "$@"
	row "${@/*/---}"
}
