#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Every view opens with the findings.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# Ten frames a second, and the one that enters "detect" at 2.001 s stays there until 6.001 s.
hang_dump() {
	awk 'BEGIN {
		print "stage shop decode PROCESS 8\nstage shop detect PROCESS 8\nedge 0 1"
		for (at = 0; at < 10000; at += at == 2000 ? 4100 : 100) {
			print at "ms begin 0 door", at
			print at + 1 "ms end 0 door", at
			print at + 1 "ms begin 1 door", at
			print at + (at == 2000 ? 4001 : 6) "ms end 1 door", at
		}
		print "10 stop"
	}' | make_dump
}

test_json_gives_a_findings_place_and_its_times_from_the_start() {
	hang_dump >run.stg
	stagetrace report run.stg --format json >report.json
	expect_json report.json '.findings[0] | keys_unsorted ==
		["kind", "cause", "pipeline_name", "module_name", "stream_name", "from", "to", "chain", "text", "advice"]'
	expect_json report.json '.findings[0] | [.kind, .cause, .pipeline_name, .module_name] == ["stall", "hung", "shop", "detect"]'
	expect_json report.json '.findings[0] | (.from | between(1900; 2001)), .to == 6001'
	stagetrace report run.stg --from 1s --to 9s --format json >window.json
	expect_json window.json '.findings[0] | (.from | between(1900; 2001)), .to == 6001'
}

test_the_text_and_the_page_open_with_the_first_finding() {
	hang_dump >run.stg
	stagetrace report run.stg >text
	sed -n 4p text >opening
	expect_match opening '^Stall: detect \(hung\).*, from (1.9.|2.00) s to 6.00 s$'
	expect_match text '^  Advice: '
	stagetrace report run.stg --format html >page
	expect_match page '"findings":\[\{"headline":"Stall: detect \(hung\)'
}

test_a_filter_leaves_one_unknown_finding() {
	hang_dump | stagetrace report - --module detect --format json >report.json
	expect_json report.json '[.findings[] | [.kind, .cause, .module_name]] == [["unknown", null, null]]'
}

test_a_source_that_waits_for_the_outside_has_no_latency_and_no_footnote() {
	dump_of 'stage nvr door PROCESS 72' '1ms end 0 door 1 0 1' '2ms end 0 door 2 0 1' | stagetrace report - >text
	expect_match text '^  door \(unlinked\) +2 +0 +- +- '
	expect_no_match text 'under half of the row'
}

tap_main "$@"
