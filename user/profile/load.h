/* SPDX-License-Identifier: MIT */
/* How each thread divides its time among the stages. The findings use this as evidence. */
#ifndef PROFILE_LOAD_H
#define PROFILE_LOAD_H

#include "profile/worker.h"

struct stream_row;

/* The rest of that case: the interval reaches back into what the thread has done already. */
void share_add_overlapping(struct share *share, const struct event *event, int64_t begin);

/* The thread of @event, an end or a span, also began the frame. */
int load_add_interval(struct load *load, struct stream_row *stream_row, const struct event *event,
		      int64_t begin);

/* The thread did so much work, by the source's own account, at some time up to @end. */
int load_add_work(struct load *load, struct stream_row *stream_row, uint32_t thread, int64_t work,
		  int64_t end);

/* As stage_pause(), for the threads of one origin. */
void load_pause(struct load *load, uint8_t origin, int64_t length);

/* The same for the threads of @stage that have not worked since @from. */
void load_pause_stage(struct load *load, const struct stage *stage, int64_t from, int64_t length);

void load_release(struct load *load);

#endif
