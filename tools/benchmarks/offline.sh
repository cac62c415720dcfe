#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# Reading JSON, exporting, growth with the number of events, windows, and the size of a page.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly JSON_EVENTS=1000000 HUGE_EVENTS=${HUGE_EVENTS:-100000000}

cameras() {
	"$BUILD/selftests/store/cameras" "$@"
}

# seconds COMMAND...: by the wall clock.
seconds() {
	local start=$EPOCHREALTIME

	"$@" >/dev/null
	awk "BEGIN { print $EPOCHREALTIME - $start }"
}

# peak DIVISOR COMMAND...: the resident bytes, divided.
peak() {
	command time -f %M -o peak "${@:2}" >/dev/null
	awk -v divisor="$1" '{ print $1 * 1024 / divisor }' peak
}

make -s -C "$ROOT" O="$BUILD" "$BUILD/selftests/store/cameras" >/dev/null
cameras $JSON_EVENTS >1M.stg
cameras $((10 * JSON_EVENTS)) >10M.stg
stagetrace export 1M.stg --format cnstream -o cnstream.json
operators $JSON_EVENTS >operators.json
operators $((JSON_EVENTS / 10)) >tenth.json

for shape in cnstream operators; do
	compare "report of JSON, $shape" M/s '>=3x' "rate $JSON_EVENTS stagetrace report $shape.json" \
		'jq length' "rate $JSON_EVENTS jq length $shape.json"
	REPEATS=1 measure "its memory" B/event '<=64' "peak $JSON_EVENTS stagetrace report $shape.json"
done
for format in chrome cnstream; do
	measure "export, $format" M/s '>=5' "rate 1e7 stagetrace export 10M.stg --format $format"
	REPEATS=1 measure 'its memory' MiB '<64' "peak 1048576 stagetrace export 10M.stg --format $format"
done
compare 'report of JSON, 1 M events' s '<=12x' 'seconds stagetrace report operators.json' \
	'100 k' 'seconds stagetrace report tenth.json'
for command in report export; do
	compare "$command, 10 M events" s '<=12x' "seconds stagetrace $command 10M.stg" \
		'1 M' "seconds stagetrace $command 1M.stg"
done
rm ./*.json 10M.stg

cameras "$HUGE_EVENTS" >huge.stg
compare "1 s out of $((HUGE_EVENTS / 1000000)) M events" s '<0.05x' \
	'seconds stagetrace report huge.stg --from 10m --to 601' 'all' 'seconds stagetrace report huge.stg'
REPEATS=1 measure 'the page of an hour' MB '<2' \
	"stagetrace report huge.stg --to 1h --format html | wc -c | awk '{ print \$1 / 1e6 }'"
