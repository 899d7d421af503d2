# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Sets what ptsnap reads in a file beside what perf and the emulator say. Load it after lib.

# record NAME PERF_ARGUMENT...: NAME.data from `perf record`, with the emulator's log of the same.
# The rings hold all that the tests make, so nothing depends on perf keeping up.
record() {
	local name=$1

	shift
	guest pt-emulator truth "$name.truth" perf record --quiet --no-bpf-event --no-buildid \
		--mmap-pages=128,16M --output="$name.data" "$@"
}

# same_lines A B: the two files are equal, and not empty.
same_lines() {
	[[ -s $1 ]] || { echo "$1 is empty" && false; }
	cmp -s "$1" "$2" || { diff "$1" "$2" | head -n 20 && wc -l "$1" "$2" && false; }
}

# true_ips NAME: the addresses that the emulator traced, in the order of time.
true_ips() {
	LC_ALL=C sort --stable --merge --numeric-sort --key=2,2 "$1".truth.* | awk '!/lost/ { print $1 }'
}

# matches_truth NAME: `dump --ips` gives the emulator's instructions in order, for one thread.
matches_truth() {
	ptsnap dump --ips "$1.data" >"$1.ours"
	true_ips "$1" >"$1.true"
	same_lines "$1.true" "$1.ours"
}

# matches_truth_unordered NAME: the same for threads that ran side by side, so only as a multiset.
matches_truth_unordered() {
	ptsnap dump --ips "$1.data" | LC_ALL=C sort >"$1.ours"
	true_ips "$1" | LC_ALL=C sort >"$1.true"
	same_lines "$1.true" "$1.ours"
}

# calls FILE FUNCTION: how often `stats` says that it was called.
calls() {
	ptsnap stats --json "$1" | jq --arg name "$2" '[.functions[] | select(.name == $name).calls] | add'
}

# These two print "TID FROM TO FLAGS<tab>NANOSECONDS" for each branch, thread by thread.
our_branches() {
	ptsnap dump --branches --json "$1" |
		jq -r 'select(.type == "branch") | "\(.tid) \(.from[2:]) \(.to[2:]) \(.flags)\t\(.time_ns)"' |
		tr -s ' ' | sort --stable --numeric-sort --key=1,1
}

perf_branches() {
	local fields=tid,flags,ip,addr

	[[ -v untimed ]] || fields+=,time
	lab_perf script -i "$1" --itrace=b --ns -F "$fields" | awk '
		{
			time = $2 ~ /:$/ ? $2 : ""
			flags = ""
			for (i = time ? 3 : 2; i < NF - 2; i++)
				if ($i !~ /^\(/)
					flags = flags " " $i
			sub(/tr strt .*/, "tr strt", flags)
			gsub(/[.:]/, "", time)
			if (flags) # else it is a sample, such as a note in a capture
				print $1, $(NF - 2), $NF flags "\t" time
		}' | sort --stable --numeric-sort --key=1,1
}

# [untimed=1] matches_perf FILE: the same threads take the same branches as in `perf script`.
matches_perf() {
	our_branches "$1" >"$1.our-branches"
	perf_branches "$1" >"$1.perf-branches"
	cut -f1 "$1.our-branches" >"$1.ours"
	cut -f1 "$1.perf-branches" >"$1.perfs"
	same_lines "$1.perfs" "$1.ours"
}

# largest_time_difference FILE: in nanoseconds, between the branches that matches_perf compared.
largest_time_difference() {
	paste "$1.our-branches" "$1.perf-branches" |
		awk -F'\t' '{ d = $2 - $4; d = d < 0 ? -d : d; if (d > max) max = d } END { printf "%.0f\n", max }'
}
