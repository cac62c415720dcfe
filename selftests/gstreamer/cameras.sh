# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016 # jq has variables too
# Real RTSP cameras, and frames that go from one pipeline to another, whichever route traces them.
# The caller defines "trace" as for cases.sh. Truth comes from the sinks' own counts, from the faults
# that the server prints, and from the time that is drawn into each picture.

PICTURES='video/x-raw,format=I420,width=128,height=64,framerate=30/1'
H264='x264enc tune=zerolatency speed-preset=ultrafast threads=1 key-int-max=10'

# pictures NAME FRAMES: the source's name, and how many it makes.
pictures() {
	echo "videotestsrc name=$1 is-live=true num-buffers=$2 ! $PICTURES ! identity name=stamp_$1"
}

# serve NAME[:FAULT]=DESCRIPTION...: leaves the cameras' address in URL, and their faults in a file.
serve() {
	"$BUILD/tools/cameras/server" "$@" >faults &
	wait_until test -s faults
	URL=rtsp://127.0.0.1:$(head -n 1 faults)
}

# camera NAME PATH PROTOCOL
camera() {
	echo "rtspsrc name=$1 location=$URL/$2 protocols=$3 latency=200"
}

# path SINK: the jq filter for the one path that ends there.
path() {
	echo "one(.paths[] | select(.to.module_name == \"$1\"); \"paths to $1\")"
}

# The path's mean is within a tenth of the pictures' own age, and its parts add up to it.
expect_path() {
	local age

	age=$(jq ".[\"age of $2\"]" counts.json)
	expect "$(path "$2") | .from.module_name == \"$1\", .timed >= 0.9 * .completed,
		(.latency / $age | between(0.9; 1.1)), (([.parts[].latency] | add) / .latency | between(0.99; 1.01))"
}

test_cameras_have_their_names_and_every_frame_is_timed() {
	local name

	serve "h264=$(pictures a -1) ! $H264 ! rtph264pay name=pay0 config-interval=-1 mtu=200 seqnum-offset=65500
			timestamp-offset=4294900000 audiotestsrc is-live=true ! opusenc ! rtpopuspay name=pay1 pt=97" \
		"h265=$(pictures a -1) ! x265enc tune=zerolatency speed-preset=ultrafast key-int-max=10 log-level=none
			option-string=pools=none ! rtph265pay name=pay0 config-interval=-1" \
		"jpeg=$(pictures a -1) ! jpegenc ! rtpjpegpay name=pay0 mtu=300" \
		"dark=$(pictures a -1) ! valve drop=true ! jpegenc ! rtpjpegpay name=pay0"
	profile watch "$(camera door h264 tcp) door. ! rtph264depay ! h264parse ! avdec_h264 ! $(takes work 10) !" \
		"fakesink name=at_door async=false door. ! rtpopusdepay ! opusdec ! fakesink name=sound async=false" \
		"$(camera till h265 udp) ! decodebin ! fakesink name=at_till async=false" \
		"uridecodebin name=yard uri=$URL/jpeg ! fakesink name=at_yard async=false" \
		"$(camera gate dark tcp) ! fakesink name=silent async=false"
	expect '[overall.stream_profiles[].stream_name] == ["door", "door:audio", "gate", "till", "yard"]'
	expect '.lost_events == 0, (stages, overall | .unknown + .unmatched == 0 and .dropped == lost("keyframe"))'
	for name in door till yard; do
		expect "overall | stream(\"$name\") | .timed == .completed, (.completed - $(jq ".at_$name" counts.json) | between(-1; 0))"
	done
	expect '("door", "till") as $name | (stage($name) | stream($name).completed) == (overall | stream($name) | .counter + .ongoing)'
	expect 'overall | stream("door").minimum_latency >= 10, stream("gate").counter == 0'
}

test_packets_that_are_lost_or_late_are_told_apart() {
	local fault cameras=() sinks=()

	for fault in lose delay; do
		cameras+=("$fault:$fault=$(pictures a -1) ! jpegenc ! rtpjpegpay name=pay0 mtu=300")
	done
	serve "${cameras[@]}"
	for fault in lose delay; do
		sinks+=("$(camera "$fault" "$fault" udp) ! rtpjpegdepay ! jpegdec ! fakesink name=at_$fault async=false")
	done
	profile watch "${sinks[@]}"
	# The server may have struck a few more as the pipeline stopped.
	expect "stage(\"lose\") | $(grep -c ^lose faults) - lost_packets(\"network\") | between(0; 2)"
	expect "[stages | .stream_profiles[] | select(.stream_name == \"delay\") | lost_packets(\"late\")] |
		$(grep -c ^delay faults) - add | between(0; 3)"
	expect 'overall | (stream("lose") | .dropped > 0 and .dropped == lost("network")), (stream("delay") | lost("late") > 0)'
	expect '("lose", "delay") as $name | stage($name).counter == (overall | stream($name) | .counter + .ongoing)'
}

