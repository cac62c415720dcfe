#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# version1.stg is what version 1 of the format made of version1.script. Never make it again.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=dumps.sh
. "$HERE/dumps.sh"

test_a_dump_of_version_1_gives_the_figures_in_its_script() {
	stagetrace report "$HERE/version1.stg" --format json >report.json
	expect_json report.json '.duration == 2500 and .lost_events == 7 and .recording.finished'
	expect_json report.json '.recording | .host == "board7" and .started == "2023-11-14T22:13:20Z"'
	expect_json report.json 'stage("decode") | .completed == 40 and .latency == 4 and .unknown == 1'
	expect_json report.json 'stage("decode").capacity_fps == 40 / (40 * 0.003 + 0.040)'
	expect_json report.json 'stage("detect"; "INPUT_QUEUE") | .dropped == 5 and .latency == 2'
	expect_json report.json 'stage("detect"; "PROCESS") | stream("door").latency == 10'
	expect_json report.json 'stage("detect"; "PROCESS") | stream("till").latency == 20'
	expect_json report.json 'overall | .completed == 36 and .dropped == 4 and .latency == 30'
	expect_json report.json 'stage("model").latency == 200'
}

test_a_dump_of_version_1_reads_like_a_new_one() {
	make_dump <"$HERE/version1.script" >new.stg
	cmp <(stagetrace export "$HERE/version1.stg") <(stagetrace export new.stg)
}

tap_main "$@"
