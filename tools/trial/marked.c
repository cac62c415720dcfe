// SPDX-License-Identifier: MIT
/*
 * marked SECONDS FAULT STREAMS PERIOD NAME:COST:WORKERS:QUEUE...: a pipeline that marks its stages
 * with the library. Each camera has a thread, and all share the stages. A stage with no workers
 * runs on the thread of the one before. A full queue makes its writer "wait", or will "drop".
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <stagetrace.h>

#include "fault.h"

#define MAX_STAGES 8
#define MAX_STREAMS 16
#define QUEUE_SIZE 24

struct camera {
	char name[16];
	stagetrace_stream_t stream;
};

struct frame {
	const struct camera *camera;
	int64_t number;
};

static struct stage {
	const char *name;
	long cost, workers;
	bool drops;
	stagetrace_stage_t process, queue;
	pthread_mutex_t lock;
	pthread_cond_t filled, emptied;
	struct frame frames[QUEUE_SIZE];
	unsigned int head, tail;
} stages[MAX_STAGES + 1];

static stagetrace_stage_t overall, capture;
static long period;

static void frame_drop(stagetrace_stage_t where, struct frame frame)
{
	stagetrace_drop(where, frame.camera->stream, frame.number);
	stagetrace_drop(overall, frame.camera->stream, frame.number);
}

static void stage_enqueue(struct stage *stage, struct frame frame)
{
	pthread_mutex_lock(&stage->lock);
	while (!stage->drops && stage->head - stage->tail == QUEUE_SIZE)
		pthread_cond_wait(&stage->emptied, &stage->lock);
	if (stage->head - stage->tail < QUEUE_SIZE) {
		stagetrace_begin(stage->queue, frame.camera->stream, frame.number);
		stage->frames[stage->head++ % QUEUE_SIZE] = frame;
		pthread_cond_signal(&stage->filled);
	} else {
		frame_drop(stage->queue, frame);
	}
	pthread_mutex_unlock(&stage->lock);
}

static struct frame stage_dequeue(struct stage *stage)
{
	struct frame frame;

	pthread_mutex_lock(&stage->lock);
	while (stage->head == stage->tail)
		pthread_cond_wait(&stage->filled, &stage->lock);
	frame = stage->frames[stage->tail++ % QUEUE_SIZE];
	stagetrace_end(stage->queue, frame.camera->stream, frame.number);
	pthread_cond_signal(&stage->emptied);
	pthread_mutex_unlock(&stage->lock);
	return frame;
}

/* Gives whether the frame goes on. */
static bool stage_process(struct stage *stage, struct frame frame)
{
	bool hogs = frame.camera->name[3] == '0' && fault_strikes("hog", stage->name);

	stagetrace_begin(stage->process, frame.camera->stream, frame.number);
	fault_work(stage->name, hogs ? fault.size : stage->cost);
	if (fault_strikes("drop", stage->name) && frame.number % fault.size == 0) {
		frame_drop(stage->process, frame);
		return false;
	}
	stagetrace_end(stage->process, frame.camera->stream, frame.number);
	return true;
}

/* Takes a frame as far as this thread does. */
static void frame_pass(struct stage *stage, struct frame frame)
{
	for (; stage->name && !stage->workers; stage++)
		if (!stage_process(stage, frame))
			return;
	if (stage->name)
		stage_enqueue(stage, frame);
	else
		stagetrace_end(overall, frame.camera->stream, frame.number);
}

static void *worker_run(void *data)
{
	for (struct stage *stage = data;;) {
		struct frame frame = stage_dequeue(stage);

		if (stage_process(stage, frame))
			frame_pass(stage + 1, frame);
	}
	return NULL;
}

static void *camera_run(void *camera)
{
	int64_t due = 0;

	for (struct frame frame = { camera, 0 };; frame.number++) {
		fault_expose(frame.camera->name, &due, period);
		stagetrace_begin(overall, frame.camera->stream, frame.number);
		stagetrace_begin(capture, frame.camera->stream, frame.number);
		usleep(500);
		stagetrace_end(capture, frame.camera->stream, frame.number);
		frame_pass(stages, frame);
	}
	return NULL;
}

static void thread_start(void *(*run)(void *), void *data)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, data))
		errx(1, "cannot start a thread");
}

static void stage_start(struct stage *stage, char *text)
{
	stage->name = strsep(&text, ":");
	if (!text)
		errx(2, "'%s' is not NAME:COST:WORKERS:QUEUE", stage->name);
	stage->cost = strtol(text, &text, 10);
	stage->workers = strtol(text + !!*text, &text, 10);
	stage->drops = !strcmp(text, ":drop");
	if (stage->workers)
		stage->queue = stagetrace_stage("trial", stage->name, "INPUT_QUEUE", 0);
	stage->process = stagetrace_stage("trial", stage->name, "PROCESS", 0);
	pthread_mutex_init(&stage->lock, NULL);
	pthread_cond_init(&stage->filled, NULL);
	pthread_cond_init(&stage->emptied, NULL);
	for (long i = 0; i < stage->workers; i++)
		thread_start(worker_run, stage);
}

int main(int argc, char **argv)
{
	static struct camera cameras[MAX_STREAMS];
	long streams;

	if (argc < 6 || argc > 5 + MAX_STAGES)
		errx(2, "usage: marked SECONDS FAULT STREAMS PERIOD NAME:COST:WORKERS:QUEUE...");
	fault_parse(argv[2]);
	streams = strtol(argv[3], NULL, 10);
	period = strtol(argv[4], NULL, 10);
	overall = stagetrace_stage("trial", NULL, "OVERALL", 0);
	capture = stagetrace_stage("trial", "capture", "PROCESS", 0);
	for (int i = 5; i < argc; i++)
		stage_start(&stages[i - 5], argv[i]);
	for (int i = 0; i < streams && i < MAX_STREAMS; i++) {
		snprintf(cameras[i].name, sizeof(cameras[i].name), "cam%d", i);
		cameras[i].stream = stagetrace_stream_open(cameras[i].name);
		thread_start(camera_run, &cameras[i]);
		usleep(period / streams);
	}
	sleep(strtol(argv[1], NULL, 10));
	return 0;
}
