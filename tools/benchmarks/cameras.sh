# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# RTSP cameras of 2 Mbit/s at 30 fps on loopback, decoded, with a file of metrics.
. "$(dirname "$0")/lib.sh"

readonly SETTLE=5 PERIOD=10 SAMPLE_RATE=2000

if ! make -s -C "$ROOT" O="$BUILD" "$BUILD/tools/cameras/server" >/dev/null 2>&1 ||
	! gst-inspect-1.0 x264enc >/dev/null 2>&1; then
	skip 'RTSP cameras' "it needs the packages of 'tools/deps demo test'"
	exit
fi
gst-launch-1.0 -q videotestsrc pattern=snow num-buffers=$((30 * (SETTLE + PERIOD + 30))) ! \
	video/x-raw,format=I420,width=160,height=120,framerate=30/1 ! \
	x264enc speed-preset=ultrafast tune=zerolatency key-int-max=30 bitrate=2000 ! matroskamux ! filesink location=clip.mkv

# cpu_times PID...: a line for each thread. Some may end meanwhile. A tracer with no process of its own
# has its program's id, which counts once.
cpu_times() {
	local pid

	for pid in $(printf '%s\n' "$@" | sort -u); do
		grep -sH . "/proc/$pid"/task/*/schedstat || true
	done
}

# These become the tracer, or else the program. Each has its own registry, or would scan the plugins again.
untraced() {
	GST_REGISTRY=$PWD/plain.bin exec "$@"
}

ours() {
	GST_REGISTRY=$PWD/traced.bin exec stagetrace record --force -o run.stg --metrics-file metrics.prom -- "$@"
}

latency() {
	GST_TRACERS='latency(flags=element)' GST_DEBUG=GST_TRACER:7 GST_DEBUG_FILE=latency.log untraced "$@"
}

floor() {
	GST_TRACERS=floor GST_PLUGIN_PATH=$BIN/floor GST_REGISTRY=$PWD/floor.bin exec "$@"
}

# await FILE: prints it once it has been written.
await() {
	timeout 10 sh -c 'until [ -s "$1" ]; do sleep 0.01; done; cat "$1"' - "$1"
}

# sampled PID: the share of a core that perf finds in the hooks, and in the clock that they and GStreamer read.
sampled() {
	local record=(perf record -N -e cpu-clock -F "$SAMPLE_RATE" -o perf.data -p "$1" -- sleep "$PERIOD")

	# perf gives up if a thread ends while it attaches.
	"${record[@]}" 2>perf.log || "${record[@]}" 2>perf.log || cat perf.log >&2
	perf report -i perf.data -q -n --sort dso,symbol 2>/dev/null | awk "
		\$3 ~ /stagetrace|vdso/ || \$5 == \"gst_util_get_timestamp\" { samples += \$2 }
		END { print 100 * samples / ($SAMPLE_RATE * $PERIOD) }"
}

# shares CAMERAS PROTOCOL TRACER...: runs a program under each TRACER, all at once. Once the cameras run, it
# prints in percent of a core what each program and each tracer's own process takes, and then what $WATCH prints.
shares() {
	local pipeline=() pids=() i server port start seconds watched tracer pid

	rm -f port
	"$BUILD/tools/cameras/server" >port 2>/dev/null \
		'cam=filesrc location=clip.mkv ! matroskademux ! h264parse ! rtph264pay name=pay0 config-interval=1' &
	server=$!
	port=$(await port)
	for ((i = 1; i <= $1; i++)); do
		pipeline+=(rtspsrc name="cam$i" location="rtsp://127.0.0.1:$port/cam" protocols="$2" latency=100 !
			rtph264depay ! h264parse ! avdec_h264 max-threads=1 ! queue ! videoconvert ! fakesink sync=false)
	done
	for tracer in "${@:3}"; do
		rm -f pid
		"$tracer" sh -c 'echo $$ >pid; exec gst-launch-1.0 -q "$@"' - "${pipeline[@]}" &>>log &
		pids+=("$(await pid)" $!)
	done
	sleep $SETTLE
	start=$EPOCHREALTIME
	cpu_times "${pids[@]}" >before
	watched=$(if [[ -n ${WATCH:-} ]]; then "$WATCH" "${pids[0]}"; else sleep $PERIOD && echo 0; fi)
	seconds="($EPOCHREALTIME - $start)"
	cpu_times "${pids[@]}" >after
	for pid in "${pids[@]}"; do
		awk -F '[/: ]' "\$3 != $pid { next } FILENAME == \"before\" { was[\$5] = \$7; next }
			{ used += \$7 - was[\$5] } END { printf \"%f \", used / $seconds / 1e7 }" before after
	done
	echo "$watched"
	{
		for ((i = 0; i < ${#pids[@]}; i += 2)); do kill -KILL "${pids[i]}"; done
		kill $server
		wait
	} 2>/dev/null
	[[ $3 != ours ]] || stagetrace report --format json run.stg |
		jq -e ".lost_events == 0 and .pipeline_profiles[0].overall_profile.completed > $1 * 30 * $PERIOD" >/dev/null
}

# added TRACER: what it adds to the program. Runs at different times differ by more than that, with the
# machine's speed, so an untraced program runs beside it.
added() {
	shares 16 tcp "$1" untraced | awk '{ print $1 - $3 }'
}

for tracer in untraced ours floor; do
	("$tracer" gst-inspect-1.0 rtspsrc) &>log
done
watch=sampled
perf record -q -N -e cpu-clock -o perf.data true &>/dev/null || watch=
for ((repeat = 0; repeat < REPEATS; repeat++)); do
	WATCH=$watch shares 16 tcp ours >>over-tcp
	shares 16 udp ours >>over-udp
	WATCH=$watch shares 64 tcp ours >>many
	for tracer in ours untraced floor latency; do
		added $tracer >>"added-$tracer"
	done
done

# row NAME TARGET EXPRESSIONS [PEER]
row() {
	paste over-tcp over-udp many added-{ours,untraced,floor,latency} | awk "{
		program = \$1; recorder = \$2; sampled = \$3; udp = \$5; recorder64 = \$8; sampled64 = \$9
		hooks = \$10; noise = \$11; floor = \$12; latency = \$13
		print $3
	}" | print_row "$1" % "$2" "${4:-}"
}

row 'the program, 16 cameras, traced' - program
row 'the recorder, 16 cameras over TCP' '<=1' recorder
row 'the recorder, 16 cameras over UDP' '<=1' udp
row 'the hooks, 16 cameras' '<=1' 'hooks, floor' 'an empty tracer'
row '  the same with no tracer' - noise
row 'both, 16 cameras' '<=0.05x' 'hooks + recorder, latency' 'the latency tracer'
row 'the recorder, 64 cameras' '<=1.1x' 'recorder64, 4 * recorder' 'four times 16'
if [[ -z $watch ]]; then
	skip 'the hooks, by samples' 'perf is missing, or may not sample'
	exit
fi
row 'the hooks, 16 cameras, by samples' '<=1' sampled
row 'both, 64 cameras, by samples' '<=1.1x' 'sampled64 + recorder64, 4 * (sampled + recorder)' 'four times 16'
