/* SPDX-License-Identifier: MIT */
/* How each thread divides its time among the stages. The findings use this as evidence. */
#ifndef PROFILE_LOAD_H
#define PROFILE_LOAD_H

#include "profile/worker.h"

struct stream_row;

/* The slow path of share_extend(): the interval overlaps work that is already counted. */
void share_add_overlapping(struct share *share, const struct event *event, int64_t begin);

/*
 * Count the time from @begin to @event, an end or a span, as work of the event's thread. That
 * thread must also have begun the frame.
 */
int load_add_interval(struct load *load, struct stream_row *stream_row, const struct event *event,
		      int64_t begin);

/* Count @work ns that a stage reported for @thread, and that were done by @end. */
int load_add_work(struct load *load, struct stream_row *stream_row, uint32_t thread, int64_t work,
		  int64_t end);

/* As stage_pause(), for the threads of one origin. */
void load_pause(struct load *load, uint8_t origin, int64_t length);

/* The same for the threads of @stage that have not worked since @from. */
void load_pause_stage(struct load *load, const struct stage *stage, int64_t from, int64_t length);

void load_release(struct load *load);

#endif
