# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # for the other files of tools/faults
# Trials of `record`. Each arranges its fault, and record_and_judge draws the rest.
# shellcheck disable=SC2154 # draw and pick set their first argument

# recording_draw [MOST_PROCESSES]
recording_draw() {
	pick TARGET command command attach follow
	pick ARCHIVE dump dump slices slices flight storm
	pick BUFFER 4K 32K 256K 32M 32M
	program_draw "$@"
	pick EXTRA --streams --streams --sample=all --metrics-file=m.prom
	AROUND_RECORDER=() AROUND_PROGRAM=() KILLED='' MAY_MISS='' CAUSES='no cause' OUTPUT=run
}

recording_options() {
	CASE+=", $TARGET $ARCHIVE $BUFFER $EXTRA ${SHAPE[*]}"
	OPTIONS=(--buffer "$BUFFER" "$EXTRA" -o "$OUTPUT")
	case $ARCHIVE in
	slices) OPTIONS+=(--storage-limit 1M) ;;
	flight) OPTIONS+=(--flight-recorder 1m --after-trigger 1m --trigger "${RULES[0]}") ;;
	storm) OPTIONS+=(--flight-recorder 100ms --after-trigger 10ms --trigger "${RULES[1]}") ;;
	esac
}

# await WHAT COMMAND...
await() {
	local deadline=$((SECONDS + 30))

	until "${@:2}"; do
		((SECONDS < deadline)) || wrong "$1"
		sleep 0.01
	done
}

# In the background. Its status goes into the file "status", and its id into "recorder".
recorder_start() {
	{
		"${AROUND_RECORDER[@]}" stagetrace record "${OPTIONS[@]}" "$@" 2>log &
		echo $! >recorder
		wait $! && echo 0 >status || echo $? >status
		: >go
	} 2>/dev/null &
}

recorder_has_begun() {
	[[ -s status ]] || grep -Eqs 'Ctrl-C stops|keeping the last' log
}

# The program's processes hold the write end of a pipe, so that we can wait for its orphans too.
recording_run() {
	local name=faults-$BASHPID pid

	mkfifo alive
	timeout 40 cat alive &
	GONE=$!
	case $TARGET in
	command)
		recorder_start -- "${AROUND_PROGRAM[@]}" "${PROGRAM[@]}" >alive
		;;
	attach)
		"${AROUND_PROGRAM[@]}" "${PROGRAM[@]}" >alive &
		pid=$!
		[[ $KILLED == program ]] || await "the program did not start" test -e "$STARTED"
		recorder_start -p $pid
		;;
	follow)
		ln -s "${PROGRAM[0]}" "$name"
		recorder_start --follow "$name"
		await "the recorder did not start" recorder_has_begun
		"${AROUND_PROGRAM[@]}" "./$name" "${PROGRAM[@]:1}" >alive &
		;;
	esac
	program_release
	# A program that has been turned away is not to wait for the recorder.
	while [[ $MAY_MISS && $TARGET != command && ! -e go ]] && kill -0 $GONE; do
		! grep -qs 'cannot ' log || : >go
		sleep 0.1
	done
	wait $GONE || wrong "the program was held up"
	[[ $TARGET != follow || -s status ]] || kill "$(<recorder)" || true
	await "the recorder hangs" test -s status
	wait
} 2>shell

judge_program() {
	program_judge_end || [[ $KILLED == program || ! -e $STARTED && $TARGET == command ]] ||
		wrong "the program did not come to its end: $(cat log shell)"
}

judge_recorder() {
	case $KILLED:$TARGET:$STATUS in
	*:0 | recorder:*:137 | program:command:137) ;;
	program:attach:1 | first:attach:1) judge_refusal 1 log 'no process|has exited|No such|nothing was recorded' ;;
	*) judge_refusal "$STATUS" log "$CAUSES" ;;
	esac
}

# A flight recorder writes nothing until a rule is broken.
judge_absence() {
	[[ $STATUS == 1 || $KILLED == recorder ]] || ((!RETURNED)) ||
		grep -Eq 'nothing triggered|cannot (record|probe a) process|marked as a gap|ended before it was found' log || wrong "no trace: $(cat log warnings)"
}

record_and_judge() {
	local partial='' status=0

	recording_options
	program_prepare
	recording_run
	STATUS=$(<status)
	judge_program
	judge_recorder
	stagetrace report --format json "$OUTPUT" >report.json 2>warnings || status=$?
	if ((status)); then
		judge_refusal $status warnings 'No such file|no dump|is empty|cut or damaged'
		judge_absence
		return
	fi
	# A recorder that fails ends its trace early, and one may be killed between two slices.
	[[ $STATUS != 1 && $ARCHIVE:$STATUS:$KILLED != slices:137:recorder ]] || partial=1
	[[ $ARCHIVE != storm && $KILLED != first ]] || partial=1
	! grep -q 'the oldest files go sooner' log || partial=1
	program_judge_report $partial
	[[ $OUTCOME != marked || -n $partial$MAY_MISS ]] || wrong "no fault explains: $(<warnings)"
	((STATUS != 1)) || OUTCOME=refused
}

