# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016 # jq has variables too
# Pipelines whose profiles are known, whichever route traces them. The caller defines
# "trace SCENARIO DESCRIPTION...", which leaves run.stg and the sinks' own counts in counts.json.
# A sleep can overrun by any amount on a busy machine, so upper bounds are on the least latency.

make_movie() {
	# shellcheck disable=SC2046 # a description is many words
	"${LAUNCH[@]}" $(frames 60) ! x264enc bframes=3 key-int-max=20 ! mp4mux name=mux ! \
		filesink location=movie.mp4 audiotestsrc num-buffers=80 ! avenc_aac ! mux.
}

test_each_element_has_its_own_latency_and_overall_has_their_sum() {
	profile through "$(frames 20 name=cam) ! $(takes a 5) ! $(takes b 10) ! $(takes c 20) ! fakesink"
	expect_no_drops
	expect '[modules.module_name] == ["cam", "capsfilter0", "a", "b", "c", "fakesink0"]'
	expect '.pipeline_profiles[0].pipeline_name == "pipeline0"'
	expect 'stages | .process_name == "PROCESS" and stream("cam").completed == 20'
	expect 'stage("a").minimum_latency | between(5; 7)'
	expect 'stage("b").minimum_latency | between(10; 12)'
	expect 'stage("c").minimum_latency | between(20; 22)'
	expect 'overall | .completed == 20, (.minimum_latency | between(35; 45))'
	# Busy time leaves out the elements downstream, and on a loaded machine a little more.
	expect 'stage("a") | .capacity_fps * .latency | between(900; 1100)'
	stagetrace report run.stg >text
	expect_match text 'Own latency'
	expect_match text 'End to end'
}

test_the_key_is_the_pts() {
	trace through "$(frames 3),framerate=25/1 ! fakesink"
	stagetrace export run.stg >trace.json
	expect_match trace.json '[":]80000000[",}]'
}

test_bins_and_ghost_pads_are_transparent() {
	profile through "bin.( name=outer bin.( name=inner $(frames 10 name=cam) ! $(takes a 5) ) )" \
		"bin.( name=other $(takes b 1) ! fakesink name=out ) a.src ! b.sink"
	expect_no_drops
	expect '[modules.module_name] == ["cam", "capsfilter0", "a", "b", "out"]'
	expect 'stages, overall | stream("cam").completed == 10'
	expect 'overall.minimum_latency | between(6; 12)'
}

test_sources_of_one_name_in_two_bins_are_two_streams() {
	profile through "( name=left $(frames 5 name=source) ! fakesink ) ( name=right $(frames 7 name=source) ! fakesink )"
	expect_no_drops
	expect 'overall | stream("left/source").completed == 5 and stream("right/source").completed == 7'
}

test_a_full_queue_of_five_before_20_ms_is_a_wait_of_100_ms() {
	profile through "$(frames 40) ! queue name=q max-size-buffers=5 ! $(takes slow 20) ! fakesink"
	expect_no_drops
	expect 'stage("q"; "INPUT_QUEUE").p50_latency / stage("slow").latency | between(4.2; 5.6)'
	expect 'stage("q").minimum_latency >= 0'
	# Neither the queue nor the source is busy while the source is blocked.
	expect 'stage("videotestsrc0").utilization < 0.3 and stage("q").utilization < 0.3'
}

test_discarded_buffers_are_dropped_where_it_happens() {
	profile through "$(frames 90),framerate=30/1 ! tee name=t" \
		"t. ! queue ! identity name=random drop-probability=0.4 ! fakesink name=a async=false" \
		"t. ! queue ! valve name=shut drop=true drop-mode=forward-sticky-events ! fakesink async=false" \
		"t. ! queue ! videorate name=rate drop-only=true ! video/x-raw,framerate=10/1 ! fakesink name=b"
	expect_whole
	expect_counted a random
	expect_counted b rate
	expect 'stage("random", "shut", "rate") | .counter == 90 and .dropped > 0'
	expect '[modules | select(.process_profiles[0].dropped > 0).module_name] | sort == ["random", "rate", "shut"]'
}

