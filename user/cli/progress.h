/* SPDX-License-Identifier: MIT */
/* What `record` says on standard error while it runs, and when it ends. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "record/session.h"

/* A note_handler. */
void progress_note(const char *text);

/*
 * Say that recording has begun, and where it is written. A plain recording of a command says
 * nothing, and leaves the terminal to that command. @path is NULL if there is no dump.
 */
void progress_announce(const struct session *session, const char *path);

/* Call this after each pass of the recorder. On a terminal it redraws the status line. */
void progress_update(struct session *session);
void progress_clear(void);

/* Print the closing profile and any losses, or explain why nothing was recorded. */
void progress_conclude(const struct session *session, const char *path, bool report, bool streams);
void progress_tell_disk_losses(const struct session *session);

#endif
