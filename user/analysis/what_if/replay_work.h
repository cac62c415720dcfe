/* SPDX-License-Identifier: MIT */
/* How long a stage takes over each frame in a replay. */
#ifndef WHAT_IF_REPLAY_WORK_H
#define WHAT_IF_REPLAY_WORK_H

#include "analysis/what_if/replay_state.h"

/*
 * The time that the row's next visit takes, with the change made. A file's frames cost what they
 * did, in their order. Otherwise a visit from about the same time is used, since a stage may have
 * been slow for only a part of the recording.
 */
double replay_row_next_work(struct replay *replay, struct model_row *row);

/*
 * A stage that uses little CPU still has its waits for a CPU in its recorded times. This gives the
 * factor by which outside threads slow it, so that the replay does not add those waits again.
 */
double replay_stage_recorded_slowdown(const struct model *model, const struct model_stage *stage);

#endif