test_videorate_drops_and_repeats() {
	profile through "$(frames 60),framerate=30/1 ! videorate name=down ! video/x-raw,framerate=10/1 ! tee name=t" \
		"t. ! queue ! fakesink name=few" \
		"t. ! queue ! videorate name=up ! video/x-raw,framerate=30/1 ! fakesink name=many"
	expect_whole
	expect_counted few down
	expect_counted many up
	expect '(stage("down").dropped | between(39; 41)), stage("up").dropped == 0'
	expect 'overall.counter == 60'
	expect 'stage("down") | lost("rate") == .dropped'
	expect 'stage("up").repeated == stage("up").completed - stage("down").completed'
}

test_a_leaky_queue_drops_buffers_that_have_no_pts() {
	local leak

	for leak in upstream downstream; do
		rm -f run.stg
		profile through "fakesrc num-buffers=100 ! $(takes fast 1) !" \
			"queue name=q leaky=$leak max-size-buffers=2 ! $(takes slow 8) ! fakesink name=out"
		expect_whole
		expect_counted out q slow
		expect 'stage("q"), overall | .counter == 100 and .dropped > 0'
	done
}

test_codecs_with_b_frames_show_no_drops() {
	profile through "$(frames 80 pattern=ball) ! x264enc name=enc bframes=3 b-adapt=false !" \
		"h264parse name=parse ! avdec_h264 name=dec ! fakesink name=out"
	expect_no_drops
	expect_counted out enc parse dec
	expect 'overall.completed == 80'
	# The encoder shifts every PTS, and holds a frame for as long as many others take to arrive.
	expect 'stage("enc").latency > 5 * stage("videotestsrc0").p50_latency'
}

test_a_demuxer_in_pull_mode_names_its_streams() {
	make_movie
	profile through "filesrc name=file location=movie.mp4 ! decodebin name=d" \
		"d. ! video/x-raw ! queue ! fakesink name=video d. ! audio/x-raw ! queue ! fakesink name=audio"
	expect_no_drops
	expect_counted audio avdec_aac0
	expect 'stage("video"), stage("avdec_h264-0"), stage("qtdemux0"), overall | stream("file:video_0").completed == 60'
	expect 'stage("audio") | stream("file:audio_0").completed > 70'
	expect '[modules.module_name] | index("file") < index("qtdemux0") and index("d") == null'
}

test_a_stream_that_nobody_takes_is_not_dropped() {
	make_movie
	profile through "filesrc location=movie.mp4 ! decodebin ! video/x-raw ! fakesink"
	expect_no_drops
	expect 'overall.completed == 60, (.paths[] | .open_end | not)'
}

test_a_parser_makes_frames_out_of_chunks() {
	# shellcheck disable=SC2046 # a description is many words
	"${LAUNCH[@]}" $(frames 50 pattern=snow) ! x264enc bframes=2 ! video/x-h264,stream-format=byte-stream ! \
		filesink location=raw.h264
	profile through "filesrc location=raw.h264 blocksize=1000 ! queue ! h264parse name=parse !" \
		"avdec_h264 name=dec ! fakesink name=out"
	expect_no_drops
	expect_counted out parse dec
	expect 'overall.completed == 50'
	stagetrace report run.stg >text
	expect_match text 'filesrc0 +[0-9]+\*'
}

test_muxers_show_no_drops() {
	local muxer

	for muxer in mp4mux matroskamux mpegtsmux; do
		rm -f run.stg
		profile through "$(frames 40 name=cam) ! x264enc bframes=2 ! h264parse ! $muxer name=mux !" \
			"filesink location=out audiotestsrc name=mic num-buffers=50 ! avenc_aac ! mux."
		expect_no_drops
		expect 'stage("mux") | stream("cam").completed == 40 and stream("mic").completed >= 50'
		expect 'overall | stream("cam").completed >= 38'
	done
}

