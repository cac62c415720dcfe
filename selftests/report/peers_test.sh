#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Which stages are compared with each other, and which share a row of the text.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# cameras COUNT [NAME=VALUE...]: a dump of cameras as GStreamer has them, each with 50 frames at 25
# fps. A frame is 1 ms in the socket and 20 in the jitter buffer, which are the camera's own bin, and
# then 4 ms in a decoder and 2 in a sink. Each decoder has a name that says nothing.
#   apart=1    each camera has a pipeline     slow=N, silent=N  that camera's decoder takes 30 ms,
#   late=N     its jitter buffer takes 900 ms                   or it sends nothing
#   factory=F  that of the slow decoder
cameras() {
	local settings=("${@:2}")

	awk -v count="$1" "${settings[@]/#/-v}" 'BEGIN {
		split("udpsrc rtpjitterbuffer avdec_h264 fakesink", factories)
		split("PROCESS INPUT_QUEUE PROCESS PROCESS", processes)
		for (c = 1; c <= count; c++) {
			pipeline = apart ? "line" c : "nvr"
			for (s = 1; s <= 4; s++) {
				id[c, s] = stages++
				name = s == 3 ? sprintf("%c", 96 + c) "dec" : factories[s] c
				print "stage", pipeline, name, processes[s], s <= 2 ? 44 : 12
				print "describe", id[c, s], c == slow && s == 3 && factory ? factory : factories[s], s <= 2 ? "cam" c : ""
				if (s > 1)
					print "edge", id[c, s - 1], id[c, s]
			}
			if (apart || c == 1) {
				print "stage", pipeline, "- OVERALL 8"
				overall = stages++
			}
			id[c, 5] = overall
			print "0ms open", id[c, 1], "cam" c
		}
		for (k = 0; k < 50; k++) for (c = 1; c <= count; c++) if (c != silent) {
			split("1 " (c == late ? 900 : 20) " " (c == slow ? 30 : 4) " 2", times)
			at = start = k * 40 + 1
			for (s = 1; s <= 4; s++) {
				print at "ms begin", id[c, s], "cam" c, k | "sort -s -n"
				at += times[s]
				print at "ms end", id[c, s], "cam" c, k, (s == 2 ? 0 : times[s]) "ms 0", 100 * c + s | "sort -s -n"
			}
			print at "ms span", id[c, 5], "cam" c, k, at - start "ms" | "sort -s -n"
			if (k == 49)
				print at "ms close cam" c | "sort -s -n"
		}
		fflush()
	}' | make_dump
}

# expect_outliers JSON_LIST: of the trace on standard input.
expect_outliers() {
	stagetrace report - --format json >report.json
	expect_json report.json "[.pipeline_profiles[].outliers[] | [.stream_name, .module_name, .symptom]] == $1"
}

test_stages_of_one_factory_and_place_are_peers_whatever_their_names_and_pipelines() {
	cameras 4 slow=3 | expect_outliers '[["cam3", "cdec", "slow"]]'
	cameras 4 slow=3 apart=1 | expect_outliers '[["cam3", "cdec", "slow"]]'
}

test_a_stage_of_another_factory_is_no_peer() {
	cameras 4 slow=3 factory=avdec_h265 | expect_outliers '[]'
}

test_a_camera_that_sent_nothing_stands_out() {
	cameras 4 silent=2 | expect_outliers '[["cam2", "udpsrc2", "absent"]]'
	cameras 4 silent=2 apart=1 | expect_outliers '[["cam2", "udpsrc2", "absent"]]'
	expect_match report.json 'Delivers nothing; 50 frames are usual'
}

# models PIPELINE/MODULE/MILLISECONDS...: a library stage for each of as many cameras.
models() {
	printf '%s\n' "$@" | awk -F/ '
		!(($1, $2) in id) { id[$1, $2] = count++; print "stage", $1, $2, "PROCESS" }
		{ for (k = 1; k <= 50; k++) print k * 40 "ms span", id[$1, $2], "cam" NR, k, $3 "ms" }' | make_dump
}

