#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# steps, the slowest frames, diff and check.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

readonly POINTS=(--fp-point forward --bp-point 'back*' --reduce net/reduce)

training_dump() {
	dump_of 'stage train - OVERALL' 'stage train forward PROCESS' 'stage train backward PROCESS' \
		'stage train net reduce' \
		'120us span 1 s 0 10us' '140us span 1 s 1 10us' '150us span 2 s 0 5us' \
		'170us span 2 s 1 10us' '200us span 0 s 1 100us' '240us span 1 s 2 10us' \
		'290us span 2 s 2 20us' '305us span 3 s 0 45us' '320us span 0 s 2 115us'
}

# noisy_dump SEED [DETECT_FACTOR [DROP_SHARE [PERIOD_MS]]]: latencies scatter by 30%, drift for a
# while, and now and then stall. The wait and the tiny stage differ wildly from run to run.
noisy_dump() {
	awk -v seed="$1" -v factor="${2:-1}" -v drops="${3:-0}" -v period="${4:-100}" 'BEGIN {
		srand(seed)
		print "stage shop decode PROCESS\nstage shop detect INPUT_QUEUE"
		print "stage shop detect PROCESS\nstage shop tiny PROCESS"
		split(4000 " " 100 + seed % 3 * 200 " " 10000 * factor " " 5 + seed % 2 * 10, usual)
		for (i = 0; i < 400; i++) {
			if (i % 20 == 0)
				drift = 0.95 + 0.1 * rand()
			at = i * period * 1000
			for (stage = 0; stage < 4; stage++) {
				took = int(usual[stage + 1] * drift * (0.7 + 0.6 * rand()) + (rand() < 0.01) * 25000)
				at += took
				print at "us", (stage == 2 && rand() < drops ? "drop" : "span"), stage, "door", i, took "us"
			}
		}
	}' | make_dump
}

test_steps_follow_their_definitions() {
	training_dump | stagetrace steps - "${POINTS[@]}" --format json >steps.json
	expect_json steps.json '[.steps[] | [.iteration, .iteration_time, .fp_to_bp, .refresh, .data_wait, .reduce]]
		== [[1, 0.1, 0.06, 0.03, null, 0], [2, 0.12, 0.06, 0.03, 0.03, 0.045]]'
	expect_json steps.json '.summaries[0] | .slowest == [2, 1] and .mean.iteration_time == 0.11
		and .minimum.data_wait == 0.03'
	training_dump | stagetrace steps - "${POINTS[@]}" >out
	expect_match out '^ +2 +0.000 s +120 us +60.0 us +30.0 us +30.0 us +45.0 us$'
	training_dump | stagetrace steps - --format csv >out
	expect_match out '^"train",2,0.32,0.12,,,,$'
}

test_each_pipeline_counts_its_own_iterations() {
	DUMP_HOST=a training_dump >a.stg
	DUMP_HOST=b DUMP_LATER=20us training_dump >b.stg
	stagetrace steps a.stg b.stg "${POINTS[@]}" --format json >steps.json
	expect_json steps.json '[.steps[] | [.pipeline_name, .iteration, .fp_to_bp]]
		== [["a/train", 1, 0.06], ["a/train", 2, 0.06], ["b/train", 1, 0.06], ["b/train", 2, 0.06]]'
	expect_status 1 stagetrace report a.stg b.stg --iteration 1
	expect_one_line 'choose one with --pipeline'
}

test_a_point_that_matches_nothing_is_an_error() {
	training_dump >train.stg
	expect_status 1 stagetrace steps train.stg --bp-point grad
	expect_one_line "matches 'grad': give --bp-point"
}

test_an_iteration_selects_the_frames_that_end_in_it() {
	training_dump | stagetrace report - --iteration 2 --format json >report.json
	expect_json report.json '.duration == 0.12 and stage("forward").completed == 1 and overall.latency == 0.115'
	training_dump >train.stg
	stagetrace report train.stg --step forward --iteration 2-3 --format json >report.json
	expect_json report.json 'stage("forward").completed == 2 and overall.completed == 1'
	expect_status 1 stagetrace report train.stg --iteration 3
	expect_one_line 'the trace has 2'
}

