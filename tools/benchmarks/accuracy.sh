# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# How far the reported latency is from what a stage measured inside itself, by each source.
. "$(dirname "$0")/lib.sh"

readonly LENGTHS=(1 10 100 1000 10000 100000)
REPEATS=$((REPEATS < 3 ? REPEATS : 3))
export GST_REGISTRY=$PWD/registry.bin

# Each of these takes a length in microseconds, and leaves run.stg and truth.json.
record() {
	stagetrace record --force -o run.stg "$@" >truth.json 2>log
}

library() {
	record -- "$BIN/known" events "$1"
}

plugin() {
	record -- "$BIN/known_gst" "$1" 0
}

probe() {
	record --probe-rate 0 --probe "work=$BIN/known:known_work" -- "$BIN/known" plain "$1"
}

uprobes() {
	"$BIN/known_gst" "$1" 1 >truth.json &
	stagetrace record --force -o run.stg --probe-rate 0 -p $! 2>log
	wait $!
}

# judge FILTER: given the stage's row, with $truth sorted. Every frame must be there.
judge() {
	stagetrace report --format json run.stg | jq -e --slurpfile file truth.json '
		($file[0] | sort) as $truth
		| .pipeline_profiles[].module_profiles[] | select(.module_name == "work").process_profiles[0]
		| select(.completed == ($truth | length)) | '"$1"
}

mean_error() {
	"$@"
	judge '(.latency - ($truth | add / length)) * 1000'
}

# The spans have just the true lengths, so all of this error is the histogram's.
percentile_error() {
	local length

	for length in "${LENGTHS[@]}"; do
		record -- "$BIN/known" spans "$length"
		judge '[.p50_latency, 500], [.p90_latency, 900], [.p99_latency, 990], [.p999_latency, 999]
			| 100 * (.[0] / $truth[(.[1] * ($truth | length) / 1000 | ceil) - 1] - 1) | fabs'
	done | sort -g | tail -n 1
}

sources=(library)
if "$BIN/known_gst" 1 0 >/dev/null && plugin 1; then
	sources+=(plugin)
	((EUID)) || sources+=(uprobes)
else
	skip 'GStreamer' 'it is not in this build'
fi
if probe 1; then sources+=(probe); else skip 'eBPF' 'it needs root, and uprobes'; fi

for source in "${sources[@]}"; do
	for length in "${LENGTHS[@]}"; do
		measure "error of the mean, $source, $length us" us - "mean_error $source $length"
	done
done
measure 'worst error of a percentile' % '<=1' percentile_error
