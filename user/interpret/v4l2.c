// SPDX-License-Identifier: MIT
/*
 * The tracepoints of videobuf2 have the times, but neither the device nor the sequence number.
 * Those come with the ioctl that dequeues the buffer, so a frame's earlier events are reported only
 * then.
 *
 * vb2_buf_done fires after the buffer has become available, so a quick program can dequeue it
 * first.
 *
 * A queue that copies timestamps usually belongs to a memory-to-memory device, whose jobs m2m.c
 * reports. But some devices have a separate device file for each direction. So until a device file
 * has shown both directions, its queue is read like any other, and its events are held back.
 */
#include "interpret/v4l2.h"

#include <errno.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"

#ifndef V4L2_BUF_FLAG_IN_REQUEST
#define V4L2_BUF_FLAG_IN_REQUEST 0x80 /* Linux 4.20 */
#endif

/* Nothing reports that a buffer is freed, so the tables start afresh at these sizes. */
#define MAX_BUFFERS 16384
#define MAX_QUEUES 4096
/* A sequence that leaps further has been restarted, not skipped. */
#define MAX_SKIPPED 100000
/*
 * Each frame has four events, and a decoder may take many inputs before it gets buffers for
 * results.
 */
#define MAX_HELD_BACK (4 * VIDEO_MAX_FRAME)

enum place {
	IN_DRIVER,
	WAITING,
	IN_PROGRAM,
	PLACE_COUNT,
};

/* The program's time with a buffer. */
struct hold {
	int64_t begin, end;
	uint32_t sequence;
	bool pressed;
};

struct queue {
	uint64_t address;
	bool named, has_sequence;
	bool in_m2m, undecided;
	int64_t joined; /* when it took on its present stream, if it is in_m2m */
	int minor;
	char device[32];
	uint32_t type, sequence;
	uint32_t stages[PLACE_COUNT], stream;
	uint16_t opening;
	int64_t last_done; /* when any of its buffers was last done */
	int64_t delivered_done; /* of the buffer that was delivered last */
	/*
	 * Holds that are not reported yet. No tracepoint reports that streaming stops, and only the
	 * next frame shows whether a stop fell within them, which would make their times
	 * meaningless.
	 */
	struct hold holds[VIDEO_MAX_FRAME];
	size_t hold_count;
	struct event_queue held_back; /* while it is undecided */
};

struct buffer {
	struct queue *queue;
	uint64_t address;
	int64_t given, queued, done, taken; /* zero if not seen */
	int64_t after; /* see struct m2m_result */
	uint32_t sequence;
	bool delivered; /* and not yet given back */
};

struct thread {
	struct buffer *given, *taken; /* in the call that has not returned yet */
	/*
	 * An input that waits in a media request, as for a stateless decoder. If the thread has
	 * several, we cannot tell them apart, and use none.
	 */
	struct v4l2_call request;
	unsigned int request_count;
};

