#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# shellcheck disable=SC2016 # jq has variables too
# record --stacks on native programs. The shares of running time do not depend on the machine's load.
# shellcheck source=stacks.sh
. "$(dirname "$0")/stacks.sh"

expect_known_stacks() {
	expect_match "$1.folded" '^shop;detect;.*;main;detect;convolve [0-9]+$'
	expect_match "$1.folded" '^shop;store;.*;main;encode [0-9]+$'
	expect_match "$1.folded" '^shop;detect;.*;main;detect;wait_for_device;nap;.*nanosleep[a-z0-9_]* [0-9]+$'
	expect_no_match "$1.folded" '^shop;store;.*(convolve|resize|nap)|^shop;detect;.*encode'
}

# ticks PID: its time in user mode.
ticks() {
	cut -d ' ' -f 14 "/proc/$1/stat"
}

has_ticks() {
	(($(ticks "$1") >= $2))
}

test_functions_of_known_cost_get_their_shares_within_5_points() {
	record run --stack-rate 1999 -- known napping 40
	expect_known_stacks run
	expect_figures run 'stage("detect") | (ms("convolve") / (ms("convolve") + ms("resize"))
			- $truth.convolve / ($truth.convolve + $truth.resize) | between(-0.05; 0.05)),
		([.functions[] | .running + .waiting] | . == (sort | reverse), (add | between(0.999; 1.001))),
		(stream("door").functions | length > 2), (.functions[] | select(.function_name == "resize").file | endswith("/known"))'
	expect_match run.err '^Functions in shop'
}

test_a_user_without_privileges_gets_stacks_and_the_time_in_the_kernel() {
	local user=()

	(($(cat /proc/sys/kernel/perf_event_paranoid) == 2)) || skip 'needs kernel.perf_event_paranoid=2'
	((EUID)) || user=(setpriv --reuid=65534 --regid=65534 --clear-groups)
	mkdir bin
	cp "$BUILD/bin/stagetrace" "$BIN/known" bin
	chmod -R a+rwX ..
	PATH=$PWD/bin:$PATH THROUGH=${user[*]} record run -- known kernel 15
	expect_match run.folded '^shop;store;.*;main;encode [0-9]+$'
	expect_match run.folded '^shop;detect;\(kernel\) [0-9]+$'
}

test_where_perf_events_are_forbidden_a_launched_program_gets_stacks() {
	THROUGH=without_perf record run -- known napping 60
	expect_known_stacks run
	expect_no_match run.err 'no native stacks'
}

test_without_perf_events_and_timers_the_running_time_is_counted_and_the_remedy_named() {
	THROUGH=without_perf record run --no-preload -- known plain 40
	expect_match run.err 'no native stacks of process [0-9]+ while it runs.*perf_event_paranoid'
	expect_match run.folded '^shop;detect;\(no stack\) [0-9]+$'
	expect_figures run 'stage("detect").stacks.not_unwound > 0'
}

test_a_hang_names_its_function_though_the_frame_never_ends() {
	stagetrace record --stacks -o run.stg -- timeout 5 known hang 1 2>err || true
	report run run.stg
	expect_match run.folded '^shop;detect;.*;wait_for_device;nap;'
	expect_json run.json 'any(.findings[]; .cause == "hung" and (.text | test("nanosleep.* in nap")))'
}

test_callers_are_found_beyond_a_frame_of_300_kb() {
	record run --stack-rate 997 -- known deep 20
	expect_match run.folded ';main;detect;with_large_frame;nap;'
	expect_match run.folded ';main;detect;with_large_frame;convolve [0-9]+$'
}

test_a_running_program_is_sampled_with_p() {
	known plain 100000 &
	wait_until grep -qs memfd:stagetrace "/proc/$!/maps"
	for _ in {1..20}; do
		record run --force -p $! --duration 500ms
		! grep -q '^shop;detect;.*;convolve' run.folded || break
	done
	expect_match run.folded '^shop;detect;.*;main;detect;convolve [0-9]+$'
}

test_a_program_in_its_own_namespaces_has_its_stages_and_names() {
	unshare -Urmpf --mount-proc true || skip 'needs user namespaces'
	mkdir hidden
	record run -- unshare -Urmpf --mount-proc sh -c 'mount -t tmpfs none hidden && cp "$0" hidden && exec hidden/known napping 20' \
		"$BIN/known"
	expect_match run.folded '^shop;detect;.*;main;detect;convolve [0-9]+$'
}

test_a_program_that_is_followed_is_sampled() {
	local recorder

	cp "$BIN/known" "sampled$$"
	stagetrace record --stacks -o run.stg --follow "sampled$$" 2>err &
	recorder=$!
	wait_until grep -qs 'recording to' err
	"./sampled$$" plain 100000 &
	wait_until grep -qs following err
	wait_until has_ticks $! $(($(ticks $!) + 30))
	kill -INT $recorder
	wait $recorder
	report run run.stg
	expect_match run.folded '^shop;detect;.*;main;detect;convolve [0-9]+$'
}

test_a_worker_counts_for_the_stage_that_woke_it_and_another_thread_for_none() {
	record run --stack-rate 997 -- known pool 25
	expect_figures run 'stage("detect") | ms("pool_work") > $truth.pool_work / 2 and ms("unrelated") == 0'
	expect_match run.folded '^\(no pipeline\);\(no module\);.*;unrelated_run;unrelated [0-9]+$'
}

