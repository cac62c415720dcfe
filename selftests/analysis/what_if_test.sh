#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# report --what-if as it is typed and read. what_if_test.c has the predictions themselves.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

OWN=12 # the flags of a stage that reports its working time and its drops
ASYNC=16 # and of one that has threads of its own
LIVE=0 NOT_LIVE=1 DROPS_OLDEST=14 SYNCS=15 MIXES=24 RESAMPLES=25

HELPERS='
	function at(ms) { return sprintf("%dus", ms * 1000) }
	function fact(stage, which, value) { if (!k) printf "%s fact %d %d %d\n", at(1), stage, which, value }
	function visit(stage, from, to, work, thread) {
		printf "%s begin %d %s %.0f 0 0 %d\n", at(from), stage, stream, k * 4e7, thread
		printf "%s end %d %s %.0f %s 0 %d\n", at(to), stage, stream, k * 4e7, at(work), thread
		return to
	}'

dump_script() {
	echo "$(tail -n 1 script | cut -d ' ' -f 1) stop" >>script
	"$BUILD/selftests/store/make_dump" <script >run.stg
}

# dump 'MODULE PROCESS'... <<<PROGRAM: a row of stages. The awk PROGRAM gives the events of frame k of
# 100, whose key is a timestamp at 25 frames a second. Times are in ms.
dump() {
	local stage count=0 program

	program=$(cat)
	{
		for stage; do
			echo "stage shop $stage $OWN"
			((count++ == 0)) || echo "edge $((count - 2)) $((count - 1))"
		done
		awk "$HELPERS"'BEGIN { stream = "door"; for (k = 0; k < 100; k++) { '"$program"' } }' | sort -sn
	} >script
	dump_script
}

# One thread reads a file in 2 ms, detects in 60 and tracks in 18.
dump_file() {
	dump 'file PROCESS' 'detect PROCESS' 'track PROCESS' <<<"fact(0, $NOT_LIVE, 25000); ${1:-}
		t = 10 + 80 * k; visit(2, visit(1, visit(0, t, t + 2, 2, 1), t + 62, 60, 1), t + 80, 18, 1)"
}

# expect_prediction FILTER OPTION...
expect_prediction() {
	stagetrace report run.stg --format json "${@:2}" >report.json
	expect_json report.json "def near(\$truth): (. / \$truth - 1 | fabs) < 0.02; .what_if | $1"
}

test_the_json_has_the_rate_the_latency_the_drops_and_the_next_bottleneck() {
	dump_file
	expect_prediction '(.fps | near(1000 / 50)) and (.latency | near(50)) and .dropped_share == 0 and .bottleneck == "detect"' \
		--what-if detect=2x
	expect_prediction '(.fps | near(1000 / 19)) and .bottleneck == "track" and (.recorded.fps | near(12.5))' \
		--what-if detect=8ms --what-if track=2x
	stagetrace report run.stg --format json >report.json
	expect_json report.json 'has("what_if") | not'
}

test_the_text_sets_the_prediction_beside_the_recording() {
	dump_file
	stagetrace report run.stg --what-if detect=5ms >out
	expect_match out '^What if detect took 5.00 ms$'
	expect_match out '^  Recorded +12.5 +80.0 ms +0.0%$'
	expect_match out '^  Predicted +40.0 +25.0 ms +0.0%$'
	expect_match out '^  Then the limit is track.$'
}

test_a_bottleneck_says_what_fixing_it_can_gain_without_being_asked() {
	dump_file
	stagetrace report run.stg --format json >report.json
	expect_json report.json '.findings[0] | .module_name == "detect" and (.gain.fps | round) == 50 and
		.gain.bottleneck == "track" and (.text | test("at most 50.0 frames a second, and then the limit is track"))'
}

test_a_sink_that_was_always_late_holds_a_faster_pipeline_to_the_clock() {
	dump_file "fact(2, $SYNCS, 0)"
	expect_prediction '(.fps | near(25)) and .bottleneck == null and (.limit | test("clock"))' --what-if detect=1ms
}

