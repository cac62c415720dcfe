/* SPDX-License-Identifier: GPL-2.0 */
/* Starts, stops and frees a recording: a session, together with its place in the registry. */
#ifndef ST_RECORDING_H
#define ST_RECORDING_H

#include "session.h"

/* Starts recording, and fills in the layout. */
struct st_session *st_recording_start(struct stagetrace_start *request);
void st_recording_stop(struct st_session *session);
void st_recording_free(struct st_session *session);

#endif
