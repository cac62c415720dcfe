/* SPDX-License-Identifier: MIT */
/* The part of the table of entry points, uapi/runtime_table.h, that is in Python. */
#ifndef UAPI_RUNTIME_PYTHON_H
#define UAPI_RUNTIME_PYTHON_H

/*
 * X(runtime, module, name, role, observer): a function or a method in Python, which is wrapped when
 * its module has been imported. The observer is a function in hooks/python/stagetrace/_hooks, and
 * those of calls.py serve most. OpenVINO, Ascend and Cambricon need no rows here, since their
 * bindings call the entry points of their libraries.
 */
/* clang-format off */
#define PYTHON_ONNX "onnxruntime.capi.onnxruntime_inference_collection"
#define PYTHON_HAILO "hailo_platform.pyhailort.pyhailort"

#define PYTHON_TFLITE(X, module) \
	X("TensorFlow Lite", module, "Interpreter.__init__", ROLE_LOAD, "calls.load_into") \
	X("TensorFlow Lite", module, "Interpreter.invoke", ROLE_INFER, "calls.plain") \
	X("TensorFlow Lite", module, "Interpreter.get_signature_runner", ROLE_NONE, "calls.derive") \
	X("TensorFlow Lite", module, "SignatureRunner.__call__", ROLE_INFER, "calls.plain")

#define PYTHON_RKNN(X, module, class) \
	X("RKNN", module, class ".load_rknn", ROLE_LOAD, "calls.load_into") \
	X("RKNN", module, class ".init_runtime", ROLE_LOAD, "calls.prepare") \
	X("RKNN", module, class ".inference", ROLE_INFER, "calls.plain")

