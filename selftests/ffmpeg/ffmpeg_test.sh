#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016 # jq and inner shells have variables too
# FFmpeg's calls, as the preloaded hooks and the uprobes see them in real programs. What is made of
# the calls is in replay_test.sh. The expected counts are ffprobe's. FFMPEG names another version.
. "$(dirname "$0")/../probes/probes.sh"
. "$HERE/cases.sh"

FFMPEG=("${FFMPEG:-ffmpeg}" -nostdin -v error -y)
CLIPS=$(mktemp -d)
trap 'rm -rf "$CLIPS"' EXIT
(cd "$CLIPS" && clips_make)
chmod -R a+rX "$CLIPS"
IN=$CLIPS/in.mp4

# launch STATUS ARGUMENT...: like trace, but it needs no root.
launch() {
	expect_status "$1" stagetrace record --force -o trace.stg "${@:2}"
	stagetrace report --format json trace.stg >report.json
}

counts() {
	jq -c -L "$ROOT/selftests" 'include "report"; [modules | .module_name as $name | .process_profiles[] |
		.factory as $factory | .stream_profiles[] | [$name, $factory, .stream_name, .completed, .dropped, .timed]] | sort' report.json
}

test_the_offsets_are_those_of_the_headers_on_64_and_32_bits() {
	local library

	"$BIN/layout"
	mkdir include
	for library in avcodec avfilter avformat avutil; do
		ln -s "$(pkg-config --variable=includedir lib$library)/lib$library" include/
	done
	arm-linux-gnueabihf-gcc -w -static -Iinclude -I"$ROOT/include" "$HERE/layout.c" -o arm
	qemu-arm ./arm
	i686-linux-gnu-gcc -w -static -Iinclude -I"$ROOT/include" "$HERE/layout.c" -o i386
	qemu-i386 ./i386
}

test_a_launched_transcode_needs_no_root_and_writes_the_same_file() {
	local user=()

	chmod 777 . ..
	mkdir -p bin lib/stagetrace
	cp "$BUILD/bin/stagetrace" bin
	cp "$BUILD/lib/stagetrace/libstagetrace-preload.so.0" lib/stagetrace
	((EUID)) || user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	"${user[@]}" bin/stagetrace record -o trace.stg -- "${FFMPEG[@]}" -i "$IN" -vf scale=32:24 "${X264[@]}" out.mp4
	stagetrace report --format json trace.stg >report.json
	expect_nothing_astray
	expect_json report.json '[stages.completed] == [30, 30, 30, 30, 30], overall.completed == 30'
	"${FFMPEG[@]}" -i "$IN" -vf scale=32:24 "${X264[@]}" plain.mp4
	cmp out.mp4 plain.mp4
}

# An output's streams are followed up to the 256th.
test_the_packets_of_streams_beyond_the_limit_are_counted_as_lost() {
	# shellcheck disable=SC2046 # a list of words
	launch 0 -- "${FFMPEG[@]}" -i "$CLIPS/b.y4m" $(printf -- '-map 0 %.0s' {1..257}) -c copy -f null -
	expect_json report.json '.lost_events == 12'
}

# That is over 100,000 calls, which would be five times --probe-rate if they took a second.
test_a_fast_file_job_is_traced_whole() {
	launch 0 -- "${FFMPEG[@]}" -f lavfi -i color=s=16x16:r=1000:d=10 -f null -
	expect_nothing_astray
	expect_json report.json 'stages.completed == 10000'
}

test_the_uprobes_see_what_the_hooks_see_and_no_frame_counts_twice() {
	local job=("${FFMPEG[@]}" -ss 0.1 -i "$CLIPS/sound.mkv" -vf fps=15 "${X264[@]}" -hls_time 0.2 out.m3u8) hooked

	trace 0 -- "${job[@]}"
	hooked=$(counts)
	expect_json report.json 'stage("decode").completed == 30'
	trace 0 --no-preload -- "${job[@]}"
	expect_equal "$(counts)" "$hooked"
}

