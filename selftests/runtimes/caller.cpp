// SPDX-License-Identifier: MIT
/* caller SCENARIO [VERSION]: uses the stand-ins of vendors.h. Each model is run FRAMES times. */
#include <cassert>
#include <cerrno>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "vendors.h"

#define FRAMES 4
#define REPEAT for (int frame = 0; frame < FRAMES; frame++)
#define CHECK(call) assert(!(call))

static rknn_context rknn_open(const char *path, uint32_t flag = 0)
{
	rknn_context context;

	CHECK(rknn_init(&context, (void *)path, 0, flag, TOKEN(4)));
	return context;
}

static void rknn(void)
{
	rknn_context blocking = rknn_open("models/blocking.rknn"), copy;
	rknn_context waited = rknn_open("waited.rknn"), ahead = rknn_open("ahead.rknn", 4);
	rknn_run_extend extend = { 0, 1 };

	CHECK(rknn_dup_context(&blocking, &copy));
	REPEAT
	{
		errno = 0;
		CHECK(rknn_run(frame % 2 ? blocking : copy, nullptr) || errno != EDOM);
		CHECK(rknn_outputs_get(blocking, 1, nullptr, nullptr));
		CHECK(rknn_run(waited, &extend) || rknn_wait(waited, &extend));
	}
	REPEAT CHECK(rknn_run(ahead, nullptr) || rknn_outputs_get(ahead, 1, nullptr, nullptr));
}

static void failures(void)
{
	rknn_context context = rknn_open("model.rknn"), missing;
	rknn_run_extend refused = { 0, 0, -1 };

	assert(rknn_init(&missing, (void *)"missing.rknn", 0, 0, TOKEN(4)) == -6);
	assert(rknn_run(context, &refused) == -2);
	REPEAT CHECK(rknn_run(context, nullptr));
}

static void reloads(void)
{
	rknn_context kept = rknn_open("kept.rknn");

	REPEAT
	{
		rknn_context context = rknn_open(frame % 2 ? "night.rknn" : "day.rknn");

		CHECK(rknn_run(kept, nullptr) || rknn_run(context, nullptr) ||
		      rknn_destroy(context));
	}
}

static void lite(void)
{
	void *plain = TfLiteInterpreterCreate(TfLiteModelCreateFromFile("c.tflite"), nullptr);
	auto model = tflite::impl::FlatBufferModel::BuildFromFile("cxx.tflite", nullptr);
	std::unique_ptr<tflite::impl::Interpreter> interpreter;

	CHECK(tflite::impl::InterpreterBuilder(*model, *(tflite::OpResolver *)TOKEN(2),
					       nullptr)(&interpreter));
	REPEAT CHECK(TfLiteInterpreterInvoke(plain) || interpreter->Invoke());
}

static uint32_t acl_open(const char *path)
{
	uint32_t id;

	CHECK(aclmdlLoadFromFileWithMem(path, &id, TOKEN(2), TOKEN(3), TOKEN(4), TOKEN(5)));
	return id;
}

static void acl(void)
{
	uint32_t blocking = acl_open("blocking.om"), waited = acl_open("waited.om");
	uint32_t alone = acl_open("alone.om");

	REPEAT
	{
		CHECK(aclmdlExecute(blocking, nullptr, nullptr));
		CHECK(aclmdlExecuteAsync(waited, nullptr, nullptr, nullptr));
		CHECK(aclrtSynchronizeStream(nullptr));
	}
	REPEAT CHECK(aclmdlExecuteAsync(alone, nullptr, nullptr, TOKEN(3)));
}

static void cnrt(void)
{
	void *model, *function, *context;

	CHECK(cnrtLoadModel(&model, "net.cambricon") ||
	      cnrtExtractFunction(&function, model, "f") ||
	      cnrtCreateRuntimeContext(&context, function, nullptr));
	REPEAT CHECK(cnrtInvokeRuntimeContext_V2(context, nullptr, nullptr, TOKEN(3), TOKEN(4)) ||
		     cnrtSyncQueue(TOKEN(3)));
}

static void *hailo_open(const char *path)
{
	void *hef, *group;
	size_t count;

	CHECK(hailo_create_hef_file(&hef, path) ||
	      hailo_configure_vdevice(nullptr, hef, nullptr, &group, &count));
	return group;
}

static void *hailo_read(void *outputs)
{
	REPEAT CHECK(hailo_vstream_read_raw_buffer(((void **)outputs)[0], nullptr, 0) ||
		     hailo_vstream_read_raw_buffer(((void **)outputs)[1], nullptr, 0));
	return nullptr;
}

