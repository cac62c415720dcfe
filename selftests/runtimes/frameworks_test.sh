#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A model that is run inside a GStreamer element, or behind an appsink.
# shellcheck source=../tap.sh disable=SC2016
. "$(dirname "$0")/../tap.sh"
. "$HERE/runtimes.sh"

test_a_model_in_an_element_has_the_elements_frame_and_its_part_of_the_path() {
	[[ -x $BIN/player ]] || skip 'needs GStreamer'
	record "$BIN/player" element
	expect_json report.json '(stage("infer") | stream("door").completed == 6), .broken_links == 0,
		(one(.paths[]; "paths") | .timed == .completed, .timed >= 5, one(.parts[] | select(.module_name == "infer"); "parts").latency >= 10)'
}

test_a_model_behind_an_appsink_is_taken_out_of_the_programs_time() {
	[[ -x $BIN/player ]] || skip 'needs GStreamer'
	record "$BIN/player" appsink
	expect_json report.json '(stage("infer") | stream("door").completed == 6), .broken_links == 0,
		(stage("program") | .completed >= 5, .minimum_latency < 10)'
}

tap_main "$@"
