#!/usr/bin/env bash
# SPDX-License-Identifier: MIT
# The hooks on accelerators' runtimes, against the stand-ins of vendors.h.
# shellcheck source=../tap.sh disable=SC2016
. "$(dirname "$0")/../tap.sh"
. "$HERE/runtimes.sh"

CALLER=("$BIN/caller")
EMULATOR=()

play() {
	record "${CALLER[@]}" "$@"
	expect_equal "$(cat out)" 'done'
}

# expect_models MODULE=FRAMES...: whichever row of its module each frame is in. A first request whose
# wait is held up for long counts as a submission.
expect_models() {
	expect_equal "$(query '[modules | select(.module_name | test("^infer"))
		| "\(.module_name)=\([.process_profiles[].completed] | add)"] | sort | join(", ")')" "$1"
}

test_rknn_is_timed_to_the_end_of_a_run_or_is_called_a_submission() {
	play rknn
	expect_models 'infer 2=4, infer 3=4, infer=4'
	expect_rows 'infer( 3)?/' infer/blocking.rknn=4 'infer 3/ahead.rknn (submission)=4'
	expect_at_least 10 blocking.rknn waited.rknn
}

test_loading_a_model_is_a_stage_of_the_load_phase() {
	play rknn
	expect_rows load/ load/{blocking,waited,ahead}.rknn=1
	expect_json report.json '.pipeline_profiles[].pipeline_name == "caller", stage("load"; "waited.rknn").latency >= 15'
	expect_status 0 stagetrace record --force --phase load -o run.stg -- "${CALLER[@]}" rknn
	stagetrace report --format json run.stg >report.json
	expect_json report.json '[modules.module_name] == ["load"]'
}

test_a_call_that_fails_is_a_drop_and_has_no_latency() {
	play failures
	expect_json report.json '(stage("infer") | .completed == 4, .dropped == 1, .minimum_latency >= 10),
		(stage("load"; "missing.rknn") | .completed == 0, .dropped == 1)'
}

test_a_model_that_replaces_another_keeps_its_module() {
	play reloads
	expect_rows infer infer/kept.rknn=4 'infer 2/'{day,night}.rknn=2
}

test_tensorflow_lite_counts_once_when_one_interface_calls_the_other() {
	play lite
	expect_rows infer infer/c.tflite=4 'infer 2/cxx.tflite=4'
	expect_at_least 10 c.tflite cxx.tflite
}

test_acl_is_timed_to_the_wait_for_its_stream() {
	play acl
	expect_models 'infer 2=4, infer 3=4, infer=4'
	expect_rows 'infer( 3)?/' infer/blocking.om=4 'infer 3/alone.om (submission)=4'
	expect_at_least 10 blocking.om waited.om
}

test_cnrt_is_timed_to_the_wait_for_its_queue() {
	play cnrt
	expect_models infer=4
	expect_at_least 10 net.cambricon
}

test_hailort_is_timed_to_the_read_or_the_callback() {
	play hailo
	expect_models 'infer 2=4, infer 3=4, infer=4'
	expect_at_least 10 blocking.hef streamed.hef HailoRT
	expect_json report.json 'stage("infer 3") | .dropped == 1, .ongoing == 0'
}

test_tensorrt_is_found_in_each_versions_table_of_functions() {
	local version

	for version in 805 1003 1100; do
		play tensorrt $version
		expect_models 'infer 2=4, infer 3=4, infer=4'
		expect_rows '(infer( 3)?|load)/' infer/TensorRT=4 'infer 3/TensorRT (submission)=4' load/TensorRT=3
		expect_at_least 10 TensorRT
	done
}

test_an_unknown_version_is_left_alone_with_one_line() {
	expect_status 0 stagetrace record -o run.stg -- "${CALLER[@]}" tensorrt 1204
	expect_equal "$(grep -c 'has TensorRT 12.4, which this version does not know' err)" 1
	expect_no_match err infer
	expect_status 0 stagetrace record --force -o run.stg -- "${CALLER[@]}" lite 1
	expect_equal "$(grep -c 'has TensorFlow Lite 7.3' err)" 1
	expect_no_match err infer
}

test_floating_point_arguments_and_returned_objects_pass_unchanged() {
	play values
	expect_rows infer infer/model.rknn=1
}

# expect_escape SCENARIO FATE: of the call that is left. The later ones are not taken to be inside it.
expect_escape() {
	play "$1"
	expect_json report.json "stage(\"infer\") | .completed == 4, .minimum_latency >= 10, .$2 == 1"
}