static void hailo(void)
{
	void *blocking = hailo_open("blocking.hef"), *streamed = hailo_open("streamed.hef");
	hailort::ConfiguredInferModel model = { std::make_shared<int>() };
	auto owned = std::make_shared<int>();
	void *inputs[2], *outputs[2];
	pthread_t reader;

	REPEAT CHECK(hailo_infer(blocking, 0, 0, 0, 0, 0, TOKEN(6), 1));

	CHECK(hailo_create_input_vstreams(streamed, nullptr, 2, inputs) ||
	      hailo_create_output_vstreams(streamed, nullptr, 2, outputs));
	pthread_create(&reader, nullptr, hailo_read, outputs);
	REPEAT CHECK(usleep(frame % 2 ? 0 : 3000 * RUN_MS) ||
		     hailo_vstream_write_raw_buffer(inputs[0], nullptr, 0) ||
		     hailo_vstream_write_raw_buffer(inputs[1], nullptr, 0));
	pthread_join(reader, nullptr);

	for (int i = 0; i < FRAMES / 2; i++) {
		auto job = model.run_async({ "x" }, [owned](auto &) { ++*owned; });

		CHECK(job.m_status || job.m_value.wait({}) ||
		      model.run({ "x" }, std::chrono::milliseconds(1234)));
	}
	assert(model.run_async({}, [owned](auto &) { ++*owned; }).m_status == 2);
	assert(*owned == FRAMES / 2 && owned.use_count() == 1);
}

static TensorRTObject *tensorrt_open(void)
{
	TensorRTSlots slots = tensorrt_slots(vendors_version);

	return ((TensorRTObject *)createInferRuntime_INTERNAL(nullptr, 0))
		->call<TensorRTObject *>(slots.deserialize)
		->call<TensorRTObject *>(slots.create_context);
}

static void tensorrt(void)
{
	TensorRTObject *blocking = tensorrt_open(), *waited = tensorrt_open();
	TensorRTSlots slots = tensorrt_slots(vendors_version);
	TensorRTObject *alone = tensorrt_open();

	REPEAT
	{
		assert(blocking->call<bool>(slots.execute_v2, TOKEN(1)));
		assert(waited->call<bool>(slots.enqueue_v3, TOKEN(1)));
		CHECK(cudaStreamSynchronize(TOKEN(1)));
	}
	REPEAT assert(alone->call<bool>(slots.enqueue_v3, TOKEN(2)));
}

static void values(void)
{
	cv::Mat picture, copy = picture.clone();

	assert(copy.self == &copy);
	picture.convertTo({ 1 << 16, &copy }, 5, 0.25, -1.5);
	CHECK(rknn_run(rknn_open("model.rknn"), nullptr));
}

static jmp_buf jump;
static int destroyed;

struct Witness {
	~Witness()
	{
		destroyed++;
	}
};

static __attribute__((noinline)) int run_deeper(rknn_context context)
{
	volatile char room[512] = {};

	return rknn_run(context, nullptr) + room[0];
}

static void *run_until_cancelled(void *context)
{
	Witness witness;

	rknn_run((rknn_context)context, nullptr);
	return nullptr;
}

/* One call is left in the way of @escape, and then the others are made from further down. */
static void run_after(void (*escape)(rknn_context))
{
	rknn_context context = rknn_open("model.rknn");

	escape(context);
	vendors_work = nullptr;
	REPEAT CHECK(run_deeper(context));
}

static void exception(void)
{
	run_after([](rknn_context context) {
		vendors_work = [] { throw 7; };
		try {
			Witness witness;

			rknn_run(context, nullptr);
		} catch (int value) {
			assert(value == 7);
		}
		assert(destroyed == 1);
	});
}

static void jumps(void)
{
	run_after([](rknn_context context) {
		vendors_work = [] { longjmp(jump, 1); };
		if (!setjmp(jump))
			rknn_run(context, nullptr), abort();
	});
}

static void cancel(void)
{
	run_after([](rknn_context context) {
		pthread_t thread;
		void *result;

		vendors_work = [] { pthread_cancel(pthread_self()), pause(); };
		pthread_create(&thread, nullptr, run_until_cancelled, (void *)context);
		pthread_join(thread, &result);
		assert(result == PTHREAD_CANCELED && destroyed == 1);
	});
}

static void lookup(void)
{
	void *library = dlopen("libvendors.so", RTLD_NOW);
	auto run = (decltype(&rknn_run))dlsym(library, "rknn_run");
	auto global = (decltype(&rknn_run))dlsym(RTLD_DEFAULT, "rknn_run");
	rknn_context context = rknn_open("model.rknn");

	assert(!dlerror() && dlsym(RTLD_NEXT, "abs") == (void *)(int (*)(int))abs);
	for (void *handle : { library, (void *)RTLD_DEFAULT, dlopen(nullptr, RTLD_NOW) })
		assert(!dlsym(handle, "OrtGetApiBase") && strstr(dlerror(), "OrtGetApiBase"));
	REPEAT CHECK((frame % 2 ? run : global)(context, nullptr));
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenarios[] = { { "rknn", rknn },	   { "failures", failures }, { "reloads", reloads },
		       { "lite", lite },	   { "acl", acl },	     { "cnrt", cnrt },
		       { "hailo", hailo },	   { "tensorrt", tensorrt }, { "values", values },
		       { "exception", exception }, { "jumps", jumps },	     { "cancel", cancel },
		       { "lookup", lookup } };

	vendors_version = argc > 2 ? atoi(argv[2]) : 0;
	for (const auto &scenario : scenarios)
		if (!strcmp(argv[1], scenario.name))
			return scenario.play(), puts("done") < 0;
	return 2;
}
