// SPDX-License-Identifier: MIT
/*
 * The tracepoints of videobuf2 have the times, but neither the device nor the sequence number.
 * Those come with the ioctl that takes the buffer, so a frame's past is reported when it is
 * delivered.
 *
 * vb2_buf_done fires after the buffer is on offer, so a quick program can take it first.
 */
#include "interpret/v4l2.h"

#include <errno.h>
#include <linux/videodev2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"

/* Nothing reports that a buffer is freed, so the tables start afresh at this size. */
#define MAX_BUFFERS 16384
/* A sequence that leaps further has been restarted, not skipped. */
#define MAX_SKIPPED 100000

/* The program's time with a buffer. */
struct hold {
	int64_t begin, end;
	uint32_t sequence;
	bool pressed;
};

struct queue {
	bool named, has_sequence;
	int minor;
	uint32_t type, sequence;
	uint32_t driver, wait, program, stream;
	uint16_t opening;
	int64_t last_done; /* of any buffer */
	int64_t delivered_done; /* of the buffer that was delivered last */
	/* Nothing reports a stop either. Only the next frame tells whether these went through one.
	 */
	struct hold holds[VIDEO_MAX_FRAME];
	size_t hold_count;
};

struct buffer {
	struct queue *queue;
	int64_t queued, done, taken; /* zero if not seen */
	uint32_t sequence;
	bool delivered; /* and not yet given back */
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

static void queue_name(struct v4l2 *v4l2, struct queue *queue, const struct v4l2_delivery *delivery)
{
	struct outlet *outlet = v4l2->outlet;
	char device[32], name[48];

	device_name(delivery->minor, device, sizeof(device));
	snprintf(name, sizeof(name), "%s%s", device,
		 V4L2_TYPE_IS_OUTPUT(delivery->type) ? " output" : "");
	queue->named = true;
	queue->has_sequence = false;
	queue->minor = delivery->minor;
	queue->type = delivery->type;
	queue->opening = v4l2->openings++;
	queue->stream = outlet_stream(outlet, "%s", name);
	/* Both hold buffers all the time, which says nothing against them unless others wait. */
	queue->driver =
		outlet_stage(outlet, name, "driver", "PROCESS", STAGE_ASYNC | STAGE_TRACKED);
	queue->wait = outlet_stage(outlet, name, "program", NAMES_QUEUE_PROCESS, STAGE_TRACKED);
	queue->program = outlet_stage(outlet, name, "program", "PROCESS",
				      STAGE_ASYNC | STAGE_OWN_TIME | STAGE_TRACKED);
	outlet_edge(outlet, queue->driver, queue->wait);
	outlet_edge(outlet, queue->wait, queue->program);
}

static void queue_emit(struct v4l2 *v4l2, const struct queue *queue, uint32_t stage,
		       struct event event)
{
	event.stage = stage;
	event.stream = queue->stream;
	event.opening = queue->opening;
	outlet_add(v4l2->outlet, event);
}

static void queue_emit_span(struct v4l2 *v4l2, const struct queue *queue, uint32_t stage,
			    uint32_t sequence, int64_t begin, int64_t end)
{
	queue_emit(v4l2, queue, stage,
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

		queue_emit(v4l2, queue, queue->program, event);
		event.kind = EVENT_END;
		event.flags = EVENT_UNTIMED;
		if (timed) {
			event.time = hold->end;
			event.length = MAX(hold->end - hold->begin, 0);
			event.flags = hold->pressed ? EVENT_PRESSED : 0;
		}
		queue_emit(v4l2, queue, queue->program, event);
	}
	queue->hold_count = 0;
}

void v4l2_reset(struct v4l2 *v4l2)
{
	struct buffer *buffer;
	struct queue *queue;

	table_for_each(&v4l2->queues, queue) {
		queue_emit_holds(v4l2, queue, true);
		free(queue);
	}
	table_for_each(&v4l2->buffers, buffer)
		free(buffer);
	table_release(&v4l2->queues);
	table_release(&v4l2->buffers);
	table_release(&v4l2->taken);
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
			v4l2, queue, queue->driver,
			(struct event){ .time = time, .key = queue->sequence, .kind = EVENT_DROP });
	queue->sequence = sequence;
	queue->has_sequence = true;
}

void v4l2_deliver(struct v4l2 *v4l2, int64_t time, uint32_t thread,
		  const struct v4l2_delivery *delivery)
{
	struct buffer *buffer = table_remove(&v4l2->taken, thread);
	struct queue *queue = buffer ? buffer->queue : NULL;
	uint32_t sequence = delivery->sequence;
	int64_t done;

	if (!queue)
		return;
	if (!queue->named || queue->minor != delivery->minor || queue->type != delivery->type) {
		queue_emit_holds(v4l2, queue, false);
		queue_name(v4l2, queue, delivery);
	}
	done = buffer->done ?: time;
	queue_advance(v4l2, queue, sequence, done);
	if (delivery->flags & V4L2_BUF_FLAG_ERROR) {
		queue_emit(v4l2, queue, queue->driver,
			   (struct event){ .time = done, .key = sequence, .kind = EVENT_DROP });
	} else {
		if (buffer->done)
			queue_emit_span(v4l2, queue, queue->driver, sequence, buffer->queued, done);
		else if (buffer->queued)
			queue_emit_span(v4l2, queue, queue->driver, sequence, 0, done);
		queue_emit_span(v4l2, queue, queue->wait, sequence, buffer->done, time);
		buffer->taken = time;
		buffer->sequence = sequence;
	}
	queue->delivered_done = buffer->done ?: queue->delivered_done;
	buffer->delivered = true;
	buffer->queued = buffer->done = 0;
}

static void buffer_queue(struct v4l2 *v4l2, struct buffer *buffer, int64_t time)
{
	struct queue *queue = buffer->queue;

	/* It was done and never taken: the queue was stopped. */
	if (buffer->done)
		queue->has_sequence = false;
	if (queue->hold_count == ARRAY_SIZE(queue->holds))
		queue_emit_holds(v4l2, queue, true);
	if (buffer->taken)
		queue->holds[queue->hold_count++] =
			(struct hold){ buffer->taken, time, buffer->sequence,
				       queue->last_done > queue->delivered_done };
	*buffer = (struct buffer){ .queue = queue, .queued = time };
}

void v4l2_step(struct v4l2 *v4l2, enum v4l2_step step, int64_t time, uint32_t thread,
	       uint64_t queue_address, uint64_t address)
{
	struct buffer *buffer;
	struct queue *queue;

	if (v4l2->buffers.count == MAX_BUFFERS || v4l2->taken.count == MAX_BUFFERS)
		v4l2_reset(v4l2);
	queue = table_get(&v4l2->queues, queue_address) ?:
			outlet_allocate(v4l2->outlet, &v4l2->queues, queue_address, sizeof(*queue));
	buffer = table_get(&v4l2->buffers, address) ?:
			 outlet_allocate(v4l2->outlet, &v4l2->buffers, address, sizeof(*buffer));
	if (!queue || !buffer)
		return;
	if (buffer->queue != queue)
		*buffer = (struct buffer){ .queue = queue };

	switch (step) {
	case V4L2_QUEUED:
		buffer_queue(v4l2, buffer, time);
		break;
	case V4L2_DONE:
		if (!buffer->delivered)
			buffer->done = queue->last_done = time;
		break;
	case V4L2_TAKEN:
		if (table_put(&v4l2->taken, thread, buffer))
			v4l2->outlet->error = -ENOMEM;
	}
}