test_frames_that_would_be_too_late_for_a_video_sink_get_no_prediction() {
	local program="fact(0, $LIVE, 25000); t = 10 + 40 * k; visit(2, visit(1, visit(0, t, t + 1, 1, 1), t + 11, 10, 1), t + 12, 1, 1)"

	dump 'cam PROCESS' 'detect PROCESS' 'screen PROCESS' <<<"fact(2, $SYNCS, 1); $program"
	expect_prediction '.fps | near(25)' --what-if detect=20ms
	expect_prediction '.fps == null and (.refusal | test("too late for screen"))' --what-if detect=98ms
	dump 'cam PROCESS' 'detect PROCESS' 'screen PROCESS' <<<"fact(2, $SYNCS, 0); $program"
	expect_prediction '.fps | near(10)' --what-if detect=98ms
}

test_a_stage_that_is_now_and_then_very_slow_is_replayed() {
	dump 'cam PROCESS' 'detect PROCESS' <<<"fact(0, $LIVE, 25000); cost = k % 40 == 20 ? 900 : 8
		t = visit(0, 10 + 40 * k, 11 + 40 * k, 1, 1); if (t < free) t = free; free = visit(1, t, t + cost, cost, 2)"
	expect_prediction '(.fps | near(25)) and (.latency | near(4))' --what-if detect=3ms
	expect_json report.json 'any(.findings[]; .kind == "stall")'
}

# The first 25 frames wait for "detect" to start, and then come out at once.
test_a_burst_after_a_slow_start_does_not_prevent_a_prediction() {
	dump 'cam PROCESS' 'detect PROCESS' <<<"fact(0, $LIVE, 25000)
		t = visit(0, 10 + 40 * k, 11 + 40 * k, 1, 1); if (t < 1000 + k) t = 1000 + k; visit(1, t, t + 1, 1, 2)"
	expect_prediction '(.fps | near(25)) and .recorded.fps > 30 and (.remarks | test("slow start"))' --what-if detect=2x
}

# A muxer's header goes through "send" before each frame, so 10 ms of latency are 20 ms of work.
test_a_time_is_taken_for_each_buffer_that_a_frame_comes_in() {
	dump 'cam PROCESS' 'send PROCESS' <<<"fact(0, $LIVE, 25000)
		t = 10 + 40 * k; visit(1, visit(0, t, t + 2, 2, 1), t + 12, 20, 1)"
	expect_prediction '.fps | near(1000 / (2 + 2 * 49))' --what-if send=49ms
}

test_a_camera_that_was_held_up_throughout_gives_what_it_declares() {
	dump_file "fact(0, $LIVE, 25000)"
	expect_prediction '(.fps | near(25)) and .bottleneck == null' --what-if detect=1ms
}

test_a_camera_that_never_showed_its_rate_gets_no_prediction() {
	dump_file "fact(0, $LIVE, 0)"
	expect_prediction '.fps == null and .bottleneck == null and (.refusal | test("file is live and was held up"))' \
		--what-if detect=2x
	stagetrace report run.stg --what-if detect=2x >out
	expect_match out '^  No prediction\. file is live'
}

# Once it is full, a frame waits while two or three newer ones come in, and then takes its 100 ms.
test_a_queue_that_never_filled_has_the_limit_that_it_declares() {
	dump 'cam PROCESS' 'queue INPUT_QUEUE' 'detect PROCESS' <<<"fact(0, $LIVE, 25000); fact(1, $DROPS_OLDEST, 3)
		t = 10 + 40 * k; visit(2, visit(1, visit(0, t, t + 1, 1, 1), t + 1.1, 0, 1), t + 11.1, 10, 2)"
	expect_prediction '(.fps | near(10)) and (.dropped_share - 0.58 | fabs) < 0.03 and .latency > 180 and .latency < 221
		and .remarks == null' --what-if detect=100ms
}

# dump_cameras EDGE... <<<PROGRAM: cameras a and b each have a thread, which then runs "detect" for a and
# "track" for b. Frame k starts at t and leaves those at t + 6. The awk PROGRAM may take it further.
dump_cameras() {
	local program

	program=$(cat)
	{
		printf "stage shop %s PROCESS $OWN\n" a b detect track
		printf 'stage shop mix PROCESS %d\nstage shop out PROCESS %d\n' $((OWN + ASYNC)) "$OWN"
		printf 'edge %s\n' '0 2' '1 3' "$@"
		awk "$HELPERS"'BEGIN { for (k = 0; k < 100; k++) { t = 10 + 40 * k
			for (c = 0; c < 2; c++) {
				stream = c ? "b" : "a"; fact(c, '"$LIVE"', 25000)
				visit(2 + c, visit(c, t, t + 1, 1, 1 + c), t + 6, 5, 1 + c)
			}
			'"$program"' } }' | sort -sn
	} >script
	dump_script
}

