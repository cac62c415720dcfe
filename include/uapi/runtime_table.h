/* SPDX-License-Identifier: MIT */
/*
 * The runtimes, and each entry point by which a C or C++ program reaches one. The preloaded library
 * makes its hooks from these rows, and `doctor` looks for them in a program.
 *
 * A row is X(RUNTIME, "symbol", ROLE, members...). The roles are those of uapi/runtime_api.h, and
 * the members those of struct entry_point, in hooks/preload/runtimes/entry_point.h. Arguments count
 * from 0, and a method's first is its object.
 */
#ifndef UAPI_RUNTIME_TABLE_H
#define UAPI_RUNTIME_TABLE_H

/* X(RUNTIME, "name", members of struct runtime...) */
#define RUNTIMES(X)                                                                              \
	X(OPENCV, "OpenCV", .version = opencv_version, .oldest = 400, .newest = 499)             \
	X(V4L2, "V4L2", .version = NULL)                                                         \
	X(ONNX, "ONNX Runtime", .version = onnx_version, .oldest = 100, .newest = 199,           \
	  .has_symbol_versions = true)                                                           \
	X(OPENVINO, "OpenVINO", .version = openvino_version, .oldest = 202200, .newest = 202699) \
	X(TORCH, "PyTorch", .version = NULL)                                                     \
	X(TENSORRT, "TensorRT", .version = tensorrt_version, .oldest = 800, .newest = 1199)      \
	X(CUDA, "CUDA", .has_symbol_versions = true)                                             \
	X(TFLITE, "TensorFlow Lite", .version = tflite_version, .oldest = 100, .newest = 299)    \
	X(RKNN, "RKNN", .version = rknn_generation, .oldest = 1, .newest = 2)                    \
	X(HAILO, "HailoRT", .version = hailo_version, .oldest = 400, .newest = 599)              \
	X(ACL, "ACL", .version = NULL)                                                           \
	X(CNRT, "CNRT", .version = NULL)

/* Parts of C++ names. size_t and int64_t are other types on 32 bits. */
#if __SIZEOF_LONG__ == 8
#define CXX_SIZE "m"
#define CXX_MILLISECONDS "NSt6chrono8durationIlSt5ratioILl1ELl1000EEEE"
#else
#define CXX_SIZE "j"
#define CXX_MILLISECONDS "NSt6chrono8durationIxSt5ratioILx1ELx1000EEEE"
#endif
#define CXX_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define CV_ARRAYS "RKNS_11_InputArrayERKNS_12_OutputArrayE"
#define OV_MODEL "RKSt10shared_ptrIKNS_5ModelEE"
#define HAILO_CALLBACK "St8functionIFvRKNS_24AsyncInferCompletionInfoEEE"
#define HAILO_PARAMETERS                                     \
	"ERNS_22ConfiguredNetworkGroupERKSt3mapI" CXX_STRING \
	"22hailo_vstream_params_tSt4lessIS9_ESaISt4pairIKS9_SA_EEE"

/* clang-format off */

/* Copies of a VideoCapture share its back end, which is word 3. */
#define CV_CAPTURE FIELD(0, 3)
#define CV_OPEN(X, symbol, ...) X(OPENCV, symbol, ROLE_NONE, .made = CV_CAPTURE, __VA_ARGS__)
#define CV_CLOSE(X, symbol) X(OPENCV, symbol, ROLE_NONE, .before = opencv_release)
#define CV_READ(X, symbol, role, ...) \
	X(OPENCV, symbol, role, .object = CV_CAPTURE, .before = opencv_read, __VA_ARGS__)
/* These make one picture of another, which shows what frame the thread is on. */
#define CV_CONVERT(X, symbol, ...) X(OPENCV, symbol, ROLE_NONE, __VA_ARGS__)

