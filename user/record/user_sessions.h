/* SPDX-License-Identifier: MIT */
/*
 * Separate sessions for the users whose programs match --follow.
 *
 * Any local user can give a program the name that is followed. So the primary session takes only
 * the programs of root, of the recorder's own user, and of the first user that --follow names.
 * Every other user gets a session of their own, with its own names, rows, losses and limits.
 *
 * Where the recorder runs for ever, such a session also has its own live profile, triggers and
 * series of dumps. For a single dump or for top, it hands its events on to the primary session
 * instead, with the user's name in front of each pipeline's.
 */
#ifndef RECORD_USER_SESSIONS_H
#define RECORD_USER_SESSIONS_H

#include "record/session.h"

#define USER_SESSIONS_MAX 16

struct user_sessions;

/*
 * Call this between session_open() and session_start(). The primary session then reads the users'
 * sessions as one of its sources.
 */
int user_sessions_open(struct user_sessions **sessions, struct session *primary,
		       struct error *error);

/* After session_close() of the primary session. @sessions may be NULL. */
void user_sessions_free(struct user_sessions *sessions);

#endif
