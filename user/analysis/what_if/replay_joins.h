/* SPDX-License-Identifier: MIT */
/* Stages of a replay that wait for several frames: batchers, mixers and muxers. */
#ifndef WHAT_IF_REPLAY_JOINS_H
#define WHAT_IF_REPLAY_JOINS_H

#include "analysis/what_if/replay_state.h"

bool replay_join_is_ready(struct replay *replay, struct join *join);

struct item *replay_join_take(struct replay *replay, const struct model_queue *input);

#endif
