#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Calls that do not return in order, through each kind of hook. unwinder.cpp has the known numbers.
. "$(dirname "$0")/probes.sh"

export GST_REGISTRY=$BUILD/selftests/gstreamer/registry.bin GST_REGISTRY_FORK=no
UNWINDER=$BIN/unwinder
LEAVING=(throw longjmp cancel)

# attached LIBRARY WAY
attached() {
	local program recorder

	needs_uprobes
	GATE=gate "$UNWINDER" "$@" &
	program=$!
	wait_until test -e gate
	stagetrace record --force -o trace.stg -p $program 2>"$2.messages" &
	recorder=$!
	wait_until grep -qs "recording to" "$2.messages"
	sleep 0.2
	rm gate
	wait $program
	wait $recorder
	stagetrace report --format json trace.stg >report.json
}

# expect_ffmpeg FRAMES: of the stream whose calls are left.
expect_ffmpeg() {
	expect_json report.json ".lost_events == 0, (stage(\"decode\") |
		stream(\"left#0\").completed == $1, .dropped + .ongoing + .unknown + .unmatched == 0)"
}

# A call that was left is no frame of the stage, and lends no other its 20 ms.
expect_calls_left() {
	expect_json report.json ".lost_events == 0, (stage(\"$1\") | .completed == 30,
		.unknown + .ongoing == 10, .dropped + .unmatched == 0, (.p50_latency | between(2; 15)))"
}

test_ffmpeg_calls_that_never_return_cost_no_other_frame() {
	for way in "${LEAVING[@]}"; do
		trace 0 --no-preload -- "$UNWINDER" ffmpeg "$way"
		expect_ffmpeg 30
	done
	attached ffmpeg throw
	expect_ffmpeg 30
}

test_ffmpeg_calls_of_two_coroutines_are_all_counted() {
	trace 0 --no-preload -- "$UNWINDER" ffmpeg switch
	expect_ffmpeg 40
	expect_json report.json 'stage("decode") | stream("other#0").completed == 10'
}

test_ffmpeg_calls_that_are_left_through_the_preloaded_hooks_cost_no_other_frame() {
	for way in "${LEAVING[@]}" switch; do
		expect_status 0 stagetrace record --force -o trace.stg -- "$UNWINDER" ffmpeg "$way"
		stagetrace report --format json trace.stg >report.json
		expect_ffmpeg "$([[ $way == switch ]] && echo 40 || echo 30)"
	done
}

# Without the disassembler no return instruction is known, as after a jump through a pointer.
test_returns_that_cannot_be_found_are_counted_as_lost_and_then_seen_at_the_callers() {
	[[ $(uname -m) == x86_64 ]] || skip "only x86-64 needs a disassembler"
	touch libcapstone.so.{4,5,6}
	PATIENT=1 LD_LIBRARY_PATH=$PWD trace 0 --no-preload -- "$UNWINDER" ffmpeg switch
	expect_json report.json '.lost_events > 0, (stage("decode") | .completed > 5, .dropped == 0)'
}

test_probed_pushes_that_never_return_cost_no_other_frame() {
	for way in "${LEAVING[@]}"; do
		attached gstreamer "$way"
		expect_calls_left sink
	done
}

test_pushes_that_never_return_cost_the_plugin_no_other_frame() {
	for way in "${LEAVING[@]}"; do
		trace 0 -- "$UNWINDER" gstreamer "$way"
		expect_calls_left sink
	done
	trace 0 -- "$UNWINDER" gstreamer switch
	expect_json report.json 'stage("sink") | .completed + .unknown == 40, .dropped + .ongoing == 0'
}

test_probed_pushes_of_two_coroutines_are_all_counted() {
	attached gstreamer switch
	expect_json report.json 'stage("sink").completed == 40, stage("other_sink").completed == 10'
}

test_a_probed_function_that_never_returns_costs_no_other_call() {
	for way in "${LEAVING[@]}"; do
		trace 0 --probe push=libgstreamer-1.0:gst_pad_push -- env -u GST_TRACERS "$UNWINDER" \
			gstreamer "$way"
		expect_calls_left push
	done
}

tap_main "$@"
