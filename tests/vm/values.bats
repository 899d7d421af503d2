#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Values that are read by their types. gdb is the judge, at the same call of the same program.
# shellcheck disable=SC2016,SC2154

load anywhere

programs=$PTSNAP_BUILD/tests/values

# ask_gdb PROGRAM FUNCTION EXPRESSION...: a line for each, and of a string only its text.
ask_gdb() {
	local expression commands=() place=$2

	[[ $2 != *[\(.]* ]] || place="'$2'"
	# Unoptimised code says where its parameters are once its prologue has run.
	[[ $1 == *.O0 ]] || place="*$place"
	for expression in "${@:3}"; do
		commands+=(-ex "print $expression")
	done
	LC_ALL=C.UTF-8 gdb -nx -q -batch -iex 'set auto-load off' -iex 'set debuginfod enabled off' \
		-ex "break $place" -ex run -ex "set language ${language:-auto}" \
		"${commands[@]}" "$programs/$1" 2>&1 </dev/null |
		sed -n '/^\$[0-9]* = /{s///;s/^\(([^)]*) \)\?\(0x[0-9a-f]* \)\?"\(.*\)"$/\3/;s/\(\\000\)*$//;p}'
}

# agree PROGRAM FUNCTION <LINES: each is an expression, and after ` | ` gdb's if that differs.
agree() {
	local line script='' theirs=() count=0

	while read -r line; do
		((count % 4)) || script+="${script:+\}} window w$count { open \"$2\"; close return;"
		script+=" note n$((count++ + 10)) = ${line%% | *};"
		theirs+=("$(sed 's/.* | //;s/args\.//g' <<<"$line")")
	done
	record "${tracers[-1]}" -e "$script }" -- "$programs/$1"
	ask_gdb "$1" "${3:-$2}" "${theirs[@]}" >expected
	same "$(wc -l <expected)" "$count"
	ptsnap show --json | jq -rs 'map(.notes) | add | to_entries | sort_by(.key)[].value' >got
	diff expected got || { echo "in $2 of $1" && false; }
}

heading() {
	ptsnap show | sed -n 's/^window [0-9]*  //;T;s/  .*//;s/0x[0-9a-f]\{6,\}/ADDRESS/g;p'
}

@test "C: parameters, fields, bit fields, arrays, enums and casts equal gdb's" {
	for program in typed.{gcc,clang,O0,dwarf4,apart,32}; do
		[[ $lab_kernel == native || $program == *.gcc ]] || continue
		agree "$program" serve <<-'END'
			args.fd
			args.state
			args.again
			args.grade
			args.mask
			args.s->level
			args.s->bias
			args.s->wide
			args.s->state
			args.s->name
			args.s->grid[1][2]
			args.s->high | s->high + 0
			args.s->ratio
			args.s->share
			args.s->secret->code
			str(args.s->words[1]) | s->words[1]
		END
		agree "$program" serve <<-'END'
			arg0->next->id | s->next->id
			(*args.s).next->name
			args.s->next[0].id + args.s[0].id * 2
			(args.s->grid[1] + 1)[args.fd - 4]
			((session *)args.s->cookie)->id
			((struct session *)arg0)->uri.len | s->uri.len
			str(args.s->uri.data, args.s->uri.len) | *s->uri.data@s->uri.len
			(enum state)5
			args.state == BROKEN && args.s->state != IDLE
			args.mask == -1
			-1 == args.mask
			*&args.s->id
			(u64)&args.s->uri - (u64)args.s | (long)&s->uri - (long)s
			args.s->name == "seven" | $_streq(s->name, "seven") + 0
			retval | fd - 10
		END
	done
}

@test "C: what is passed on the stack, in pieces, or after a hidden result equals gdb's" {
	for program in typed.{gcc,clang,O0,32}; do
		[[ $lab_kernel == native || $program == *.gcc ]] || continue
		agree "$program" many <<<$'args.a\nargs.b\nargs.f\nargs.g\nargs.h'
		agree "$program" by_value <<-'END'
			args.pair.first
			args.pair.second
			args.pair.third
			args.mixed.count
			args.large.at[2]
			args.last
		END
		agree "$program" build <<<$'args.seed\nargs.step | step + 0'
	done
}

@test "C++: bases, references, strings, views, vectors and smart pointers equal gdb's" {
	for program in typed_cxx.{gcc,clang,O0}; do
		[[ $lab_kernel == native || $program == *.gcc ]] || continue
		# From Clang, gdb has no definition of std::string, and no place for `item`.
		agree "$program" shop::Order::place <<-'END'
			args.this->count
			args.this->name | *(char **)&this->name
			args.customer | *(char **)&customer
			args.city | *city._M_str@city._M_len
			args.kind == Kind::Pen | (int)(kind == shop::Kind::Pen)
			args.this->items[1].price | this->items._M_impl._M_start[1].price
			args.this->gift->price | (*(shop::Item **)&this->gift)->price
			((shop::Order *)arg0)->note | *(char **)&this->note
		END
		agree "$program" shop::greet "$(nm -j "$programs/$program" | grep -m1 '5greet[^.]*$')" <<-'END'
			args.name | *(char **)&name
			args.item.price | -7
			args.times | times + 0
		END
	done
}

@test "Rust: references, strings, slices, vectors and enums equal gdb's" {
	agree typed_rust typed_rust::route <<-'END'
		args.request.offset
		args.request.is_secure
		args.request.path | "/café/menu"
		args.host
		args.retries
		args.method == Get | (method as u8 == 0) as u8
	END
	language=c agree typed_rust typed_rust::consume <<-'END'
		args.request.offset
		args.request.headers.len
		args.request.headers[1].weight | -4
		args.codes[1] | codes.data_ptr[1]
		args.name | "example.org:8080"
	END
}

@test "Go: receivers, strings, slices and what goes on the stack equal gdb's" {
	language=c
	agree typed_go 'main.(*Server).Handle' <<-'END'
		args.s.Port
		args.r.ID | r.Base.ID
		args.r.Path | *r.Path.str@r.Path.len
		args.r.Sizes[1] | r.Sizes.array[1]
		str(args.r.Body) | *r.Body.array@r.Body.len
		args.r.Next.ID | r.Next.Base.ID
		args.host | *host.str@host.len
		args.retry | retry ? "true" : "false"
	END
	# Go's DWARF misplaces the second and the last, so those are as the source has them.
	agree typed_go main.spread <<-'END'
		args.span.From | span.From + 0
		args.span.To | 3
		args.pair[1]
		args.names[1] | *names.array[1].str@names.array[1].len
		args.a
		args.d
		args.late | "two"
	END
	agree typed_go main.nine <<-'END'
		args.h
		args.i
	END
}

@test "a heading has the parameters by name and type, from the registers alone, and no void result" {
	record --trigger=serve,many,by_value,cloned -- "$programs/typed.gcc"
	diff - <(heading | sed 's/^serve: //;s/^cloned[^(]*/cloned/') <<-'END'
		serve(session *s = ADDRESS, int fd = 3, enum state state = BROKEN, _Bool again = true, char grade = 65 'A', unsigned int mask = 4294967295) = -7
		many(long int a = 1, double x = ?, long int b = -2, long int c = 3, long int d = 4, long int e = 5, long int f = 6, long int g = ?, …)
		by_value(struct pair pair = {first = -1, second = 2, third = -3}, struct mixed mixed = {weight = ?, count = 5}, struct large large = ?, int last = 10) = 17
		cloned(int unused = ?, int fixed = 3, const session *s = ADDRESS, int kept = 41) = 62
	END
	same "$(windows '.[0] | [.values.fd, .values.retval, .args[1]]')" '["3","-7","0x3"]'
	same "$(windows '.[1].values | [.x, .g, has("retval")]')" '[null,null,false]'
	run -1 grep -c 'seven\|HTTP' ptsnap.data
}

@test "predicates, keep and keys take typed values, and each function has its own" {
	local script='window {
		open serve, follow /args.s->name == "seven" && str(args.s->uri.data, 6) == "/index"/
		close return; keep args.s->state == RUNNING; note id = args.s->next->id }'

	record -e "$script" -- "$programs/typed.gcc"
	same "$(windows 'map(.notes.id)')" '["8","8"]'
	for other in 'args.s->name == "seve"' 'str(args.s->uri.data, 6) == "/index HTTP"' \
		'str(args.s->uri.data, 7) == "/index"'; do
		run -3 record --trigger="serve /$other/" -- "$programs/typed.gcc"
	done
	record --trigger='shop::Order::place /args.city == "Lyon" && args.city != "Lyo"/' \
		--note='gift=args.this->gift->kind' -- "$programs/typed_cxx.gcc"
	same "$(windows 'map(.notes.gift)')" '["Pen"]'
	# The one is in the second register, and the other in the first.
	record --trigger='cloned, follow' --note='id=args.s->id' -- "$programs/typed.O0"
	same "$(windows 'map(.notes.id)')" '["7","7"]'
}

