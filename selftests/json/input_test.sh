#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Chrome trace JSON from other producers, as input.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=../store/dumps.sh
. "$ROOT/selftests/store/dumps.sh"

readonly SPAN='{"ph":"X","name":"a","pid":1,"tid":1,"ts":0,"dur":1000}'

# report_of EVENT...: into report.json, from trace.json.
report_of() {
	(IFS=, && echo "[$*]") >trace.json
	stagetrace report trace.json --format json >report.json
}

# repeat TEXT COUNT
repeat() {
	head -c "$2" /dev/zero | tr '\0' "$1"
}

test_times_are_exact_to_the_nanosecond_in_any_notation() {
	report_of '{"ph":"X","name":"a","ts":"1715000000000000.010","dur":0.020}' \
		'{"ph":"X","name":"a","ts":1715000000000000.030,"dur":"2e-2"}' \
		'{"ph":"X","name":"a","ts":1.71500000000000005E+15,"dur":0.0195}'
	expect_json report.json '.duration == 0.00006 and .recording.started == "2024-05-06T12:53:20Z"'
	expect_json report.json 'stages | .completed == 3 and .latency == 0.00002 and .utilization == 1'
	stagetrace export trace.json >out.json
	expect_equal "$(grep -o '"ts":[0-9.]*' out.json | cut -d. -f2 | xargs)" '010 030 050'
}

test_ids_past_a_double_stay_two_in_the_export_too() {
	report_of '{"ph":"b","name":"a","cat":"c","id":9007199254740992,"ts":0}' \
		'{"ph":"b","name":"a","cat":"c","id":9007199254740993,"ts":1000}' \
		'{"ph":"e","name":"a","cat":"c","id":9007199254740992,"ts":3000}' \
		'{"ph":"e","name":"a","cat":"c","id":9007199254740993,"ts":4000}'
	expect_json report.json 'stages | .minimum_latency == 3 and .maximum_latency == 3'
	stagetrace export trace.json >out.json
	expect_json out.json '[.traceEvents[].id] | unique | length == 2'
	stagetrace report out.json --format json | cmp - report.json
}

test_an_open_array_or_a_last_comma_is_read_whole() {
	local text

	for text in "[$SPAN,$SPAN" "[$SPAN,$SPAN," "[$SPAN,$SPAN, ]" \
		"{\"traceEvents\":[$SPAN,$SPAN,],\"more\":[1]}" $'\xef\xbb\xbf\r\n'"[$SPAN,$SPAN]"$'\r\n'; do
		expect_status 0 stagetrace report - --format json <<<"$text"
		expect_json out 'stages.completed == 2 and .recording.finished'
		expect_equal "$(cat err)" ''
	done
}

