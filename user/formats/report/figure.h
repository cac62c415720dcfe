/* SPDX-License-Identifier: MIT */
/* The one list of a profile's figures, from which every format is made. */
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
	PLACE_SPLIT, /* in a third, when it is known */
};

struct figure {
	const char *name; /* in JSON and CSV */
	size_t offset;
	enum figure_unit unit;
	enum figure_place place;
	const char *heading;
	const char *meaning; /* for the key under a table, if the heading is not enough */
	const char *definition; /* of the others, for the page, which explains every column */
};

#define FIGURE_TOTAL 27

extern const struct figure figure_list[FIGURE_TOTAL];

#define for_each_figure(each)                                                                \
	for (const struct figure *(each) = figure_list; (each) < figure_list + FIGURE_TOTAL; \
	     (each)++)

#define FIGURE_IS(figure, member) ((figure)->offset == offsetof(struct figures, member))

uint64_t figure_count(const struct figure *figure, const struct figures *figures);

/* Of any unit. NAN without data. */
double figure_value(const struct figure *figure, const struct figures *figures);

/* Whether under half of the completed frames gave a latency, which then says little of them all. */
bool figures_are_mostly_untimed(const struct figures *figures);

/* Whether people are told that it is not known, though the row has frames. */
bool figure_is_withheld(const struct figure *figure, const struct figures *figures);

/* The value for people: NAN also if it is withheld, or is a rate that rests on a few frames. */
double figure_shown(const struct figure *figure, const struct figures *figures);

/* Those of a row that people see, as figure_shown() gives them. */
struct figures figures_shown(const struct figures *figures);

/* As a plain number for programs, or @absent without data. */
void figure_print(FILE *out, const struct figure *figure, const struct figures *figures,
		  const char *absent);

/* The frames that @cause cost. NAN where none was seen, but the stage may drop them unseen. */
double figure_lost_frames(const struct figures *figures, enum drop_cause cause);

/* What a stage's counts and rates are of. */
const char *figure_subject(const struct process_summary *process);

#endif
