#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016 # jq and inner shells have variables too
# FFmpeg with no option. The expected counts are ffprobe's. FFMPEG names another version to trace.
. "$(dirname "$0")/probes.sh"

FFMPEG=("${FFMPEG:-ffmpeg}" -nostdin -v error -y)
X264=(-c:v libx264 -preset superfast -bf 3 -g 30 -pix_fmt yuv420p)
CLIPS=$(mktemp -d)
trap 'rm -rf "$CLIPS"' EXIT
ffmpeg -nostdin -v error -f lavfi -i testsrc2=s=160x120:r=30:d=3 -f lavfi -i sine=d=3 \
	-map 0 "${X264[@]}" "$CLIPS/in.mp4" -map 0 -t 2 "${X264[@]}" "$CLIPS/in.h264" \
	-map 0 -map 1 "${X264[@]}" -c:a aac "$CLIPS/sound.mkv"
IN=$CLIPS/in.mp4

# frames FILE [STREAM]
frames() {
	ffprobe -v error -count_frames -select_streams "${2:-v:0}" -show_entries stream=nb_read_frames \
		-of default=nw=1:nk=1 "$1" | head -n 1
}

expect_nothing_astray() {
	expect_json report.json '.lost_events == 0, .probe_gaps == 0,
		(stages | .dropped + .ongoing + .unknown + .unmatched + .late == 0)'
}

test_the_offsets_are_those_of_the_headers() {
	"$BIN/player"
}