test_a_cut_anywhere_in_an_event_keeps_the_whole_ones_and_gives_its_offset() {
	local length

	for ((length = 1; length < ${#SPAN}; length += 3)); do
		printf '[%s,%s' "$SPAN" "${SPAN:0:length}" >cut.json
		expect_status 0 stagetrace report cut.json --format json
		expect_one_line "cut short.* byte $((${#SPAN} + 2)),"
	done
	expect_json out 'stages.completed == 1 and (.recording.finished | not)'
	expect_status 0 stagetrace export cut.json
	expect_json out '.traceEvents | length == 1'
}

test_gzip_is_read_from_files_and_pipes_whole_joined_or_cut() {
	seq 20000 | awk '{ printf "%s{\"ph\":\"X\",\"name\":\"a\",\"ts\":%d,\"dur\":1}", (NR > 1 ? "," : "["),
		$1 * 7919 % 20011 } END { print "]" }' >trace.json
	stagetrace report trace.json --format json >report.json
	expect_json report.json 'stages.completed == 20000'
	gzip -k trace.json
	stagetrace report trace.json.gz --format json | cmp - report.json
	{ head -c 1000 trace.json | gzip && tail -c +1001 trace.json | gzip; } |
		stagetrace report - --format json | cmp - report.json
	head -c 20000 trace.json.gz >cut.gz
	expect_status 0 stagetrace report cut.gz --format json
	expect_one_line 'cut short'
	scribble trace.json.gz $(($(wc -c <trace.json.gz) - 8))
	expect_status 1 stagetrace report trace.json.gz
	expect_one_line 'gzip data is damaged'
}

test_overlapping_spans_on_one_thread_keep_their_lengths() {
	report_of '{"ph":"X","name":"a","ts":'{0,10000,20000}',"dur":30000}'
	expect_json report.json 'stages | .completed == 3 and .latency == 30 and .capacity_fps == 60'
}

test_spans_nest_in_any_order_of_the_file_and_never_as_drops() {
	local events=() i

	for ((i = 0; i < 40; i++)); do
		events+=("{\"ph\":\"E\",\"ts\":$((100000 - i * 1000))}"
			"{\"ph\":\"B\",\"name\":\"a\",\"ts\":$((i * 1000))}")
	done
	report_of "${events[@]}" '{"ph":"B","name":"open","tid":2,"ts":5}' \
		'{"ph":"E","name":"stray","tid":3,"ts":6}'
	expect_json report.json 'stage("0"; "a") | .completed == 40 and .dropped + .late == 0
		and .minimum_latency == 22 and .maximum_latency == 100'
	expect_json report.json 'stage("0"; "open").ongoing == 1 and stage("0"; "stray").unmatched == 1'
	expect_json report.json 'bottleneck == null'
}

test_async_spans_pair_by_process_category_id_and_name() {
	report_of '{"ph":"b","name":"x","cat":"c","id":"0x1","pid":1,"ts":0}' \
		'{"ph":"b","name":"y","cat":"c","id":"0x1","pid":1,"ts":1000}' \
		'{"ph":"b","name":"x","cat":"c","id":"0x1","pid":2,"ts":2000}' \
		'{"ph":"b","name":"g","cat":"c","id2":{"global":"7"},"pid":1,"ts":0}' \
		'{"ph":"e","name":"x","cat":"c","id":"0x1","pid":1,"tid":9,"ts":3000}' \
		'{"ph":"e","name":"x","cat":"c","id":"0x1","pid":2,"ts":4000}' \
		'{"ph":"e","cat":"c","id":"0x1","pid":1,"ts":8000}' \
		'{"ph":"e","name":"g","cat":"c","id2":{"global":"7"},"pid":2,"ts":9000}'
	expect_json report.json '[stage("1"; "x", "y", "g").latency, stage("2").latency] == [3, 7, 9, 2]'
}

test_an_async_id_holds_across_processes_unless_it_is_local() {
	report_of '{"ph":"b","name":"call","cat":"c","id":1,"pid":1,"ts":0}' \
		'{"ph":"b","name":"own","cat":"c","id2":{"local":2},"pid":1,"ts":0}' \
		'{"ph":"e","name":"other","cat":"c","id":1,"pid":2,"ts":1000}' \
		'{"ph":"e","name":"call","cat":"c","id":1,"pid":2,"ts":5000}' \
		'{"ph":"e","name":"own","cat":"c","id2":{"local":2},"pid":2,"ts":6000}'
	expect_json report.json '[stage("1"; "call").latency, stage("1"; "own").ongoing,
		stage("2"; "own", "other").unmatched] == [5, 1, 1, 1]'
}

test_each_series_of_a_counter_is_a_gauge_and_keeps_its_fractions() {
	report_of '{"args":{"used":10,"note":"text","deep":{"x":1},"load":0.25},"ph":"C","name":"gpu","pid":1,"ts":0}' \
		'{"ph":"C","name":"gpu","pid":1,"ts":1000,"args":{"used":"30","load":-1e-3}}' \
		'{"ph":"C","name":"gpu","pid":1,"ts":4000,"args":{"used":9007199254740992}}' \
		'{"ph":"i","name":"gpu","pid":1,"ts":4000,"args":{"other":1}}' \
		'{"ph":"M","name":"process_name","pid":1,"args":{"name":"app"}}' 2>err
	expect_json report.json '[.pipeline_profiles[].gauges[] | [.gauge_name, .unit, .mean, .minimum, .maximum]] | sort
		== [["app/gpu load", "thousandths", 250, -1, 250], ["app/gpu used", "", 25, 10, 9007199254740992]]'
	expect_equal "$(stagetrace export trace.json 2>err | jq '.traceEvents | length')" 5
}

test_values_of_counters_that_are_left_out_are_counted() {
	report_of '{"ph":"C","name":"a","ts":0,"args":{"n":1,"text":"x","nan":NaN,"huge":1e30,"list":[1,2],"no":null}}' \
		"$SPAN" 2>err
	expect_one_line 'counters .* left out of reports: 5 in'
	seq 16390 | awk '{ printf "%s{\"ph\":\"C\",\"name\":\"c%d\",\"ts\":0,\"args\":{\"v\":1}}", (NR > 1 ? "," : "["), $1 }' >many.json
	expect_status 0 stagetrace report many.json --format gauge-csv
	expect_equal "$(wc -l <out)" $((1 + 16384))
	expect_match err 'over 16,384 counters. The 6 values'
}

# The reader's first chunk has 256 bytes, so the padding puts its end at each place in the words.
test_the_numbers_that_python_writes_and_json_lacks_are_read_and_exported_as_text() {
	local padding

	for padding in {130..176}; do
		echo "{\"traceEvents\":[${SPAN%\}},\"args\":{\"pad\":\"$(repeat p "$padding")\",\"a\":NaN,\"b\":[-Infinity,{\"IsNaN\":Infinity}],\"c\":1}},
			$SPAN],\"last\":NaN}" >trace.json
		stagetrace export trace.json
	done >out.json
	expect_json out.json '(.traceEvents | length) == 2, .last == "NaN",
		(.traceEvents[0].args | del(.pad)) == { a: "NaN", b: ["-Infinity", { IsNaN: "Infinity" }], c: 1 }'
	for padding in '{"a":Nan}' '{"a":Infinite}' '{NaN:1}' '{"a":1 NaN}' '{"a":-NaN}' '{"a":NaNa}'; do
		expect_status 1 stagetrace report - <<<"[${SPAN%\}},\"args\":$padding}]"
		expect_one_line 'malformed JSON at byte'
	done
}

