#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# GStreamer through uprobes, which `record -p` puts into a running process.
# shellcheck source=setup.sh
. "$(dirname "$0")/setup.sh"
# shellcheck source=live.sh
. "$HERE/live.sh"

trace() {
	trace_probes "$@"
}

start_camera() {
	need_root
	# shellcheck disable=SC2046 # a description is many words
	"${LAUNCH[@]}" $(live -1 50) ! "$@" ! filesink name=out buffer-mode=unbuffered location=out.raw &
	PLAYER=$!
	wait_until test -s out.raw
}

expect_still_playing() {
	truncate -s 0 out.raw
	wait_until test -s out.raw
}

test_joining_a_running_pipeline_gives_no_false_figure() {
	start_camera vp8enc deadline=1 lag-in-frames=10 name=enc ! queue min-threshold-buffers=5 ! \
		vp8dec name=dec ! identity name=work sleep-time=5000
	stagetrace record -o run.stg -p $PLAYER --duration 1500ms
	report
	expect 'stages, overall | .dropped + .unknown == 0 and [.stream_profiles[].stream_name] == ["videotestsrc0"]'
	expect 'stage("work") | (.minimum_latency | between(5; 7)), (.fps | between(35; 65))'
	# What was in the queue before has no latency, rather than a short one.
	expect 'stage("queue0") | .unmatched > 0 and .p50_latency > 60'
	expect 'bottleneck == null'
	expect_still_playing
}

# It holds at least the 5 frames that it looks ahead, which take 20 ms each to come.
test_an_encoder_that_shifted_its_timestamps_earlier_has_its_latency() {
	start_camera x264enc name=enc rc-lookahead=5 threads=1 ! h264parse name=parse
	stagetrace record -o run.stg -p $PLAYER --duration 1500ms
	report
	expect 'stage("enc") | .completed > 20 and .dropped == 0 and (.unmatched | between(5; 20))'
	expect 'stage("enc"), overall | .p50_latency | between(80; 400)'
}

test_frames_that_were_already_behind_a_mixer_start_no_stream() {
	start_camera mix.sink_0 videotestsrc name=other is-live=true ! video/x-raw,width=64,height=48,framerate=50/1 ! \
		compositor name=mix ! queue min-threshold-buffers=10
	stagetrace record -o run.stg -p $PLAYER --duration 1s
	report
	expect 'stage("queue0").unmatched > 0, ([overall.stream_profiles[].stream_name] == ["other", "videotestsrc0"])'
}

# hang_and_join PREFIX...: the command is started behind that.
hang_and_join() {
	need_root
	# shellcheck disable=SC2046 # a description is many words
	"$@" "${LAUNCH[@]}" $(live -1 50) ! tee name=t ! filesink buffer-mode=unbuffered location=out.raw async=false \
		t. ! queue ! '(' identity name=before ! $(takes stuck 60000) ')' ! fakesink name=after &
	wait_until test -s out.raw
	stagetrace record -o run.stg -p $! --duration 1500ms
	report
	expect '(stage("stuck") | .completed == 0, .ongoing == 1), stage("stuck").stream_profiles[0].stream_name == "videotestsrc0", (stages | .dropped == 0)'
}

test_a_pipeline_that_had_hung_shows_the_element_that_holds_its_thread() {
	hang_and_join
}

test_a_pipeline_with_the_plugin_that_had_hung_shows_that_element_too() {
	hang_and_join stagetrace run --
}

test_a_thread_with_the_plugin_that_had_hung_and_goes_on_is_followed_from_there() {
	need_root
	mkfifo pipe
	exec 3<>pipe
	stagetrace run -- "${LAUNCH[@]}" videotestsrc name=cam num-buffers=10 ! identity name=work ! \
		filesink name=out buffer-mode=unbuffered location=pipe 3<&- &
	local player=$!
	read -rN1 -u3 _
	attach $player
	sleep 1
	cat <&3 >/dev/null &
	wait "$RECORDER"
	report
	expect '(stage("work") | .completed | between(9; 10)), (stages | .dropped + .ongoing == 0)'
}

