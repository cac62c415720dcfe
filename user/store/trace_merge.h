/* SPDX-License-Identifier: MIT */
/* Several traces as one, in time order, each moved onto a common clock and filtered. */
#ifndef STORE_TRACE_MERGE_H
#define STORE_TRACE_MERGE_H

#include "model/trace.h"
#include "store/id_map.h"

struct merge_part {
	struct trace *trace;
	const char *name; /* for messages */
	/* As in struct id_map. */
	const char *label;
	int64_t shift;
	uint8_t origin;
};

/*
 * It owns the parts' traces, also after a failure. The strings outlive it. The remarks in @info,
 * which may be NULL, are kept.
 */
int trace_merge_open(struct trace **trace, const struct merge_part *parts, size_t count,
		     const struct filter *filter, const struct trace_info *info,
		     struct error *error);

#endif
