/* SPDX-License-Identifier: MIT */
/* Where a source keeps its events until the recorder reads them. All zeroes is an empty one. */
#ifndef SOURCE_OUTLET_H
#define SOURCE_OUTLET_H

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

void outlet_add(struct outlet *outlet, struct event event);

/* @count events, or an unknown number if that is zero, are missing from this time. */
void outlet_gap(struct outlet *outlet, enum event_domain domain, int64_t from, int64_t to,
		uint64_t count);

uint32_t outlet_stage(struct outlet *outlet, const char *pipeline, const char *module,
		      const char *process, uint32_t flags);
void outlet_edge(struct outlet *outlet, uint32_t from, uint32_t to);

/* A name that is too long is cut. */
uint32_t outlet_stream(struct outlet *outlet, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Zeroed memory that has been put into @table, or NULL and an error in @outlet. */
void *outlet_allocate(struct outlet *outlet, struct table *table, uint64_t key, size_t size);

int outlet_flush(struct outlet *outlet, const struct event_sink *sink);
void outlet_release(struct outlet *outlet);

#endif
