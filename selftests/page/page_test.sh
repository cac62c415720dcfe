#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The HTML report, in headless Chromium.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"
# shellcheck source=../report/cameras.sh
. "$ROOT/selftests/report/cameras.sh"

# inspect PAGE SCRIPT: the value of a JavaScript expression, once the page has drawn itself, as JSON
# in the file seen.json. Any error on the page, or anything that it tries to load, is a failure.
inspect() {
	local flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync
		--disable-background-networking --disable-component-update --user-data-dir="$PWD/profile")

	command -v chromium >/dev/null || skip 'Chromium is not installed'
	((EUID)) || flags+=(--no-sandbox)
	{
		sed '/^<main>/i <script>const faults = []; onerror = fault => faults.push(fault);\
			document.onsecuritypolicyviolation = () => faults.push("load");</script>' "$1"
		echo "<script>const all = selector => [...document.querySelectorAll(selector)];
			const texts = selector => all(selector).map(each => each.textContent);
			const seen = JSON.stringify({ seen: ($2), faults,
				broken: all('svg *').filter(each => /NaN|Infinity/.test(each.outerHTML)).length });
			document.documentElement.textContent = 'SEEN' + btoa(unescape(encodeURIComponent(seen)));
			</script>"
	} >probe.html
	timeout 120 chromium "${flags[@]}" --dump-dom "file://$PWD/probe.html" 2>chromium.log |
		grep -o 'SEEN[A-Za-z0-9+/=]*' | cut -c5- | base64 -d >whole.json
	expect_json whole.json '.faults == [] and .broken == 0'
	jq .seen whole.json >seen.json
}

test_the_page_shows_each_path_in_its_parts_and_which_edges_are_inferred() {
	dump_of 'stage shop read PROCESS' 'stage shop <b>detect PROCESS' 'stage shop show PROCESS' 'edge 0 1' \
		'2ms span 0 door 1 2ms' '10ms span 1 door 1 5ms' '11ms span 2 door 1 1ms' |
		stagetrace report - --format html -o page.html
	inspect page.html "{ title: texts('.paths summary'), rows: texts('.paths tr'), bars: all('.paths .path div').length,
		edges: all('.edge').map(each => each.classList.contains('inferred')) }"
	expect_json seen.json '.title == ["11 msdoor: read → show"] and .bars == 4 and (.edges | sort) == [false, true]'
	expect_json seen.json '.rows == ["read2 ms18%", "Before <b>detect3 ms27%", "<b>detect5 ms45%", "show1 ms9%"]'
}

test_the_page_shows_the_flow_the_figures_and_the_charts() {
	awk 'BEGIN { print "stage shop read PROCESS\nstage shop detect PROCESS\nstage shop - OVERALL"
		print "stage thermal soc millidegC 128"
		for (i = 0; i < 300; i++) {
			took = i % 3 ? 10 : 30
			frame = "cam" i % 3 " " i
			print ++now "ms span 0", frame, "1ms 0 7"
			print (now += took) "ms span 1", frame, took "ms 0 7"
			print now "ms span 2", frame, took + 1 "ms\n" now "ms gauge 3", 40000 + 100 * i
		} }' | make_dump | stagetrace report - --format html -o page.html
	expect_no_match page.html '(src|href)=|url\(|@import|fetch\('
	inspect page.html "{ nodes: texts('.node .title'), marked: texts('.node.bottleneck .title'),
		edges: all('.edge').length, row: texts('.stages tr.bottleneck td').slice(0, 3),
		down: (all('.stages thead th')[3].click(), texts('.stages tbody th')),
		up: (all('.stages thead th')[3].click(), texts('.stages tbody th')),
		lines: all('.timeline .line').length,
		fewer: (all('.legend button')[0].click(), all('.timeline .line').length),
		bins: texts('.distributions figure:nth-child(2) .bin').map(each => parseInt(each)).filter(Boolean),
		heat: all('.heat tbody td:nth-child(4)').map(cell => cell.textContent + ' ' + cell.style.background),
		columns: texts('.heat thead th'),
		slowest: texts('.slowest summary strong'), gauges: texts('.gauges figcaption') }"
	expect_json seen.json '.nodes == ["read", "detect"] and .marked == ["detect"] and .edges == 1'
	expect_json seen.json '.row == ["300", "0", "16.7 ms"] and .bins == [200, 100]'
	expect_json seen.json '.down == ["OVERALL", "detect", "read"] and .up == (.down | reverse)'
	expect_json seen.json '.lines == 12 and .fewer == 8 and .gauges == ["thermal: soc (°C)"]'
	expect_json seen.json '(.heat[0] | test("^30 ms.*0.7")) and (.heat[1] | test("^10 ms.*0.06"))'
	expect_json seen.json '.columns == ["Stream", "OVERALL", "read", "detect"]'
	expect_json seen.json '.slowest | length == 10 and unique == ["31 ms"]'
}

test_a_stream_that_stands_out_is_named_and_a_lone_streams_stage_is_not_shaded() {
	slow_camera_dump | stagetrace report - --format html -o page.html
	inspect page.html "{ columns: texts('.heat thead th'), findings: texts('.verdict strong') }"
	expect_json seen.json '.columns == ["Stream", "decode"] and (.findings[0] | test("^Stream: decode \\(slow\\), stream cam3"))'
}

test_names_stay_text_and_thin_data_draws_cleanly() {
	DUMP_HOST='<b>' dump_of 'stage <!--<script> </script><img%20src=x> PROCESS' 'stage p %1b[2J PROCESS' \
		'stage p idle PROCESS' '2ms span 0 __proto__ 0 1ms' '3ms span 1 <i> 0 0' '4ms gap 5ms 3' >odd.stg
	echo '[{"ph":"X","name":"<u>","ts":0,"dur":1}]' >odd.json
	stagetrace report odd.stg odd.json --format html -o page.html 2>err
	inspect page.html "{ tags: all('main :is(img, b, i, u, script)').length,
		rows: texts('.stages tbody th'), warnings: texts('.warning') }"
	expect_json seen.json '.tags == 0 and (.warnings | any(test("3 events were lost")))'
	expect_json seen.json '.rows | sort == ["0/<u>", "</script><img src=x>", "\\u001b[2J", "idle"]'
}

test_an_hour_or_thousands_of_stages_stay_under_2_mb() {
	awk 'BEGIN { for (stage = 0; stage < 3000; stage++) printf "stage shop %0250d PROCESS\n", stage
		for (i = 0; i < 36000; i++)
			printf "%dms span %d %0200d 0 %dus\n", i * 100 + 99, i % 2 ? i % 60 : i / 2 % 3000, i % 301, i
	}' | make_dump | stagetrace report - --format html --slowest 1000 -o page.html
	(($(wc -c <page.html) < 2000000)) || fail "$(wc -c <page.html) bytes"
	expect_match page.html '"omitted":[1-9]'
}

tap_main "$@"
