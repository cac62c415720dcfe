#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The stages that are found in a Python program with no option, and the frames' way through them.
# shellcheck source=../tap.sh
. "$(dirname "$0")/../tap.sh"
# shellcheck source=python.sh
. "$HERE/python.sh"

VIDEO=$(mktemp --suffix=.avi)
trap 'rm -f "$VIDEO"' EXIT

make_videos() {
	[[ -s $VIDEO ]] || ffmpeg -v error -y -f lavfi -i testsrc=s=64x48:r=30 -frames 12 -c:v mjpeg "$VIDEO"
	cp "$VIDEO" a.avi
	cp "$VIDEO" b.avi
}

# scenario NAME [ARGUMENT]: of loops.py. The report is cut down to the program's own pipeline.
scenario() {
	make_videos
	record -- "$HERE/loops.py" "$@"
	jq '.pipeline_profiles |= map(select(.pipeline_name == "loops"))' report.json >own.json
	mv own.json report.json
	expect_json report.json '.lost_events == 0 and (.findings | length > 0)'
}

# expect_rows ROW...: each is MODULE/PROCESS=COMPLETED. The collector runs when it likes.
expect_rows() {
	expect_equal "$(jq -r -L "$ROOT/selftests" 'include "report"; modules | .module_name as $name |
		select($name != "gc" and $name != "load").process_profiles[] | select(.counter > 0) |
		"\($name)/\(.process_name)=\(.completed)"' report.json | sort | paste -sd,)" \
		"$(printf '%s\n' "$@" | sort | paste -sd,)"
}

# expect_path STREAM MODULE MILLISECONDS: every frame is followed to there, and takes at least that.
expect_path() {
	expect_json report.json "any(.paths[]; .stream_name == \"$1\" and .to.module_name == \"$2\" and
		.timed == 12 and .minimum_latency >= $3)"
}

test_opencv_and_onnx_runtime_are_found_and_two_cameras_in_one_loop_are_told_apart() {
	use_python runtimes
	scenario onnx
	expect_rows capture/OpenCV=24 program/PROCESS=24 infer/detect.onnx=12 'infer 2/classify.onnx=24' \
		'infer 3/net.onnx=12' write/OpenCV=12
	expect_streams infer 'a.avi#0=12'
	expect_streams 'infer 2' 'b.avi#0=24'
	expect_streams write 'a.avi#0=12'
	expect_json report.json 'stage("load"; "detect.onnx").completed == 1 and stage("infer 2").timed == 24'
	expect_path 'a.avi#0' write 5
}

test_the_manuals_example_has_all_its_stages() {
	use_python runtimes
	make_videos
	PYTHONPATH=$HERE "$PYTHON" -c 'import onnx_model; onnx_model.write("model.onnx")'
	record --probe draw=py:detect:draw -- "$ROOT/examples/detect.py" a.avi model.onnx out.avi
	expect_json report.json '.pipeline_profiles[] | select(.pipeline_name == "detect") | {pipeline_profiles: [.]} |
		all(stage("capture", "infer", "draw", "write"); stream("a.avi#0").completed == 12)'
	expect_path 'a.avi#0' write 0
}

test_pyav_and_pytorch_are_found_and_only_whole_models_count() {
	use_python runtimes
	TORCHINDUCTOR_CACHE_DIR=$PWD scenario torch
	# torch.compile() has compiled its model, and not the hooks.
	expect_equal "$(cat out)" 1
	expect_no_match err Dynamo
	# The first direct call of forward() only shows that it is one.
	expect_rows capture/PyAV=24 program/PROCESS=24 infer/Detector=24 'infer 2/Remote (submission)=24' \
		'infer 3/Tracker=23' 'infer 4/OptimizedModule=1' write/PyAV=24
	expect_streams infer 'a.avi#0=12' 'b.avi#0=12'
	expect_streams write 'a.avi#0=12' 'b.avi#0=12'
	expect_json report.json 'stage("infer").minimum_latency >= 5'
	expect_path 'a.avi#0' write 10
	expect_path 'b.avi#0' write 10
}