test_each_of_several_private_copies_gets_its_own_calls_also_after_a_tail_call() {
	local number

	for number in 1 2 3; do
		# The last is of a version that is not known.
		cc -shared -fPIC -DNUMBER=$number -DMAJOR=$((number < 3 ? 59 + number : 99)) "$HERE/copy.c" \
			-Wl,-Bsymbolic,-soname,libavcodec-$number.so -o libavcodec-$number.so
		cc -O2 -shared -fPIC -DUSER "$HERE/copy.c" libavcodec-$number.so -Wl,-rpath,"$PWD" -o user$number.so
	done
	cc "$HERE/copy.c" -ldl -o host
	expect_status 0 stagetrace record -o trace.stg -- ./host ./user{1,2,3,1}.so
	expect_equal "$(cat out)" '1:1:1:1 2:2:2:2 3:3:3:3 1:1:1:1 '
	expect_match err 'has libavcodec 99, which this version does not know'
	expect_equal "$(UNLOAD=1 stagetrace run -- ./host ./user{1,2,3,2,3,1}.so)" "$(./host ./user{1,2,3,2,3,1}.so)"
}

test_calls_through_dlsym_which_no_hook_sees_are_probed() {
	cat >late.c <<-'END'
		#include <dlfcn.h>
		#include <unistd.h>
		#define CALL(name) ((long (*)())dlsym(library, #name))
		int main(int argc, char **argv)
		{
			void *library = dlopen("libavformat.so", RTLD_NOW), *input = 0;
			long packet = CALL(av_packet_alloc)();

			sleep(2);
			CALL(avformat_open_input)(&input, argv[1], 0L, 0L);
			while (!(int)CALL(av_read_frame)(input, packet))
				CALL(av_packet_unref)(packet);
		}
	END
	cc -std=gnu11 late.c -ldl -o late
	trace 0 -- ./late "$IN"
	expect_streams read "$IN#0=30"
}

test_the_time_between_a_programs_calls_is_its_own_but_for_the_stages_that_it_marks() {
	launch 0 -- "$BIN/player" "$CLIPS/b.y4m" work 20
	expect_json report.json 'stage("program") as $program | stage("marked") as $marked | $program.completed == 12,
		$program.minimum_latency >= 20, $marked.minimum_latency >= 20, $program.minimum_latency < 40,
		(1000 / $program.capacity_fps - $program.latency | between(-1; 1))'
}

# A round in which the program loses its CPU between the two files looks like work on each.
test_the_work_on_two_files_that_are_read_together_is_not_put_down_to_the_second() {
	launch 0 -- "$BIN/player" "$CLIPS/b.y4m" pair "$CLIPS/a.y4m"
	expect_json report.json 'stage("program") | .completed == 24, .timed <= 12, .utilization > 0.2'
}

# Key frames come every 10, so the seeks to 5, 10 and 15 decode 6, 1 and 6.
test_the_frames_that_a_seek_flushes_are_not_counted() {
	launch 0 -- "$BIN/player" "$IN" seeks
	expect_json report.json 'stage("decode") | .completed == 13, .dropped + .unknown == 0'
}

test_a_packet_that_is_refused_with_eagain_and_sent_again_is_one_frame() {
	local refusals

	launch 0 -- "$BIN/player" "$IN"
	read -r _ refusals <out
	((refusals > 10)) || fail "only $refusals refusals"
	expect_nothing_astray
	expect_json report.json 'stages.completed == 30'
}

test_a_frame_that_a_filter_holds_for_a_known_time_shows_it() {
	launch 0 -- "${FFMPEG[@]}" -i "$IN" -frames:v 20 -vf realtime -f null -
	expect_json report.json 'stage("filter") | (.p50_latency | between(10; 500)), .utilization > 0.5'
}

test_children_of_a_script_are_counted_whole() {
	launch 0 -- bash -c '"$@" & "$@"; wait; exec "$@"' - "${FFMPEG[@]}" -i "$IN" -f null -
	expect_nothing_astray
	expect_json report.json '[modules | select(.module_name == "decode").process_profiles[].completed] | add == 90'
}

