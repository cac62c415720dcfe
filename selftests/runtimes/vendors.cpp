// SPDX-License-Identifier: MIT
#include "vendors.h"

#include <cassert>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

void (*vendors_work)(void);
int vendors_version;

static int64_t now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static int run(void)
{
	if (vendors_work)
		vendors_work();
	else
		usleep(RUN_MS * 1000);
	errno = EDOM;
	return 0;
}

static void *load(void)
{
	usleep(LOAD_MS * 1000);
	return malloc(1);
}

/* One device, which does what it is given in turn. */
static int64_t busy_until;

static int submit(void)
{
	busy_until = std::max(busy_until, now_ms() + 1) + RUN_MS;
	return 0;
}

static int synchronize(void)
{
	while (now_ms() < busy_until)
		usleep(500);
	return 0;
}

int rknn_init(rknn_context *context, void *model, uint32_t size, uint32_t flag, void *extend)
{
	assert(extend == TOKEN(4));
	*context = (uintptr_t)load();
	*(char *)*context = (char)flag;
	return !size && !strcmp((char *)model, "missing.rknn") ? -6 : 0;
}

int rknn_dup_context(rknn_context *in, rknn_context *out)
{
	*out = (uintptr_t)memcpy(malloc(1), (void *)*in, 1);
	return 0;
}

int rknn_run(rknn_context context, rknn_run_extend *extend)
{
	if (extend && extend->timeout_ms < 0)
		return -2;
	return *(char *)context || (extend && extend->non_block) ? submit() : run();
}

int rknn_wait(rknn_context, rknn_run_extend *)
{
	return synchronize();
}

int rknn_outputs_get(rknn_context context, uint32_t, void *, void *)
{
	return *(char *)context ? 0 : synchronize();
}

int rknn_destroy(rknn_context context)
{
	free((void *)context);
	return 0;
}

const char *TfLiteVersion(void)
{
	return vendors_version ? "7.3.0" : "2.16.1";
}

void *TfLiteModelCreateFromFile(const char *)
{
	return load();
}

void *TfLiteInterpreterCreate(const void *, const void *)
{
	return load();
}

int TfLiteInterpreterInvoke(void *)
{
	return run();
}

namespace tflite::impl
{
std::unique_ptr<FlatBufferModel> FlatBufferModel::BuildFromFile(const char *, ErrorReporter *)
{
	free(load());
	return std::make_unique<FlatBufferModel>();
}

InterpreterBuilder::InterpreterBuilder(const FlatBufferModel &, const OpResolver &,
				       const InterpreterOptions *)
{
}

int InterpreterBuilder::operator()(std::unique_ptr<Interpreter> *interpreter)
{
	*interpreter = std::make_unique<Interpreter>();
	return 0;
}

/* One interface calls the other. */
int Interpreter::Invoke()
{
	return TfLiteInterpreterInvoke(this);
}

Interpreter::~Interpreter()
{
}
} // namespace tflite::impl

int aclmdlLoadFromFileWithMem(const char *, uint32_t *id, void *work, void *, void *, void *last)
{
	static uint32_t next_id;

	assert(work == TOKEN(2) && last == TOKEN(5));
	free(load());
	*id = next_id++;
	return 0;
}

int aclmdlExecute(uint32_t, const void *, void *)
{
	return run();
}

int aclmdlExecuteAsync(uint32_t, const void *, void *, void *)
{
	return submit();
}

int aclrtSynchronizeStream(void *)
{
	return synchronize();
}

int cnrtLoadModel(void **model, const char *)
{
	return !(*model = load());
}

int cnrtExtractFunction(void **function, void *, const char *)
{
	return !(*function = malloc(1));
}

int cnrtCreateRuntimeContext(void **context, void *, void *)
{
	return !(*context = malloc(1));
}

int cnrtInvokeRuntimeContext_V2(void *, void *, void *, void *, void *extra)
{
	assert(extra == TOKEN(4));
	return submit();
}

int cnrtSyncQueue(void *)
{
	return synchronize();
}

int hailo_get_library_version(uint32_t version[3])
{
	version[0] = 4;
	version[1] = 23;
	version[2] = 0;
	return 0;
}

int hailo_create_hef_file(void **hef, const char *)
{
	return !(*hef = load());
}

int hailo_configure_vdevice(void *, void *, void *, void **groups, size_t *count)
{
	*count = 1;
	return !(*groups = load());
}

