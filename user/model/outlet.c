// SPDX-License-Identifier: MIT
#include "model/outlet.h"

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

void outlet_add_slowly(struct outlet *outlet, struct event event)
{
	if (event.stage == OUTLET_NO_STAGE)
		event = gap_event(DOMAIN_BPF, GAP_LIMIT, event.time, event.time,
				  event_weight(&event));
	if (outlet_check(outlet,
			 array_reserve(outlet->events, outlet->capacity, outlet->count + 1)))
		outlet->events[outlet->count++] = event;
}

void outlet_gap(struct outlet *outlet, enum event_domain domain, int64_t from, int64_t to,
		uint64_t count)
{
	outlet_lose(outlet, domain, GAP_BUFFER, from, to, count);
}

void outlet_lose(struct outlet *outlet, enum event_domain domain, enum gap_cause cause,
		 int64_t from, int64_t to, uint64_t count)
{
	outlet_add(outlet, gap_event(domain, cause, from, to, count));
}

uint32_t outlet_domain_stage(struct outlet *outlet, enum event_domain domain, const char *pipeline,
			     const char *module, const char *process, uint32_t flags)
{
	int stage = names_stage(outlet->names, pipeline, module, process, flags, domain);

	if (stage == -ENOMEM)
		outlet_check(outlet, stage);
	return stage < 0 ? OUTLET_NO_STAGE : (uint32_t)stage;
}

uint32_t outlet_stage(struct outlet *outlet, const char *pipeline, const char *module,
		      const char *process, uint32_t flags)
{
	return outlet_domain_stage(outlet, DOMAIN_BPF, pipeline, module, process, flags);
}

void outlet_flag(struct outlet *outlet, uint32_t stage, uint32_t flags)
{
	if (stage != OUTLET_NO_STAGE)
		names_flag_stage(outlet->names, stage, flags);
}

void outlet_edge(struct outlet *outlet, uint32_t from, uint32_t to)
{
	if (from != OUTLET_NO_STAGE && to != OUTLET_NO_STAGE && from != to)
		outlet_check(outlet, names_edge(outlet->names, from, to));
}

uint32_t outlet_source_stream(struct outlet *outlet, const char *name, const char *url)
{
	int stream = stream_naming_id(outlet->names, name, url);

	return outlet_check(outlet, stream) ? stream : 0;
}

uint32_t outlet_stream(struct outlet *outlet, const char *format, ...)
{
	char name[NAMES_MAX_LENGTH + 1];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	redact_if_cut(name, sizeof(name));
	return outlet_source_stream(outlet, name, NULL);
}

void *outlet_allocate(struct outlet *outlet, struct table *table, uint64_t key, size_t size)
{
	void *value = calloc(1, size);

	if (value && (!table || !table_put(table, key, value)))
		return value;
	free(value);
	outlet_check(outlet, -ENOMEM);
	return NULL;
}

int outlet_flush(struct outlet *outlet, const struct event_sink *sink)
{
	if (!outlet->error && outlet->count)
		outlet->error = sink->write(sink->context, outlet->events, outlet->count);
	outlet->count = 0;
	return outlet->error;
}

void outlet_release(struct outlet *outlet)
{
	free(outlet->events);
}