test_a_frame_is_followed_through_opencvs_gstreamer_back_end() {
	scenario gstreamer
	expect_rows capture/OpenCV=12 program/PROCESS=12 write/OpenCV=12
	expect_json report.json 'stage("program").minimum_latency >= 5'
	expect_path door out 5
}

expect_handed_over() {
	scenario "$@"
	expect_rows capture/OpenCV=12 program/{PROCESS,INPUT_QUEUE,WORKER}=12 write/OpenCV=12
	expect_json report.json 'stage("program"; "WORKER").minimum_latency >= 5'
	expect_path 'a.avi#0' write 5
}

test_a_frame_is_followed_through_a_queue_to_a_thread_or_a_process() {
	use_python runtimes
	expect_handed_over threads
	expect_handed_over processes fork
	expect_handed_over processes spawn
}

test_a_frame_is_followed_into_an_executor_and_a_pool() {
	use_python runtimes
	scenario executor
	expect_json report.json 'stage("program"; "WORKER") | stream("a.avi#0").completed == 12 and .minimum_latency >= 5'
	scenario pool
	expect_json report.json 'any(stages; .process_name == "WORKER" and .minimum_latency >= 5 and
		stream("a.avi#0").completed >= 11)'
}

test_a_task_keeps_its_frame_while_another_has_the_thread() {
	use_python runtimes
	scenario tasks
	expect_streams write 'a.avi#0=12' 'b.avi#0=24'
}

test_frames_that_a_full_queue_costs_are_dropped_there() {
	use_python runtimes
	scenario newest_only
	expect_json report.json 'stage("program"; "INPUT_QUEUE") | lost("overflow") == 22 and
		all(.stream_profiles[]; .completed == 1 and .dropped == 11)'
}

test_frames_that_stay_in_a_queue_are_ongoing_there() {
	use_python runtimes
	scenario left_behind
	expect_json report.json 'stage("program"; "INPUT_QUEUE") | .dropped == 0 and .completed == 4 and
		stream("a.avi#0").ongoing == 10 and stream("b.avi#0").ongoing == 3'
	scenario nothing_left
	expect_json report.json 'stage("program"; "INPUT_QUEUE") | [.completed, .dropped, .ongoing] == [12, 12, 0]'
}

test_a_slow_loop_behind_a_live_input_is_the_bottleneck_and_its_backlog_is_told() {
	use_python runtimes
	ffmpeg -v error -f lavfi -i testsrc=s=64x48:r=30 -frames 30 -c:v mjpeg long.mkv
	scenario backlog
	expect_json report.json 'any(.findings[]; .kind == "bottleneck" and .module_name == "program" and
		(.text | test("a backlog grows in the socket")))'
}

test_long_collections_are_a_stage_and_short_ones_are_not() {
	use_python runtimes
	scenario garbage
	expect_json report.json 'stage("gc"; "COLLECTION") | stream("a.avi#0").completed == 3 and .minimum_latency >= 1'
}

# A collection starts at every depth, and a hook runs at every depth too.
recurse_to_the_limit() {
	cat >deep.py <<-'END'
		import asyncio, gc, multiprocessing.connection
		sender, receiver = multiprocessing.Pipe()
		def collect(kept): collect([[kept], [], [], []])
		def send(kept): sender.send(1), receiver.recv(), send(kept)
		def probed(kept): probed(kept)
		for threshold in range(1, 6):
		    gc.set_threshold(threshold)
		    for function in (collect, send, probed) if threshold == 5 else (collect,):
		        try: function(None)
		        except RecursionError: print(end=".")
	END
	expect_status 0 stagetrace record --force -o run.stg --probe probed=py:deep:probed -- "$PYTHON" deep.py
	expect_equal "$(cat out)" .......
	expect_no_match err RecursionError
}

test_a_program_that_reaches_the_recursion_limit_gets_its_exception_and_nothing_else() {
	each_python recurse_to_the_limit
}