# The recording happens to end with every frame through. The slow camera must not prolong the replay.
test_one_slow_camera_leaves_the_other_its_rate() {
	dump_cameras <<<''
	expect_prediction '(.fps / (25 + 10) - 1 | fabs) < 0.04 and .bottleneck == "track"' --what-if track=99ms
}

test_a_live_mixer_goes_on_without_a_slow_input() {
	local program='for (c = 0; c < 2; c++) {
			stream = c ? "b" : "a"; visit(4, t + 6, t + 7, 0.1, 1 + c)
			printf "%s link %s %.0f mixed %.0f\n", at(t + 7), stream, k * 4e7, k * 4e7
		}
		stream = "mixed"; visit(5, t + 7, t + 8, 1, 3)'

	dump_cameras '2 4' '3 4' '4 5' <<<"fact(4, $MIXES, 2e8); $program"
	expect_prediction '(.fps / (25 + 10) - 1 | fabs) < 0.06 and .bottleneck == "track"' --what-if track=99ms
	# Any other stage that joins frames waits for them all.
	dump_cameras '2 4' '3 4' '4 5' <<<"$program"
	expect_prediction '.fps | near(10 + 10)' --what-if track=99ms
}

# The thread of "file" hands each frame to another, and goes on only when it is back or through.
test_a_loop_that_waits_for_its_worker_gains_nothing_from_more_of_those() {
	local thread

	for thread in 1 2; do
		dump 'file PROCESS' 'detect PROCESS' 'track PROCESS' <<<"t = 10 + 106 * k
			visit(2, visit(1, visit(0, t, t + 2, 2, 1), t + 102, 100, 2), t + 106, 4, $thread)"
		expect_prediction '(.fps | near(1000 / 16)) and (.latency | near(16))' --what-if detect=10x
		expect_prediction '(.fps | near(1000 / 106)) and (.remarks | test("waits for each frame"))' --what-if detect=3workers
	done
}

test_a_loop_that_waits_for_two_workers_goes_on_after_the_slower() {
	{
		printf "stage shop %s PROCESS $OWN\n" file detect pose draw
		printf 'edge %s\n' '0 1' '0 2' '1 3'
		awk "$HELPERS"'BEGIN { stream = "door"; for (k = 0; k < 100; k++) { t = 10 + 132 * k
			visit(0, t, t + 2, 2, 1); visit(2, t + 2, t + 62, 60, 3)
			visit(3, visit(1, t + 2, t + 102, 100, 2), t + 132, 30, 1) } }' | sort -sn
	} >script
	dump_script
	expect_prediction '(.fps | near(1000 / (2 + 60 + 30))) and .bottleneck == "pose"' --what-if detect=10x
}

# Only 12.5 of the 25 frames a second reach "track", so it never had to skip one to stay under 15.
test_a_stage_that_is_set_to_a_rate_keeps_a_faster_pipeline_to_that() {
	dump_file "fact(0, $LIVE, 25000); fact(2, $RESAMPLES, 15000)"
	expect_prediction '(.fps | near(15)) and (.dropped_share - 0.4 | fabs) < 0.02' --what-if detect=1ms
}

test_a_busy_loop_is_told_that_its_camera_may_have_more_frames() {
	dump 'cam PROCESS' 'detect PROCESS' <<<'t = 10 + 100 * k; visit(1, visit(0, t, t + 1, 1, 1), t + 81, 80, 1)'
	expect_prediction '(.fps | near(10)) and (.remarks | test("left frames out"))' --what-if detect=4x
}

test_workers_for_a_module_on_two_threads_go_to_its_slow_part() {
	dump 'program PROCESS' 'program WORKER' <<<"fact(0, $LIVE, 25000)
		t = visit(0, 10 + 40 * k, 11 + 40 * k, 1, 1); if (t < free) t = free; free = visit(1, t, t + 100, 100, 2)"
	expect_prediction '.fps | near(20)' --what-if program=2workers
}