#define OPENCV_ENTRY_POINTS(X) \
	CV_OPEN(X, "_ZN2cv12VideoCaptureC1ERK" CXX_STRING "i", .name = STRING(1)) \
	CV_OPEN(X, "_ZN2cv12VideoCaptureC1ERK" CXX_STRING "iRKSt6vectorIiSaIiEE", .name = STRING(1)) \
	CV_OPEN(X, "_ZN2cv12VideoCapture4openERK" CXX_STRING "i", .name = STRING(1)) \
	CV_OPEN(X, "_ZN2cv12VideoCapture4openERK" CXX_STRING "iRKSt6vectorIiSaIiEE", .name = STRING(1)) \
	CV_OPEN(X, "_ZN2cv12VideoCaptureC1Eii", .after = opencv_name_camera) \
	CV_OPEN(X, "_ZN2cv12VideoCaptureC1EiiRKSt6vectorIiSaIiEE", .after = opencv_name_camera) \
	CV_OPEN(X, "_ZN2cv12VideoCapture4openEii", .after = opencv_name_camera) \
	CV_OPEN(X, "_ZN2cv12VideoCapture4openEiiRKSt6vectorIiSaIiEE", .after = opencv_name_camera) \
	CV_CLOSE(X, "_ZN2cv12VideoCapture7releaseEv") \
	CV_CLOSE(X, "_ZN2cv12VideoCaptureD0Ev") \
	CV_CLOSE(X, "_ZN2cv12VideoCaptureD1Ev") \
	CV_READ(X, "_ZN2cv12VideoCapture4readERKNS_12_OutputArrayE", ROLE_CAPTURE, .success = IF_TRUE, .fills = ARRAY(1)) \
	CV_READ(X, "_ZN2cv12VideoCapturersERNS_3MatE", ROLE_CAPTURE, .success = IF_FILLED, .fills = MAT(1)) \
	CV_READ(X, "_ZN2cv12VideoCapture4grabEv", ROLE_CAPTURE, .success = IF_TRUE) \
	CV_READ(X, "_ZN2cv12VideoCapture8retrieveERKNS_12_OutputArrayEi", ROLE_RETRIEVE, .success = IF_TRUE, .fills = ARRAY(1)) \
	CV_READ(X, "_ZN2cv12VideoCapture3setEid", ROLE_RETRIEVE, .words = 4) \
	X(OPENCV, "_ZN2cv11VideoWriter5writeERKNS_11_InputArrayE", ROLE_WRITE, .object = ARG(0), .reads = ARRAY(1)) \
	X(OPENCV, "_ZN2cv11VideoWriterlsERKNS_3MatE", ROLE_WRITE, .object = ARG(0), .reads = MAT(1)) \
	CV_CONVERT(X, "_ZN2cv6resizeE" CV_ARRAYS "NS_5Size_IiEEddi", .reads = ARRAY(0), .fills = ARRAY(1), .words = 9) \
	CV_CONVERT(X, "_ZN2cv8cvtColorE" CV_ARRAYS "ii", .reads = ARRAY(0), .fills = ARRAY(1)) \
	CV_CONVERT(X, "_ZN2cv8cvtColorE" CV_ARRAYS "iiNS_13AlgorithmHintE", .reads = ARRAY(0), .fills = ARRAY(1), .words = 5) \
	CV_CONVERT(X, "_ZN2cv10warpAffineE" CV_ARRAYS "S2_NS_5Size_IiEEiiRKNS_7Scalar_IdEE", .reads = ARRAY(0), .fills = ARRAY(1), .words = 8) \
	CV_CONVERT(X, "_ZN2cv14copyMakeBorderE" CV_ARRAYS "iiiiiRKNS_7Scalar_IdEE", .reads = ARRAY(0), .fills = ARRAY(1), .words = 8) \
	CV_CONVERT(X, "_ZNK2cv3Mat5cloneEv", .returns_object = true, .reads = MAT(0), .fills = MAT(RESULT)) \
	CV_CONVERT(X, "_ZNK2cv3Mat6copyToERKNS_12_OutputArrayE", .reads = MAT(0), .fills = ARRAY(1)) \
	CV_CONVERT(X, "_ZNK2cv3Mat9convertToERKNS_12_OutputArrayEidd", .reads = MAT(0), .fills = ARRAY(1), .words = 8)

/* libv4l2 makes its system calls directly, and so bypasses the hooks on ioctl() and read(). */
#define V4L2_ENTRY_POINTS(X) \
	X(V4L2, "v4l2_ioctl", ROLE_NONE, .before = libv4l2_before_ioctl, .after = libv4l2_after_ioctl) \
	X(V4L2, "v4l2_read", ROLE_NONE, .before = libv4l2_before_read, .after = libv4l2_after_read)

