// SPDX-License-Identifier: MIT
#include "model/event_queue.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "model/redact.h"
#include "model/stream_naming.h"

static struct event gap_event(enum event_domain domain, enum gap_cause cause, int64_t from,
			      int64_t to, uint64_t count)
{
	return (struct event){ .time = from,
			       .until = to,
			       .lost = (int64_t)count,
			       .domain = domain,
			       .gap_cause = cause,
			       .kind = EVENT_GAP };
}

void event_queue_add_slowly(struct event_queue *queue, struct event event)
{
	if (event.stage == EVENT_QUEUE_NO_STAGE)
		event = gap_event(DOMAIN_BPF, GAP_LIMIT, event.time, event.time,
				  event_weight(&event));
	if (event_queue_check(queue,
			      array_reserve(queue->events, queue->capacity, queue->count + 1)))
		queue->events[queue->count++] = event;
}

void event_queue_gap(struct event_queue *queue, enum event_domain domain, int64_t from, int64_t to,
		     uint64_t count)
{
	event_queue_lose(queue, domain, GAP_BUFFER, from, to, count);
}

void event_queue_lose(struct event_queue *queue, enum event_domain domain, enum gap_cause cause,
		      int64_t from, int64_t to, uint64_t count)
{
	event_queue_add(queue, gap_event(domain, cause, from, to, count));
}

uint32_t event_queue_domain_stage(struct event_queue *queue, enum event_domain domain,
				  const char *pipeline, const char *module, const char *process,
				  uint32_t flags)
{
	int stage = names_stage(queue->names, pipeline, module, process, flags, domain);

	if (stage == -ENOMEM)
		event_queue_check(queue, stage);
	return stage < 0 ? EVENT_QUEUE_NO_STAGE : (uint32_t)stage;
}

uint32_t event_queue_stage(struct event_queue *queue, const char *pipeline, const char *module,
			   const char *process, uint32_t flags)
{
	return event_queue_domain_stage(queue, DOMAIN_BPF, pipeline, module, process, flags);
}

void event_queue_flag(struct event_queue *queue, uint32_t stage, uint32_t flags)
{
	if (stage != EVENT_QUEUE_NO_STAGE)
		names_flag_stage(queue->names, stage, flags);
}

void event_queue_edge(struct event_queue *queue, uint32_t from, uint32_t to)
{
	if (from != EVENT_QUEUE_NO_STAGE && to != EVENT_QUEUE_NO_STAGE && from != to)
		event_queue_check(queue, names_edge(queue->names, from, to));
}

uint32_t event_queue_source_stream(struct event_queue *queue, const char *name, const char *url)
{
	int stream = stream_naming_id(queue->names, name, url);

	return event_queue_check(queue, stream) ? stream : 0;
}

uint32_t event_queue_stream(struct event_queue *queue, const char *format, ...)
{
	char name[NAMES_MAX_LENGTH + 1];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	redact_if_cut(name, sizeof(name));
	return event_queue_source_stream(queue, name, NULL);
}

void *event_queue_allocate(struct event_queue *queue, struct table *table, uint64_t key,
			   size_t size)
{
	void *value = calloc(1, size);

	if (value && (!table || !table_put(table, key, value)))
		return value;
	free(value);
	event_queue_check(queue, -ENOMEM);
	return NULL;
}

int event_queue_flush(struct event_queue *queue, const struct event_sink *sink)
{
	if (!queue->error && queue->count)
		queue->error = sink->write(sink->context, queue->events, queue->count);
	queue->count = 0;
	return queue->error;
}

void event_queue_release(struct event_queue *queue)
{
	free(queue->events);
}
