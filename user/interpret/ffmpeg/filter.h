/* SPDX-License-Identifier: MIT */
/*
 * A filter graph. Each of its outputs is a stage, and since nothing tells beforehand where a frame
 * will come out, its begin is reported with its end.
 */
#ifndef INTERPRET_FFMPEG_FILTER_H
#define INTERPRET_FFMPEG_FILTER_H

#include "interpret/ffmpeg/lineage.h"
#include "interpret/ffmpeg/topology.h"

/* All zeroes is one that was already at work when the probes went in. */
struct filter {
	struct topology topology;
	struct table inlets, sinks; /* by address */
	int64_t work; /* time in its calls that no frame has been charged for */
	uint32_t lost;
	bool whole; /* every call since it was configured has been seen */
};

void filter_take(struct filter *filter, struct lineage *lineage, const struct ffmpeg_call *call);
void filter_free(struct filter *filter, struct lineage *lineage);

#endif
