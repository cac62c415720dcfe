#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Each kind of wait is recorded with its length, its stage and the thread that ended it.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

# waits_of TRACE: the waits that were placed in a stage, into waits.json.
waits_of() {
	stagetrace export "$1" -o - | jq '[.traceEvents[] | select(.args.waited and
		(.args.flags // 0) % 2 == 1) | .args + { name, unfinished: (.args.flags % 4 == 3) }]' >waits.json
}

# expect_wait SCENARIO WORDS: the time from the wake-up until the thread runs is no part of it.
expect_wait() {
	local waker waited

	expect_status 0 stagetrace record --force -o run.stg -- "$BIN/waiter" "$1"
	waker=$(sed -n 's/^waker //p' out) waited=$(sed -n 's/^waited //p' out)
	waits_of run.stg
	expect_json waits.json "map(select(.name == \"waited for $2\")) |
		(map(.waited) | add) as \$sum | max_by(.waited).waker == $waker and
		\$sum <= $waited and \$sum > $waited / 2"
}

test_a_condition_names_the_thread_that_signalled() {
	expect_wait condition 'a condition'
	expect_wait futex 'a condition'
}

test_a_wait_that_was_woken_in_vain_belongs_to_its_last_waker() {
	expect_wait vain 'a condition'
}

test_a_broadcast_keeps_the_credit_when_another_follows_it_at_once() {
	expect_status 0 stagetrace record -o run.stg -- "$BIN/waiter" echo
	waits_of run.stg
	expect_json waits.json "map(select(.name == \"waited for a condition\" and .waker == $(sed -n 's/^waker //p' out)).waited) |
		add >= 10 * 15000"
}

test_a_deadlock_on_locks_that_record_no_holder_is_found() {
	stagetrace run -- "$BIN/waiter" bare_deadlock >said &
	wait_until grep -qs stagetrace-waits /proc/$!/maps
	stagetrace record -o run.stg -p $! --metrics-file metrics --metrics-interval 200ms 2>err &
	wait_until grep -qs '^stagetrace_finding.*cause="deadlock"' metrics
}

test_a_mutex_names_its_holder_in_a_process_that_has_no_hooks() {
	"$BIN/waiter" deadlock >said &
	wait_until grep -qs waker said
	expect_status 0 stagetrace record -o run.stg -p $! --duration 2s
	stagetrace export run.stg -o trace.json 2>err
	expect_json trace.json "any(.traceEvents[]; .name == \"waited for a lock\" and .args.thread == $! and
		.args.waker == $(sed -n 's/^waker //p' said))"
}

test_a_lock_names_its_holder() {
	expect_wait lock 'a lock'
	expect_wait futex_lock 'a lock'
}

test_a_semaphore_names_the_thread_that_posted() {
	expect_wait semaphore 'a semaphore'
}

test_a_pipe_or_a_socket_pair_names_the_thread_at_the_other_end() {
	expect_wait pipe 'a pipe'
	expect_wait poll 'a pipe'
	expect_wait socket 'a socket'
}

test_the_other_end_may_be_in_another_process() {
	expect_wait process 'a pipe'
}

test_a_wait_that_never_ends_is_recorded_until_the_program_is_killed() {
	stagetrace record -o run.stg -- timeout -s KILL 1.5 "$BIN/waiter" hang 2>err || true
	waits_of run.stg
	expect_json waits.json 'all(.unfinished and .name == "waited for a pipe") and
		(map(.waited) | add | . > 700000 and . < 1500000)'
}

test_a_wait_inside_the_c_library_is_seen_through_proc() {
	stagetrace record -o run.stg -- timeout -s KILL 1.8 "$BIN/waiter" stdio 2>err || true
	waits_of run.stg
	expect_json waits.json 'length > 0 and all(.unfinished and .name == "waited for a pipe")'
}

test_a_process_that_hung_before_the_recorder_came_shows_its_wait() {
	"$BIN/waiter" hang &
	sleep 0.3
	expect_status 0 stagetrace record -o run.stg -p $! --duration 700ms
	stagetrace export run.stg -o trace.json 2>err
	expect_json trace.json "[.traceEvents[] | select(.args.thread == $! and .args.waited) |
		.args.waited] | add > 500000"
}

test_run_leaves_the_hooks_for_a_later_recorder() {
	stagetrace run -- "$BIN/waiter" semaphore >said &
	wait_until grep -qs stagetrace-waits /proc/$!/maps
	expect_status 0 stagetrace record -o run.stg -p $!
	waits_of run.stg
	expect_json waits.json "max_by(.waited).waker == $(sed -n 's/^waker //p' said)"
}

test_a_threads_cpu_time_is_what_its_own_clock_says() {
	expect_status 0 stagetrace record -o run.stg -- "$BIN/waiter" compute
	stagetrace export run.stg -o trace.json
	expect_json trace.json '[.traceEvents[].args.cpu // 0] | add | . > 120000 and . < 230000'
}

test_a_flood_of_waits_is_summed_and_costs_no_frame() {
	expect_status 0 stagetrace record -o run.stg -- "$BIN/waiter" flood
	stagetrace report run.stg --format json >report.json
	expect_json report.json '[.. | objects | select(has("timed"))] | all(.timed == 100)'
	waits_of run.stg
	expect_json waits.json 'map(select(.name == "waited for a sleep to end")) |
		length < 200 and (map(.waited) | add) > 10000 * 30'
}

test_waits_survive_an_export_and_its_import() {
	expect_wait semaphore 'a semaphore'
	jq -S 'sort_by(.arg) | map(del(.tie))' waits.json >before
	stagetrace export run.stg -o trace.json
	waits_of trace.json
	jq -S 'sort_by(.arg) | map(del(.tie))' waits.json | diff before -
}

tap_main "$@"
