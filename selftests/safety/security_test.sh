#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The security model of docs/reference/safety.md, between root and two users that exist only as numbers.
# shellcheck disable=SC2016 # expanded by the recorded shell
. "$(dirname "$0")/../tap.sh"

readonly OWNER=61001 OTHER=61002
AS_OWNER=(setpriv "--reuid=$OWNER" "--regid=$OWNER" --clear-groups)
AS_OTHER=(setpriv "--reuid=$OTHER" "--regid=$OTHER" --clear-groups)

prepare() {
	((EUID == 0)) || skip "needs root, to be other users"
	cp "$BUILD/bin/stagetrace" "$BUILD/selftests/faults/emitter" .
	chmod 777 . ..
	umask 0
	: >ledger
}

expect_events() {
	stagetrace report --format json run.stg >report.json
	expect_json report.json ".events == $1"
}

expect_denied() {
	! "$@" >out 2>err || fail "it was allowed: $*"
	expect_match err 'Permission denied'
}

# The owner's recorder, until there is a file named "stop". Leaves its variable's fields in CONTACT.
start_recorder() {
	"${AS_OWNER[@]}" ./stagetrace record -o run.stg -- sh -c \
		'echo $STAGETRACE_RECORDER >contact; until test -e stop; do sleep 0.02; done' &
	RECORDER=$!
	wait_until test -s contact
	IFS=: read -ra CONTACT <contact
}

# The other user emits 400 events, with CONTACT in the environment.
emit_with_contact() {
	STAGETRACE_RECORDER=$(IFS=: && echo "${CONTACT[*]}") "${AS_OTHER[@]}" ./emitter 1 1 100 100
}

stop_recorder() {
	touch stop
	wait "$RECORDER"
}

test_only_its_owner_can_read_a_dump_whatever_the_umask() {
	prepare
	"${AS_OWNER[@]}" ./stagetrace record -o run.stg -- ./emitter 1 1 10 10
	"${AS_OWNER[@]}" ./stagetrace record -o slices --storage-limit 1M -- ./emitter 1 1 10 10
	mkdir open
	"${AS_OWNER[@]}" ./stagetrace record -o open --flight-recorder 1s --trigger work:dropped \
		-- ./emitter 1 1 10 10
	for trace in run.stg slices open; do
		expect_status 0 "${AS_OWNER[@]}" ./stagetrace report $trace
		expect_denied "${AS_OTHER[@]}" ./stagetrace report $trace
	done
}

test_a_report_and_the_metrics_file_follow_the_umask() {
	prepare
	stagetrace record -o run.stg --metrics-file wide.prom -- ./emitter 1 1 10 10
	(umask 022 && stagetrace report run.stg -o wide.txt)
	umask 077
	stagetrace record --no-dump --metrics-file narrow.prom -- ./emitter 1 1 10 10
	stagetrace export run.stg -o narrow.json
	expect_equal "$(stat -c %a wide.prom wide.txt narrow.prom narrow.json | xargs)" '644 644 600 600'
}

test_another_user_can_neither_attach_nor_follow_nor_open_the_memory() {
	local program name=emitter-$BASHPID

	prepare
	mv emitter "$name"
	"${AS_OWNER[@]}" "./$name" 1 1 10 10 wait &
	program=$!
	wait_until test -s ledger
	expect_status 1 "${AS_OTHER[@]}" ./stagetrace record -o run.stg -p $program
	expect_match err 'permission denied'
	expect_status 0 "${AS_OTHER[@]}" ./stagetrace record -o run.stg --duration 300ms --follow "$name"
	expect_match err "cannot record process $program: permission denied"
	expect_events 0
	expect_json report.json '.uncounted_gaps > 0'
	expect_denied "${AS_OTHER[@]}" ls "/proc/$program/fd"
	expect_denied "${AS_OTHER[@]}" cat "/proc/$program/environ"
	rm run.stg
	"${AS_OWNER[@]}" ./stagetrace record -o run.stg -p $program
	expect_events 40
}

