#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What eBPF costs the traced program, and how soon and in how little memory it starts.
# shellcheck disable=SC2317 # compare calls the functions
. "$(dirname "$0")/lib.sh"

readonly CALLS=20000 PROBED=$BIN/probed
readonly PROBE=(--probe "work=$PROBED:probed,frame=arg0")
readonly TRANSCODE=(ffmpeg -nostdin -v error -re -i clip.mp4 -c:v libx264 -preset veryfast -f null -)

if ((EUID)) || [[ ! -d /sys/bus/event_source/devices/uprobe ]]; then
	skip 'eBPF' 'it needs root and a kernel with uprobes'
	exit
fi

record() {
	stagetrace record --force -o trace.stg "$@" 2>record.log
}

# expect_events COUNT: a figure from a recording that lost events would flatter it.
expect_events() {
	stagetrace report --format json trace.stg | jq -e ".events >= $1 and .lost_events == 0" >/dev/null
}

call_cost() {
	record --probe-rate 0 "${PROBE[@]}" -- "$PROBED" calls $CALLS
	expect_events $((2 * CALLS))
}

# start FIELD: 1 for the ms until the first event, 2 for the peak memory.
start() {
	"$PROBED" start stagetrace record --force -o trace.stg "${PROBE[@]}" -- "$PROBED" first 2>log |
		cut -d ' ' -f "$1"
	expect_events 2
}

# The bpftrace of Debian 12 cannot tie a uprobe to one process, so it runs in a guest.
race_bpftrace() {
	cat >race.sh <<-'EOF'
		script='uprobe:/bin/probed:probed { printf("B %lu %d %ld\n", nsecs, tid, arg0); }
			uretprobe:/bin/probed:probed { printf("E %lu %d\n", nsecs, tid); }'
		record='stagetrace record --force -o /tmp/trace.stg --probe work=/bin/probed:probed,frame=arg0'
		for repeat in 1 2 3; do
			ours=$($record --probe-rate 0 -- probed calls 20000 2>ours.log)
			theirs=$(bpftrace -o /tmp/events -e "$script" -c '/bin/probed calls 20000' 2>theirs.log)
			grep -q '^40,000 events' ours.log && grep -q '^E ' /tmp/events || exit
			echo $ours $theirs >>calls
			ours=$(probed start $record -- probed first 2>ours.log) || exit
			theirs=$(probed start bpftrace -o /tmp/events -e "$script" -c '/bin/probed first' 2>theirs.log) || exit
			echo ${ours% *} ${theirs% *} >>start
			echo ${ours#* } ${theirs#* } >>memory
		done
	EOF
	CHECKS='' EXTRA="$PROBED $(command -v bpftrace)" BUILD=$BUILD "$ROOT/tools/guests/run" x86_64 race.sh race >&2
	print_row 'guest: probed call' ns '<1x' bpftrace <race/calls
	print_row 'guest: command to first event' ms '<=0.2x' bpftrace <race/start
	print_row 'guest: peak memory' MiB '<=0.1x' bpftrace <race/memory
}

# wall_time COMMAND...: in ms.
wall_time() {
	local start=${EPOCHREALTIME/./}

	"$@"
	echo $(((${EPOCHREALTIME/./} - start) / 1000))
}

# cpu_time COMMAND...: in ms, with its children.
cpu_time() {
	local TIMEFORMAT='%3U %3S'

	{ time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print ($1 + $2) * 1000 }'
}

# Two runs of the transcode differ by more than tracing adds, so this adds up the parts of one run:
# the recorder's own CPU time, and two traps for each call at what a probed call costs.
transcode_overhead() {
	local total own cost

	cost=$(call_cost)
	# shellcheck disable=SC2016 # for the inner shell
	total=$(cpu_time record --no-preload -- bash -c 'TIMEFORMAT="%3U %3S"; { time "$@"; } 2>own' - "${TRANSCODE[@]}")
	expect_events 2000
	own=$(awk '{ print ($1 + $2) * 1000 }' own)
	awk -v total="$total" -v own="$own" -v calls="$TRANSCODE_CALLS" -v cost="$cost" \
		'BEGIN { print 100 * (total - own + calls * cost / 1e6) / own }'
}

# count_calls: those that the FFmpeg probes trap in the transcode.
count_calls() {
	local name probes=()

	for name in avcodec_{send,receive}_{packet,frame}; do probes+=(--probe "$name=libavcodec.so:$name"); done
	for name in av_buffersrc_add_frame{,_flags} av_buffersink_get_frame_flags avfilter_graph_request_oldest; do
		probes+=(--probe "$name=libavfilter.so:$name")
	done
	record "${probes[@]}" --probe read=libavformat.so:av_read_frame \
		--probe write=libavformat.so:av_interleaved_write_frame -- "${TRANSCODE[@]}"
	stagetrace report --format json trace.stg |
		jq '[.pipeline_profiles[] | select(.pipeline_name == "probes").module_profiles[].process_profiles[].counter] | add'
}

compare 'probed call' ns '<=1.15x' call_cost 'empty program' "'$PROBED' calls $CALLS empty"
measure 'command to first event' ms - 'start 1'
measure 'peak memory with one probe' MiB - 'start 2'
if [[ $(uname -m) == x86_64 ]] && command -v bpftrace >/dev/null && command -v qemu-system-x86_64 >/dev/null; then
	race_bpftrace
else
	skip 'against bpftrace' 'it needs x86-64, bpftrace and QEMU'
fi
measure 'record -- true' ms - 'wall_time record -- true'

if command -v ffmpeg >/dev/null; then
	ffmpeg -nostdin -v error -f lavfi -i testsrc2=s=1280x720:r=30:d=10 -c:v libx264 -preset veryfast clip.mp4
	compare 'record -- ffmpeg -version' ms - 'wall_time record -- ffmpeg -version | tail -n 1' \
		untraced 'wall_time ffmpeg -version | tail -n 1'
	TRANSCODE_CALLS=$(count_calls)
	REPEATS=$((REPEATS < 3 ? REPEATS : 3))
	measure '720p30 transcode, CPU that uprobes add' % '<1' transcode_overhead
	tiny='ffmpeg -nostdin -v error -f lavfi -i color=s=16x16:r=1000:d=50 -f null -'
	compare '50,000 tiny frames through FFmpeg, all CPU' ms - "cpu_time record -- $tiny" untraced "cpu_time $tiny"
else
	skip 'transcode' 'ffmpeg is not installed'
fi
