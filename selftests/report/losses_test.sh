#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Causes of loss, silent streams, copies and unseen drops, from a dump to each view of it.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# Ten seconds with a block for each. In each, door passes 10 frames, misses 2 packets and so drops 3
# frames, and gets a copy. The camera yard never sends, and gate is silent until it is closed at 3 s.
camera_script() {
	local second i at

	printf '%s\n' 'stage nvr jitter PROCESS 40' 'stage nvr decode PROCESS 8' \
		'stage nvr show PROCESS 16392' 'stage nvr - OVERALL 8' 'edge 0 1' 'edge 1 2' \
		'describe 0 rtpjitterbuffer door' 'describe 1 avdec_h264' \
		'1ms open 0 door' '1ms open 0 yard' '1ms open 0 gate'
	for ((second = 0; second < 10; second++)); do
		for ((i = 1; i <= 10; i++)); do
			at=$((second * 1000 + i * 50))
			printf "${at}ms span %d door $at 2ms\n" 0 1 2 3
		done
		at=$((second * 1000 + 600))
		echo "${at}ms packets 0 door 2 network"
		printf "${at}ms drop %d door $at network\n" 1 1 1 3 3 3
		echo "${at}ms end 1 door $at 0 64"
		((second != 2)) || echo '2999ms close gate'
		echo "$((second + 1)) tick"
	done
	echo '10 stop'
}

# expect_seconds JSON N: the figures of N of those seconds.
expect_seconds() {
	expect_json "$1" "stage(\"jitter\") | ., stream(\"door\") | .losses == [{ cause: \"network\", frames: 0, packets: (2 * $2) }]"
	expect_json "$1" "stage(\"decode\"), overall | ., stream(\"door\") | .losses == [{ cause: \"network\", frames: (3 * $2), packets: 0 }]"
	expect_json "$1" "stage(\"decode\") | .repeated == $2 and .completed == 11 * $2 and .timed == 10 * $2 and .unmatched == 0"
	expect_json "$1" 'stage("show") | ., stream("door") | .dropped == null and .counter == null'
	expect_json "$1" 'stage("jitter") | stream("yard") | .counter == 0 and .fps == null'
	expect_json "$1" '[stages | [.factory, .bin]] == [["rtpjitterbuffer", "door"], ["avdec_h264", null], [null, null]]'
}

test_json_has_each_fact_also_after_an_export() {
	camera_script | make_dump >run.stg
	stagetrace export run.stg -o run.json
	for trace in run.stg run.json; do
		stagetrace report $trace --format json >report.json
		expect_seconds report.json 10
		expect_json report.json 'stage("jitter") | stream("gate").counter == 0'
	done
}

test_a_window_keeps_the_silent_streams_that_are_still_open() {
	camera_script | DUMP_REACH=1 make_dump >run.stg
	stagetrace report run.stg --from 7s --to 9s --format json >direct.json
	stagetrace export run.stg --from 7s --to 9s | stagetrace report - --format json >exported.json
	for report in direct.json exported.json; do
		expect_seconds $report 2
		expect_json $report '[stage("jitter").stream_profiles[].stream_name] == ["door", "yard"]'
	done
}

test_a_merge_keeps_each_boards_facts() {
	camera_script | DUMP_HOST=left DUMP_BOOT=a make_dump >left.stg
	camera_script | DUMP_HOST=right DUMP_BOOT=b DUMP_UPTIME=5s make_dump >right.stg
	stagetrace report left.stg right.stg --format json >both.json
	for side in 0 1; do
		jq ".pipeline_profiles |= [.[$side]]" both.json >one.json
		expect_seconds one.json 10
	done
}

test_the_text_and_the_page_say_what_the_packets_cost() {
	local sentence='20 packets were lost on the network.* cost 30'

	camera_script | make_dump >run.stg
	stagetrace report run.stg >text
	expect_equal "$(grep -Ec "$sentence" text)" 1
	expect_match text '^  show +100 +\? '
	expect_match text 'can drop frames unseen'
	stagetrace report run.stg --format html >page
	expect_match page "$sentence"
	stagetrace report run.stg --streams >text
	expect_match text 'door: 20 packets were lost on the network and cost 30 frames \(at jitter\)\.'
}

test_many_streams_with_one_cause_share_a_sentence_if_it_is_no_finding() {
	{
		printf '%s\n' 'stage nvr queue INPUT_QUEUE' '1ms drop 0 a 1 overflow' '2ms drop 0 b 1 overflow' \
			'3ms drop 0 b 2 overflow' '4ms drop 0 c 1 overflow' '5ms drop 0 c 2'
		seq 10 5000 | awk '{ for (i = 97; i < 100; i++) printf "%dms span 0 %c %d 1us\n", $1, i, $1 }'
	} | make_dump >run.stg
	stagetrace report run.stg >text
	expect_match text '3 streams: 4 frames were dropped by a full queue. The worst is b\.'
	stagetrace report run.stg --streams >text
	expect_match text 'c: 1 frame was dropped by a full queue \(at queue\)\.'
}

test_csv_has_two_columns_for_each_cause() {
	camera_script | make_dump | stagetrace report - --format csv >report.csv
	awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ print $2, $at["dropped"], $at["network_frames"], $at["network_packets"], $at["factory"] }' \
		report.csv >cells
	printf '%s\n' '"jitter" 0 0 20 "rtpjitterbuffer"' '"decode" 30 30 0 "avdec_h264"' '"show"   0 ' ' 30 30 0 ' |
		diff - cells
}

test_a_cause_from_a_later_version_is_unknown() {
	dump_of 'stage nvr decode PROCESS' '1ms drop 0 door 1 99ns' '2ms packets 0 door 4 99ns' |
		stagetrace report - --format json >report.json
	expect_json report.json 'stage("decode").losses == [{ cause: "unknown", frames: 1, packets: 4 }]'
}

# timed_script TIMED UNTIMED
timed_script() {
	echo 'stage nvr decode PROCESS'
	seq "$1" | sed 's/.*/&0ms span 0 door & 7ms/'
	seq "$2" | sed 's/.*/1&00ms end 0 door & 0 1/'
}

test_the_text_gives_no_latency_with_under_half_of_the_frames_timed() {
	timed_script 4 5 | make_dump >few.stg
	stagetrace report few.stg >text
	expect_match text '^  decode +9 +0 +\? +\? +\? +\? '
	expect_match text 'under half of the row.s frames could be timed'
	stagetrace report few.stg --format json >report.json
	expect_json report.json 'stage("decode") | .timed == 4 and .latency == 7'
	timed_script 5 5 | make_dump | stagetrace report - >text
	expect_match text '^  decode +10 +0 +7.00 ms'
	expect_no_match text 'under half'
}

test_the_text_gives_no_rate_for_under_five_frames() {
	timed_script 4 0 | make_dump | stagetrace report - >text
	expect_match text '^  decode +4 +0 .* ms +- +- +-$'
	timed_script 5 0 | make_dump | stagetrace report - >text
	expect_match text '^  decode +5 +0 .* ms +100 +143 +74%'
}

tap_main "$@"