test_an_exception_passes_through_and_drops_its_frame() {
	expect_escape exception "${THROWN:-dropped}"
}

test_a_longjmp_passes_through() {
	expect_escape jumps unknown
}

test_a_cancellation_passes_through() {
	expect_escape cancel "${CANCELLED:-unknown}"
}

test_dlsym_gives_a_hook_for_a_runtime_that_is_there_and_nothing_for_one_that_is_not() {
	play lookup
	expect_rows infer infer/model.rknn=4
}

# library NAME SOURCE [LIBRARY...]
library() {
	cc -O0 -shared -fPIC -o "$1.so" -xc - -xnone "${@:3}" -ldl <<<"$2"
}

# plugin_host: makes ./host, which loads, runs and unloads each plugin that it is given.
plugin_host() {
	cc -o host -xc - -ldl <<-'END'
		#include <dlfcn.h>
		#include <stdio.h>
		int main(int argc, char **argv)
		{
			while (*++argv) {
				void *plugin = dlopen(*argv, RTLD_NOW | RTLD_GLOBAL * (argc == 2));

				printf("%d", ((int (*)(void))dlsym(plugin, "run"))());
				dlclose(plugin);
			}
		}
	END
}

# cuda_plugin NUMBER: makes NUMBER.so, with a copy of the runtime that gives that number.
cuda_plugin() {
	library "cuda$1" "int cudaDeviceSynchronize(void) { return $1; }"
	library "$1" 'int cudaDeviceSynchronize(void); int run(void) { return cudaDeviceSynchronize(); }' "$PWD/cuda$1.so"
}

test_a_plugin_gets_its_own_runtime_and_not_that_of_the_one_that_was_unloaded() {
	plugin_host
	cuda_plugin 1
	cuda_plugin 2
	expect_equal "$(stagetrace run -- ./host ./1.so ./2.so ./1.so)" 121
}

# Three plugins with a copy each. The first calls from a table and the others by a jump. The last
# leaves the linking to the plugin that brings it in.
test_a_tail_call_reaches_the_copy_that_its_file_links() {
	local cc=${CROSS:-}gcc flags=(-O2 -shared -fPIC -xc - -xnone '-Wl,--no-as-needed') number mode
	local call='int cudaDeviceSynchronize(void);'

	for number in 1 2 3; do
		$cc "${flags[@]}" -Wl,--hash-style=sysv -o cuda$number.so <<<"int cudaDeviceSynchronize(void) { return $number; }"
	done
	$cc "${flags[@]}" ./cuda1.so -o 1.so <<<"$call int (*table)(void) = cudaDeviceSynchronize; int run(void) { return table(); }"
	$cc "${flags[@]}" ./cuda2.so -o 2.so <<<"$call int run(void) { return cudaDeviceSynchronize(); }"
	$cc "${flags[@]}" -Wl,-z,relro,-z,now -o inner.so <<<"$call int run(void) { return cudaDeviceSynchronize(); }"
	$cc "${flags[@]}" ./inner.so ./cuda3.so -o 3.so <<<''
	$cc -o host -xc - -ldl <<-'END'
		#include <dlfcn.h>
		#include <stdio.h>
		#include <stdlib.h>
		int main(int argc, char **argv)
		{
			void *plugins[8];

			for (int i = 1; i < argc; i += 2)
				plugins[i] = dlopen(argv[i + 1], atoi(argv[i]));
			for (int i = argc - 2; i > 0; i -= 2)
				printf("%d", ((int (*)(void))dlsym(plugins[i], "run"))());
		}
	END
	# RTLD_LAZY is 1, RTLD_NOW 2, RTLD_DEEPBIND 8 and RTLD_GLOBAL 256.
	for mode in 1 2; do
		expect_equal "$(stagetrace run -- "${EMULATOR[@]}" ./host $mode ./1.so $mode ./2.so $mode ./3.so)" 321
	done
	expect_equal "$(stagetrace run -- "${EMULATOR[@]}" ./host 257 ./1.so 9 ./2.so 1 ./3.so)" 121
}

test_a_hook_of_the_users_own_reaches_the_runtime() {
	plugin_host
	cuda_plugin 1
	library hook '#define _GNU_SOURCE
		#include <dlfcn.h>
		int cudaDeviceSynchronize(void) { return 4 + ((int (*)(void))dlsym(RTLD_NEXT, __func__))(); }'
	expect_equal "$(stagetrace run -- sh -c 'LD_PRELOAD=./hook.so:$LD_PRELOAD ./host ./1.so')" 5
}

