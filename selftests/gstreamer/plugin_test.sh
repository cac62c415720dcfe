#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# GStreamer through the plugin, which `record -- COMMAND` turns on.
# shellcheck source=setup.sh
. "$(dirname "$0")/setup.sh"
# shellcheck source=live.sh
. "$HERE/live.sh"

trace() {
	trace_plugin "$@"
}

test_top_names_a_stream_that_stands_out_below_its_table() {
	local branches=() camera

	for camera in 1 2 3 4; do
		branches+=(videotestsrc name="cam$camera" is-live=true num-buffers=30 ! 'video/x-raw,width=16,height=16,framerate=10/1' !
			identity name="work$camera" sleep-time=$((camera == 3 ? 60000 : 1000)) ! fakesink sync=false)
	done
	stagetrace top --interval 500ms -- "${LAUNCH[@]}" "${branches[@]}" >lines
	expect_match lines '^Stream: work3 \(slow\), stream cam3'
}

test_a_wait_in_a_bins_own_probe_belongs_to_the_element_that_the_frame_has_not_left() {
	trace through "$(live 45 30) ! x264enc tune=zerolatency key-int-max=20 ! h264parse ! splitmuxsink location=part%d.mp4"
	stagetrace export run.stg -o trace.json
	expect_json trace.json 'any(.traceEvents[].args; .kind == 20 and .key == "20")'
	report
	expect 'all(.findings[]; .module_name != "muxer" or .cause != "hung")'
}

# The other two threads compute as well, so the gain depends on the cores, which both must know.
test_the_closing_report_predicts_the_gain_that_the_dump_does() {
	expect_status 0 stagetrace record -o run.stg -- "${LAUNCH[@]}" videotestsrc num-buffers=100 ! \
		video/x-raw,format=I420,width=640,height=480 ! queue max-size-buffers=2 ! identity name=slow sleep-time=25000 ! \
		queue ! jpegenc ! fakesink
	expect_match err '^Bottleneck: slow'
	expect_equal "$(grep -v '^stagetrace:' err)" "$(stagetrace report run.stg)"
}

test_a_pipeline_whose_last_output_is_not_linked_says_so() {
	# gst-launch-1.0 may miss an error that comes before it plays, and then waits for ever. A live source starts later.
	stagetrace record -o run.stg -- timeout 20 "${LAUNCH[@]}" videotestsrc name=cam is-live=true ! \
		identity name=last sleep-time=300000 2>err || true
	report
	expect '.findings[0] | [.kind, .cause, .module_name] == ["drops", "program", "last"]'
}

test_two_processes_share_a_clock_and_the_hop_between_them_is_unlinked() {
	cat >both <<-EOF
		${LAUNCH[*]} $(live 60 50) ! shmsink socket-path=socket shm-size=1000000 &
		while [ ! -S socket ]; do sleep 0.02; done
		${LAUNCH[*]} shmsrc socket-path=socket num-buffers=20 is-live=true ! $(takes work 2) ! fakesink
		kill \$!
	EOF
	stagetrace record -o run.stg -- sh both
	report
	expect '[.pipeline_profiles[].pipeline_name] == ["pipeline0", "pipeline0#2"]'
	expect 'stage("shmsrc0") | .completed == 20 and .latency == null'
	expect '.pipeline_profiles[].bottleneck == null'
	stagetrace report run.stg >text
	expect_match text 'shmsrc0 \(unlinked\)'
	# On one clock, the reader's frames all lie within the recording, and none precedes the writer's.
	stagetrace report run.stg --format json --last "$(jq '.duration | ceil' report.json)ms" >window.json
	mv window.json report.json
	expect 'stage("work").completed == 20 and stage("shmsink0").completed >= 20'
}

# two_processes SINK SOURCE [AWAITED_FILE]: the first takes 20 ms over each picture, and the second 30 ms.
two_processes() {
	cat >both <<-EOF
		mkfifo pipe
		"$BIN/play" through '$(pictures cam 45) ! videorate drop-only=true ! video/x-raw,framerate=15/1 ! $(takes first 20) ! $1 sync=false' >/dev/null &
		while [ -n "${3:-}" ] && [ ! -e "${3:-}" ]; do sleep 0.02; done
		"$BIN/play" through '$2 ! $(takes second 30) ! fakesink name=seen sync=false' >counts.json
		kill \$! 2>/dev/null
		true
	EOF
	stagetrace record -o run.stg -- sh both
	report
	expect_path cam seen
}

