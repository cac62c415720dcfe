# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016,SC2317,SC2154 # jq has variables, tap_main calls tests, guest.sh sets $features
# The checks of what inside.sh records with --probe in the kernel. Each route_ function gets "ebpf" or "perf".

route_is_the_one_in_use() {
	local programs

	programs=$(cat "$OUT/$1_values.out")
	if [[ $1 == ebpf ]]; then ((programs > 0)); else ((programs == 0)); fi
}

route_reads_fields_and_arguments_of_every_kind() {
	check "$1_values" '.lost_events == 0, ({ short: "-3", array: "npu0", string: "door", pointers: "door", mixed: "npu0" }
		| to_entries[]) as $probe | stage($probe.key) | .counter == 10,
			(stream($probe.value) | .completed == 10, .minimum_latency >= 20)'
	check "$1_values" 'stage("unreadable") | stream("(unreadable)") | .completed == 1, .latency >= 200'
	expect_match "$OUT/$1_values.err" 'probe unreadable: a value could not be read'
}

route_keeps_kernel_addresses_out_of_the_trace() {
	stagetrace export "$OUT/$1_values.stg" >trace.json
	expect_json trace.json '[.traceEvents[] | select(.ph == "X").args.key | values | tonumber] | length >= 50, min >= 0'
}

route_gives_a_job_to_its_submitter_and_never_to_a_thread_that_was_interrupted() {
	check "$1_submitted" '.lost_events == 0, (stage("points"), stage("functions")
		| [.stream_profiles[] | .stream_name, .completed] == ["all", 5, "door", 10], .minimum_latency >= 5)'
}

route_times_sixteen_calls_at_once_and_a_cpu_that_came_back() {
	check "$1_crowd" 'stage("call") | (stream("300") | .counter + .unknown == 16, .ongoing == 0),
		(stream("7") | .completed == 1, .latency >= 7)'
}

route_counts_what_a_full_ring_loses_and_makes_no_drop_of_it() {
	check "$1_flood" '.lost_events > 1000, .events + .lost_events == 2020, (stage("points") | .dropped == 0, .completed == 10)'
}

# vim2m takes 40 ms a job, inside each of the program's frames.
route_makes_stages_of_an_unchanged_driver() {
	check "$1_codec" '.lost_events == 0, stage("job").latency < stage("scale").latency,
		(stage("scaler") | .completed == 10, .latency >= 35),
		(stage("job") | stream("door") | .completed == 10, .latency >= 35)'
}

route_tests() {
	local name

	for name in $(compgen -A function route_); do
		[[ $name != route_tests && ($name != *unchanged_driver || $features == *codec*) ]] || continue
		eval "test_the_$1_$name() { $name $1; }"
	done
}

refused() {
	outcome "$1" 1
	expect_match "$OUT/$1.err" "$2"
}

refusal_tests() {
	test_a_kernel_probe_that_cannot_work_is_refused_with_the_reason() {
		refused no_function "no function 'stagetrace_exerciser:job_rum'.*nearest are 'job_run'"
		refused no_tracepoint "no tracepoint 'exerciser:exerciser_dune'.*nearest are 'exerciser:exerciser_done'"
		refused no_field "called 'number'; it has id, priority, engine, owner, job"
		refused forbidden "allows no probe on 'get_kprobe'.*blacklist"
		refused nobody_probe 'needs root'
	}

	test_a_kernel_probe_that_fires_too_often_is_removed_and_comes_back() {
		check hot '.probe_gaps > 0, (stage("a") | .dropped == 0, .maximum_latency >= 300)'
		expect_match "$OUT/hot.err" 'fired more than 100 times a second and were removed'
	}

	test_the_kprobes_of_a_killed_recorder_go_with_the_next_and_those_of_others_stay() {
		expect_equal "$(cat "$OUT/left_by_the_killed")" 2
		check after_killed 'stage("a").completed == 1'
		expect_equal "$(cat "$OUT/left_at_the_end")" 'p:others/theirs vfs_rmdir'
	}
}