# mpegtsmux sends seven packets at a time. A large frame fills them at once; a small one waits.
test_a_muxer_that_packs_frames_holds_only_the_small_ones() {
	local encoded='video/x-raw,width=160,height=120,framerate=10/1 ! x264enc tune=zerolatency'
	local packed='mpegtsmux name=mux alignment=7 ! fakesink'

	profile through "videotestsrc name=cam is-live=true num-buffers=15 pattern=snow ! $encoded ! $packed"
	expect 'stage("mux") | .completed == 15 and .p50_latency < 50'
	rm run.stg
	profile through "videotestsrc name=cam is-live=true num-buffers=20 pattern=black ! $encoded ! $packed"
	expect 'stage("mux") | .completed == 20 and .latency > 40 and .latency < 300'
	expect '.paths | length == 1 and .[0].completed == 20'
}

test_audio_that_is_cut_anew_shows_no_drops() {
	profile through "audiotestsrc num-buffers=60 samplesperbuffer=441 ! audioresample ! opusenc name=enc !" \
		"opusdec ! audioresample ! audio/x-raw,rate=8000 ! fakesink name=out"
	expect_no_drops
	expect_counted out
}

test_a_compositor_shows_which_stream_waits() {
	profile through "compositor name=mix ! fakesink name=out" \
		"$(frames 30 name=early) ! mix. $(frames 30 name=tardy) ! $(takes slow 15) ! mix."
	expect_no_drops
	expect_counted out
	expect 'stage("mix"), overall | stream("early", "tardy").completed == 30'
	expect 'stage("mix") | stream("early").p50_latency > stream("tardy").p50_latency + 10'
	expect 'stage("mix").utilization < 0.5, (stage("out") | stream("mix").completed == 30)'
}

test_packets_in_lists_are_neither_frames_nor_drops() {
	local filler

	filler=$(for i in {1..13}; do echo "identity name=a_rather_long_element_name_$i !"; done)
	profile through "$(frames 20) ! $filler rtpvrawpay name=pay mtu=220 ! queue ! tee name=t" \
		"t. ! queue ! fakesink name=packets t. ! rtpvrawdepay name=depay ! fakesink name=out"
	expect_json counts.json '.packets >= 20 * 24'
	expect_no_drops
	expect '[modules] | length >= 20'
	expect 'stages, overall | .completed == 20'
	expect_equal "$(stagetrace report run.stg --streams | awk 'length > 100' | wc -l)" 0
}

test_a_sink_drops_the_frames_that_come_too_late() {
	profile through "$(frames 30),framerate=100/1 ! $(takes slow 20) !" \
		"fakesink name=out sync=true qos=true max-lateness=20000000"
	expect_whole
	expect_counted out
	expect 'stage("out") | .dropped > 0 and .counter == 30'
	expect 'overall.dropped == stage("out").dropped'
}

test_an_appsink_drops_the_frames_that_the_program_does_not_take() {
	profile take "$(live 60 100) ! appsink name=app drop=true max-buffers=2 sync=false"
	expect_whole
	expect_counted app app
	expect 'stage("app"), overall | .counter == 60 and .dropped > 10'
}

test_a_sink_without_qos_drops_the_frames_that_come_too_late() {
	profile through "$(frames 30),framerate=100/1 ! $(takes slow 20) !" \
		"fakesink name=out sync=true qos=false max-lateness=20000000"
	expect_whole
	expect_counted out out
	expect 'stage("out"), overall | .dropped > 0 and .counter == 30'
}

test_a_leaky_appsrc_drops_what_it_has_no_room_for() {
	local leak

	for leak in upstream downstream; do
		rm -f run.stg
		profile feed "appsrc name=app format=time max-buffers=2 leaky-type=$leak ! $(takes slow 15) ! fakesink name=out"
		expect_whole
		expect_counted out app
		expect 'stage("app"), overall | .counter == 100 and .dropped > 0'
	done
}

test_frames_wait_in_an_appsink_until_the_program_takes_them() {
	profile take "$(frames 12) ! appsink name=app sync=false"
	expect_no_drops
	expect 'stage("app"), overall | .completed == 12 and .maximum_latency > 200'
}

test_each_of_two_appsinks_with_the_same_buffers_has_its_own_drops() {
	profile take "$(frames 10) ! tee name=t t. ! queue ! appsink name=app sync=false" \
		"t. ! queue ! appsink name=twin sync=false wait-on-eos=false drop=true max-buffers=3"
	expect 'stage("app") | .completed == 10 and .dropped == 0'
	expect 'stage("twin") | .completed == 0 and .dropped == 7 and .ongoing == 3'
}

