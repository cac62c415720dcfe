# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# Whether times that were stamped with the cycle counter stay on CLOCK_MONOTONIC, over ten minutes.
. "$(dirname "$0")/lib.sh"

readonly LENGTH=${DRIFT_SECONDS:-600}
REPEATS=1

# How far each begin is after the clock reading before it, in ns, goes through a jq filter.
offsets() {
	jq 'def median: sort[length / 2 | floor];
		[.traceEvents[] | select(.ph == "X") | .ts * 1000 - (.args.key | tonumber)] | '"$1" trace.json
}

stagetrace record -o run.stg -- "$BIN/drift" "$LENGTH" 2>log
stagetrace export run.stg >trace.json
measure "drift in $LENGTH s" ns '<1000' \
	'offsets "(length / 10 | floor) as \$n | (.[-\$n:] | median) - (.[:\$n] | median) | fabs"'
measure 'usual time from clock to event' ns - 'offsets median'
measure 'least time from clock to event' ns - 'offsets min'
