#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Several traces as one, directories of slices, and selections from them.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

# One frame of 5 ms, which ends 10 ms after the start.
brief_dump() {
	dump_of "stage ${1:-shop} detect PROCESS" '10ms span 0 door 0 5ms'
}

pipelines() {
	stagetrace report "$@" --format json | jq -r '[.pipeline_profiles[].pipeline_name] | join(" ")'
}

# The ms from the first slice to the second.
distance() {
	stagetrace export "$@" | jq '[.traceEvents[] | select(.ph == "X" and .args.domain == null).ts]
		| (max - min) / 1000'
}

test_dumps_of_one_boot_share_their_clock_and_rows() {
	DUMP_BOOT=one brief_dump >a.stg
	# The wall clock was stepped between them.
	DUMP_BOOT=one DUMP_UPTIME=2 DUMP_LATER=3600 brief_dump >b.stg
	expect_equal "$(distance b.stg a.stg)" 2000
	stagetrace report a.stg b.stg --format json >report.json
	expect_json report.json 'stage("detect").completed == 2 and .duration == 2010'
}

test_a_pause_between_recordings_makes_no_drops() {
	DUMP_BOOT=one dump_of 'stage shop detect PROCESS' '1ms begin 0 door 99' '2ms stop' >a.stg
	for i in {1..20}; do echo "${i}0ms span 0 door $i 1ms"; done |
		cat <(echo 'stage shop detect PROCESS') - | DUMP_BOOT=one DUMP_UPTIME=5 make_dump >b.stg
	stagetrace report a.stg b.stg --format json >report.json
	expect_json report.json 'stage("detect") | .dropped == 0 and .unknown == 1'
}

test_boards_align_by_the_wall_clock_and_keep_their_names() {
	DUMP_BOOT=one DUMP_HOST=left brief_dump >a.stg
	DUMP_BOOT=two DUMP_HOST=right DUMP_UPTIME=500 DUMP_LATER=30ms brief_dump >b.stg
	expect_equal "$(distance a.stg b.stg)" 30
	expect_equal "$(pipelines a.stg b.stg)" 'left/shop right/shop'
	expect_equal "$(distance a.stg b.stg --offset -20ms)" 10
	expect_equal "$(distance a.stg b.stg --offset a.stg=5ms --offset 2=1)" 1025
	expect_status 2 stagetrace report a.stg b.stg --offset c.stg=1
}

test_a_hundred_pipelines_with_the_same_streams_and_keys_keep_their_paths() {
	awk 'BEGIN {
		for (i = 0; i < 100; i++)
			print "stage shop" i, "decode PROCESS\nstage shop" i, "detect PROCESS"
		for (key = 0; key < 10; key++)
			for (stage = 0; stage < 2; stage++)
				for (i = 0; i < 100; i++)
					print 40 * key + 10 * stage + 10 "ms span", 2 * i + stage, "door", key, "5ms"
	}' | make_dump >run.stg
	stagetrace report run.stg --format json >report.json
	expect_json report.json '[.paths[] | [.timed, .latency]] | length == 100 and unique == [[10, 15]]'
}

test_boards_of_one_name_are_told_apart_by_their_files() {
	mkdir x y
	DUMP_BOOT=one brief_dump | tee a.stg >x/run.stg
	DUMP_BOOT=two brief_dump | tee b.stg >y/run.stg
	expect_equal "$(pipelines a.stg b.stg)" 'a.stg/shop b.stg/shop'
	expect_equal "$(pipelines x/run.stg y/run.stg)" 'x/run.stg/shop y/run.stg/shop'
}

test_one_boards_losses_and_closings_do_not_touch_anothers_frames() {
	DUMP_HOST=left dump_of 'stage shop detect PROCESS' '1ms begin 0 door 0' '5ms gap 6ms 7' \
		'7ms close door' >a.stg
	DUMP_HOST=right dump_of 'stage shop detect PROCESS' '1ms begin 0 door 0' '9ms stop' >b.stg
	stagetrace report b.stg a.stg --format json >report.json 2>err
	expect_json report.json '[stages | [.unknown, .ongoing, .dropped]] == [[1, 0, 0], [0, 1, 0]]'
	stagetrace export b.stg a.stg 2>err | stagetrace report - --format json 2>err | cmp - report.json
}