test_steps_agree_with_msprofs_own_figures() {
	need_cases
	stagetrace steps "$CASES/chrome/msprof.json.gz" --step 'Iteration [0-9]*' --fp-point 'FP_BP*' \
		--bp-point 'FP_BP*' --format json >steps.json
	zcat "$CASES/chrome/msprof.json.gz" | jq '.[] | select(.name == "Iteration 1").args' >theirs.json
	expect_json steps.json "$(cat theirs.json) as \$theirs | .steps[0]
		| (.iteration_time * 1e6 - \$theirs[\"Iteration Time(ns)\"],
		   .fp_to_bp * 1e6 - (\$theirs[\"BP End\"] - \$theirs[\"FP Start\"]) * 1e3,
		   .refresh * 1e6 - (\$theirs[\"Iteration End\"] - \$theirs[\"BP End\"]) * 1e3) | fabs < 20"
}

test_pytorchs_steps_on_the_gpu_are_not_taken_for_those_on_the_cpu() {
	need_cases
	expect_status 0 stagetrace steps "$CASES/chrome/kineto-rocm.json" --step 'python3/ProfilerStep*' --format json
	expect_json out '[.steps[].iteration_time] == [9.288291, 0.086083]'
	expect_status 0 stagetrace steps "$CASES/chrome/kineto-rocm.json" --step 'ProfilerStep*' --format json
	expect_json out '[.summaries[].pipeline_name] == ["trace/python3", "trace/python3 GPU 2"]'
}

test_the_slowest_frames_come_with_their_paths() {
	{
		shop_script 2
		printf '%s\n' '2001ms begin 3 till 7' '2004ms span 0 till 7 3ms' '2094ms span 1 till 7 80ms' \
			'2101ms end 3 till 7' '2101ms span 2 till 7 7ms'
	} | make_dump >shop.stg
	stagetrace report shop.stg --slowest 3 --format json >report.json
	expect_json report.json '[.slowest_frames[].latency] == [100, 35, 35]'
	expect_json report.json '.slowest_frames[0] | .stream_name == "till" and .frame == "7" and .end == 2101
		and .between_stages == 10 and [.path[] | [.module_name, .after, .latency]]
		== [["decode", 0, 3], ["detect", 13, 80], ["encode", 93, 7]]'
	stagetrace report shop.stg --slowest 1 --to 2 --format json >report.json
	expect_json report.json '[.slowest_frames[].latency] == [35]'
	stagetrace report shop.stg --slowest 1 >out
	expect_match out 'detect +80.0 ms +80%'
}

test_with_no_overall_stage_a_frame_lasts_from_first_to_last_and_keys_may_be_reused() {
	dump_of 'stage p a PROCESS 2' 'stage p b PROCESS 2' '2ms span 0 s 1 1ms' '5ms span 1 s 1 2ms' \
		'102ms span 0 s 1 1ms' '110ms span 1 s 1 2ms' >p.stg
	stagetrace report p.stg --slowest 5 --format json >report.json
	expect_json report.json '[.slowest_frames[] | [.latency, (.path | length)]] == [[9, 2], [4, 2]]'
}

test_diff_gives_each_stages_change() {
	shop_dump 2 >before.stg
	shop_script 2 | sed '/ 1 till /{/begin/d; s/end/drop/}; s/^stage shop encode/stage shop pack/' |
		make_dump >after.stg
	stagetrace diff before.stg after.stg --format json >diff.json
	expect_json diff.json '[.stages[] | [.module_name, .worse]] == [["decode", []],
		["detect", ["rate", "drops"]], ["encode", ["gone"]], [null, []], ["pack", []]]'
	expect_json diff.json '.stages[1] | .change_percent.fps == -50 and .after.dropped == 20'
	expect_status 0 stagetrace diff before.stg after.stg
	expect_match out 'change +\+0.0% +\+0.0% +\+0.0% +-50.0% +-20 +\+20$'
}

test_the_gate_passes_noise_and_fails_a_stage_a_fifth_slower() {
	local seed

	for seed in {1..8}; do
		noisy_dump "$seed" >before.stg
		noisy_dump $((seed + 100)) >same.stg
		noisy_dump $((seed + 200)) 1.2 >slower.stg
		expect_status 0 stagetrace diff before.stg same.stg --fail-above 10
		expect_status 0 stagetrace diff slower.stg before.stg --fail-above 10%
		expect_status 0 stagetrace diff before.stg slower.stg --fail-above 30
		expect_status 1 stagetrace diff before.stg slower.stg --fail-above 10
		expect_equal "$(sed '/^Paths/q' out | grep '^!' | cut -d' ' -f2)" detect
	done
}

test_the_gate_fails_new_drops_and_a_lower_rate() {
	noisy_dump 1 >before.stg
	expect_status 1 stagetrace diff before.stg <(noisy_dump 2 1 0.06) --fail-above 10
	expect_match out 'detect drops more frames'
	expect_status 1 stagetrace diff before.stg <(noisy_dump 2 1 0 125) --fail-above 10
	expect_match out 'decode delivers fewer'
}

test_a_gate_with_nothing_to_compare_does_not_pass() {
	echo '1 stop' | make_dump >empty.stg
	expect_status 1 stagetrace diff empty.stg empty.stg --fail-above 10
	expect_match err 'no stage has enough frames'
	expect_status 2 stagetrace diff empty.stg
	expect_status 2 stagetrace diff empty.stg empty.stg --fail-above much
}

test_check_passes_a_real_recording() {
	stagetrace record -o run.stg --sample memory -- "$BUILD/selftests/library/scenario" batches 5 2>err
	expect_status 0 stagetrace check run.stg
	expect_match out '^ok +--sample memory +[1-9]'
	expect_match out '^ok +the program +40 records'
}

test_check_finds_damage_a_cut_and_losses() {
	shop_dump 3 >shop.stg
	expect_status 0 stagetrace check shop.stg
	head -c "$(block_offset shop.stg 3)" shop.stg >cut.stg
	expect_status 1 stagetrace check cut.stg
	expect_equal "$(grep -o '^FAIL *[a-z]*' out | xargs)" 'FAIL completeness'
	scribble shop.stg $(($(block_offset shop.stg 3) + 100))
	expect_status 1 stagetrace check shop.stg
	expect_match out "^FAIL +checksums .* byte $(block_offset cut.stg 3)"
	expect_match out '^FAIL +losses +160 events'
}

test_check_names_each_source_that_left_no_data() {
	DUMP_OPTIONS='{"sample":["cpu@2,thermal"],"probe":["npu=lib.so:run"],"devices":"all","sched":true,
		"cycles":true,"v4l2":false}' \
		dump_of 'stage shop detect PROCESS' 'stage cpu load %25 128' '1ms gauge 1 5' \
		'5ms span 0 door 0 1ms' >run.stg
	expect_status 1 stagetrace check run.stg
	expect_equal "$(sed -n 's/^FAIL *\(.*[^ ]\) *was asked.*/\1/p' out | paste -sd,)" \
		'--devices,--probe npu,--sample thermal,--sched,--cycles'
	expect_match out '^ok +--sample cpu'
}

# row_dump SEED [AWK]: 600 frames, 25 a second, through infer, post, a queue and tiny. The AWK may
# change took[] in us, or the time "at" of frame k, and print more. Each varies by "noise".
row_dump() {
	awk -v seed="$1" 'BEGIN {
		srand(seed)
		print "stage p infer PROCESS\nstage p post PROCESS\nstage p tiny INPUT_QUEUE\nstage p tiny PROCESS"
		print "edge 0 1\nedge 1 2\nedge 2 3"
		for (k = 1; k <= 600; k++) {
			split("30000 300 100 20", took)
			split("0.02 0.01 0.5 0.5", noise)
			at = 40000 * k
			'"${2:-}"'
			for (i = 1; i <= 4; i++) {
				at += took[i] = int(took[i] * (1 + noise[i] * (rand() - 0.5)))
				print at "us span", i - 1, "s", k, took[i] "us 0", i < 3 ? 1 : 2 | "sort -n >events"
			}
		}
		close("sort -n >events")
		system("cat events")
	}' | make_dump
}

# expect_worse STATUS AWK: of row_dump with that, against one without.
expect_worse() {
	[[ -e before.stg ]] || row_dump 1 >before.stg
	row_dump 2 "$2" >after.stg
	stagetrace diff before.stg after.stg --format json >diff.json
	expect_status "$1" stagetrace diff before.stg after.stg --fail-above 10
}

test_the_gate_fails_a_steady_small_stage_and_only_names_one_that_is_lost_in_the_noise() {
	expect_worse 1 'took[2] = 360'
	expect_json diff.json '[.stages[] | select(.worse != []) | [.module_name, .worse]] == [["post", ["latency"]]]'
	expect_worse 0 'took[4] = 35'
	expect_match out 'no more than a rerun may differ: tiny'
}

test_the_gate_fails_a_path_that_got_slower_in_a_queue() {
	expect_worse 1 'took[3] = 6000'
	expect_match out '^  The path s: infer -> tiny takes longer \([56].[0-9]+ ms more in tiny/INPUT_QUEUE\)'
	expect_json diff.json 'all(.stages[]; .worse == []) and (.paths[0] | .worse == ["latency"] and .stream_name == "s"
		and .to.module_name == "tiny" and .grew_at.process_name == "INPUT_QUEUE")'
}

test_the_gate_fails_a_worse_p99_and_passes_one_hiccup() {
	expect_worse 1 'if (k % 40 == 0) took[2] = 1000'
	expect_json diff.json '[.stages[] | select(.worse != []) | [.module_name, .worse]] == [["post", ["tail"]]]'
	expect_match out 'post takes longer over its slowest frames'
	expect_worse 0 'if (k > 300 && k <= 315) took[2] = 1000'
}

test_the_gate_passes_frames_that_only_waited_for_a_busy_cpu() {
	local slow='if (k % 4) took[2] += 1000 * rand()'

	expect_worse 1 "$slow"
	expect_worse 0 "$slow"'; if (k % 10 == 0) print at "us usage 1 400ms 5ms" | "sort -n >events"'
}

test_a_worse_p99_that_a_busy_cpu_may_explain_is_still_named() {
	expect_worse 0 'if (k % 25 == 3) took[2] += 10000; if (k % 10 == 0) print at "us usage 1 400ms 5ms" | "sort -n >events"'
	expect_match out 'rerun may differ: post'
}

test_the_gate_fails_a_new_or_a_longer_stall() {
	expect_worse 1 'if (k == 300) took[1] = 1030000; if (k > 300) at += 1000000'
	expect_match out '^! New\. Stall: infer'
	expect_json diff.json '[.findings[] | [.change, .kind, .worse]] == [["new", "stall", true]]'
	expect_status 0 stagetrace diff after.stg before.stg --fail-above 10
	expect_match out '^  Gone\. Stall: infer'
	mv after.stg before.stg
	expect_worse 0 'if (k == 200) took[1] = 1130000; if (k > 200) at += 1100000'
	expect_worse 1 'if (k == 300) took[1] = 3030000; if (k > 300) at += 3000000'
	expect_match out '^! Longer\. Stall: infer'
}

test_the_gate_passes_a_bottleneck_that_takes_the_place_of_a_worse_one() {
	row_dump 1 'took[2] = 20000; noise[1] = 0; at = 50200 * k' >before.stg
	expect_worse 0 'took[1] = 10000; took[2] = 20000; noise[1] = 0; at = 30200 * k'
	expect_json diff.json '[.findings[] | [.change, .module_name, .worse]] == [["new", "post", false], ["gone", "infer", false]]'
}

# two_streams_dump OFFSET_MS: each frame takes 10 ms of one worker, and b's come so long after a's.
two_streams_dump() {
	awk -v offset="$1" 'BEGIN {
		print "stage p net INPUT_QUEUE\nstage p net PROCESS"
		for (k = 1; k <= 200; k++) {
			wait = offset < 10 ? 11 - offset : 1
			printf "%dms span 0 a %d 1ms\n%dms span 1 a %d 10ms\n", 40 * k + 1, k, 40 * k + 11, k
			printf "%dms span 0 b %d %dms\n", 40 * k + offset + wait, k, wait
			printf "%dms span 1 b %d 10ms\n", 40 * k + offset + wait + 10, k
		}
	}' | make_dump
}

test_the_gate_passes_streams_that_happen_to_meet_at_a_shared_stage() {
	expect_status 0 stagetrace diff <(two_streams_dump 20) <(two_streams_dump 1) --fail-above 10
	expect_match out 'change +\+81.8%'
}

test_a_diff_of_nothing_gives_no_verdict() {
	shop_dump 1 >shop.stg
	expect_status 1 stagetrace diff shop.stg shop.stg --module nope --fail-above 10
	expect_match out 'Nothing was judged'
	expect_no_match out 'No stage is worse'
}

test_check_says_when_there_are_no_frames() {
	echo '[{"ph":"C","name":"n","pid":1,"ts":0,"args":{"v":1}}]' >counters.json
	expect_status 1 stagetrace check counters.json
	expect_match out '^FAIL +frames +there are none'
}

test_processes_of_one_name_keep_their_own_rows() {
	local pid

	for pid in 1 2; do
		echo "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":$pid,\"args\":{\"name\":\"python\"}},"
		echo "{\"ph\":\"X\",\"name\":\"step\",\"pid\":$pid,\"ts\":0,\"dur\":${pid}000},"
	done | cat <(echo '[') - >ranks.json
	stagetrace report ranks.json --format json >report.json
	expect_json report.json '[modules.module_name] == ["python (pid 1)", "python (pid 2)"]'
	stagetrace steps ranks.json --step '*pid 2)/step' --format json >steps.json
	expect_json steps.json '[.steps[].iteration_time] == [2]'
}

test_each_rank_in_one_file_counts_its_own_steps_with_its_own_points() {
	local pid at

	for pid in 1 2; do
		echo "{\"ph\":\"M\",\"name\":\"process_name\",\"pid\":$pid,\"args\":{\"name\":\"python\"}},"
		for at in 10 20; do
			echo "{\"ph\":\"X\",\"name\":\"step\",\"pid\":$pid,\"ts\":$((at + pid))000,\"dur\":8000},"
			echo "{\"ph\":\"X\",\"name\":\"sync\",\"pid\":1,\"ts\":$((at + 4))000,\"dur\":${pid}000},"
		done
	done | cat <(echo '[') - >ranks.json
	expect_status 0 stagetrace steps ranks.json --step step --reduce sync --format json
	expect_json out '[.steps[] | [.pipeline_name, .iteration_time, .reduce]] == [
		["trace/python (pid 1)", 8, 3], ["trace/python (pid 1)", 10, 3],
		["trace/python (pid 2)", 8, null], ["trace/python (pid 2)", 10, null]]'
	expect_equal "$(cat err)" ''
	expect_status 0 stagetrace steps ranks.json --step '*pid 1)/s*'
	expect_one_line 'some steps overlap'
}

test_an_outputs_suffix_chooses_its_format() {
	shop_dump 1 >shop.stg
	stagetrace report shop.stg -o r.json
	expect_json r.json 'overall.completed == 20'
	stagetrace report shop.stg -o r.html
	expect_match r.html '<html'
	stagetrace report shop.stg -o text.json --format text
	expect_match text.json '^Pipeline shop'
	expect_status 2 stagetrace export shop.stg -o t.json.gz
	expect_one_line 'gzip'
}

tap_main "$@"
