/* SPDX-License-Identifier: MIT */
/* What `top` shows, as lines: each stage's last few seconds beside its totals. */
#ifndef CLI_TOP_VIEW_H
#define CLI_TOP_VIEW_H

#include "record/session.h"

#define TOP_MIN_COLUMNS 80
#define TOP_NO_STAGE (-1)

enum line_style {
	LINE_PLAIN,
	LINE_HEADING,
	LINE_CAUTION,
	LINE_ALARM,
};

struct top_line {
	char *text; /* with control characters escaped */
	enum line_style style;
	int stage; /* the stage of a row that can be expanded, or TOP_NO_STAGE */
};

/* To initialize it, set @columns and @all_streams, and zero the rest. */
struct top_view {
	int columns;
	bool all_streams;
	bool toggled[NAMES_MAX_STAGES]; /* the stages that differ from @all_streams */

	/* The first @head_count and the last @foot_count are not rows, and should not scroll. */
	struct top_line *lines;
	size_t count, capacity;
	size_t head_count, foot_count;
};

/* Replace the lines. Gives 0 or -ENOMEM. */
int top_view_fill(struct top_view *view, const struct session *session);
void top_view_release(struct top_view *view);

#endif