/* The minor is not always the number in the name. */
static void device_name(int minor, char *name, size_t size)
{
	char link[64], target[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/sys/dev/char/81:%d", minor);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		snprintf(name, size, "%s", basename(target));
	else
		snprintf(name, size, "video%d", minor);
}

static void queue_name_stages(struct v4l2 *v4l2, struct queue *queue)
{
	bool is_output = V4L2_TYPE_IS_OUTPUT(queue->type);
	struct event_queue *event_queue = v4l2->event_queue;
	char name[48];

	snprintf(name, sizeof(name), "%s%s", queue->device, is_output ? " output" : "");
	queue->named = true;
	queue->opening = queue->in_m2m ? 0 : v4l2->openings++;
	if (!queue->in_m2m)
		queue->stream = event_queue_stream(event_queue, "%s", name);
	/*
	 * The driver and the program hold buffers all the time. They are STAGE_ASYNC, so that this
	 * counts against them only while other frames wait.
	 */
	queue->stages[IN_DRIVER] = queue->in_m2m ?
					   m2m_stage(&v4l2->m2m, queue->address) :
					   event_queue_stage(event_queue, name, "driver", "PROCESS",
							     STAGE_ASYNC | STAGE_TRACKED);
	queue->stages[WAITING] =
		event_queue_stage(event_queue, name, "program", NAMES_QUEUE_PROCESS, STAGE_TRACKED);
	queue->stages[IN_PROGRAM] = event_queue_stage(event_queue, name, "program", "PROCESS",
						      STAGE_ASYNC | STAGE_OWN_TIME | STAGE_TRACKED |
							      (queue->in_m2m ? STAGE_SHARED : 0));
	event_queue_edge(event_queue, queue->stages[IN_DRIVER], queue->stages[WAITING]);
	event_queue_edge(event_queue, queue->stages[WAITING], queue->stages[IN_PROGRAM]);
}

static void queue_emit(struct v4l2 *v4l2, struct queue *queue, enum place place, struct event event)
{
	event.stage = place;
	if (queue->undecided) {
		event_queue_add(&queue->held_back, event);
		return;
	}
	if (!queue->named)
		queue_name_stages(v4l2, queue);
	event.stage = queue->stages[place];
	event.stream = queue->stream;
	event.opening = queue->opening;
	event_queue_add(v4l2->event_queue, event);
}

/* The device file has shown only one direction, so emit the events that were held back. */
static void queue_decide(struct v4l2 *v4l2, struct queue *queue)
{
	queue->undecided = false;
	for (size_t i = 0; i < queue->held_back.count; i++)
		queue_emit(v4l2, queue, queue->held_back.events[i].stage,
			   queue->held_back.events[i]);
	event_queue_check(v4l2->event_queue, queue->held_back.error);
	event_queue_release(&queue->held_back);
	queue->held_back = (struct event_queue){ 0 };
}

static void queue_emit_span(struct v4l2 *v4l2, struct queue *queue, enum place place,
			    uint32_t sequence, int64_t begin, int64_t end)
{
	queue_emit(v4l2, queue, place,
		   (struct event){ .time = end,
				   .key = sequence,
				   .length = begin ? MAX(end - begin, 0) : 0,
				   .kind = begin ? EVENT_SPAN : EVENT_END,
				   .flags = begin ? 0 : EVENT_UNTIMED });
}

static void queue_emit_holds(struct v4l2 *v4l2, struct queue *queue, bool timed)
{
	for (const struct hold *hold = queue->holds; hold < queue->holds + queue->hold_count;
	     hold++) {
		struct event event = { .time = hold->begin, .key = hold->sequence };

		queue_emit(v4l2, queue, IN_PROGRAM, event);
		event.kind = EVENT_END;
		event.flags = EVENT_UNTIMED;
		if (timed) {
			event.time = hold->end;
			event.length = MAX(hold->end - hold->begin, 0);
			event.flags = hold->pressed ? EVENT_PRESSED : 0;
		}
		queue_emit(v4l2, queue, IN_PROGRAM, event);
	}
	queue->hold_count = 0;
}

static void queue_finish(struct v4l2 *v4l2, struct queue *queue, bool timed)
{
	queue_emit_holds(v4l2, queue, timed);
	if (queue->undecided && m2m_owns(&v4l2->m2m, queue->address))
		queue->held_back.count = 0;
	queue_decide(v4l2, queue);
}

void v4l2_init(struct v4l2 *v4l2, struct event_queue *event_queue)
{
	*v4l2 = (struct v4l2){ .event_queue = event_queue, .m2m = { .event_queue = event_queue } };
}

void v4l2_reset(struct v4l2 *v4l2)
{
	struct queue *queue;

	table_for_each(&v4l2->queues, queue)
		queue_finish(v4l2, queue, true);
	table_free_all(&v4l2->queues);
	table_free_all(&v4l2->buffers);
	table_free_all(&v4l2->threads);
	m2m_forget_jobs(&v4l2->m2m);
}

void v4l2_release(struct v4l2 *v4l2)
{
	v4l2_reset(v4l2);
	m2m_release(&v4l2->m2m);
}

/*
 * Note which device the queue belongs to. Every ioctl says so, and the address may have been reused
 * since the last.
 */
static void queue_identify(struct v4l2 *v4l2, struct queue *queue, const struct v4l2_call *call)
{
	if (!*queue->device || queue->minor != call->minor || queue->type != call->type) {
		queue_finish(v4l2, queue, false);
		device_name(call->minor, queue->device, sizeof(queue->device));
		queue->minor = call->minor;
		queue->type = call->type;
		queue->named = queue->has_sequence = queue->in_m2m = false;
		queue->undecided = (call->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) ==
				   V4L2_BUF_FLAG_TIMESTAMP_COPY;
	}
	m2m_identify(&v4l2->m2m, queue->address, call, queue->device);
	if (!queue->in_m2m && m2m_owns(&v4l2->m2m, queue->address)) {
		queue_finish(v4l2, queue, false);
		queue->in_m2m = true;
		queue->named = false;
		queue->joined = call->time;
	}
	if (queue->held_back.count >= MAX_HELD_BACK)
		queue_decide(v4l2, queue);
}

static void queue_advance(struct v4l2 *v4l2, struct queue *queue, uint32_t sequence, int64_t time)
{
	uint32_t step = sequence - queue->sequence;
	/* The two fields of a frame share a number, and some drivers leave every number zero. */
	bool goes_on = queue->has_sequence && step <= MAX_SKIPPED;
	bool counts = goes_on && step && !V4L2_TYPE_IS_OUTPUT(queue->type);

	queue_emit_holds(v4l2, queue, goes_on);
	while (counts && ++queue->sequence != sequence)
		queue_emit(
			v4l2, queue, IN_DRIVER,
			(struct event){ .time = time, .key = queue->sequence, .kind = EVENT_DROP });
	queue->sequence = sequence;
	queue->has_sequence = true;
}

/* This function and the next return whether the buffer has a frame that the program can use. */
static bool buffer_deliver_frame(struct v4l2 *v4l2, struct buffer *buffer,
				 const struct v4l2_call *call)
{
	int64_t done = buffer->done ?: call->time;
	struct queue *queue = buffer->queue;

	buffer->sequence = call->sequence;
	queue_advance(v4l2, queue, call->sequence, done);
	if (call->flags & V4L2_BUF_FLAG_ERROR) {
		queue_emit(
			v4l2, queue, IN_DRIVER,
			(struct event){ .time = done, .key = call->sequence, .kind = EVENT_DROP });
		return false;
	}
	if (buffer->done || buffer->queued)
		queue_emit_span(v4l2, queue, IN_DRIVER, call->sequence,
				buffer->done ? buffer->queued : 0, done);
	return true;
}

static bool buffer_deliver_result(struct v4l2 *v4l2, struct buffer *buffer,
				  const struct v4l2_call *call)
{
	struct queue *queue = buffer->queue;
	struct m2m_result result = { buffer->queued, buffer->after, buffer->done };
	struct event frame;

	/* The program dequeued the buffer just before its vb2_buf_done fired. */
	if (!buffer->done) {
		result.done = call->time;
		result.after = m2m_step(&v4l2->m2m, V4L2_DONE, call->time, queue->address,
					buffer->address);
	}
	if (!m2m_take_result(&v4l2->m2m, queue->address, call, result, &frame))
		return false;
	/* Drivers number results from zero again after a stop. */
	queue_emit_holds(v4l2, queue,
			 frame.stream == queue->stream && call->sequence >= queue->sequence);
	if (frame.stream != queue->stream)
		queue->joined = call->time;
	queue->stream = frame.stream;
	queue->sequence = call->sequence;
	buffer->sequence = (uint32_t)frame.key;
	return true;
}

void v4l2_deliver(struct v4l2 *v4l2, const struct v4l2_call *call)
{
	struct thread *thread = table_get(&v4l2->threads, call->thread);
	struct buffer *buffer = thread ? thread->taken : NULL;
	struct queue *queue = buffer ? buffer->queue : NULL;
	bool is_frame;

	if (!queue)
		return;
	thread->taken = NULL;
	queue_identify(v4l2, queue, call);
	m2m_take_input(&v4l2->m2m, queue->address, call);
	if (queue->in_m2m)
		is_frame = !V4L2_TYPE_IS_OUTPUT(call->type) &&
			   buffer_deliver_result(v4l2, buffer, call);
	else
		is_frame = buffer_deliver_frame(v4l2, buffer, call);
	if (is_frame)
		queue_emit_span(v4l2, queue, WAITING, buffer->sequence, buffer->done, call->time);
	queue->delivered_done = buffer->done ?: queue->delivered_done;
	buffer->taken = is_frame ? call->time : 0;
	buffer->delivered = true;
	buffer->queued = buffer->done = 0;
}

static void buffer_give(struct v4l2 *v4l2, struct buffer *buffer, const struct v4l2_call *call)
{
	queue_identify(v4l2, buffer->queue, call);
	m2m_give(&v4l2->m2m, buffer->queue->address, buffer->address, call, buffer->given,
		 buffer->done >= buffer->given ? buffer->done : 0);
}

static struct thread *thread_get(struct v4l2 *v4l2, uint32_t id)
{
	return table_get(&v4l2->threads, id) ?:
		       event_queue_allocate(v4l2->event_queue, &v4l2->threads, id,
					    sizeof(struct thread));
}

void v4l2_give(struct v4l2 *v4l2, const struct v4l2_call *call)
{
	struct thread *thread = thread_get(v4l2, call->thread);

	if (!thread)
		return;
	if (call->flags & V4L2_BUF_FLAG_IN_REQUEST) {
		thread->request = *call;
		thread->request_count++;
	} else if (thread->given) {
		buffer_give(v4l2, thread->given, call);
	}
	thread->given = NULL;
}

/* The buffer of a request is given when the request is queued, with no VIDIOC_QBUF to follow. */
static void thread_give(struct v4l2 *v4l2, struct thread *thread, struct buffer *buffer,
			int64_t time)
{
	const struct queue *queue = buffer->queue;
	bool known = *queue->device;

	buffer->given = time;
	thread->given = buffer;
	if (!thread->request_count || (known && (queue->minor != thread->request.minor ||
						 queue->type != thread->request.type)))
		return;
	if (known && thread->request_count == 1)
		buffer_give(v4l2, buffer, &thread->request);
	thread->request_count = 0;
}

static void buffer_queue(struct v4l2 *v4l2, struct buffer *buffer, int64_t time)
{
	struct queue *queue = buffer->queue;

	/* It was done and never taken: the queue was stopped. */
	if (buffer->done)
		queue->has_sequence = false;
	if (queue->hold_count == ARRAY_SIZE(queue->holds))
		queue_emit_holds(v4l2, queue, true);
	if (buffer->taken && buffer->taken >= queue->joined)
		queue->holds[queue->hold_count++] =
			(struct hold){ buffer->taken, time, buffer->sequence,
				       queue->last_done > queue->delivered_done };
	*buffer = (struct buffer){ queue, buffer->address, buffer->given, .queued = time };
}

void v4l2_step(struct v4l2 *v4l2, enum v4l2_step step, int64_t time, uint32_t thread_id,
	       uint64_t queue_address, uint64_t address)
{
	struct thread *thread;
	struct buffer *buffer;
	struct queue *queue;

	if (MAX(v4l2->buffers.count, MAX(v4l2->threads.count, v4l2->m2m.clients.count)) >=
		    MAX_BUFFERS ||
	    v4l2->m2m.ports.count >= MAX_QUEUES) {
		/* The jobs that are under way can no longer end. */
		if (v4l2->m2m.devices.count)
			event_queue_lose(v4l2->event_queue, DOMAIN_BPF, GAP_LIMIT, time, time, 0);
		v4l2_release(v4l2);
	}
	queue = table_get(&v4l2->queues, queue_address) ?:
			event_queue_allocate(v4l2->event_queue, &v4l2->queues, queue_address,
					     sizeof(*queue));
	buffer = table_get(&v4l2->buffers, address) ?:
			 event_queue_allocate(v4l2->event_queue, &v4l2->buffers, address,
					      sizeof(*buffer));
	if (!queue || !buffer)
		return;
	queue->address = queue_address;
	if (buffer->queue != queue)
		*buffer = (struct buffer){ .queue = queue, .address = address };
	if (step == V4L2_DONE && buffer->delivered)
		return;
	buffer->after = m2m_step(&v4l2->m2m, step, time, queue_address, address) ?: buffer->after;

	switch (step) {
	case V4L2_QUEUED:
		buffer_queue(v4l2, buffer, time);
		break;
	case V4L2_DONE:
		buffer->done = queue->last_done = time;
		break;
	case V4L2_TAKEN:
		if ((thread = thread_get(v4l2, thread_id)))
			thread->taken = buffer;
		break;
	case V4L2_GIVEN:
		if ((thread = thread_get(v4l2, thread_id)))
			thread_give(v4l2, thread, buffer, time);
	}
}
