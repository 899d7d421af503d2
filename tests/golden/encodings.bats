# SPDX-License-Identifier: GPL-2.0-only
# The sizes and kinds of x86 instructions, judged by objdump. $OBJDUMP may name a newer one.

setup() {
	PATH=$PTSNAP_BUILD/tests/tools:$BATS_TEST_DIRNAME/../tools:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

# agrees MODE LIST MNEMONIC: on all of LIST, which must have MNEMONIC.
agrees() {
	grep -q " $3\$" "$2"
	show_insns "$1" <"$2" >ours
	[ -z "$(cut -d' ' -f1-3 "$2" | diff - ours | head -n 40 | tee /dev/stderr)" ]
}

@test "every VEX, EVEX and three-byte opcode that objdump knows has its size" {
	list-encodings 64 >64.txt &
	list-encodings 32 >32.txt
	wait $!
	agrees 64 64.txt cmpbexadd
	agrees 32 32.txt vpdpbssd
}

@test "APX, AVX10.2, SHA512 and the rest that only a newer objdump knows have their sizes" {
	grep -v '^#' "$BATS_TEST_DIRNAME/../fixtures/encodings.txt" >recent.txt
	agrees 64 recent.txt jmpabs
}

@test "what no CPU runs stays a bad instruction" {
	# REX2 before REX, an escape or a conditional jump; EVEX map 0; VEX map 4; 16 bytes.
	printf '%s\n' d5104890 d5100f05 d5107400 62f07c0800c0 c4e47800c0 6767676767676767676762f47c0800c0 >bad.txt
	[ "$(show_insns 64 <bad.txt | grep -c ' bad$')" = 6 ]
}
