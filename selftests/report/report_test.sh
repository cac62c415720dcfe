#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"
# shellcheck source=../report/cameras.sh
. "$ROOT/selftests/report/cameras.sh"

expect_narrow() {
	(($(wc -L <"$1") <= 100)) || fail "over 100 columns: $(cat "$1")"
}

# one_frame_each MODULE...
one_frame_each() {
	local stage=0 module

	for module; do
		echo "stage shop $module PROCESS"
		echo "$((stage * 10))ms begin $stage $module 0"
		echo "$((stage * 10 + 5))ms end $stage $module 0"
		stage=$((stage + 1))
	done | make_dump
}

on_terminal() {
	TERM=xterm script -qec "$1" /dev/null
}

test_json_has_the_known_figures() {
	shop_dump 3 >shop.stg
	stagetrace report shop.stg --format json >report.json
	expect_json report.json '.duration == 3000 and .events == 480 and .lost_events == 0'
	expect_json report.json '[modules.module_name] == ["decode", "detect", "encode"]'
	expect_json report.json '[stages.latency] == [5, 10, 20] and overall.latency == 35'
	expect_json report.json 'stage("detect") | .fps == 20 and .capacity_fps == 100 and .counter == 60'
	expect_json report.json 'stage("detect") | stream("till") | .fps == 10 and .longest_stall == 100'
	expect_json report.json '.pipeline_profiles[0] | has("bottleneck") and .bottleneck == null'
}

test_a_figure_without_data_is_null_or_blank() {
	printf '%s\n' 'stage shop detect PROCESS' '1ms begin 0 door 1' | make_dump >open.stg
	stagetrace report open.stg --format json >report.json
	expect_json report.json 'stage("detect") | .ongoing == 1 and .latency == null and .fps == null'
	for format in text csv json; do
		stagetrace report open.stg --format $format >out
		expect_no_match out '\b(nan|inf)\b'
	done
}

test_text_tells_a_stages_own_latency_from_end_to_end() {
	shop_dump 3 | stagetrace report - >out
	expect_equal "$(grep -Eo 'Own latency|End to end|^  [a-zA-Z]+ +60 +0 +[0-9.]+ ms' out | xargs)" \
		'Own latency decode 60 0 5.00 ms detect 60 0 10.0 ms encode 60 0 20.0 ms End to end OVERALL 60 0 35.0 ms'
	expect_match out 'encode .* 40% ####\.{6}$'
	expect_no_match out '^Bottleneck'
	expect_no_match out '^ +door |Warning|Ongoing'
}

test_text_marks_and_explains_the_bottleneck() {
	{
		printf '%s\n' 'stage shop decode PROCESS' 'stage shop detect PROCESS'
		for ((i = 0; i < 300; i++)); do
			echo "$((i * 10 + 1))ms span 0 door $i 1ms"
			echo "$((i * 10 + 11))ms span 1 door $i 10ms"
		done
	} | make_dump >slow.stg
	stagetrace report slow.stg >out
	expect_match out '^> detect '
	expect_match out '^Bottleneck: detect'
	stagetrace report slow.stg --format csv >out
	expect_equal "$(grep ',1$' out | cut -d, -f2)" '"detect"'
}

test_text_stays_aligned_and_narrow_whatever_the_names() {
	local long
	long=$(printf 'x%.0s' {1..250})

	one_frame_each element{1..20} 検出器 "${long}1" "${long}2" "${long:0:40}" >names.stg
	stagetrace report names.stg --streams >out
	expect_narrow out
	# Every row of figures ends in a busy share of none, so all are equally wide.
	expect_equal "$(grep -c ' -$' out)" 48
	expect_equal "$(grep ' -$' out | while IFS= read -r row; do wc -L <<<"$row"; done | sort -u | wc -l)" 1
	expect_match out 'x\.\.x+1$'
	expect_match out 'x\.\.x+2$'
}

test_text_groups_a_modules_processes() {
	stagetrace report "$ROOT/selftests/store/version1.stg" >out
	expect_equal "$(grep -A2 -m1 '^. detect$' out | awk '{ print $1 }' | tail -n 2 | xargs)" \
		'INPUT_QUEUE PROCESS'
	expect_match out 'model/LOAD \(load\)'
}

test_packets_are_not_passed_off_as_frames() {
	printf '%s\n' 'stage shop pay PROCESS 32' 'stage shop encode PROCESS' \
		'2ms span 1 door 0 1ms' '4ms span 0 door 0 1ms' | make_dump >pieces.stg
	stagetrace report pieces.stg >out
	expect_match out 'pay +1\*'
	expect_no_match out 'encode.*\*'
	expect_match out '\* .*packets'
	stagetrace report pieces.stg --format json >report.json
	expect_json report.json 'stage("pay").counts == "pieces" and stage("encode").counts == "frames"'
}

