#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Paths in each format, and through filters, windows, merges and exports.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# batch_dump SECONDS [CAMERAS [SLOW]]: at 10 fps, a frame takes 5 ms in decode, 20 in detect as part of
# a batch, and 3 in track. It then waits 200 ms for encode, which takes 2: 230 ms in all.
# Camera number SLOW waits 600 ms.
batch_dump() {
	echo $'stage shop decode PROCESS\nstage shop detect PROCESS\nstage shop track PROCESS\nstage shop encode PROCESS' |
		cat - <(awk -v seconds="$1" -v cameras="${2:-2}" -v slow="${3:--1}" 'BEGIN {
		for (k = 0; k < seconds * 10; k++) {
			t = k * 100 + 1
			for (i = 0; i < cameras; i++) {
				frame = "cam" i " " k
				print t + 5 "ms span 0", frame, "5ms\n" t + 5 "ms link", frame, "batches", k
				print t + 28 "ms span 2", frame, "3ms"
				print t + (i == slow ? 630 : 230) "ms span 3", frame, "2ms"
			}
			print t + 25 "ms span 1 batches", k, "20ms"
			if (k % 10 == 9)
				print t + 99 "ms tick"
		}
	}' | sort -s -n -k 1,1) | make_dump
}

# rtp_dump send|receive: 20 ms on the first board, 5 on the network and 30 on the second.
rtp_dump() {
	awk -v side="$1" 'BEGIN {
		print side == "send" ? "stage a cam PROCESS 8\nstage a udpsink PROCESS 8" : \
			"stage b udpsrc PROCESS 72\nstage b out PROCESS 8"
		print "edge 0 1"
		for (k = 0; k < 30; k++) {
			t = k * 100 + 100
			if (side == "send")
				print t + 20 "ms span 0 cam", k, "20ms\n" t + 20 "ms send 1 cam", k, k, "64\n" \
					t + 21 "ms span 1 cam", k, "1ms"
			else
				print t + 25 "ms end 0 rtp", k, "0 1\n" t + 25 "ms receive 0 rtp", k, k, "64\n" \
					t + 55 "ms span 1 rtp", k, "30ms"
		}
	}' | make_dump
}

two_boards() {
	DUMP_BOOT=one DUMP_HOST=left DUMP_CLOCK_ERROR=2ms rtp_dump send >a.stg
	DUMP_BOOT=two DUMP_HOST=right DUMP_UPTIME=77 DUMP_CLOCK_ERROR=${1:-0} rtp_dump receive >b.stg
}

paths() {
	stagetrace report "$@" --format json | jq -c .paths
}

test_json_has_each_path_with_its_parts_and_each_edge_with_its_kind() {
	batch_dump 3 >run.stg
	stagetrace report run.stg --format json >report.json
	expect_json report.json '[.paths[].stream_name] == ["cam0", "cam1"] and .broken_links == 0'
	expect_json report.json '.paths[] | .from.module_name == "decode" and .to.module_name == "encode"
		and .timed == 30 and .latency == 230 and .fps == 10 and .remark == null
		and [.parts[] | .module_name, .latency] == ["decode", 5, "detect", 20, "track", 3, null, 200, "encode", 2]'
	expect_json report.json '[.edges[] | .from.module_name + ">" + .to.module_name, .declared]
		== ["decode>detect", false, "detect>track", false, "track>encode", false]'
}

test_like_cameras_share_a_row_and_a_slow_one_keeps_its_own() {
	batch_dump 3 16 5 >run.stg
	stagetrace report run.stg >text
	expect_match text '^  cam0 \+14: decode -> encode +450 +0 +230 ms'
	expect_match text '^  cam5: decode -> encode +30 +0 +630 ms'
	expect_match text '^    \(before encode\) 600 ms, \(the rest\) 30.0 ms'
	expect_equal "$(grep -c ' -> ' text)" 2
	expect_equal "$(stagetrace report run.stg --all | grep -c ' -> ')" 16
}

test_a_filter_chooses_among_the_paths_and_changes_none() {
	batch_dump 3 >run.stg
	expect_equal "$(paths run.stg --stream cam1)" "$(paths run.stg | jq -c '.[1:]')"
	expect_equal "$(paths run.stg --module decode,encode)" '[]'
	stagetrace report - --stream cam1 < <(cat run.stg) >text
	expect_match text 'Paths are left out'
	two_boards
	expect_equal "$(paths a.stg b.stg --pipeline b)" "$(paths a.stg b.stg)"
}

test_a_window_has_the_whole_way_of_the_frames_that_end_in_it() {
	DUMP_REACH=1 batch_dump 30 >run.stg
	paths run.stg --from 20 --to 21 >window.json
	expect_json window.json 'length == 2 and all(.completed == 10 and .timed == 10 and .latency == 230)'
}

test_a_path_across_two_boards_has_the_sum_of_their_clocks_bounds() {
	two_boards 3ms
	paths a.stg b.stg >both.json
	expect_json both.json 'length == 1 and (.[0] | .latency == 55 and .clock_error == 5
		and .from.pipeline_name == "left/a" and .to.pipeline_name == "right/b")'
	stagetrace report a.stg b.stg >text
	expect_match text 'off by up to 5.00 ms'
	paths a.stg b.stg --offset b.stg=-40ms >both.json
	expect_json both.json '.[] | .latency == 15 and ([.parts[].latency] | add) == 15'
}