test_files_with_the_same_pids_and_ids_stay_apart_and_their_clocks_are_reported() {
	echo '[{"ph":"b","name":"n","cat":"c","pid":1,"id":1,"ts":0},
		{"ph":"e","name":"n","cat":"c","pid":1,"id":1,"ts":3000}]' >a.json
	sed 's/:0}/:1000}/; s/3000/9000/' a.json >b.json
	expect_status 0 stagetrace export a.json b.json
	expect_one_line 'b.json cannot be aligned with that of a.json'
	expect_json out '.traceEvents | map(select(.id)) | (map(.pid), map(.id)) | unique | length == 2'
	expect_json out '[.traceEvents[].args.name | values] == ["a.json/1", "b.json/1"]'
	expect_status 0 stagetrace report a.json b.json --offset 1ms --format json
	expect_json out '[stages.latency] == [3, 8] and .duration == 10'
	expect_equal "$(cat err)" ''
}

test_a_dump_and_a_frameworks_json_land_on_one_timeline() {
	brief_dump >a.stg
	echo '{"baseTimeNanoseconds":1700000000000000000,"traceEvents":[
		{"ph":"X","name":"conv","pid":2,"tid":7,"ts":12000,"dur":1000,"args":{"n":[1]}}]}' >b.json
	expect_equal "$(distance a.stg b.json)" 7
	stagetrace export a.stg b.json -o both.json
	expect_json both.json '.traceEvents | map(select(.ph == "X")) | .[1].args.n == [1] and .[0].pid != .[1].pid'
	stagetrace export both.json | stagetrace report - --format json >report.json
	expect_json report.json '[stages.latency] | sort == [1, 5]'
}

test_a_warning_names_the_file_that_is_cut() {
	brief_dump >a.stg
	shop_dump 3 | head -c -100 >b.stg
	expect_status 0 stagetrace report a.stg b.stg --format json
	expect_match err '^stagetrace: b.stg has no end'
	expect_no_match err a.stg
}

test_the_version_1_sample_comes_back_from_json_with_the_same_report() {
	local dump=$ROOT/selftests/store/version1.stg

	stagetrace report "$dump" --format json >report.json 2>err
	expect_json report.json '([stages.dropped] | add) > 0 and .lost_events > 0'
	stagetrace export "$dump" -o trace.json 2>err
	stagetrace report trace.json --format json 2>err | cmp - report.json
}

test_an_export_that_is_cut_still_has_its_stages() {
	shop_dump 3 | stagetrace export - >whole.json
	head -c 20000 whole.json >cut.json
	expect_status 0 stagetrace report cut.json --format json
	expect_json out '[stages.latency] == [5, 10, 20]'
}

test_a_cnstream_export_has_its_shape_and_the_same_figures() {
	shop_dump 2 >shop.stg
	stagetrace export shop.stg --format cnstream >trace.json
	expect_match trace.json '\{"name":"OVERALL","ph":"e","args":\{"stream_name":"till","timestamp":0\},"ts":1000086000,"pid":"pipeline","cat":"till_pipeline_OVERALL","id":0\}'
	stagetrace report trace.json --format json >report.json
	expect_json report.json '[stages, overall | [.completed, .latency]] == [[40, 5], [40, 10], [40, 20], [40, 35]]'
}

test_filters_choose_pipelines_modules_and_streams() {
	shop_dump 2 >shop.stg
	DUMP_HOST=other brief_dump yard >yard.stg
	expect_equal "$(pipelines shop.stg yard.stg --pipeline yard)" other/yard
	expect_equal "$(pipelines shop.stg yard.stg --pipeline 'board7/*')" board7/shop
	stagetrace report shop.stg --module 'dec*,encode' --stream till --format json >report.json
	expect_json report.json '[modules.module_name] == ["decode", "encode"] and .events == 80'
	expect_json report.json 'stages | [.stream_profiles[].stream_name] == ["till"]'
	stagetrace export shop.stg --module detect >trace.json
	expect_json trace.json '[.traceEvents[] | select(.ph == "X").name] | unique == ["detect"]'
	expect_status 0 stagetrace report shop.stg --stream attic
	expect_match out 'No frame passes the filter'
}

