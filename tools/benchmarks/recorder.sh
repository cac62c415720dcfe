# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# What the recorder keeps up with, and what it costs, with default settings.
. "$(dirname "$0")/lib.sh"

# missing EVENTS COMMAND...: how many of them are not in the dump.
missing() {
	stagetrace record --force -o run.stg -- "${@:2}" >out 2>log
	stagetrace report --format json run.stg | jq "$1 - .events"
}

# figure COLUMN THREADS RATE SECONDS [SETTLE]: from a run that lost nothing.
figure() {
	[[ $(missing $(($2 * $3 * $4)) "$BIN/paced" "${@:2}") == 0 ]]
	cut -d ' ' -f "$1" out
}

# added_memory SECONDS: beyond the same threads with no recorder.
added_memory() {
	local with without

	with=$(figure 1 128 100 "$1")
	without=$("$BIN/paced" 128 100 1 | cut -d ' ' -f 1)
	jq -n "$with - $without"
}

measure 'lost of 500,000 events/s' events '<=0' 'missing 1000000 "$BIN/paced" 1 500000 2'
measure 'lost of 2,000,000 events/s' events - 'missing 4000000 "$BIN/paced" 1 2000000 2'
measure 'lost of bursts of 20,000' events '<=0' 'missing 1020000 "$BIN/emit" pairs'
measure 'added to 128 threads at 100/s, in 2 s' MiB '<=16' 'added_memory 2'
REPEATS=1 measure 'added to 128 threads at 100/s, in 30 s' MiB '<=16' 'added_memory 30'
measure 'recorder CPU at 10,000 events/s' % '<=0.5' 'figure 2 1 10000 3 3'
measure 'recorder wake-ups at 10,000 events/s' /s '<=20' 'figure 3 1 10000 3 3'
REPEATS=1 measure 'recorder wake-ups, its program idle' /s '<=2.1' 'figure 3 1 0 60 5'

# peak_after_stop PROCESSES: each fills its buffer while the recorder is stopped.
peak_after_stop() {
	stagetrace record --force -o run.stg -- sh -c 'kill -STOP $PPID
		for _ in $(seq "$1"); do "$0" pairs >/dev/null & done; wait
		kill -CONT $PPID; sleep 5; grep VmHWM /proc/$PPID/status' "$BIN/emit" "$1" 2>log |
		awk '{ print $2 / 1024 }'
}

REPEATS=1 measure 'recorder memory after a stop, with 16 full buffers' MiB '<=128' 'peak_after_stop 16'
