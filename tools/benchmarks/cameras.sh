# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016
# RTSP cameras of 2 Mbit/s at 30 fps on loopback, decoded, with a file of metrics.
. "$(dirname "$0")/lib.sh"

readonly SETTLE=3 PERIOD=8

if ! make -s -C "$ROOT" O="$BUILD" "$BUILD/tools/cameras/server" >/dev/null 2>&1 ||
	! gst-inspect-1.0 x264enc >/dev/null 2>&1; then
	skip 'RTSP cameras' "it needs the packages of 'tools/deps demo test'"
	exit
fi
gst-launch-1.0 -q videotestsrc pattern=snow num-buffers=$((30 * (SETTLE + PERIOD + 5))) ! \
	video/x-raw,format=I420,width=160,height=120,framerate=30/1 ! \
	x264enc speed-preset=ultrafast tune=zerolatency key-int-max=30 bitrate=2000 ! matroskamux ! filesink location=clip.mkv
exec {server}< <(exec "$BUILD/tools/cameras/server" \
	'cam=filesrc location=clip.mkv ! matroskademux ! h264parse ! rtph264pay name=pay0 config-interval=1')
SERVER=$!
read -r port <&$server

cpu_ns() {
	cat "/proc/$1"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

# share CAMERAS PROTOCOL: the recorder's, in percent of a core, once the cameras run.
share() {
	local pipeline=() i recorder before

	for ((i = 1; i <= $1; i++)); do
		pipeline+=(rtspsrc name="cam$i" location="rtsp://127.0.0.1:$port/cam" protocols="$2" latency=100 !
			rtph264depay ! h264parse ! avdec_h264 max-threads=1 ! queue ! videoconvert ! fakesink sync=false)
	done
	stagetrace record --force -o run.stg --metrics-file metrics.prom -- \
		sh -c 'echo $$ >pid; exec gst-launch-1.0 -q "$@"' - "${pipeline[@]}" 2>/dev/null &
	recorder=$!
	sleep $SETTLE
	before=$(cpu_ns $recorder)
	sleep $PERIOD
	jq -n "($(cpu_ns $recorder) - $before) / $PERIOD / 1e7"
	kill "$(<pid)"
	wait $recorder || true
}

measure 'the recorder, 16 cameras over TCP' % '<=1' 'share 16 tcp'
measure 'the recorder, 16 cameras over UDP' % '<=1' 'share 16 udp'
kill $SERVER
