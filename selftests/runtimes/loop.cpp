// SPDX-License-Identifier: MIT
/*
 * loop SCENARIO SOURCE BACKEND [SINK]: a camera's loop with the real OpenCV and ONNX Runtime. It takes
 * 5 ms of its own over each frame, and prints how many there were.
 */
#include <cassert>
#include <cstdio>
#include <cstring>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <onnxruntime_c_api.h>
#include <opencv2/imgproc.hpp>
#include <opencv2/videoio.hpp>

#define SIDE 32
#define CHECK(call) assert(!(call))

static const OrtApi *ort;
static cv::VideoWriter writer;
static sem_t done;
static int frames;

static OrtSession *model_open(const char *path)
{
	OrtSessionOptions *options;
	OrtSession *session;
	OrtEnv *environment;

	CHECK(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "loop", &environment) ||
	      ort->DisableTelemetryEvents(environment) || ort->CreateSessionOptions(&options) ||
	      ort->SetIntraOpNumThreads(options, 2) ||
	      ort->CreateSession(environment, path, options, &session));
	return session;
}

static void model_finish(void *semaphore, OrtValue **, size_t count, OrtStatusPtr status)
{
	assert(count == 1 && !status);
	sem_post((sem_t *)semaphore);
}

static void model_run(OrtSession *session, const cv::Mat &frame, bool waits)
{
	const int64_t shape[] = { 1, 3, SIDE, SIDE };
	const char *input_name = "x", *output_name = "y";
	OrtValue *input, *output = nullptr;
	OrtMemoryInfo *memory;
	cv::Mat small, floats;

	cv::resize(frame, small, { SIDE, SIDE });
	small.convertTo(floats, CV_32F, 1.0 / 255);
	CHECK(ort->CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &memory) ||
	      ort->CreateTensorWithDataAsOrtValue(memory, floats.data,
						  sizeof(float) * 3 * SIDE * SIDE, shape, 4,
						  ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &input));
	if (waits)
		CHECK(ort->Run(session, nullptr, &input_name, &input, 1, &output_name, 1, &output));
	else
		CHECK(ort->RunAsync(session, nullptr, &input_name, &input, 1, &output_name, 1,
				    &output, model_finish, &done) ||
		      sem_wait(&done));
	ort->ReleaseValue(output);
}

static OrtSession *detect, *classify;

static void process(const cv::Mat &frame)
{
	model_run(detect, frame, true);
	model_run(classify, frame, false);
	usleep(5000);
	writer << frame;
	frames++;
}

static int queue[2];

/* The pictures stay, so that no address is used twice. */
static void *work(void *)
{
	for (cv::Mat *frame; read(queue[0], &frame, sizeof(frame)) > 0;)
		process(*frame);
	return nullptr;
}

int main(int argc, char **argv)
{
	int backend = strcmp(argv[3], "ffmpeg") ? cv::CAP_GSTREAMER : cv::CAP_FFMPEG;
	cv::VideoCapture camera = cv::VideoCapture(argv[2], backend);
	pthread_t worker;
	cv::Mat frame;

	ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
	detect = model_open("detect.onnx");
	classify = model_open("classify.onnx");
	sem_init(&done, 0, 0);
	assert(camera.isOpened() &&
	       writer.open(argv[4], backend, cv::VideoWriter::fourcc('M', 'J', 'P', 'G'), 30,
			   { 64, 48 }));
	if (!strcmp(argv[1], "read")) {
		while (camera.read(frame))
			process(frame);
	} else if (!strcmp(argv[1], "grab")) {
		for (int count = 0; camera.grab(); count++)
			if (count % 2 && camera.retrieve(frame))
				process(frame);
	} else {
		CHECK(pipe(queue) || pthread_create(&worker, nullptr, work, nullptr));
		while (camera >> frame, !frame.empty()) {
			cv::Mat *copy = new cv::Mat(frame.clone());

			assert(write(queue[1], &copy, sizeof(copy)) > 0);
		}
		CHECK(close(queue[1]) || pthread_join(worker, nullptr));
	}
	writer.release();
	printf("%d\n", frames);
}