test_a_filter_that_hides_load_gives_no_verdict() {
	awk 'BEGIN { print "stage shop read PROCESS\nstage shop slow PROCESS"
		for (i = 0; i < 100; i++)
			printf "%dms span 0 door %d 1ms 0 7\n%dms span 1 door %d 10ms 0 7\n", 11 * i + 1, i, 11 * i + 11, i
	}' | make_dump >busy.stg
	stagetrace report busy.stg >out
	expect_match out 'Bottleneck: slow'
	stagetrace report busy.stg --module read,slow >out
	expect_match out 'No cause is named'
}

test_a_device_is_chosen_by_its_name_or_number() {
	local pid

	for pid in 0 1 2; do
		echo "{\"ph\":\"X\",\"name\":\"k\",\"pid\":$pid,\"ts\":0,\"dur\":$((pid + 1))000},"
		echo "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":$pid,\"args\":{\"name\":\"python\"}},"
		echo "{\"ph\":\"M\",\"name\":\"process_labels\",\"pid\":$pid,\"args\":{\"labels\":\"GPU $pid\"}},"
	done | cat <(echo '[') - >trace.json
	stagetrace report trace.json --device '0,*GPU 2' --format json >report.json
	expect_json report.json '[stages.latency] == [1, 3]'
}

test_a_device_is_found_inside_tensorflows_paths() {
	local pid=0 name

	for name in '/job:a/task:0/cpu:0 Compute' '/job:a/task:0/gpu:0 Compute' '/gpu:0/stream:1 Compute' \
		'/device:GPU:1/memcpy Compute'; do
		echo "{\"ph\":\"X\",\"name\":\"k\",\"pid\":$((++pid)),\"ts\":0,\"dur\":${pid}000},"
		echo "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":$pid,\"args\":{\"name\":\"$name\"}},"
	done | cat <(echo '[') - >trace.json
	for name in '0 2,3' '1 4' 'cpu:0 1'; do
		stagetrace report trace.json --device "${name% *}" --format json >report.json
		expect_json report.json "[stages.latency] | sort == [${name#* }]"
	done
}

test_an_export_of_several_producers_traces_keeps_their_pipelines() {
	local rows='[.pipeline_profiles[] | [.pipeline_name, .module_profiles[].module_name, .gauges[].gauge_name]]'

	echo '[{"ph":"X","name":"n","pid":1,"ts":0,"dur":5},{"ph":"C","name":"c","id":7,"pid":1,"ts":1,"args":{"v":1}}]' |
		tee a.json >b.json
	stagetrace export a.json b.json -o both.json 2>err
	stagetrace export both.json -o again.json
	for files in 'a.json b.json' both.json again.json; do
		# shellcheck disable=SC2086 # a list of words
		stagetrace report $files --format json >report.json 2>err
		expect_json report.json "$rows == [[\"a.json/trace\", \"1\", \"1/c[7] v\"], [\"b.json/trace\", \"1\", \"1/c[7] v\"]]"
	done
}

test_spans_from_outside_the_recording_stretch_it_but_loads_do_not() {
	dump_of 'stage shop detect PROCESS' 'stage shop model LOAD 1' '-500 span 1 door 0 1' \
		'-9 span 0 door 0 1' '-5 span 0 door 1 2' '20 span 0 door 2 3' '1 stop' >replay.stg
	stagetrace report - --format json < <(cat replay.stg) >report.json
	expect_json report.json '.duration == 30000'
	stagetrace report replay.stg --from 0 --to 2 --format json >report.json
	expect_json report.json 'stage("detect").latency == 1000'
	stagetrace report replay.stg --last 1 --format json >report.json
	expect_json report.json 'stage("detect").latency == 3000'
}

