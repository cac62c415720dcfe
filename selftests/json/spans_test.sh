#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016 # jq has variables too
# Another producer's nested spans: their own and total time, their ranking and their stacks.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

# trace_of: trace.json and report.json, from lines of NAME BEGIN LENGTH [TID [PID]], in ms.
trace_of() {
	awk '{ printf "%s{\"ph\":\"X\",\"name\":\"%s\",\"ts\":%.3f,\"dur\":%.3f,\"tid\":%d,\"pid\":%d}",
		(NR > 1 ? ",\n" : "["), $1, 1000 * $2, 1000 * $3, $4, $5 }' >trace.json
	stagetrace report trace.json --format "${1:-json}" >report.json
}

# expect_times NAME:OWN:TOTAL...
expect_times() {
	expect_equal "$(jq -r -L "$ROOT/selftests" 'include "report"; [stages | select(.total_time > 0)
		| "\(.process_name):\(.own_time):\(.total_time)"] | sort | join(" ")' report.json)" "$*"
}

test_own_time_leaves_out_the_spans_inside_on_the_same_thread() {
	printf '%s\n' 'leaf 12 3' 'inner 10 20' 'main 0 100' 'worker 5 50 1' | trace_of
	expect_times inner:17:20 leaf:3:3 main:80:100 worker:50:50
	expect_equal "$(stagetrace report trace.json --format folded | xargs)" \
		'trace;0;main 80000 trace;0;main;inner 17000 trace;0;main;inner;leaf 3000 trace;0;worker 50000'
}

test_of_spans_that_begin_together_the_longer_holds_the_shorter() {
	printf '%s\n' 'leaf 0 1' 'inner 0 4' 'main 0 10' 'next 10 2' | trace_of
	expect_times inner:3:4 leaf:1:1 main:6:10 next:2:2
}

test_a_function_that_calls_itself_has_its_total_time_once() {
	printf '%s\n' 'walk 0 10' 'visit 1 8' 'walk 2 5' 'walk 0 3 1' | trace_of
	expect_times visit:3:8 walk:10:13
}

test_the_sums_that_clang_and_pytorch_draw_as_spans_take_no_time() {
	cat >trace.json <<-'END'
		[{"ph":"X","name":"Frontend","pid":7,"tid":7,"ts":0,"dur":4000},
		{"ph":"X","name":"Total loss","pid":7,"tid":7,"ts":1000,"dur":1000,"args":{"count":1}},
		{"ph":"X","name":"Total Frontend","pid":7,"tid":8,"ts":0,"dur":4000,"args":{"count":1,"avg ms":4}},
		{"ph":"X","name":"PyTorch Profiler (0)","cat":"Trace","pid":"Spans","tid":"PyTorch Profiler","ts":0,"dur":5000}]
	END
	stagetrace report trace.json --format json >report.json
	expect_times Frontend:3:4 'Total loss:1:1'
	expect_equal "$(stagetrace report trace.json --slowest 5 | grep -c 'Total Frontend\|Profiler')" 0
	expect_match <(stagetrace report trace.json --all) 'PyTorch Profiler \(0\) +0 ns .* 1 +5.00 ms'
}

test_the_headers_that_clang_writes_as_async_spans_take_their_threads_time() {
	cat >trace.json <<-'END'
		[{"ph":"b","name":"Source","cat":"Source","id":0,"pid":7,"tid":7,"ts":1000},
		{"ph":"e","name":"Source","cat":"Source","id":0,"pid":7,"tid":7,"ts":6000},
		{"ph":"X","name":"ParseClass","pid":7,"tid":7,"ts":4000,"dur":3000},
		{"ph":"X","name":"Frontend","pid":7,"tid":7,"ts":0,"dur":10000}]
	END
	stagetrace report trace.json --format json >report.json
	expect_times Frontend:4:10 ParseClass:3:3 Source:3:5
}

test_all_shortens_no_name_of_a_process() {
	cat >trace.json <<-'END'
		[{"ph":"X","name":"MatMul","pid":"/gpu:0/stream:12 Compute","ts":0,"dur":5},
		{"ph":"X","name":"MatMul","pid":"/gpu:0/stream:all Compute","ts":0,"dur":5}]
	END
	expect_match <(stagetrace report trace.json --all) '/gpu:0/stream:12 Compute +MatMul'
}

# calls_of FILE: from lines of PID LENGTH NAME, in us. Each is called 20 times.
calls_of() {
	awk '{ name = $0; sub(/^[^ ]+ [^ ]+ /, "", name)
		for (i = 0; i < 20; i++)
			printf "%s{\"ph\":\"X\",\"name\":\"%s\",\"ts\":%d,\"dur\":%d,\"tid\":%d,\"pid\":%d}",
				(n++ ? ",\n" : "["), name, i * 20000, $2, NR, $1 }' >"$1"
}

# expect_worse MODULE/PROCESS...: from before.json to after.json.
expect_worse() {
	expect_equal "$(stagetrace diff before.json after.json --format json |
		jq -r '.stages[] | select(.worse != []) | "\(.module_name)/\(.process_name)"')" "$(printf '%s\n' "$@")"
}

test_diff_pairs_spans_whose_pids_and_addresses_changed() {
	printf '%s\n' '99 1000 step' '100 5000 step' '99 1000 mul at 0x7f24e09b7200' | calls_of before.json
	printf '%s\n' '512 9000 step' '511 1000 step' '511 2000 mul at 0x7fdf4564d110' | calls_of after.json
	expect_worse '99/mul at 0x7f24e09b7200' 100/step
}

test_diff_does_not_guess_among_spans_that_differ_only_in_their_addresses() {
	printf '%s\n' '1 1000 add at 0x7f0000001000' '1 5000 add at 0x7f0000002000' '1 1000 op 0x1f' | calls_of before.json
	printf '%s\n' '1 5000 add at 0x7e0000001000' '1 5000 op 0x2f' | calls_of after.json
	expect_worse
}

