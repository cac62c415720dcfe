#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The dump's size, and the speed of report, and the memory of report and export, on sixteen simulated cameras.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly EVENTS=5000000

cameras() {
	"$BUILD/selftests/store/cameras" "$@"
}

# Of standard input.
bytes_each() {
	wc -c | awk -v events=$EVENTS '{ print $1 / events }'
}

# peak COMMAND EVENTS: the resident MiB of a command that reads so many from a pipe.
peak() {
	cameras "$2" | command time -f %M -o peak stagetrace "$1" - >/dev/null
	awk '{ print $1 / 1024 }' peak
}

make -s -C "$ROOT" O="$BUILD" "$BUILD/selftests/store/cameras" >/dev/null
cameras $EVENTS >cameras.stg
mkdir ctf
(cd ctf && "$BIN/ctf" <../cameras.stg)

REPEATS=1 compare 'dump' B/event '<=5' 'bytes_each <cameras.stg' \
	'gzip -1 of CTF' 'gzip -1 <ctf/stream | bytes_each'
REPEATS=1 measure 'dump, random keys' B/event - "cameras $EVENTS random | bytes_each"
REPEATS=1 measure 'dump, random working times' B/event - "cameras $EVENTS work | bytes_each"

if command -v babeltrace2 >/dev/null; then
	peer=(babeltrace2 "rate $EVENTS babeltrace2 --output-format dummy ctf")
else
	peer=()
	skip 'babeltrace2, the peer of report' 'not installed'
fi
compare 'report' 'M/s' '>=20' "rate $EVENTS stagetrace report cameras.stg" "${peer[@]}"
measure 'report, on one core' 'M/s' - "rate $EVENTS taskset -c 0 stagetrace report cameras.stg"
measure 'export' 'M/s' - "rate $EVENTS stagetrace export cameras.stg"

if type -P time >/dev/null; then
	for command in report export; do
		REPEATS=1 compare "$command, memory at 30 M events" MiB '<64' "peak $command 30000000" \
			'at 3 M' "peak $command 3000000"
	done
else
	skip 'memory' 'GNU time is not installed'
fi
