// SPDX-License-Identifier: MIT
/*
 * openvino FRAMES: runs three models through the C interface, which calls the C++ one. The second
 * has a callback, and the longest time until that is printed, in ms. The third is waited for only
 * long after it is done. No package has the headers, so the functions are declared here.
 */
#include <assert.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) assert(!(call))

struct callback {
	void (*function)(void *argument);
	void *argument;
};

int ov_core_create(void **core);
int ov_core_read_model(void *core, const char *path, const char *weights, void **model);
int ov_core_compile_model(void *core, void *model, const char *device, size_t count,
			  void **compiled, ...);
int ov_compiled_model_create_infer_request(void *compiled, void **request);
int ov_infer_request_infer(void *request);
int ov_infer_request_start_async(void *request);
int ov_infer_request_wait(void *request);
int ov_infer_request_set_callback(void *request, const struct callback *callback);
void ov_infer_request_free(void *request);

static void *request_open(void *core, const char *path)
{
	void *model, *compiled, *request;

	CHECK(ov_core_read_model(core, path, NULL, &model) ||
	      ov_core_compile_model(core, model, "CPU", 0, &compiled) ||
	      ov_compiled_model_create_infer_request(compiled, &request));
	return request;
}

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void post(void *semaphore)
{
	sem_post(semaphore);
}

int main(int argc, char **argv)
{
	void *core, *blocking, *called, *late;
	double longest = 0, start;
	sem_t done;
	const struct callback callback = { post, &done };

	CHECK(sem_init(&done, 0, 0) || ov_core_create(&core));
	blocking = request_open(core, "blocking.onnx");
	called = request_open(core, "called.onnx");
	late = request_open(core, "late.onnx");
	CHECK(ov_infer_request_set_callback(called, &callback));
	for (long left = strtol(argv[1], NULL, 10); left; left--) {
		CHECK(ov_infer_request_infer(blocking));
		start = now_ms();
		CHECK(ov_infer_request_start_async(called) || sem_wait(&done));
		start = now_ms() - start;
		longest = start > longest ? start : longest;
		CHECK(ov_infer_request_wait(called));
		CHECK(ov_infer_request_start_async(late) || usleep(30000) ||
		      ov_infer_request_wait(late));
	}
	ov_infer_request_free(called);
	printf("%f\n", longest);
	return 0;
}
