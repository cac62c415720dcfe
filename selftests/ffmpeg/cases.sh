# SPDX-License-Identifier: MIT
# shellcheck shell=bash disable=SC2016 # jq has variables too
# What the interpreter must make of real runs of the ffmpeg command. Each case runs it with
# `run NAME ARGUMENT...`, which leaves the report in report.json and the facts in the file facts.
# `frames FILE [STREAM]` gives FFmpeg's own count. replay_test.sh has both.
#
# in.mp4 has 30 frames at 30 fps, with B-frames and a key frame every 10. sound.mkv has the same and
# a tone. a.y4m and b.y4m have 30 and 12, whose frames differ in nothing but their pixels.

X264=(-c:v libx264 -preset superfast -bf 3 -g 10 -sc_threshold 0 -pix_fmt yuv420p)

clips_make() {
	local ffmpeg=(ffmpeg -nostdin -v error -y)

	"${ffmpeg[@]}" -f lavfi -i testsrc2=s=64x48:r=30:d=1 -f lavfi -i sine=d=1:r=8000 \
		-map 0 "${X264[@]}" in.mp4 -map 0 "${X264[@]}" in.h264 -map 0 -map 1 "${X264[@]}" -c:a aac sound.mkv
	"${ffmpeg[@]}" -f lavfi -i testsrc=s=32x32:r=30:d=1 -f lavfi -i testsrc2=s=32x32:r=30:d=0.4 \
		-map 0 -pix_fmt yuv420p a.y4m -map 1 -pix_fmt yuv420p b.y4m
	"${ffmpeg[@]}" -f lavfi -i testsrc=s=64x48:r=30:d=1 "${X264[@]}" other.mp4
	"${ffmpeg[@]}" -f lavfi -i testsrc2=s=64x48:r=30:d=1 "${X264[@]}" -bf 0 \
		-bsf:v 'noise=drop=lt(n\,4)' late.ts
}

expect_nothing_astray() {
	expect_json report.json '.lost_events == 0, .probe_gaps == 0,
		(stages | .dropped == 0, .ongoing + .unknown + .unmatched + .late == 0)'
}

# expect_streams MODULE NAME=FRAMES...: the stage has these rows and no other, each with a latency.
expect_streams() {
	expect_equal "$(jq -r -L "$ROOT/selftests" --arg name "$1" 'include "report";
		(if $name == "OVERALL" then overall else stage($name) end).stream_profiles[] |
		"\(.stream_name)=\(.completed)\(if .latency then "" else " untimed" end)"' report.json | sort)" \
		"$(printf '%s\n' "${@:2}" | sort)"
}

# expect_drops STAGE CAUSE COUNT: and none of another cause.
expect_drops() {
	expect_json report.json "$1 | .dropped == $3, ([.losses[] | select(.frames > 0) | [.cause, .frames]] == [[\"$2\", $3]])"
}

# expect_facts REGEX COUNT
expect_facts() {
	expect_equal "$(grep -Ec "$1" facts || true)" "$2"
}