test_the_vendors_bindings_are_found_and_an_unknown_version_gets_one_line() {
	cc -shared -fPIC -include unistd.h -xc - -o libcudart.so <<<'int cudaStreamSynchronize(void *stream) { return usleep(5000); }'
	record -- "$HERE/bindings.py"
	# A first request whose wait is held up for long counts as a submission.
	expect_json report.json 'stage("infer 6"; "TensorRT") | .completed >= 4 and .minimum_latency >= 5'
	jq '.pipeline_profiles[].module_profiles |= map(select(.module_name != "infer 6"))' report.json >rest.json
	mv rest.json report.json
	expect_rows infer/a.tflite=5 'infer 2/b.rknn=5' 'infer 3/c.hef=10' 'infer 4/TensorRT=5' \
		'infer 5/TensorRT (submission)=5'
	expect_json report.json 'all(stage("infer", "infer 2", "infer 3", "infer 4"); .minimum_latency >= 5)'
	expect_equal "$(grep -c 'TensorFlow Lite 99.0, which this version does not know' err)" 1
}

test_a_python_that_we_do_not_know_is_left_alone_with_one_line() {
	# What makes a build's objects another size is told by this function.
	mkdir -p "user/lib/python$("$PYTHON" -c 'import sys; print("%d.%d" % sys.version_info[:2])')/site-packages"
	echo 'import sys; sys.getobjects = None' >"$(echo user/lib/*/site-packages)/other.pth"
	PYTHONUSERBASE=$PWD/user expect_status 0 stagetrace record -o run.stg -- "$PYTHON" -c \
		'import sys; print("stagetrace" in sys.modules)'
	expect_equal "$(cat out)" False
	expect_equal "$(grep -c 'has CPython 3.*which this version does not know' err)" 1
}

test_the_output_the_tracebacks_and_the_status_are_the_same() {
	make_videos
	expect_status 3 "$PYTHON" "$HERE/loops.py" side_effects
	mv out untraced
	STATUS=3 record -- "$HERE/loops.py" side_effects
	diff untraced out
	expect_streams capture 'a.avi#0=1'
}

test_what_a_signals_handler_raises_is_not_lost_in_a_collection_or_a_hook() {
	use_python runtimes
	make_videos
	record -- "$HERE/loops.py" alarms
	expect_equal "$(xargs <out)" '0 0'
}

start_in_every_way() {
	local way

	mkdir -p theirs
	touch theirs/sitecustomize.py
	printf '%s\n' 'import sys' 'def step(): print(sys.path, sys.flags)' 'step()' >app.py
	# shellcheck disable=SC2016 # for the inner shell
	for way in '"$0" -BI -X dev app.py' '"$0" -BES -m app' 'PYTHONPATH=theirs "$0" app.py'; do
		expect_status 0 stagetrace record --force -o run.stg --probe step=py:app:step -- sh -c "$way" "$PYTHON"
		expect_equal "$(cat out)" "$(sh -c "$way" "$PYTHON")"
		stagetrace report --format json run.stg >report.json
		expect_json report.json '[.pipeline_profiles[].pipeline_name] == ["app"], stage("step").completed == 1'
	done
}

test_a_python_that_ignores_our_path_gets_the_hooks_all_the_same() {
	each_python start_in_every_way
}

test_the_pipeline_is_named_after_the_script_or_the_module() {
	local way

	mkdir shop
	echo 'import stagetrace._hooks.program as program; print(program.name)' | tee shop.py >shop/__main__.py
	for way in shop.py shop/ '-m shop -m other' -Bmshop; do
		# shellcheck disable=SC2086 # a list of words
		expect_equal "$(stagetrace run -- "$PYTHON" $way)" shop
	done
}

# The hooks are the same in the sanitized build, and these give the recorder nothing new.
if [[ -n ${SANITIZED:-} ]]; then
	for name in the_manuals pyav the_output a_frame_is_followed_into a_task long_coll the_pipeline what_a; do
		unset -f "$(compgen -A function "test_$name")"
	done
fi

tap_main "$@"