#define ONNX_ENTRY_POINTS(X) \
	X(ONNX, "OrtGetApiBase", ROLE_NONE, .leads_to = SLOTS_ONNX_BASE)

/*
 * A model, a compiled model and a request are handles. Word 0 points to the implementation, which
 * all copies of a handle share, so that pointer identifies the object.
 */
#define OV_LOAD(X, symbol, ...) \
	X(OPENVINO, symbol, ROLE_LOAD, .returns_object = true, .made = FIELD(RESULT, 0), .words = 6, __VA_ARGS__)
#define OV_REQUEST(X, symbol, role, ...) \
	X(OPENVINO, "_ZN2ov12InferRequest" symbol, role, .object = FIELD(0, 0), .request = FIELD(0, 0), __VA_ARGS__)

#define OPENVINO_ENTRY_POINTS(X) \
	OV_LOAD(X, "_ZNK2ov4Core10read_modelERK" CXX_STRING "S8_", .name = STRING(1)) \
	OV_LOAD(X, "_ZNK2ov4Core10read_modelERK" CXX_STRING "S8_RKSt3mapIS6_NS_3AnyESt4lessIS6_ESaISt4pairIS7_SA_EEE", .name = STRING(1)) \
	OV_LOAD(X, "_ZNK2ov4Core10read_modelERK" CXX_STRING "RKNS_6TensorE", .name = NONE) \
	OV_LOAD(X, "_ZN2ov4Core13compile_modelERK" CXX_STRING "RKSt3mapIS6_NS_3AnyESt4lessIS6_ESaISt4pairIS7_SA_EEE", .name = STRING(1)) \
	OV_LOAD(X, "_ZN2ov4Core13compile_modelERK" CXX_STRING "S8_RKSt3mapIS6_NS_3AnyESt4lessIS6_ESaISt4pairIS7_SA_EEE", .name = STRING(1)) \
	OV_LOAD(X, "_ZN2ov4Core13compile_modelE" OV_MODEL "RKSt3mapI" CXX_STRING "NS_3AnyESt4lessISD_ESaISt4pairIKSD_SE_EEE", .object = FIELD(1, 0)) \
	OV_LOAD(X, "_ZN2ov4Core13compile_modelE" OV_MODEL "RK" CXX_STRING "RKSt3mapISC_NS_3AnyESt4lessISC_ESaISt4pairISD_SG_EEE", .object = FIELD(1, 0)) \
	OV_LOAD(X, "_ZN2ov4Core13compile_modelE" OV_MODEL "RKNS_13RemoteContextERKSt3mapI" CXX_STRING "NS_3AnyESt4lessISG_ESaISt4pairIKSG_SH_EEE", .object = FIELD(1, 0)) \
	OV_LOAD(X, "_ZN2ov4Core12import_modelERSiRK" CXX_STRING "RKSt3mapIS7_NS_3AnyESt4lessIS7_ESaISt4pairIS8_SB_EEE", .name = NONE) \
	X(OPENVINO, "_ZN2ov13CompiledModel20create_infer_requestEv", ROLE_NONE, .returns_object = true, .object = FIELD(0, 0), .made = FIELD(RESULT, 0), .after = openvino_watch_request) \
	OV_REQUEST(X, "5inferEv", ROLE_INFER, .success = ALWAYS) \
	OV_REQUEST(X, "11start_asyncEv", ROLE_START, .success = ALWAYS) \
	OV_REQUEST(X, "4waitEv", ROLE_WAIT, .success = ALWAYS) \
	OV_REQUEST(X, "8wait_forE" CXX_MILLISECONDS, ROLE_WAIT, .success = IF_TRUE) \
	OV_REQUEST(X, OV_SET_CALLBACK, ROLE_NONE, .before = openvino_wrap_callback)
#define OV_SET_CALLBACK "12set_callbackESt8functionIFvNSt15__exception_ptr13exception_ptrEEE"

/*
 * A module is identified by word 0, a pointer that all its copies share. A method has its module's
 * pointer as word 5.
 */
