# SPDX-License-Identifier: GPL-2.0-only
# Draws what `tmux capture-pane -e` prints, for a terminal of `columns`. Each phrase is placed by its
# column, so that any monospaced font will do.

BEGIN {
	WIDTH = 8.4; HEIGHT = 18; MARGIN = 12
	colours[31] = "#ff7b72"; colours[33] = "#e3b341"; colours[36] = "#56d4dd"
}

# Not every awk counts characters, so a byte that goes on with one is dropped.
function width_of(text) {
	gsub(/[\200-\277]/, "", text)
	return length(text)
}

function set_style(codes,    each, count, i) {
	count = split(codes, each, ";")
	for (i = 1; i <= count; i++) {
		if (each[i] == 0)
			bold = dim = reverse = colour = 0
		bold = bold || each[i] == 1
		dim = dim || each[i] == 2
		reverse = reverse || each[i] == 7
		colour = each[i] >= 30 && each[i] <= 39 ? each[i] : colour
	}
}

function draw(text,    y, phrase, x) {
	y = MARGIN + (NR - 1) * HEIGHT
	if (reverse && text != "")
		body = body sprintf("<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='#30475e'/>\n",
			MARGIN + column * WIDTH, y, width_of(text) * WIDTH, HEIGHT)
	while (match(text, /[^ ]+( [^ ]+)*/)) {
		phrase = substr(text, RSTART, RLENGTH)
		x = MARGIN + (column + RSTART - 1) * WIDTH
		column += RSTART - 1 + width_of(phrase)
		text = substr(text, RSTART + RLENGTH)
		gsub(/&/, "\\&amp;", phrase)
		gsub(/</, "\\&lt;", phrase)
		body = body sprintf("<text x='%.1f' y='%d' fill='%s'%s>%s</text>\n", x, y + 14,
			colour in colours ? colours[colour] : dim ? "#8b949e" : "#e6edf3",
			bold ? " font-weight='700'" : "", phrase)
	}
	column += length(text)
}

{
	column = 0
	count = split($0, parts, "\033\\[")
	draw(parts[1])
	for (at = 2; at <= count; at++) {
		set_style(substr(parts[at], 1, index(parts[at], "m") - 1))
		draw(substr(parts[at], index(parts[at], "m") + 1))
	}
}

END {
	printf "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-size='14'\n",
		columns * WIDTH + 2 * MARGIN, (NR - 1) * HEIGHT + 2 * MARGIN
	print "font-family='DejaVu Sans Mono,Menlo,Consolas,monospace'>"
	print "<rect width='100%' height='100%' rx='6' fill='#161b22'/>"
	print body "</svg>"
}
