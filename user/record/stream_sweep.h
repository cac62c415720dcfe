/* SPDX-License-Identifier: MIT */
/* Frees the ids of closed streams, so that a camera can reconnect under new names without end. */
#ifndef RECORD_STREAM_SWEEP_H
#define RECORD_STREAM_SWEEP_H

struct session;

/* Between two passes. It does nothing until enough names have come. Gives 0 or -ENOMEM. */
int stream_sweep(struct session *session);

#endif