#define TORCH_LOAD(X, arguments, ...) \
	X(TORCH, "_ZN5torch3jit4loadE" arguments, ROLE_LOAD, .returns_object = true, .made = FIELD(RESULT, 0), .words = 6, __VA_ARGS__)
#define TORCH_RUN(X, symbol, ...) X(TORCH, symbol, ROLE_INFER, .before = torch_check_device, __VA_ARGS__)
#define TORCH_CALL "_ZNK5torch3jit6MethodclESt6vectorIN3c106IValueESaIS4_EERKSt13unordered_mapI"
#define TORCH_PACKAGE "_ZN5torch8inductor22AOTIModelPackageLoader"

#define TORCH_ENTRY_POINTS(X) \
	TORCH_LOAD(X, "RK" CXX_STRING "St8optionalIN3c106DeviceEEb", .name = STRING(0)) \
	TORCH_LOAD(X, "RK" CXX_STRING "N3c108optionalINS9_6DeviceEEEb", .name = STRING(0)) \
	TORCH_LOAD(X, "RK" CXX_STRING "N3c108optionalINS9_6DeviceEEE", .name = STRING(0)) \
	TORCH_LOAD(X, "RKSsSt8optionalIN3c106DeviceEEb", .name = STRING(0)) \
	TORCH_LOAD(X, "RKSsN3c108optionalINS3_6DeviceEEEb", .name = STRING(0)) \
	TORCH_LOAD(X, "RKSsN3c108optionalINS3_6DeviceEEE", .name = STRING(0)) \
	TORCH_LOAD(X, "RSiSt8optionalIN3c106DeviceEEb", .name = NONE) \
	TORCH_RUN(X, TORCH_CALL CXX_STRING "S4_St4hashISD_ESt8equal_toISD_ESaISt4pairIKSD_S4_EEE", .returns_object = true, .object = FIELD(0, 5)) \
	TORCH_RUN(X, TORCH_CALL "SsS4_St4hashISsESt8equal_toISsESaISt4pairIKSsS4_EEE", .returns_object = true, .object = FIELD(0, 5)) \
	TORCH_RUN(X, "_ZN5torch3jit6Method3runERSt6vectorIN3c106IValueESaIS4_EE", .object = FIELD(0, 5)) \
	X(TORCH, TORCH_PACKAGE "C1ERK" CXX_STRING "S9_b" CXX_SIZE "a", ROLE_LOAD, .name = STRING(1), .made = ARG(0), .words = 6) \
	TORCH_RUN(X, TORCH_PACKAGE "3runERKSt6vectorIN2at6TensorESaIS4_EEPv", .returns_object = true, .object = ARG(0))

#define TENSORRT_ENTRY_POINTS(X) \
	X(TENSORRT, "createInferRuntime_INTERNAL", ROLE_NONE, .success = IF_NOT_NULL, .leads_to = SLOTS_TENSORRT_RUNTIME) \
	X(CUDA, "cudaStreamSynchronize", ROLE_WAIT, .request = ARG(0), .success = IF_ZERO) \
	X(CUDA, "cuStreamSynchronize", ROLE_WAIT, .request = ARG(0), .success = IF_ZERO) \
	X(CUDA, "cudaDeviceSynchronize", ROLE_WAIT, .request = LAST_REQUEST, .success = IF_ZERO)

/* The classes moved into tflite::impl in 2.12. @inner is the abbreviation of @space in a name. */
#define TFLITE_CLASSES(X, space, inner, pointee) \
	X(TFLITE, "_ZN" space "15FlatBufferModel13BuildFromFileEPKcPNS_13ErrorReporterE", ROLE_LOAD, .returns_object = true, .name = ARG(0), .made = FIELD(RESULT, 0)) \
	X(TFLITE, "_ZN" space "18InterpreterBuilderC1ERKN" inner "15FlatBufferModelERKNS_10OpResolverEPKNS_18InterpreterOptionsE", ROLE_NONE, .object = ARG(1), .made = ARG(0)) \
	X(TFLITE, "_ZN" space "18InterpreterBuilderclEPSt10unique_ptrIN" inner "11InterpreterESt14default_deleteI" pointee "EE", ROLE_NONE, .object = ARG(0), .made = FIELD(1, 0), .success = IF_ZERO) \
	X(TFLITE, "_ZN" space "11Interpreter6InvokeEv", ROLE_INFER, .object = ARG(0), .success = IF_ZERO) \
	X(TFLITE, "_ZN" space "15SignatureRunner6InvokeEv", ROLE_INFER, .object = ARG(0), .success = IF_ZERO) \
	X(TFLITE, "_ZN" space "11InterpreterD1Ev", ROLE_NONE, .released = ARG(0))

