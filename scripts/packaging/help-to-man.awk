# SPDX-License-Identifier: GPL-2.0-only
# Turns a command's --help into its manual page. Needs -v name=, summary=, version= and date=.

function escaped(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	sub(/^ +/, "", text)
	return "\\&" text
}

function section(title) {
	if (title != current)
		print ".SH " title
	else if (blank)
		print ".PP"
	current = title
	blank = 0
}

NR == 1 {
	printf ".TH %s 1 %s \"ptsnap %s\" \"ptsnap manual\"\n", toupper(name), date, version
	print ".SH NAME\n" name " \\- " tolower(substr(summary, 1, 1)) substr(summary, 2)
}

/^$/ { blank = 1; next }
/^Examples?:$/ { next }

/^(Usage|  or): / {
	blank = 1
	section("SYNOPSIS")
	print ".B " escaped(substr($0, 7))
	next
}

# A group of options. argp's own come last, with no title.
/^ [A-Z].*:$/ || /^  -\?/ {
	blank = 0
	section("OPTIONS")
	print ".SS " (/^  -/ ? "Help" : substr($0, 2, length($0) - 2))
	if (!/^  -/)
		next
}

/^ +-/ && !/^       / {
	blank = 0
	section("OPTIONS")
	sub(/^ +/, "")
	if (!match($0, /  +/))
		RSTART = length($0) + 1
	print ".TP\n.B " escaped(substr($0, 1, RSTART - 1)) "\n" escaped(substr($0, RSTART))
	next
}

/^    / && current == "OPTIONS" { print escaped($0); next }

/^  / {
	section("EXAMPLES")
	print ".nf\n" escaped($0) "\n.fi"
	next
}

{
	section(current == "SYNOPSIS" || current == "DESCRIPTION" ? "DESCRIPTION" : "NOTES")
	print escaped($0)
}

END { print ".SH SEE ALSO\n.BR ptsnap (1)" }
