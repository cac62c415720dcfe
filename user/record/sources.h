/* SPDX-License-Identifier: MIT */
/* The sources of a session, and the processes that come and go. Private to record/. */
#ifndef RECORD_SOURCES_H
#define RECORD_SOURCES_H

#include "record/session.h"

int sources_open(struct session *session, struct error *error);

/* The sources begin to yield events. */
int sources_start(struct session *session, struct error *error);

/* Take in the processes with a followed name, and let go of those that have exited. */
int sources_follow(struct session *session, const struct event_sink *sink, struct error *error);

/* It keeps what they found and lost in the session. It may be called again. */
void sources_close(struct session *session);

#endif