test_a_librarys_spinning_worker_counts_for_the_stage_that_calls_it_and_is_demangled() {
	record run --no-preload -- mangled
	expect_match run.folded '^shop;infer;.*;vision::Model::convolve [0-9]+$'
}

test_a_diff_names_the_function_that_grew() {
	record before --stack-rate 997 -- known plain 15
	record after --stack-rate 997 -- known slower 15
	stagetrace diff before.stg after.stg --format json >diff.json
	expect_json diff.json '.stages[] | select(.module_name == "detect").grown_function.function_name == "convolve"'
}

test_a_stripped_program_shows_offsets_until_its_own_debug_file_is_beside_it() {
	local address

	address=$(nm "$BIN/known" | awk '$3 ~ /^convolve/ { sub(/^0*/, "", $1); print $1 }')
	objcopy --only-keep-debug "$BIN/known" kept
	cp kept app.debug
	objcopy --strip-all --add-gnu-debuglink=app.debug "$BIN/known" app
	objcopy --only-keep-debug "$BIN/without_perf" app.debug
	record stripped -- ./app plain 15
	expect_match stripped.folded "^shop;detect;.*;app\\+0x$address [0-9]+\$"
	cp kept app.debug
	record named -- ./app plain 15
	rm app app.debug
	report named named.stg
	expect_match named.folded ';main;detect;convolve [0-9]+$'
}

test_a_file_with_damaged_sections_costs_only_its_names() {
	local headers

	cp "$BIN/known" app
	headers=$(readelf -h app | awk '/Start of section headers/ { print $5 }')
	head -c 4096 /dev/zero | tr '\0' '\377' | dd of=app bs=4096 seek="$headers" oflag=seek_bytes conv=notrunc status=none
	record run -- ./app plain 15
	expect_match run.folded '^shop;detect;app\+0x[0-9a-f]+;__libc_start_main;.*;app\+0x[0-9a-f]+ [0-9]+$'
	expect_figures run 'stage("detect").completed == 15'
}

test_stacks_go_through_slices_windows_filters_and_merges_and_no_stack_memory_is_stored() {
	local total='stage("detect").stacks | .running + .waiting'

	SECRET=open-sesame-open-sesame stagetrace record --stacks --storage-limit 1M -o slices -- known napping 30 &>/dev/null
	report whole slices
	expect_known_stacks whole
	report first slices --to 1s
	report second slices --from 1s
	jq -L "$ROOT/selftests" -s "include \"report\"; map(try ($total) // 0)" whole.json first.json second.json >totals.json
	expect_json totals.json '.[0] - .[1] - .[2] | between(-0.001; 0.001)'
	report store slices --module store
	expect_equal "$(grep -c . store.folded)" "$(grep -c '^shop;store;' whole.folded)"
	record other -- known pool 10
	report merged other.stg slices
	expect_match merged.folded ';detect;.*;pool_work [0-9]+$'
	expect_match merged.folded ';detect;.*;convolve [0-9]+$'
	python3 - slices/*.stg <<-'END'
		import struct, sys, zlib
		for path in sys.argv[1:]:
		    data = open(path, "rb").read()[16:]
		    while data:
		        flags, size = struct.unpack_from("<6xH4xI", data)
		        payload, data = data[64 : 64 + size], data[64 + size :]
		        assert b"sesame" not in (zlib.decompress(payload, -15) if flags & 1 else payload)
	END
}

test_a_flight_dump_has_the_names_of_its_stacks() {
	stagetrace record --stacks --flight-recorder 30s -o flight -- sh -c 'known tail 52; kill -USR1 $PPID; sleep 0.5' &>/dev/null
	report run flight
	expect_match run.folded '^shop;detect;.*;reload_model;nap;'
	expect_figures run 'stage("detect").stacks.slowest_frames | .frames == 1 and .latency >= 400'
}

test_a_gstreamer_elements_samples_are_its_own() {
	record run --stack-rate 997 -- gst-launch-1.0 -q videotestsrc num-buffers=6 pattern=snow ! video/x-raw,width=640,height=480 ! \
		x264enc speed-preset=ultrafast threads=2 ! identity name=slow sleep-time=400000 ! fakesink
	expect_match run.folded ';slow;.*;gst_pad_push;.*;g_usleep;.*nanosleep[a-z0-9_]* [0-9]+$'
	expect_match run.folded ';x264enc0;.*libx264'
	expect_no_match run.folded ';(videotestsrc0|fakesink0);.*(libx264\.so|g_usleep)'
}

test_ffmpegs_encoder_has_the_time_of_its_threads() {
	record run --stack-rate 997 -- ffmpeg -v error -re -f lavfi -i testsrc=d=2:s=320x240 -pix_fmt yuv420p -c:v libx264 -preset veryfast \
		-threads 2 -f null -
	expect_match run.folded ';encode;[^;]*;start_thread;libx264|;encode;\(not unwound\);libx264'
}

test_options_that_make_no_sense_are_refused() {
	expect_status 2 stagetrace record --stack-rate 99 -- true
	expect_status 2 stagetrace record --stacks --stack-rate 0 -- true
	expect_status 2 stagetrace record --stacks --sample cpu
	expect_one_line 'stacks needs a process'
	expect_status 1 stagetrace report "$ROOT/selftests/store/version1.stg" --format folded
	expect_one_line 'no call stacks.*record with --stacks'
}

tap_main "$@"