# Each job stands at its output until all three have begun.
test_jobs_that_run_at_once_are_one_pipeline_unless_they_read_the_same_input() {
	mkfifo 1 2 3
	launch 0 -- bash -c 'for job in 1:in.mp4 2:other.mp4 3:in.mp4; do
			"${@:2}" -i "$1/${job#*:}" -c copy -v info -f nut "${job%:*}" 2>"${job%:*}.log" &
			until grep -qs Duration "${job%:*}.log"; do sleep 0.02; done
		done; cat 1 2 3 >/dev/null; wait' - "$CLIPS" "${FFMPEG[@]}"
	expect_json report.json '[.pipeline_profiles[] | [.pipeline_name, .module_profiles[0].process_profiles[0].completed]]
		== [["ffmpeg", 60], ["ffmpeg#2", 30]]'
}

# Each frame is sent long after the one before, so the caller never waits for the encoder's threads.
test_a_codec_is_busy_while_its_own_threads_work() {
	local cpu

	launch 0 -- bash -c 'TIMEFORMAT=%U; time "$@"' - "${FFMPEG[@]}" -re -f lavfi -i testsrc2=s=480x360:r=20:d=1.5 \
		-c:v libx264 -preset slower -x264-params rc-lookahead=0:sync-lookahead=0:bframes=0 -threads 2 -f null -
	cpu=$(grep -Ex '[0-9.]+' err)
	# The encoder has most of the job's CPU time, on its two threads.
	expect_json report.json "stage(\"encode\") | .completed == 30, 30 / .capacity_fps > $cpu / 2 * 0.5"
}

test_uprobes_give_no_capacity_for_a_codec_whose_threads_they_do_not_see() {
	trace 0 --no-preload -- "${FFMPEG[@]}" -re -f lavfi -i testsrc2=s=64x48:r=20:d=0.6 \
		-c:v libx264 -preset ultrafast -threads 2 -f null -
	expect_json report.json '(stage("encode") | .completed == 12, .capacity_fps == null, .utilization == null),
		stage("decode").capacity_fps > 0, all(.findings[].text; contains("times as many") | not)'
}

test_a_second_copy_that_gets_no_uprobes_leaves_a_note_and_a_gap() {
	cc -shared -fPIC -DNUMBER=1 -DMAJOR=60 "$HERE/copy.c" -Wl,-soname,libavcodec.so.60 -o libavcodec-1.so
	cp libavcodec-{1,2}.so
	trace 0 --no-preload -- env LD_PRELOAD="$PWD/libavcodec-1.so $PWD/libavcodec-2.so" sleep 1
	expect_match err 'several copies of FFmpeg'
	expect_json report.json '.probe_gaps > 0'
}

test_children_without_the_hooks_are_counted_whole_or_have_a_gap() {
	trace 0 --no-preload -- bash -c '"$@" & "$@"; wait' - "${FFMPEG[@]}" -stream_loop 3 -i "$IN" -vf realtime -f null -
	expect_json report.json '[modules | select(.module_name == "decode").process_profiles[]] as $rows
		| ($rows | map(.completed) | add) as $frames | $rows[].dropped == 0, $frames > 0, $frames == 240 or .probe_gaps > 0'
}

test_a_child_that_has_begun_to_copy_packets_before_its_probes_come_has_a_gap() {
	trace 0 --no-preload -- bash -c 'kill -STOP $PPID; "$@" &
		until [[ -s progress ]]; do sleep 0.05; done; kill -CONT $PPID; wait' - \
		"${FFMPEG[@]}" -re -stream_loop 1 -i "$IN" -c copy -stats_period 0.1 -progress progress -f null -
	expect_json report.json '.probe_gaps > 0'
}

test_a_static_build_is_traced_unless_it_is_stripped() {
	local others

	needs_uprobes
	# chromaprint would bring the shared libavcodec back.
	mapfile -t others < <(ldd "$BIN/player" | awk '$3 ~ /^\// && $1 !~ /^lib(av|sw|chromaprint|[a-z]*san\.)/ { print $3 }')
	cc -I"$ROOT/include" -w -no-pie "$HERE/player.c" -o ffstatic -Wl,--unresolved-symbols=ignore-all \
		-Wl,-Bstatic -lavformat -lavcodec -lswresample -lavutil -Wl,-Bdynamic "${others[@]}"
	trace 0 -- ./ffstatic "$IN"
	expect_nothing_astray
	expect_streams decode "$IN#0=30"
	strip ffstatic
	trace 0 -- ./ffstatic "$IN"
	expect_match err 'static build without symbols'
}