test_a_file_without_spans_says_so_and_gives_no_advice_on_recording() {
	local event

	for event in '"C","args":{"v":1}' '"i"'; do
		expect_status 0 stagetrace report - <<<"[{\"name\":\"n\",\"ts\":1,\"ph\":$event}]"
		expect_match out 'has no spans'
		expect_no_match out GStreamer
	done
}

test_text_pids_become_named_tracks_with_numbers() {
	report_of '{"ph":"X","name":"a","pid":"node-a","tid":"worker:1","ts":0,"dur":1}' "$SPAN" \
		'{"ph":"M","name":"thread_name","pid":1,"tid":1,"args":{"name":"main"}}' \
		'{"ph":"M","name":"process_name","pid":1,"args":{"name":"app"}}'
	expect_json report.json '[stage("node-a") | stream("worker:1")] + [stage("app") | stream("main")]
		| map(.completed) == [1, 1]'
	stagetrace export trace.json >out.json
	expect_json out.json '.traceEvents[] | .pid, (.tid // 0) | type == "number"'
	stagetrace report out.json --format json | cmp - report.json
}

test_other_events_and_arguments_pass_through() {
	cat >trace.json <<-'EOF'
		{"displayTimeUnit":"ns","traceEvents":[
		{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":2,"cname":"good",
		 "args":{"ts":"kept","deep":[{"id":null},true,1e-7,"\u0000\"\n\u00e9"],"none":{}}},
		{"args":{"used":3.5},"ph":"C","name":"memory","pid":1,"ts":2},
		{"ph":"i","name":"tick","s":"g","ts":3},
		{"ph":"s","name":"hop","cat":"c","id":5,"pid":1,"tid":1,"ts":1},
		{"ph":"f","name":"hop","cat":"c","id":5,"bp":"e","pid":1,"tid":1,"ts":2},
		{"ph":"O","name":"thing","id2":{"local":"0x1"},"pid":1,"ts":4,"args":{"snapshot":[]}}],
		"stackFrames":{"1":{"name":"main"}}}
	EOF
	stagetrace export - < <(cat trace.json) >out.json
	expect_json out.json ". == $(<trace.json)"
}

test_an_export_keeps_both_ends_of_the_spans_that_are_selected() {
	report_of '{"ph":"B","name":"a","ts":0}' '{"ph":"E","ts":1000}' '{"ph":"i","name":"i","ts":1500}' \
		'{"ph":"B","name":"b","ts":2000}' '{"ph":"E","ts":4000}' '{"ph":"i","name":"j","ts":4500}' \
		'{"ph":"X","name":"c","tid":2,"ts":5000,"dur":1}'
	stagetrace export trace.json --from 3ms --to 4600us >out.json
	expect_json out.json '[.traceEvents[].ts] == [2000, 4000, 4500]'
	stagetrace export trace.json --stream 2 >out.json
	expect_json out.json '[.traceEvents[].name] == ["c"]'
}

test_events_that_make_no_sense_are_counted() {
	echo "[$SPAN"',{"ph":"X","name":"a","ts":"soon"},{"ph":"X","ts":1,"dur":1e99},{"ph":"B"}]' >trace.json
	expect_status 0 stagetrace report trace.json --format json
	expect_one_line "left out: 3 in trace.json, from byte $((${#SPAN} + 2))"
	expect_json out 'stages.completed == 1'
	expect_status 1 stagetrace check trace.json
}