#define TFLITE_ENTRY_POINTS(X) \
	X(TFLITE, "TfLiteModelCreateFromFile", ROLE_LOAD, .name = ARG(0), .made = ARG(RESULT), .success = IF_NOT_NULL) \
	X(TFLITE, "TfLiteModelCreate", ROLE_LOAD, .made = ARG(RESULT), .success = IF_NOT_NULL) \
	X(TFLITE, "TfLiteInterpreterCreate", ROLE_LOAD, .object = ARG(0), .made = ARG(RESULT), .success = IF_NOT_NULL) \
	X(TFLITE, "TfLiteInterpreterInvoke", ROLE_INFER, .object = ARG(0), .success = IF_ZERO) \
	X(TFLITE, "TfLiteSignatureRunnerInvoke", ROLE_INFER, .object = ARG(0), .success = IF_ZERO) \
	X(TFLITE, "TfLiteInterpreterDelete", ROLE_NONE, .released = ARG(0)) \
	X(TFLITE, "TfLiteModelDelete", ROLE_NONE, .released = ARG(0)) \
	TFLITE_CLASSES(X, "6tflite", "S_", "S2_") \
	TFLITE_CLASSES(X, "6tflite4impl", "S0_", "S3_")

/* A context has 32 bits on 32-bit ARM, and so is always one word. */
#define RKNN_ENTRY_POINTS(X) \
	X(RKNN, "rknn_init", ROLE_LOAD, .made = FIELD(0, 0), .success = IF_ZERO, .before = rknn_name_model, .after = rknn_note_flags, .words = 5) \
	X(RKNN, "rknn_dup_context", ROLE_NONE, .object = FIELD(0, 0), .made = FIELD(1, 0), .success = IF_ZERO) \
	X(RKNN, "rknn_run", ROLE_INFER, .object = ARG(0), .request = ARG(0), .success = IF_ZERO, .before = rknn_check_run) \
	X(RKNN, "rknn_wait", ROLE_WAIT, .request = ARG(0), .success = IF_ZERO) \
	X(RKNN, "rknn_outputs_get", ROLE_WAIT, .object = ARG(0), .request = ARG(0), .success = IF_ZERO, .before = rknn_check_outputs) \
	X(RKNN, "rknn_destroy", ROLE_NONE, .released = ARG(0))

/*
 * These objects are identified by a pointer that all their copies share. It is word 1 of a virtual
 * stream or a job, and word 0 of a model.
 */
#define HAILO_MODEL "_ZN7hailort20ConfiguredInferModel"
#define HAILO_RUN(X, arguments) \
	X(HAILO, HAILO_MODEL "3runE" arguments CXX_MILLISECONDS, ROLE_INFER, .object = FIELD(0, 0), .success = IF_ZERO)
#define HAILO_RUN_ASYNC(X, arguments) \
	X(HAILO, HAILO_MODEL "9run_asyncE" arguments HAILO_CALLBACK, ROLE_START, .returns_object = true, .object = FIELD(0, 0), .before = hailo_wrap_callback, .after = hailo_note_job)
#define HAILO_STREAM(X, symbol, role, stream, ...) \
	X(HAILO, symbol, role, .object = stream, .success = IF_ZERO, .before = hailo_number_frame, .after = hailo_count_frame, __VA_ARGS__)

