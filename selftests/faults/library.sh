# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # for the other files of tools/faults
# shellcheck disable=SC2154 # draw and pick set their first argument
# The emitter as the program of a trial. Each file of a program defines these functions, and:
#   SLOWNESS  how many times as long as the emitter it runs
#   RULES     a trigger that always fires, and one that fires again and again
#   STARTED   the file that it makes first

SLOWNESS=1 RULES=('timed:latency>1ms' work:dropped) STARTED=ledger

# program_draw [MOST_PROCESSES]: it runs for 0.1 to 0.3 s, and emits less than 1M holds.
program_draw() {
	local frames rests

	draw PROCESSES 1 "${1:-3}"
	draw THREADS 1 3
	draw frames 2000 12000
	draw rests 10 30
	frames=$((frames / PROCESSES / THREADS))
	SHAPE=("$PROCESSES" "$THREADS" "$frames" $((frames / rests + 1)))
}

# Leaves its command in PROGRAM, and may add to OPTIONS and AROUND_PROGRAM.
program_prepare() {
	[[ $KILLED != first ]] || PROCESSES=1 SHAPE[0]=1
	PROGRAM=("$EMITTER" "${SHAPE[@]}")
	[[ $TARGET == command ]] || PROGRAM+=(wait)
}

# It has been started, and so has its recorder.
program_release() { :; }

# Whether it came to its end. Leaves in RETURNED whether it had anything to record.
program_judge_end() {
	read_ledger ledger
	((FINISHED_THREADS == PROCESSES * THREADS))
}

# program_judge_report [PARTIAL]: report.json and its warnings.
program_judge_report() {
	local open=0

	read_report report.json
	[[ $KILLED:$TARGET != program:follow ]] || open=$((THREADS * 4))
	judge_report warnings $open "${1:-}"
}
