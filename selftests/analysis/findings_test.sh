#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The findings that need no waits, and the order of them all, on made-up dumps.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

OWN=12 # the flags of a stage that reports its working time and its drops
LIVE='0 25000' NOT_LIVE='1 0'

# pipeline LIVENESS 'MODULE PROCESS'... <<<PROGRAM: a row of stages, the first of them the source.
# The awk PROGRAM gives the events of frame k of 150, which comes at t ms, 25 to a second.
pipeline() {
	local stage count=0 program

	program=$(cat)
	{
		for stage in "${@:2}"; do
			echo "stage shop $stage $OWN"
			((count++ == 0)) || echo "edge $((count - 2)) $((count - 1))"
		done
		awk -v liveness="$1" '
			function at(ms) { return sprintf("%dus", ms * 1000) }
			function visit(stage, from, to, work, stream) {
				print at(from), "begin", stage, stream ? stream : "door", k
				print at(to), "end", stage, stream ? stream : "door", k, at(work)
				return to
			}
			BEGIN {
				print at(1), "fact", 0, liveness
				for (k = 0; k < 150; k++) { t = 10 + 40 * k; '"$program"' }
			}' | sort -sn
	} >script
	echo "$(tail -n 1 script | cut -d ' ' -f 1) stop" >>script
	"$BUILD/selftests/store/make_dump" <script >run.stg
	stagetrace report run.stg --format json >report.json
}

# expect_findings 'KIND CAUSE MODULE'...
expect_findings() {
	expect_equal "$(jq -r '.findings[] | "\(.kind) \(.cause) \(.module_name)"' report.json)" "$(printf '%s\n' "$@")"
}

test_a_pipeline_that_keeps_up_is_healthy_and_gives_its_headroom() {
	pipeline "$LIVE" 'cam PROCESS' 'detect PROCESS' <<<'visit(1, visit(0, t, t + 1, 1), t + 11, 10)'
	expect_findings 'healthy null detect'
	expect_json report.json '.findings[0].text | test("25%.* 4 times")'
}

test_a_file_with_no_limit_in_sight_is_not_called_healthy() {
	pipeline "$NOT_LIVE" 'file PROCESS' 'detect PROCESS' <<<'visit(1, visit(0, t, t + 1, 1), t + 11, 10)'
	expect_findings 'unknown null null'
}

test_a_file_that_a_sink_holds_to_the_clock_is_paced() {
	pipeline "$NOT_LIVE" 'file PROCESS' 'view PROCESS' <<<'visit(1, visit(0, t, t + 1, 1), t + 39, 1)'
	expect_findings 'paced clock view'
}

test_frames_that_a_lost_packet_costs_are_found_where_it_was_lost() {
	pipeline "$LIVE" 'cam PROCESS' 'decode PROCESS' <<<'
		visit(0, t, t + 1, 1)
		if (k >= 50 && k < 100 && k % 5 == 0) print at(t), "packets 0 door 2 socket"
		if (k >= 50 && k < 100 && k % 5 < 3) print at(t + 2), "drop 1 door", k, "socket"
		else visit(1, t + 1, t + 3, 2)'
	expect_findings 'drops overflow cam'
	expect_json report.json '.findings[0] | (.text | test("20 packets.*30 frames, 20%")),
		(.from | between(2000; 2020)), (.to | between(3850; 3950))'
}

test_one_dropped_frame_in_150_is_mentioned_and_is_no_fault() {
	pipeline "$LIVE" 'cam PROCESS' 'view PROCESS' <<<'
		visit(0, t, t + 1, 1); if (k == 9) print at(t + 2), "drop 1 door", k, "late"; else visit(1, t + 1, t + 3, 2)'
	expect_findings 'healthy null view'
	expect_json report.json '.findings[0].text | test("1 frame was dropped")'
}

test_a_frame_that_is_skipped_on_purpose_now_and_then_is_no_fault() {
	pipeline "$LIVE" 'cam PROCESS' 'mix PROCESS' <<<'
		visit(0, t, t + 1, 1); if (k % 25 == 9) print at(t + 2), "drop 1 door", k, "rate"; else visit(1, t + 1, t + 3, 2)'
	expect_findings 'healthy null mix'
}

# mixer EVERY: two cameras at the mixer's own rate. It skips one frame in so many of the second.
mixer() {
	pipeline "$LIVE" 'cam PROCESS' 'mix PROCESS' 'view PROCESS' <<<'
		visit(1, visit(0, t, t + 1, 1), t + 3, 1)
		visit(0, t, t + 1, 1, "till")
		if (k % '"$1"' == 1) print at(t + 2), "drop 1 till", k, "rate"; else visit(1, t + 1, t + 3, 1, "till")
		visit(2, t + 3, t + 4, 1, "mix")'
}

test_a_mixer_that_keeps_its_inputs_rate_skips_frames_for_jitter_or_for_being_late() {
	mixer 10
	expect_json report.json '[.findings[].kind] == ["healthy"]'
	mixer 2
	expect_findings 'drops late mix'
}

