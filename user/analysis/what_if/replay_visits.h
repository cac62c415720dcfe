/* SPDX-License-Identifier: MIT */
/* Takes a replayed thread through the phases of a visit, and its frames on to the next stages. */
#ifndef WHAT_IF_REPLAY_VISITS_H
#define WHAT_IF_REPLAY_VISITS_H

#include "analysis/what_if/replay_state.h"

/* Go through one phase of the thread's top visit. Returns whether it can go on at once. */
bool replay_thread_step(struct replay *replay, struct replay_thread *thread);

#endif