test_bad_files_get_one_line_that_says_why() {
	local case

	for case in '[{"ph":"X"} x]|malformed JSON at byte 12' '[{"ph" "X"}]|malformed JSON at byte 9' \
		"[$SPAN]]|malformed JSON at byte $((${#SPAN} + 2))" '{"name":"app"}|JSON, but no trace' \
		'[1,2]|JSON, but no trace' '[{"a":1}]|JSON, but no trace' ' |is empty' \
		'hello|not a dump.* nor Chrome trace JSON' '[{"ph":|cut at byte 8' $'\xff\xfe[|UTF-16'; do
		echo "${case%%|*}" >trace.json
		expect_status 1 stagetrace report trace.json
		expect_one_line "${case#*|}"
	done
	shop_dump 1 | gzip >shop.stg.gz
	expect_status 1 stagetrace report shop.stg.gz
	expect_one_line 'gzipped dump'
}

test_input_past_a_limit_is_refused_without_reading_on() {
	expect_status 1 stagetrace report <(printf '[{"args":' && yes '[')
	expect_one_line 'deeper than the limit of 128'
	expect_status 1 stagetrace report <(printf '[{"args":"' && tr '\0' x </dev/zero)
	expect_one_line 'past the limit of 64.0 MiB'
	echo "[{\"ph\":\"X\",\"name\":\"$(repeat n 65537)\"}]" >trace.json
	expect_status 1 stagetrace report trace.json
	expect_one_line 'name past the limit of 64.0 KiB in the event at byte 1'
}

test_long_names_are_shortened_and_stay_apart() {
	report_of '{"ph":"X","ts":0,"dur":1,"name":"'"$(repeat n 1000)"{1,2}'"}'
	expect_json report.json '[stages.process_name | length] == [255, 255]'
}

test_names_stay_text() {
	report_of '{"ph":"X","ts":0,"dur":1,"name":"=1+1","pid":"\u001b[2J","tid":"</script>"}'
	{
		stagetrace report trace.json --streams --slowest 1
		stagetrace report trace.json --streams --format csv
		stagetrace steps trace.json --step '*' --format csv
		stagetrace diff trace.json trace.json
	} >out
	expect_no_match out $'\e|,"?='
	expect_match out "\"'=1\\+1\""
}

test_cnstream_traces_give_cnstreams_own_profile() {
	local trace

	need_cases
	for trace in "$CASES"/cnstream/*.trace.json; do
		stagetrace report "$trace" --format json >report.json
		jq -Rn '[inputs | split("\t") | .[:3] + (.[3:] | map(tonumber? // null))][1:]' \
			"${trace%.trace.json}.expected.tsv" >expected.json
		# shellcheck disable=SC2016 # jq's variables
		jq --slurpfile rows expected.json '. + { rows: $rows[0] }' report.json >both.json
		# shellcheck disable=SC2016
		expect_json both.json 'def near($other): (. - $other | fabs) <= 1e-6 + 1e-9 * $other;
			.rows[] as [$owner, $process, $stream, $counter, $completed, $dropped, $ongoing,
				$mean, $least, $most, $fps]
			| if $owner == "pipeline" then overall else stage($owner; $process) end
			| if $stream == "*" then . else stream($stream) end
			| [.counter, .completed, .dropped] == [$counter, $completed, $dropped]
			and ($ongoing == null or .ongoing == $ongoing) and (.latency | near($mean))
			and (.minimum_latency | near($least)) and (.maximum_latency | near($most))
			and ($stream != "*" or $dropped + $ongoing > 0 or (.capacity_fps | near($fps)))'
	done
}

test_cnstream_traces_are_written_back_as_they_were() {
	local trace

	need_cases
	for trace in "$CASES"/cnstream/*.trace.json; do
		expect_equal "$(stagetrace export "$trace" --format cnstream | tr -d '[]' | sed 's/},{/\n/g; s/^{//; s/}$//' | sort)" \
			"$(tr -d '[]' <"$trace" | sed 's/},{/\n/g; s/^{//; s/}$//' | sort)"
	done
}

test_other_producers_traces_give_the_known_means_also_once_exported() {
	local file span count mean files=0

	need_cases
	while IFS='|' read -r _ file _ _ _ _ _ span count mean _; do
		file=$CASES/chrome/$(tr -d ' `' <<<"$file") span=${span#*\`}
		stagetrace export "$file" -o export.json --force
		for file in "$file" export.json; do
			stagetrace report "$file" --format json >report.json
			expect_json report.json "[stages | select(.process_name == \"${span%\`*}\" and .latency)]
				| (map(.completed) | add) == $count
				and (map(.completed * .latency) | add * 1000 / $count - $mean | fabs) < 0.001"
		done
		files=$((files + 1))
	done < <(grep '^| `' "$CASES/chrome/README.md")
	expect_equal $files "$(find "$CASES/chrome" -name '*.json*' | wc -l)"
}

tap_main "$@"
