#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016 # a command is expanded once for each size
# Every command, format and interface, on a small input, a usual one and ten times that.
# A cell is the median CPU time, and the peak memory. Ten times the input may take 12 times as long.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

readonly CELL_FORMAT='%-32s %20s %20s %20s %7s  %s\n' PORT=$((20000 + $$ % 10000))
# In tenths of the usual size.
readonly SIZES='1 10 100'
REPEATS=$((REPEATS < 3 ? REPEATS : 3))

# usage COMMAND...: prints its CPU time in ms, and its peak memory in KiB.
usage() {
	local seconds

	seconds=$(cpu_seconds command time -f %M -o peak "$@") || {
		cat log >&2
		return 1
	}
	awk -v seconds="$seconds" '{ print 1000 * seconds, $1 }' peak
}

# scrape STREAMS: prints the same for one scrape.
scrape() {
	stagetrace record --force -o scraped.stg --metrics-listen "127.0.0.1:$PORT" --metrics-streams 512 \
		-- python3 "$ROOT/tools/benchmarks/live_view.py" "$1" "$PORT" 2>log
	cat view
}

# top_table STREAMS: and for one table of `top`.
top_table() {
	stagetrace top --interval 100ms --streams -- python3 "$ROOT/tools/benchmarks/live_view.py" "$1" >log 2>&1
	cat view
}

# operators EVENTS: Chrome JSON of whole spans with arguments, thread after thread.
operators() {
	awk -v events="$1" 'BEGIN {
		printf "{\"traceEvents\":[{}"
		for (i = 0; i < events; i++)
			printf ",\n{\"ph\":\"X\",\"cat\":\"cpu_op\",\"name\":\"aten::op%d\",\"pid\":4711,\"tid\":%d," \
				"\"ts\":%.3f,\"dur\":%.3f,\"args\":{\"External id\":%d,\"Sequence number\":%d}}",
				rand() * 200, 8 * i / events, 4203669603187 + i % (events / 8) * 50 + rand() * 200,
				rand() * 40, i, i / 7
		print "]}"
	}'
}

# row NAME COMMAND [SIZES]: COMMAND prints what usage() does, and has the size in $size.
row() {
	local size repeat medians=()

	[[ -z ${WITHOUT:-} || ! $1 =~ $WITHOUT ]] || return 0
	for size in ${3:-$SIZES}; do
		medians+=("$(for ((repeat = 0; repeat < REPEATS; repeat++)); do eval "$2"; done |
			sort -g | sed -n "$((REPEATS / 2 + 1))p")")
	done
	printf '%s\n' "${medians[@]}" | awk -v name="$1" -v format="$CELL_FORMAT" '
		{ ms[NR] = $1; cells[NR] = sprintf(($1 < 10 ? "%.2g" : "%.0f") " ms, %.0f MiB", $1, $2 / 1024) }
		END {
			growth = NR == 3 ? ms[3] / ms[2] : 0
			printf format, name, cells[1], cells[2], cells[3], growth ? sprintf("%.1fx", growth) : "",
				(growth > 12 && name !~ /^ / ? "MISSED" : "")
		}'
}

# command_row NAME ARGUMENTS [SIZES]
command_row() {
	row "$1" "usage stagetrace $2" "${3:-}"
}

# peer_row NAME COMMAND: it runs once, as some are slow.
peer_row() {
	if command -v "${2%% *}" >/dev/null; then
		REPEATS=1 row "  $1" "usage $2"
	else
		skip "  $1" 'it is not installed'
	fi
}