test_a_camera_that_sends_a_transport_stream_has_its_name_too() {
	serve "ts=$(pictures a -1) ! $H264 ! mpegtsmux name=mux ! rtpmp2tpay name=pay0 audiotestsrc is-live=true ! opusenc ! mux."
	profile watch "$(camera door ts tcp) ! rtpmp2tdepay ! tsdemux name=split split. ! h264parse ! avdec_h264 !" \
		"fakesink name=out async=false split. ! opusdec ! fakesink name=sound async=false"
	expect '[overall.stream_profiles[] | .stream_name, .dropped, .completed - .timed] == ["door", 0, 0, "door:audio", 0, 0]'
	expect "overall | stream(\"door\").completed - $(jq .out counts.json) | between(-1; 0)"
}

test_a_camera_that_is_connected_again_goes_on_with_its_rows() {
	serve "short=$(pictures a 8) ! $H264 ! rtph264pay name=pay0"
	profile rebuild "$(camera door short tcp) ! decodebin ! queue ! fakesink name=out" \
		"$(frames 5) ! queue ! fakesink $(frames 7) ! queue ! fakesink"
	expect_no_drops
	expect_counted out out door
	expect '[.pipeline_profiles[].pipeline_name] == ["pipeline0"]'
	expect '[overall.stream_profiles[] | .stream_name, .completed][2:] == ["videotestsrc0", 15, "videotestsrc1", 21]'
	expect '[stages | .stream_profiles | length] | unique == [1]'
	expect '[stages | select(.stream_profiles[0].stream_name == "door").completed] | unique | length == 1'
}

test_a_frame_is_followed_through_the_program_and_waits_in_an_appsrc() {
	profile relay "$(pictures cam 20) ! appsink name=take sync=false" \
		"appsrc name=give format=time caps=$PICTURES ! $(takes slow 40) ! fakesink name=seen sync=false async=false"
	expect_path cam seen
	expect '(.paths | length) == 1, stage("give").maximum_latency > 60'
}

test_a_frame_is_followed_through_a_proxysink() {
	profile two "$(pictures cam 20) ! $(takes before 10) ! proxysink name=proxy" \
		"proxysrc name=proxied ! $(takes after 20) ! fakesink name=seen sync=false async=false"
	expect_path cam seen
}

# The sink has the next picture by the time that the source gives out the last.
test_a_frame_is_followed_through_an_intervideosink_that_has_let_go_of_it() {
	profile two "$(pictures cam 60) ! intervideosink" \
		"intervideosrc name=inter ! video/x-raw,framerate=10/1 ! fakesink name=out async=false"
	# The first pictures may be blank ones, from before the camera's first.
	expect "$(path out) | .from.module_name == \"cam\", .timed >= 15, (.latency | between(100; 250))"
}

test_frames_are_followed_through_an_encoder_after_a_short_seek() {
	profile seek "$(frames 50),framerate=30/1 ! queue max-size-buffers=3 ! $H264 ! fakesink name=out sync=true"
	expect_no_drops
	expect "overall, $(path out) | .timed == $(jq .out counts.json)"
}

# One file is finished while the next is written, and the first has names of its own.
test_a_recorder_that_makes_a_sink_for_each_file_has_few_rows() {
	profile through "$(pictures cam 90) ! $H264 ! h264parse !" \
		"splitmuxsink location=part%d.mp4 max-size-time=300000000 async-finalize=true"
	expect_no_drops
	expect '[stages | select(.factory == "mp4mux").completed] | add == 90, length <= 4'
	expect '.paths | length <= 4'
}

test_the_streams_of_a_batch_come_back_after_it() {
	profile through "gather name=batch ! queue ! $(takes net 5) ! scatter name=split" \
		"$(frames 20 name=a),framerate=30/1 ! batch.sink_0 $(frames 12 name=b),framerate=30/1 ! batch.sink_1" \
		"split.src_0 ! queue ! $(takes slow 10) ! fakesink name=out_a split.src_1 ! queue ! fakesink name=out_b"
	expect_no_drops
	expect 'stage("batch", "net", "split"), overall | [.stream_profiles[] | .stream_name, .timed] == ["a", 20, "b", 12]'
	expect '[stage("out_a", "out_b") | .stream_profiles[] | .stream_name, .completed] == ["a", 20, "b", 12]'
	# The 20 batches took 5 ms each, however many frames they had.
	expect 'stage("net") | .completed / .capacity_fps / (20 * .latency / 1000) | between(0.7; 1.3)'
}