test_drops_on_purpose_rank_behind_a_fault_that_costs_less() {
	pipeline "$LIVE" 'cam PROCESS' 'rate PROCESS' 'view PROCESS' <<<'
		visit(0, t, t + 1, 1)
		if (k % 2) { print at(t + 2), "drop 1 door", k, "rate"; continue }
		visit(1, t + 1, t + 2, 1)
		if (k % 20 == 10) print at(t + 3), "drop 2 door", k, "late"; else visit(2, t + 2, t + 3, 1)'
	expect_findings 'drops late view' 'drops rate rate'
}

test_a_bottleneck_explains_the_drops_and_the_wait_in_front_of_it() {
	pipeline "$LIVE" 'cam PROCESS' 'q INPUT_QUEUE' 'detect PROCESS' <<<'
		visit(0, t, t + 1, 1)
		if (k % 2) { print at(t + 2), "drop 1 door", k, "overflow"; continue }
		visit(2, visit(1, t + 1, t + 400, 0), t + 480, 80)'
	expect_findings 'bottleneck unknown detect'
}

test_a_queue_that_stays_full_with_no_bottleneck_is_a_backlog() {
	pipeline "$LIVE" 'cam PROCESS' 'q INPUT_QUEUE' 'detect PROCESS' <<<'
		visit(2, visit(1, visit(0, t, t + 1, 1), t + 400, 0), t + 405, 5)'
	expect_findings 'latency backlog q'
}

test_a_stage_that_is_set_to_hold_frames_is_buffering() {
	pipeline "$LIVE" 'cam PROCESS' 'jitter PROCESS' 'view PROCESS' <<<'
		if (!k) print at(t), "fact 1 10 500000000"
		visit(2, visit(1, visit(0, t, t + 1, 1), t + 500, 0), t + 505, 5)'
	expect_findings 'latency buffering jitter'
	expect_json report.json '.findings[0].text | test("latency property asks \\(500 ms\\)")'
}

test_a_stage_with_many_frames_inside_looks_ahead() {
	pipeline "$LIVE" 'cam PROCESS' 'enc PROCESS' 'send PROCESS' <<<'
		visit(2, visit(1, visit(0, t, t + 1, 1), t + 801, 5), t + 802, 1)'
	expect_findings 'latency lookahead enc'
	expect_json report.json '.findings[0].text | test("about 20 inside")'
}

test_a_decoder_that_each_camera_has_to_itself_waits_for_no_partner() {
	local flags

	for flags in "$OWN partner" "$((OWN | 1 << 20)) lookahead"; do
		{
			printf 'stage shop %s PROCESS %s\n' cam1 $OWN cam2 $OWN dec "${flags% *}" view $OWN
			printf 'edge %s\n' '0 2' '1 2' '2 3'
			awk 'function visit(stage, from, to) {
				print from "ms begin", stage, "cam" cam, k
				print to "ms end", stage, "cam" cam, k, "1ms"
			}
			BEGIN {
				for (cam = 0; cam < 2; cam++) for (k = 0; k < 150; k++) {
					t = 10 + 40 * k + 5 * cam
					visit(cam, t, t + 1); visit(2, t + 1, t + 501); visit(3, t + 501, t + 502)
				}
			}' | sort -sn
		} | "$BUILD/selftests/store/make_dump" >run.stg
		stagetrace report run.stg --format json >report.json
		expect_findings "latency ${flags#* } dec"
	done
}

test_a_queue_in_front_of_a_sink_that_waits_for_the_clock_is_the_sinks_doing() {
	pipeline "$LIVE" 'cam PROCESS' 'q INPUT_QUEUE' 'view PROCESS' <<<'
		visit(2, visit(1, visit(0, t, t + 1, 1), t + 400, 0), t + 439, 1)'
	expect_findings 'latency clock view'
}

test_the_waits_in_all_queues_before_such_a_sink_add_up() {
	pipeline "$LIVE" 'cam PROCESS' 'q1 INPUT_QUEUE' 'q2 INPUT_QUEUE' 'q3 INPUT_QUEUE' 'view PROCESS' <<<'
		visit(4, visit(3, visit(2, visit(1, visit(0, t, t + 1, 1), t + 300, 0), t + 600, 0), t + 900, 0), t + 939, 1)'
	expect_findings 'latency clock view'
}

test_a_long_way_with_no_one_place_to_blame_is_mentioned() {
	pipeline "$LIVE" 'cam PROCESS' 'a PROCESS' 'b PROCESS' 'c PROCESS' <<<'
		visit(3, visit(2, visit(1, visit(0, t, t + 1, 1), t + 301, 1), t + 651, 1), t + 951, 1)'
	expect_json report.json '.findings[0] | .kind == "healthy" and (.text | test("951 ms from cam to c.*350 ms in b"))'
}

test_a_queue_in_which_its_bin_gathers_frames_is_buffering() {
	pipeline "$LIVE" 'cam PROCESS' 'q INPUT_QUEUE' 'mux PROCESS' <<<'
		if (!k) print at(t), "fact 1 20 0"
		out = 10 + 40 * (k - k % 30 + 30) + k % 30 / 10
		visit(2, visit(1, visit(0, t, t + 1, 1), out, 0), out + 0.05, 0.05)'
	expect_findings 'latency buffering q'
}