# The recorder cannot foresee this plugin, since the program itself asks for it.
test_a_plugin_that_is_loaded_after_the_probes_takes_their_place() {
	need_root
	[[ -z ${SANITIZED:-} ]] || skip "Python cannot load a sanitized plugin"
	GST_PLUGIN_PATH=$BUILD/lib/stagetrace /usr/bin/python3 -c '
import ctypes, os, time
gst = ctypes.CDLL("libgstreamer-1.0.so.0")
open("gate", "w").close()
while os.path.exists("gate"): time.sleep(0.02)
os.environ["GST_TRACERS"] = "stagetrace"
gst.gst_init(None, None)
gst.gst_parse_launch.restype = ctypes.c_void_p
pipeline = gst.gst_parse_launch(b"videotestsrc is-live=true num-buffers=60 ! identity name=work ! fakesink", None)
gst.gst_element_set_state(ctypes.c_void_p(pipeline), 4)
time.sleep(2.2)' &
	wait_until test -e gate
	attach $!
	rm gate
	wait "$RECORDER"
	report
	expect '(stage("videotestsrc0").completed | between(1; 60)), (stages | .dropped == 0)'
}

test_each_camera_on_udp_has_only_the_losses_of_its_own_socket() {
	local ports caps=application/x-rtp,media=video,clock-rate=90000

	need_root
	read -ra ports < <(python3 -c 'import socket
both = [socket.socket(type=socket.SOCK_DGRAM) for _ in "ab"]
print(*[each.bind(("127.0.0.1", 0)) or each.getsockname()[1] for each in both])')
	"${LAUNCH[@]}" udpsrc name=full address=127.0.0.1 port="${ports[0]}" buffer-size=4096 caps=$caps ! \
		identity sleep-time=20000 ! fakesink async=false \
		udpsrc name=lossy address=127.0.0.1 port="${ports[1]}" caps=$caps ! fakesink async=false &
	wait_until grep -q "$(printf ':%04X ' "${ports[1]}")" /proc/net/udp
	wait_until grep -q "$(printf ':%04X ' "${ports[0]}")" /proc/net/udp
	attach $!
	python3 - "${ports[@]}" <<-'EOF'
		import socket, struct, sys, time
		out = socket.socket(type=socket.SOCK_DGRAM)
		def send(camera, numbers, pause):
		    for number in numbers:
		        head = struct.pack("!BBHII", 0x80, 0xe0, number, number * 3000, camera)
		        out.sendto(head + bytes(500), ("127.0.0.1", int(sys.argv[camera])))
		        time.sleep(pause)
		send(2, [*range(10), *range(15, 20)], 0.01)
		send(1, range(100), 0)
		time.sleep(0.6)
		send(1, range(100, 103), 0.05)
	EOF
	kill "$RECORDER"
	wait "$RECORDER"
	report
	expect '[stage("lossy").losses[] | .cause, .packets] == ["network", 5], [stage("full").losses[].cause] == ["socket"]'
}

test_the_time_in_which_hot_probes_are_out_gives_no_drop_no_stall_and_no_low_rate() {
	start_camera queue min-threshold-buffers=3 ! identity name=work sleep-time=5000
	stagetrace record -o run.stg -p $PLAYER --probe-rate 150 --duration 3s
	report
	expect '.probe_gaps > 0, (stages, overall | .dropped == 0), (stage("work").fps | between(35; 70))'
	expect '[.findings[]? | select(.kind == "stall")] == []'
}

test_a_killed_recorder_leaves_the_pipeline_playing() {
	start_camera queue
	attach $PLAYER
	kill -KILL "$RECORDER"
	wait "$RECORDER" || true
	expect_still_playing
}

test_an_overflowing_ring_is_loss_and_never_drops() {
	start_camera queue ! identity ! queue
	attach $PLAYER --buffer 32K
	kill -STOP "$RECORDER"
	sleep 1.5
	kill -CONT "$RECORDER"
	sleep 0.5
	kill -TERM "$RECORDER"
	wait "$RECORDER"
	report
	expect '.lost_events > 0'
	expect 'stages, overall | .dropped == 0 and .completed > 10'
}

test_without_root_one_line_says_what_to_do() {
	local nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups) player

	need_root
	chmod 777 . ..
	cp "$BUILD/bin/stagetrace" .
	GST_REGISTRY=$PWD/registry "${nobody[@]}" gst-launch-1.0 fakesrc ! identity sleep-time=9000 ! fakesink >log &
	player=$!
	wait_until grep -q PLAYING log
	expect_status 1 "${nobody[@]}" ./stagetrace record -o run.stg -p $player
	expect_equal "$(wc -l <err)" 1
	expect_match err "needs root.*stagetrace record -- COMMAND"
	[[ ! -e run.stg ]]
}

tap_main "$@"
