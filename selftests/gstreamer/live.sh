# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What runs for real through each route. Most cases are replayed instead; these are one or two for each
# thing that the hooks record. With ALL_LIVE=1, every case runs for real.
# shellcheck source=cases.sh
. "$HERE/cases.sh"
# shellcheck source=cameras.sh
. "$HERE/cameras.sh"

LIVE_CASES=(
	each_element_has_its_own_latency_and_overall_has_their_sum
	bins_and_ghost_pads_are_transparent
	a_leaky_queue_drops_buffers_that_have_no_pts
	a_demuxer_in_pull_mode_names_its_streams
	packets_in_lists_are_neither_frames_nor_drops
	a_sink_without_qos_drops_the_frames_that_come_too_late
	a_leaky_appsrc_drops_what_it_has_no_room_for
	each_of_two_appsinks_with_the_same_buffers_has_its_own_drops
	a_compositor_drops_the_frames_that_its_rate_has_no_room_for
	frames_inside_an_encoder_that_is_stopped_are_ongoing
	a_seek_drops_nothing
	cameras_have_their_names_and_every_frame_is_timed
	a_frame_is_followed_through_the_program_and_waits_in_an_appsrc
	the_streams_of_a_batch_come_back_after_it
)

if [[ -z ${ALL_LIVE:-} ]]; then
	for name in $(compgen -A function test_); do
		[[ " ${LIVE_CASES[*]} " == *" ${name#test_} "* ]] || unset -f "$name"
	done
fi

test_a_dangling_tee_branch_changes_nothing() {
	local pipeline

	pipeline="$(frames 10) ! tee name=t t. ! queue ! filesink location=out.raw t. ! identity"
	"$BIN/play" through "$pipeline"
	mv out.raw untraced.raw
	profile through "$pipeline"
	cmp out.raw untraced.raw
	expect_no_drops
	expect 'overall.completed == 10'
}

test_every_frame_of_1000_passing_streams_is_accounted_for() {
	profile churn "fakesrc name=cam num-buffers=8 ! queue name=q max-size-buffers=3 ! fakesink name=out async=false"
	expect '.lost_events == 0, (stages, overall | .dropped + .unknown + .unmatched == 0)'
	expect "stage(\"out\").completed - $(jq .out counts.json) | between(-1000; 0)"
	expect 'stage("out").completed >= 1000 and ([modules] | length) == 3'
	expect 'stage("cam").completed == overall.completed + overall.ongoing and stage("out").completed == overall.completed'
}

test_pad_probes_have_a_row_and_are_no_part_of_any_element() {
	profile through "$(frames 10) ! identity name=probed ! identity name=next ! fakesink"
	expect_whole
	expect 'stage("probed"; "PROBE") | .completed == 10 and .latency >= 20 and .capacity_fps <= 25'
	expect 'stage("probed"; "PROCESS"), stage("next") | .completed == 10 and .p50_latency < 10 and .capacity_fps > 50'
}

test_a_frame_that_the_programs_own_code_never_gives_back_is_ongoing_there() {
	profile freeze "$(live 20 50) ! identity name=stuck ! queue name=q ! fakesink async=false
		$(live 20 50) ! appsink name=app sync=false"
	expect 'stage("stuck"; "PROBE") | .completed == 5 and .ongoing == 1'
	expect 'stage("q") | .completed == 5 and .ongoing == 0'
	expect 'stage("program") | .completed == 0 and .ongoing == 1'
}

test_a_frame_that_is_still_in_one_branch_of_a_tee_has_not_left_the_pipeline() {
	profile stop "$(live 100 50) ! tee name=t ! queue ! fakesink name=near async=false
		t. ! queue min-threshold-buffers=6 ! fakesink name=far async=false"
	expect 'stage("near").completed > stage("far").completed + 2'
	expect 'overall.completed == stage("far").completed and overall.p50_latency > 50'
}

test_the_program_has_a_row_from_taking_a_frame_until_it_asks_for_the_next() {
	profile take "$(live 8 10) ! appsink name=app sync=false"
	expect 'stage("program") | .completed >= 6 and .dropped == 0 and .ongoing == 0'
	expect 'stage("program").p50_latency | between(25; 70)'
}