test_names_that_differ_in_their_digits_are_no_peers() {
	models a/resnet18/2 a/resnet18/2 a/resnet18/2 a/resnet152/12 | expect_outliers '[]'
	models a/resnet18/2 a/resnet18/2 a/resnet18/2 a/resnet18/12 |
		expect_outliers '[["cam4", "resnet18", "slow"]]'
}

test_peers_in_a_streams_own_pipeline_come_first() {
	models a/detect/2{,,,} b/detect/12{,,} | expect_outliers '[]'
	models a/detect/2 b/detect/2 c/detect/12 | expect_outliers '[["cam3", "detect", "slow"]]'
}

test_a_bins_own_stages_are_one_row() {
	cameras 1 >run.stg
	stagetrace report run.stg >text
	expect_match text '^  \[cam1\] +50\* +0 +21.0 ms +- +- +- +25.0\* +- +-$'
	expect_no_match text 'udpsrc1|rtpjitterbuffer1'
	stagetrace report run.stg --all >text
	expect_match text '^  udpsrc1 +50\* +0 +1.00 ms'
	expect_no_match text 'folded'
}

test_a_bin_is_unfolded_if_a_stream_stands_out_in_it() {
	cameras 4 late=2 | stagetrace report - >text
	expect_match text ' 50\* +0 +900 ms'
	expect_match text '^  \[cam3\]'
}

test_a_bin_whose_stages_count_different_things_has_no_latency() {
	dump_of 'stage nvr depay PROCESS 40' 'stage nvr decode PROCESS 8' 'stage nvr sink PROCESS 8' \
		'describe 0 - auto' 'describe 1 - auto' 'edge 0 1' 'edge 1 2' '1ms span 0 door 1 1ms' \
		'2ms span 0 door 2 1ms' '3ms span 0 door 3 1ms' '5ms span 1 door 1 2ms' '6ms begin 1 door 3' |
		stagetrace report - >text
	expect_match text '^  \[auto\] +1 +0 +- '
	expect_match text '^  \[auto\] +1$'
}

test_sixteen_like_cameras_fit_fifty_lines() {
	local apart

	for apart in 0 1; do
		cameras 16 apart=$apart slow=7 >run.stg
		stagetrace report run.stg >text
		(($(wc -l <text) <= 50)) || fail "$(cat text)"
		expect_match text '^  adec \+14 +750 +0 +4.00 ms .* 25.0 +250 +10%'
		expect_match text '^. gdec +50 +0 +30.0 ms'
		expect_equal "$(stagetrace report run.stg --all | grep -c '^. .dec  ')" 16
	done
}

test_a_folded_row_has_the_mean_of_all_and_the_rest_of_the_worst() {
	cameras 16 slow=7 factory=avdec_h265 | stagetrace report - >text
	expect_match text '^  adec \+14 +750 '
	expect_match text '^. gdec +50 '
	awk 'BEGIN { for (c = 0; c < 30; c++) print "stage shop cam" c "_decode PROCESS"
		for (k = 1; k <= 10; k++) for (c = 0; c < 30; c++)
			print k * 100 "ms span", c, "cam" c, k, (c ? 10 : 25) "ms" }' | make_dump | stagetrace report - >text
	expect_match text '^  cam0_decode \+29 +300 +0 +10.5 ms +25.0 ms .* 10.0 +40.0 +27%'
}

test_a_repeated_filter_adds_to_the_first() {
	shop_dump 1 | stagetrace report - --module decode --module encode --format json >report.json
	expect_json report.json '[modules.module_name] == ["decode", "encode"]'
}

test_a_name_that_matches_nothing_lists_the_known_ones() {
	shop_dump 1 >run.stg
	stagetrace report run.stg --module decode,detcet --stream yard --stream 'd*' >text
	expect_match text "No module matches 'detcet'. The modules are decode, detect, encode, OVERALL"
	expect_match text "No stream matches 'yard'. The streams are door, till"
	expect_no_match text "matches '(decode|d\*)'"
}

tap_main "$@"