#define HAILO_ENTRY_POINTS(X) \
	X(HAILO, "hailo_create_hef_file", ROLE_LOAD, .name = ARG(1), .made = FIELD(0, 0), .success = IF_ZERO) \
	X(HAILO, "hailo_create_hef_buffer", ROLE_LOAD, .made = FIELD(0, 0), .success = IF_ZERO) \
	X(HAILO, "hailo_configure_vdevice", ROLE_LOAD, .object = ARG(1), .made = FIELD(3, 0), .success = IF_ZERO, .words = 5) \
	X(HAILO, "hailo_infer", ROLE_INFER, .object = ARG(0), .success = IF_ZERO, .words = 8) \
	X(HAILO, "hailo_create_input_vstreams", ROLE_NONE, .object = ARG(0), .success = IF_ZERO, .after = hailo_note_handles) \
	X(HAILO, "hailo_create_output_vstreams", ROLE_NONE, .object = ARG(0), .success = IF_ZERO, .after = hailo_note_handles) \
	HAILO_STREAM(X, "hailo_vstream_write_raw_buffer", ROLE_SUBMIT, ARG(0), .words = 3) \
	HAILO_STREAM(X, "hailo_vstream_read_raw_buffer", ROLE_WAIT, ARG(0), .words = 3) \
	X(HAILO, "_ZN7hailort3Hef6createERK" CXX_STRING, ROLE_LOAD, .returns_object = true, .name = STRING(0)) \
	X(HAILO, "_ZN7hailort15VStreamsBuilder21create_input_vstreams" HAILO_PARAMETERS, ROLE_NONE, .returns_object = true, .object = ARG(0), .after = hailo_note_streams) \
	X(HAILO, "_ZN7hailort15VStreamsBuilder22create_output_vstreams" HAILO_PARAMETERS, ROLE_NONE, .returns_object = true, .object = ARG(0), .after = hailo_note_streams) \
	HAILO_STREAM(X, "_ZN7hailort12InputVStream5writeERKNS_10MemoryViewE", ROLE_SUBMIT, FIELD(0, 1), .words = 2) \
	HAILO_STREAM(X, "_ZN7hailort12InputVStream5writeERK18hailo_pix_buffer_t", ROLE_SUBMIT, FIELD(0, 1), .words = 2) \
	HAILO_STREAM(X, "_ZN7hailort13OutputVStream4readENS_10MemoryViewE", ROLE_WAIT, FIELD(0, 1), .words = 3) \
	X(HAILO, "_ZN7hailort13InferVStreams5inferERKSt3mapI" CXX_STRING "NS_10MemoryViewESt4lessIS7_ESaISt4pairIKS7_S8_EEERSF_" CXX_SIZE, ROLE_INFER, .object = ARG(0), .success = IF_ZERO) \
	HAILO_RUN(X, "NS0_8BindingsE") \
	HAILO_RUN(X, "RKNS0_8BindingsE") \
	HAILO_RUN_ASYNC(X, "NS0_8BindingsE") \
	HAILO_RUN_ASYNC(X, "RKNS0_8BindingsE") \
	HAILO_RUN_ASYNC(X, "RKSt6vectorINS0_8BindingsESaIS2_EE") \
	X(HAILO, HAILO_MODEL "20wait_for_async_readyE" CXX_MILLISECONDS "j", ROLE_WAIT, .request = LAST_REQUEST, .success = NEVER, .words = 5) \
	X(HAILO, HAILO_MODEL "20wait_for_async_readyE" CXX_MILLISECONDS, ROLE_WAIT, .request = LAST_REQUEST, .success = NEVER, .words = 5) \
	X(HAILO, "_ZN7hailort13AsyncInferJob4waitE" CXX_MILLISECONDS, ROLE_WAIT, .success = IF_ZERO, .before = hailo_find_job)

