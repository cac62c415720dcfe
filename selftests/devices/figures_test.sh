#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Gauges, links and cycles, from dumps with known contents.
. "$(dirname "$0")/../tap.sh"
. "$ROOT/selftests/store/dumps.sh"

readonly GAUGE='one(.pipeline_profiles[].gauges[]; "gauges") | [.samples, .mean, .minimum, .maximum, .last]'

test_a_gauges_mean_is_weighted_by_time_and_it_is_no_stage() {
	offload_script | make_dump >run.stg
	stagetrace report run.stg --format json >report.json
	expect_json report.json "$GAUGE == [3, 65, -10, 80, -10]"
	expect_json report.json '[modules.module_name] == ["core", "detect"] and .events == 10'
	expect_status 0 stagetrace report run.stg
	expect_match out '^  load +65.0 +-10.0 +80.0 +-10.0  %$'
}

test_a_value_from_before_a_window_holds_in_it() {
	offload_script | make_dump >run.stg
	stagetrace report run.stg --format json --from 15ms --to 25ms >report.json
	expect_json report.json "$GAUGE == [1, 50, 20, 80, 80]"
	stagetrace report run.stg --format json --to 5ms >report.json
	expect_json report.json '[.pipeline_profiles[].gauges[]] == []'
}

test_a_link_whose_job_never_ends_draws_no_arrow() {
	offload_script | grep -v 'end 1 door 71' | make_dump | stagetrace export - >trace.json
	expect_json trace.json '[.traceEvents[] | select(.ph == "s")] | length == 2'
}

# Flag 4 marks cycles, and 8 cycles in user mode. The last word is the thread.
test_cycles_are_a_mean_over_frames_that_stay_on_one_thread() {
	printf '%s\n' 'stage shop detect PROCESS' 'stage shop crop PROCESS' 'stage shop save PROCESS' \
		'1ms begin 0 door 1 0ns 4 7' '2ms end 0 door 1 1000ns 4 7' \
		'3ms begin 0 yard 1 5000ns 4 7' '4ms end 0 yard 1 8000ns 4 7' \
		'5ms begin 0 door 2 9000ns 4 7' '6ms end 0 door 2 90000ns 4 8' \
		'7ms begin 0 door 3 0ns 0 7' '8ms end 0 door 3 90000ns 4 7' \
		'9ms begin 1 door 1 100ns 8 9' '10ms end 1 door 1 600ns 8 9' \
		'11ms begin 2 door 1' '12ms end 2 door 1' | make_dump >run.stg
	stagetrace report run.stg --format json >report.json
	expect_json report.json '[stages | [.cycles, .user_cycles]] == [[2000, null], [null, 500], [null, null]]
		and (stage("detect") | stream("yard").cycles) == 3000'
	expect_status 0 stagetrace report run.stg
	expect_match out 'Cycles +User cycles'
	expect_no_match out '.{101}'
}

tap_main "$@"
