/* SPDX-License-Identifier: MIT */
/*
 * Stand-ins for accelerators' runtimes, with the names, arguments and layouts of their public
 * headers. A model takes RUN_MS, and loading one LOAD_MS. Each function aborts on an argument that
 * is not what caller.cpp passes, so that a hook which garbles one is caught.
 */
#ifndef SELFTESTS_RUNTIMES_VENDORS_H
#define SELFTESTS_RUNTIMES_VENDORS_H

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#define RUN_MS 10
#define LOAD_MS 15
/* As argument number N of a function that has no use for it. */
#define TOKEN(n) ((void *)(uintptr_t)(0x1000 + (n)))

extern "C" {

/* Unless it is NULL, a model calls this in place of its work. */
extern void (*vendors_work)(void);
/* What each runtime says of itself, as 100 times the major version plus the minor one. */
extern int vendors_version;

typedef uintptr_t rknn_context;
struct rknn_run_extend {
	uint64_t frame_id;
	int32_t non_block, timeout_ms, fence_fd;
};
int rknn_init(rknn_context *context, void *model, uint32_t size, uint32_t flag, void *extend);
int rknn_dup_context(rknn_context *in, rknn_context *out);
int rknn_run(rknn_context context, rknn_run_extend *extend);
int rknn_wait(rknn_context context, rknn_run_extend *extend);
int rknn_outputs_get(rknn_context context, uint32_t count, void *outputs, void *extend);
int rknn_destroy(rknn_context context);

const char *TfLiteVersion(void);
void *TfLiteModelCreateFromFile(const char *path);
void *TfLiteInterpreterCreate(const void *model, const void *options);
int TfLiteInterpreterInvoke(void *interpreter);

int aclmdlLoadFromFileWithMem(const char *path, uint32_t *id, void *work, void *work_size,
			      void *weights, void *weights_size);
int aclmdlExecute(uint32_t id, const void *input, void *output);
int aclmdlExecuteAsync(uint32_t id, const void *input, void *output, void *stream);
int aclrtSynchronizeStream(void *stream);

int cnrtLoadModel(void **model, const char *path);
int cnrtExtractFunction(void **function, void *model, const char *symbol);
int cnrtCreateRuntimeContext(void **context, void *function, void *extra);
int cnrtInvokeRuntimeContext_V2(void *context, void *descriptors, void *buffers, void *queue,
				void *extra);
int cnrtSyncQueue(void *queue);

int hailo_get_library_version(uint32_t version[3]);
int hailo_create_hef_file(void **hef, const char *path);
int hailo_configure_vdevice(void *device, void *hef, void *parameters, void **groups,
			    size_t *count);
int hailo_infer(void *group, void *, void *, void *, void *, void *, void *, size_t frames);
int hailo_create_input_vstreams(void *group, const void *parameters, size_t count, void **streams);
int hailo_create_output_vstreams(void *group, const void *parameters, size_t count, void **streams);
int hailo_vstream_write_raw_buffer(void *stream, const void *buffer, size_t size);
int hailo_vstream_read_raw_buffer(void *stream, void *buffer, size_t size);

int32_t getInferLibVersion(void);
void *createInferRuntime_INTERNAL(void *logger, int32_t version);
int cudaStreamSynchronize(void *stream);
}

/* Each public class of TensorRT passes its calls on to virtual functions of its implementation. */
struct TensorRTObject {
	virtual ~TensorRTObject() = default;
	struct Implementation {
		void *const *functions;
	} * mImpl;

	template <class Result, class... Arguments> Result call(int slot, Arguments... arguments)
	{
		return ((Result(*)(void *, Arguments...))mImpl->functions[slot])(mImpl,
										 arguments...);
	}
};

/* Their places in NvInferImpl.h, after the two destructors. */
struct TensorRTSlots {
	int deserialize, create_context, execute_v2, enqueue_v3;
};

static inline TensorRTSlots tensorrt_slots(int version)
{
	return version < 1000 ? TensorRTSlots{ 2, 11, 23, 44 } :
	       version < 1100 ? TensorRTSlots{ 3, 5, 16, 37 } :
				TensorRTSlots{ 3, 5, 15, 36 };
}

namespace tflite
{
class ErrorReporter;
class OpResolver;
class InterpreterOptions;
namespace impl
{
struct Interpreter {
	int Invoke();
	~Interpreter();
};
struct FlatBufferModel {
	static std::unique_ptr<FlatBufferModel> BuildFromFile(const char *path, ErrorReporter *);
};
struct InterpreterBuilder {
	InterpreterBuilder(const FlatBufferModel &, const OpResolver &, const InterpreterOptions *);
	int operator()(std::unique_ptr<Interpreter> *interpreter);
};
} // namespace impl
} // namespace tflite

namespace hailort
{
template <class T> struct Expected {
	T m_value;
	int m_status;
};
struct AsyncInferCompletionInfo {
	int status;
};
struct AsyncInferJob {
	virtual ~AsyncInferJob() = default;
	int wait(std::chrono::milliseconds timeout);
	std::shared_ptr<void> m_pimpl;
	bool m_should_wait_in_dtor;
};
struct ConfiguredInferModel {
	struct Bindings {
		std::string input;
	};
	int run(const Bindings &bindings, std::chrono::milliseconds timeout);
	Expected<AsyncInferJob>
	run_async(const Bindings &bindings,
		  std::function<void(const AsyncInferCompletionInfo &)> callback);
	std::shared_ptr<void> m_pimpl;
};
} // namespace hailort

/* OpenCV is tested for real. These two are for their floating-point arguments and result. */
namespace cv
{
int getVersionMajor();
int getVersionMinor();
struct _OutputArray {
	int flags;
	void *obj;
};
struct Mat {
	int flags, dims, rows, cols;
	const void *data, *datastart, *self;
	Mat();
	Mat(const Mat &);
	Mat clone() const;
	void convertTo(const _OutputArray &to, int type, double alpha, double beta) const;
};
} // namespace cv

#endif