test_a_model_is_not_named_after_the_end_of_a_url() {
	plugin_host
	library lite 'void *TfLiteModelCreateFromFile(const char *path) { return 0; }'
	library load 'void *TfLiteModelCreateFromFile(const char *);
		int run(void) { return !TfLiteModelCreateFromFile("https://models.example/m?key=SECRET"); }' "$PWD/lite.so"
	record ./host ./load.so
	expect_rows load/ 'load/TensorFlow Lite=0'
}

# The library makes a camera of /dev/zero, whose frames have 64 bytes.
test_a_camera_is_traced_whatever_its_descriptor() {
	library camera '#include <linux/videodev2.h>
		#include <sys/syscall.h>
		int ioctl(int fd, unsigned int request, void *data)
		{
			if (request == VIDIOC_QUERYCAP)
				((struct v4l2_capability *)data)->capabilities = V4L2_CAP_VIDEO_CAPTURE;
			if (request == VIDIOC_G_FMT)
				((struct v4l2_format *)data)->fmt.pix.sizeimage = 64;
			return 0;
		}
		void *dlsym(void *, const char *);
		long syscall(long number, long a, long b, long c, long d, long e, long f)
		{
			return number == SYS_ioctl ? ioctl(a, b, (void *)c) :
				((long (*)())dlsym((void *)-1, "syscall"))(number, a, b, c, d, e, f);
		}' -Wl,-Bsymbolic
	cc -o reader -xc - -xnone "$PWD/camera.so" <<-'END'
		#include <fcntl.h>
		#include <linux/videodev2.h>
		#include <sys/ioctl.h>
		#include <unistd.h>
		int main(void)
		{
			struct v4l2_capability can;
			char frame[64];

			for (int fd = 100; fd < 2000; fd += 900) {
				dup2(open("/dev/zero", O_RDONLY), fd);
				ioctl(fd, VIDIOC_QUERYCAP, &can);
				for (int i = 0; i < 4; i++)
					read(fd, frame, sizeof(frame));
				close(fd);
			}
		}
	END
	ulimit -Sn 2000
	record ./reader
	expect_rows capture capture/V4L2=12
}

test_a_program_that_was_started_for_a_later_recording_keeps_its_results() {
	local scenario

	for scenario in hailo exception lookup; do
		expect_equal "$(stagetrace run -- "${CALLER[@]}" $scenario)" 'done'
	done
}

# on_arm TRIPLE EMULATOR: the tests that depend on how arguments are passed and stacks unwound.
on_arm() {
	local build=$BUILD/selftests/runtimes/$1 library=lib/stagetrace/libstagetrace-preload.so.0

	[[ -z ${SANITIZED:-} ]] || skip 'the hooks are never sanitized'
	type "$1-g++" "$2" >/dev/null || skip "needs $1-g++ and $2"
	MAKEFLAGS='' make -sC "$ROOT" O="$build" CROSS_COMPILE="$1-" CFLAGS=-O1 WERROR=1 GSTREAMER=0 BPF=0 HTTP=0 \
		CURSES=0 MANUALS=0 "$build/$library" "$build/selftests/runtimes/caller" >/dev/null
	EMULATOR=(env -u QEMU_UNSET_ENV -u LD_PRELOAD "$2" -L "/usr/$1" -E "LD_PRELOAD=$build/$library")
	CALLER=("${EMULATOR[@]}" "$build/selftests/runtimes/caller")
	CROSS=$1- test_a_tail_call_reaches_the_copy_that_its_file_links
	test_rknn_is_timed_to_the_end_of_a_run_or_is_called_a_submission
	test_tensorflow_lite_counts_once_when_one_interface_calls_the_other
	test_acl_is_timed_to_the_wait_for_its_stream
	test_hailort_is_timed_to_the_read_or_the_callback
	test_tensorrt_is_found_in_each_versions_table_of_functions
	test_floating_point_arguments_and_returned_objects_pass_unchanged
	test_an_exception_passes_through_and_drops_its_frame
	test_a_longjmp_passes_through
	test_a_cancellation_passes_through
	test_dlsym_gives_a_hook_for_a_runtime_that_is_there_and_nothing_for_one_that_is_not
}

test_the_hooks_work_on_arm64() {
	on_arm aarch64-linux-gnu qemu-aarch64
}

test_the_hooks_work_on_32_bit_arm() {
	THROWN=unknown CANCELLED=ongoing on_arm arm-linux-gnueabihf qemu-arm
}

tap_main "$@"
