/* SPDX-License-Identifier: MIT */
/* What `record` says on standard error while it runs, and when it ends. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "record/session.h"

/* A note_handler. */
void progress_note(const char *text);

/* Say where it goes, unless a command has the terminal. @path is NULL without a dump. */
void progress_announce(const struct session *session, const char *path);

/* After each pass. On a terminal it redraws the status line. */
void progress_update(struct session *session);
void progress_clear(void);

/* The closing profile, or else why there is none. */
void progress_conclude(const struct session *session, const char *path, bool report, bool streams);
void progress_tell_disk_losses(const struct session *session);

#endif
