# SPDX-License-Identifier: MIT
# Draws the ratios that lib.sh has noted, as SVG. Each is turned so that further right is better.
# A line has: name, peer, target, and the median, least and greatest ratio.

function place(times) {
	times = times < LEAST ? LEAST : times > MOST ? MOST : times
	return LEFT + (WIDTH - LEFT - 70) * log(times / LEAST) / log(MOST / LEAST)
}

function text(x, y, anchor, colour, words) {
	gsub(/&/, "\\&amp;", words)
	gsub(/</, "\\&lt;", words)
	return sprintf("<text x='%.1f' y='%d' text-anchor='%s' fill='%s'>%s</text>\n", x, y, anchor, colour, words)
}

function line(x1, y1, x2, y2, colour, width) {
	return sprintf("<path d='M%.1f %dL%.1f %d' stroke='%s' stroke-width='%s'/>\n", x1, y1, x2, y2, colour, width)
}

function advantage(ratio) {
	return $3 ~ />/ ? ratio : ratio > 0 ? 1 / ratio : LEAST
}

BEGIN {
	FS = "\t"
	WIDTH = 980; LEFT = 460; TOP = 56; STEP = 26
	LEAST = 0.5; MOST = 128
}

{
	y = TOP + STEP * (NR - 0.5)
	colour = advantage($4) >= 1 ? "#2b6cb0" : "#c05621"
	rows = rows text(LEFT - 10, y + 4, "end", "#222", $1 ", against " $2)
	rows = rows line(place(1), y, place(advantage($4)), y, colour, 14)
	rows = rows line(place(advantage($5)), y, place(advantage($6)), y, "#222", 1.5)
	rows = rows text(WIDTH - 8, y + 4, "end", colour, sprintf("%.3g\303\227", advantage($4)))
}

END {
	bottom = TOP + STEP * NR
	printf "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='13'>\n",
		WIDTH, bottom + 10
	print "<rect width='100%' height='100%' fill='#fff'/>"
	printf "%s", text(WIDTH / 2, 20, "middle", "#222", "Times as good as the peer. The thin line is the range of the repeats.")
	for (times = LEAST; times <= MOST; times *= 2)
		printf "%s%s", line(place(times), TOP, place(times), bottom, times == 1 ? "#888" : "#ddd", 1),
			text(place(times), TOP - 8, "middle", "#666", times)
	print rows "</svg>"
}
