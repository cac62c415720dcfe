/* SPDX-License-Identifier: MIT */
/*
 * A filter graph. Filters change the PTS, but copy the time stamp that the decoder estimated, so
 * that is what matches an output with its input. Each output of the graph is a stage, and since
 * nothing tells beforehand where a frame will come out, its begin is reported with its end.
 */
#ifndef SOURCE_FFMPEG_FILTER_H
#define SOURCE_FFMPEG_FILTER_H

#include "source/ffmpeg/lineage.h"

#define FILTER_MEMORY 256

/* All zeroes is a new one. */
struct filter {
	struct table sources, sinks; /* by address */
	int64_t work; /* time in its calls that no frame has been charged for */
	uint32_t lost;
	size_t count;
	struct filter_input {
		const struct filter_source *source;
		uint64_t index; /* among its source's */
		uint64_t data;
		int64_t time, pts, best_effort;
		uint32_t thread, packet_size;
		uint8_t media;
		bool has_origin;
		struct origin origin;
	} inputs[FILTER_MEMORY];
};

void filter_take(struct filter *filter, struct lineage *lineage, const struct ffmpeg_call *call);
void filter_free(struct filter *filter, struct lineage *lineage);

#endif