#define ACL_ENTRY_POINTS(X) \
	X(ACL, "aclmdlLoadFromFile", ROLE_LOAD, .name = ARG(0), .made = INT_AT(1), .success = IF_ZERO) \
	X(ACL, "aclmdlLoadFromFileWithMem", ROLE_LOAD, .name = ARG(0), .made = INT_AT(1), .success = IF_ZERO, .words = 6) \
	X(ACL, "aclmdlLoadFromMem", ROLE_LOAD, .made = INT_AT(2), .success = IF_ZERO) \
	X(ACL, "aclmdlLoadFromMemWithMem", ROLE_LOAD, .made = INT_AT(2), .success = IF_ZERO, .words = 7) \
	X(ACL, "aclmdlLoadWithConfig", ROLE_LOAD, .made = INT_AT(1), .success = IF_ZERO) \
	X(ACL, "aclmdlExecute", ROLE_INFER, .object = INT(0), .success = IF_ZERO) \
	X(ACL, "aclmdlExecuteV2", ROLE_INFER, .object = INT(0), .success = IF_ZERO, .words = 5) \
	X(ACL, "aclmdlExecuteAsync", ROLE_SUBMIT, .object = INT(0), .request = ARG(3), .success = IF_ZERO) \
	X(ACL, "aclmdlExecuteAsyncV2", ROLE_SUBMIT, .object = INT(0), .request = ARG(3), .success = IF_ZERO, .words = 5) \
	X(ACL, "aclrtSynchronizeStream", ROLE_WAIT, .request = ARG(0), .success = IF_ZERO) \
	X(ACL, "aclrtSynchronizeStreamWithTimeout", ROLE_WAIT, .request = ARG(0), .success = IF_ZERO) \
	X(ACL, "aclrtSynchronizeDevice", ROLE_WAIT, .request = LAST_REQUEST, .success = IF_ZERO) \
	X(ACL, "aclmdlUnload", ROLE_NONE, .released = INT(0))

#define CNRT_ENTRY_POINTS(X) \
	X(CNRT, "cnrtLoadModel", ROLE_LOAD, .name = ARG(1), .made = FIELD(0, 0), .success = IF_ZERO) \
	X(CNRT, "cnrtLoadModelFromMem", ROLE_LOAD, .made = FIELD(0, 0), .success = IF_ZERO) \
	X(CNRT, "cnrtExtractFunction", ROLE_NONE, .object = ARG(1), .made = FIELD(0, 0), .success = IF_ZERO) \
	X(CNRT, "cnrtCreateRuntimeContext", ROLE_NONE, .object = ARG(1), .made = FIELD(0, 0), .success = IF_ZERO) \
	X(CNRT, "cnrtForkRuntimeContext", ROLE_NONE, .object = ARG(1), .made = FIELD(0, 0), .success = IF_ZERO) \
	X(CNRT, "cnrtInvokeRuntimeContext", ROLE_SUBMIT, .object = ARG(0), .request = ARG(2), .success = IF_ZERO) \
	X(CNRT, "cnrtInvokeRuntimeContext_V2", ROLE_SUBMIT, .object = ARG(0), .request = ARG(3), .success = IF_ZERO, .words = 5) \
	X(CNRT, "cnrtSyncQueue", ROLE_WAIT, .request = ARG(0), .success = IF_ZERO) \
	X(CNRT, "cnrtDestroyRuntimeContext", ROLE_NONE, .released = ARG(0)) \
	X(CNRT, "cnrtDestroyFunction", ROLE_NONE, .released = ARG(0)) \
	X(CNRT, "cnrtUnloadModel", ROLE_NONE, .released = ARG(0))

#define ENTRY_POINTS(X) \
	OPENCV_ENTRY_POINTS(X) V4L2_ENTRY_POINTS(X) ONNX_ENTRY_POINTS(X) OPENVINO_ENTRY_POINTS(X) \
	TORCH_ENTRY_POINTS(X) TENSORRT_ENTRY_POINTS(X) TFLITE_ENTRY_POINTS(X) RKNN_ENTRY_POINTS(X) \
	HAILO_ENTRY_POINTS(X) ACL_ENTRY_POINTS(X) CNRT_ENTRY_POINTS(X)

/*
 * Entry points that have no symbol, and are called through a table of functions. Each is entry
 * number @slot of its table, and the table is found from the result of a row that has .leads_to.
 * The slot is valid from version @since, and up to but not including @until, unless that is zero.
 */
#define ONNX_SLOT(X, number, first, name, role, ...) \
	X(ONNX, "OrtApi::" name, role, .table = SLOTS_ONNX_API, .slot = number, .since = first, __VA_ARGS__)
#define ONNX_LOAD(X, number, first, name, ...) ONNX_SLOT(X, number, first, name, ROLE_LOAD, .success = IF_NULL, __VA_ARGS__)
#define ONNX_RUN(X, number, first, name, role, ...) ONNX_SLOT(X, number, first, name, role, .object = ARG(0), .success = IF_NULL, __VA_ARGS__)

