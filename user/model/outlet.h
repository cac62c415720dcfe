/* SPDX-License-Identifier: MIT */
/* Where a source keeps its events until the recorder reads them. All zeroes is an empty one. */
#ifndef MODEL_OUTLET_H
#define MODEL_OUTLET_H

#include "base/util.h"
#include "model/event.h"
#include "model/names.h"

struct outlet {
	struct names *names;
	int error; /* the first, which the next flush gives */
	struct event *events;
	size_t count, capacity;
};

/* For an event whose stage the names had no room for. It is counted as lost. */
#define OUTLET_NO_STAGE UINT32_MAX

/* If @result is an error, remember it in @outlet. Returns true if it is no error. */
static inline bool outlet_check(struct outlet *outlet, int result)
{
	if (result < 0 && !outlet->error)
		outlet->error = result;
	return result >= 0;
}

void outlet_add_slowly(struct outlet *outlet, struct event event);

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

static inline void outlet_add(struct outlet *outlet, struct event event)
{
	if (likely(outlet->count < outlet->capacity && event.stage != OUTLET_NO_STAGE))
		outlet->events[outlet->count++] = event_by_fields(&event);
	else
		outlet_add_slowly(outlet, event_by_fields(&event));
}

/* @count events, or an unknown number if that is zero, are missing from this time. */
void outlet_gap(struct outlet *outlet, enum event_domain domain, int64_t from, int64_t to,
		uint64_t count);

/* Like outlet_gap(), for a loss with another @cause than a full buffer. */
void outlet_lose(struct outlet *outlet, enum event_domain domain, enum gap_cause cause,
		 int64_t from, int64_t to, uint64_t count);

uint32_t outlet_domain_stage(struct outlet *outlet, enum event_domain domain, const char *pipeline,
			     const char *module, const char *process, uint32_t flags);
/* The same in DOMAIN_BPF. */
uint32_t outlet_stage(struct outlet *outlet, const char *pipeline, const char *module,
		      const char *process, uint32_t flags);
void outlet_flag(struct outlet *outlet, uint32_t stage, uint32_t flags);
void outlet_edge(struct outlet *outlet, uint32_t from, uint32_t to);

/* The stream of the source that is called @name and reads @url, or NULL: see stream_naming_id(). */
uint32_t outlet_source_stream(struct outlet *outlet, const char *name, const char *url);

/* The same with no URL. A name that is too long is cut. */
uint32_t outlet_stream(struct outlet *outlet, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Zeroed memory, or NULL and an error in @outlet. With a @table, it has been put there. */
void *outlet_allocate(struct outlet *outlet, struct table *table, uint64_t key, size_t size);

int outlet_flush(struct outlet *outlet, const struct event_sink *sink);
void outlet_release(struct outlet *outlet);

#endif
