#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# --flight-recorder and --trigger.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/shop.sh"

# start_flight OPTION...: 50 ticks a second, and 600 ms in memory.
start_flight() {
	start_shop 50 -o dir --flight-recorder 600ms --after-trigger 300ms \
		--metrics-file m.prom --metrics-interval 100ms "$@"
}

pass_ticks() {
	wait_until test -e m.prom
	wait_until metric_reaches m.prom events_total $(($(metric m.prom events_total) + $1 * EVENTS_A_TICK))
}

# Stops the recorder, and leaves the report of the only dump.
expect_one_dump() {
	wait_until has_files dir 1
	pass_ticks 25
	stop_shop
	expect_equal "$(count_files dir)" 1
	report dir/*.stg
	expect_json report.json '.recording.finished and .lost_events == 0 and stage("track").unmatched == 0'
}

test_nothing_is_written_until_a_slow_frame_and_then_the_time_around_it() {
	start_flight --trigger 'detect:latency>50ms' --trigger '*:dropped' --sample memory@10
	pass_ticks 90
	expect_equal "$(ls -A dir)" ''
	touch slow
	expect_one_dump
	expect_equal "$(stat -c %a dir/*.stg)" 600
	expect_match log 'detect/PROCESS took 80.0 ms on stream door \(detect:latency>50ms\)'
	expect_json report.json '.recording.trigger | test("took 80.0 ms on stream door")'
	expect_json report.json 'stage("detect").maximum_latency == 80 and (.duration | between(900; 2000))'
	expect_json report.json '.pipeline_profiles[] | select(.pipeline_name == "memory").gauges[0].samples > 2'
	stagetrace report --format json --to 590ms dir/*.stg >before.json
	expect_json before.json 'stage("detect").maximum_latency == 4'
	stagetrace report --format json --last 290ms dir/*.stg >after.json
	expect_json after.json 'stage("detect").maximum_latency == 4'
}

test_a_reported_drop_and_an_inferred_one_each_trigger() {
	start_flight --trigger '*:dropped'
	touch drop
	wait_until has_files dir 1
	pass_ticks 20
	touch skip
	wait_until has_files dir 2
	stop_shop
	report dir/flight-00000001-*.stg
	expect_json report.json 'stage("detect").dropped == 1'
	report dir/flight-00000002-*.stg
	expect_json report.json 'stage("detect").dropped == 1'
}

test_one_stream_that_stalls_triggers_once_while_it_is_still_stalled() {
	start_flight --trigger 'OVERALL:stall>500ms'
	touch stall
	expect_one_dump
	expect_match log 'shop/OVERALL passed no frame for 500 ms on stream door'
	expect_equal "$(metric m.prom triggers_total)" 1
}

test_a_closed_stream_is_no_stall_and_a_rule_for_no_stage_is_pointed_out() {
	start_flight --trigger 'detect:stall>500ms' --trigger 'detcet:dropped'
	touch close
	pass_ticks 45
	stop_shop
	expect_equal "$(count_files dir)" 0
	expect_match log "'detcet:dropped' matched no stage"
}

test_sigusr1_writes_a_dump_even_just_before_the_end() {
	start_flight
	kill -USR1 "$RECORDER"
	wait_until has_files dir 1
	pass_ticks 25
	kill -USR1 "$RECORDER"
	stop_shop
	expect_equal "$(count_files dir)" 2
	report dir/flight-00000002-*.stg
	expect_json report.json '.recording.finished and .events > 0'
}

test_a_command_that_crashes_leaves_a_dump_and_a_rule_longer_than_the_recorder_is_pointed_out() {
	expect_status 137 stagetrace record -o dir --flight-recorder 20s --trigger '*:latency>30s' -- \
		sh -c "$SHOP 5 1000; kill -KILL \$\$"
	expect_match err 'will lack what came before'
	report dir/*.stg
	expect_json report.json "[.events, .recording.trigger] == [5 * $EVENTS_A_TICK, \"the command ended with status 137\"]"
}

test_every_dump_has_the_loads_and_the_directory_counts_each_once() {
	local trace

	LOAD=1 start_flight
	pass_ticks 50
	kill -USR1 "$RECORDER"
	wait_until has_files dir 1
	pass_ticks 40
	touch reload
	pass_ticks 60
	kill -USR1 "$RECORDER"
	stop_shop
	report dir/flight-00000001-*.stg
	expect_json report.json '[stage("model").completed, stage("model").latency] == [1, 900]'
	for trace in dir/flight-00000002-*.stg dir; do
		report "$trace"
		expect_json report.json '[stage("model").completed, stage("labels").completed] == [1, 1]'
	done
}

# trigger_when_full frees|stays: inside a mount namespace, with a small disk of its own.
trigger_when_full() {
	local status=0

	mkdir "$1" && cd "$1" && mkdir dir
	mount -t tmpfs -o size=1m disk dir
	start_flight --trigger 'detect:latency>50ms'
	cat /dev/zero >dir/filler 2>/dev/null || true
	touch slow
	wait_until grep -qs '^stagetrace_disk_full 1' m.prom
	pass_ticks 75
	if [[ $1 == stays ]]; then
		touch stop
		wait "$RECORDER" || status=$?
		expect_equal $status 1
		expect_match log 'No space left'
		return
	fi
	rm dir/filler
	expect_one_dump
	expect_json report.json 'stage("detect").maximum_latency == 80'
	expect_equal "$(metric m.prom lost_events_total) $(metric m.prom disk_full)" '0 0'
}

test_a_dump_waits_for_room_on_a_full_disk_and_fails_the_recorder_if_none_comes() {
	local stays

	unshare -rm true || skip "needs a mount namespace"
	unshare -rm "$HERE/flight_test.sh" --full stays &
	stays=$!
	unshare -rm "$HERE/flight_test.sh" --full frees
	wait $stays
}

test_sigusr1_does_not_end_a_plain_recording() {
	start_shop 50 -o run.stg
	kill -USR1 "$RECORDER"
	wait_until grep -q 'does nothing without --flight-recorder' log
	stop_shop
}

lacks_first_dump() {
	[[ -z $(find dir -name 'flight-00000001-*') ]]
}

test_a_storm_of_triggers_stays_within_the_limit_and_writes_no_event_twice() {
	start_shop 1500 -o dir --flight-recorder 200ms --after-trigger 50ms --storage-limit 1M \
		--trigger '*:latency>1us'
	wait_until has_files dir 1
	wait_until lacks_first_dump
	stop_shop
	(($(du -sB1 dir | cut -f 1) <= 1 << 20)) || fail "$(du -sB1 dir)"
	report dir
	expect_json report.json '.events > 0 and all(stages; .dropped + .late == 0)'
}

if [[ ${1:-} == --full ]]; then
	set -euo pipefail
	trap 'touch stop' EXIT
	trigger_when_full "$2"
else
	tap_main "$@"
fi
