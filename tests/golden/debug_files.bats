# SPDX-License-Identifier: GPL-2.0-only
# Names and lines that are not in the program itself, judged by nm and llvm-symbolizer.

bats_require_minimum_version 1.5.0

setup() {
	PATH=$PTSNAP_BUILD/tests/tools:$PATH
	sources=$BATS_TEST_DIRNAME/../workloads
	whole=$PTSNAP_BUILD/tests/workloads/lifetimes
	unset DEBUGINFOD_URLS
	export PERF_BUILDID_DIR=$BATS_TEST_TMPDIR/cache
	cd "$BATS_TEST_TMPDIR" || return
	objcopy --strip-all "$whole" program
	objcopy --only-keep-debug "$whole" program.debug
}

id_of() {
	readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

has_all_functions() {
	nm --defined-only --print-size "$whole" | sed -n 's/^\(.\{16\} .\{16\}\) [Tt] /\1 /p' | sort >theirs
	grep -q ' in_thread$' theirs
	show_symbols "$1" | grep -v '@plt$\| 0\{16\} ' | sort | diff theirs -
}

# same_frames OURS THEIRS: at each call that the second program makes, with some frames inlined.
same_frames() {
	objdump -d --section=.text "$2" | sed -n '/<_start>:/,/<frame_dummy>:/!s/^ *\([0-9a-f]*\):\t.*\tcall.*/0x\1/p' >addresses
	llvm-symbolizer --obj="$2" --output-style=GNU --functions=short <addresses |
		sed 's/ (discriminator.*//; s|.*/||' | paste -d' ' - - >theirs
	xargs show_symbols "$1" <addresses | diff theirs -
	(($(wc -l <theirs) > $(wc -l <addresses)))
}

add_mini_debug_info() {
	objcopy --strip-debug --remove-section=.comment program.debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz program "$1"
}

@test "names come from MiniDebugInfo" {
	add_mini_debug_info fedora
	has_all_functions fedora
}

@test "damaged MiniDebugInfo leaves the other names" {
	add_mini_debug_info fedora
	head -c -40 mini.xz >cut.xz
	objcopy --add-section .gnu_debugdata=cut.xz program damaged
	show_symbols damaged >ours
	grep -q @plt ours
	show_symbols program | diff - ours
}

@test "names and lines come from the debug file in perf's cache, also under --symfs" {
	id=$(id_of program)
	perf --buildid-dir "$PERF_BUILDID_DIR" buildid-cache --add program
	# perf links this from /usr/lib/debug, which a test must not write to.
	cp program.debug "cache/.build-id/${id:0:2}/${id:2}/debug"
	has_all_functions program
	same_frames program "$whole"

	mkdir root
	mv cache root/.debug
	SYMFS=root has_all_functions program
}

@test "a stripped program's names come from a debuginfod server, unless it has MiniDebugInfo" {
	mkdir -p "server/buildid/$(id_of program)"
	cp program.debug "server/buildid/$(id_of program)/debuginfo"
	export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/downloads
	add_mini_debug_info fedora
	has_all_functions fedora
	[ ! -e downloads ]
	has_all_functions program
}

@test "the file that dwz shares is found under --symfs, by its name or beside a link" {
	for name in /usr/lib/debug/.dwz/shared.debug ../.dwz/shared.debug; do
		rm -rf root
		mkdir -p root/usr/lib/debug/{.dwz,bin}
		cp program.debug root/usr/lib/debug/bin/program.debug
		cp program.debug twin.debug
		dwz -m root/usr/lib/debug/.dwz/shared.debug -M "$name" root/usr/lib/debug/bin/program.debug twin.debug
		id=$(id_of program)
		mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
		ln -s ../../bin/program.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
		SYMFS=$PWD/root same_frames program "$whole"
	done
}

@test "inlined frames come from a DWARF package" {
	for build in 'gcc -gdwarf-4:dwp' 'gcc -gdwarf-5:llvm-dwp' 'clang -gdwarf-4:llvm-dwp' 'clang -gdwarf-5:llvm-dwp' \
		'clang -gdwarf-5 -ffunction-sections:llvm-dwp' 'clang -gdwarf-5 -m32:llvm-dwp'; do
		compile="${build%:*} -O2 -D_GNU_SOURCE"
		# The judge reads a twin with its DWARF in one piece.
		for kind in no-split split; do
			$compile -g"$kind"-dwarf -c "$sources/sorter.c" -Dmain=sorter_main
			$compile -g"$kind"-dwarf -c "$sources/server.c"
			$compile -o "$kind" sorter.o server.o
		done
		"${build#*:}" -o split.dwp sorter.dwo server.dwo
		rm ./*.dwo
		same_frames split no-split
		objcopy --compress-debug-sections split.dwp
		same_frames split no-split
	done
}
