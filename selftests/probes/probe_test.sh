#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016 # jq and inner shells have variables too
# --probe. A sleep gives a latency its floor; a busy machine can raise it without bound, but hardly
# for every frame, so the ceilings are on the minimum.
. "$(dirname "$0")/probes.sh"

SUBJECT=$BIN/subject

test_a_function_is_timed_from_entry_to_return() {
	for program in "$SUBJECT" "$SUBJECT-fixed"; do
		trace 0 --probe "detect=$program:step,frame=arg0,stream=arg1" -- "$program" steps 20
		expect_equal "$(cat out)" 'done'
		expect_json report.json '.events == 40 and .lost_events == 0 and .probe_gaps == 0'
		expect_json report.json 'stage("detect"; "PROCESS") | .completed == 20 and .counter == 20,
			(stream("0") | .completed == 10, (.minimum_latency | between(2; 5.9))),
			(stream("1").minimum_latency | between(6; 12))'
	done
}

test_streams_come_from_fields_strings_and_the_stack() {
	trace 0 --probe "field=$SUBJECT:step,frame=arg2@0,stream=arg2@8:i32" \
		--probe "string=$SUBJECT:step,stream=arg3:str" \
		--probe "pointer=$SUBJECT:step,stream=arg2@0x10@8:str" \
		--probe "array=$SUBJECT:step,stream=arg2@16@0:chars" \
		--probe "stack=$SUBJECT:many,stream=arg8:i32" -- "$SUBJECT" steps 10
	expect_json report.json 'def streams($stage): [stage($stage).stream_profiles[] | .stream_name, .completed];
		streams("field") == ["0", 5, "1", 5], streams("string") == ["door", 5, "yard", 5],
		streams("pointer") == ["door", 5, "yard", 5], streams("array") == ["north", 5, "south", 5],
		streams("stack") == ["-1", 5, "-2", 5]'
}

test_arguments_and_fields_have_the_types_that_dwarf_gives() {
	for program in "$BIN"/typed-O{0,2}; do
		trace 0 --probe "argument=$program:shop::Model::run,stream=arg1" \
			--probe "narrow=$program:shop::Model::run,stream=arg2" \
			--probe "inherited=$program:shop::Model::run,stream=arg3@0" \
			--probe "array=$program:shop::Model::run,stream=arg3@10" \
			--probe "pointer=$program:shop::Model::run,stream=arg3@16@4" \
			--probe "given=$program:shop::Model::run,stream=arg1:u8" \
			--probe "result=$program:describe,stream=arg$([[ $(uname -m) == x86_64 ]] && echo 1 || echo 0)" \
			-- "$program"
		expect_json report.json '[modules | {(.module_name): .process_profiles[0].stream_profiles[0].stream_name}] | add
			== {argument: "-1", narrow: "200", inherited: "-3", array: "-6", pointer: "-8", given: "255", result: "-9"}'
	done
}

test_probes_outlive_the_threads_that_they_were_put_in_for() {
	cp "$BIN/libvendor.so.1" plugin.so
	PLUGIN=$PWD/plugin.so HURRY=1 trace 0 --probe "detect=$SUBJECT:step" --probe npu=./plugin.so:vendor_run \
		-- "$SUBJECT" relay 5
	expect_json report.json 'stage("detect"), stage("npu") | .completed == 10'
}

test_a_process_whose_main_thread_has_ended_can_be_joined() {
	"$SUBJECT" headless >service.out &
	wait_until grep -q ready service.out
	trace 0 -p $! --duration 500ms --probe npu=libvendor.so:vendor_run
	expect_json report.json 'stage("npu") | .completed > 5, .minimum_latency >= 5'
}

test_a_recorder_in_a_time_namespace_has_the_probes_on_its_own_clock() {
	needs_uprobes
	unshare -T --monotonic 500 true || skip "this kernel has no time namespaces"
	unshare -fT --monotonic 500 stagetrace record -o trace.stg --probe "detect=$SUBJECT:step" -- "$SUBJECT" fork 6
	stagetrace report --format json trace.stg >report.json
	expect_json report.json 'stage("detect").completed == 18, (.duration | between(500; 20000))'
}