case_a_transcode_with_threads_and_b_frames_counts_what_ffprobe_counts() {
	run transcode -threads 4 -i in.mp4 -vf scale=32:24 "${X264[@]}" -threads 3 out.mp4
	expect_nothing_astray
	expect_json report.json "[modules.module_name] == [\"read\", \"decode\", \"filter\", \"encode\", \"write\"],
		[stages.factory] == [\"mov,mp4,m4a,3gp,3g2,mj2\", \"h264\", \"scale\", \"libx264\", \"mp4\"],
		(stages, overall | stream(\"in.mp4#0\") | .completed == $(frames out.mp4), .timed == 30),
		overall.latency >= ([stages.latency] | add)"
	expect_facts '^read in.mp4#0 not-live 30000$' 1
	expect_facts '^read in.mp4#0 end' 1
}

case_packets_without_time_stamps_are_matched_in_order() {
	run raw -threads 3 -i in.h264 -f null -
	expect_nothing_astray
	expect_json report.json "stages | .completed == $(frames in.h264), .timed == .completed"
}

case_a_copied_stream_is_read_and_written_also_through_a_bitstream_filter() {
	run copy -i sound.mkv -c copy -bsf:v h264_mp4toannexb out.ts
	expect_nothing_astray
	expect_json report.json '[modules.module_name] == ["read", "write"]'
	for module in read write; do
		expect_streams $module "sound.mkv#0=30" "sound.mkv#1=$(frames out.ts a:0)"
	done
	expect_streams OVERALL "sound.mkv#0=30"
}

case_each_input_and_each_output_has_its_own_rows() {
	run outputs -i in.mp4 -i sound.mkv -map 0 -c:v mpeg4 a.mp4 -map 0 -s 32x24 -c:v mpeg4 b.mp4 \
		-map 1 -c:v mpeg4 -c:a mp2 -ar 32000 c.mkv
	expect_json report.json "(stages | .dropped + .unknown + .unmatched == 0),
		(stage(\"encode 2\") | stream(\"in.mp4#0\").completed == $(frames b.mp4)),
		(stage(\"audio decode\") | stream(\"sound.mkv#1\").completed == $(frames sound.mkv a:0)),
		stage(\"audio encode\").completed == $(frames c.mkv a:0)"
	expect_streams read "in.mp4#0=30"
	expect_streams "read 2" "sound.mkv#0=30" "sound.mkv#1=$(frames sound.mkv a:0)"
	expect_streams write "in.mp4#0=$(frames a.mp4)"
	expect_streams "write 2" "in.mp4#0=$(frames b.mp4)"
	expect_streams "write 3" "sound.mkv#0=$(frames c.mkv)" "sound.mkv#1=$(frames c.mkv a:0)"
	expect_streams OVERALL "in.mp4#0=30" "sound.mkv#0=$(frames c.mkv)"
}

case_frames_that_a_filter_skips_are_dropped_there_up_to_the_last() {
	run slower -i in.mp4 -vf fps=10 -c:v mpeg4 out.mp4
	expect_drops 'stage("filter")' rate $((30 - $(frames out.mp4)))
	expect_drops overall rate $((30 - $(frames out.mp4)))
	expect_json report.json '(stage("decode"), stage("encode")).dropped == 0'
}

case_copies_are_repeated_where_they_are_made() {
	run copies -i in.mp4 -vf fps=60 -r 90 "${CONSTANT_RATE[@]}" -c:v mpeg4 out.mp4
	expect_nothing_astray
	expect_json report.json "(stage(\"filter\") | .completed == 60, .repeated == 30),
		(stage(\"encode\") | .completed == $(frames out.mp4), .repeated == .completed - 60)"
}

case_frames_that_the_command_discards_for_its_rate_are_dropped_at_the_encoder_up_to_the_last() {
	run rates -i in.mp4 -r 4 -c:v mpeg4 a.mp4 -vf fps=15 -c:v mpeg4 b.mp4 -r 60 -c:v mpeg4 c.mp4
	expect_json report.json "[modules | select(.module_name | startswith(\"encode\")).process_profiles[0]] |
		sort_by(.completed) | map(.completed) == [$(frames a.mp4), $(frames b.mp4), $(frames c.mp4)],
		map(.dropped) == [30 - $(frames a.mp4), 0, 0]"
	run rate -i in.mp4 -vf fps=15 -r 3 -c:v mpeg4 a.mp4
	expect_drops 'stage("encode")' rate $((15 - $(frames a.mp4)))
	expect_drops overall rate $((30 - $(frames a.mp4)))
}

case_frames_that_the_command_discards_before_the_first_are_dropped_at_the_encoder() {
	run early -i in.mp4 -vf setpts=PTS-0.5/TB "${CONSTANT_RATE[@]}" -r 30 -c:v mpeg4 out.mp4
	(($(frames out.mp4) < 20)) || fail "none was discarded"
	expect_drops 'stage("encode")' rate $((30 - $(frames out.mp4)))
	expect_json report.json 'overall.counter == 30'
}

case_frames_before_an_output_seek_are_discarded_by_the_program() {
	run seek -threads 1 -i in.mp4 -ss 0.8 -c:v mpeg4 out.mp4
	expect_drops 'stage("filter")' program $((30 - $(frames out.mp4)))
	expect_drops overall program $((30 - $(frames out.mp4)))
	# From FFmpeg 7 on, each stage has a thread.
	((VERSION >= 7)) || expect_json report.json '[stages.utilization] | add | between(0.01; 1)'
}

case_frames_before_an_input_seek_are_decoded_only_to_reach_it() {
	run input-seek -ss 0.5 -i in.mp4 -c:v mpeg4 out.mp4
	expect_facts '^read in.mp4#0 seek ' 1
	expect_json report.json "stage(\"decode\").completed == 20, stage(\"encode\").completed == $(frames out.mp4)"
	expect_facts '^decode in.mp4#0 seek-frame' 5
}

case_a_graph_that_gives_nothing_drops_all() {
	run nothing -i b.y4m -vf select=0 -f null -
	expect_json report.json 'stage("filter") | .completed == 0, .dropped == 12'
}

case_frames_that_the_decoder_skips_are_dropped_there() {
	run skip -skip_frame nokey -i in.mp4 "${PASSTHROUGH[@]}" -c:v mpeg4 out.mp4
	expect_drops 'stage("decode")' rate $((30 - $(frames out.mp4)))
	expect_drops overall rate $((30 - $(frames out.mp4)))
}

case_packets_before_the_first_key_frame_are_dropped_for_want_of_it() {
	run late -i late.ts "${PASSTHROUGH[@]}" -f framecrc out.crc
	expect_json report.json "stage(\"decode\").completed == $(frames out.crc), stage(\"read\").completed == 26"
	expect_drops 'stage("decode")' keyframe 6
}

case_inputs_of_one_graph_with_the_same_time_stamps_keep_their_streams() {
	run pair -i a.y4m -i b.y4m -filter_complex '[0]scale=8:8[a];[1]scale=16:16[b]' \
		-map '[a]' -f null - -map '[b]' -f null -
	expect_nothing_astray
	for module in filter encode OVERALL; do
		expect_streams $module a.y4m#0=30 b.y4m#0=12
	done
}

case_an_overlay_has_the_name_of_its_main_input_and_is_linked_to_the_other() {
	run overlay -i in.mp4 -i b.y4m -filter_complex overlay -f null -
	expect_nothing_astray
	expect_streams encode in.mp4#0=30
	expect_facts '^filter in.mp4#0 link' 12
}

case_concat_counts_each_frame_under_its_own_input() {
	run concat -i a.y4m -i b.y4m -filter_complex concat,scale=8:8 -f null -
	expect_nothing_astray
	for module in filter encode write OVERALL; do
		expect_streams $module a.y4m#0=30 b.y4m#0=12
	done
}

case_frames_that_cannot_be_told_apart_go_under_no_input() {
	run alike -i a.y4m -i b.y4m -filter_complex \
		'[0]trim=0:0.2[a];[1]trim=0.2:0.4,setpts=PTS-STARTPTS[b];[a][b]concat,scale=8:8' -f framecrc out.crc
	expect_json report.json "stage(\"filter\") | .completed == $(frames out.crc),
		(.stream_profiles[] | if .stream_name == \"video0\" then .latency == null, .dropped == null else .completed <= 6 end)"
}

case_a_graph_that_reorders_frames_drops_only_those_that_never_come_out() {
	run shuffle -i b.y4m -vf 'split[a][b];[a]trim=0.2[c];[b]trim=0:0.2[d];[c][d]concat,shuffleframes=2 1 0' \
		"${PASSTHROUGH[@]}" -f null -
	expect_nothing_astray
	expect_streams filter b.y4m#0=12
	run reverse -i in.mp4 -vf reverse,framestep=3 -f null -
	expect_json report.json 'stage("filter") | .completed == 10, .dropped == 20'
}

case_a_composite_is_a_stream_of_its_own_and_is_linked_to_each_of_its_frames() {
	run stack -i in.mp4 -i other.mp4 -filter_complex '[0]setpts=PTS-STARTPTS[a];[a][1]hstack' -f null -
	expect_nothing_astray
	for module in filter encode write OVERALL; do
		expect_streams $module hstack0=30
	done
	expect_facts '^filter hstack0 link' 60
}

case_frames_that_are_in_no_picture_of_a_composite_are_dropped() {
	run thin-before -i in.mp4 -i other.mp4 -filter_complex '[0]fps=10[a];[1]fps=10[b];[a][b]hstack' -f framecrc out.crc
	expect_drops 'stage("filter")' rate $((60 - 2 * $(frames out.crc)))
	run thin-after -i in.mp4 -i other.mp4 -filter_complex 'hstack,framestep=5' -f framecrc out.crc
	expect_drops 'stage("filter")' rate $((60 - 2 * $(frames out.crc)))
	run mosaic -i in.mp4 -filter_complex 'color=s=128x48:r=20:d=1[b];[b][0]overlay' -f null -
	expect_drops 'stage("filter")' rate 10
	expect_facts '^filter overlay0 link' 20
}

case_drops_that_cannot_be_counted_are_null() {
	run hidden -i in.mp4 -i other.mp4 -filter_complex '[0]framestep=3[a];[a][1]hstack' -f null -
	expect_json report.json '(stage("filter"), overall) | .completed == 30, .dropped == null'
	run retimed -i in.mp4 -vf tmix,setpts=PTS/2 "${PASSTHROUGH[@]}" -f null -
	expect_json report.json 'stage("filter") | .completed > 20, .latency == null, .dropped == null'
}

case_a_picture_made_of_several_frames_is_timed_by_its_time() {
	run tmix -i in.mp4 -vf tmix "${PASSTHROUGH[@]}" -f framecrc out.crc
	expect_json report.json 'stage("filter").counter == 30'
	expect_streams filter "in.mp4#0=$(frames out.crc)"
}

case_frames_that_are_inside_when_the_program_stops_are_not_dropped() {
	run limit -threads 4 -i in.mp4 -frames:v 5 -c:v mpeg4 out.mp4
	expect_json report.json 'stage("write").completed == 5, (stage("decode", "filter") | .dropped == 0)'
	SIGNAL=INT run interrupted -re -stream_loop -1 -i in.mp4 "${X264[@]}" out.mp4
	expect_json report.json "(stages, overall | .dropped == 0, .unknown == 0), stage(\"write\").completed == $(frames out.mp4)"
	SIGNAL=KILL run killed -re -stream_loop -1 -i in.mp4 "${X264[@]}" -f null -
	expect_json report.json '(stages, overall | .dropped == 0, .unknown == 0), stage("encode").ongoing > 0'
}

# The first of them waits for the whole second, and the last not at all.
case_packets_wait_in_read_while_a_live_input_is_probed() {
	LIVE_INPUT=1.5 run probing -analyzeduration 1000000 -f mpegts -i pipe:0 -c copy -f null -
	expect_json report.json '(stage("read"), overall) | .completed == 45, (.maximum_latency | between(850; 1200)),
		(.latency | between(280; 450))'
	expect_match facts '^read pipe:0#0 live 30000$'
	expect_match facts '^read pipe:0#0 probing (9|10|11)[0-9]{8}$'
}

# A key frame comes every 0.5 s, so the first frame of a segment waits as long.
case_packets_wait_in_write_until_their_segment_is_published() {
	LIVE_INPUT=1.5 run segments -analyzeduration 1 -probesize 32 -f mpegts -i pipe:0 -c copy -hls_time 0.1 out.m3u8
	expect_json report.json 'stage("write") | .completed == 45, (.maximum_latency | between(450; 600)),
		(.latency | between(180; 300)), .utilization < 0.2'
	expect_facts '^write pipe:0#0 segment' "$(frames out.m3u8)"
}

# The tone ends after 0.2 s, and the pictures after it wait for more until the end.
case_packets_wait_in_write_for_the_other_streams() {
	LIVE_INPUT=1.5 run interleaved -analyzeduration 1 -probesize 32 -f mpegts -i pipe:0 -f lavfi -i sine=d=0.2:r=8000 \
		-c:v copy -c:a aac out.mkv
	expect_json report.json 'stage("write") | stream("pipe:0#0") | .completed == 45, (.maximum_latency | between(1000; 1500))'
}

# expect_links COUNT: so many frames are linked, each to the one that has its place among those sent.
expect_links() {
	expect_equal "$(awk '$3 == "send" && $1 == "write" { place[$4] = sent++ }
		$3 == "link" && $1 == "read" && place[$4] == taken++ { right++ } END { print right }' facts)" "$1"
}

case_a_frame_is_followed_through_a_pipe_whatever_the_container() {
	SCRIPT='"$@" -i in.mp4 -c copy -f mpegts - | "$@" -i - -f null -' run pipe
	expect_links 30
	expect_json report.json '[.pipeline_profiles[].pipeline_name] == ["ffmpeg", "ffmpeg#2"], stages.completed == 30,
		any(.paths[]; .from.pipeline_name == "ffmpeg" and .to.pipeline_name == "ffmpeg#2" and .timed == 30)'
	# These frames are all alike.
	SCRIPT='"$@" -f lavfi -i color=s=16x16:r=30:d=0.4 -c:v rawvideo -f nut - | "$@" -i - -f null -' run alike-pipe
	expect_links 12
}

case_a_frame_is_followed_over_rtp() {
	SCRIPT='url=rtp://127.0.0.1:$((20000 + $$ % 5000 * 2))
		LD_PRELOAD= "$@" -i in.mp4 -c copy -t 0 -sdp_file in.sdp -f rtp $url
		"$@" -protocol_whitelist file,udp,rtp -i in.sdp -f null - &
		sleep 2
		"$@" -re -i in.mp4 -c copy -rtpflags send_bye -pkt_size 300 -f rtp $url >/dev/null
		wait' run rtp
	expect_match facts '^read in.sdp#0 live'
	expect_json report.json '.pipeline_profiles | length == 2'
	# A frame is 512 ticks in the file and 3,000 in RTP, which starts elsewhere and gives the first none.
	awk '$3 == "send" { number[$4] = $5 / 512 }
		$3 == "link" && $5 > 0 { print $5 / 3000 - number[$4] }' facts >links
	expect_equal "$(sort -u links | wc -l)" 1
	(($(wc -l <links) >= 27)) || fail "only $(wc -l <links) links"
}

case_a_call_that_never_returns_is_an_open_frame() {
	SIGNAL=KILL run hung-filter -i b.y4m -vf 'setpts=PTS*1000,realtime=limit=100' "${PASSTHROUGH[@]}" -f null -
	expect_json report.json 'stage("filter") | .completed <= 1, .ongoing >= 1, .dropped == 0'
	mkfifo silent
	SIGNAL=KILL run hung-input -i silent -f null -
	expect_json report.json '[modules.module_name] == ["read"], (stage("read") | stream("silent#0") | .completed == 0, .ongoing == 1)'
	SIGNAL=KILL run hung-output -i b.y4m -hls_segment_type fmp4 -hls_fmp4_init_filename silent out.m3u8
	expect_json report.json 'stage("write") | .completed == 0, .ongoing >= 1'
}

case_frames_whose_records_were_lost_are_unknown_and_not_dropped() {
	run transcode -threads 4 -i in.mp4 -vf scale=32:24 "${X264[@]}" -threads 3 out.mp4
	for range in '30 40' '50 55' '60 80'; do
		# shellcheck disable=SC2086
		rerun $range
		expect_json report.json '(stages | .dropped + .unmatched + .ongoing == 0, .completed <= 30), ([stages.unknown] | add) > 0'
	done
}

case_joining_a_running_transcode_makes_no_drops_and_no_streams_of_unknown_origin() {
	SIGNAL=INT run interrupted -re -stream_loop -1 -i in.mp4 "${X264[@]}" out.mp4
	for share in 20 31 42; do
		rerun 0 $share
		expect_json report.json 'stages | .completed > 0, .dropped + .unknown + .unmatched == 0,
			[.stream_profiles[].stream_name] == ["in.mp4#0"]'
	done
}
