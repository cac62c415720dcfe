/* SPDX-License-Identifier: MIT */
/* An LTTng-UST tracepoint with the fields of one of our events. LTTng reads this many times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "emit_tracepoint.h"

#if !defined(BENCHMARKS_EMIT_TRACEPOINT_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCHMARKS_EMIT_TRACEPOINT_H

#include <lttng/tracepoint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(bench, event,
	LTTNG_UST_TP_ARGS(uint32_t, tag, uint32_t, stream, int64_t, key),
	LTTNG_UST_TP_FIELDS(
		lttng_ust_field_integer(uint32_t, tag, tag)
		lttng_ust_field_integer(uint32_t, stream, stream)
		lttng_ust_field_integer(int64_t, key, key)))
/* clang-format on */

#endif

#include <lttng/tracepoint-event.h>
