#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Small configurations of the ring protocols under spin. Each must hold as it stands, and must fail
# once a barrier or a step is left out. tools/model runs the large ones.
. "$(dirname "$0")/../tap.sh"
export BUILD

# holds_only_with 'MODEL SETTING...' STEP...
holds_only_with() {
	local configuration step

	read -ra configuration <<<"$1"
	expect_status 0 "$ROOT/tools/model" "${configuration[@]}"
	for step in "${@:2}"; do
		expect_status 1 "$ROOT/tools/model" "${configuration[@]}" "no_$step"
		expect_match out 'assertion violated'
	done
}

test_the_kernel_ring_is_exact_across_its_wrap() {
	holds_only_with 'ring events=5' head_release head_acquire tail_release flag_release flag_acquire \
		head_recheck flush_acquire flush loss_first wrap
}

test_the_kernel_ring_is_exact_under_an_nmi() {
	holds_only_with 'ring events=3 nmis=1' busy nested_check
}

test_chunks_are_exact_and_in_order_across_their_reuse() {
	holds_only_with 'chunks records=2 events=5' count_release count_acquire returned_release \
		returned_acquire count_reset taken_recheck loss_count close sort
}

test_chunks_are_exact_under_a_signal_handler() {
	holds_only_with 'chunks records=2 events=2 signals=1' depth
}

test_chunks_are_exact_with_two_threads() {
	holds_only_with 'chunks records=1 events=1 peer_events=1'
	expect_status 1 "$ROOT/tools/model" chunks records=1 events=2 peer_events=1 no_taken_swap
}

test_chunks_are_exact_for_the_recorder_after_one_that_was_killed() {
	holds_only_with 'chunks records=1 events=2 restarts=1' free_check returning skipping epoch
}

test_runs_of_chunks_keep_their_order_and_all_come_back() {
	holds_only_with 'chunks runs records=2 events=3' rescan
	holds_only_with 'chunks runs records=1 events=3' run_close
}

test_the_alarm_ends_every_sleep_in_which_it_is_reached() {
	holds_only_with 'alarm chunks=3 ahead=1' past clear wake futex_check waiting_first
}

tap_main "$@"
