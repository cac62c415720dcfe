/* SPDX-License-Identifier: MIT */
/* The full-screen display of `top`, drawn with ncurses. A process can have only one at a time. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include "cli/top_view.h"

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
enum screen_request screen_read_keys(struct top_view *view);

/* @note, which may be empty, is untrusted. */
void screen_draw(const struct top_view *view, const char *note);

#endif
