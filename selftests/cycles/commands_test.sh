#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The cycles and doctor commands, as far as any machine can show them. The guests show the rest.
# shellcheck disable=SC2016 # jq has variables too
. "$(dirname "$0")/../tap.sh"

test_list_has_the_timebase_with_a_frequency() {
	expect_status 0 stagetrace cycles list --format json
	expect_json out '.counters[0] | .name == "timebase" and .kind == "timebase" and .frequency > 1e6'
}

test_read_counts_for_the_duration() {
	expect_status 0 stagetrace cycles read --duration 200ms --format json
	expect_json out '.duration as $ms | .counters[0] | .cycles / .frequency * 1000 | between(198; $ms * 1.01)'
}

test_measure_times_a_command_and_passes_on_its_status() {
	expect_status 3 stagetrace cycles measure --format json -o result -- sh -c 'sleep 0.2; echo hi; exit 3'
	expect_equal "$(cat out)" hi
	expect_json result '.duration as $ms | .counters[0] | .cycles / .frequency * 1000 | between(198; $ms * 1.01)'
	# Either a count or a reason, and never a zero.
	if [[ -s err ]]; then
		expect_match err "cannot count 'task"
		expect_json result '.counters[1].cycles == null'
	else
		expect_json result '.counters[1].cycles > 0'
	fi
}

test_a_counter_that_is_named_and_missing_stops_the_command_from_running() {
	expect_status 1 stagetrace cycles measure -c nonesuch -- touch ran
	expect_match err "^stagetrace: cannot count 'nonesuch'"
	[[ ! -e ran && ! -s out ]]
}

test_wrong_usage_gets_one_line() {
	local words

	for words in 'cycles' 'cycles count' 'cycles measure' 'cycles list extra' 'cycles read a,,b' \
		'doctor --extra' 'record --cycles --devices all'; do
		# shellcheck disable=SC2086 # a list of words
		expect_status 2 stagetrace $words
		expect_equal "$(wc -l <err)" 1
	done
	expect_status 1 stagetrace cycles measure -- ./missing
}

test_doctor_agrees_with_what_is_here() {
	local module=false

	[[ ! -w /dev/stagetrace ]] || module=true
	expect_status 0 stagetrace doctor --format json
	expect_json out ".kernel == \"$(uname -r)\" and (.checks | map({ (.name): .supported }) | add
		| .library and .timebase and .module == $module)"
	expect_json out '.checks[] | .detail != ""'
	expect_status 0 stagetrace doctor
	expect_no_match out '.{101}'
}

tap_main "$@"