test_diff_fails_on_a_tiny_span_only_once_it_takes_a_share_of_the_time() {
	printf '%s\n' '1 10000 step' '1 5 cast' '1 5 lookup' | calls_of before.json
	printf '%s\n' '1 10000 step' '1 50 cast' '1 500 lookup' | calls_of after.json
	expect_worse 1/lookup
}

test_diff_of_many_spans_shows_the_longest_and_those_that_got_worse() {
	seq 30 | awk '{ print 1, 100 * $1, "op" $1 }' | calls_of before.json
	seq 30 | awk '{ print 1, ($1 == 2 ? 400 : 100 * $1), "op" $1 }' | calls_of after.json
	stagetrace diff before.json after.json >out
	expect_equal "$(sed -n 's|.* 1/op\([0-9]*\) *before.*|\1|p' out | sort -n | xargs)" "2 $(seq 15 30 | xargs)"
	expect_match out 'only in the JSON: 13'
}

test_spans_that_cross_share_their_threads_time() {
	printf '%s\n' 'first 0 10' 'second 6 10' | trace_of
	expect_times first:6:10 second:10:10
}

test_a_window_has_only_the_time_within_it() {
	printf '%s\n' 'main 0 100' 'early 10 20' 'late 40 30' | trace_of
	stagetrace report trace.json --from 20ms --to 50ms --format json >report.json
	expect_times early:10:10 late:10:10 main:10:30
}

test_begins_and_ends_nest_by_thread_and_async_ones_by_id() {
	echo '[{"ph":"B","name":"open","ts":0},{"ph":"b","name":"load","id":1,"ts":1000},{"ph":"B","name":"call","ts":2000},
		{"ph":"b","name":"parse","id":1,"ts":3000},{"ph":"e","name":"parse","id":1,"ts":4000},{"ph":"E","ts":5000},
		{"ph":"e","name":"load","id":1,"ts":9000}]' >trace.json
	stagetrace report trace.json --format json >report.json
	# Nothing tells of the one that never ends after its thread's last event.
	expect_times call:3:3 load:7:8 open:2:5 parse:1:1
}

# The expected times come from asking, for each ms, which spans hold it.
test_random_trees_have_the_times_of_a_count_by_the_millisecond() {
	awk 'function grow(from, to, depth,  at, size) {
			for (at = from; depth < 6 && (at += int(rand() * 4)) < to - 1; at += size) {
				size = 1 + int(rand() * (to - at - 1))
				print "f" int(rand() * 5), at, size
				grow(at, at + size, depth + 1)
			}
		} BEGIN { srand(7); grow(0, 400, 0) }' >spans
	tac spans | trace_of
	mapfile -t expected < <(awk '{ for (t = $2; t < $2 + $3; t++) { innermost[t] = $1; total[$1] += !held[$1, t]++ } }
		END { for (t in innermost) own[innermost[t]]++; for (f in total) print f ":" own[f] + 0 ":" total[f] }' spans | sort)
	expect_times "${expected[@]}"
}

test_the_text_opens_with_what_took_the_time_in_one_screen() {
	{
		echo 'main 0 300'
		seq 100 | awk '{ print "helper" $1, $1 / 200, 0.002 }'
		seq 0 19 | awk '{ print "hot", 1 + 14 * $1, 10 }'
	} | trace_of
	expect_json report.json 'stage("0"; "helper1").utilization < 0.001, (.findings[0].text | test("hot took .* 67%"))'
	stagetrace report trace.json >out
	(($(wc -l <out) <= 24)) || fail "$(<out)"
	expect_match <(grep -A 1 'By own time' out) '^  hot +200 ms +67% +200 ms +67% +20 '
	expect_match <(grep -A 1 'By total time' out) '^  main +99.8 ms +33% +300 ms +100% +1 '
	expect_match out '93 more have'
	expect_equal "$(stagetrace report trace.json --all | grep -c ' helper')" 100
}

test_like_processes_are_not_folded_into_one_ranking() {
	seq 60 | awk '{ print "step", 0, $1, 0, $1 }' | trace_of
	stagetrace report trace.json >out
	expect_match out '^  60 +step +60.0 ms '
	expect_match out 'of the 1.83 s that'
}

# many_names COUNT: brief calls with a name each, in steps of a hundred. A slow one comes last.
many_names() {
	awk -v count="$1" 'BEGIN { for (i = 0; i < count; i++) {
			if (i % 100 == 0) print "step#" i, i, 100
			print "call" i, i, i ? 0.5 : 0.1
		}
		print "slow", count, 9000 }' | trace_of folded 2>err
}

test_more_names_than_a_recording_has_stages_each_get_a_row() {
	many_names 17000
	expect_equal "$(wc -l <report.json) $(<err)" '17171 '
	stagetrace report trace.json >out
	expect_match <(grep -A 1 'By own time' out) '^  slow +9.00 s'
	expect_match <(stagetrace steps trace.json --step 'step#*') ': 170 iterations'
}

test_past_the_limit_on_names_the_briefest_share_a_row_unless_a_step_needs_them() {
	many_names 100000
	expect_match err 'The 1,001 that took the least time, up to 500 us each, share the row \(other spans\)'
	expect_match report.json '^trace;0;slow 9000000$'
	expect_match report.json '^trace;0;step#0;\(other spans\) 100$'
	stagetrace steps trace.json --step 'step#*' --fp-point call0 --bp-point call99 --format json >steps.json 2>err
	expect_json steps.json '(.steps | length) == 1000, .steps[0].fp_to_bp == 99.5'
}

tap_main "$@"