test_a_function_that_leaves_by_a_jump_is_timed_in_nested_pid_namespaces() {
	needs_uprobes
	unshare -pf --mount-proc stagetrace record -o trace.stg --probe npu=libvendor.so:vendor_wrapper,stream=process \
		-- unshare -pf "$SUBJECT" wrapper 40
	stagetrace report --format json trace.stg >report.json
	expect_json report.json 'stage("npu") | .timed > 10, .minimum_latency >= 10, (.stream_profiles[].stream_name | tonumber < 30)'
}

test_a_bad_pointer_harms_nothing_and_is_reported() {
	trace 0 --probe "detect=$SUBJECT:step,stream=arg1@0" -- "$SUBJECT" steps 4
	expect_json report.json 'stage("detect") | stream("(unreadable)").completed == 4'
	expect_match err 'could not be read 4 times'
}

test_threads_in_one_function_keep_their_own_times() {
	trace 0 --probe "detect=$SUBJECT:step,stream=thread" -- "$SUBJECT" threads 10
	expect_json report.json 'stage("detect") | .counter == 40, .minimum_latency >= 2,
		[.stream_profiles[].completed] == [10, 10, 10, 10]'
}

test_threads_at_work_on_one_key_keep_their_own_times() {
	trace 0 --probe "detect=$SUBJECT:step,frame=arg0" -- "$SUBJECT" rivals
	expect_json report.json 'stage("detect") | .maximum_latency >= 202, .counter == .completed,
		.ongoing + .unknown + .unmatched == 0'
}

test_recursion_deeper_than_return_probes_go_is_paired_and_drops_nothing() {
	trace 0 --probe "call=$SUBJECT:descend" --probe "frame=$SUBJECT:descend,frame=arg0" \
		-- "$SUBJECT" recursion 3
	expect_json report.json '(stage("call") | .completed == 300), (stage("frame") | .completed == 3),
		(stages | .minimum_latency >= 2 and .dropped + .late + .ongoing + .unknown == 0)'
}

test_a_stripped_library_is_found_by_its_short_name() {
	for name in libvendor libvendor.so libvendor.so.1; do
		trace 0 --probe "npu=$name:vendor_run" -- "$SUBJECT" vendor 5
		expect_json report.json '.probe_gaps == 0, (stage("npu") | .completed == 5, .minimum_latency >= 5)'
	done
	trace 0 --probe "sleep=libc.so:usleep" -- "$SUBJECT" vendor 5
	expect_json report.json 'stage("sleep") | .completed == 5, .minimum_latency >= 5'
}

test_a_function_that_leaves_by_a_jump_includes_the_time_of_its_callee() {
	trace 0 --probe npu=libvendor.so:vendor_wrapper -- "$SUBJECT" wrapper 40
	expect_json report.json 'stage("npu") | .completed == 40, (.minimum_latency | between(10; 19))'
}

test_two_functions_pair_across_threads_and_a_frame_that_never_returns_is_dropped() {
	trace 0 --probe 'npu=libvendor.so:vendor_submit..vendor_done,frame=arg1,stream=arg0,end-frame=arg0@0,end-stream=arg0@8:i32' \
		-- "$SUBJECT" async 60
	# Frames 1, 21 and 41 are lost, and 17 later ones have overtaken the first two.
	expect_json report.json 'stage("npu") | (stream("0") | .counter == 30, .minimum_latency < 10),
		(stream("1") | [.completed, .dropped, .ongoing] == [27, 2, 1], .minimum_latency >= 10)'
}

test_two_points_without_a_key_pair_in_order_and_may_be_in_two_files() {
	trace 0 --probe "both=$SUBJECT:quick..libvendor.so:vendor_run,serial" \
		-- timeout --preserve-status 1 "$SUBJECT" service
	expect_json report.json 'stage("both") | .completed > 0, .dropped == 0, .minimum_latency < 5'
}

