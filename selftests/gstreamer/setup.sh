# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# What the GStreamer scripts share.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"

export GST_REGISTRY=$BUILD/selftests/gstreamer/registry.bin
export G_DEBUG=fatal-warnings

# GStreamer's own programs have no sanitizer, and need its runtime before they load our plugin.
# shellcheck disable=SC2034 # for the tests
if [[ -n ${SANITIZED:-} ]]; then
	ASAN_RUNTIME=$(cc -print-file-name=libasan.so)
	LAUNCH=(env "LD_PRELOAD=$ASAN_RUNTIME" ASAN_OPTIONS=detect_leaks=0 gst-launch-1.0 -q)
else
	LAUNCH=(gst-launch-1.0 -q)
fi
export GST_REGISTRY_FORK=no

# Sources of so many small frames.
frames() {
	echo "videotestsrc num-buffers=$1 ${*:2} ! video/x-raw,format=I420,width=64,height=48"
}

live() {
	echo "$(frames "$1" is-live=true),framerate=$2/1"
}

# An element that takes so many milliseconds.
takes() {
	echo "identity name=$1 sleep-time=${2}000"
}

# Leaves the report in report.json, and in the log in case the test fails.
report() {
	stagetrace report run.stg --format json >report.json
	stagetrace report run.stg
}

profile() {
	trace "$@"
	report
}

# The rows of these elements agree with what the sink itself counted.
expect_counted() {
	local count name

	count=$(jq ".$1" counts.json)
	for name; do
		expect "stage(\"$name\").completed == $count"
	done
}

expect() {
	expect_json report.json "$1"
}

# Nothing is lost, and all that began has ended.
expect_whole() {
	expect '.lost_events == 0'
	expect 'stages, overall | .unknown + .unmatched + .ongoing + .late == 0'
}

expect_no_drops() {
	expect_whole
	expect 'stages, overall | .dropped == 0'
}

need_root() {
	((EUID == 0)) || skip "uprobes need root"
}

# attach PID OPTION...: returns once the probes report. RECORDER is left with its id.
attach() {
	rm -f messages
	stagetrace record -o run.stg --probe-rate 0 -p "$@" 2>messages &
	# shellcheck disable=SC2034 # for the caller
	RECORDER=$!
	wait_until grep -qs "recording to" messages
}

trace_plugin() {
	stagetrace record -o run.stg -- "$BIN/play" "$@" >counts.json
}

# The pipeline starts once the probes are in, so that it must give just what the plugin gives.
trace_probes() {
	local player

	need_root
	PLAY_GATE=gate "$BIN/play" "$@" >counts.json &
	player=$!
	wait_until test -e gate
	attach $player
	rm gate
	wait $player
	wait "$RECORDER"
}
