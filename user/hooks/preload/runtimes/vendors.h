/* SPDX-License-Identifier: MIT */
/* The functions that the rows of uapi/runtime_table.h name. */
#ifndef HOOKS_PRELOAD_RUNTIMES_VENDORS_H
#define HOOKS_PRELOAD_RUNTIMES_VENDORS_H

#include "hooks/preload/runtimes/entry_point.h"

#pragma GCC visibility push(hidden)

typedef int version_reader(void *function);
typedef void call_handler(struct native_call *call);

version_reader opencv_version, onnx_version, openvino_version, tensorrt_version, tflite_version,
	rknn_generation, hailo_version;

call_handler opencv_name_camera, opencv_read, opencv_release;
call_handler libv4l2_before_ioctl, libv4l2_after_ioctl, libv4l2_before_read, libv4l2_after_read;
call_handler onnx_take_api_version, onnx_wrap_callback, onnx_check_start;
call_handler openvino_watch_request, openvino_wrap_callback;
call_handler torch_check_device;
call_handler rknn_name_model, rknn_note_flags, rknn_check_run, rknn_check_outputs;
call_handler hailo_wrap_callback, hailo_note_job, hailo_find_job, hailo_note_handles,
	hailo_note_streams, hailo_number_frame, hailo_count_frame;

#pragma GCC visibility pop

#endif
