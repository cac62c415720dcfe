// SPDX-License-Identifier: MIT
/*
 * A driver copies an input's timestamp to its result, and that pairs them. But no tracepoint says
 * which two queues are one client's, and clients often have equal timestamps: GStreamer's decoders
 * all count from zero. The kernel keeps a client's queues side by side in struct v4l2_m2m_ctx, so
 * of the queues that hold the timestamp, the nearest in memory is the partner.
 */
#include "interpret/m2m.h"

#include <linux/videodev2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * The most inputs of a client that have no result yet. Some are still in their buffers, and others
 * have been consumed by a decoder.
 */
#define MAX_INPUTS (4 * VIDEO_MAX_FRAME)

struct device {
	bool has_inputs, has_results;
	uint32_t stage;
	int64_t last_done; /* when the latest result of any client was done */
};

struct input {
	uint64_t buffer;
	int64_t timestamp;
	int64_t given, ready, consumed; /* @ready is when the driver got it */
	uint32_t key, index;
	uint8_t overtaken; /* how many results have overtaken it since it was consumed */
	bool begun, returned, failed;
};

/*
 * A buffer queue of any V4L2 device. Its first ioctl shows whether it can belong to a client of a
 * memory-to-memory device.
 */
struct port {
	uint64_t address;
	bool identified, is_input;
	struct device *device; /* NULL unless it copies timestamps */

	/* These are for a queue of inputs, which also holds the state of its client. */
	uint32_t process, stream, next_key;
	struct input *inputs; /* oldest first */
	size_t count;
	int64_t last_done; /* when the client's latest result was done */

	/* For a queue of results. */
	struct port *partner; /* the queue of inputs that its latest result came from */
	unsigned int doubts; /* results in a row whose timestamp was not in the nearest queue */
};

static bool device_is_m2m(const struct device *device)
{
	return device && device->has_inputs && device->has_results;
}

static struct event job_event(const struct port *port, uint32_t key, uint8_t kind, int64_t time)
{
	return (struct event){ .kind = kind,
			       .time = time,
			       .key = key,
			       .stage = port->device->stage,
			       .stream = port->stream };
}

static void input_remove(struct port *port, struct input *input)
{
	memmove(input, input + 1, (port->inputs + --port->count - input) * sizeof(*input));
}

/*
 * The input will get no result. Report it as a drop if its buffer had an error, or else as @kind.
 */
static void input_give_up(struct m2m *m2m, struct port *port, struct input *input, uint8_t kind,
			  int64_t time)
{
	if (input->begun)
		event_queue_add(
			m2m->event_queue,
			job_event(port, input->key, input->failed ? EVENT_DROP : kind, time));
	input_remove(port, input);
}

static void port_stop(struct m2m *m2m, struct port *port, int64_t time)
{
	while (port->device && port->count)
		input_give_up(m2m, port, port->inputs, EVENT_STOP, time);
}

/* The input that @buffer holds now. */
static struct input *port_find_buffer(struct port *port, uint64_t buffer)
{
	for (size_t i = port->count; i--;)
		if (port->inputs[i].buffer == buffer)
			return port->inputs[i].consumed ? NULL : &port->inputs[i];
	return NULL;
}

int64_t m2m_step(struct m2m *m2m, enum v4l2_step step, int64_t time, uint64_t queue,
		 uint64_t buffer)
{
	struct port *port =
		table_get(&m2m->ports, queue) ?:
			event_queue_allocate(m2m->event_queue, &m2m->ports, queue, sizeof(*port));
	struct input *input = port ? port_find_buffer(port, buffer) : NULL;
	int64_t before;

	if (!port)
		return 0;
	port->address = queue;
	if (input && step == V4L2_QUEUED)
		input->ready = time;
	if (input && step == V4L2_DONE)
		input->consumed = time;
	if (step != V4L2_DONE || !port->device || port->is_input)
		return 0;
	before = port->device->last_done;
	/* A client that stops gets its empty buffers back as done too, and those end no job. */
	if (!port->partner || port->partner->count)
		port->device->last_done = time;
	return before;
}

void m2m_identify(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call, const char *name)
{
	bool copies = (call->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) == V4L2_BUF_FLAG_TIMESTAMP_COPY;
	struct port *port = table_get(&m2m->ports, queue);
	bool is_input = V4L2_TYPE_IS_OUTPUT(call->type), was_m2m;
	struct device *device = NULL;

	if (!port)
		return;
	if (copies)
		device = table_get(&m2m->devices, call->minor) ?:
				 event_queue_allocate(m2m->event_queue, &m2m->devices, call->minor,
						      sizeof(*device));
	/* The address has been reused for another queue. */
	if (port->device != device || port->is_input != is_input) {
		port_stop(m2m, port, call->time);
		*port = (struct port){ queue, .is_input = is_input, .device = device,
				       .inputs = port->inputs };
	}
	port->identified = true;
	if (!device)
		return;
	was_m2m = device_is_m2m(device);
	device->has_inputs |= is_input;
	device->has_results |= !is_input;
	if (!was_m2m && device_is_m2m(device))
		device->stage = event_queue_stage(m2m->event_queue, name, "driver", "PROCESS",
						  STAGE_OWN_TIME | STAGE_TRACKED);
}