test_a_frame_is_followed_through_a_pipe() {
	two_processes 'filesink location=pipe buffer-mode=unbuffered' \
		'filesrc location=pipe ! rawvideoparse width=128 height=64 framerate=15/1'
}

test_a_frame_is_followed_through_shared_memory() {
	two_processes 'shmsink socket-path=socket shm-size=1000000' \
		"shmsrc socket-path=socket is-live=true num-buffers=15 ! $PICTURES" socket
}

test_a_killed_pipeline_keeps_its_frames() {
	cat >killed <<-EOF
		${LAUNCH[*]} $(live 1000 100) ! filesink name=out buffer-mode=unbuffered location=out.raw &
		while [ "\$(wc -c <out.raw)" -lt 92160 ]; do sleep 0.02; done
		kill -KILL \$!
	EOF
	touch out.raw
	stagetrace record -o run.stg -- sh killed
	report
	expect "stage(\"out\") | .completed + .ongoing - $(($(wc -c <out.raw) / 4608)) | between(0; 1)"
	expect 'stages | .dropped == 0'
}

test_lost_records_never_turn_into_drops() {
	stagetrace record -o run.stg --buffer 16K -- "$BIN/play" through \
		"$(frames 20000) ! identity ! queue ! videoconvert ! queue ! fakesink"
	report
	expect '.lost_events > 0'
	expect 'stages, overall | .dropped == 0 and .completed <= 20000'
}

test_the_late_one_of_eight_cameras_is_named_with_its_stage() {
	local size branches=() i

	for size in 64x48 1920x1080; do
		"${LAUNCH[@]}" videotestsrc num-buffers=15 pattern=zone-plate kx2=20 ky2=20 kt=9 ! \
			"video/x-raw,format=I420,width=${size%x*},height=${size#*x}" ! \
			x264enc speed-preset=ultrafast pass=quant quantizer=15 ! matroskamux ! filesink location=$size.mkv
	done
	for i in {0..7}; do
		size=64x48
		((i != 5)) || size=1920x1080
		branches+=("filesrc name=cam$i location=$size.mkv ! matroskademux ! avdec_h264 name=decode$i max-threads=1 !"
			"videoscale method=nearest-neighbour ! video/x-raw,width=64,height=48,pixel-aspect-ratio=1/1 ! queue ! mix.")
	done
	profile through "compositor name=mix ! x264enc tune=zerolatency ! fakesink ${branches[*]}"
	expect_no_drops
	expect '[.pipeline_profiles[0].outliers[] | select(.symptom == "slow") | .stream_name, .module_name] == ["cam5:video_0", "decode5"]'
	stagetrace report run.stg >text
	expect_match text '^(Bottleneck|Stream): decode5[ ,].*stream cam5:video_0'
	expect '[.paths[].completed] == [range(8) | 15]'
}

# From 1.26 on, GStreamer then calls a tracer with no event.
test_a_pad_that_sends_its_end_again_leaves_the_program_running() {
	profile relink "$(frames 3) ! fakesink"
	expect 'overall.completed == 3'
}

test_the_users_own_tracers_keep_working() {
	GST_TRACERS=latency GST_DEBUG=GST_TRACER:7 GST_DEBUG_FILE=log \
		stagetrace record -o run.stg -- "${LAUNCH[@]}" fakesrc num-buffers=3 ! fakesink
	report
	expect 'overall.completed == 3'
	expect_match log 'latency, src-element-id'
}

test_a_trigger_names_the_element_that_dropped_the_frame() {
	stagetrace record -o dir --flight-recorder 1s --trigger '*:dropped' -- "${LAUNCH[@]}" \
		videotestsrc num-buffers=30 ! identity name=leak drop-probability=0.5 ! fakesink async=false
	stagetrace report --format json dir/flight-00000001-*.stg >report.json
	expect '.recording.trigger | test("^leak/.* dropped a frame")'
}

