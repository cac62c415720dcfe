// SPDX-License-Identifier: MIT
/*
 * Neighbouring frames are slow together, so they are not independent samples. Means and rates are
 * therefore taken over batches of frames, and a run of slow frames counts for less than as many
 * scattered ones.
 */
#include "analysis/diff_statistics.h"

#include <math.h>
#include <stdlib.h>

#include "base/quantile.h"

#define BATCHES 15
#define MIN_BATCHES 3
#define FALSE_ALARMS 0.01
/* A quantile's error is estimated from the value this many standard errors below its rank. */
#define RANK_ERRORS 3
/* For normal noise, the standard deviation for each unit of median absolute deviation. */
#define MAD_SCALE 1.4826
/* And how much more a median scatters than a mean. */
#define MEDIAN_SCALE 1.2533
/* A rise in drops must be this part of all frames. */
#define LEAST_SHARE 0.01
/*
 * A rise is never put down to the noise of other stages if it exceeds this many times the distance
 * from the stage's fastest frame to its median.
 */
#define UNMISTAKABLE 5
/*
 * The same for the 10th percentile: this many times its distance from the fastest frame. That
 * distance counts as at least CLOCK_STEP, the smallest difference in ns that a clock resolves.
 */
#define UNMISTAKABLE_FAST 20
#define CLOCK_STEP 100.0

static const double level_parts[LEVEL_COUNT] = { 0.1, 0.5, 0.99 };
static const struct estimate no_estimate = { NAN, NAN };

/* The median of @values and its standard error. Unlike a mean, it is not moved by one stall. */
static struct estimate estimate_of(double *values, size_t count)
{
	double middle;

	if (count < MIN_BATCHES)
		return no_estimate;
	middle = values_quantile(values, count, 0.5);
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - middle);
	return (struct estimate){ middle, MEDIAN_SCALE * MAD_SCALE *
						  values_quantile(values, count, 0.5) /
						  sqrt((double)count) };
}

static struct estimate mean_estimate(const double *latencies, size_t count)
{
	size_t batches = MIN(count, BATCHES);
	double means[BATCHES] = { 0 };

	for (size_t i = 0; i < batches; i++) {
		size_t from = i * count / batches, to = (i + 1) * count / batches;

		for (size_t j = from; j < to; j++)
			means[i] += latencies[j] / (double)(to - from);
	}
	return estimate_of(means, batches);
}

static struct estimate rate_estimate(const struct series_row *row)
{
	size_t steps = row->frames / row->stride - 1, batches = MIN(steps, BATCHES), count = 0;
	double rates[BATCHES];

	for (size_t i = 0; i < batches; i++) {
		size_t from = i * steps / batches, to = (i + 1) * steps / batches;
		double time = row->points[to].end - row->points[from].end;

		if (time > 0)
			rates[count++] = (double)(to - from) * (double)row->stride / time;
	}
	return estimate_of(rates, count);
}

/* Noise only adds time, so the error is taken from below. */
static struct estimate level_estimate(const double *sorted, size_t count, double part)
{
	double lower = MAX(part - RANK_ERRORS * sqrt(part * (1 - part) / (double)count), 0);
	double value = sorted_quantile(sorted, count, part);

	return (struct estimate){ value,
				  (value - sorted_quantile(sorted, count, lower)) / RANK_ERRORS };
}

void measures_take(struct measures *measures, const struct series_row *row)
{
	double latencies[SERIES_POINTS];
	size_t count = 0;

	for (size_t i = 0; row && i < row->count; i++)
		if (!isnan(row->points[i].latency))
			latencies[count++] = row->points[i].latency;
	measures->row = row;
	measures->mean = mean_estimate(latencies, count);
	measures->rate = row ? rate_estimate(row) : no_estimate;
	measures->least = values_quantile(latencies, count, 0);
	for (int level = 0; level < LEVEL_COUNT; level++)
		measures->levels[level] =
			count < MIN_BATCHES ? no_estimate :
					      level_estimate(latencies, count, level_parts[level]);
}

/* Of the frames of one run, those that took longer than some limit. */
struct excess {
	double frames, over;
	/* The effective sample size: the number of independent frames that would tell as much. */
	double independent;
};

static struct excess row_excess(const struct series_row *row, double limit)
{
	struct excess excess = { 0 };
	double changes = 0, share, expected;
	bool was_over = false;

	for (size_t i = 0; i < row->count; i++) {
		bool is_over = row->points[i].latency > limit;

		if (isnan(row->points[i].latency))
			continue;
		changes += excess.frames > 0 && is_over != was_over;
		excess.frames++;
		excess.over += is_over;
		was_over = is_over;
	}
	/*
	 * Treat the frames as a Markov chain with the states over and under the limit. The more
	 * seldom it changes state, the more correlated the frames are, and the less they tell.
	 */
	share = excess.over / excess.frames;
	expected = 2 * (excess.frames - 1) * share * (1 - share);
	excess.independent = excess.frames;
	if (changes < expected)
		excess.independent *= changes / (2 * expected - changes);
	return excess;
}