int hailo_infer(void *, void *, void *, void *, void *, void *, void *seventh, size_t frames)
{
	assert(seventh == TOKEN(6) && frames == 1);
	return run();
}

/* Each stream is a semaphore, and a write to the first input posts to every output. */
static sem_t inputs[2], outputs[2];

static int streams_make(sem_t *all, size_t count, void **streams)
{
	for (size_t i = 0; i < count; i++)
		sem_init((sem_t *)(streams[i] = &all[i]), 0, 0);
	return 0;
}

int hailo_create_input_vstreams(void *, const void *, size_t count, void **streams)
{
	return streams_make(inputs, count, streams);
}

int hailo_create_output_vstreams(void *, const void *, size_t count, void **streams)
{
	return streams_make(outputs, count, streams);
}

int hailo_vstream_write_raw_buffer(void *stream, const void *, size_t)
{
	return stream == inputs ? sem_post(&outputs[0]) || sem_post(&outputs[1]) : 0;
}

int hailo_vstream_read_raw_buffer(void *stream, void *, size_t)
{
	sem_wait((sem_t *)stream);
	return stream == outputs ? run() : 0;
}

namespace hailort
{
struct Job {
	std::function<void(const AsyncInferCompletionInfo &)> callback;
	pthread_t thread;
};

static void *job_run(void *job)
{
	run();
	((Job *)job)->callback({ 0 });
	return nullptr;
}

int ConfiguredInferModel::run(const Bindings &, std::chrono::milliseconds timeout)
{
	assert(timeout.count() == 1234);
	return ::run();
}

Expected<AsyncInferJob>
ConfiguredInferModel::run_async(const Bindings &bindings,
				std::function<void(const AsyncInferCompletionInfo &)> callback)
{
	Expected<AsyncInferJob> result = {};

	if (bindings.input.empty()) {
		result.m_status = 2;
		return result;
	}
	auto job = std::make_shared<Job>();

	job->callback = callback;
	pthread_create(&job->thread, nullptr, job_run, job.get());
	result.m_value.m_pimpl = job;
	return result;
}

int AsyncInferJob::wait(std::chrono::milliseconds)
{
	return pthread_join(((Job *)m_pimpl.get())->thread, nullptr);
}
} // namespace hailort

int32_t getInferLibVersion(void)
{
	return vendors_version / 100 * (vendors_version < 1000 ? 1000 : 10000) +
	       vendors_version % 100 * 100 + 1;
}

int cudaStreamSynchronize(void *)
{
	return synchronize();
}

static void *tensorrt_object(void *const *functions)
{
	TensorRTObject *object = new TensorRTObject;

	object->mImpl = new TensorRTObject::Implementation{ functions };
	return object;
}

static bool tensorrt_execute(void *, void *bindings)
{
	return bindings == TOKEN(1) && !run();
}

static bool tensorrt_enqueue(void *, void *)
{
	return !submit();
}

/* A table of 64 functions in read-only memory, as a class has. Those of every version are in it. */
struct ContextTable {
	bool (*functions[64])(void *, void *) = {};
	constexpr ContextTable()
	{
		functions[15] = functions[16] = functions[23] = tensorrt_execute;
		functions[36] = functions[37] = functions[44] = tensorrt_enqueue;
	}
};

struct FactoryTable {
	void *(*functions[64])(void *) = {};
	constexpr FactoryTable(int slot, int other, void *(*function)(void *))
	{
		functions[slot] = functions[other] = function;
	}
};

static void *tensorrt_create_context(void *)
{
	static constexpr ContextTable table;

	return tensorrt_object((void *const *)table.functions);
}

static void *tensorrt_deserialize(void *)
{
	static constexpr FactoryTable table(5, 11, tensorrt_create_context);

	free(load());
	return tensorrt_object((void *const *)table.functions);
}

void *createInferRuntime_INTERNAL(void *, int32_t)
{
	static constexpr FactoryTable table(2, 3, tensorrt_deserialize);

	return tensorrt_object((void *const *)table.functions);
}

namespace cv
{
int getVersionMajor()
{
	return 4;
}

int getVersionMinor()
{
	return 6;
}

Mat::Mat() : flags(), dims(), rows(), cols(), data(), datastart(), self(this)
{
}

Mat::Mat(const Mat &) : Mat()
{
}

Mat Mat::clone() const
{
	return Mat();
}

void Mat::convertTo(const _OutputArray &, int type, double alpha, double beta) const
{
	assert(type == 5 && alpha == 0.25 && beta == -1.5);
}
} // namespace cv