test_a_source_fed_from_outside_is_called_unlinked() {
	printf '%s\n' 'stage shop udpsrc0 PROCESS 64' '2ms end 0 door 0' | make_dump >fed.stg
	stagetrace report fed.stg >out
	expect_match out 'udpsrc0 \(unlinked\)'
	expect_match out 'The time before it is unknown'
	expect_narrow out
}

test_text_shows_the_frames_that_are_not_plain() {
	printf '%s\n' 'stage shop detect PROCESS' '1ms begin 0 door 1' '2ms gap 3ms 1234' \
		'4ms end 0 door 2' '5ms begin 0 door 3' '6ms begin 0 door 4' | make_dump >odd.stg
	stagetrace report odd.stg >out
	expect_equal "$(grep -A1 'Stage *Ongoing' out | xargs)" 'Stage Ongoing Unknown Unmatched detect 2 1 1'
	expect_match out '1,234 events were lost'
	expect_narrow out
}

test_names_stay_text_everywhere() {
	one_frame_each '%1b[2J' '=1+1' '%20@sum' 'a"b,c%0ad' '%ff%fe' 'back\slash' >names.stg
	for format in text csv json; do
		stagetrace report names.stg --streams --format $format >out.$format
		expect_no_match out.$format '[[:cntrl:]]'
		iconv -f UTF-8 -t UTF-8 out.$format >/dev/null
	done
	expect_json out.json '[modules.module_name] ==
		["\u001b[2J", "=1+1", " @sum", "a\"b,c\nd", "\\xff\\xfe", "back\\slash"]'
	expect_match out.csv "^\"shop\",\"'=1\\+1\",\"PROCESS\",\"'=1\\+1\","
	expect_match out.csv "\"' @sum\""
	expect_match out.csv '"a""b,c\\x0ad"'
}

