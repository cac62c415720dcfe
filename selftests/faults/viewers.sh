# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2034 # for the other files of tools/faults
# shellcheck disable=SC2154 # draw and pick set their first argument
# The programs that watch cameras, as library.sh describes a program. KIND says which, and by which
# route it is traced. In each trial, the cameras vanish and return twice.

SLOWNESS=6 RULES=('*:latency>1ms' '*:stall>50ms') STARTED=truth
[[ $KIND != python ]] || SLOWNESS=10
export GST_REGISTRY=$BUILD/selftests/faults/$KIND.registry GST_REGISTRY_FORK=no
# GStreamer and FFmpeg keep memory to the end.
ASAN_OPTIONS+=:detect_leaks=0

program_draw() {
	local names=(door till_h264 yard) count outage length

	draw count 1 3
	CAMERAS=("${names[@]:0:count}") OUTAGES=()
	pick PROTOCOL tcp udp
	for count in 1 2; do
		# The server closes its connections and refuses new ones, or it stands still.
		pick outage USR1:USR2 USR1:USR2 STOP:CONT
		draw length 50 700
		OUTAGES+=("$outage:$length")
	done
	SHAPE=("$PROTOCOL" "${CAMERAS[@]}" "${OUTAGES[@]}")
}

cameras_serve() {
	local pictures='videotestsrc is-live=true ! video/x-raw,format=I420,width=128,height=64,framerate=50/1'

	GST_REGISTRY=$BUILD/selftests/faults/server.registry "$BUILD/tools/cameras/server" {door,yard}"=$pictures ! jpegenc ! rtpjpegpay name=pay0 mtu=500" \
		"till_h264=$pictures ! x264enc tune=zerolatency speed-preset=ultrafast threads=1 key-int-max=10 !
			rtph264pay name=pay0 config-interval=-1" >port &
	SERVER=$!
	await "the cameras did not start" test -s port
	URL=rtsp://127.0.0.1:$(<port)
}

program_prepare() {
	local name

	SERVER='' URL=pipe:
	[[ $KIND == @(waits|probe) ]] || cameras_serve
	case $KIND in
	gstreamer*) PROGRAM=("$BUILD/selftests/faults/gst_viewer" "$PROTOCOL") ;;
	ffmpeg*) PROGRAM=("$BUILD/selftests/faults/ffmpeg_viewer" "$PROTOCOL") ;;
	python)
		PROGRAM=(/usr/bin/python3 -B "$ROOT/selftests/faults/cv_viewer.py" "$PROTOCOL" marked)
		[[ $TARGET != command ]] || PROGRAM[-1]=unmarked OPTIONS+=(--probe work=py:__main__:work)
		;;
	waits) PROGRAM=("$BUILD/selftests/faults/waiting_viewer" marked) ;;
	probe)
		PROGRAM=("$BUILD/selftests/faults/waiting_viewer" unmarked)
		OPTIONS+=(--probe "work=${PROGRAM[0]}:frame_work,stream=arg0:str,frame=arg1")
		;;
	esac
	for name in "${CAMERAS[@]}"; do
		PROGRAM+=("$URL/$name")
		OPTIONS+=(--name-stream "$name=*/$name*")
	done
	case $KIND:$TARGET in
	gstreamer_ebpf:command) AROUND_PROGRAM+=(env -u GST_TRACERS -u GST_PLUGIN_PATH) ;;
	ffmpeg_ebpf:command) OPTIONS+=(--no-preload) ;;
	*_ebpf:* | probe:* | *:command) ;;
	*) AROUND_PROGRAM=(stagetrace run -- "${AROUND_PROGRAM[@]}") ;;
	esac
}

# Until each camera has had some more frames. A program that has been killed has none.
frames_await() {
	local deadline=$((SECONDS + 5)) name before

	for name in "${CAMERAS[@]}"; do
		before=$(grep -c " $name out" truth) || true
		while (($(grep -c " $name out" truth) < before + 15 && SECONDS < deadline)) && kill -0 "$GONE" 2>/dev/null; do
			sleep 0.1
		done
	done
}

program_release() {
	local outage vanish return length

	[[ $TARGET == command ]] || await "the recorder did not start" recorder_has_begun
	while [[ ! -e truth ]] && kill -0 "$GONE" 2>/dev/null; do
		[[ ! -s status || $TARGET != command ]] || break
		sleep 0.05
	done
	: >go
	for outage in "${OUTAGES[@]}"; do
		IFS=: read -r vanish return length <<<"$outage"
		[[ -e truth ]] || break
		frames_await
		[[ $SERVER ]] || continue
		kill "-$vanish" "$SERVER"
		pause "$length"
		kill "-$return" "$SERVER"
	done
	[[ ! -e truth ]] || frames_await
	: >enough
	[[ -z $SERVER ]] || { tail --pid="$GONE" -s 0.05 -f /dev/null && kill "$SERVER"; }
}

program_judge_end() {
	RETURNED=$(grep -cs ' out ' truth) || RETURNED=0
	grep -qs ' finished$' truth
}

program_judge_report() {
	local slack=0 allowed=$MARKS

	[[ $KILLED != program ]] || slack=1
	: >>truth
	jq -r --rawfile truth truth --argjson slack $slack -f "$ROOT/selftests/faults/truth.jq" report.json >verdicts ||
		wrong "the report cannot be judged"
	! grep -q ^wrong verdicts || wrong "$(grep ^wrong verdicts)"
	read_report report.json
	if [[ ! -s verdicts ]]; then
		OUTCOME=exact
	elif ((GOT[lost_events])); then
		grep -q ' lost in ' warnings || wrong "no warning of ${GOT[lost_events]} lost events"
		OUTCOME=counted
	else
		[[ $KILLED != program ]] || allowed+='|No process was ever found'
		[[ -n ${1:-} ]] || grep -Eq "$allowed" warnings || wrong "$(<verdicts), and no warning: $(<warnings)"
		# It takes a moment to find a process, and to put probes into it.
		[[ $TARGET != follow && $KIND != gstreamer_ebpf && ${GOT[probe_gaps]} == 0 ]] || MAY_MISS=1
		OUTCOME=marked
	fi
}
