#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# `stagetrace record`: its targets, its endings, and faults on either side.
# shellcheck disable=SC2016 # expanded by the recorded shell
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/../library/scenario.sh"

# expect_refusal STATUS REGEX ARGUMENT...: one line, and no dump.
expect_refusal() {
	expect_status "$1" stagetrace record -o refused.stg "${@:3}"
	expect_match err "$2"
	expect_equal "$(wc -l <err)" 1
	[[ ! -e refused.stg ]] || fail "a file was left behind"
}

is_stopped() {
	[[ $(ps -o state= -p "$1") == T ]]
}

# Leaves copies that anyone can run in ./stagetrace and ./scenario, and the prefix in AS_NOBODY.
prepare_nobody() {
	((EUID == 0)) || skip "needs root, to be another user"
	cp "$BUILD/bin/stagetrace" "$SCENARIO" .
	chmod 777 . ..
	AS_NOBODY=(setpriv --reuid=65534 --regid=65534 --clear-groups)
}

test_the_command_keeps_its_input_output_and_status() {
	expect_status 7 stagetrace record -o run.stg -- sh -c "cat; $SCENARIO frames 5; exit 7" <<<hello
	expect_equal "$(cat out)" hello
	expect_match err '\bwork\b'
	expect_equal "$(stat -c %a run.stg)" 600
}

test_the_command_inherits_no_descriptor_signal_mask_or_limit() {
	local show='ls /proc/$$/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n'

	ulimit -Sn 200
	expect_status 0 stagetrace record -o run.stg -- sh -c "$show"
	mv out traced
	expect_status 0 sh -c "$show"
	expect_equal "$(cat traced)" "$(cat out)"
}

# The niceness of each of the recorder's threads, and then the command's.
niceness_under() {
	expect_status 0 nice -n $(($1 - $(nice))) stagetrace record --force -o run.stg -- \
		sh -c 'cut -d " " -f 19 /proc/$PPID/task/*/stat | sort -u; nice'
	paste -s -d ' ' out
}

test_the_recorder_raises_its_own_priority_and_not_the_commands() {
	((EUID == 0)) || skip "needs root"
	expect_equal "$(niceness_under 0)" '-10 0'
	expect_equal "$(niceness_under 3)" '3 3'
}

test_closed_standard_streams_do_not_spoil_the_dump() {
	stagetrace record -o run.stg -- "$SCENARIO" frames 5 <&- >&- 2>&-
	report
	expect_frames 5
}

test_the_closing_profile_is_the_report_of_the_dump() {
	expect_status 0 stagetrace record --streams -o run.stg -- "$SCENARIO" batches 5
	expect_equal "$(grep -v '^stagetrace:' err)" "$(stagetrace report --streams run.stg)"
}

test_the_default_dump_is_a_new_file_each_time() {
	stagetrace record -- "$SCENARIO" frames 1
	stagetrace record -- "$SCENARIO" frames 1
	expect_equal "$(find . -name 'stagetrace-2*.stg' | wc -l)" 2
}

test_an_existing_file_is_replaced_only_with_force_and_a_good_start() {
	echo precious >run.stg
	expect_status 1 stagetrace record -o run.stg -- touch ran
	expect_match err force
	expect_status 1 stagetrace record --force -o run.stg -- no-such-command
	[[ ! -e ran ]]
	expect_equal "$(cat run.stg)" precious
	record_scenario frames 3
	expect_frames 3
}

test_a_bad_target_gets_one_line_and_leaves_no_file() {
	printf '#!/no/such/shell\n' >script
	expect_refusal 1 "cannot run 'no-such-command': not found.*PATH" -- no-such-command
	expect_refusal 1 'chmod' -- ./script
	chmod +x script
	expect_refusal 1 'first line' -- ./script
	true &
	wait $!
	expect_refusal 1 "no process $!.*pgrep" -p $!
}

