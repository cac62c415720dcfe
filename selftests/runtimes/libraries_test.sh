#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The hooks on C and C++ programs that use the real OpenCV, ONNX Runtime, OpenVINO, libtorch and NVTX.
# shellcheck source=../tap.sh disable=SC2016
. "$(dirname "$0")/../tap.sh"
. "$HERE/runtimes.sh"

# build COMPILER SOURCE LIBRARY...: into $BIN, unless it is there already.
build() {
	local program=$BIN/${2%.*}

	PREFIX=$("$ROOT/tools/conda" runtimes) || exit
	[[ $program -nt $HERE/$2 && $program -nt $PREFIX/packages ]] ||
		"$1" -Wall -Werror -isystem "$PREFIX/include/opencv4" -isystem "$PREFIX/include/onnxruntime/core/session" \
			"$HERE/$2" -o "$program" -L"$PREFIX/lib" -Wl,-rpath,"$PREFIX/lib",--allow-shlib-undefined "${@:3}"
}

make_models() {
	PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$ROOT/selftests/python "$PREFIX/bin/python" "$HERE/models.py" "$@"
}

# loop SCENARIO [FRAMES]: over in.avi, which has 12 frames by default.
loop() {
	build c++ loop.cpp -lopencv_{core,imgproc,videoio} -lonnxruntime
	make_models detect.onnx classify.onnx
	ffmpeg -v error -nostdin -f lavfi -i testsrc=s=64x48:r=30 -frames:v "${2:-12}" -c:v mjpeg in.avi
	record "$BIN/loop" "$1" in.avi ffmpeg out.avi
}

expect_followed() {
	expect_json report.json "one(.paths[] | select(.to.module_name == \"write\"); \"paths\")
		| .stream_name == \"in.avi#0\", .from.module_name == \"read\", .timed == $1,
			([.parts[].module_name] | contains([\"decode\", \"capture\", \"infer\", \"write\", \"encode\"]))"
}

test_a_loop_has_its_four_stages_and_each_frame_is_followed_through_ffmpeg() {
	loop read
	expect_equal "$(cat out)" 12
	expect_equal "$(query '.pipeline_profiles[] | select(.pipeline_name == "loop") | [.module_profiles[].module_name] | join(",")')" \
		'capture,program,infer,infer 2,write,load'
	expect_rows '^(capture|program|infer|load|write/Open)' capture/OpenCV=12 program/PROCESS=12 write/OpenCV=12 \
		infer/detect.onnx=12 'infer 2/classify.onnx=12' load/{detect,classify}.onnx=1
	expect_json report.json 'stage("program").minimum_latency >= 5, ([stages | .ongoing, .dropped, .unknown] | add) == 0'
	expect_followed 12
}

test_a_frame_that_is_grabbed_and_then_retrieved_counts_once() {
	loop grab
	expect_rows '^(capture|program|infer/)' capture/OpenCV=12 program/PROCESS=12 infer/detect.onnx=6
}

test_a_frame_is_followed_to_another_thread_by_its_memory_though_hundreds_wait() {
	loop thread 300
	expect_json report.json 'stage("infer"), stage("infer 2"), stage("write"; "OpenCV") | stream("in.avi#0").completed == 300'
	expect_followed 300
}

test_openvino_is_timed_to_a_requests_completion_and_not_to_the_wait_for_it() {
	build cc openvino.c -l:libopenvino_c.so.2600
	make_models blocking.onnx called.onnx late.onnx
	record "$BIN/openvino" 8
	expect_rows . infer/blocking.onnx=8 'infer 2/called.onnx=8' 'infer 3/late.onnx=8' load/{blocking,called,late}.onnx=2
	expect_json report.json "stage(\"infer 2\").maximum_latency <= $(cat out) + 0.1, stage(\"infer 3\").timed == 8"
}

test_libtorch_has_its_models_name_and_its_exception_passes_through() {
	build c++ torch.cpp -ltorch_cpu
	make_models twice.pt
	record "$BIN/torch"
	expect_rows . infer/twice.pt=4 load/twice.pt=1
	expect_json report.json 'stage("infer").dropped == 1'
}

test_nvtx_ranges_are_modules_under_their_own_names() {
	PREFIX=$("$ROOT/tools/conda" runtimes) || exit
	record "$PREFIX/bin/python" - <<-'END'
		import nvtx, threading, time
		for frame in range(40):
		    with nvtx.annotate("outer"), nvtx.annotate(f"convert batch_num={frame}", domain="Infer"):
		        time.sleep(0.002)
		    with nvtx.annotate(f"frame {frame}"):
		        pass
		    ender = threading.Thread(target=nvtx.end_range, args=[nvtx.start_range("across")])
		    time.sleep(0.001)
		    ender.start()
		    ender.join()
		nvtx.push_range("first", domain="a"); nvtx.push_range("second", domain="b")
		nvtx.pop_range(domain="a"); time.sleep(0.005); nvtx.pop_range(domain="b")
	END
	expect_rows '^[a-z _=#]*/' outer/NVTX=40 'convert batch_num=#/Infer=40' 'frame #/NVTX=8' across/NVTX=40 first/a=1 second/b=1
	expect_json report.json 'stage("outer").minimum_latency >= 2, stage("across").minimum_latency >= 1,
		stage("second").latency >= 5, stage("frame 31").completed == 1'
}

test_another_tool_for_nvtx_is_left_in_place() {
	expect_equal "$(NVTX_INJECTION64_PATH=/opt/tool.so stagetrace run -- printenv NVTX_INJECTION64_PATH)" /opt/tool.so
}

tap_main "$@"
