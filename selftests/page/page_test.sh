#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The HTML report: its data, and what Chromium and Firefox draw of it. checks.js has the assertions on that.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=pages.sh
. "$HERE/pages.sh"

data_of() {
	sed -n '/^<script type="application\/json"/{n;p}' "$1"
}

# check_in BROWSER COMMAND. The script is the same in every build, so the sanitized run leaves these out.
check_in() {
	command -v "$2" >/dev/null || skip "$2 is not installed"
	make_pages
	NODE_PATH=/usr/share/nodejs timeout 900 node "$HERE/run_checks.js" "$1" "${CHECK:-}"
}

if [[ -z ${SANITIZED:-} ]]; then
	test_chromium_draws_what_happened() {
		check_in chromium chromium
	}

	test_firefox_draws_what_happened() {
		check_in firefox firefox-esr
	}
fi

test_a_page_is_one_file_whose_names_cannot_end_its_script() {
	local page

	make_pages
	for page in *.html; do
		data_of "$page" >data.json
		expect_json data.json '.findings | length > 0'
		expect_no_match data.json '<'
	done
	expect_no_match hang.html '(src|href)="|url\(|@import|^import |fetch\('
	expect_match odd.html '^<title>&#60;u>&#38;amp;\.stg on &#60;b>, '
}

# Only the latest 65,536 visits are kept in the first pass, and this has 84,000.
test_the_frames_around_an_early_finding_are_read_again_from_a_file() {
	cameras_script 25 30 | DUMP_REACH=1 make_dump >run.stg
	stagetrace report run.stg --format html >whole.html
	stagetrace report run.stg --to 10s --format html >short.html
	stagetrace report - --format html < <(cat run.stg) >piped.html
	data_of whole.html >whole.json
	expect_json whole.json '(.findings[0].headline | test("^Stall")) and (.excerpts[0] | .missing == 0 and .to > 3e9)'
	# The short window keeps them all, and needs no second pass.
	expect_equal "$(jq -c '.excerpts[0]' whole.json)" "$(data_of short.html | jq -c '.excerpts[0]')"
	expect_json whole.json '.excerpts[0].names[0] == ["cam3", "frame #1"]'
	data_of piped.html >piped.json
	expect_json piped.json '.excerpts[0].missing == 1 and .title == "./shop"'
}

test_an_hour_or_thousands_of_stages_stay_under_2_mb() {
	awk 'BEGIN { for (i = 0; i < 246; i++) name = name "<"
		for (stage = 0; stage < 3000; stage++) printf "stage shop %s%04d PROCESS\n", stage % 8 ? "" : name, stage
		for (i = 0; i < 12000; i++) {
			frame = sprintf("%d %0200d %d", i % 2 ? i % 60 : i / 2 % 3000, i % 301, i / 4)
			printf "%dms sample %s 1ms main;%s%d\n", i * 300 + 98, frame, name, i % 5000
			printf "%dms span %s %dus\n", i * 300 + 99, frame, i
		} }' | make_dump | stagetrace report - --format html --slowest 1000 -o page.html
	(($(wc -c <page.html) < 2000000)) || fail "$(wc -c <page.html) bytes"
	data_of page.html >data.json
	expect_json data.json '.omitted_stages > 0 and .omitted_stages + (.stages | length) == 3000'
}

tap_main "$@"