test_a_few_frames_that_are_lost_in_one_moment_rank_behind_a_lasting_delay() {
	pipeline "$LIVE" 'cam PROCESS' 'jitter PROCESS' 'view PROCESS' <<<'
		if (!k) print at(t), "fact 1 10 500000000"
		visit(1, visit(0, t, t + 1, 1), t + 500, 0)
		if (k < 9) print at(t + 501), "drop 2 door", k, "late"; else visit(2, t + 500, t + 505, 5)'
	expect_findings 'latency buffering jitter' 'drops late view'
}

test_a_source_whose_only_way_ends_at_an_unlinked_output_loses_its_frames() {
	pipeline "$LIVE" 'cam PROCESS' 'demux PROCESS' <<<'
		if (!k) print at(t + 3), "fact 1 21 0"
		visit(1, visit(0, t, t + 1, 1), t + 2, 1)'
	expect_findings 'drops program demux'
}

# batches 'MS MS MS MS': four cameras at 10 fps come so long after each tick, and are detected together.
batches() {
	{
		printf 'stage shop detect %s 8\n' INPUT_QUEUE PROCESS
		echo edge 0 1
		awk -v offsets="$1" 'BEGIN {
			split(offsets, offset)
			for (k = 0; k < 50; k++)
				for (camera = 1; camera <= 4; camera++) {
					print 100 * k + 10 + offset[4] "ms span 0 cam" camera, k, offset[4] - offset[camera] + 1 "ms"
					print 100 * k + 30 + offset[4] "ms span 1 cam" camera, k, "20ms"
				}
		}' | sort -sn
		echo 5100ms stop
	} | "$BUILD/selftests/store/make_dump" >run.stg
	stagetrace report run.stg --format json >report.json
}

test_the_one_camera_that_is_late_for_each_batch_holds_the_others_up() {
	batches '0 2 1 60'
	expect_findings 'stream holds_up detect'
	expect_json report.json '.findings[0].stream_name == "cam4"'
	batches '0 15 30 85'
	expect_json report.json '[.findings[].kind] == ["healthy"]'
}

# four_cameras RATE: the last gives 5 frames a second and declares RATE, and the others give 25.
four_cameras() {
	local camera

	{
		for camera in 0 1 2 3; do
			echo "stage shop cam$camera PROCESS $OWN"
			echo "describe $camera v4l2src"
		done
		awk -v rate="$1" 'BEGIN {
			for (camera = 0; camera < 4; camera++) {
				print "1ms fact", camera, 0, (camera < 3 ? 25 : rate) * 1000
				for (k = 0; k < 150; k += camera < 3 ? 1 : 5)
					print 10 + 40 * k "ms span", camera, "cam" camera, k, "1ms"
			}
		}' | sort -sn
		echo 6s stop
	} | "$BUILD/selftests/store/make_dump" >run.stg
	stagetrace report run.stg --format json >report.json
}

test_a_camera_that_keeps_to_the_low_rate_that_it_declares_is_no_fault() {
	four_cameras 5
	expect_json report.json '[.findings[].kind] == ["healthy"]'
	four_cameras 25
	expect_findings 'stream sparse cam3'
}

test_a_delay_that_grows_at_such_a_sink_is_the_sources_drift() {
	pipeline "$LIVE" 'cam PROCESS' 'q INPUT_QUEUE' 'view PROCESS' <<<'
		visit(2, visit(1, visit(0, t, t + 1, 1), 11 + 48 * k, 0), 58 + 48 * k, 1)'
	expect_findings 'latency drift cam'
	expect_json report.json '.findings[0].text | test("grows by 200 ms each second")'
}

test_copies_explain_the_bottleneck_that_they_make() {
	pipeline "$LIVE" 'cam PROCESS' 'rate PROCESS' 'draw PROCESS' <<<'
		if (k % 5) print at(t + 1), "end 1 door", k, 0, 64; else visit(1, visit(0, t - 1, t, 1), t + 1, 1)
		visit(2, t + 1, t + 41, 40)'
	expect_findings 'waste repeats rate'
	expect_json report.json 'bottleneck == null'
}

test_a_file_that_is_decoded_only_to_be_discarded_is_waste() {
	pipeline "$NOT_LIVE" 'decode PROCESS' 'trim PROCESS' <<<'
		visit(0, t, t + 39, 39); if (k < 140) print at(t + 39), "drop 1 door", k, "program"; else visit(1, t + 39, t + 40, 1)'
	expect_findings 'waste discarded trim'
}

test_the_stream_that_takes_most_of_a_bottleneck_comes_before_it() {
	pipeline "$LIVE" 'cam PROCESS' 'classify PROCESS' <<<'
		for (s = 0; s < 4; s++) visit(1, visit(0, t + 3 * s, t + 3 * s, 0, "cam" s), s < 3 ? t + 3 * s + 3 : t + 40, s < 3 ? 3 : 31, "cam" s)'
	expect_findings 'stream hogs classify' 'bottleneck unknown classify'
	expect_json report.json '.findings[0].stream_name == "cam3"'
}

tap_main "$@"