test_two_points_without_a_key_are_timed_from_a_launch_and_not_in_a_busy_process() {
	local probe=libvendor.so:vendor_wrapper..libc.so:usleep

	trace 0 --probe "launched=$probe" -- "$SUBJECT" wrapper 5
	expect_json report.json 'stage("launched") | .completed == 5, .timed == 5'
	probe=$SUBJECT:quick..libvendor.so:vendor_run
	"$SUBJECT" service >service.out &
	wait_until grep -q ready service.out
	trace 0 -p $! --duration 400ms --probe "joined=$probe" --probe "serial=$probe,serial"
	expect_json report.json '(stage("joined") | .completed > 0, .timed == 0, .latency == null, .utilization == null),
		(stage("serial") | .timed > 0, .minimum_latency < 5)'
	expect_match err "'joined': .* were not timed"
}

test_usdt_probes_raise_their_semaphores_and_give_their_arguments() {
	trace 0 --probe "shop=$SUBJECT:usdt:shop:start..usdt:shop:done,frame=arg0,stream=arg1" \
		--probe "named=$SUBJECT:usdt:shop:start..usdt:shop:done,frame=arg2@0,stream=arg2@16@8:str" \
		-- "$SUBJECT" usdt 10
	expect_json report.json '(stages | .completed == 10 and .unmatched == 0, .minimum_latency >= 3),
		(stage("shop") | stream("-7").completed == 10), (stage("named") | stream("yard").completed == 5)'
}

test_a_library_that_is_loaded_later_is_seen_from_its_first_call() {
	cp "$BIN/libvendor.so.1" plugin.so
	PLUGIN=$PWD/plugin.so HURRY=1 trace 0 --probe npu=./plugin.so:vendor_run -- "$SUBJECT" dlopen 5
	expect_json report.json '.probe_gaps == 0, stage("npu").completed == 5'
}

test_a_library_off_the_path_is_probed_when_it_is_loaded_and_the_gap_is_reported() {
	mkdir private
	cp "$BIN/libvendor.so.1" private/libplugin.so.2
	PLUGIN=$PWD/private/libplugin.so.2 trace 0 --probe npu=libplugin.so:vendor_run -- "$SUBJECT" dlopen 5
	expect_json report.json '.probe_gaps == 1, stage("npu").completed == 5'
	expect_match err 'waiting for it to be loaded'
	expect_match err 'marked as a gap'

	PLUGIN=$PWD/private/libplugin.so.2 trace 0 --probe npu=libplugin.so:vendor_ran -- "$SUBJECT" dlopen 5
	expect_match err "has no function 'vendor_ran'"
	expect_no_match err 'inlined'

	trace 0 --probe npu=libplugin.so:vendor_run -- true
	expect_match err 'never fired: no traced process loaded libplugin.so'
}

test_children_are_traced_once_each() {
	trace 0 --probe "detect=$SUBJECT:step,stream=process" -- "$SUBJECT" fork 6
	expect_json report.json '[stage("detect").stream_profiles[].completed] == [6, 6, 6], .events == 36'
	trace 0 --probe "detect=$SUBJECT:step" -- sh -c '$0 patient 4 & (sh -c "$0 patient 3; :"); wait' "$SUBJECT"
	expect_json report.json '.events == 14, stage("detect").completed == 7'
}

test_the_first_calls_of_a_child_are_seen_or_reported_as_a_gap() {
	HURRY=1 trace 0 --probe "detect=$SUBJECT:step" -- "$SUBJECT" fork 6
	expect_json report.json 'stage("detect") as $stage | $stage.completed == 18 or .probe_gaps > 0,
		$stage.dropped + $stage.unmatched == 0'
}

test_a_process_that_is_not_traced_is_not_counted() {
	"$SUBJECT" service >service.out &
	wait_until grep -q ready service.out
	trace 0 --probe npu=libvendor.so:vendor_run -- "$SUBJECT" vendor 10
	expect_json report.json '.events == 20'
	! has_probes $! || fail "a probe fired in the other process"
}

# The recorder is stopped while 800 programs come and go, whose notices are more than its ring holds.
test_a_child_whose_start_the_kernel_could_not_report_is_probed_all_the_same() {
	local program recorder child

	needs_uprobes
	mkfifo go
	taskset -c "$(first_cpu)" sh -c 'read -r line <go; seq 800 | xargs -n 1 true; "$0" service >service.out; :' "$SUBJECT" &
	program=$!
	stagetrace record -o trace.stg --probe npu=libvendor.so:vendor_run -p $program 2>err &
	recorder=$!
	wait_until test -s trace.stg
	kill -STOP $recorder
	echo >go
	wait_until grep -qs ready service.out
	child=$(pgrep -P $program)
	kill -CONT $recorder
	(wait_until has_probes "$child" && sleep 0.2) || true
	kill "$child"
	wait $recorder
	stagetrace report --format json trace.stg >report.json
	expect_json report.json 'stage("npu").completed > 0 and .probe_gaps > 0'
}

