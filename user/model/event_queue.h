/* SPDX-License-Identifier: MIT */
/* Where a source keeps its events until the recorder reads them. All zeroes is an empty one. */
#ifndef MODEL_EVENT_QUEUE_H
#define MODEL_EVENT_QUEUE_H

#include "base/util.h"
#include "model/event.h"
#include "model/names.h"

struct event_queue {
	struct names *names;
	int error; /* the first failure, which the next flush returns */
	struct event *events;
	size_t count, capacity;
};

/*
 * The stage id to use when the table of names was full. An event with this stage is counted as
 * lost.
 */
#define EVENT_QUEUE_NO_STAGE UINT32_MAX

/* If @result is an error, remember it in @queue. Returns true if it is no error. */
static inline bool event_queue_check(struct event_queue *queue, int result)
{
	if (result < 0 && !queue->error)
		queue->error = result;
	return result >= 0;
}

void event_queue_add_slowly(struct event_queue *queue, struct event event);

/*
 * A copy, field by field, which lets an event that is being filled in stay in registers. A copy of
 * the whole goes by way of the stack, and its wide loads stall behind the narrow stores.
 */
static inline struct event event_by_fields(const struct event *event)
{
	return (struct event){ .time = event->time,
			       .key = event->key,
			       .arg = event->arg,
			       .stage = event->stage,
			       .stream = event->stream,
			       .thread = event->thread,
			       .opening = event->opening,
			       .kind = event->kind,
			       .flags = event->flags };
}

static inline void event_queue_add(struct event_queue *queue, struct event event)
{
	if (likely(queue->count < queue->capacity && event.stage != EVENT_QUEUE_NO_STAGE))
		queue->events[queue->count++] = event_by_fields(&event);
	else
		event_queue_add_slowly(queue, event_by_fields(&event));
}

/* @count events, or an unknown number if that is zero, are missing from this time. */
void event_queue_gap(struct event_queue *queue, enum event_domain domain, int64_t from, int64_t to,
		     uint64_t count);

/* Like event_queue_gap(), for a loss with another @cause than a full buffer. */
void event_queue_lose(struct event_queue *queue, enum event_domain domain, enum gap_cause cause,
		      int64_t from, int64_t to, uint64_t count);

uint32_t event_queue_domain_stage(struct event_queue *queue, enum event_domain domain,
				  const char *pipeline, const char *module, const char *process,
				  uint32_t flags);
/* The same in DOMAIN_BPF. */
uint32_t event_queue_stage(struct event_queue *queue, const char *pipeline, const char *module,
			   const char *process, uint32_t flags);
void event_queue_flag(struct event_queue *queue, uint32_t stage, uint32_t flags);
void event_queue_edge(struct event_queue *queue, uint32_t from, uint32_t to);

/* The stream of the source that is called @name and reads @url, or NULL: see stream_naming_id(). */
uint32_t event_queue_source_stream(struct event_queue *queue, const char *name, const char *url);

/* The same with no URL. A name that is too long is cut. */
uint32_t event_queue_stream(struct event_queue *queue, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Zeroed memory, or NULL and an error in @queue. With a @table, it has been put there. */
void *event_queue_allocate(struct event_queue *queue, struct table *table, uint64_t key,
			   size_t size);

int event_queue_flush(struct event_queue *queue, const struct event_sink *sink);
void event_queue_release(struct event_queue *queue);

#endif
