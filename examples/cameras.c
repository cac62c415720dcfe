// SPDX-License-Identifier: MIT
/*
 * Four cameras feed a pool of detectors, and these one encoder, through bounded queues.
 * Sleeps stand in for the work. The detectors cannot keep up, so their queue drops frames.
 *
 *	cc cameras.c -pthread $(pkg-config --cflags --libs stagetrace)
 *	stagetrace record --streams -- ./a.out
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#include <stagetrace.h>

#define CAMERAS 4
#define DETECTORS 2
#define FRAMES 90
#define FRAME_MS 33
#define QUEUE_SIZE 8

struct frame {
	stagetrace_stream_t stream;
	int64_t number;
};

struct queue {
	stagetrace_stage_t stage;
	pthread_mutex_t lock;
	pthread_cond_t filled;
	struct frame frames[QUEUE_SIZE];
	unsigned int head, tail;
	bool closed;
};

#define QUEUE_INIT                                                                    \
	{                                                                             \
		.lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER \
	}

static struct queue to_detect = QUEUE_INIT, to_encode = QUEUE_INIT;
static stagetrace_stage_t overall, decode, detect, encode;

static void sleep_ms(long ms)
{
	nanosleep(&(struct timespec){ 0, ms * 1000000 }, NULL);
}

static void work(stagetrace_stage_t stage, struct frame frame, long ms)
{
	stagetrace_begin(stage, frame.stream, frame.number);
	sleep_ms(ms);
	stagetrace_end(stage, frame.stream, frame.number);
}

/* A live source cannot wait, so a full queue drops the frame. */
static void queue_push(struct queue *queue, struct frame frame)
{
	pthread_mutex_lock(&queue->lock);
	if (queue->head - queue->tail == QUEUE_SIZE) {
		stagetrace_drop(queue->stage, frame.stream, frame.number);
		stagetrace_drop(overall, frame.stream, frame.number);
	} else {
		stagetrace_begin(queue->stage, frame.stream, frame.number);
		queue->frames[queue->head++ % QUEUE_SIZE] = frame;
		pthread_cond_signal(&queue->filled);
	}
	pthread_mutex_unlock(&queue->lock);
}

/* The wait ends on another thread than the one on which it began. */
static bool queue_pop(struct queue *queue, struct frame *frame)
{
	bool found;

	pthread_mutex_lock(&queue->lock);
	while (queue->head == queue->tail && !queue->closed)
		pthread_cond_wait(&queue->filled, &queue->lock);
	found = queue->head != queue->tail;
	if (found) {
		*frame = queue->frames[queue->tail++ % QUEUE_SIZE];
		stagetrace_end(queue->stage, frame->stream, frame->number);
	}
	pthread_mutex_unlock(&queue->lock);
	return found;
}

static void queue_close(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_cond_broadcast(&queue->filled);
	pthread_mutex_unlock(&queue->lock);
}

static void *camera_run(void *stream)
{
	struct frame frame = { *(stagetrace_stream_t *)stream, 0 };

	for (; frame.number < FRAMES; frame.number++) {
		stagetrace_begin(overall, frame.stream, frame.number);
		work(decode, frame, 3);
		queue_push(&to_detect, frame);
		sleep_ms(FRAME_MS - 3);
	}
	return NULL;
}

static void *detector_run(void *unused)
{
	struct frame frame;

	while (queue_pop(&to_detect, &frame)) {
		work(detect, frame, 20);
		queue_push(&to_encode, frame);
	}
	return NULL;
}

static void *encoder_run(void *unused)
{
	struct frame frame;

	while (queue_pop(&to_encode, &frame)) {
		work(encode, frame, 4);
		stagetrace_end(overall, frame.stream, frame.number);
	}
	return NULL;
}

int main(void)
{
	static const char *const names[CAMERAS] = { "door", "till", "aisle", "yard" };
	pthread_t cameras[CAMERAS], detectors[DETECTORS], encoder;
	stagetrace_stream_t streams[CAMERAS];
	int failed;

	overall = stagetrace_stage("shop", NULL, "OVERALL", 0);
	decode = stagetrace_stage("shop", "decode", "PROCESS", 0);
	to_detect.stage = stagetrace_stage("shop", "detect", "INPUT_QUEUE", 0);
	detect = stagetrace_stage("shop", "detect", "PROCESS", 0);
	to_encode.stage = stagetrace_stage("shop", "encode", "INPUT_QUEUE", 0);
	encode = stagetrace_stage("shop", "encode", "PROCESS", 0);

	failed = pthread_create(&encoder, NULL, encoder_run, NULL);
	for (int i = 0; i < DETECTORS; i++)
		failed |= pthread_create(&detectors[i], NULL, detector_run, NULL);
	for (int i = 0; i < CAMERAS; i++) {
		streams[i] = stagetrace_stream_open(names[i]);
		failed |= pthread_create(&cameras[i], NULL, camera_run, &streams[i]);
	}
	if (failed) {
		fputs("cameras: cannot start a thread\n", stderr);
		return 1;
	}

	for (int i = 0; i < CAMERAS; i++)
		pthread_join(cameras[i], NULL);
	queue_close(&to_detect);
	for (int i = 0; i < DETECTORS; i++)
		pthread_join(detectors[i], NULL);
	queue_close(&to_encode);
	pthread_join(encoder, NULL);

	/* Only now: closing a stream drops the frames that are still on their way. */
	for (int i = 0; i < CAMERAS; i++)
		stagetrace_stream_close(streams[i]);
	return 0;
}
