/* SPDX-License-Identifier: MIT */
/* A board on a terminal, through ncurses. A process has one at a time. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include "cli/board.h"

enum screen_request {
	SCREEN_NOTHING,
	SCREEN_REDRAW,
	SCREEN_QUIT,
};

/* Whether this build, the standard streams and TERM allow a screen. It changes nothing. */
bool screen_is_possible(void);

void screen_open(void);
void screen_close(void);

/* Act on the keys that have been pressed, and on a new size, without waiting. */
enum screen_request screen_read_keys(struct board *board);

/* @note, which may be empty, is untrusted. */
void screen_draw(const struct board *board, const char *note);

#endif
