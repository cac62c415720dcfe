/* SPDX-License-Identifier: MIT */
/*
 * What each stream measures in each stage, beside what is usual for its peers there. The peers are
 * in the same stage, or in the stage that does the same job in another branch or pipeline.
 */
#ifndef ANALYSIS_PEERS_H
#define ANALYSIS_PEERS_H

#include <stdbool.h>

#include "profile/summary.h"

/* With fewer frames than this, only a stream's count of frames and its lifetime are compared. */
#define PEERS_MIN_FRAMES 10

/* Times are milliseconds. A measure without enough data is NAN. */
enum measure {
	/* More is worse. */
	MEASURE_WORK, /* busy time for a frame */
	MEASURE_MEDIAN, /* of the latency */
	MEASURE_MAXIMUM,
	MEASURE_DROPS, /* from 0 to 1 */
	MEASURE_STALL,
	/* Less is worse. */
	MEASURE_FRAMES,
	MEASURE_LIFE, /* from the first frame to the last */
	MEASURE_RATE, /* frames a second, but for the longest stall */
	MEASURE_COUNT,
};

/* One stream in one stage. */
struct peer_row {
	struct pipeline_summary *pipeline;
	const struct stream_summary *stream;
	const char *module;
	uint32_t stage;
	bool is_queue, has_pieces;
	double own[MEASURE_COUNT];
	double usual[MEASURE_COUNT]; /* the peers' median; of two middle values, the worse */

	size_t order;
	uint64_t job; /* the same for peers */
	uint64_t group; /* peers in other pipelines must match in this too */
};

struct peers {
	struct peer_row *rows; /* by pipeline, then by stream, and then as frames flow */
	size_t count;
};

/* Gives 0 or -ENOMEM. Either way the caller frees @peers->rows. */
int peers_compare(struct summary *summary, struct peers *peers);

/* How many rows, from @first on, are of its stream. */
size_t peers_stream_length(const struct peers *peers, size_t first);

#endif
