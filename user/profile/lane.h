/* SPDX-License-Identifier: MIT */
/* The rows of a profile: finding them, adding to them, and turning them into figures. */
#ifndef PROFILE_LANE_H
#define PROFILE_LANE_H

#include "profile/state.h"

/* Catch up with the stages and streams that the names have gained. */
int lanes_follow_names(struct profile *profile);

int lane_add(struct profile *profile, struct stage *stage, uint32_t stream, struct lane **lane);

/* A frame completed within the window. With @timed, it began at @begin. */
int lane_complete(struct profile *profile, struct lane *lane, bool timed, int64_t begin,
		  int64_t end);

void lane_figures(const struct profile *profile, const struct lane *lane, struct figures *figures);

/* How a stage spent its time, in ns. All zero if no frame has a latency. */
struct stage_times {
	int64_t first_begin, last_end;
	double busy;
	double latency_sum;
};

int stage_figures(const struct profile *profile, const struct stage *stage, struct figures *figures,
		  struct stage_times *times);

/* Take a pause out of the rates, by moving what came before it later by its @length. */
void stage_pause(struct stage *stage, int64_t length);

void lanes_release(struct profile *profile);

#endif