bool m2m_owns(const struct m2m *m2m, uint64_t queue)
{
	const struct port *port = table_get(&m2m->ports, queue);

	return port && device_is_m2m(port->device);
}

uint32_t m2m_stage(const struct m2m *m2m, uint64_t queue)
{
	return ((const struct port *)table_get(&m2m->ports, queue))->device->stage;
}

/* "ffmpeg[812]" is that process's first client on the device, and "ffmpeg[812] 2" its second. */
static void port_name(struct m2m *m2m, struct port *port, const struct v4l2_call *call)
{
	uint64_t key = (uint64_t)call->minor << 32 | call->process;
	unsigned int *count =
		table_get(&m2m->clients, key) ?:
			event_queue_allocate(m2m->event_queue, &m2m->clients, key, sizeof(*count));
	char ordinal[16] = "";

	if (count && ++*count > 1)
		snprintf(ordinal, sizeof(ordinal), " %u", *count);
	port_stop(m2m, port, call->time);
	port->process = call->process;
	port->stream = event_queue_stream(m2m->event_queue, "%.15s[%u]%s", call->thread_name,
					  call->process, ordinal);
}

/*
 * No tracepoint reports VIDIOC_STREAMOFF. We infer it when a buffer is queued again that was never
 * dequeued, or when an old timestamp comes again. Consecutive inputs may share a timestamp without
 * that, as the slices of one picture do.
 */
static void port_notice_stop(struct m2m *m2m, struct port *port, const struct v4l2_call *call)
{
	bool repeats = port->count && port->inputs[port->count - 1].timestamp == call->timestamp;

	for (size_t i = port->count; i--;) {
		struct input *input = &port->inputs[i];

		if (input->index == call->index && !input->returned) {
			port_stop(m2m, port, call->time);
			return;
		}
		if (!repeats && input->returned && input->timestamp == call->timestamp)
			input_give_up(m2m, port, input, EVENT_STOP, call->time);
	}
}

void m2m_give(struct m2m *m2m, uint64_t queue, uint64_t buffer, const struct v4l2_call *call,
	      int64_t given, int64_t done)
{
	struct port *port = table_get(&m2m->ports, queue);
	struct event link;

	if (!port || !port->device || !port->is_input)
		return;
	port->inputs = port->inputs ?:
				      event_queue_allocate(m2m->event_queue, NULL, 0,
							   MAX_INPUTS * sizeof(*port->inputs));
	if (!port->inputs)
		return;
	if (port->process != call->process)
		port_name(m2m, port, call);
	port_notice_stop(m2m, port, call);
	if (port->count == MAX_INPUTS)
		input_give_up(m2m, port, port->inputs, EVENT_ABANDON, call->time);
	port->inputs[port->count++] = (struct input){ .buffer = buffer,
						      .timestamp = call->timestamp,
						      .given = given,
						      .ready = given,
						      .consumed = done,
						      .key = port->next_key,
						      .index = call->index,
						      .begun = device_is_m2m(port->device) };
	link = job_event(port, port->next_key++, EVENT_LINK_TO, given);
	if (!device_is_m2m(port->device))
		return;
	link.thread = call->thread;
	event_queue_add(m2m->event_queue, link);
	event_queue_add(m2m->event_queue, job_event(port, link.key, EVENT_BEGIN, given));
}

void m2m_take_input(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call)
{
	struct port *port = table_get(&m2m->ports, queue);

	for (size_t i = 0; port && i < port->count; i++) {
		struct input *input = &port->inputs[i];

		if (input->index == call->index && !input->returned) {
			input->returned = true;
			input->failed = call->flags & V4L2_BUF_FLAG_ERROR;
			input->consumed = input->consumed ?: call->time;
		}
	}
}

static struct input *port_find_source(const struct port *port, int64_t timestamp, int64_t done)
{
	for (struct input *input = port->inputs; input < port->inputs + port->count; input++)
		if (input->timestamp == timestamp && input->given <= done)
			return input;
	return NULL;
}

static uint64_t ports_distance(const struct port *a, const struct port *b)
{
	return MAX(a->address, b->address) - MIN(a->address, b->address);
}

