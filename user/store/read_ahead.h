/* SPDX-License-Identifier: MIT */
/* Reads a trace on a second thread, so that decoding it and using it take a core each. */
#ifndef STORE_READ_AHEAD_H
#define STORE_READ_AHEAD_H

#include "model/trace.h"

/*
 * Replace *@trace with a wrapper that owns it and yields the same events. The wrapper has no
 * measure(), and its info is brought up to date only after the last event. After a failure *@trace
 * is unchanged.
 */
int read_ahead_start(struct trace **trace, struct error *error);

#endif
