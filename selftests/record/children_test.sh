#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Processes that do not report to the recorder by themselves: each is found, and what it emitted
# before is marked as missing.
# shellcheck disable=SC2016 # expanded by the recorded shell
. "$(dirname "$0")/../tap.sh"

# With "wait" it emits only when it is being recorded. A frame is four events.
EMITTER=$BUILD/selftests/faults/emitter

report() {
	stagetrace report --format json run.stg >report.json 2>warnings
}

expect_all_events() {
	report
	expect_json report.json "[.events, .lost_events, .uncounted_gaps] == [$1, 0, 0]"
}

expect_marked() {
	report
	expect_json report.json '.uncounted_gaps > 0, .lost_events == 0'
	expect_match warnings 'ran unrecorded'
	expect_status 0 stagetrace report run.stg
	expect_match out 'Warning: A process ran unrecorded'
	expect_status 1 stagetrace check run.stg
}

has_emitted() {
	[[ -s ledger ]] && (($(od -An -tu8 -N 8 ledger) > 0))
}

# start_recorder OPTION...: leaves its id in RECORDER.
start_recorder() {
	stagetrace record -o run.stg "$@" 2>log &
	RECORDER=$!
	wait_until grep -q 'Ctrl-C stops' log
}

# The recorder stands still until the program has emitted. The program then runs for a second.
outrun_recorder() {
	kill -STOP "$RECORDER"
	"$@"
	wait_until has_emitted
	kill -CONT "$RECORDER"
}

test_a_grandchild_that_has_lost_the_environment_is_recorded() {
	stagetrace record -o run.stg -- sh -c 'env -i sh -c "$0 1 1 100 100 wait; true"; true' "$EMITTER"
	expect_all_events 400
}

