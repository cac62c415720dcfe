#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# What doctor says that it would find in a program.
# shellcheck source=../tap.sh disable=SC2016
. "$(dirname "$0")/../tap.sh"

# expect_found COMMAND... -- ROW...: each as "STAGE/RUNTIME/EVIDENCE".
expect_found() {
	local command=()

	while [[ $1 != -- ]]; do
		command+=("$1")
		shift
	done
	stagetrace doctor --format json "${command[@]}" >found.json
	expect_equal "$(jq -r '[.stages[] | "\(.stage)/\(.runtime)/\(.evidence)"] | sort[]' found.json)" \
		"$(printf '%s\n' "${@:2}" | LC_ALL=C sort)"
}

test_each_runtime_that_a_program_calls_is_listed() {
	expect_found "$BIN/caller" -- {load,infer}/{RKNN,'TensorFlow Lite',ACL,CNRT,HailoRT,TensorRT}/called \
		{load,infer}/'ONNX Runtime'/named
	stagetrace doctor "$BIN/caller" >out
	expect_match out '^infer +RKNN +called by .*/caller$'
}

test_a_runtime_that_only_a_library_of_the_program_calls_is_listed_with_that_library() {
	cc -shared -fPIC -x c -o libshop.so - <<<'int rknn_run(); int shop(void) { return rknn_run(); }'
	cc -x c -o app - -L. -lshop -Wl,-rpath,"$PWD",--allow-shlib-undefined <<<'int shop(); int main(void) { return shop(); }'
	expect_found ./app -- infer/RKNN/called
	expect_json found.json '.stages[0].place | endswith("/libshop.so")'
	rm libshop.so
	stagetrace doctor ./app >out
	expect_match out 'library libshop.so is not found'
}

test_a_runtime_that_is_linked_in_is_said_to_be_out_of_reach() {
	cc -x c -o app - <<<'int TfLiteInterpreterInvoke(void) { return 0; } int main(void) { return 0; }'
	expect_found ./app -- 'infer/TensorFlow Lite/linked_in'
}

test_a_python_program_has_what_its_interpreter_can_import_and_is_not_run() {
	mkdir -p packages/onnxruntime
	echo 'open("ran", "w")' | tee app.py >packages/onnxruntime/__init__.py
	export PYTHONPATH=packages
	expect_found /usr/bin/python3 app.py -- {capture,write,load,infer}/OpenCV/importable {load,infer}/'ONNX Runtime'/importable
	sed -i '1i #!/usr/bin/python3' app.py
	stagetrace doctor app.py >out
	expect_match out '^capture +OpenCV +if the program imports cv2$'
	[[ ! -e ran ]]
}

test_what_is_no_program_is_refused_with_its_cause() {
	expect_status 0 stagetrace doctor true
	expect_match out 'no camera, runtime or writer'
	expect_status 1 stagetrace doctor ./absent
	expect_one_line "cannot find './absent'"
	head -c 2000 "$BIN/caller" >short
	mkfifo pipe
	for name in short pipe .; do
		expect_status 1 stagetrace doctor ./$name
		expect_one_line 'neither a program for this machine nor Python'
	done
}

tap_main "$@"
