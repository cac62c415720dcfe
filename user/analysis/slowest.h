/* SPDX-License-Identifier: MIT */
/* The slowest frames of a trace, each with its path through the stages. */
#ifndef ANALYSIS_SLOWEST_H
#define ANALYSIS_SLOWEST_H

#include "profile/profile.h"

#define SLOWEST_MAX 1000
/* Of a longer path, the last stages are kept. */
#define SLOW_FRAME_MAX_HOPS 64

struct slow_frame_hop {
	int64_t begin, end;
	uint32_t stage;
};

/* One slow frame, and its visits to the stages. */
struct slow_frame {
	int64_t begin, end;
	int64_t key;
	uint32_t stage; /* one of its pipeline: the overall one, if there is one */
	uint32_t stream;
	uint32_t frame; /* the number of its first hop, or zero */
	uint32_t hop_count;
	struct slow_frame_hop hops[SLOW_FRAME_MAX_HOPS]; /* by begin */
};

struct slowest;

/* Keeps @wanted frames among those that end in @window. NULL when out of memory. */
struct slowest *slowest_new(struct window window, size_t wanted);
void slowest_free(struct slowest *slowest);

/* Before any visit: the @lineage that they come from. */
void slowest_follow(struct slowest *slowest, const struct lineage *lineage);

/* A visit_observer.see. */
void slowest_see(void *slowest, const struct visit *frame);

/* The slowest first. Gives their number, or -ENOMEM. No frame may follow. */
int slowest_finish(struct slowest *slowest, const struct slow_frame **slow_frames);

static inline int64_t slow_frame_latency(const struct slow_frame *slow_frame)
{
	return slow_frame->end - slow_frame->begin;
}

/* The time in which the frame was in none of its hops. */
int64_t slow_frame_between(const struct slow_frame *slow_frame);

#endif