# Slices of a real recording of 100,000 frames, each of which is open while the next 5 begin.
record_slices() {
	stagetrace record -o slices --storage-limit "$1" -- "$BIN/overlapping" 100000 2>err
}

test_slices_read_as_one_trace_by_their_directory_or_their_names() {
	record_slices 4M
	(($(find slices -name '*.stg' | wc -l) > 2))
	stagetrace report slices --format json >report.json
	expect_json report.json '.events == 200000 and (stages | .completed == 100000
		and .dropped + .ongoing + .unknown + .unmatched == 0)'
	# shellcheck disable=SC2046 # a list of files
	stagetrace report $(find slices -name '*.stg' | sort -r) --format json | cmp - report.json
	expect_status 0 stagetrace check slices
}

test_a_missing_slice_is_a_counted_loss_and_no_drop() {
	record_slices 4M
	rm slices/slice-*2.stg
	: >slices/slice-99999999.stg
	expect_status 0 stagetrace report slices --format json
	expect_json out '.lost_events > 0 and (.events + .lost_events | between(200000; 200020))'
	expect_json out 'stages | .dropped == 0 and .unknown > 0 and .unmatched == 0'
}

test_a_directory_can_be_read_while_its_oldest_slices_go() {
	stagetrace record -o slices --storage-limit 1M -- "$BIN/overlapping" 300000 2>err &
	wait_until compgen -G 'slices/*2.stg'
	while kill -0 $! 2>/dev/null; do
		expect_status 0 stagetrace report slices --format json
		expect_json out '[stages.dropped] | all(. == 0)'
	done
	wait $!
	[[ ! -e slices/slice-00000001.stg ]]
}

test_a_directory_goes_on_by_the_wall_clock_after_a_reboot() {
	mkdir slices
	DUMP_BOOT=one DUMP_UPTIME=5000 brief_dump >slices/slice-9.stg
	DUMP_BOOT=two DUMP_LATER=60 brief_dump >slices/flight-10-x.stg
	stagetrace report slices --format json >report.json
	expect_json report.json '.duration == 60010 and stage("detect").completed == 2'
	stagetrace report slices --last 1 --format json >report.json
	expect_json report.json 'stage("detect").completed == 1'
}

test_a_window_needs_no_copy_of_a_pipe() {
	shop_dump 60 >shop.stg
	prlimit --fsize=0 stagetrace report <(cat shop.stg) --from 1 --to 2 --format json | cat >report.json
	expect_json report.json 'overall.completed == 20'
	expect_status 1 stagetrace report <(cat shop.stg) --from 61
	expect_one_line 'lasts only'
}

test_a_window_does_not_read_the_blocks_far_from_it() {
	"$BUILD/selftests/store/cameras" 100000 >cameras.stg
	stagetrace report cameras.stg --from 6 --to 7 --format json >before.json
	scribble cameras.stg $(($(block_offset cameras.stg 4) + 100))
	scribble cameras.stg $(($(block_offset cameras.stg 34) + 100))
	stagetrace report cameras.stg --from 6 --to 7 --format json | cmp - before.json
	stagetrace report cameras.stg >out
	expect_match out 'in 2 places'
}

test_a_long_job_shows_progress_on_a_terminal_only() {
	seq 40000 | awk '{ printf "%s{\"ph\":\"X\",\"ts\":%d,\"dur\":1}", (NR > 1 ? "," : "["), $1 }' >trace.json
	# More than a pipe and a chunk hold, so that the reader is under way before the pause.
	echo '(head -c 600000 trace.json; sleep 0.7; tail -c +600001 trace.json) |
		stagetrace report - -o out --force' >job
	script -qec 'bash job' /dev/null >screen
	expect_match screen 'Reading JSON'
	bash job 2>err
	expect_equal "$(cat err)" ''
}