test_a_transcode_with_threads_and_b_frames_counts_what_ffprobe_counts() {
	trace 0 -- "${FFMPEG[@]}" -threads 4 -i "$IN" -vf scale=80:60 "${X264[@]}" -threads 3 out.mp4
	expect_nothing_astray
	expect_json report.json "[modules.module_name] == [\"decode\", \"filter\", \"encode\"],
		(stage(\"decode\") | stream(\"$IN#0\").completed == $(frames "$IN")),
		(stage(\"filter\"), stage(\"encode\"), overall | stream(\"$IN#0\").completed == $(frames out.mp4)),
		(stages | .minimum_latency > 0), overall.latency >= ([stages.latency] | add)"
	"${FFMPEG[@]}" -threads 4 -i "$IN" -vf scale=80:60 "${X264[@]}" -threads 3 plain.mp4
	cmp out.mp4 plain.mp4
}

test_a_frame_that_a_filter_holds_for_a_known_time_shows_it() {
	trace 0 -- "${FFMPEG[@]}" -i "$IN" -frames:v 20 -vf realtime -f null -
	expect_json report.json 'stage("filter") | (.p50_latency | between(10; 500)), .utilization > 0.5'
}

test_packets_without_time_stamps_are_matched_in_order() {
	trace 0 -- "${FFMPEG[@]}" -threads 3 -i "$CLIPS/in.h264" -f null -
	expect_nothing_astray
	expect_json report.json "stages | .completed == $(frames "$CLIPS/in.h264"), .latency > 0"
}

test_frames_that_a_filter_discards_are_dropped_there_and_copies_are_frames() {
	trace 0 -- "${FFMPEG[@]}" -i "$IN" -vf fps=10 -c:v mpeg4 out.mp4
	expect_json report.json "(stage(\"filter\") | .completed == $(frames out.mp4), .counter == 90),
		((stage(\"decode\"), stage(\"encode\")) | .dropped == 0)"
	trace 0 -- "${FFMPEG[@]}" -i "$IN" -vf fps=60 -c:v mpeg4 out.mp4
	expect_nothing_astray
	expect_json report.json "(stage(\"filter\"), stage(\"encode\")).completed == $(frames out.mp4)"
}

test_frames_that_the_decoder_skips_are_dropped_there() {
	trace 0 -- "${FFMPEG[@]}" -skip_frame nokey -i "$IN" -vsync 0 -c:v mpeg4 out.mp4
	expect_json report.json "stage(\"decode\") | .completed == $(frames out.mp4), .counter == 90"
}

test_each_input_and_each_output_has_its_own_rows() {
	trace 0 -- "${FFMPEG[@]}" -i "$IN" -i "$CLIPS/sound.mkv" \
		-map 0 -c:v mpeg4 a.mp4 -map 0 -s 80x60 -c:v mpeg4 b.mp4 -map 1 -c:v mpeg4 -c:a mp2 c.mkv
	expect_json report.json "(stages | .dropped + .unknown + .unmatched == 0),
		((stage(\"decode\"), stage(\"encode\")) | [.stream_profiles[].completed] == [90, $(frames c.mkv)]),
		(stage(\"encode 2\") | stream(\"$IN#0\").completed == $(frames b.mp4)),
		(stage(\"audio decode\") | stream(\"$CLIPS/sound.mkv#1\").completed == $(frames "$CLIPS/sound.mkv" a:0)),
		stage(\"audio encode\").completed == $(frames c.mkv a:0)"
}

test_a_filter_that_joins_two_inputs_drops_nothing() {
	trace 0 -- "${FFMPEG[@]}" -i "$IN" -f lavfi -i color=s=16x16:r=30:d=3 -filter_complex overlay -c:v mpeg4 out.mp4
	expect_nothing_astray
	expect_json report.json "(stage(\"filter\"), stage(\"encode\")).completed == $(frames out.mp4)"
}

test_inputs_of_one_graph_with_the_same_time_stamps_keep_their_streams() {
	ffmpeg -nostdin -v error -f lavfi -i testsrc=s=64x48:r=30:d=2 "${X264[@]}" other.mp4
	trace 0 -- "${FFMPEG[@]}" -i "$IN" -i other.mp4 -filter_complex '[0]scale=32:32[a];[1]scale=16:16[b]' \
		-map '[a]' -f null - -map '[b]' -f null -
	expect_nothing_astray
	expect_json report.json "(stage(\"filter\"), stage(\"encode\"), overall) |
		stream(\"$IN#0\").completed == 90, stream(\"other.mp4#0\").completed == 60"
}

test_a_packet_that_is_refused_with_eagain_and_sent_again_is_one_frame() {
	local refusals

	trace 0 -- "$BIN/player" "$IN"
	read -r _ refusals <out
	((refusals > 10)) || fail "only $refusals refusals"
	expect_nothing_astray
	expect_json report.json "[stages.completed] == [$(frames "$IN")], .events == 180"
}

test_children_of_a_script_are_counted_whole_or_have_a_gap() {
	trace 0 -- bash -c '"$@" & "$@"; wait' - "${FFMPEG[@]}" -readrate 8 -i "$IN" -f null -
	expect_json report.json 'stage("decode") as $stage | $stage.dropped == 0, $stage.completed > 90,
		$stage.completed == 180 or .probe_gaps > 0'
}

test_joining_a_running_transcode_makes_no_drops() {
	needs_uprobes
	"${FFMPEG[@]}" -re -stream_loop -1 -i "$IN" "${X264[@]}" -progress progress -f null - &
	wait_until test -s progress
	trace 0 -p $! --duration 1s
	expect_json report.json 'stages | .completed > 0, .dropped + .unknown + .unmatched == 0'
}

test_joining_a_transcode_with_queued_packets_names_each_stream_after_its_input() {
	needs_uprobes
	"${FFMPEG[@]}" -re -stream_loop -1 -i "$IN" -re -stream_loop -1 -i "$CLIPS/sound.mkv" \
		-map 0:v -map 1:v -c:v mpeg4 -progress progress -f null - &
	wait_until test -s progress
	trace 0 -p $! --duration 2s
	expect_json report.json "stages | .dropped + .unknown + .unmatched == 0,
		([.stream_profiles[].stream_name] | sort) == [\"$IN#0\", \"$CLIPS/sound.mkv#0\"]"
}

test_gstreamer_with_libav_gets_no_ffmpeg_probes() {
	[[ -f $BUILD/lib/stagetrace/libgststagetrace.so && -z ${SANITIZED:-} ]] || skip "needs the plain plugin"
	trace 0 -- gst-launch-1.0 -q filesrc location="$IN" ! qtdemux ! avdec_h264 name=decoder ! fakesink
	expect_json report.json 'stage("decoder").completed == 90, (.pipeline_profiles | length == 1), .probe_gaps == 0'
	expect_no_match err 'FFmpeg|probes'
}

test_without_root_one_line_says_why_ffmpeg_is_not_traced() {
	expect_status 0 as_nobody record -o trace.stg -- ffmpeg -nostdin -v error -f lavfi -i color=d=0.1 -f null -
	expect_equal "$(cat err)" 'stagetrace: nothing was recorded: cannot trace FFmpeg: eBPF needs root; use sudo'
}

test_an_unknown_version_is_refused_and_the_program_runs() {
	echo 'int avcodec_send_packet(void) { return 7; }' | cc -shared -fPIC -xc - -Wl,-soname,libavcodec.so.99 -o libavcodec.so.99
	echo 'int avcodec_send_packet(void); int main(void) { return avcodec_send_packet(); }' |
		cc -xc - -xnone libavcodec.so.99 -Wl,-rpath,"$PWD" -o future
	trace 7 -- ./future
	expect_match err 'libavcodec is version 99, and only 58 to'
}

tap_main "$@"