test_wrong_usage_gets_one_line() {
	expect_refusal 2 'nothing to record'
	expect_refusal 2 'not both' -p $$ -- true
	expect_refusal 2 'process ids' -p 12,x
	expect_refusal 2 'process ids' -p 0
	expect_refusal 2 buffer --buffer 1 -- true
	expect_refusal 2 buffer --buffer 1G -- true
	expect_refusal 2 duration --duration 0 -- true
}

test_nothing_to_trace_is_explained() {
	mkdir -p prefix/bin prefix/lib/stagetrace
	cp "$BUILD/bin/stagetrace" prefix/bin
	expect_status 0 prefix/bin/stagetrace record -- true
	expect_match err 'nothing was recorded.*/prefix/lib/stagetrace/libgststagetrace.so is missing'
	touch prefix/lib/stagetrace/libgststagetrace.so
	expect_status 0 prefix/bin/stagetrace record -- true
	expect_match err 'nothing was recorded.*neither GStreamer nor libstagetrace'
	expect_status 0 stagetrace record -- "$SCENARIO" frames 0
	expect_match err 'nothing was recorded.*no frame passed'
	sleep 30 &
	expect_status 1 stagetrace record --duration 100ms -p $!
	expect_match err 'nothing was recorded.*pgrep'
}

test_the_plugin_is_turned_on_beside_the_users_own_settings() {
	local plugins=$PWD/prefix/lib/stagetrace

	mkdir -p prefix/bin "$plugins"
	cp "$BUILD/bin/stagetrace" prefix/bin
	touch "$plugins/libgststagetrace.so"
	GST_PLUGIN_PATH=/a GST_PLUGIN_PATH_1_0=/b GST_TRACERS='latency(flags=element)' \
		expect_status 0 prefix/bin/stagetrace record -- \
		printenv GST_PLUGIN_PATH GST_PLUGIN_PATH_1_0 GST_TRACERS
	expect_equal "$(xargs <out)" "$plugins:/a $plugins:/b stagetrace;latency(flags=element)"
	GST_TRACERS='log;stagetrace' expect_status 1 prefix/bin/stagetrace record -- \
		printenv GST_PLUGIN_PATH GST_PLUGIN_PATH_1_0 GST_TRACERS
	expect_equal "$(xargs <out)" "$plugins log;stagetrace"
}

test_short_lived_children_are_all_recorded() {
	expect_status 0 stagetrace record -o run.stg -- \
		sh -c 'for i in $(seq 100); do "$0" frames 3 & done; wait' "$SCENARIO"
	report
	expect_frames 300
}

test_a_daemon_that_closes_its_descriptors_is_recorded_to_its_end() {
	record_scenario daemon 50
	expect_frames 50
}

test_an_untraced_process_left_behind_is_not_waited_for() {
	expect_status 0 stagetrace record -o run.stg -- sh -c 'sleep 60 & echo $!'
	kill "$(cat out)"
}

test_a_command_that_clears_its_environment_is_still_found() {
	expect_status 0 stagetrace record -o run.stg -- env -i "$SCENARIO" loads
	expect_match err 'earlier events are not counted'
	report
	expect_json report.json 'stage("model").completed == 4'
}

test_it_needs_no_root() {
	prepare_nobody
	expect_status 0 "${AS_NOBODY[@]}" ./stagetrace record -o run.stg -- ./scenario forks 3
	report
	expect_frames 31
	"${AS_NOBODY[@]}" ./scenario loads &
	wait_until test -e ready
	expect_status 0 "${AS_NOBODY[@]}" ./stagetrace record --force -o run.stg -p $!
	report
	expect_json report.json 'stage("model").completed == 4'
}

test_another_users_process_is_refused_with_advice() {
	prepare_nobody
	"$SCENARIO" late 1 &
	wait_until test -e ready
	expect_status 1 "${AS_NOBODY[@]}" ./stagetrace record -o run.stg -p $!
	expect_match err 'permission denied.*sudo'
	[[ ! -e run.stg ]]
}

