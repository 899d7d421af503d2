#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What leads from a capture back to its sources, and from the summary to the capture.

load recorder

@test "two source files of one name, in two folders, each keep their text" {
	for part in one two; do
		mkdir -p $part/src
		echo "void step_$part(void) { for (volatile long i = 0; i < 30000000; i++); } /* in $part */" >$part/src/step.c
		(cd $part && cc -O1 -g -c src/step.c)
	done
	echo 'void step_one(void), step_two(void); int main(void) { step_one(); step_two(); }' >main.c
	cc -g -o program main.c {one,two}/step.o
	record --rate=200 --trigger=main -- ./program
	same "$(ptsnap annotate 'step_*' | grep -o 'in [a-z]* \*/' | sort | xargs)" 'in one */ in two */'
}

@test "the summary's next command can be pasted into a shell" {
	for name in "it's #1" -dash '{a,b}'; do
		record --rate=200 --trigger=f -o "$name" -- rounds -n1
		contains "$(bash -c "$(sed -n 's/^ptsnap: next: //p' summary)")" 'window 1  f('
	done
}