# The usual dump is a minute of 16 cameras in 8 stages, which is 384,000 events. The usual JSON has
# 50,000 spans. The dump with stacks, and CNStream's JSON, are a tenth as long as that dump.
for size in $SIZES; do
	mkdir "$size" "$size/slices" "$size/boards"
	"$BIN/simulate" streams=16 frames=$((150 * size)) drops=1 >"$size/run.stg"
	"$BIN/simulate" streams=$((size < 10 ? 2 : 16 * size / 10)) frames=1500 drops=1 >"$size/streams.stg"
	"$BIN/simulate" streams=16 frames=$((15 * size)) stacks=1000 depth=20 >"$size/stacks.stg"
	for ((i = 0; i < size; i++)); do
		"$BIN/simulate" streams=16 frames=150 start=$((150 * i)) >"$size/slices/$i.stg"
	done
	for ((i = 0; i < (size < 10 ? 2 : size / 5); i++)); do
		"$BIN/simulate" streams=16 frames=$((size < 10 ? 75 : 750)) board=$i >"$size/boards/$i.stg"
	done
	operators $((5000 * size)) >"$size/spans.json"
	stagetrace export "$size/stacks.stg" --format cnstream -o "$size/cnstream.json"
	gzip -1 -k "$size/spans.json"
done

# shellcheck disable=SC2059 # a constant
printf "$CELL_FORMAT" '' small usual 'ten times' growth ''
command_row report 'report $size/run.stg'
for options in --all --streams '--format json' '--format csv' '--format html' '--slowest 100' \
	'--what-if stage3=2x' '--last 5s' '--stream camera3.0'; do
	command_row "report $options" "report \$size/run.stg $options"
done
command_row 'report, of 2, 16, 160 streams' 'report $size/streams.stg'
command_row 'report with stacks' 'report $size/stacks.stg'
command_row 'report --format folded' 'report $size/stacks.stg --format folded'
command_row export 'export $size/run.stg'
command_row 'export --format cnstream' 'export $size/run.stg --format cnstream'
command_row diff 'diff $size/run.stg $size/run.stg'
command_row steps 'steps $size/run.stg --step stage0'
command_row check 'check $size/run.stg'
command_row 'a merge, of 2, 2 and 20 boards' 'report $size/boards/*.stg'
command_row 'a directory of slices' 'report $size/slices'
command_row 'its last 10 s' 'report $size/slices --last 10s'
command_row 'report of JSON' 'report $size/spans.json'
peer_row 'jq length' 'jq length $size/spans.json'
peer_row "Python's json.load()" "python3 -c 'import json, sys; json.load(open(sys.argv[1]))' \$size/spans.json"
command_row 'report of gzipped JSON' 'report $size/spans.json.gz'
peer_row 'gzip -t' 'gzip -t $size/spans.json.gz'
command_row "report of CNStream's JSON" 'report $size/cnstream.json'
command_row 'report of JSON, as html' 'report $size/spans.json --format html'
command_row 'report of JSON, folded' 'report $size/spans.json --format folded'
command_row 'export of JSON' 'export $size/spans.json'
command_row 'diff of JSON' 'diff $size/spans.json $size/spans.json'
command_row 'steps of JSON' 'steps $size/spans.json --step aten::op0'
row 'the reader library' 'usage "$BIN/read_profile" $size/run.stg'
if [[ -d $BUILD/lib/stagetrace-python ]]; then
	PYTHONPATH=$BUILD/lib/stagetrace-python row "Python's stagetrace.report()" \
		"usage python3 -c 'import stagetrace, sys; stagetrace.report(sys.argv[1])' \$size/run.stg"
	REPEATS=1 row 'a scrape, of 2, 16, 160 streams' 'scrape $size' '2 16 160'
	REPEATS=1 row "top's table, of the same" 'top_table $size' '2 16 160'
fi
command_row --version --version 1
command_row doctor doctor 1
command_row 'probes, of the command itself' 'probes "$BUILD/bin/stagetrace"' 1
command_row 'cycles list' 'cycles list' 1
command_row 'run -- true' 'run -- true' 1
command_row 'record -- true' 'record --force -o true.stg -- true' 1
REPEATS=1 measure 'the page of ten minutes' MB '<2' \
	"stagetrace report 100/run.stg --format html | wc -c | awk '{ print \$1 / 1e6 }'"