test_an_appsink_that_nobody_reads_drops_all_but_what_it_holds() {
	profile through "$(live 60 60) ! appsink name=unread sync=false wait-on-eos=false drop=true max-buffers=1"
	expect 'stage("unread"), overall | .completed == 0 and lost("overflow") == 59 and .ongoing == 1'
}

test_a_compositor_drops_the_frames_that_its_rate_has_no_room_for() {
	profile through "$(frames 120),framerate=60/1 ! compositor name=mix ! video/x-raw,framerate=15/1 ! fakesink name=out"
	expect_whole
	expect_counted out mix
	expect 'stage("mix"), overall | .counter == 120 and lost("rate") == .dropped'
}

test_a_deinterlacer_that_repeats_a_timestamp_loses_no_frame() {
	profile through "$(frames 60),interlace-mode=interleaved ! deinterlace name=yadif method=yadif fields=top !" \
		"fakesink name=out"
	expect_no_drops
	expect_counted out out yadif
}

test_a_queue_that_is_linked_during_the_first_push_times_its_frames() {
	make_movie
	profile through "filesrc location=movie.mp4 ! decodebin3 ! video/x-raw ! fakesink name=out"
	expect_no_drops
	expect 'stage("multiqueue0"), overall | stream("filesrc0:video_0") | .completed == 60 and .latency != null'
}

test_frames_inside_an_encoder_that_is_stopped_are_ongoing() {
	profile stop "$(live -1 100) ! x264enc name=enc rc-lookahead=10 ! fakesink"
	expect 'stages, overall | .dropped + .unknown == 0'
	expect 'stage("enc"), overall | .ongoing >= 10'
	expect 'stage("capsfilter0").completed == (stage("enc") | .completed + .ongoing)'
}

test_elements_of_one_name_in_several_bins_have_a_row_each() {
	profile through "$(for i in {1..4}; do echo "( name=bin$i $(live 20 25) ! $(takes detect $((3 * i))) ! fakesink )"; done)"
	expect 'range(1; 5) as $i | stage("bin\($i)/detect") | .completed == 20, (.minimum_latency | between(3 * $i; 3 * $i + 2))'
	expect 'bottleneck == null'
}

test_verdict_is_the_stage_behind_a_funnel_that_threads_take_turns_in() {
	profile through "funnel name=join ! $(takes a 4) ! $(takes slow 12) ! fakesink" \
		"$(frames 20) ! join. $(frames 20) ! join. $(frames 20) ! join."
	expect 'bottleneck == "slow" or (bottleneck == null and stage("a").utilization + stage("slow").utilization < 0.96)'
}

test_a_seek_drops_nothing() {
	make_movie
	profile seek "filesrc location=movie.mp4 ! qtdemux ! queue ! h264parse ! avdec_h264 name=dec !" \
		"queue max-size-buffers=4 ! $(takes slow 5) ! fakesink name=out"
	expect_no_drops
	expect "stage(\"out\").completed - $(jq .out counts.json) | between(-2; 2)"
	expect 'stage("out").completed >= 76, (stage("slow").minimum_latency | between(5; 7))'
}

test_a_pause_is_not_work() {
	profile pause "$(frames 12) ! fakesink name=out sync=true"
	expect_no_drops
	expect 'stage("out") | .longest_stall > 500 and .utilization < 0.25'
	expect 'bottleneck == null'
}

test_a_pad_with_no_parent_feeds_a_stream() {
	profile orphan "$(takes a 2) ! fakesink name=out"
	expect_no_drops
	expect 'stage("a"), stage("out"), overall | stream("orphan").completed == 20'
}

test_rtp_over_loopback_has_a_row_for_the_depayloader() {
	local port=$((20000 + RANDOM % 10000))
	local caps=application/x-rtp,media=video,clock-rate=90000,encoding-name=VP8,payload=96

	profile through "rtpbin name=send $(live 40 50) ! vp8enc deadline=1 ! rtpvp8pay ! send.send_rtp_sink_0" \
		"send.send_rtp_src_0 ! udpsink host=127.0.0.1 port=$port" \
		"rtpbin name=take latency=20 udpsrc address=127.0.0.1 port=$port num-buffers=20 caps=$caps !" \
		"take.recv_rtp_sink_0 take. ! rtpvp8depay name=depay ! fakesink name=out async=false"
	expect_counted out depay
	expect 'stage("depay").completed > 0, (stages | .dropped == 0)'
	# The time that udpsrc waits for a packet is no work.
	expect 'stage("udpsrc0").latency == null, bottleneck == null'
}