expect_joined() {
	expect_json report.json "(stages | .completed > 0, .dropped + .unknown + .unmatched == 0),
		(stage(\"decode\", \"filter\", \"encode\", \"write\") |
			[.stream_profiles[].stream_name] | sort == [\"$IN#0\", \"$CLIPS/sound.mkv#0\"]), (stage(\"write\") | .timed >= .completed - 6)"
}

JOINED=("${FFMPEG[@]}" -re -stream_loop -1 -i "$IN" -re -stream_loop -1 -i "$CLIPS/sound.mkv"
	-map 0:v -map 1:v -c:v mpeg4 -progress progress -f null -)

test_joining_a_transcode_with_queued_packets_names_each_stream_after_its_input() {
	needs_uprobes
	"${JOINED[@]}" &
	wait_until test -s progress
	trace 0 -p $! --duration 2s
	expect_joined
}

test_uprobes_that_are_paused_for_their_rate_make_no_drops_and_leave_no_frames_behind() {
	trace 0 --no-preload --probe-rate 300 -- "${FFMPEG[@]}" -re -stream_loop 3 -i "$IN" -c:v mpeg4 -f null -
	expect_json report.json '.probe_gaps > 0, [modules.module_name] == ["read", "decode", "filter", "encode", "write"],
		(stages | .completed > 0, .dropped + .unmatched + .ongoing == 0)'
}

test_a_transcode_that_was_started_with_the_hooks_can_be_joined_twice() {
	stagetrace run -- "${JOINED[@]}" &
	wait_until test -s progress
	for _ in 1 2; do
		launch 0 -p $! --duration 1s
		expect_joined
	done
	! has_probes $! || fail "it has uprobes too"
}

test_gstreamer_with_libav_has_no_stages_of_ffmpeg() {
	[[ -f $BUILD/lib/stagetrace/libgststagetrace.so && -z ${SANITIZED:-} ]] || skip "needs the plain plugin"
	launch 0 -- gst-launch-1.0 -q filesrc location="$IN" ! qtdemux ! avdec_h264 name=decoder ! fakesink
	expect_json report.json 'stage("decoder").completed == 30, (.pipeline_profiles | length == 1), .probe_gaps == 0'
	expect_no_match err 'FFmpeg|probes'
}

test_without_root_and_the_hooks_one_line_says_why_ffmpeg_is_not_traced() {
	expect_status 0 as_nobody record --no-preload -o trace.stg -- ffmpeg -nostdin -v error -f lavfi -i color=d=0.1 -f null -
	expect_equal "$(cat err)" 'stagetrace: nothing was recorded: cannot trace FFmpeg: eBPF needs root; use sudo'
}

test_an_unknown_version_is_refused_and_the_program_runs() {
	echo 'int avcodec_send_packet(void) { return 7; }' | cc -shared -fPIC -xc - -Wl,-soname,libavcodec.so.99 -o libavcodec.so.99
	echo 'int avcodec_send_packet(void); int main(void) { return avcodec_send_packet(); }' |
		cc -xc - -xnone libavcodec.so.99 -Wl,-rpath,"$PWD" -o future
	launch 7 -- ./future
	expect_match err 'libavcodec is version 99, and only 58 to'
}

test_a_slow_reader_of_a_pipe_is_named_and_a_prediction_mentions_the_inputs_own_rate() {
	stagetrace record -o run.stg -- ffmpeg -v error -re -f lavfi -i testsrc=s=320x240:r=25:d=1.2 -f rawvideo - |
		while [[ $(head -c 230400 | wc -c) != 0 ]]; do sleep 0.1; done
	stagetrace report run.stg --what-if write=10x --format json >report.json
	expect_json report.json '.findings[0] | .module_name == "write" and (.advice | test("other end of that pipe"))'
	expect_json report.json '.what_if.remarks | test("no more than 25.0 frames")'
}

tap_main "$@"