test_the_token_is_what_lets_a_program_in() {
	local token

	prepare
	start_recorder
	emit_with_contact
	token=${CONTACT[1]}
	! grep -qa "$token" "/proc/$RECORDER/cmdline" /proc/net/unix || fail "anyone can read the token"
	CONTACT[1]=1234
	emit_with_contact
	stop_recorder
	expect_events 400
}

test_a_program_hands_its_memory_only_to_the_user_that_it_was_told_of() {
	prepare
	start_recorder
	CONTACT[2]=$(printf %x 61003)
	emit_with_contact
	stop_recorder
	expect_events 0
}

test_a_program_that_gains_privileges_ignores_its_callers_recorder_and_is_marked() {
	prepare
	cp "$(command -v id)" .
	chown $OTHER emitter id
	chmod u+s emitter id
	[[ $("${AS_OWNER[@]}" ./id -u) == "$OTHER" ]] || skip "needs a file system that honours setuid"
	"${AS_OWNER[@]}" ./stagetrace record -o run.stg -- \
		sh -c './emitter 1 1 200 1; true' 2>err
	expect_match err 'cannot look into process.*sudo'
	expect_events 0
	expect_json report.json '.uncounted_gaps > 0'
}

test_an_ordinary_user_cannot_probe() {
	prepare
	expect_status 0 "${AS_OWNER[@]}" ./stagetrace doctor
	expect_match out '^uprobes +no'
	"${AS_OWNER[@]}" ./stagetrace record -o run.stg --probe rest=./emitter:thread_run \
		-- ./emitter 1 1 1 1 2>err || true
	expect_match err 'sudo|root'
	expect_no_match err '^ +rest '
}

test_root_writes_through_no_link_or_pipe_of_another_user() {
	local name

	prepare
	echo precious >victim
	mkdir folder
	stagetrace record -o run.stg -- ./emitter 1 1 10 10
	"${AS_OTHER[@]}" sh -c 'for name in dump report metrics metrics2.stagetrace-partial; do
		ln -s victim $name; done; ln -s folder slices; ln -s /dev/full device; mkfifo pipe'
	ln -s slices our-slices
	ln -s device our-device
	for name in dump device pipe our-device; do
		expect_status 1 timeout 20 stagetrace record -o $name -- ./emitter 1 1 1 1
		expect_match err 'exists: give --force'
		expect_status 0 stagetrace record --force -o $name -- ./emitter 1 1 1 1
		expect_equal "$(stat -c %F:%a $name)" 'regular file:600'
		[[ $name != device ]] || { rm device && "${AS_OTHER[@]}" ln -s /dev/full device; }
	done
	for name in slices slices/ our-slices; do
		expect_status 1 stagetrace record -o $name --storage-limit 1M -- ./emitter 1 1 1 1
		expect_match err 'a link that another user made'
	done
	expect_status 0 stagetrace report run.stg --force -o report
	expect_status 1 stagetrace record --no-dump --force --metrics-file metrics -- ./emitter 1 1 1 1
	expect_status 0 stagetrace record --no-dump --metrics-file metrics2 -- ./emitter 1 1 1 1
	expect_equal "$(cat victim)$(ls -A folder)" precious
}

test_root_follows_its_own_links() {
	prepare
	mkdir -p deep/folder
	ln -s folder deep/near
	ln -s deep/near slices
	stagetrace record -o slices/ --storage-limit 1M -- ./emitter 1 1 10 10
	stagetrace report deep/folder -o >(cat >piped)
	wait $!
	expect_match piped '\bwork\b'
}

test_the_user_that_a_recorder_becomes_cannot_take_over_its_privileges() {
	prepare
	stagetrace record --follow "none-$BASHPID" --user $OWNER -o run.stg 2>log &
	wait_until grep -q 'Ctrl-C stops' log
	expect_denied "${AS_OWNER[@]}" cat "/proc/$!/mem"
	expect_denied "${AS_OWNER[@]}" ls "/proc/$!/fd"
	"${AS_OWNER[@]}" sh -c "kill $!"
	wait $!
	expect_equal "$(stat -c %u run.stg)" $OWNER
}

tap_main "$@"
