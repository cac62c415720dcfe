#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# --follow, where two users run programs of one name. They exist only as numbers.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../production/shop.sh"

readonly OWNER=61001 OTHER=61002

prepare() {
	((EUID == 0)) || skip "needs root, to be other users"
	NAME=users-test-$BASHPID
	cp "$BUILD/selftests/production/shop" "$NAME"
	chmod 777 . ..
	umask 0
}

# follow NAMES OPTION...
follow() {
	stagetrace record --follow "$@" --metrics-file m.prom --metrics-interval 100ms 2>log &
	RECORDER=$!
	wait_until test -e m.prom
}

finish() {
	kill "$RECORDER"
	wait "$RECORDER" || fail "status $?: $(cat log)"
}

# run_as USER TICKS TICKS_A_SECOND: it starts once it is being recorded.
run_as() {
	setpriv --reuid="$1" --regid="$1" --clear-groups "./$NAME" "${@:2}" >/dev/null
}

# expect_detected TRACE JSON: the frames that each pipeline completed in "detect".
expect_detected() {
	report "$1"
	expect_json report.json '[.pipeline_profiles[] | {(.pipeline_name):
		(.module_profiles[] | select(.module_name == "detect").process_profiles[0].completed)}] | add == '"$2"
}

test_each_users_frames_have_rows_of_their_own() {
	local output

	prepare
	for output in run.stg 'dir --storage-limit 8M'; do
		rm -f m.prom
		# shellcheck disable=SC2086 # a list of words
		follow "$NAME" -o $output
		run_as 0 10 100 &
		run_as $OTHER 30 100
		run_as $OWNER 20 100
		wait $!
		finish
		expect_detected "${output%% *}" "{\"shop\": 10, \"$OWNER/shop\": 20, \"$OTHER/shop\": 30}"
		expect_json report.json "all(stages; .dropped == 0) and .events == 60 * $EVENTS_A_TICK"
		expect_equal "$(metric m.prom 'frames_completed_total.pipeline="shop",module="detect"')" 10
		expect_equal "$(metric m.prom "frames_completed_total.pipeline=\"$OTHER/shop\",module=\"detect\"")" 30
		expect_equal "$(metric m.prom events_total)" $((60 * EVENTS_A_TICK))
	done
}

# Each program numbers the openings of its streams alike, and its exit closes them.
test_one_users_exit_drops_no_frame_of_anothers() {
	prepare
	follow "$NAME" -o run.stg
	run_as 0 0 200 &
	wait_until test -e ready
	run_as $OTHER 5 100
	touch stop
	wait $!
	finish
	report run.stg
	expect_json report.json 'all(stages; .dropped + .late + .unknown + .unmatched + .ongoing == 0)'
}

test_a_name_with_a_user_follows_that_user_alone_and_keeps_the_plain_names() {
	prepare
	follow "$NAME@$OWNER" -o run.stg
	run_as $OTHER 30 100 &
	run_as $OWNER 20 100
	finish
	expect_detected run.stg '{"shop": 20}'
	expect_no_match log $OTHER
	expect_refusal 2 "no user 'no-such-user'" --follow shop@no-such-user
}

has_lost_its_first_dump() {
	has_files dir 3 && [[ -z $(find dir -name "flight-00000001-*@$1.stg") ]]
}

test_a_storm_of_one_users_triggers_pushes_out_only_that_users_dumps() {
	prepare
	follow "$NAME" -o dir --flight-recorder 200ms --after-trigger 50ms --storage-limit 1M \
		--trigger '*:latency>1us'
	run_as 0 3 1000
	run_as $OWNER 3 1000
	wait_until has_files dir 2
	run_as $OTHER 0 1500 &
	wait_until compgen -G "dir/*@$OTHER.stg"
	wait_until has_lost_its_first_dump $OTHER
	touch stop
	wait $!
	finish
	(($(du -sB1 dir | cut -f 1) <= 1 << 20)) || fail "$(du -sB1 dir)"
	compgen -G 'dir/flight-00000001-????????-??????.stg'
	report dir/flight-00000001-*@$OWNER.stg
	expect_json report.json "[.pipeline_profiles[].pipeline_name] == [\"$OWNER/shop\"]"
}

test_a_name_that_matches_no_process_is_in_the_report_and_fails_the_check() {
	prepare
	follow "$NAME,absent-$NAME" -o run.stg
	run_as 0 3 1000
	finish
	expect_match log "No process was ever found for --follow absent-$NAME"
	stagetrace export run.stg >run.json
	for trace in run.stg run.json; do
		report $trace
		expect_json report.json ".recording.never_found == \"absent-$NAME\""
		expect_status 1 stagetrace check $trace
		expect_match out "no process was found for absent-$NAME"
	done
}

tap_main "$@"
