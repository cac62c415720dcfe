#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# --follow, --user and the systemd unit.
. "$(dirname "$0")/../tap.sh"
. "$(dirname "$0")/shop.sh"

# A name that no other process has, and longer than the 15 bytes that the kernel keeps.
prepare_program() {
	NAME=shop-for-test-$BASHPID
	cp "$SHOP" "$NAME"
}

status_of() {
	awk -v key="$2:" '$1 == key { print $2 }' "/proc/$1"/task/*/status | sort -u
}

has_none_in_flight() {
	[[ $(metric m.prom frames_in_flight) == 0 ]]
}

test_a_program_is_followed_as_it_starts_crashes_and_restarts() {
	local recorder before

	prepare_program
	"./$NAME" 10 1000 &
	stagetrace record --follow "other, $NAME" -o run.stg --metrics-file m.prom --metrics-interval 100ms 2>log &
	recorder=$!
	wait_until metric_reaches m.prom 'frames_completed_total.*track' 160
	wait_until grep -q '^stagetrace_processes 0' m.prom
	before=$(find "/proc/$recorder/fd" | wc -l)

	"./$NAME" 0 1 &
	wait_until metric_reaches m.prom frames_in_flight 64
	kill -KILL $!
	wait_until grep -q '^stagetrace_processes 0' m.prom
	wait_until has_none_in_flight
	expect_equal "$(metric m.prom frames_dropped_total)" 0

	"./$NAME" 10 1000 7 >/dev/null
	wait_until metric_reaches m.prom 'latency_seconds_count.*detect' 21
	wait_until has_descriptors $recorder "$before"
	kill $recorder
	wait $recorder
	# The two short runs may be over before the recorder gets to tell of them.
	expect_match log "following $NAME, process"
	report run.stg
	expect_json report.json '.lost_events == 0 and stage("detect").maximum_latency == 7'
	expect_json report.json 'stage("track") | .ongoing == 16 and .dropped == 0'
}

test_a_gstreamer_program_that_is_killed_and_restarted_keeps_its_rows() {
	local recorder name=launch-for-test-$BASHPID

	stagetrace doctor | grep -Eq '^uprobes +yes' || skip "needs uprobes, and the right to use them"
	cp "$(command -v gst-launch-1.0)" "$name"
	stagetrace record --follow "$name" --no-dump --metrics-file m.prom --metrics-interval 100ms 2>log &
	recorder=$!
	wait_until test -e m.prom
	for _ in 1 2; do
		"./$name" -q videotestsrc ! queue ! identity sleep-time=10000 ! fakesink &
		wait_until metric_reaches m.prom 'frames_completed.*OVERALL' $(($(metric m.prom 'frames_completed.*OVERALL') + 5))
		kill -KILL $!
		wait_until has_nothing_in_flight
	done
	kill $recorder
	wait $recorder
	expect_equal "$(grep ^stagetrace_frames m.prom | grep -o 'pipeline="[^"]*"' | sort -u)" 'pipeline="pipeline0"'
}

has_nothing_in_flight() {
	grep -q '^stagetrace_processes 0' m.prom && ! grep -q '^stagetrace_frames_in_flight.* [1-9][0-9]*$' m.prom
}

has_descriptors() {
	(($(find "/proc/$1/fd" | wc -l) <= $2))
}

# In a network namespace of its own, where the recorder's socket can queue only three programs.
test_programs_that_a_stopped_recorder_turns_away_are_marked_as_a_loss() {
	unshare -rn sh -c 'echo 2 >/proc/sys/net/core/somaxconn' || skip "needs a network namespace"
	cat >crowd <<-END
		kill -STOP \$PPID
		for _ in 1 2 3 4 5 6 7 8; do $BIN/reconnect 8; done
		kill -CONT \$PPID
	END
	expect_status 0 unshare -rn sh -c 'echo 2 >/proc/sys/net/core/somaxconn
		stagetrace record -o run.stg -- sh crowd; exit'
	expect_match err 'so many processes started .* that some may be missing'
	report run.stg
	expect_json report.json 'stage("work").completed | between(159; 7 * 159)'
	stagetrace export run.stg >trace.json
	expect_json trace.json 'any(.traceEvents[]; .name == "lost events" and .ph != "M")'
}

test_following_a_name_that_never_starts_says_so() {
	expect_status 0 stagetrace record --follow "no-such-$BASHPID" --duration 100ms -o run.stg
	expect_match err 'no process of that name'
}

# A process that really held its mmap lock would stall ps and uprobes on the whole machine.
test_a_process_whose_memory_cannot_be_read_does_not_hold_up_the_recorder() {
	local start=$SECONDS

	prepare_program
	cc -shared -fPIC -D_GNU_SOURCE -o faults.so "$HERE/preload/faults.c"
	HUNG_FILE=/proc/$$/cmdline ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0 LD_PRELOAD=$PWD/faults.so \
		stagetrace record --follow "$NAME" -o run.stg 2>log &
	wait_until test -e reached
	timeout 20 "./$NAME" 10 1000
	kill $!
	wait $!
	((SECONDS - start < 50)) || fail "the recorder waited for the read"
	report run.stg
	expect_json report.json ".events == 10 * $EVENTS_A_TICK"
}

# These are the bits of CAP_DAC_READ_SEARCH, CAP_SYS_PTRACE, CAP_PERFMON and CAP_BPF.
test_as_another_user_it_keeps_only_what_following_needs() {
	((EUID == 0)) || skip "needs root, to be another user"
	prepare_program
	chmod 777 . ..
	stagetrace record --follow "$NAME@12345" --user nobody -o dir --storage-limit 1M 2>log &
	wait_until has_files dir 1
	expect_equal "$(status_of $! Uid) $(status_of $! NoNewPrivs)" '65534 1'
	expect_equal $((0x$(status_of $! CapPrm) & ~(1 << 2 | 1 << 19 | 1 << 38 | 1 << 39))) 0
	timeout 20 setpriv --reuid=12345 --regid=12345 --clear-groups "./$NAME" 10 1000
	kill $!
	wait $!
	expect_equal "$(stat -c %u:%a dir/*)" 65534:600
	report dir/*.stg
	expect_json report.json ".events == 10 * $EVENTS_A_TICK"
}

# Only CAP_DAC_OVERRIDE and CAP_FOWNER, so that root can write where it was told to.
test_root_that_only_samples_gives_up_the_rest() {
	((EUID == 0)) || skip "needs root"
	stagetrace record --sample cpu -o dir --storage-limit 1M 2>log &
	wait_until has_files dir 1
	expect_equal $((0x$(status_of $! CapPrm) & ~(1 << 1 | 1 << 3))) 0
}

test_the_installed_unit_is_valid_and_hardened() {
	type systemd-analyze >/dev/null || skip "needs systemd-analyze"
	sed "s|@PREFIX@|$BUILD|" "$ROOT/dist/stagetrace.service.in" >stagetrace.service
	expect_status 0 systemd-analyze verify --man=no ./stagetrace.service
	expect_no_match err stagetrace.service
	expect_status 0 systemd-analyze security --offline=yes --threshold=30 ./stagetrace.service
}

test_the_shipped_config_works_with_the_privileges_of_the_unit() {
	local caps

	((EUID == 0)) || skip "needs root, to be another user"
	prepare_program
	cp "$BUILD/bin/stagetrace" "$ROOT/dist/config.json" .
	chmod 777 . ..
	caps=$(sed -n 's/^AmbientCapabilities=//p' "$ROOT/dist/stagetrace.service.in" | sed 's/CAP_/+/g; s/ /,/g')
	setpriv --reuid=61234 --regid=61234 --clear-groups --inh-caps="${caps,,}" --ambient-caps="${caps,,}" \
		./stagetrace record --config config.json --follow "$NAME" --metrics-listen ":$(free_port)" 2>log &
	touch drop
	timeout 20 "./$NAME" 10 1000
	wait_until has_files dumps 1
	kill $!
	wait $!
	report dumps/*.stg
	expect_json report.json 'stage("detect") | [.completed, .dropped] == [10, 1]'
}

tap_main "$@"
