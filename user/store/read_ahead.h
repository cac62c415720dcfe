/* SPDX-License-Identifier: MIT */
/* Reads a trace on a second thread, so that decoding it and using it take a core each. */
#ifndef STORE_READ_AHEAD_H
#define STORE_READ_AHEAD_H

#include "model/trace.h"

/*
 * Put in the place of *@trace one that owns it and yields the same. It cannot be measured, and its
 * information is brought up to date only at the end. After a failure *@trace is as it was.
 */
int read_ahead_start(struct trace **trace, struct error *error);

#endif