test_attaching_to_a_program_that_closed_the_descriptor_takes_root() {
	prepare_nobody
	"${AS_NOBODY[@]}" ./scenario closes 10 &
	wait_until test -e ready
	expect_status 1 "${AS_NOBODY[@]}" ./stagetrace record -o run.stg -p $!
	expect_match err "closed the library's descriptor.*sudo"
	expect_status 0 stagetrace record -o run.stg -p $!
	report
	expect_frames 10
}

test_attaching_before_the_first_call_keeps_it_and_ends_with_the_processes() {
	local pids=() name

	for name in a b; do
		mkdir $name
		(cd $name && exec "$SCENARIO" late 100) &
		pids+=($!)
		wait_until test -e $name/ready
	done
	stagetrace record -o run.stg -p "${pids[0]},${pids[1]}" 2>err &
	wait_until grep -q recording err
	touch a/go b/go
	wait_status 0 $!
	report
	expect_frames 200
}

test_an_attached_process_is_followed_through_exec() {
	sh -c 'until test -e go; do sleep 0.02; done; exec "$0" loads' "$SCENARIO" &
	stagetrace record -o run.stg -p $! 2>err &
	wait_until grep -q recording err
	touch go
	wait_status 0 $!
	report
	expect_json report.json 'stage("model").completed == 4'
}

test_recorders_take_turns_and_each_gets_only_its_own_events() {
	local program turn buffers=(32M 128K 1M)

	"$SCENARIO" serve 3 &
	program=$!
	for turn in 0 1 2; do
		wait_until test -e idle$turn
		stagetrace record --force --buffer "${buffers[turn]}" -o run.stg -p $program 2>log &
		wait_until test -e emitted$turn
		expect_refusal 1 'another stagetrace' -p $program
		kill -INT $!
		wait_status 0 $!
		expect_match log '\bwork\b'
		report
		expect_frames 500
	done
	wait_status 0 $program
}

test_after_a_killed_recorder_the_program_is_idle_and_can_be_recorded_again() {
	local program

	"$SCENARIO" serve 2 &
	program=$!
	wait_until test -e idle0
	stagetrace record -o killed.stg -p $program &
	wait_until test -e emitted0
	kill -KILL $!
	wait_until test -e idle1
	stagetrace record -o run.stg -p $program &
	wait_until test -e emitted1
	kill -TERM $!
	wait_status 0 $!
	report
	expect_frames 500
}

has_frames() {
	report 2>/dev/null && jq -e ".events >= 2 * $1" report.json >/dev/null
}

test_a_killed_recorder_leaves_its_events_and_its_command() {
	stagetrace record -o run.stg -- "$SCENARIO" serve 1 &
	wait_until has_frames 1500
	kill -KILL $!
	wait_until test -e finished
	report
	expect_frames 1500
}

test_sigterm_reaches_the_command_and_leaves_a_whole_dump() {
	stagetrace record -o run.stg -- "$SCENARIO" steady 30000 2>err &
	wait_until test -e running
	kill -TERM $!
	wait_status 143 $!
	expect_match err '\bwork\b'
	expect_equal "$(grep -v '^stagetrace:' err)" "$(stagetrace report run.stg)"
	report
	expect_json report.json 'stage("work") | .completed > 100, .dropped == 0'
}

test_ctrl_c_at_a_terminal_ends_the_status_line_with_the_profile() {
	{
		wait_until grep -qs 'events, 0 lost' screen
		printf '\003'
		wait_until grep -q 'wrote run.stg' screen
	} | TERM=xterm expect_status 130 env --default-signal=INT script -qefc \
		"exec stagetrace record -o run.stg -- $SCENARIO steady 30000" screen
	expect_match screen 'work'
	report
	expect_json report.json 'stage("work").completed > 0'
}

test_a_command_runs_on_after_the_duration() {
	stagetrace record --duration 1s -o run.stg -- sh -c '"$0" serve 1; exit 5' "$SCENARIO" &
	wait_status 5 $!
	[[ -e finished ]]
	report
	expect_frames 1500
	expect_json report.json '.duration >= 1000'
}