test_a_clock_that_nothing_steers_has_no_bound() {
	two_boards
	paths a.stg b.stg >both.json
	expect_json both.json '.[] | .crosses_boards and .clock_error == null and (.remark | test("not known"))'
}

test_one_boards_path_says_where_its_evidence_ends() {
	two_boards
	stagetrace report a.stg >text
	expect_match text 'Its frames go on, but nothing in the trace shows where'
	stagetrace report b.stg >text
	expect_match text 'does not show where its frames come from'
}

test_an_export_reads_back_with_the_same_paths() {
	batch_dump 3 >run.stg
	stagetrace export run.stg -o run.json
	expect_equal "$(paths run.json)" "$(paths run.stg)"
	two_boards 3ms
	stagetrace export a.stg b.stg -o both.json
	expect_equal "$(paths both.json)" "$(paths a.stg b.stg)"
}

# Each arrow, by the names of the slices that it joins.
arrows() {
	stagetrace export "$@" | jq -r '.traceEvents as $all
		| ([$all[] | select(.ph == "X") | {key: "\(.tid)", value: .name}] | from_entries) as $names
		| [$all[] | select(.cat == "stg.flow")] | group_by(.id)[] | map($names["\(.tid)"]) | join(">")' |
		sort | uniq -c | xargs
}

test_an_exports_arrows_follow_the_frames_through_a_batch_and_to_another_board() {
	batch_dump 1 >run.stg
	expect_equal "$(arrows run.stg)" '20 decode>detect 20 detect>track 20 track>encode'
	two_boards
	expect_equal "$(arrows a.stg b.stg)" '30 cam>udpsink 30 udpsink>out'
}

# Two workers are always busy in detect, and frames wait for them.
saturated_dump() {
	awk 'BEGIN {
		print "stage shop decode PROCESS\nstage shop detect PROCESS"
		for (k = 0; k < 300; k++) {
			print k * 10 + 1 "ms begin 0 cam", k "\n" k * 10 + 2 "ms end 0 cam", k
			print k * 15 + 2 "ms begin 1 cam", k, "0 0 1\n" k * 15 + 32 "ms end 1 cam", k, "0 0 2"
		}
	}' | sort -s -n -k 1,1 | make_dump
}

test_a_merge_keeps_the_verdicts_of_boards_whose_frames_have_equal_names() {
	DUMP_BOOT=one DUMP_HOST=left saturated_dump >a.stg
	DUMP_BOOT=two DUMP_HOST=right DUMP_LATER=500us saturated_dump >b.stg
	stagetrace report a.stg b.stg --format json >report.json
	expect_json report.json '[.pipeline_profiles[].bottleneck.module_name] == ["detect", "detect"]'
	expect_json report.json '[.paths[] | .from.pipeline_name == .to.pipeline_name] == [true, true]'
}

test_the_library_links_frames_through_a_batch_to_crops_in_another_process() {
	stagetrace record -o run.stg --metrics-file metrics -- "$BIN/crops" 20 >truth 2>closing
	stagetrace report run.stg --format json >report.json
	expect_json report.json '[.paths[] | .stream_name, .timed, .completed] == ["door", 20, 20, "till", 20, 20]'
	expect_json report.json '.paths[] | [.parts[].module_name | values] == ["decode", "detect", "cut", "classify"]'
	expect_json report.json "([.paths[].latency] | add / 2 / $(cat truth)) as \$ratio | \$ratio > 0.9 and \$ratio < 1.1"
	expect_json report.json '[.edges[] | select(.declared) | .from.module_name, .to.module_name] == ["detect", "cut"]'
	expect_match closing '^  door: decode -> classify +20 '
	expect_match metrics '^stagetrace_path_latency_seconds_count\{stream="till",.*from_module="decode",.*to_module="classify".*\} 20$'
	expect_match metrics '^stagetrace_path_latency_seconds_bucket\{stream="till",.*le="0.015"\} 0$'
	expect_match metrics '^stagetrace_path_part_seconds_total\{stream="door",.*,module="detect",.*place="in"\} '
	stagetrace export run.stg -o run.json
	expect_equal "$(paths run.json)" "$(paths run.stg)"
}

test_an_edge_is_kept_for_a_recorder_that_attaches_later() {
	"$BIN/crops" 5 >/dev/null &
	wait_until compgen -G "/proc/$!/fd/100" >/dev/null
	stagetrace record -o run.stg -p $! 2>/dev/null
	stagetrace report run.stg --format json >report.json
	expect_json report.json '[.edges[] | select(.declared) | .to.module_name] == ["cut"]'
}

test_a_rule_on_a_paths_latency_triggers_the_flight_recorder() {
	stagetrace record --flight-recorder 10s -o dumps --trigger 'till..classify:latency>20ms' \
		--trigger 'door..:latency>1h' --trigger '..decode:latency>1ms' -- "$BIN/crops" 5 >/dev/null 2>closing
	stagetrace report dumps/*.stg --format json >report.json
	expect_json report.json '.recording.trigger | test("^classify/PROCESS ended a path from decode that took .* on stream till")'
	expect_match closing "'\.\.decode:latency>1ms' matched no"
	expect_no_match closing "'door.*matched no"
}

tap_main "$@"
