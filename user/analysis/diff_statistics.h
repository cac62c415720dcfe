/* SPDX-License-Identifier: MIT */
/*
 * Whether one run's frames are worse than another's by more than chance. docs/traces.md has the
 * rules.
 */
#ifndef ANALYSIS_DIFF_STATISTICS_H
#define ANALYSIS_DIFF_STATISTICS_H

#include "profile/series.h"

/* The percentiles by which a latency is judged. */
enum level {
	LEVEL_FAST, /* the 10th percentile, which a busy machine disturbs least */
	LEVEL_USUAL, /* the median */
	LEVEL_TAIL, /* the 99th percentile */
	LEVEL_COUNT,
};

struct estimate {
	double value, error; /* NAN with too few frames */
};

/* The statistics of one stage or path in one run. */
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
	/* The largest change of any of those stages that stayed within @share. */
	double drift[LEVEL_COUNT];
	double cpu_wait; /* the ns that a frame waited for a CPU, in the later run */
	/* The wait for a CPU that even a fast frame has, since it passes many threads. */
	double queued_cpu_wait;
	/*
	 * The ns that a frame may or may not wait, depending on when the streams happened to start.
	 */
	double phase;
};

enum rise {
	RISE_NONE,
	RISE_WITHIN_NOISE, /* significant for these frames, but a rerun may differ by as much */
	RISE_REAL,
};

enum rise latency_rise(const struct measures *before, const struct measures *after,
		       const struct margins *margins);
enum rise tail_rise(const struct measures *before, const struct measures *after,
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