test_a_filter_that_hides_part_of_the_load_gets_no_prediction() {
	dump_file
	expect_prediction '.fps == null and (.refusal | test("--module"))' --what-if detect=2x --module detect
}

test_an_unknown_stage_lists_the_known_ones() {
	dump_file
	expect_status 2 stagetrace report run.stg --what-if detcet=2x
	expect_one_line "no stage 'detcet'. It has file, detect, track$"
	[[ ! -s out ]]
	expect_status 2 stagetrace report run.stg --what-if detect,trakc=2x
	expect_one_line "no stage 'trakc'"
	expect_prediction '.fps | near(1000 / 41)' --what-if detect,track=2x
}

test_a_malformed_change_is_refused() {
	local change

	dump_file
	for change in detect =2x detect= detect=2 detect=x detect=0x detect=-2x detect=nanx detect=1e3x detect=2xx \
		detect=8parsecs detect=-8ms detect=0workers detect=1.5workers detect=99999workers \
		detect=2x,track=2x; do
		expect_status 2 stagetrace report run.stg --what-if "$change"
		expect_one_line 'give a'
	done
	expect_status 2 stagetrace report run.stg --what-if detect=2x --format csv
	expect_one_line 'choose text, json or html'
}

# The truth is in the properties: 7 buffers, and 100 ms at 50 frames a second, and 3 pictures' bytes.
test_a_recording_has_its_queues_limits_its_sink_s_clock_and_its_cores() {
	[[ -e $BUILD/lib/stagetrace/libgststagetrace.so ]] || skip "built without GStreamer"
	stagetrace record -o run.stg -- taskset -c "$(first_cpu)" gst-launch-1.0 -q \
		videotestsrc num-buffers=40 ! video/x-raw,format=GRAY8,width=32,height=32,framerate=50/1 \
		! queue max-size-buffers=7 ! queue max-size-time=100000000 ! queue max-size-bytes=3000 \
		! queue leaky=downstream max-size-buffers=0 max-size-bytes=0 max-size-time=0 ! fakesink sync=true
	stagetrace export run.stg -o run.json
	expect_equal "$(jq -c '[.traceEvents[] | select(.name == "fact") | [.args.key, .args.arg] | map(. // 0 | tonumber) | select(.[0] >= 12 and .[0] <= 15)] | unique' run.json)" \
		'[[12,3],[12,5],[12,7],[14,0],[15,0]]'
	expect_match run.json '"millicores":1000,'
}

test_a_recording_has_its_mixer_s_latency_and_says_that_its_sink_drops_late_frames() {
	[[ -e $BUILD/lib/stagetrace/libgststagetrace.so ]] || skip "built without GStreamer"
	stagetrace record -o run.stg -- gst-launch-1.0 -q videotestsrc num-buffers=3 ! video/x-raw,width=32,height=32 \
		! compositor latency=7000000 ! fakesink sync=true max-lateness=60000000000
	stagetrace export run.stg -o run.json
	expect_equal "$(jq -c '[.traceEvents[] | select(.name == "fact") | [.args.key, .args.arg] | map(. // 0 | tonumber) | select(.[0] == (10, 15, 24))] | unique' run.json)" \
		'[[15,1],[24,7000000]]'
}

test_a_recording_says_which_elements_keep_to_the_clock_or_to_a_rate() {
	[[ -e $BUILD/lib/stagetrace/libgststagetrace.so ]] || skip "built without GStreamer"
	stagetrace record -o run.stg -- gst-launch-1.0 -q videotestsrc num-buffers=4 ! video/x-raw,width=32,height=32,framerate=100/1 \
		! identity sync=true ! identity ! videorate ! video/x-raw,framerate=50/1 ! fakesink
	stagetrace export run.stg -o run.json
	expect_equal "$(jq -c '[.traceEvents[] | select(.name == "fact") | [.args.key, .args.arg] | map(. // 0 | tonumber) | select(.[0] == (15, 25))] | unique' run.json)" \
		'[[15,0],[25,50000]]'
}

tap_main "$@"