test_a_delay_leaves_out_what_came_before() {
	stagetrace record --delay 2s -o run.stg -- sh -c \
		'"$0" frames 7; "$0" late 100 & until test -s run.stg; do sleep 0.02; done
		sleep 0.5; touch go; wait' "$SCENARIO"
	report
	expect_frames 100
}

# start_flood [WRAPPER...]: four threads emit 100,000 frames each, into a buffer for 8,000 events.
start_flood() {
	"$@" stagetrace record --buffer 256K -o run.stg -- "$SCENARIO" flood 100000 2>err &
	RECORDER=$!
	wait_until test -e ready
}

flood_while_stopped() {
	kill -STOP "$RECORDER"
	wait_until is_stopped "$RECORDER"
	touch go
	wait_until test -e flooded
	kill -CONT "$RECORDER"
}

expect_honest_loss() {
	touch stop
	wait_status 0 "$RECORDER"
	expect_match err 'try a --buffer larger'
	report
	expect_json report.json '.lost_events > 0, .events + .lost_events == 800000,
		(stage("work") | .dropped == 0, .late == 0, .minimum_latency >= 0)'
}

test_a_stopped_recorder_counts_what_a_now_quiet_program_lost() {
	start_flood
	flood_while_stopped
	expect_honest_loss
}

test_a_starved_recorder_says_that_it_waited_for_a_cpu() {
	local cpu rival

	cpu=$(first_cpu)
	taskset -c "$cpu" timeout 60 sh -c 'while :; do :; done' &
	rival=$!
	start_flood taskset -c "$cpu" nice -n 8
	flood_while_stopped
	expect_honest_loss
	kill "$rival"
	expect_match err 'the recorder ran for .*, and waited .* for a CPU; it takes a higher priority if root'
}

test_a_recorder_stopped_again_and_again_shows_no_drops() {
	start_flood
	kill -STOP "$RECORDER"
	touch go
	until test -e flooded; do
		sleep 0.02
		kill -CONT "$RECORDER"
		sleep 0.005
		kill -STOP "$RECORDER"
	done
	kill -CONT "$RECORDER"
	expect_honest_loss
}

test_threads_are_merged_in_order_across_stops_longer_than_the_hold_back() {
	stagetrace record -o run.stg -- sh -c 'touch ready
		until test -e stop; do "$0" relay 500 && echo; sleep 0.01; done' "$SCENARIO" >rounds &
	wait_until test -e ready
	for _ in 1 2 3 4; do
		kill -STOP $!
		sleep 0.3
		kill -CONT $!
		sleep 0.05
	done
	touch stop
	wait_status 0 $!
	report
	expect_frames $((500 * $(wc -l <rounds)))
}

test_a_program_that_starts_while_the_recorder_is_stopped_loses_nothing() {
	stagetrace record -o run.stg -- sh -c \
		'kill -STOP $PPID; "$0" keeps_errno 100; kill -CONT $PPID' "$SCENARIO"
	report
	expect_frames 500
}

test_programs_that_scribble_cost_only_their_own_events() {
	expect_status 0 stagetrace record -o run.stg -- sh -c \
		'for seed in $(seq 20); do "$0" scribbles $seed || exit; done; "$0" delays 2' "$SCENARIO"
	expect_match err 'overwritten its trace memory'
	report
	expect_json report.json 'stage("twenty").completed == 2'
}

test_a_full_disk_is_an_error_and_what_was_written_stays_readable() {
	expect_status 1 prlimit --fsize=100000:unlimited stagetrace record -o run.stg -- \
		prlimit --fsize=unlimited sh -c '"$0" frames 100; sleep 1.5; "$0" reconnects 40000' "$SCENARIO"
	expect_match err 'run.stg: cannot write the dump'
	report
	expect_json report.json 'stage("work").completed >= 100'
	expect_status 1 stagetrace record -o /dev/full -- "$SCENARIO" frames 1
	expect_match err 'No space left'
}

test_a_command_that_has_nothing_to_trace_is_no_process_that_was_missed() {
	for _ in {1..10}; do
		expect_status 0 stagetrace record --force -o run.stg -- true
		expect_no_match err 'before it was found'
	done
}

tap_main "$@"
