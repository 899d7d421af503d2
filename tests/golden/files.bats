# SPDX-License-Identifier: GPL-2.0-only
# Opening files: the kept capture, other people's recordings, pipes, bare traces and wrong input.

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD:$PATH
	unset DEBUGINFOD_URLS
	kept=$BATS_TEST_DIRNAME/../fixtures/orders-v1.data
	samples=${PTSNAP_SAMPLES:+$(realpath -m "$PTSNAP_SAMPLES")}
	cd "$BATS_TEST_TMPDIR" || return
}

need_samples() {
	[[ $samples && -d $samples/$1 ]] || skip "set PTSNAP_SAMPLES to the public sample traces"
}

# put_word FILE OFFSET VALUE: overwrites eight bytes.
put_word() {
	printf '%016x' "$3" | fold -w2 | tac | sed 's/^/\\x/' | tr -d '\n' | xargs -0 printf |
		dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "the kept capture of version 1 shows what its program did" {
	run -0 ptsnap show --json "$kept"
	jq -c '[.window, .name, .comm, .args[0], .retval, .end, .gaps, .callers[0], [.calls[0].calls[].name]]' \
		<<<"$output" >windows
	diff - windows <<-'EOF'
		[1,"handle_order","orders","0x2","0x14","return",0,"serve",["add_item","add_item"]]
		[2,"handle_order","orders","0x4","0x28","return",0,"serve",["add_item","add_item","add_item","add_item","wait_for_stock"]]
		[3,"handle_order","orders","0x6","0x3c","return",0,"serve",["add_item","add_item","add_item","add_item","add_item","add_item"]]
	EOF
	[ "$(jq -s '.[1].duration_ns >= 50000000' <<<"$output")" = true ]
	[ "$(ptsnap stats --json "$kept" | jq -c '[.gate, .windows, .cut]')" = \
		'["kfunc",{"opened":6,"kept":3,"discarded":3,"lost":0},false]' ]
}

@test "the kept captures of later versions show the same calls, traced or sampled" {
	local summary='[.window, .name, .comm, .args[0], .retval, .end, .gaps, .callers[0]]' version

	ptsnap show --json "$kept" >v1
	for version in v2 v3; do
		ptsnap show --json "${kept/v1/$version}" >traced
		ptsnap show --json "${kept/v1/$version-samples}" >sampled
		diff <(jq -c "$summary + [.calls[0].calls[].name]" v1) \
			<(jq -c "$summary + [.calls[0].calls[].name]" traced)
		diff <(jq -c "$summary" v1) <(jq -c "$summary" sampled)
		[ "$(jq -cs '.[1] | [.tracer, (.calls[0].calls | max_by(.duration_ns).name),
			([.events[] | select(.name == "[off CPU: nanosleep]").duration_ns] | add > 4.5e7)]' sampled)" = \
			'["samples","wait_for_stock",true]' ]
	done
}

@test "the kept captures of version 3 have their request, and their chain of wakers" {
	[ "$(ptsnap show --json "${kept/v1/v3-request}" | jq -c '[.end, .calls[].name, .calls[0].args[0],
		(.events[] | select(.kind == "off_cpu" and .duration_ns >= 5e7).woken_by.kind),
		([.events[] | select(.kind == "queued")] | length)]')" = \
		'["probe","add_item","wait_for_stock","0x3","timer",2]' ]
	run -0 ptsnap show "${kept/orders-v1/waits-v3}"
	[[ $output == *'woken by flusher/'*'flush_cache > '*'woken by janitor/'*'maintain > rebuild_index'* ]]
}

@test "--source finds a capture's DWARF under --symfs only in the same build, and never in a FIFO" {
	mkdir -p symfs/tmp
	mkfifo symfs/tmp/orders
	cp "$PTSNAP_BUILD/tests/workloads/lifetimes" symfs/orders
	timeout 60 ptsnap show --source --symfs=symfs "$kept" >other-build
	run -1 grep '\.c:[0-9]' other-build

	id=$(LC_ALL=C grep -obUaP 'GNU\x00' "$kept" | awk -F: 'NR == 1 { print $1 + 4 }')
	gcc -g -O1 -fno-omit-frame-pointer -static -nostdlib -o symfs/orders "${kept%/*}/orders.c" \
		"-Wl,-z,noseparate-code,--build-id=0x$(od -An -tx1 -j"$id" -N20 "$kept" | tr -d ' \n')"
	timeout 60 ptsnap show --source --symfs=symfs "$kept" | grep 'orders\.c:[0-9]'
}

@test "a capture is the same from a pipe, from standard input and from a FIFO" {
	ptsnap show --json "$kept" >expected
	ptsnap show --json - < <(cat "$kept") | diff expected -
	ptsnap show --json - <"$kept" | diff expected -
	ptsnap show --json <(cat "$kept") | diff expected -
}

@test "a cut capture shows its whole windows, says that it was cut, and exits 0" {
	ptsnap show --json "$kept" >whole
	size=$(stat -c %s "$kept") seen=
	for ((length = size - 1; length > size - 2400; length -= 97)); do
		head -c "$length" "$kept" >cut.data
		ptsnap show --json cut.data >shown 2>messages
		grep -q 'cut.data was cut' messages
		head -n "$(wc -l <shown)" whole | cmp - shown
		seen+="$(wc -l <shown)"$'\n'
	done
	[ "$(uniq <<<"$seen" | xargs)" = '3 2 1 0' ]
}

@test "an absurd size in the header is done without, or refused by name, within 1 GB" {
	# The sizes of the header, of an attribute and of all of them, and the data's offset.
	for offset in 16 24 32 40; do
		for value in $((1 << 40)) $((-8)); do
			cp "$kept" absurd.data
			put_word absurd.data "$offset" "$value"
			run bash -c 'ulimit -v 1000000; timeout 60 ptsnap stats absurd.data'
			[[ $status == [01] && ($status == 0 || $output == 'ptsnap: absurd.data '*) ]]
		done
	done
}

@test "what is not a trace gets a cause and a remedy" {
	: >empty
	echo 'some text that is long enough' >text
	mkdir folder fifo-folder
	mkfifo fifo-folder/data
	while read -r file message; do
		run -1 timeout 60 ptsnap show "$file" </dev/null
		[[ $output == *"$message"*$'\nhint: '* ]]
	done <<-'EOF'
		empty is empty
		text is not a perf.data file
		missing No such file
		folder folder/data: No such file
		fifo-folder is not a file or a pipe
		/dev/zero is not a file or a pipe
	EOF
}

@test "a bare trace is read with its images" {
	# PSB, MODE.Exec, PSBEND; TIP.PGE 0x401000; not taken, taken; TIP.PGD.
	{
		printf '\x02\x82%.0s' {1..8}
		printf '\x99\x01\x02\x23\x51\x00\x10\x40\x00\x0a\x01'
	} >trace.pt
	# Two bytes to skip; je +0; je +1; int3; and in a second file, nop; jmp *%rax.
	printf '..\x74\x00\x74\x01\xcc' >first:part
	printf '\x90\xff\xe0' >second
	run -0 ptsnap dump --ips --raw --cpu=6/85/4 --image=first:part:2:0x401000 \
		--image=second:0:0x401005 trace.pt
	[ "$output" = "$(printf '%016x\n' 0x401000 0x401002 0x401005 0x401006)" ]

	run ! ptsnap dump --ips --raw --image=second:0 trace.pt
	[[ $output == *'is not FILE:OFFSET:VADDR'* ]]
	run ! ptsnap dump --ips --raw --filter=2-1 trace.pt
	[[ $output == *'is not a list of up to 4 ranges'* ]]
	run ! ptsnap dump --ips --raw --cpu=skylake trace.pt
	[[ $output == *'is not FAMILY/MODEL'* ]]
}

@test "on a Skylake, a jump out of an address filter needs no target" {
	{
		printf '\x02\x82%.0s' {1..8}
		printf '\x99\x01\x02\x23\x51\x00\x10\x40\x00\x01'
	} >trace.pt
	printf '\xeb\x02\xcc\xcc\x90\xff\xe0' >code # jmp +2; int3; int3; nop; jmp *%rax
	run -0 ptsnap dump --ips --raw --cpu=6/94 --filter=0x401000-0x401003 --image=code:0:0x401000 trace.pt
	[ "$output" = 0000000000401000 ]
}

packet_counts() {
	ptsnap stats --json "$1" 2>/dev/null | jq .trace_bytes
	ptsnap dump --packets "$1" |
		awk '{ n[$2]++ } END { print n["TNT"], n["TIP"], n["FUP"], n["MTC"], n["TSC"], n["PSB"] }'
}

@test "files from a Skylake have the packets that Intel's ptdump counts" {
	need_samples intel-pt
	[ "$(packet_counts "$samples/intel-pt/perf.data.intel_pt-4.14" | xargs)" = \
		'149968 69516 12039 149 2802 24 10' ]
	[ "$(packet_counts "$samples/intel-pt/perf.data.piped.intel_pt-4.14" | xargs)" = \
		'144592 69470 11878 144 3050 21 10' ]
}

@test "ordinary profiles, plain, piped or compressed, are told from traces" {
	need_samples containers
	for file in "$samples"/containers/*.data; do
		run -1 ptsnap show "$file"
		[[ $output == *'holds no processor trace'*'perf record -e intel_pt//u'* ]]
	done
}

@test "kept captures have their notes, typed values and watched calls" {
	for file in "${kept%/*}"/watched-v3{,-samples}.data; do
		[ "$(ptsnap show --json "$file" | jq -c '[.notes.kind, .values.retval, [.calls[0].calls[] |
			recurse(.calls[]) | select(.args) | [.name, .values.retval]]]')" = \
			'["shapes","49",[["factorial","6"],["factorial","2"],["factorial","1"],["pass_on","41"],["last","41"],["give_up",null],["last","2"]]]' ]
	done
}
