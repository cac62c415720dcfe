/* SPDX-License-Identifier: MIT */
/* What leaves the sources and the interpreters is trusted, and a dump's reader must accept it. */
#ifndef FUZZ_STORED_EVENTS_H
#define FUZZ_STORED_EVENTS_H

#include "fuzz/target.h"
#include "store/columns.h"
#include "store/decoder.h"

/* An event_sink.write, whose context is the names. */
static inline int require_storable(void *context, const struct event *events, size_t count)
{
	const struct names *names = context;

	for (size_t i = 0; i < count; i++) {
		struct event event = events[i];

		require(event.kind < EVENT_KIND_COUNT && llabs(event.time) <= EVENT_TIME_LIMIT);
		require(!event_has_stage(&event) || event.stage < names->stage_count);
		require(!event_has_stream(&event) || event.stream < names->stream_count);
		require(event_check(&event));
	}
	return 0;
}

#endif
