#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# A few seeds of each fault that tools/faults knows.
. "$(dirname "$0")/../tap.sh"

# survive SEEDS FAULT...: side by side, since they mostly wait.
survive() {
	local fault jobs=() status=0

	unshare -rm true || skip "needs a mount namespace"
	for fault in "${@:2}"; do
		TMPDIR=$PWD BUILD=$BUILD "$ROOT/tools/faults" 1 "$1" "$fault" &
		jobs+=($!)
	done
	for fault in "${jobs[@]}"; do
		wait "$fault" || status=$?
	done
	return $status
}

test_a_recorder_that_is_killed_or_stopped_leaves_true_figures_and_a_running_program() {
	survive 4 kill_recorder restart_recorder tear_write stop_recorder freeze_recorder
}

test_a_program_that_is_killed_or_stopped_has_every_event_recorded_or_counted() {
	survive 4 kill_program stop_program
}

test_a_disk_that_fills_or_fails_gives_a_count_or_an_error() {
	survive 4 fill_disk fail_disk reader_disk
}

test_damage_to_a_trace_is_counted_or_marked() {
	survive 8 damage_dump delete_slice
}

# Its start block says where in the recording it stands, and on which boot's clock.
test_a_slice_that_has_lost_its_start_changes_no_figure() {
	local figures='[.duration, .events, .lost_events, (stages | .completed, .dropped, .latency)]'

	stagetrace record -o dir --storage-limit 1M -- "$BIN/emitter" 1 2 5000 1000
	stagetrace report --format json dir >report.json
	printf '\377\0' | dd of=dir/slice-00000002.stg bs=1 seek=90 conv=notrunc
	stagetrace report --format json dir >damaged.json
	expect_json damaged.json ".recording.damaged_bytes > 0,
		$figures == $(jq -c -L "$ROOT/selftests" "include \"report\"; $figures" report.json)"
}

test_a_killed_reader_leaves_no_part_of_a_result() {
	survive 4 kill_reader
}

test_a_lack_of_descriptors_gives_true_figures_or_an_error() {
	survive 4 recorder_descriptors program_descriptors reader_descriptors
}

test_a_failed_allocation_gives_true_figures_or_an_error() {
	survive 8 recorder_allocation reader_allocation
}

test_a_limit_on_memory_gives_true_figures_or_an_error() {
	[[ -z ${SANITIZED:-} ]] || skip "ASan cannot run under a limit on address space"
	survive 7 recorder_memory program_memory reader_memory
}

# watch PROGRAM SEED FAULT
watch() {
	unshare -rm true || skip "needs a mount namespace"
	TMPDIR=$PWD BUILD=$BUILD "$ROOT/tools/faults" -p "$1" "$2" "$2" "$3"
}

test_gstreamers_figures_are_true_while_cameras_vanish_and_the_recorder_stops() {
	watch gstreamer 3 stop_recorder
}

test_ffmpegs_figures_are_true_while_cameras_vanish_and_the_program_stops() {
	watch ffmpeg 3 stop_program
}

test_a_program_waits_undisturbed_in_the_hooks_when_its_recorder_is_killed() {
	watch waits 3 kill_recorder
}

# verdicts_on_replay NAME: those records are what a trial's recorder got, saved by gstreamer/capture.
verdicts_on_replay() {
	"$BUILD/selftests/gstreamer/replay" <(xz -dc "$HERE/records/$1.xz") |
		stagetrace report - --format json >report.json
	xz -dc "$HERE/records/$1.truth.xz" >truth
	jq -r --rawfile truth truth --argjson slack 0 -f "$HERE/truth.jq" report.json >verdicts
}

test_pictures_that_a_decoder_gives_one_time_after_a_camera_froze_each_count() {
	verdicts_on_replay frozen_camera
	expect_equal "$(<verdicts)" ''
}

test_records_that_are_lost_in_the_middle_of_a_picture_make_no_drop() {
	verdicts_on_replay lost_records
	expect_match verdicts ^short
	expect_no_match verdicts ^wrong
}

# verdict FILTER: on a true report of two frames of 3 to 4 ms and a drop, after that change to its row.
verdict() {
	printf 'work door %s\n' in 'out 3000000 4000000' in 'out 3000000 4000000' in drop >truth
	jq -n "{ stream_name: \"door\", completed: 2, timed: 2, dropped: 1, latency: 3.5, minimum_latency: 3.2,
		maximum_latency: 3.8 } | $1 | { pipeline_profiles: [{ module_profiles: [{ module_name: \"work\",
		process_profiles: [{ stream_profiles: [.] }] }] }] }" |
		jq -r --rawfile truth truth --argjson slack 0 -f "$HERE/truth.jq" | cut -d : -f 1 | sort -u
}

test_the_judge_tells_false_figures_from_low_counts_and_true_ones() {
	local change

	expect_equal "$(verdict .)" ''
	expect_equal "$(verdict '.completed = 1 | .timed = 1')" short
	for change in '.completed = 3' '.dropped = 2' '.minimum_latency = 2.9' '.maximum_latency = 4.1' '.latency = 4.1'; do
		expect_equal "$(verdict "$change")" wrong
	done
}

tap_main "$@"