#define PYTHON_ENTRY_POINTS(X) \
	X("OpenCV", "cv2", "VideoCapture.__init__", ROLE_NONE, "opencv.open_file") \
	X("OpenCV", "cv2", "VideoCapture.open", ROLE_NONE, "opencv.open_file") \
	X("OpenCV", "cv2", "VideoCapture.read", ROLE_CAPTURE, "opencv.read") \
	X("OpenCV", "cv2", "VideoCapture.grab", ROLE_CAPTURE, "opencv.read") \
	X("OpenCV", "cv2", "VideoCapture.retrieve", ROLE_RETRIEVE, "opencv.read") \
	X("OpenCV", "cv2", "VideoCapture.set", ROLE_CAPTURE, "opencv.seek") \
	X("OpenCV", "cv2", "VideoCapture.release", ROLE_NONE, "calls.release") \
	X("OpenCV", "cv2", "VideoWriter.write", ROLE_WRITE, "calls.plain") \
	X("OpenCV", "cv2", "VideoWriter.release", ROLE_FLUSH, "calls.plain") \
	X("OpenCV", "cv2", "dnn.readNet", ROLE_LOAD, "calls.load") \
	X("OpenCV", "cv2", "dnn.readNetFromONNX", ROLE_LOAD, "calls.load") \
	X("OpenCV", "cv2", "dnn_Net.forward", ROLE_INFER, "calls.plain") \
	X("OpenCV", "cv2", "dnn.blobFromImage", ROLE_NONE, "calls.convert") \
	X("OpenCV", "cv2", "copyMakeBorder", ROLE_NONE, "calls.convert") \
	X("OpenCV", "cv2", "cvtColor", ROLE_NONE, "calls.convert") \
	X("OpenCV", "cv2", "flip", ROLE_NONE, "calls.convert") \
	X("OpenCV", "cv2", "resize", ROLE_NONE, "calls.convert") \
	X("OpenCV", "cv2", "warpAffine", ROLE_NONE, "calls.convert") \
	X("PyAV", "av.container.core", "open", ROLE_NONE, "pyav.open_file") \
	X("PyAV", "av.container.input", "InputContainer.decode", ROLE_CAPTURE, "pyav.read") \
	X("PyAV", "av.container.input", "InputContainer.demux", ROLE_CAPTURE, "pyav.read") \
	X("PyAV", "av.container.input", "InputContainer.close", ROLE_NONE, "calls.release") \
	X("PyAV", "av.packet", "Packet.decode", ROLE_CAPTURE, "pyav.decode") \
	X("PyAV", "av.video.stream", "VideoStream.decode", ROLE_CAPTURE, "pyav.decode") \
	X("PyAV", "av.codec.context", "CodecContext.decode", ROLE_CAPTURE, "pyav.decode") \
	X("PyAV", "av.video.stream", "VideoStream.encode", ROLE_WRITE, "pyav.encode") \
	X("PyAV", "av.codec.context", "CodecContext.encode", ROLE_WRITE, "pyav.encode") \
	X("PyAV", "av.container.output", "OutputContainer.mux", ROLE_FLUSH, "calls.plain") \
	X("PyAV", "av.container.output", "OutputContainer.mux_one", ROLE_FLUSH, "calls.plain") \
	X("PyAV", "av.video.frame", "VideoFrame.from_ndarray", ROLE_NONE, "calls.convert") \
	X("PyAV", "av.video.frame", "VideoFrame.reformat", ROLE_NONE, "calls.convert") \
	X("PyAV", "av.video.frame", "VideoFrame.to_ndarray", ROLE_NONE, "calls.convert") \
	X("ONNX Runtime", PYTHON_ONNX, "InferenceSession.__init__", ROLE_LOAD, "calls.load_into") \
	X("ONNX Runtime", PYTHON_ONNX, "Session.run", ROLE_INFER, "calls.plain") \
	X("ONNX Runtime", PYTHON_ONNX, "Session.run_with_iobinding", ROLE_INFER, "calls.plain") \
	X("ONNX Runtime", PYTHON_ONNX, "Session.run_with_ort_values", ROLE_INFER, "calls.plain") \
	X("ONNX Runtime", PYTHON_ONNX, "Session.run_async", ROLE_START, "calls.start_onnx") \
	X("PyTorch", "torch.nn.modules.module", "Module.__call__", ROLE_INFER, "pytorch.call") \
	X("PyTorch", "torch.fx._symbolic_trace", "Tracer.trace", ROLE_NONE, "pytorch.trace") \
	X("PyTorch", "torch.serialization", "load", ROLE_LOAD, "pytorch.load") \
	X("PyTorch", "torch.jit._serialization", "load", ROLE_LOAD, "calls.load") \
	X("TensorRT", "tensorrt", "Runtime.deserialize_cuda_engine", ROLE_LOAD, "calls.load") \
	X("TensorRT", "tensorrt", "ICudaEngine.create_execution_context", ROLE_NONE, "calls.derive") \
	X("TensorRT", "tensorrt", "IExecutionContext.execute_v2", ROLE_INFER, "calls.plain") \
	X("TensorRT", "tensorrt", "IExecutionContext.execute_async_v2", ROLE_SUBMIT, "calls.submit") \
	X("TensorRT", "tensorrt", "IExecutionContext.execute_async_v3", ROLE_SUBMIT, "calls.submit") \
	PYTHON_TFLITE(X, "ai_edge_litert.interpreter") \
	PYTHON_TFLITE(X, "tflite_runtime.interpreter") \
	PYTHON_TFLITE(X, "tensorflow.lite.python.interpreter") \
	PYTHON_RKNN(X, "rknnlite.api", "RKNNLite") \
	PYTHON_RKNN(X, "rknn.api", "RKNN") \
	X("HailoRT", PYTHON_HAILO, "VDevice.create_infer_model", ROLE_LOAD, "calls.load") \
	X("HailoRT", PYTHON_HAILO, "InferModel.configure", ROLE_NONE, "calls.derive") \
	X("HailoRT", PYTHON_HAILO, "ConfiguredInferModel.run", ROLE_INFER, "calls.plain") \
	X("HailoRT", PYTHON_HAILO, "ConfiguredInferModel.run_async", ROLE_START, "calls.start_hailo") \
	X("HailoRT", PYTHON_HAILO, "InferVStreams.infer", ROLE_INFER, "calls.plain")
/* clang-format on */

#endif