/*
 * Find the queue of inputs that a result came from. If the nearest queue lacks the timestamp, the
 * input is probably from before the recording, and another client's must not be taken for it. If
 * that lasts for more than VIDEO_MAX_FRAME results, we conclude that this driver does not keep a
 * client's queues side by side.
 */
static struct port *port_find_partner(const struct m2m *m2m, struct port *results,
				      int64_t timestamp, int64_t done)
{
	struct port *port, *best = NULL;
	uint64_t nearest = UINT64_MAX;

	table_for_each(&m2m->ports, port) {
		uint64_t distance = ports_distance(port, results);

		if (port->identified && (port->device != results->device || !port->is_input))
			continue;
		nearest = MIN(nearest, distance);
		if (port_find_source(port, timestamp, done) &&
		    (!best || distance < ports_distance(best, results)))
			best = port;
	}
	if (!best)
		return NULL;
	if (ports_distance(best, results) == nearest)
		results->doubts = 0;
	else if (results->doubts < VIDEO_MAX_FRAME && ++results->doubts)
		return NULL;
	/*
	 * For such a driver the distance means nothing, so keep the partner for as long as it
	 * matches.
	 */
	else if (results->partner && port_find_source(results->partner, timestamp, done))
		return results->partner;
	return best;
}

/*
 * The device could start once it had the input and an empty buffer, and had finished the job
 * before. A decoder that reorders gives a picture only on getting a later input, and is idle until
 * then.
 */
static int64_t job_start(const struct port *port, const struct input *source,
			 struct m2m_result result)
{
	int64_t start = MAX(source->ready, MAX(result.offered, result.after));

	for (const struct input *input = port->inputs; input < port->inputs + port->count; input++)
		if (input->consumed > port->last_done && input->consumed <= result.done)
			return MIN(MAX(start, input->ready), result.done);
	return MIN(start, result.done);
}

/*
 * @source has its result, so remove it. Later inputs with the same timestamp were parts of the same
 * frame. An earlier input that is overtaken by more results than any codec reorders was a header or
 * a skipped frame. We cannot tell which, so its fate is unknown.
 */
static void port_settle(struct m2m *m2m, struct port *port, struct input *source, int64_t done)
{
	for (size_t i = port->count; i--;) {
		struct input *input = &port->inputs[i];

		if (!input->consumed || input->consumed > done)
			continue;
		if (input > source && input->timestamp == source->timestamp)
			input_give_up(m2m, port, input, EVENT_WITHDRAW, done);
	}
	input_remove(port, source);
	for (size_t i = source - port->inputs; i--;)
		if (port->inputs[i].consumed && ++port->inputs[i].overtaken > EVENT_MAX_REORDERING)
			input_give_up(m2m, port, &port->inputs[i], EVENT_ABANDON, done);
	port->last_done = done;
}

bool m2m_take_result(struct m2m *m2m, uint64_t queue, const struct v4l2_call *call,
		     struct m2m_result result, struct event *frame)
{
	struct port *results = table_get(&m2m->ports, queue);
	struct port *port = port_find_partner(m2m, results, call->timestamp, result.done);
	uint8_t kind = call->flags & V4L2_BUF_FLAG_ERROR ? EVENT_DROP : EVENT_END;
	struct input *source;

	/* m2m_step() may not have known the queue's device yet when this result was done. */
	results->device->last_done = MAX(results->device->last_done, result.done);
	if (!port) {
		port = results->partner;
		/* A drain may end with an empty buffer. */
		if (!port || port->device != results->device || call->flags & V4L2_BUF_FLAG_LAST)
			return false;
		/* A second result of one input, as from a deinterlacer. */
		*frame = job_event(port, port->next_key++, kind, result.done);
		frame->flags = kind == EVENT_END ? EVENT_UNTIMED : 0;
		event_queue_add(m2m->event_queue, *frame);
		return kind == EVENT_END;
	}
	results->partner = port;
	source = port_find_source(port, call->timestamp, result.done);
	if (!source->begun)
		event_queue_add(m2m->event_queue,
				job_event(port, source->key, EVENT_BEGIN, source->given));
	*frame = job_event(port, source->key, kind, result.done);
	if (kind == EVENT_END)
		frame->work = result.done - job_start(port, source, result);
	event_queue_add(m2m->event_queue, *frame);
	port_settle(m2m, port, source, result.done);
	return kind == EVENT_END;
}

void m2m_forget_jobs(struct m2m *m2m)
{
	struct port *port;

	table_for_each(&m2m->ports, port) {
		port->count = 0;
		port->partner = NULL;
	}
}

void m2m_release(struct m2m *m2m)
{
	struct port *port;

	table_for_each(&m2m->ports, port)
		free(port->inputs);
	table_free_all(&m2m->ports);
	table_free_all(&m2m->devices);
	table_free_all(&m2m->clients);
}