need_perf_events() {
	((EUID == 0 || $(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "needs perf events"
}

test_a_commands_child_that_ends_before_it_is_found_is_marked() {
	need_perf_events
	stagetrace record -o run.stg -- sh -c 'kill -STOP $PPID; env -i "$0" 1 1 100 100; kill -CONT $PPID' "$EMITTER" 2>log
	expect_match log 'ended before it was found'
	expect_marked
}

# So many mappings fill the ring of the recorder's perf events.
FLOOD='import mmap
for _ in range(4000): mmap.mmap(-1, 1).close()'

flood_unseen() {
	need_perf_events
	taskset -c 0 stagetrace record --no-preload -o run.stg -- "$@" 2>log
}

test_a_child_that_ends_among_more_mappings_than_the_kernel_can_report_is_marked() {
	flood_unseen sh -c 'kill -STOP $PPID; /usr/bin/python3 -ISc "$1"; env -i "$0" 1 1 100 100; kill -CONT $PPID' "$EMITTER" "$FLOOD"
	expect_marked
}

# LeakSanitizer starts a process of its own at each exit, which would be one that ends unseen.
test_so_many_mappings_leave_no_mark_if_no_process_ends_meanwhile() {
	flood_unseen env LSAN_OPTIONS=detect_leaks=0 /usr/bin/python3 -ISc "import os, signal, sys
os.kill(os.getppid(), signal.SIGSTOP)
$FLOOD
os.kill(os.getppid(), signal.SIGCONT)
os.execv(sys.argv[1], sys.argv[1:])" "$EMITTER" 1 1 100 100
	expect_all_events 400
}

test_gstreamer_that_has_lost_the_environment_and_ends_before_it_is_found_is_marked() {
	need_perf_events
	stagetrace record -o run.stg -- sh -c 'kill -STOP $PPID
		env -u GST_TRACERS -u GST_PLUGIN_PATH -u LD_PRELOAD gst-launch-1.0 -q fakesrc num-buffers=3 ! fakesink; kill -CONT $PPID' 2>log
	expect_match log 'ended before it was found'
	expect_marked
}

test_a_targets_child_that_ends_before_it_is_found_is_marked() {
	local target

	need_perf_events
	mkfifo start
	sh -c 'read -r _ <start; "$0" 1 1 100 100; true' "$EMITTER" &
	target=$!
	start_recorder -p $target
	kill -STOP "$RECORDER"
	echo >start
	wait $target
	kill -CONT "$RECORDER"
	wait "$RECORDER" || true
	expect_marked
}

test_brief_children_that_report_to_the_recorder_leave_no_mark() {
	stagetrace record -o run.stg -- env LSAN_OPTIONS=detect_leaks=0 sh -c 'for _ in $(seq 60); do "$0" 2 1 1 1 & done; wait' "$EMITTER"
	expect_all_events 480
}

test_a_child_in_another_network_namespace_is_recorded() {
	unshare -rn true || skip "needs a network namespace"
	stagetrace record -o run.stg -- sh -c 'unshare -rn "$0" 1 1 100 100 wait; true' "$EMITTER"
	expect_all_events 400
}

test_a_child_is_found_as_process_ids_wrap() {
	local own_ids=(unshare -rpf --mount-proc)

	"${own_ids[@]}" sh -c 'echo 400 >/proc/sys/kernel/ns_last_pid' || skip "needs a pid namespace"
	"${own_ids[@]}" sh -c 'echo $(($(cat /proc/sys/kernel/pid_max) - 20)) >/proc/sys/kernel/ns_last_pid
		"$@"; exit' - stagetrace record -o run.stg -- sh -c \
		'for i in $(seq 20); do env true; done; env -i "$0" 1 1 100 100 wait; true' "$EMITTER"
	expect_all_events 400
}

test_a_child_that_keeps_the_environment_leaves_no_gap() {
	stagetrace record -o run.stg -- sh -c 'for i in 1 2 3; do "$0" 2 1 100 10; done' "$EMITTER"
	expect_all_events 2400
}

test_a_program_that_an_attached_process_starts_is_recorded() {
	sh -c 'until test -e start; do sleep 0.02; done; "$0" 1 1 100 100 wait; true' "$EMITTER" &
	start_recorder -p $!
	touch start
	wait "$RECORDER"
	expect_all_events 400
}

test_a_stranger_that_starts_meanwhile_is_not_recorded() {
	local sleeper

	sleep 30 &
	sleeper=$!
	start_recorder -p $sleeper
	"$EMITTER" 1 1 50 1
	kill $sleeper
	wait "$RECORDER" || true
	expect_all_events 0
}

test_what_a_child_emitted_before_it_was_found_is_marked() {
	sh -c 'until test -e start; do sleep 0.02; done; "$0" 1 1 100 1; true' "$EMITTER" &
	start_recorder -p $!
	outrun_recorder touch start
	wait "$RECORDER"
	expect_marked
	expect_json report.json '.events | between(1; 399)'
	expect_match log 'Warning: A process ran unrecorded'
}

in_background() {
	"$@" &
	PROGRAM=$!
}

test_what_a_followed_program_emitted_before_it_was_found_is_marked() {
	ln -s "$EMITTER" "emitter-$BASHPID"
	start_recorder --follow "emitter-$BASHPID"
	outrun_recorder in_background "./emitter-$BASHPID" 1 1 100 1
	wait "$PROGRAM"
	kill "$RECORDER"
	wait "$RECORDER"
	expect_marked
}

test_a_followed_program_that_is_found_before_its_first_stage_leaves_no_gap() {
	ln -s "$EMITTER" "emitter-$BASHPID"
	start_recorder --follow "emitter-$BASHPID"
	"./emitter-$BASHPID" 1 1 100 100 wait
	kill "$RECORDER"
	wait "$RECORDER"
	expect_all_events 400
}

test_a_recorder_within_a_recorder_keeps_its_own_command() {
	stagetrace record -o outer.stg -- stagetrace record -o run.stg -- "$EMITTER" 1 1 50 1
	expect_all_events 200
	stagetrace report --format json outer.stg >report.json
	expect_json report.json '[.events, .uncounted_gaps] == [0, 0]'
}

test_gstreamer_that_has_lost_the_environment_is_probed_once() {
	local play='gst-launch-1.0 -q videotestsrc is-live=true num-buffers=45 ! identity name=step ! fakesink'

	stagetrace doctor | grep -Eq '^uprobes +yes' || skip "needs uprobes, and the right to use them"
	stagetrace record -o run.stg -- sh -c "env -u GST_TRACERS $play; true"
	expect_marked
	expect_json report.json 'stage("step").completed | between(1; 45)'
	# gst-launch-1.0 cannot load a sanitized plugin.
	[[ -z ${SANITIZED:-} ]] || return 0
	stagetrace record --force -o run.stg -- sh -c "env -u STAGETRACE_RECORDER $play; true"
	report
	expect_json report.json 'stage("step").completed | between(1; 45)'
}

test_a_child_that_runs_as_another_user_is_marked() {
	((EUID == 0)) || skip "needs root, to be other users"
	install -D "$BUILD/bin/stagetrace" bin/stagetrace
	install -D /dev/null lib/stagetrace/libgststagetrace.so
	chmod 777 . ..
	# The one capability stands in for sudo.
	expect_status 0 setpriv --reuid=61001 --regid=61001 --clear-groups --inh-caps=+setuid \
		--ambient-caps=+setuid bin/stagetrace record -o run.stg -- setpriv --reuid=61002 sleep 2
	expect_match err 'runs as another user.*sudo'
	expect_match err 'nothing was recorded: a process was out of reach'
	expect_marked
}

test_processes_past_the_limit_on_descriptors_are_marked() {
	expect_status 0 prlimit --nofile=40 stagetrace record -o run.stg -- "$EMITTER" 40 1 50 1
	expect_match err "too many open files; raise 'ulimit -n'"
	expect_marked
}

tap_main "$@"