# Root would fall back on uprobes.
test_a_missing_plugin_is_named() {
	local user=()

	((EUID)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	chmod 777 . ..
	mkdir bin
	cp "$BUILD/bin/stagetrace" bin/
	GST_REGISTRY_DISABLE=yes \
		"${user[@]}" bin/stagetrace record -o run.stg -- "${LAUNCH[@]}" --version 2>messages
	expect_match messages 'nothing was recorded.*libgststagetrace.so is missing'
}

test_a_source_that_never_sent_is_a_stall_in_the_metrics_and_in_a_later_flight_dump() {
	stagetrace record -o dumps --flight-recorder 100ms --after-trigger 100ms --metrics-file m.prom --metrics-interval 100ms \
		-- "${LAUNCH[@]}" appsrc name=door is-live=true ! fakesink 2>log &
	# That takes two seconds, by when the flight recorder has let go of the start.
	wait_until grep -qs '^stagetrace_finding{kind="stall",.*module="door"' m.prom
	kill -USR1 $!
	wait_until compgen -G 'dumps/flight-*'
	kill $!
	wait $! || true
	expect_match log '^Stall: door \(starved\)'
	stagetrace report dumps/flight-* --format json >report.json
	expect_json report.json '.recording.trigger | test("^SIGUSR1 arrived\\. Stall: door ")'
	expect_json report.json '.duration < 2000 and (stage("door") | stream("door").counter == 0)'
}

# Its thread waits 30 ms for each frame, or else has its next frames come while it works.
test_an_element_with_its_own_thread_is_busy_for_its_work_and_not_for_its_wait() {
	profile through "$(live 20 20) ! offload name=slack ! fakesink $(live 40 100) ! offload name=pressed ! fakesink"
	expect 'stage("slack", "pressed").capacity_fps < 56'
	expect 'stage("slack") | 1000 / .capacity_fps <= 1.05 * .latency'
}

test_a_muxer_is_busy_from_when_its_input_has_come() {
	profile through "$(live 10 20) ! $H264 ! mpegtsmux name=mux ! fakesink"
	expect 'stage("mux") | 1000 / .capacity_fps | . > 0.005'
}

# A frame goes out when the other two cameras have a later one, so two in three wait for 100 ms. With
# B-frames, which come in bursts, GStreamer's own log gives a mean of 53 ms.
test_a_muxer_holds_each_camera_s_frame_for_the_next_of_the_others() {
	local i cameras encoder

	# x264enc adds 1,000 hours to the timestamps, which the muxer takes off again.
	for encoder in identity 'x264enc tune=zerolatency threads=1'{,' bframes=2 b-adapt=false'}; do
		cameras=()
		rm -f run.stg
		for i in 0 1 2; do
			cameras+=("$(frames 15 "is-live=true timestamp-offset=$((i + 1))00000"),framerate=10/1 ! $encoder ! queue ! mux.video_$i")
		done
		profile through "matroskamux name=mux ! fakesink async=false" "${cameras[@]}"
		expect_no_drops
		expect 'stage("mux") | .completed == 45 and .latency > 30'
	done
}

# The encoder is three pictures behind the sound, so the sound waits in the muxer and the pictures do not.
test_a_muxer_that_gives_sound_the_time_of_pictures_times_each_by_itself() {
	profile through "videotestsrc name=cam is-live=true num-buffers=15 ! video/x-raw,width=64,height=48,framerate=10/1 !" \
		"x264enc tune=zerolatency bframes=3 b-adapt=false ! mpegtsmux name=mux ! fakesink" \
		"audiotestsrc name=mic is-live=true num-buffers=65 ! avenc_aac ! queue ! mux."
	expect_no_drops
	expect 'stage("mux") | .timed == .completed, stream("mic").p50_latency > stream("cam").p50_latency + 100'
}

# The other branch's queue fills and stops the source, but more frames would not get through either.
test_a_shut_valve_starves_its_sink_and_is_no_deadlock() {
	stagetrace record -o run.stg -- timeout 3.5 "${LAUNCH[@]}" videotestsrc is-live=true ! tee name=t \
		t. ! queue max-size-buffers=5 ! fakesink t. ! queue ! valve name=gate drop=true ! fakesink || true
	report
	expect '.findings[0] | [.kind, .cause, .module_name] == ["stall", "preroll", "gate"]'
}

test_gstreamer_finds_nothing_but_the_plugin_to_load() {
	expect_equal "$(find "$BUILD/lib/stagetrace" -name '*.so' -printf %f)" libgststagetrace.so
}

tap_main "$@"