# stops_draw INJECT: up to four, of up to 0.25 s or more, which is longer than the merge waits.
stops_draw() {
	local count at length stops=()

	for ((count = 0; count < 4; count++)); do
		draw at 0 $((300000 * SLOWNESS))
		draw length 1000 $((125000 * (SLOWNESS + 1)))
		stops+=("$at" "$length")
	done
	"$1" stop "${stops[@]}"
}

trial_no_fault() {
	recording_draw
	record_and_judge
}

trial_kill_recorder() {
	local at

	recording_draw
	draw at 0 $((300000 * SLOWNESS))
	inject kill "$at"
	AROUND_RECORDER=("${INJECTOR[@]}") KILLED=recorder MAY_MISS=1
	record_and_judge
}

# A second recorder takes over the program's memory and the directory, as the first left them.
trial_restart_recorder() {
	local at

	recording_draw
	TARGET=attach ARCHIVE=slices KILLED=first
	draw at 0 $((100000 * SLOWNESS))
	inject kill "$at"
	# shellcheck disable=SC2016 # expanded by that shell
	AROUND_RECORDER=(sh -c '"$@"; shift 3; exec "$@"' - "${INJECTOR[@]}")
	record_and_judge
}

trial_tear_write() {
	local write percent

	recording_draw
	draw write 1 4
	[[ $ARCHIVE == dump ]] || draw write 1 20
	draw percent 0 100
	inject tear "$write" "$percent"
	AROUND_RECORDER=("${INJECTOR[@]}") KILLED=recorder MAY_MISS=1
	record_and_judge
}

trial_stop_recorder() {
	recording_draw
	stops_draw inject
	AROUND_RECORDER=("${INJECTOR[@]}")
	record_and_judge
}

# The recorder stands still from before the program's start until after its end.
trial_freeze_recorder() {
	recording_draw
	TARGET='command'
	# shellcheck disable=SC2016 # expanded by the recorded shell
	AROUND_PROGRAM=(sh -c 'kill -STOP $PPID; "$@"; kill -CONT $PPID' -)
	record_and_judge
}

trial_kill_program() {
	local at

	recording_draw
	draw at 0 $((200000 * SLOWNESS))
	inject_into_program kill "$at"
	KILLED=program
	record_and_judge
}

trial_stop_program() {
	recording_draw
	stops_draw inject_into_program
	record_and_judge
}

trial_fill_disk() {
	local room from length

	recording_draw
	draw room 0 40
	draw from 0 200
	draw length 0 400
	CASE+=", $room pages left from $((from * SLOWNESS)) ms for $((length * SLOWNESS)) ms"
	mkdir disk
	mount -t tmpfs -o size=2m disk disk
	OUTPUT=disk/run CAUSES='No space left'
	{
		((from < 50)) || pause $((from * SLOWNESS))
		cat /dev/zero >disk/filler || true
		((room > 20)) || truncate -s -$((room * 4096)) disk/filler
		# A quarter of the disks stay full.
		((length > 300)) || { pause $((length * SLOWNESS)) && rm disk/filler; }
	} 2>/dev/null &
	record_and_judge
	umount disk
}

trial_fail_disk() {
	local write

	recording_draw
	draw write 1 4
	[[ $ARCHIVE == dump ]] || draw write 1 20
	inject eio "$write"
	AROUND_RECORDER=("${INJECTOR[@]}") CAUSES='Input/output error'
	record_and_judge
}

trial_recorder_descriptors() {
	local limit

	recording_draw 24
	draw limit 6 64
	# A command would inherit the limit, and only the emitter needs so few.
	[[ $KIND == library || $TARGET != command ]] || TARGET=attach
	CASE+=", $limit descriptors"
	AROUND_RECORDER=(prlimit "--nofile=$limit") CAUSES='[Tt]oo many open files' MAY_MISS=1
	record_and_judge
}

trial_program_descriptors() {
	local limit

	recording_draw
	TARGET='command'
	draw limit 5 8
	CASE+=", $limit descriptors"
	AROUND_PROGRAM=(prlimit "--nofile=$limit") MAY_MISS=1
	record_and_judge
}

trial_recorder_memory() {
	local mib

	recording_draw
	pick mib 24 64 400 1000
	draw mib 16 "$mib"
	CASE+=", $mib MiB"
	AROUND_RECORDER=(prlimit "--as=$((mib << 20)):") CAUSES='memory|Resource temporarily' MAY_MISS=1
	[[ $TARGET != command ]] || AROUND_PROGRAM=(prlimit --as=unlimited:)
	record_and_judge
}

# Without the library, the program needs 30 MiB at most.
trial_program_memory() {
	local mib

	recording_draw
	draw mib 48 320
	CASE+=", $mib MiB"
	AROUND_PROGRAM=(prlimit --stack=8388608 "--as=$((mib << 20))")
	record_and_judge
}

trial_recorder_allocation() {
	local number count

	recording_draw
	pick number 100 250 500 1000
	draw number 1 "$number"
	pick count 1 1 3 1000000
	inject allocation "$number" "$count"
	AROUND_RECORDER=("${INJECTOR[@]}") CAUSES='memory|Resource temporarily' MAY_MISS=1
	record_and_judge
}
