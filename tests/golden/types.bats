#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The signs and widths that arguments and results are read with, judged by the programs' sources.

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD:$PTSNAP_BUILD/tests/tools:$PATH
	cd "$PTSNAP_BUILD/tests/probes" || return
}

# typed PROBE VALUE=TYPE...: the types are those that show_plan prints for notes.
typed() {
	local pair notes='' found

	for pair in "${@:2}"; do
		notes+="note ${pair%=*} = ${pair%=*}; "
	done
	found=$(show_plan "window { open $1; close return; $notes }" |
		awk '$1 == "note" { print $2 "=" $3 }' | xargs)
	[[ $found == "${*:2}" ]] || { printf '%s\nexpected: %s\n     got: %s\n' "$1" "${*:2}" "$found" && false; }
}

@test "DWARF gives the types, from GCC and Clang, unoptimised, and in separate files" {
	local program

	for program in ./signs ./signs.{clang,O0,stripped,split}; do
		typed "$program":reserve arg0=u64 retval=u64
		typed "$program":hash arg0=u32 retval=u32
		typed "$program":seek arg0=s64 retval=s64
		typed "$program":negate arg0=s32 retval=s32
		typed "$program":mixed arg0=s8 arg1=u16 arg2=s64 retval=s32
		typed "$program":build arg1=s16 arg2=u32
		typed "$program":after_pair retval=u8
	done
	typed ./signs:after_pair arg0=s64 arg1=s64 arg2=s32
}

@test "a 32-bit program's types follow its stack slots" {
	typed ./signs.32:reserve arg0=u32 retval=u32
	typed ./signs.32:seek arg0=s32 retval=s32
	typed ./signs.32:mixed arg2=s8
	typed ./signs.32:build arg1=s16 arg2=u32
}

@test "C++, Go and Rust have their own conventions" {
	typed './names:app::Server::handle(char const*, int)' arg0=s64 arg1=s64 arg2=s32
	typed './names:app::twice<long>' arg0=s64 retval=s64
	typed ./gopher:main.measure arg1=s64 arg2=s32 arg3=u8 retval=s16
	typed './gopher:main.(*Counter).Add' arg1=s64 retval=s64
	typed ./generics.v0:app::measure arg1=u64 arg2=s32 arg3=u32 retval=s32
	typed './generics.v0:app::widen<u8>' arg0=u8 retval=u64
}

@test "functions of one window that differ leave both readings" {
	typed './signs:hash, ./signs:negate' 'arg0=?32' 'retval=?32'
	typed './signs:hash, ./signs:seek' 'arg0=?'
}

@test "without DWARF the code gives widths, and a sign only where it must be one" {
	typed ./signs.bare:reserve 'arg0=?64' 'retval=?64'
	typed ./signs.bare:negate 'arg0=?32' 'retval=?32'
	typed ./signs.bare:look_up arg0=s32
	typed ./signs.bare:clamp arg0=s64
	typed ./signs.bare:share arg0=u32 arg1=u32
	typed ./signs.bare:in_range 'arg0=?32'
	typed ./signs.bare:align 'arg0=?'
	typed ./signs.bare:after_pair arg2=s32 'retval=?8'
	typed ./signs.bare:mixed arg2=s64
}

@test "a comparison that the type decides gets one warning, with the cast that mends it" {
	run -0 show_plan 'window { open hash, reserve /arg0 >= 0/; close return }' ./signs
	[[ $(grep -c 'warning: arg0 is unsigned here, so this is always true' <<<"$output") == 1 ]]
	run -0 show_plan 'window { open hash; close return; keep retval < 0 }' ./signs
	[[ $output == *'never true; (s32)retval can be negative'* ]]
	run -0 show_plan 'window { open hash; close return; keep (s32)retval < 0 || retval == -1 }' ./signs
	[[ $output != *warning* ]]
}

@test "a variable or a computed note does not choose a reading in silence" {
	local script='on negate { @last = arg0 } window { open negate; close return; note e = -retval }'

	run -0 show_plan "$script" ./signs.bare
	[[ $output == *'the type of arg0 is not known'*'the type of retval is not known'* ]]
	run -0 show_plan "$script" ./signs
	[[ $output != *warning* ]]
	run -0 show_plan "${script//= -/= -(int)}" ./signs.bare
	[[ $output != *'type of retval'* ]]
}

# refused PROGRAM PROBE CLAUSE TEXT...: planning fails as bad usage, and says each of those.
refused() {
	local text said status=0

	said=$(show_plan "window { open $2; close return; $3 }" "../values/$1" 2>&1) || status=$?
	((status == 2))
	for text in "${@:4}"; do
		[[ $said == *"$text"* ]] || { printf "no '%s' in:\n%s\n" "$text" "$said" && false; }
	done
}

@test "a misspelt field, parameter, enumerator or type gets a suggestion or a remedy" {
	refused typed.gcc serve 'note x = args.s->levle' "session has no field 'levle'" 'did you mean level?'
	refused typed.gcc serve 'note x = args.s->uri.zzz' 'it has: len data'
	refused typed.gcc serve 'note x = args.maks' "serve has no parameter 'maks'" 'did you mean mask?'
	refused typed.gcc serve 'keep args.state == RUNING' 'did you mean RUNNING?'
	refused typed.gcc serve 'keep arg1 == fd' 'a parameter is written args.fd'
	refused typed.gcc serve 'note x = ((struct sesion *)arg0)->id' "there is no type 'sesion'"
	refused typed_go main.spread 'note x = args.span.Form' 'did you mean From?'
}

@test "a value that cannot be read exactly is refused, with the cause" {
	refused typed.gcc many 'note x = args.x' 'in a vector register'
	refused typed.gcc many 'keep args.g > 0' 'known only as the call begins'
	refused typed.gcc cloned 'note x = args.unused' 'optimised it away'
	refused typed.gcc serve 'keep args.s->ratio > 1' 'BPF cannot compute with it'
	refused typed.gcc serve 'note x = *args.s' 'choose one of its fields' 'it has: id ready level'
	refused typed.gcc serve 'note x = args.s->cookie->id' 'leads to void'
	refused typed.gcc serve 'keep args.fd == "3"' 'this is a number'
	refused typed.gcc build 'note x = retval.at[1]' 'only the first register of a result'
	refused typed_cxx.gcc shop::greet 'keep args.name > 3' 'compare it with a "literal"'
	refused ../probes/signs.bare hash 'note x = args.key' 'the parameters of hash are not known' '-g'
	refused ../probes/signs.bare hash 'note x = arg0->next' 'the type of arg0 is not known'
}

@test "list shows a function's prototype, also from a separate file" {
	[[ $(ptsnap list serve ../values/typed.apart) == *":serve  # int (session *s, int fd, enum state state, _Bool again, char grade, unsigned int mask)" ]]
	[[ $(ptsnap list hash ./signs.bare) == *:hash ]]
}
