# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016,SC2317 # jq has variables too, and tap_main calls the tests
# The tests of one guest. It boots once and runs inside.sh. Each test that ran there becomes a test
# here, and the functions below check the files that it left in $OUT.
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"
. "$ROOT/tools/guests/guests.sh"
. "$ROOT/selftests/guests/ebpf.sh"
. "$ROOT/selftests/guests/kernel_probes.sh"

test_boots_and_finishes_with_no_kernel_warning() {
	((BOOT_STATUS == 0)) || fail "$(cat "$OUT/run.log")"
}

# outcome NAME STATUS: the command that inside.sh called NAME exited so.
outcome() {
	[[ $(cat "$OUT/$1.status") == "$2" ]] || fail "$1 exited with $(cat "$OUT/$1".{status,err})"
}

# check NAME FILTER: on that recording's report, or else on the command's output.
check() {
	outcome "$1" 0
	if [[ -f $OUT/$1.json ]]; then expect_json "$OUT/$1.json" "$JQ $2"; else expect_json "$OUT/$1.out" "$JQ $2"; fi
}

readonly JQ='def pipeline($name): { pipeline_profiles: [one(.pipeline_profiles[]
		| select(.pipeline_name == $name); $name)] };
	def entry($name): one((.checks // .counters)[] | select(.name == $name); $name);'

test_each_dump_gives_the_same_report_here() {
	local report count=0

	for report in "$OUT"/*.json; do
		[[ -s $report ]] || continue
		stagetrace report --format json "${report%.json}.stg" | diff - "$report"
		count=$((count + 1))
	done
	((count >= 6))
}

test_the_library_and_the_recorder_account_for_every_frame() {
	check forks '.lost_events == 0 and (stage("work") | .completed == 201 and .counter == 201)'
	check cameras '.lost_events == 0 and overall.counter == 360 and (overall.stream_profiles | length) == 4'
}

test_programs_stamp_with_the_counter_where_the_kernel_trusts_it() {
	local clock=clock_gettime

	[[ $features != *counter* && $arch != arm ]] || clock='raw counter'
	check bare_doctor "entry(\"library\").detail | test(\"$clock\")"
}

expect_stacks() {
	outcome "$1" 0
	stagetrace report --format folded "$OUT/$1.stg" >stacks
	expect_match stacks '^shop;detect;.*;main;detect;convolve [0-9]+$'
	expect_match stacks '^shop;detect;.*;main;detect;wait_for_device;nap;.*nanosleep'
}

test_stacks_are_unwound_on_and_off_the_cpu() {
	expect_stacks stacks
}

test_without_perf_events_timers_give_the_same_stacks() {
	expect_stacks timers
}

test_without_the_module_the_remedy_is_named() {
	check bare_doctor 'entry("module") | (.supported | not) and (.detail | test("insmod"))'
	outcome bare_devices 1
	expect_match "$OUT/bare_devices.err" 'not loaded.*insmod stagetrace.ko'
}

test_an_unprivileged_user_is_told_which_permission_is_missing() {
	check nobody_doctor 'entry("module") | (.supported | not) and (.detail | test("group"))'
	outcome nobody_devices 1
	expect_match "$OUT/nobody_devices.err" 'no permission for /dev/stagetrace'
}

test_doctor_knows_who_can_probe_the_kernel() {
	check doctor 'entry("kprobes").supported, entry("tracepoints").supported'
	check nobody_doctor 'entry("kprobes"), entry("tracepoints") | (.supported | not) and (.detail | test("root"))'
}

test_devices_and_their_counters_are_listed_and_read() {
	check doctor 'entry("devices").detail == "0 (sim0), 1 (sim1), 2 (sim2)"'
	check list 'entry("sim1") | .kind == "device" and .frequency == 8e8'
	check read '.duration as $ms | entry("sim1").cycles / 8e5 | between(299; $ms)'
	outcome unknown_device 1
	expect_match "$OUT/unknown_device.err" "no device '7': choose from 0 \(sim0\)"
}

test_chosen_devices_show_their_known_times_and_gauges() {
	check chosen "[.pipeline_profiles[].pipeline_name] == [\"sim0\", \"sim2\"]
		and .events == $(cat "$OUT/chosen.emitted") and .lost_events == 0"
	check chosen 'pipeline("sim2") | [modules.module_name] == ["dma", "compute"] and bottleneck == null,
		(stage("dma").latency | between(0.99; 1.01)),
		(stage("compute") | (.latency | between(3.98; 4.02)), (.fps | between(99.9; 100.1)),
			(.utilization | between(0.39; 0.42)), (stream("sim2/queue1").fps | between(49.9; 50.1))),
		([.pipeline_profiles[].gauges[] | [.gauge_name, .mean]] | sort == [["bandwidth", 311040000], ["load", 40]])'
	expect_match "$OUT/chosen.err" '^  load +40.0 +40.0 +40.0 +40.0  %$'
}

test_a_device_overflow_is_counted_and_is_never_a_drop() {
	check overflow ".lost_events > 0 and .events + .lost_events == $(cat "$OUT/overflow.emitted")
		and ([stages.dropped] | add) == 0"
	expect_match "$OUT/overflow.err" 'lost in a device'
	expect_no_match "$OUT/overflow.err" 'try a --buffer'
}

# A gauge's sample that finds its ring full counts as lost too.
test_a_stopped_recorder_counts_what_it_lost_and_does_not_hold_up_a_second_one() {
	stagetrace report --format json "$OUT/stopped.stg" >report.json
	expect_json report.json ".lost_events > 0 and ([stages.dropped] | add) == 0,
		(.duration as \$ms | .events + .lost_events - $(cat "$OUT/stopped.emitted") | between(0; \$ms / 20))"
	check second '.lost_events == 0, (pipeline("sim1") | stage("compute").completed >= 15)'
}

test_a_device_that_is_removed_keeps_its_rows_and_the_others_go_on() {
	check removed '(pipeline("sim1") | stage("compute")) as $gone | .lost_events == 0
		and $gone.completed >= 25 and $gone.dropped == 0
		and (pipeline("sim0") | stage("compute").completed) >= $gone.completed + 60'
}

test_jobs_inside_a_device_that_is_removed_stay_ongoing() {
	check refused 'pipeline("exerciser") | stage("task") | .ongoing == 5, .dropped == 0'
}

test_a_device_that_cannot_start_is_named_and_the_others_go_on() {
	expect_match "$OUT/refused.err" 'driver of faulty cannot start tracing: Host is down'
	check refused 'pipeline("sim0") | stage("compute").completed > 0'
}

test_a_chosen_device_is_followed_by_name_and_not_by_id() {
	check renumbered '[.pipeline_profiles[].pipeline_name] == ["sim1"], stage("compute").completed >= 25'
}

# arrows NAME: from a program's slices to the edu device's, as "STREAM STREAM COUNT".
arrows() {
	stagetrace export "$OUT/$1.stg" | jq -r '.traceEvents | map(select(.ph == "X")) as $slices
		| map(select(.cat == "stg.flow")) | group_by(.id)[] | select(.[0].pid != .[1].pid)
		| map(. as $tip | first($slices[] | select(.tid == $tip.tid and .ts == $tip.ts)).args.stream)
		| join(" ")' | sort | uniq -c | awk '{ print $2, $3, $1 }' | paste -sd,
}

test_real_jobs_are_put_down_to_the_camera_that_submitted_them() {
	check offload '(stage("detect") | stream("yard").latency) as $outer
		| .lost_events == 0, (stage("factorial"; "PROCESS")
		| [.stream_profiles[] | [.stream_name, .completed]] == [["door", 10], ["edu0/queue0", 2], ["yard", 10]],
			stream("yard").latency < $outer,
			stream("yard").minimum_latency > 2 * stream("door").minimum_latency)'
	expect_equal "$(arrows offload)" 'door door 10,yard yard 10'
}

gstreamer_tests() {
	test_a_gstreamer_elements_jobs_are_linked_to_its_buffers() {
		check gstreamer 'stage("filesink0").completed == 10
			and (stage("factorial"; "PROCESS") | stream("door").completed) == 10'
		expect_equal "$(arrows gstreamer)" 'door door 10'
	}
}

# QEMU's PMU counts one cycle a nanosecond.
pmu_tests() {
	test_cycles_per_frame_count_work_and_neither_sleep_nor_another_thread() {
		check cycles "stage(\"spin\").cycles | between(15e6; $(<"$OUT/cycles.out") * 1.02)"
		check cycles '(stage("nap") | .latency as $ms | .cycles / 1e6 | between(0.001; $ms - 30)),
			stage("handoff").cycles == null'
		expect_match "$OUT/cycles.err" ' Cycles '
	}

	test_an_unprivileged_programs_cycles_are_marked_as_user_mode() {
		check user_cycles 'stage("spin") | .cycles == null and .user_cycles > 2e6'
	}

	test_a_file_that_takes_the_counters_descriptor_is_left_alone() {
		check daemonize 'stage("spin") | .completed == 1 and .cycles == null'
	}

	test_measure_counts_a_commands_children_but_not_its_sleep() {
		check measure '.duration as $ms | entry("task").cycles / 1e6 | between(350; $ms - 900)'
		check list '[.counters[] | select(.kind == "cpu") | .name] == ["task", "task:user", "cpu0", "cpu1"]'
		check doctor 'entry("task-cycles").supported and entry("cpu-cycles").supported'
	}
}

no_pmu_tests() {
	test_a_missing_pmu_is_a_clear_error_and_never_a_value() {
		outcome cycles 1
		expect_match "$OUT/cycles.err" 'has no PMU'
		check measure 'entry("task").cycles == null and entry("timebase").cycles > 0'
		check list 'all(.counters[]; .kind != "cpu")'
		check doctor 'entry("task-cycles") | (.supported | not) and (.detail | test("CONFIG_HW_PERF_EVENTS"))'
	}
}

# relay PROGRAM NUMBER: the result of one test, with what it printed.
relay() {
	local result

	result=$(grep -E "^(not )?ok $2 " "$OUT/$1.tap") || fail "it never ran: $(tail "$OUT/$1.tap")"
	[[ $result != *'# SKIP'* ]] || skip "${result#*# SKIP}"
	[[ $result == ok* ]] || fail "$(sed -En "/^(1\.\.|(not )?ok $(($2 - 1)) )/,/^not ok $2 /p" "$OUT/$1.tap")"
}

# The plan says how many tests a program has, even if it died before it named them.
relay_all() {
	local file program number planned name

	for file in "$OUT"/*.tap; do
		[[ -f $file ]] || continue
		program=$(basename "$file" .tap)
		planned=$(sed -n 's/^1\.\.//p' "$file")
		for ((number = 1; number <= ${planned:-1}; number++)); do
			name=$(sed -En 's/^# +RUN +[a-z_]+\.([a-z0-9_]+) .*/\1/p' "$file" | sed -n "${number}p")
			eval "test_${program}_${name:-$number}() { relay $program $number; }"
		done
	done
}

# guest_main GUEST [PATTERN]
guest_main() {
	guest_describe "$1" || exit
	OUT=$BUILD/guests/results/$1
	rm -rf "$OUT"
	mkdir -p "$OUT"
	BUILD=$BUILD "$ROOT/tools/guests/run" "$1" "$HERE/inside.sh" "$OUT" >"$OUT/run.log" 2>&1
	BOOT_STATUS=$?
	# After a crash there is nothing else to check.
	[[ -f $OUT/status ]] || set -- "$1" boots
	relay_all
	if [[ $features == *pmu* ]]; then pmu_tests; else no_pmu_tests; fi
	[[ $features != *gstreamer* ]] || gstreamer_tests
	[[ $features != *bpf* ]] || ebpf_tests
	[[ $features != *bpf* || $features == *realtime* ]] || fence_tests
	[[ $features != *unsafe-ring* ]] || unsafe_ring_tests
	[[ $features != *media* ]] || media_tests
	[[ $features != *codec* || $features != *bpf* ]] || codec_tests
	[[ $features != *ebpf-route* ]] || route_tests ebpf
	[[ $features != *perf-route* ]] || route_tests perf
	[[ $features != *refusals* ]] || refusal_tests
	tap_main "${2:-}"
}
