/* SPDX-License-Identifier: MIT */
/* Whether one run's frames are worse than another's by more than chance. docs/traces.md has the
 * rules. */
#ifndef ANALYSIS_DIFF_STATISTICS_H
#define ANALYSIS_DIFF_STATISTICS_H

#include "profile/series.h"

/* The frames by which a latency is judged. */
enum level {
	LEVEL_FAST, /* the 10th percentile, which a busy machine disturbs least */
	LEVEL_USUAL, /* the median */
	LEVEL_TAIL, /* the 99th percentile */
	LEVEL_COUNT,
};

struct estimate {
	double value, error; /* NAN with too few frames */
};

/* What a row of one run shows. */
struct measures {
	const struct series_row *row; /* or NULL */
	double least;
	struct estimate levels[LEVEL_COUNT], mean, rate;
};

void measures_take(struct measures *measures, const struct series_row *row);

/* What a rise must exceed. */
struct margins {
	double share; /* of the earlier value */
	double certainty; /* in standard errors */
	double others[LEVEL_COUNT]; /* the variance of the sum of the pipeline's other stages */
	double drift[LEVEL_COUNT]; /* the most that any of those changed, within the share */
	double cpu_wait; /* of each frame, in the later run */
	double queued_cpu_wait; /* that even a fast frame has had, since it passed many threads */
	double phase; /* that frames may wait, or not, by when the streams happened to start */
};

enum rise {
	RISE_NONE,
	RISE_WITHIN_NOISE, /* it is no accident of these frames, but a rerun may differ as much */
	RISE_REAL,
};

enum rise latency_rise(const struct measures *before, const struct measures *after,
		       const struct margins *margins);
bool tail_rises(const struct measures *before, const struct measures *after,
		const struct margins *margins);
bool rate_falls(const struct measures *before, const struct measures *after,
		const struct margins *margins);
bool drops_rise(const struct figures *before, const struct figures *after,
		const struct margins *margins);

/*
 * By how many standard errors a rise must stand out when a diff makes @tests comparisons, so that
 * chance alone raises a false alarm in at most 1 of 100 diffs.
 */
double certainty_for(size_t tests);

#endif