test_verdict_is_the_10_ms_stage_on_one_thread() {
	profile through "$(frames 50) ! $(takes fast 1) ! $(takes slow 10) ! fakesink"
	expect 'bottleneck == "slow"'
}

test_verdict_is_the_10_ms_stage_and_not_the_queue_or_the_stage_behind_it() {
	profile through "$(frames 80) ! $(takes fast 1) ! queue max-size-buffers=3 ! $(takes slow 10) ! fakesink"
	expect 'bottleneck == "slow"'
}

test_verdict_is_the_largest_of_three_stages_that_share_a_thread() {
	profile through "$(frames 60) ! $(takes a 5) ! $(takes b 7) ! $(takes c 5) ! fakesink"
	expect 'bottleneck == "b" and stage("b").utilization < 0.5'
}

test_verdict_is_the_serial_stage_behind_eight_workers() {
	local workers

	workers=$(for i in {1..8}; do echo "deal.src_$i ! queue max-size-buffers=1 ! $(takes "worker$i" 40) ! join."; done)
	profile through "$(frames 100) ! roundrobin name=deal funnel name=join ! queue max-size-buffers=2 !" \
		"$(takes serial 12) ! fakesink $workers"
	expect 'bottleneck == "serial"'
}

test_verdict_is_the_saturated_stage_behind_one_that_holds_frames() {
	profile through "$(frames 100),framerate=100/1 ! queue name=hold min-threshold-buffers=10 max-size-buffers=11 !" \
		"queue max-size-buffers=2 ! $(takes slow 10) ! fakesink"
	expect 'bottleneck == "slow" and stage("hold").p50_latency > 80'
}

test_verdict_is_null_when_the_pipeline_keeps_up_with_a_live_source() {
	profile through "$(live 30 30) ! $(takes work 5) ! fakesink name=out sync=true"
	expect_no_drops
	expect 'bottleneck == null'
	expect 'stage("out", "videotestsrc0").utilization < 0.3'
}

test_verdict_is_the_stage_behind_a_leaky_queue() {
	profile through "$(live 100 100) ! queue name=q leaky=downstream max-size-buffers=2 !" \
		"$(takes slow 25) ! fakesink name=out"
	expect_whole
	expect_counted out slow
	expect 'bottleneck == "slow" and stage("slow").dropped == 0'
	expect 'stage("q") | .counter == 100 and .dropped > 40'
}

# With every other frame skipped by the decoder, the thread has time to spare.
test_verdict_is_the_stage_that_only_keeps_up_by_skipped_frames() {
	profile through "$(frames 60),framerate=30/1 ! jpegenc ! jpegdec name=dec ! $(takes slow 45) !" \
		"fakesink sync=true qos=true max-lateness=20000000"
	expect 'bottleneck == "slow" and stage("dec").dropped > 10'
}

test_verdict_is_null_when_frames_are_discarded_on_purpose() {
	profile through "$(live 60 60) ! videorate drop-only=true ! video/x-raw,framerate=20/1 ! $(takes work 25) ! fakesink"
	expect 'bottleneck == null'
}

test_verdict_is_the_slow_element_of_a_tee_branch() {
	profile through "$(frames 60) ! tee name=t t. ! queue max-size-buffers=3 ! $(takes quick 1) ! fakesink" \
		"t. ! queue max-size-buffers=3 ! $(takes other 1) ! $(takes slow 10) ! fakesink"
	expect_no_drops
	expect 'bottleneck == "slow" and overall.completed == 60'
}

test_verdict_is_a_source_that_is_itself_slow() {
	profile through "videotestsrc name=noise pattern=snow num-buffers=8 ! video/x-raw,width=3840,height=2160 ! fakesink"
	expect 'bottleneck == "noise"'
}
