#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The library and the command under ThreadSanitizer, which makes a program with a race exit with 66.
. "$(dirname "$0")/../tap.sh"

TSAN=$BUILD/races
BIN=$TSAN/selftests/production
. "$ROOT/selftests/production/shop.sh"
PRODUCERS=$TSAN/selftests/races/producers
PATH=$TSAN/bin:$PATH

test_a_race_between_a_producer_and_the_reader_is_seen() {
	expect_status 66 "$PRODUCERS" racy
	expect_match err 'data race'
	expect_match err 'region_reader.c'
}

test_producers_do_not_race_with_their_reader_and_every_event_is_counted() {
	expect_status 0 "$PRODUCERS" steady
	expect_json out '.recorded > 0 and .recorded + .lost == .emitted'
}

test_producers_do_not_race_with_readers_that_come_and_go() {
	expect_status 0 "$PRODUCERS" restarts
	expect_json out '.recorded > 0'
}

test_a_live_recording_has_no_race_with_those_who_ask_it() {
	expect_status 0 "$PRODUCERS" live
	expect_json out '.recorded == .emitted'
}

test_the_recorder_has_no_race_with_its_dump_and_its_metrics() {
	local port

	port=$(free_port)
	start_shop 200 -o run.stg --metrics-listen ":$port" --metrics-file metrics --metrics-interval 100ms --sample all
	until metric_reaches metrics events_total 40000; do
		curl -fsS "http://127.0.0.1:$port/metrics" >scraped
		sleep 0.05
	done
	stop_shop
	report run.stg
	expect_json report.json ".events + .lost_events == $TICKS * $EVENTS_A_TICK"
	stagetrace export run.stg run.stg >/dev/null
}

test_a_flight_recorder_has_no_race_with_its_dumps() {
	start_shop 200 -o dumps --flight-recorder 1s --after-trigger 100ms --trigger '*:dropped'
	touch drop
	wait_until has_files dumps 1
	kill -USR1 "$RECORDER"
	stop_shop
	report dumps
}

test_slices_have_no_race() {
	start_shop 1000 -o slices --storage-limit 1M
	wait_until has_files slices 2
	stop_shop
	report slices
}

# GCC warns that TSan passes over fences.
make -s -C "$ROOT" -j"${JOBS:-$(nproc)}" O="$TSAN" BPF=0 GSTREAMER=0 CURSES=0 CFLAGS='-Og -g1 -fsanitize=thread -Wno-tsan' \
	"$TSAN/bin/stagetrace" "$PRODUCERS" "$SHOP" >/dev/null || exit
tap_main "$@"