test_csv_has_the_figures_of_json() {
	shop_dump 3 >shop.stg
	stagetrace report shop.stg --format json >report.json
	stagetrace report shop.stg --format csv --streams >out.csv
	expect_equal "$(wc -l <out.csv)" 13
	jq -Rn '[inputs | split(",")] | [.[0], (.[] | select(.[1] == "\"detect\"" and .[3] == "\"till\""))]
		| transpose | map({ (.[0]): (.[1] | fromjson? // null) }) | add' out.csv >row
	expect_json report.json "stage(\"detect\") | stream(\"till\") | del(.losses) | inside($(cat row))"
}

test_gauges_have_a_csv_of_their_own() {
	dump_of 'stage npu =load %25 128' '1 gauge 0 10' '2 gauge 0 40' '4 gauge 0 -5' >load.stg
	stagetrace report load.stg --format gauge-csv >out.csv 2>err
	expect_equal "$(cat out.csv)" 'pipeline_name,gauge_name,unit,samples,mean,minimum,maximum,last
"npu","'"'"'=load","%",3,30,-5,40,-5'
}

test_json_names_the_stream_that_stands_out() {
	slow_camera_dump | stagetrace report - --format json >report.json
	expect_json report.json '[.pipeline_profiles[].outliers[] | [.stream_name, .module_name, .symptom]]
		== [["cam3", "decode", "slow"]]'
}

test_one_streams_text_leaves_out_the_branches_of_the_others() {
	slow_camera_dump | stagetrace report - --stream cam3 >out
	expect_match out '^ +decode +100 '
	expect_no_match out branch
}

test_colour_is_for_a_terminal_that_wants_it() {
	shop_dump 1 >shop.stg
	unset NO_COLOR
	on_terminal 'stagetrace report shop.stg' >coloured
	expect_match coloured $'\e\\['
	NO_COLOR=1 on_terminal 'stagetrace report shop.stg' >plain
	expect_no_match plain $'\e'
	sed $'s/\e\\[[0-9;]*m//g' coloured | cmp - plain
	on_terminal 'stagetrace report shop.stg -o file'
	expect_no_match file $'\e'
}

test_a_window_takes_its_end_and_leaves_out_its_start() {
	shop_dump 3 >shop.stg
	# Frames leave encode at 36 ms, 86 ms and so on.
	stagetrace report shop.stg --format json --from 36ms --to 0.186 >report.json
	expect_json report.json '.duration == 150 and .from == 36'
	expect_json report.json 'stage("encode").completed == 3'
	stagetrace report shop.stg --format json --from 30ms --to 40ms >report.json
	expect_json report.json 'overall | .completed == 1 and .latency == 35'
	stagetrace report shop.stg --format json --from 2 --to 1h >report.json
	expect_json report.json '.duration == 1000 and overall.completed == 20'
}

test_last_counts_from_the_end_of_a_file_or_a_pipe() {
	shop_dump 3 >shop.stg
	stagetrace report shop.stg --format json --last 500ms >report.json
	expect_json report.json '.from == 2500 and .duration == 500 and overall.completed == 10'
	shop_dump 3 | stagetrace report - --format json --last 500ms | cmp - report.json
	stagetrace report shop.stg --format json --last 1d >report.json
	expect_json report.json '.duration == 3000 and overall.completed == 60'
}

test_an_empty_window_is_explained() {
	shop_dump 3 >shop.stg
	expect_status 2 stagetrace report shop.stg --from 2 --to 1
	expect_one_line 'to must be later than --from'
	expect_status 2 stagetrace report shop.stg --last 0
	expect_status 2 stagetrace report shop.stg --last 1 --from 1
	expect_status 1 stagetrace report shop.stg --from 1m
	expect_one_line 'lasts only 3.00 s'
	expect_status 0 stagetrace report shop.stg --from 40ms --to 45ms
	expect_match out 'No frame .* in this window'
}

test_an_empty_trace_says_why_it_may_be() {
	echo '2 stop' | make_dump >empty.stg
	expect_status 0 stagetrace report empty.stg
	expect_match out 'No frames were recorded.*GStreamer'
	expect_status 0 stagetrace report empty.stg --format json
	expect_json out '.events == 0 and .duration == 2000 and .pipeline_profiles == []'
	expect_one_line 'has no frames'
}

test_a_cut_dump_reports_what_survives() {
	shop_dump 3 >shop.stg
	head -c $(($(block_offset shop.stg 5) + 100)) shop.stg >cut.stg
	expect_status 0 stagetrace report cut.stg
	expect_match out 'cut short'
	expect_status 0 stagetrace report cut.stg --format json
	expect_json out '.duration == 2000 and .events == 320 and (.recording.finished | not)'
	expect_match err 'after 2.00 s is missing'
}

test_a_damaged_block_is_a_counted_loss_and_no_drop() {
	{
		shop_script 1
		echo '999ms begin 1 door 99'
		echo '1 tick'
		shop_script 4 | sed '1,/^1 tick/d; /^2 tick/i 1999ms end 1 door 99'
	} | sed '0,/^1 tick/{/^1 tick/d}' | make_dump >shop.stg
	scribble shop.stg $(($(block_offset shop.stg 3) + 80))
	expect_status 0 stagetrace report shop.stg --format json
	expect_json out '.events == 481 and .lost_events == 161 and .duration == 4000'
	expect_json out 'stage("detect") | .completed == 60 and .dropped == 0 and .unknown == 1'
	expect_match err "damaged.* byte $(block_offset shop.stg 3)"
}

test_what_is_no_dump_gets_one_line() {
	: >empty
	mkdir nothing
	echo '{"events":[]}' >trace.json
	shop_dump 1 >shop.stg
	head -c 30 shop.stg >stub
	for case in 'missing:No such file' 'empty:is empty' 'trace.json:JSON' '/dev/zero:not a dump' \
		'nothing:directory' 'stub:cut or damaged'; do
		expect_status 1 stagetrace report "${case%%:*}"
		expect_one_line "${case#*:}"
	done
}

test_wrong_usage_gets_one_line_and_status_2() {
	for case in ':name the trace' '- -:only once' 'a --format xml:choose text, json, csv, html, gauge-csv or folded' \
		'a --from soon:such as 500ms' 'a --from:needs a value' 'a --streams=1:takes no value' \
		'a --stremas:unknown option .--stremas' 'a -xo b:unknown option .-x'; do
		# shellcheck disable=SC2086 # a list of words
		expect_status 2 stagetrace report ${case%%:*}
		expect_one_line "${case#*:}"
	done
	expect_status 2 stagetrace $'\e[2J'
	expect_one_line 'unknown command .\\x1b'
	expect_status 0 stagetrace report --help
	expect_match out '--last T'
	expect_narrow out
}

test_a_file_is_replaced_only_by_force() {
	shop_dump 1 >shop.stg
	echo precious >file
	expect_status 1 stagetrace report shop.stg -o file
	expect_one_line 'exists.*--force'
	expect_equal "$(cat file)" precious
	chmod 600 file
	stagetrace report shop.stg -o file --force
	expect_equal "$(stat -c %a file)" 600
	stagetrace report shop.stg | cmp - file
	expect_status 1 stagetrace report shop.stg -o ./shop.stg --force
	expect_one_line 'the trace itself'
}

test_a_failed_write_is_an_error() {
	shop_dump 1 >shop.stg
	expect_status 1 stagetrace report shop.stg -o /dev/full
	expect_one_line 'No space'
	expect_status 1 bash -c 'stagetrace report shop.stg >/dev/full'
	expect_status 1 stagetrace report shop.stg -o nowhere/file
	expect_one_line 'nowhere/file: No such file'
}

tap_main "$@"
