# SPDX-License-Identifier: GPL-2.0-only
# Trees and names for what compilers and perf's modes make, judged by the source and by perf.
# shellcheck disable=SC2154

load lib
load judges

sources=$BATS_TEST_DIRNAME/../names
export GOCACHE=$BATS_FILE_TMPDIR/cache
flows=$PTSNAP_BUILD/tests/workloads/flows

# build_split OUT COMPILER...
build_split() {
	"${@:2}" -O2 -c -o first.o "$sources/split.c"
	"${@:2}" -O2 -c -o second.o -DSECOND "$sources/split.c"
	gcc -o "$1" first.o second.o
}

# tree_of FILE NAME: the first call of NAME, as "name(callee callee(...))".
tree_of() {
	ptsnap show --json "$1" | jq -rs --arg name "$2" '
		def text: .name + ([.calls[]? | select(.name | startswith("[") | not) | text] |
			if length > 0 then "(" + join(" ") + ")" else "" end);
		first(.. | objects | select(.name == $name and has("calls") and (has("window") | not)) | text)'
}

# ends_of FILE: each chain of calls that ends in a function of the test's own, once, on one line.
ends_of() {
	ptsnap export --folded -o - "$1" | sed 's/ [0-9]*$//; s/;\(\[\|syscall\.\|runtime\.\).*//' |
		grep ';' | sort -u | xargs
}

build_split_programs() {
	build_split gcc gcc
	objcopy --redefine-sym split.cold=split.warm gcc bolt
	build_split sections clang -fbasic-block-sections=all
	build_split outlined clang -mllvm -hot-cold-split -mllvm -hotcoldsplit-threshold=-100
}

@test "the pieces of a split function are no calls" {
	build_split_programs
	split='split(leaf rare rare leaf leaf rare rare leaf)'
	for program in gcc:cold bolt:warm sections:__part.1 outlined:cold.1; do
		[ "$(nm "${program%:*}" | grep -c " split.${program#*:}\$")" = 2 ]
		record "${program%:*}" -e intel_pt//u -- "./${program%:*}"
		run -0 tree_of "${program%:*}.data" first
		[ "$output" = "first($split second($split))" ]
	done
}

@test "nor are they in samples, where two static functions share the name, or for a pattern" {
	build_split_programs
	guest ptsnap --timeout=600s --tracer=samples --rate=1 --trigger="$(printf './%s:split*,' gcc bolt sections)./outlined:split*" -- \
		sh -c './gcc; ./bolt; ./sections; ./outlined'
	[ "$(ends_of ptsnap.data)" = 'split;leaf split;rare' ]
	ptsnap stats --json | jq -en 'input | .windows.kept == 8'
}

@test "under an address filter, each call counts, however it leaves" {
	gcc -O2 -o filtered "$sources/filtered.c"
	for name in returns jumps recurses escapes; do
		record "$name" -e intel_pt//u --filter "filter $name @ $PWD/filtered" -- ./filtered >counts
		grep -x "$name $(calls "$name.data" "$name")" counts
		ptsnap show --json "$name.data" |
			jq -se --arg name "$name" '[.[].calls[] | select(.name == $name)] | length == 50'
	done
	[ "$(tree_of recurses.data recurses)" = 'recurses(recurses(recurses recurses) recurses)' ]
}

@test "with branch=0 or notnt there are no calls, and each ptwrite is where perf has it" {
	for term in branch=0 notnt; do
		record "$term" -e "intel_pt/ptw,fup_on_ptw,$term/u" -- "$flows" ptwrite
		ptsnap dump --events=ptwrite --json "$term.data" | jq -r '"\(.payload) \(.ip[2:]) \(.ip_function)"' >ours
		lab_perf script -i "$term.data" --itrace=w -F synth,ip,sym | awk '{ print $4, $(NF - 1), $NF }' >perfs
		same_lines perfs ours
		run -0 --separate-stderr ptsnap stats --json "$term.data"
		[[ $stderr == *"recorded with $term"*hint:* ]]
		jq -en 'input | .gaps == 0 and .instructions == 0 and .functions == []' <<<"$output"
	done
}

@test "a Go program has its lines without a GNU build id, and main.warm is a function" {
	go build -ldflags=-extldflags=-Wl,--build-id=none -o program "$sources/pieces.go"
	line=$(objdump -d --disassemble=main.work program | sed -n 's/^ *\([0-9a-f]*\):.*call.*<main.warm>/\1/p' |
		go tool addr2line program | sed -n 's|.*/||p')
	for tracer in pt samples; do
		guest ptsnap --timeout=600s --tracer=$tracer --trigger=main.work --output=$tracer.data -- ./program
		[ "$(ends_of $tracer.data)" = 'main.work;main.warm' ]
		ptsnap show --source $tracer.data | grep "main.warm .*${line:?}"
	done
}

@test "a capture has the names of a stripped Go PIE with cgo" {
	go build -buildmode=pie -ldflags='-s -w' -o program "$sources/pieces.go"
	for tracer in pt samples; do
		guest ptsnap --timeout=600s --tracer=$tracer --trigger=main.work --output=$tracer.data -- ./program
		[ "$(ends_of $tracer.data)" = 'main.work;main.warm' ]
	done
}

@test "a function of a stripped program can be a trigger, by MiniDebugInfo or debuginfod" {
	build_split whole gcc
	id=$(readelf -n whole | awk '/Build ID/ { print $3 }')
	mkdir -p "server/buildid/$id"
	objcopy --only-keep-debug whole "server/buildid/$id/debuginfo"
	xz <"server/buildid/$id/debuginfo" >mini.xz
	strip -o stripped whole
	objcopy --add-section .gnu_debugdata=mini.xz stripped fedora

	guest ptsnap --timeout=600s --trigger=second --output=fedora.data -- ./fedora
	guest env DEBUGINFOD_URLS="file://$PWD/server" DEBUGINFOD_CACHE_PATH="$PWD/downloads" \
		ptsnap --timeout=600s --trigger=second --output=stripped.data -- ./stripped
	for file in fedora.data stripped.data; do
		run -0 tree_of "$file" second
		[ "$output" = 'second(split(leaf rare rare leaf leaf rare rare leaf))' ]
	done

	guest env DEBUGINFOD_URLS="file://$PWD/server" DEBUGINFOD_CACHE_PATH="$PWD/downloads" \
		ptsnap --timeout=600s --tracer=samples --rate=1 --trigger=./fedora:split,./stripped:split -- sh -c './fedora; ./stripped'
	[ "$(ends_of ptsnap.data)" = 'split;leaf split;rare' ]
	ptsnap stats --json | jq -en 'input | .windows.kept == 4'
}
