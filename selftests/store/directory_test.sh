#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What lies between the dumps of a directory.
. "$(dirname "$0")/../tap.sh"
# shellcheck source=dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# recording START FILE: 25 frames a second for two seconds, from START seconds on.
recording() {
	local ms

	{
		echo 'stage shop detect PROCESS'
		for ((ms = 0; ms < 2000; ms += 40)); do
			echo "${ms}ms begin 0 door $ms"
			echo "$((ms + 10))ms end 0 door $ms"
		done
		echo '2s stop'
	} | DUMP_BOOT=boot DUMP_UPTIME=$1 DUMP_LATER=$1 "$BIN/make_dump" >"$2"
}

test_the_time_between_two_recordings_counts_in_no_rate_or_stall() {
	local traces

	mkdir dir
	recording 0 dir/slice-00000001.stg
	recording 60 dir/slice-00000002.stg
	for traces in dir 'dir/*.stg'; do
		# shellcheck disable=SC2086 # a pattern
		stagetrace report --format json $traces >report.json
		expect_json report.json '.duration == 62000 and (stage("detect") |
			[.completed, .fps, .longest_stall] == [100, 25, 40] and (.utilization | between(0.245; 0.255)))'
	done
	expect_status 1 stagetrace check dir
	expect_match out 'a gap'
}

# A window does not notice damage in the blocks that it skips.
test_a_window_over_several_slices_skips_the_earlier_ones() {
	local number

	mkdir dir
	for number in 1 2 3 4 5; do
		{
			shop_script 4
			echo '4s stop'
		} | DUMP_REACH=1 DUMP_BOOT=boot DUMP_UPTIME=$((4 * number)) DUMP_LATER=$((4 * number)) \
			make_dump >"dir/slice-0000000$number.stg"
	done
	scribble dir/slice-00000001.stg $(($(block_offset dir/slice-00000001.stg 1) + 70))
	expect_match <(stagetrace report dir) 'damaged'
	stagetrace report dir --last 6s --format json >report.json 2>err
	expect_json report.json 'stage("detect").completed == 120'
	expect_equal "$(grep -c damaged err)" 0
}

# As above, damage shows what is read.
test_a_window_reads_on_to_a_later_slice_only_if_that_has_a_frame_from_the_window() {
	local number back

	mkdir dir
	for back in 0:0 30:1; do
		for number in 1 2 3 4 5 6; do
			{
				shop_script 4
				echo '4s stop'
			} | DUMP_REACH=1 DUMP_REACH_BACK=$((number == 6 ? ${back%:*} : 0)) DUMP_BOOT=boot \
				DUMP_UPTIME=$((4 * number)) DUMP_LATER=$((4 * number)) make_dump >"dir/slice-0000000$number.stg"
		done
		scribble dir/slice-00000006.stg $(($(block_offset dir/slice-00000006.stg 1) + 70))
		stagetrace report dir --to 2s --format json >report.json 2>err
		expect_json report.json 'stage("detect").completed == 40'
		expect_equal "$(grep -c damaged err)" "${back#*:}"
	done
}

test_a_flight_dump_that_is_deleted_from_the_middle_is_missed() {
	local number

	mkdir dir
	for number in 1 2 3 4; do
		recording $((10 * number)) "dir/flight-0000000$number-20270101-000000.stg"
	done
	rm dir/flight-00000001-*
	expect_status 0 stagetrace check dir
	rm dir/flight-00000003-*
	expect_status 1 stagetrace check dir
	expect_status 0 stagetrace report --format json dir
	expect_json out '.uncounted_gaps == 1 and stage("detect").fps == 25'
	expect_match <(xargs <err) 'between flight-00000002-.* and flight-00000004-.* has been deleted'
}

tap_main "$@"