test_a_late_start_finds_the_children_that_are_there_by_then() {
	trace 0 --delay 100ms --probe "detect=$SUBJECT:step" -- sh -c '$0 patient 4; :' "$SUBJECT"
	expect_json report.json 'stage("detect").completed == 4'
}

test_a_running_process_in_another_mount_namespace_is_probed_in_its_own_files() {
	needs_uprobes
	mkdir inside
	unshare -m sh -c 'mount -t tmpfs none inside && cp "$0" "$1" inside && exec inside/subject service' \
		"$SUBJECT" "$BIN/libvendor.so.1" >service.out &
	wait_until grep -q ready service.out
	trace 0 -p $! --duration 700ms --probe "own=$PWD/inside/subject:quick" --probe npu=libvendor.so:vendor_run
	expect_json report.json 'stage("own").completed > 0, (stage("npu") | .minimum_latency >= 5, .unmatched == 0)'
}

test_a_recorder_in_a_pid_namespace_knows_its_processes() {
	needs_uprobes
	unshare -pf --mount-proc stagetrace record -o trace.stg \
		--probe npu=libvendor.so:vendor_wrapper,stream=process -- "$SUBJECT" wrapper 30
	stagetrace report --format json trace.stg >report.json
	expect_json report.json 'stage("npu") | .minimum_latency >= 10, (.stream_profiles[].stream_name | tonumber < 20)'
}

test_an_exception_passes_through_a_probed_function() {
	trace 3 --probe "short=$BIN/thrower:shop::Model::run" --probe "full=$BIN/thrower:shop::Model::run(long)" \
		--probe "mangled=$BIN/thrower:_ZN4shop5Model3runEl" \
		--probe "jumps=$BIN/thrower:shop::Model::run(int, int),frame=arg1:i32" \
		--probe "template=$BIN/thrower:shop::scale" -- "$BIN/thrower"
	expect_equal "$(cat out)" 'caught 10'
	# The first calls may end before their caller has its probe, and then count without a time.
	expect_json report.json 'stage("template").completed == 60, (stage("short"), stage("full"), stage("mangled"), stage("jumps")
		| .completed + .unknown == 30, .completed >= 20, .dropped == 0, .minimum_latency >= 2)'
}

test_the_program_goes_on_when_the_recorder_is_killed() {
	needs_uprobes
	"$SUBJECT" service >service.out &
	local service=$!
	wait_until grep -q ready service.out
	stagetrace record -o trace.stg -p $service --probe npu=libvendor.so:vendor_run &
	wait_until has_probes $service
	kill -KILL $!
	wait $! || true
	kill $service
	wait $service
	expect_match service.out 'done'
}

test_a_hot_function_loses_its_probes_and_the_others_keep_theirs() {
	# With its probes in, the flood would take minutes.
	trace 0 --probe-rate 2000 --probe "hot=$SUBJECT:quick" --probe "calm=$SUBJECT:main" \
		-- "$SUBJECT" flood 100000000
	expect_match err "'hot' fired more than 2,000 times a second and were removed"
	expect_json report.json '.probe_gaps > 0, stage("calm").completed == 1,
		(stage("hot") | .completed < 1000000, .dropped == 0)'
	stagetrace report trace.stg >report.txt
	expect_match report.txt 'probes were not in place'
}

test_probes_come_back_after_a_burst_and_their_absence_is_no_stall() {
	needs_uprobes
	stagetrace record -o dumps --flight-recorder 10s --trigger 'calm:stall>700ms' --metrics-file metrics \
		--probe-rate 1000 --probe "calm=$SUBJECT:quick" -- "$SUBJECT" burst 2000 2>err
	expect_match metrics '^stagetrace_triggers_total 0$'
	expect_match metrics '^stagetrace_blind_seconds_total [12]\.'
	trace 0 --probe-rate 1000 --probe "calm=$SUBJECT:quick" -- "$SUBJECT" burst 2000
	expect_json report.json '.probe_gaps == 1, .lost_events == 0'
	# The probes are out for a second, and the program runs for more than two.
	stagetrace report --format json --last 500ms trace.stg >report.json
	expect_json report.json 'stage("calm").completed > 5'
}

