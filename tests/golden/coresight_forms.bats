#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# CoreSight traces in simpleperf's layouts, and with packets that OpenCSD gets wrong.
# shellcheck disable=SC2154

bats_require_minimum_version 1.5.0

setup() {
	tools=$PTSNAP_BUILD/tests/coresight
	PATH=$PTSNAP_BUILD:$BATS_TEST_DIRNAME/../coresight:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

# The trace that the maker ran, with these options, is in `ran` and made.data.
make_trace() {
	"$tools/make_trace" "$tools/program" made.data "$@" | sort -s -k1,1 | cut -d' ' -f2 >ran
	[ -s ran ]
}

decodes_exactly() {
	cat <(ptsnap dump --ips --tid=100 "$1") <(ptsnap dump --ips --tid=101 "$1") | cmp ran -
}

# snapshot TRCIDR8 PACKETS: an OpenCSD snapshot and ptsnap.data, of ETE packets that start at 0x1000.
# The code there is seven nops and a return, 64 times over.
snapshot() {
	local sync='00 00 00 00 00 00 00 00 00 00 00 80  01 00  04  82 00 08 00 00 30'

	python3 -c 'import sys; open("trace.bin", "wb").write(bytes.fromhex(sys.argv[1]))
open("code.bin", "wb").write(bytes.fromhex("1f2003d5" * 7 + "c0035fd6") * 64)' "$sync $2"
	printf '%s\n' '[snapshot]' version=1.0 '[device_list]' a=cpu.ini b=unit.ini '[trace]' \
		metadata=trace.ini >snapshot.ini
	printf '%s\n' '[device]' name=cpu class=core type=ARM-AA64 '[regs]' '[dump]' file=code.bin \
		address=0x1000 length=0x800 >cpu.ini
	printf '%s\n' '[device]' name=unit class=trace_source type=ETE '[regs]' TRCCONFIGR=0x2001 \
		TRCTRACEIDR=1 TRCDEVARCH=0x47705a13 TRCIDR0=0x2801cea1 TRCIDR1=0x4100fff0 \
		TRCIDR2=0xd0001088 "TRCIDR8=$1" >unit.ini
	printf '%s\n' '[trace_buffers]' buffers=buffer '[buffer]' name=ETB file=trace.bin \
		format=source_data '[source_buffers]' unit=ETB '[core_trace_sources]' cpu=unit >trace.ini
	convert.py snapshot . ETB ptsnap.data
}

gaps_and_instructions() {
	ptsnap stats --json | jq -r '"\(.gaps) \(.instructions)"'
}

# The instructions in what trc_pkt_lister prints.
count_listed() {
	sed -n 's/.*num_i(\([0-9]*\)).*/\1/p' | awk '{ sum += $1 } END { print sum }'
}

@test "simpleperf: the maps of -a, and the records and buffers of -z" {
	for made in timeless 'timeless raw' clock; do
		# shellcheck disable=SC2086
		make_trace $made
		for options in -a -z '-a -z'; do
			# shellcheck disable=SC2086
			convert.py simpleperf made.data simple.data $options
			decodes_exactly simple.data
			ptsnap show --json --tid=100 simple.data | jq -se 'length > 0 and all(.comm == "program")'
		done
	done
}

@test "simpleperf: a damaged buffer of -z is a gap" {
	make_trace timeless
	convert.py simpleperf made.data simple.data -z
	python3 - <<-'EOF'
		data = bytearray(open('simple.data', 'rb').read())
		data[data.rindex(b'\x28\xb5\x2f\xfd') + 20] ^= 0xff
		open('simple.data', 'wb').write(data)
	EOF
	run -0 --separate-stderr ptsnap dump --events=gap simple.data
	[[ ${#lines[@]} == 1 && $output == *lost* ]]
}

@test "simpleperf: a phone's trace is the same in each layout" {
	file=${PTSNAP_SAMPLES-}/coresight/perf_etm.data
	[ -e "$file" ] || skip "set PTSNAP_SAMPLES to the public sample traces"
	convert.py simpleperf "$file" simple.data -a -z
	ptsnap dump --packets simple.data >ours
	grep -q I_ATOM ours
	ptsnap dump --packets "$file" | cmp - ours
}

@test "an AUX record that is truncated and empty is a gap" {
	for buffer in timeless raw; do
		make_trace "$buffer" truncated empty-loss
		decodes_exactly made.data
		run -0 --separate-stderr ptsnap dump --events=gap made.data
		[[ ${#lines[@]} == 1 && $output == *lost* ]]
	done
}

@test "instructions that a Q packet gives no path for are counted, and are a gap" {
	# Q: 20 instructions, on at 0x1040. An atom for the return there.
	snapshot 0 'aa 10 08 00 00 14  f7'
	trc_pkt_lister -ss_dir . -decode -logstdout >listed
	grep -q NOPATH listed
	[ "$(gaps_and_instructions)" = "1 $(count_listed <listed)" ]
}

@test "an exception that returns to an earlier address runs no instructions" {
	# Q: 8 instructions, on at 0x1044. A system call that returns to 0x1040.
	snapshot 0 'aa 11 08 00 00 08  06 05 9a 10 08 00 00'
	# OpenCSD 1.3 lists all from 0x1044 to the end of the code, and 1.8 does not.
	trc_pkt_lister -ss_dir . -decode -logstdout | grep -v 'range=0x1044:.0x1800' >listed
	[ "$(gaps_and_instructions)" = "0 $(count_listed <listed)" ]
}

@test "a trace that crashes OpenCSD is an error" {
	# Addresses, and a mispredict with no atom to take back.
	snapshot 16 "$(printf '9a 10 08 00 00 %.0s' {1..100}) 30"
	run trc_pkt_lister -ss_dir . -decode -logstdout
	((status > 128)) || skip "this OpenCSD survives the trace"
	for command in stats show 'dump --ips --jobs=2'; do
		# shellcheck disable=SC2086
		run -1 ptsnap $command
		[[ $output == *'damaged in a way that crashes OpenCSD'*hint:* ]]
	done
}