/*
 * Word 1 of a TensorRT object points to its implementation. These slots are in that one's vtable.
 */
#define TRT_SLOT(X, class, number, first, past, name, role, ...) \
	X(TENSORRT, name, role, .table = SLOTS_TENSORRT_##class, .slot = number, .since = first, .until = past, __VA_ARGS__)
#define TRT_LOAD(X, ...) \
	TRT_SLOT(X, RUNTIME, __VA_ARGS__, "IRuntime::deserializeCudaEngine", ROLE_LOAD, .made = FIELD(RESULT, 1), .success = IF_NOT_NULL, .leads_to = SLOTS_TENSORRT_ENGINE)
#define TRT_CONTEXT(X, ...) \
	TRT_SLOT(X, ENGINE, __VA_ARGS__, "ICudaEngine::createExecutionContext", ROLE_NONE, .object = ARG(0), .made = FIELD(RESULT, 1), .success = IF_NOT_NULL, .leads_to = SLOTS_TENSORRT_CONTEXT)
#define TRT_EXECUTE(X, ...) \
	TRT_SLOT(X, CONTEXT, __VA_ARGS__, "IExecutionContext::execute", ROLE_INFER, .object = ARG(0), .success = IF_TRUE)
#define TRT_ENQUEUE(X, stream, ...) \
	TRT_SLOT(X, CONTEXT, __VA_ARGS__, "IExecutionContext::enqueue", ROLE_SUBMIT, .object = ARG(0), .request = ARG(stream), .success = IF_TRUE, .words = 5)

#define SLOT_ENTRY_POINTS(X) \
	X(ONNX, "OrtApiBase::GetApi", ROLE_NONE, .table = SLOTS_ONNX_BASE, .success = IF_NOT_NULL, .leads_to = SLOTS_ONNX_API, .before = onnx_take_api_version) \
	ONNX_LOAD(X, 7, 101, "CreateSession", .name = ARG(1), .made = FIELD(3, 0)) \
	ONNX_LOAD(X, 8, 101, "CreateSessionFromArray", .made = FIELD(4, 0), .words = 5) \
	ONNX_LOAD(X, 168, 108, "CreateSessionWithPrepackedWeightsContainer", .name = ARG(1), .made = FIELD(4, 0), .words = 5) \
	ONNX_LOAD(X, 169, 108, "CreateSessionFromArrayWithPrepackedWeightsContainer", .made = FIELD(5, 0), .words = 6) \
	ONNX_RUN(X, 9, 101, "Run", ROLE_INFER, .words = 8) \
	ONNX_RUN(X, 133, 105, "RunWithBinding", ROLE_INFER, .words = 3) \
	ONNX_RUN(X, 260, 116, "RunAsync", ROLE_START, .words = 10, .before = onnx_wrap_callback, .after = onnx_check_start) \
	ONNX_SLOT(X, 95, 101, "ReleaseSession", ROLE_NONE, .released = ARG(0)) \
	TRT_LOAD(X, 2, 800, 1000) TRT_LOAD(X, 3, 1000, 0) TRT_LOAD(X, 4, 1000, 1100) \
	TRT_LOAD(X, 23, 1007, 1100) TRT_LOAD(X, 22, 1100, 0) \
	TRT_CONTEXT(X, 11, 800, 1000) TRT_CONTEXT(X, 13, 800, 1000) TRT_CONTEXT(X, 5, 1000, 0) \
	TRT_CONTEXT(X, 6, 1000, 1100) TRT_CONTEXT(X, 55, 1012, 1100) TRT_CONTEXT(X, 47, 1100, 0) \
	TRT_EXECUTE(X, 2, 800, 1000) TRT_EXECUTE(X, 23, 800, 1000) \
	TRT_EXECUTE(X, 16, 1000, 1100) TRT_EXECUTE(X, 15, 1100, 0) \
	TRT_ENQUEUE(X, 3, 3, 800, 1000) TRT_ENQUEUE(X, 2, 24, 800, 1000) TRT_ENQUEUE(X, 1, 44, 805, 1000) \
	TRT_ENQUEUE(X, 1, 37, 1000, 1100) TRT_ENQUEUE(X, 1, 36, 1100, 0)

/* clang-format on */

#endif
