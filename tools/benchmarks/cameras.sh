# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# RTSP cameras of 2 Mbit/s at 30 fps on loopback, decoded, with a file of metrics.
. "$(dirname "$0")/lib.sh"

readonly SETTLE=5 PERIOD=5

if ! make -s -C "$ROOT" O="$BUILD" "$BUILD/tools/cameras/server" >/dev/null 2>&1 ||
	! gst-inspect-1.0 x264enc >/dev/null 2>&1; then
	skip 'RTSP cameras' "it needs the packages of 'tools/deps demo test'"
	exit
fi
gst-launch-1.0 -q videotestsrc pattern=snow num-buffers=$((30 * (SETTLE + PERIOD + 20))) ! \
	video/x-raw,format=I420,width=160,height=120,framerate=30/1 ! \
	x264enc speed-preset=ultrafast tune=zerolatency key-int-max=30 bitrate=2000 ! matroskamux ! filesink location=clip.mkv

cpu_ns() {
	cat "/proc/$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'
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

# shares TRACER CAMERAS PROTOCOL: the program's and the recorder's, in percent of a core, once the cameras run.
shares() {
	local pipeline=() i server server_pid port tracer program before start

	exec {server}< <(exec "$BUILD/tools/cameras/server" \
		'cam=filesrc location=clip.mkv ! matroskademux ! h264parse ! rtph264pay name=pay0 config-interval=1' 2>/dev/null)
	server_pid=$!
	read -r port <&$server
	for ((i = 1; i <= $2; i++)); do
		pipeline+=(rtspsrc name="cam$i" location="rtsp://127.0.0.1:$port/cam" protocols="$3" latency=100 !
			rtph264depay ! h264parse ! avdec_h264 max-threads=1 ! queue ! videoconvert ! fakesink sync=false)
	done
	"$1" sh -c 'echo $$ >pid; exec gst-launch-1.0 -q "$@"' - "${pipeline[@]}" &>log &
	tracer=$!
	sleep $SETTLE
	program=$(<pid)
	start=$EPOCHREALTIME before=("$(cpu_ns "$program")" "$(cpu_ns $tracer)")
	sleep $PERIOD
	jq -nr "[$(cpu_ns "$program") - ${before[0]}, $(cpu_ns $tracer) - ${before[1]}] |
		map(. / ($EPOCHREALTIME - $start) / 1e7) | @tsv"
	kill -KILL "$program"
	wait $tracer 2>/dev/null || true
	kill $server_pid
	exec {server}<&-
	[[ $1 != ours ]] || stagetrace report --format json run.stg |
		jq -e ".lost_events == 0 and .pipeline_profiles[0].overall_profile.completed > $2 * 30 * $PERIOD" >/dev/null
}

for tracer in untraced ours floor; do
	("$tracer" gst-inspect-1.0 rtspsrc) &>log
done
for ((repeat = 0; repeat < REPEATS; repeat++)); do
	for run in 'untraced 16 tcp' 'ours 16 tcp' 'floor 16 tcp' 'latency 16 tcp' 'ours 16 udp' 'untraced 64 tcp' 'ours 64 tcp'; do
		# shellcheck disable=SC2086 # three words
		shares $run >>"${run// /-}"
	done
done

# row NAME TARGET EXPRESSIONS [PEER]
row() {
	paste {untraced,ours,floor,latency}-16-tcp ours-16-udp {untraced,ours}-64-tcp | awk "{
		plain = \$1; hooks = \$3 - plain; recorder = \$4; floor = \$5 - plain; latency = \$7 - plain
		udp = \$10; hooks64 = \$13 - \$11; recorder64 = \$14
		print $3
	}" | print_row "$1" % "$2" "${4:-}"
}

row 'the program, 16 cameras, untraced' - plain
row 'the recorder, 16 cameras over TCP' '<=1' recorder
row 'the recorder, 16 cameras over UDP' '<=1' udp
row 'the hooks, 16 cameras' '<=1' 'hooks, floor' 'an empty tracer'
row 'both, 16 cameras' '<=0.05x' 'hooks + recorder, latency' 'the latency tracer'
row 'the recorder, 64 cameras' '<=1.1x' 'recorder64, 4 * recorder' 'four times 16'
row 'both, 64 cameras' '<=1.1x' 'hooks64 + recorder64, 4 * (hooks + recorder)' 'four times 16'