static bool share_rises(struct excess from, struct excess to, double least, double certainty)
{
	double pooled = (from.over + to.over) / (from.frames + to.frames);
	double rise = to.over / to.frames - from.over / from.frames;

	return rise > MAX(least, certainty * sqrt(pooled * (1 - pooled) *
						  (1 / from.independent + 1 / to.independent)));
}

/*
 * Whether the percentile @level has risen by more than the margin, and significantly more frames
 * than before lie above that margin.
 */
static bool level_rises(const struct measures *before, const struct measures *after,
			enum level level, const struct margins *margins, double noise)
{
	double value = before->levels[level].value,
	       limit = value + MAX(value * margins->share, noise);

	return after->levels[level].value > limit &&
	       share_rises(row_excess(before->row, limit), row_excess(after->row, limit), 0,
			   margins->certainty);
}

static bool estimate_rises(struct estimate from, struct estimate to, double least, double certainty)
{
	return to.value - from.value > MAX(least, certainty * hypot(from.error, to.error));
}

/* From the fastest frame to @level, in the run in which that is further. */
static double level_scatter(const struct measures *before, const struct measures *after,
			    enum level level)
{
	return MAX(before->levels[level].value - before->least,
		   after->levels[level].value - after->least);
}

/*
 * How much @level may differ between reruns. A stage that takes microseconds differs from run to
 * run by far more than it scatters within one, as the caches are warm or cold. So a rise is ignored
 * if it is within the error of the pipeline's other stages.
 */
static double level_noise(const struct measures *before, const struct measures *after,
			  enum level level, const struct margins *margins)
{
	double others = hypot(sqrt(MAX(margins->others[level], 0)), margins->drift[level]);
	double noise =
		MIN(RANK_ERRORS * others, UNMISTAKABLE * level_scatter(before, after, LEVEL_USUAL));

	if (level == LEVEL_FAST)
		noise = MIN(noise, UNMISTAKABLE_FAST *
					   MAX(level_scatter(before, after, level), CLOCK_STEP));
	return margins->phase + noise;
}

/*
 * By Markov's inequality, the most that the wait for a CPU can have added to the percentile @level.
 */
static double level_cpu_wait(enum level level, const struct margins *margins)
{
	return margins->cpu_wait / (1 - level_parts[level]);
}

enum rise latency_rise(const struct measures *before, const struct measures *after,
		       const struct margins *margins)
{
	double least = before->mean.value * margins->share;
	double usual = level_noise(before, after, LEVEL_USUAL, margins) +
		       level_cpu_wait(LEVEL_USUAL, margins);

	/* Even on a busy machine, the fastest tenth of the frames are not delayed. */
	if (level_rises(before, after, LEVEL_FAST, margins,
			level_noise(before, after, LEVEL_FAST, margins) +
				margins->queued_cpu_wait) ||
	    level_rises(before, after, LEVEL_USUAL, margins, usual) ||
	    estimate_rises(before->mean, after->mean, MAX(least, usual), margins->certainty))
		return RISE_REAL;
	if (level_rises(before, after, LEVEL_USUAL, margins, 0) ||
	    estimate_rises(before->mean, after->mean, least, margins->certainty))
		return RISE_WITHIN_NOISE;
	return RISE_NONE;
}

enum rise tail_rise(const struct measures *before, const struct measures *after,
		    const struct margins *margins)
{
	/* Whatever moves the median moves the tail with it. */
	double noise = MAX(level_noise(before, after, LEVEL_TAIL, margins),
			   level_noise(before, after, LEVEL_USUAL, margins));

	if (level_rises(before, after, LEVEL_TAIL, margins,
			noise + level_cpu_wait(LEVEL_TAIL, margins)))
		return RISE_REAL;
	return level_rises(before, after, LEVEL_TAIL, margins, 0) ? RISE_WITHIN_NOISE : RISE_NONE;
}

bool rate_falls(const struct measures *before, const struct measures *after,
		const struct margins *margins)
{
	return estimate_rises(after->rate, before->rate, before->rate.value * margins->share,
			      margins->certainty);
}

bool drops_rise(const struct figures *before, const struct figures *after,
		const struct margins *margins)
{
	struct excess from = { (double)before->counter, (double)before->dropped,
			       (double)before->counter };
	struct excess to = { (double)after->counter, (double)after->dropped,
			     (double)after->counter };

	return !before->hides_drops && !after->hides_drops && before->counter && after->counter &&
	       share_rises(from, to, MAX(from.over / from.frames * margins->share, LEAST_SHARE),
			   margins->certainty);
}

double certainty_for(size_t tests)
{
	double errors = RANK_ERRORS;

	while (erfc(errors / M_SQRT2) / 2 * (double)tests > FALSE_ALARMS)
		errors += 0.05;
	return errors;
}