@test "a string that is cut, absent or unreadable says so" {
	record --trigger=serve --note='long=str(args.s->words[2])' --note='none=str(args.s->words[3])' \
		--note='wild=str(args.fd)' --note='empty=str(args.s->words[3], 0)' -- "$programs/typed.gcc"
	same "$(windows '.[0].notes | [(.long | test("^x{256}…$")), .none, .wild, .empty]')" \
		'[true,"(null)","(unreadable)",""]'
}

@test "the kernel's types come from BTF, and its errors have names" {
	lab_only
	echo text >present
	record -e 'window open { open kprobe:do_sys_openat2 /str(args.filename) == "absent"/; close return
			note flags = args.how->flags & 3 }
		window read { open kprobe:vfs_read /str(args.file->f_path.dentry->d_name.name) == "present"/
			close return; count 1; note size = args.file->f_inode->i_size
			note name = str(((struct file *)arg0)->f_path.dentry->d_name.name) }' \
		-- sh -c 'cat absent; read line <present'
	contains "$(heading)" 'open: do_sys_openat2(int dfd = -100, const char *filename = ADDRESS, struct open_how *how = ADDRESS) = -2 (ENOENT)'
	same "$(windows 'map(.notes)')" '[{"flags":"0"},{"size":"5","name":"present"}]'
	contains "$(guest ptsnap list kprobe:vfs_read)" '# ssize_t (struct file *file, char *buf, size_t count, loff_t *pos)'
}
