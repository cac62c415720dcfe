/* SPDX-License-Identifier: MIT */
/* The words for what a thread waited for. */
#ifndef MODEL_WAIT_H
#define MODEL_WAIT_H

#include "model/event.h"

/* By enum wait_reason. Each can follow "waits for". */
extern const char *const wait_words[WAIT_REASON_COUNT];

#endif