test_the_time_between_flight_dumps_is_no_loss_and_lowers_no_rate() {
	local figures='[stages, overall | [.fps, .longest_stall]]'

	mkdir dir
	DUMP_BOOT=one shop_dump 2 >dir/flight-1-x.stg
	DUMP_BOOT=one DUMP_UPTIME=60 shop_dump 2 >dir/flight-2-x.stg
	expect_status 0 stagetrace check dir
	expect_status 0 stagetrace report dir --format json -o report.json
	expect_one_line 'covers 2 separate flight dumps'
	expect_json report.json "$figures | unique == [[20, 50]]"
	expect_json report.json '.lost_events == 0 and (stage("encode").utilization | between(0.39; 0.41))'
	stagetrace export dir 2>err | stagetrace report - --format json 2>err | cmp - report.json
}

test_one_recordings_flight_dumps_lose_nothing_between_them() {
	record_slices 4M
	mkdir dir
	cp slices/slice-*01.stg dir/flight-1-x.stg
	cp slices/slice-*03.stg dir/flight-2-x.stg
	expect_status 0 stagetrace check dir
}

test_traces_that_hold_the_same_events_are_refused() {
	record_slices 4M
	cp -r slices copy
	expect_status 1 stagetrace report slices copy
	expect_one_line 'slices and copy hold the same'
	expect_status 1 stagetrace report slices slices/slice-*02.stg
	DUMP_BOOT=one shop_dump 2 >a.stg
	stagetrace export a.stg --to 1 -o early.json
	stagetrace export a.stg --from 1 -o late.json
	expect_status 1 stagetrace report a.stg late.json
	expect_one_line 'a.stg and late.json hold the same'
	expect_status 0 stagetrace report early.json late.json --format json
	expect_json out 'overall.completed == 40'
}

test_an_export_of_several_recordings_is_refused_beside_any_of_them() {
	DUMP_BOOT=one shop_dump 2 >a.stg
	DUMP_BOOT=two shop_dump 2 >b.stg
	stagetrace export a.stg b.stg -o both.json
	stagetrace export both.json --to 1 -o early.json
	for trace in a.stg b.stg; do
		expect_status 1 stagetrace report both.json $trace
		expect_one_line "both.json and $trace hold the same"
		expect_status 1 stagetrace report early.json $trace
	done
	stagetrace export a.stg b.stg --from 1 -o late.json
	expect_status 0 stagetrace report early.json late.json
}

test_a_load_that_each_recording_repeats_counts_once() {
	mkdir dir
	DUMP_BOOT=one dump_of 'stage shop model LOAD 1' '-7 begin 0 door 0' '-5 end 0 door 0' '1 stop' \
		>dir/slice-1.stg
	DUMP_BOOT=one DUMP_UPTIME=10 dump_of 'stage shop model LOAD 1' '-14999ms span 0 door 0 2001ms' \
		'1 span 0 door 0 1' >dir/slice-2.stg
	DUMP_BOOT=one DUMP_UPTIME=20 dump_of 'stage shop model LOAD 1' '-27 begin 0 door 0' \
		'-24999ms end 0 door 0' '1 stop' >dir/slice-3.stg
	stagetrace report dir --format json >report.json
	expect_json report.json 'stages | .completed == 2 and .latency == 1500 and .unknown == 0'
	stagetrace report dir/*.stg --format json >report.json
	expect_json report.json 'stages | .completed == 2'
}

test_a_windows_export_keeps_the_fates_that_were_decided_outside_it() {
	local figures='[stages | [.completed, .dropped, .ongoing, .latency]]' i

	{
		printf '%s\n' 'stage p a PROCESS' 'stage p b PROCESS 2' '1ms begin 1 s 0' '2ms gap 3ms 5' \
			'11ms begin 0 s 99' '12ms end 1 s 0'
		for i in {20..39}; do echo "${i}ms span 0 s $i 1us"; done
		echo '60ms end 0 s 99'
	} | make_dump >p.stg
	stagetrace report p.stg --from 10ms --to 50ms --format json >report.json
	expect_json report.json "$figures | sort == [[1, 0, 0, null], [20, 0, 1, 0.001]]"
	stagetrace export p.stg --from 10ms --to 50ms | stagetrace report - --format json >back.json
	expect_json back.json "$figures | sort == [[1, 0, 0, null], [20, 0, 1, 0.001]]"
}

tap_main "$@"