test_probes_that_cannot_be_put_back_stay_a_gap_until_they_can() {
	needs_uprobes
	"$SUBJECT" outage &
	local program=$!
	wait_until test -e waiting
	stagetrace record -o trace.stg --probe-rate 1000 --probe "calm=$SUBJECT:quick" -p $program 2>err &
	wait_until grep -q 'Ctrl-C stops' err
	touch gate
	wait_until grep -q 'were removed' err
	# The pause is over after a second, and the recorder then has no descriptor to attach with.
	prlimit --pid $! --nofile=3:
	sleep 1.5
	prlimit --pid $! --nofile=1024:
	wait_until test -e probed
	kill $program
	wait $!
	stagetrace report --format json trace.stg >report.json
	expect_json report.json '.probe_gaps > 0, stage("calm").dropped == 0'
}

test_a_process_is_probed_in_every_file_that_fits() {
	needs_uprobes
	for i in {1..20}; do
		cp "$BIN/libvendor.so.1" "libplugin.so.$i"
	done
	"$SUBJECT" plugins 20 &
	local program=$!
	wait_until test -e waiting
	stagetrace record -o trace.stg --probe npu=libplugin.so:vendor_run -p $program 2>err &
	wait_until grep -q 'Ctrl-C stops' err
	touch gate
	wait $!
	stagetrace report --format json trace.stg >report.json
	expect_json report.json 'stage("npu").completed == 20'
}

test_a_full_ring_is_counted_as_loss_and_never_as_drops() {
	needs_uprobes
	GATE=1 stagetrace record -o trace.stg --buffer 64K --probe-rate 0 \
		--probe "hot=$SUBJECT:quick,frame=arg0" -- "$SUBJECT" flood 20000 &
	wait_until test -e waiting
	kill -STOP $!
	touch gate
	wait_until test -e flooded
	kill -CONT $!
	wait $!
	stagetrace report --format json trace.stg >report.json
	expect_json report.json '.lost_events > 30000, .events + .lost_events == 40000, stage("hot").dropped == 0'
}

# refused STATUS SPEC MESSAGE
refused() {
	expect_status "$1" stagetrace record -o trace.stg --probe "$2" -- touch started
	expect_match err "$3"
	expect_equal "$(wc -l <err)" 1
	[[ ! -e started && ! -e trace.stg ]] || fail "it started"
}

test_an_unknown_name_is_refused_with_the_nearest_before_the_command_starts() {
	refused 1 "a=$SUBJECT:decsend" "no function 'decsend'; the nearest: 'descend'"
	refused 1 "a=$BIN/thrower:Model::run" "the nearest: 'shop::Model::run'"
	refused 1 "a=$SUBJECT:usdt:shop:start..usdt:shop:don" "the nearest: 'usdt:shop:done'"
	refused 1 "a=$SUBJECT:usdt:shop:start..usdt:shop:done,frame=arg3" 'has only 3 argument'
	refused 1 'a=./absent:run' 'absent: No such file'
}

# glibc for x86-64 also has a plain memcpy, for programs that were linked before 2011.
test_a_function_that_only_chooses_among_others_is_refused_and_not_listed() {
	refused 1 'a=libc.so:strlen' 'one of several versions'
	refused 1 'a=libc.so:memcpy' 'one of several versions'
	stagetrace probes libc.so >out
	expect_match out ':usleep$'
	expect_no_match out ':(memcpy|strlen)$'
}

