/* SPDX-License-Identifier: MIT */
/*
 * The table of the figures that a report has for each row, such as latency and FPS. Every format
 * takes its columns from here.
 */
#ifndef FORMATS_REPORT_FIGURE_H
#define FORMATS_REPORT_FIGURE_H

#include <stdio.h>

#include "profile/summary.h"

enum figure_unit {
	FIGURE_COUNT, /* uint64_t; the others are doubles */
	FIGURE_TIME,
	FIGURE_RATE,
	FIGURE_SHARE,
};

/* Where the text report shows it. */
enum figure_place {
	PLACE_NONE,
	PLACE_MAIN,
	PLACE_SPARE, /* in the main table, if the names leave room */
	PLACE_OPTIONAL, /* in the main table, if any row has it */
	PLACE_WORK, /* in the main table, but not for a queue, a load or a whole pipeline */
	PLACE_EXCEPTION, /* in a second table, when it is not zero */
	PLACE_SPLIT, /* in a third table, of time on and off the CPU, when it is known */
};

struct figure {
	const char *name; /* in JSON and CSV */
	size_t offset;
	enum figure_unit unit;
	enum figure_place place;
	const char *heading;
	const char *meaning; /* for the key under a table, if the heading is not enough */
	const char *definition; /* the same where @meaning is NULL; only the HTML page shows it */
};

#define FIGURE_TOTAL 27

extern const struct figure figure_list[FIGURE_TOTAL];

#define for_each_figure(each)                                                                \
	for (const struct figure *(each) = figure_list; (each) < figure_list + FIGURE_TOTAL; \
	     (each)++)

#define FIGURE_IS(figure, member) ((figure)->offset == offsetof(struct figures, member))

uint64_t figure_count(const struct figure *figure, const struct figures *figures);

/* The value of a figure of any unit, as a double. NAN if there is no data. */
double figure_value(const struct figure *figure, const struct figures *figures);

/* Whether under half of the completed frames were timed, so that the latency may not be typical. */
bool figures_are_mostly_untimed(const struct figures *figures);

/*
 * Whether the figure is shown as "?" because it would mislead: the drops of a stage that can drop
 * frames unseen, or the latency of a row whose frames are mostly untimed.
 */
bool figure_is_withheld(const struct figure *figure, const struct figures *figures);

/*
 * The value to display. It is NAN without data, if it is withheld, or if it is a rate that is based
 * on too few frames.
 */
double figure_shown(const struct figure *figure, const struct figures *figures);

/* A copy of @figures in which each one that is not a count is as figure_shown() gives it. */
struct figures figures_shown(const struct figures *figures);

/* As a plain number for programs, or @absent without data. */
void figure_print(FILE *out, const struct figure *figure, const struct figures *figures,
		  const char *absent);

/* The frames lost to @cause. NAN if none was seen, but the stage can drop frames unseen. */
double figure_lost_frames(const struct figures *figures, enum drop_cause cause);

/*
 * What a stage's counts and rates measure: "frames", or "pieces" for packets and chunks of bytes.
 */
const char *figure_subject(const struct process_summary *process);

#endif
