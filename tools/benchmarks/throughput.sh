# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# The whole way from the program to the disk and back, beside LTTng-UST with the same events.
. "$(dirname "$0")/lib.sh"
. "$ROOT/tools/benchmarks/lttng.bash"

readonly RATE=1000000 LENGTH=4 EVENTS=4000000

# ours RATE SECONDS, and theirs: fail if an event was lost. The program's output is left in "out".
ours() {
	stagetrace record --force -o run.stg -- "$BIN/steady" "$@" >out 2>log &&
		stagetrace report --format json run.stg 2>/dev/null | jq -e ".events == $(cut -d ' ' -f 1 out)" >/dev/null
}

theirs() {
	lttng_record "$@" >out
}

# keeps_up TRACER RATE SECONDS: nothing was lost, and the program was not held back.
keeps_up() {
	"$@" && awk -v seconds="$3" '{ exit $2 > seconds * 1.02 }' out
}

# highest_rate TRACER: in M events/s. Short runs find it roughly, and one of ten seconds decides.
highest_rate() {
	local low=250000 high=64000000 rate

	for _ in {1..6}; do
		rate=$(jq -n "$low * $high | sqrt | floor")
		if keeps_up "$1" "$rate" 2; then low=$rate; else high=$rate; fi
	done
	until keeps_up "$1" "$low" 10; do
		low=$((low * 9 / 10))
		((low > 100000))
	done
	jq -n "$low / 1e6"
}

# The seconds of CPU that the process and its children have had so far.
daemon_seconds() {
	local pid

	for pid in "$1" $(pgrep -P "$1"); do
		cat /proc/"$pid"/task/*/schedstat
	done | awk '{ sum += $1 } END { print sum / 1e9 }'
}

# our_cpu [OPTION...]
our_cpu() {
	local seconds

	seconds=$(cpu_seconds stagetrace record --force -o run.stg "$@" -- "$BIN/steady" $RATE $LENGTH)
	stagetrace report --format json run.stg | jq -e ".events == $EVENTS" >/dev/null
	jq -n "$seconds * 1e9 / $EVENTS"
}

# Setting its session up and taking it down is left out, though our own start and end are not.
their_cpu() {
	local before seconds after

	lttng_begin
	before=$(daemon_seconds "$LTTNG_DAEMON")
	seconds=$(cpu_seconds lttng_emit $RATE $LENGTH)
	after=$(daemon_seconds "$LTTNG_DAEMON")
	lttng_end
	jq -n "($seconds + $after - $before) * 1e9 / $EVENTS"
}

bytes_each() {
	du -sb "$1" | awk -v events=$EVENTS '{ print $1 / events }'
}

if lttng_is_installed; then
	lttng_start
	REPEATS=$((REPEATS < 3 ? REPEATS : 3)) compare 'to disk for 10 s without loss' M/s '>=1.5x' \
		'highest_rate ours' LTTng-UST 'highest_rate theirs'
	compare 'total CPU for an event, --no-report' ns '<=0.5x' 'our_cpu --no-report' LTTng-UST their_cpu
	compare 'total CPU for an event' ns '<=0.5x' our_cpu LTTng-UST their_cpu
	(($(lttng_count) == EVENTS))
	REPEATS=1 compare 'size on disk' B/event '<=0.25x' 'bytes_each run.stg' LTTng-UST 'bytes_each trace'
	compare 'report' M/s '>=15x' "rate $EVENTS stagetrace report run.stg" \
		babeltrace2 "rate $EVENTS lttng_count"
else
	skip 'LTTng-UST, the peer' 'it is not installed'
	REPEATS=1 measure 'to disk for 10 s without loss' M/s - 'highest_rate ours'
	measure 'total CPU for an event' ns - our_cpu
	REPEATS=1 measure 'size on disk' B/event - 'bytes_each run.stg'
	measure 'report' M/s - "rate $EVENTS stagetrace report run.stg"
fi