test_a_malformed_spec_says_which_part_is_wrong() {
	refused 2 './app:run' "stage's name is missing"
	refused 2 'a=run' "'run' lacks its file"
	refused 2 'a=./app:' "function's name is missing"
	refused 2 'a=./app:run..' "function's name is missing"
	refused 2 'a=./app:a..b..c' 'only once'
	refused 2 'a=./app:usdt:start..b' 'usdt:PROVIDER:NAME'
	refused 2 'a=./app:usdt:shop:start' 'one moment'
	refused 2 'a=./app:run,frmae=arg0' "unknown setting 'frmae'"
	refused 2 'a=./app:run,frame=0' "'0' is no argument"
	refused 2 'a=./app:run,frame=arg12' 'past arg11'
	refused 2 'a=./app:run,frame=arg0@x' 'offset in bytes'
	refused 2 'a=./app:run,frame=arg0@1@1@1@1@1' 'more than 4 pointers'
	refused 2 'a=./app:run,frame=arg0:float' "unknown type 'float'"
	refused 2 'a=./app:run,serial' 'two points with no frame='
	refused 2 'a=./app:run,end-frame=arg0' 'needs a second function'
	expect_status 2 stagetrace record --probe a=./app:run --probe a=./app:walk -- true
	expect_match err "another probe is called 'a'"
}

test_a_file_that_is_not_elf_or_is_cut_is_an_error() {
	echo text >notes
	mkfifo fifo
	refused 1 a=./notes:run 'not an ELF file'
	refused 1 a=./fifo:run 'not an ELF file'
	for size in 20 100 5000 $(($(stat -c %s "$SUBJECT") - 1)); do
		head -c "$size" "$SUBJECT" >part
		refused 1 a=./part:step 'cut short'
	done
}

test_a_damaged_file_is_listed_or_refused_and_never_crashes() {
	local size status

	size=$(stat -c %s "$SUBJECT")
	RANDOM=1
	for _ in {1..25}; do
		cp "$SUBJECT" damaged
		# The headers are at the start, and the notes, the symbols and the sections at the end.
		for offset in $((RANDOM % 900)) $((size - 1 - RANDOM % 2200)) $((size - 1 - RANDOM % 9000)); do
			printf '\xff\x7f\xff' | dd of=damaged bs=1 seek=$offset conv=notrunc status=none
		done
		status=0
		stagetrace probes ./damaged >out 2>err || status=$?
		((status <= 1 && $(wc -l <err) == status)) || fail "status $status: $(cat err)"
		refused 1 'a=./damaged:usdt:shop:start..absent,frame=arg1' "probe 'a'"
	done
}

test_every_exit_that_would_be_probed_is_a_return_instruction_to_objdump() {
	local library

	for name in libc.so.6 libstdc++.so.6; do
		library=$(cc -print-file-name=$name)
		"$BIN/exits" "$library" | sort -u >ours
		objdump -d --no-show-raw-insn "$library" | awk '/\t(repz |bnd )?ret/ { print substr($1, 1, length($1) - 1) }' |
			sort -u >theirs
		expect_equal "$(comm -23 ours theirs)" ''
		(($(wc -l <ours) > 1500)) || fail "only $(wc -l <ours) exits in $name"
	done
}

test_without_root_a_probe_is_refused_in_one_line() {
	cp "$SUBJECT" .
	expect_status 1 as_nobody record -o trace.stg --probe a=./subject:step -- true
	expect_equal "$(cat err)" "stagetrace: probe 'a': eBPF needs root; use sudo"
}

test_the_listing_has_the_functions_that_nm_has() {
	stagetrace probes "$BIN/libvendor.so.1" | sed 's/.*://' >ours
	nm -D --defined-only "$BIN/libvendor.so.1" | awk '$2 == "T" { print $3 }' | sort | diff - ours
	stagetrace probes "$BIN/thrower" Model >out
	expect_match out $':shop::Model::run\\(long\\)\t_ZN4shop5Model3runEl$'
	stagetrace probes "$SUBJECT" 'usdt:*' >out
	expect_equal "$(cat out)" "$SUBJECT:usdt:shop:done"$'\t3 arguments\n'"$SUBJECT:usdt:shop:start"$'\t3 arguments'
	expect_status 1 stagetrace probes "$SUBJECT" nothing_like_it

	"$SUBJECT" service >service.out &
	wait_until grep -q ready service.out
	expect_equal "$(stagetrace probes -p $! vendor_run)" "$(realpath "$BIN")/libvendor.so.1:vendor_run"
}

tap_main "$@"
