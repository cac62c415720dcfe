#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# release-VERSION/ holds recordings that this version made of real programs, each beside what its
# `report --streams --format csv` printed. Never make them again.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

OLD=$HERE/release-0.2.0

# cells CSV HEADINGS: a line for each figure of each row, of the columns that HEADINGS has.
cells() {
	awk -F, -v headings="$2" '
		NR == 1 { split($0, names); next }
		{
			for (i = 5; i <= NF; i++)
				if (index("," headings ",", "," names[i] ",") && names[i] != "bottleneck")
					print $1, $2, $3, $4, names[i], $i
		}' "$1" | sort
}

# expect_figures CSV TRACE [OPTION...]
expect_figures() {
	local headings

	headings=$(head -n 1 "$OLD/$1")
	stagetrace report "${@:2}" --streams --format csv >new.csv
	(($(wc -l <"$OLD/$1") > 3)) || fail "$1 has no rows"
	diff <(cells "$OLD/$1" "$headings") <(cells new.csv "$headings")
}

test_a_library_dump_gives_the_figures_that_it_gave() {
	expect_figures library.csv "$OLD/library.stg"
}

test_a_gstreamer_dump_gives_the_figures_that_it_gave() {
	expect_figures gstreamer.csv "$OLD/gstreamer.stg"
}

test_an_ffmpeg_dump_gives_the_figures_that_it_gave() {
	expect_figures ffmpeg.csv "$OLD/ffmpeg.stg"
}

test_slices_give_the_figures_that_they_gave() {
	expect_figures slices.csv "$OLD/slices"
}

test_a_window_gives_the_figures_that_it_gave() {
	expect_figures window.csv "$OLD/library.stg" --from 1200ms --to 1800ms
}

test_each_dump_is_whole_and_survives_an_export() {
	local name

	for name in library gstreamer ffmpeg; do
		stagetrace check "$OLD/$name.stg" >/dev/null
		stagetrace export "$OLD/$name.stg" -o "$name.json"
		expect_figures "$name.csv" "$name.json"
	done
}

test_dumps_with_waits_paths_and_stacks_give_what_they_gave() {
	local OLD=$HERE/release-0.3.0 name

	for name in cameras python stacks; do
		stagetrace check "$OLD/$name.stg" >/dev/null
		expect_figures "$name.csv" "$OLD/$name.stg"
		stagetrace report "$OLD/$name.stg" --format json >"$name.json"
	done
	expect_json cameras.json '.findings[0] | [.module_name, .cause, .stream_name] == ["detect_yard", "blocked", "yard"]'
	expect_json python.json '.findings[0].cause == "cpu" and .paths[0].timed == 120'
	stagetrace report "$OLD/stacks.stg" --format folded | diff - "$OLD/stacks.folded"
}

test_an_old_drop_has_no_cause() {
	stagetrace report "$OLD/gstreamer.stg" --format json >report.json
	expect_json report.json 'overall | .dropped > 0 and .losses == [{ cause: "unknown", frames: .dropped, packets: 0 }]'
}

tap_main "$@"
