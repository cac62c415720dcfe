#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# --storage-limit, and the faults of a disk and a clock.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/shop.sh"

readonly LIMIT=$((1 << 20))

# Stopped, so that no slice is counted along with the one that replaces it.
expect_within_limit() {
	local bytes blocks

	[[ -z ${1:-} ]] || kill -STOP "$1"
	bytes=$(du -sb dir | cut -f 1) blocks=$(du -sB1 dir | cut -f 1)
	[[ -z ${1:-} ]] || kill -CONT "$1"
	((bytes <= LIMIT && blocks <= LIMIT)) || fail "$bytes bytes in blocks of $blocks"
}

# Every frame of the cameras has its begin and its end, and none is counted twice.
expect_whole_frames() {
	expect_json report.json "[.lost_events, (stage(\"track\") | .completed, .dropped, .ongoing, .unknown, .unmatched)]
		== [0, 16 * $1, 0, 0, 0, 0]"
}

test_each_slice_stands_alone_and_together_they_are_the_recording() {
	local slice

	expect_status 0 stagetrace record -o dir --storage-limit 1M -- "$SHOP" 500 2000
	has_files dir 4
	expect_equal "$(stat -c %a dir dir/* | sort -u | xargs)" '600 700'
	for slice in dir/*; do
		stagetrace report --format json "$slice"
	done | jq -s . >slices.json
	expect_json slices.json 'all(.[]; .recording.finished and .lost_events == 0
		and all(stages; .unmatched + .dropped + .unknown == 0))'
	expect_json slices.json 'map(stage("track").completed) | add == 8000'
	report dir
	expect_whole_frames 500
	expect_json report.json ".events == 500 * $EVENTS_A_TICK"
}

test_every_slice_has_the_loads_and_the_directory_counts_each_once() {
	local trace

	touch reload
	LOAD=1 stagetrace record -o dir --storage-limit 1M -- "$SHOP" 500 2000
	has_files dir 4
	for trace in dir/* dir; do
		report "$trace"
		expect_json report.json '[stage("model").completed, stage("model").latency, stage("labels").completed,
			.lost_events] == [1, 900, 1, 0] and .duration < 600000'
	done
	rm dir/slice-0000000[13].stg
	report dir
	expect_json report.json '[stage("model").completed, stage("labels").completed] == [1, 1]'
}

test_a_load_that_one_recorder_saw_happen_counts_once_after_a_restart() {
	local shop

	touch reload
	"$SHOP" 0 50 >/dev/null &
	shop=$!
	for _ in 1 2; do
		stagetrace record -p $shop -o dir --storage-limit 1M --duration 1s
	done
	report dir
	expect_json report.json 'stage("labels").completed == 1'
}

test_the_limit_holds_at_every_moment_and_across_restarts_and_kills() {
	local round deadline=$((SECONDS + 100)) newest=

	for round in 1 2; do
		start_shop 1500 -o dir --storage-limit 1M
		wait_until has_files dir 1
		until [[ ! -e dir/slice-00000001.stg && ! -e $newest ]]; do
			expect_within_limit "$RECORDER"
			report dir
			expect_json report.json 'all(stages; .dropped == 0)'
			((SECONDS < deadline)) || fail "the oldest slices are never deleted"
		done
		sleep "0.0$((RANDOM % 10))"
		kill -KILL "$RECORDER"
		touch stop
		wait_until test -s ticks
		expect_within_limit
		report dir
		newest=$(find dir -name '*.stg' | sort | tail -n 1)
	done
	(($(du -sb dir | cut -f 1) > LIMIT * 3 / 4)) || fail "round $round kept only $(du -sb dir)"
}

test_only_its_own_slices_are_deleted() {
	mkdir dir
	stagetrace record -o dir/mine.stg -- "$SHOP" 1 1000
	cp dir/mine.stg dir/slice-00000001.stg.kept
	echo notes >dir/slice-00000002.stg
	ln -s mine.stg dir/slice-00000003.stg
	sha1sum dir/* >sums
	start_shop 1500 -o dir --storage-limit 1M
	wait_until has_files dir 5
	wait_until test ! -e dir/slice-00000004.stg
	stop_shop
	sha1sum --quiet -c sums
}

test_a_directory_that_cannot_be_used_is_refused_before_the_command_starts() {
	touch file
	expect_refusal 1 'it is a file' -o file --storage-limit 1M
	expect_refusal 1 'No such file' -o no/such/dir --storage-limit 1M
	start_shop 100 -o dir --storage-limit 1M
	expect_refusal 1 'another stagetrace is writing there' -o dir --storage-limit 1M
	stop_shop
	expect_refusal 1 'it holds slices' -o dir --flight-recorder 1s
}

test_root_follows_no_link_of_another_user() {
	((EUID == 0)) || skip "needs root, to make another user's link"
	mkdir elsewhere
	ln -s elsewhere dir
	chown -h 65534 dir
	expect_refusal 1 'a link that another user made' -o dir/ --storage-limit 1M
}

# With a buffer of three seconds, which a recorder that waited for the disk would overflow.
test_a_stalled_disk_and_a_step_of_the_wall_clock_lose_nothing() {
	cc -shared -fPIC -D_GNU_SOURCE -o faults.so "$HERE/preload/faults.c"
	ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/faults.so \
		start_shop 150 -o dir --storage-limit 8M --buffer 2M --metrics-file m.prom --metrics-interval 100ms
	touch freeze step
	wait_until test ! -e freeze
	stop_shop
	report dir
	expect_whole_frames "$TICKS"
	expect_json report.json ".events == $TICKS * $EVENTS_A_TICK and (.duration | between(5000; 60000))"
}

# small_disk NAME SIZE: inside a mount namespace.
small_disk() {
	mkdir "$1" && cd "$1" && mkdir disk
	mount -t tmpfs -o size="$2" disk disk
}

fill_and_free() {
	small_disk single 4m
	start_shop 100 -o disk/run --metrics-file m.prom --metrics-interval 100ms
	cat /dev/zero >disk/filler 2>/dev/null || true
	wait_until metric_reaches m.prom 'lost_events_total.*disk_full' 1
	rm disk/filler
	wait_until grep -q '^stagetrace_disk_full 0' m.prom
	stop_shop
	report disk/run
	expect_match log 'the disk is full'
	expect_json report.json ".lost_events == $(metric m.prom lost_events_total) and .recording.finished
		and .events > 0 and .events + .lost_events == $TICKS * $EVENTS_A_TICK and all(stages; .dropped == 0)"
}

outgrow_the_disk() {
	small_disk slices 512k
	start_shop 1000 -o disk/run --storage-limit 1G
	wait_until has_files disk/run 2
	wait_until test ! -e disk/run/slice-00000001.stg -a ! -e disk/run/slice-00000002.stg
	touch drop
	wait_until test ! -e drop
	stop_shop
	report disk/run
	expect_match log 'less room than --storage-limit'
	expect_no_match log 'the disk is full'
	expect_json report.json '.lost_events == 0 and .recording.finished and stage("detect").dropped == 1'
	(($(du -sb disk/run | cut -f 1) > 256 << 10)) || fail "kept only $(du -sb disk/run)"
}

test_a_full_disk_costs_a_single_dump_only_what_cannot_be_written_and_recording_resumes() {
	unshare -rm true || skip "needs a mount namespace"
	unshare -rm "$HERE/slices_test.sh" --fill fill_and_free
}

test_on_a_full_disk_the_oldest_slices_give_way_to_the_newest_events() {
	unshare -rm true || skip "needs a mount namespace"
	unshare -rm "$HERE/slices_test.sh" --fill outgrow_the_disk
}

test_a_window_finds_the_begin_of_a_late_frame_in_an_earlier_slice() {
	stagetrace record -o dir --storage-limit 1M -- "$BIN/straggler"
	has_files dir 3
	stagetrace report --format json --from "$(stagetrace report --format json dir |
		jq 'include "report"; stage("detect").maximum_latency - 100' -L "$ROOT/selftests")ms" dir >report.json
	expect_json report.json 'stage("detect") | [.completed, .unmatched, .late] == [1, 0, 1] and .latency > 2400'
}

if [[ ${1:-} == --fill ]]; then
	set -euo pipefail
	trap 'touch stop' EXIT
	"$2"
else
	tap_main "$@"
fi
