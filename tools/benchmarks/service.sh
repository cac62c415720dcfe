# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# What the recorder costs as a service: with metrics, the flight recorder and a trigger of each kind.
. "$(dirname "$0")/lib.sh"

readonly PORT=$((20000 + $$ % 10000))

# service LENGTH RATE EVENTS: adds board.c's figures and the lost events to the file "runs".
service() {
	local scraper stall=()

	# A stall rule must be shorter than the flight recorder.
	[[ $1 != 30s ]] || stall=(--trigger '*:stall>10s')
	rm -rf dumps
	while sleep 15; do curl --noproxy '*' -s "http://127.0.0.1:$PORT/metrics"; done &>/dev/null &
	scraper=$!
	stagetrace record -o dumps --flight-recorder "$1" --metrics-listen ":$PORT" \
		--metrics-file metrics --metrics-interval 1h \
		--trigger '*:latency>10s' "${stall[@]}" --trigger 'stage7:dropped' \
		-- "$BIN/board" "${@:2}" >out 2>log
	kill $scraper
	echo "$(cat out) $(awk '/^stagetrace_lost/ { sum += $2 } END { print sum }' metrics)" >>runs
}

# row NAME UNIT TARGET COLUMN
row() {
	cut -d ' ' -f "$4" runs | print_row "$1" "$2" "$3"
}

# Each run has one scrape.
for ((repeat = 0; repeat < REPEATS; repeat++)); do
	service 30s 10000 170000
done
row 'CPU at 10,000 events/s' % '<=0.5' 1
row 'wake-ups at 10,000 events/s' /s '<=20' 2
row 'peak memory at 10,000 events/s' MiB '<=32' 3

# At higher rates, the flight recorder is shortened to hold about the same 300,000 events.
rm runs
service 100ms 0 "${EVENTS:-1000000000}"
row "peak memory, ${EVENTS:-a billion} events" MiB - 3
row 'its growth in the second half' MiB '<=1' 4
row 'lost of them' events - 5
