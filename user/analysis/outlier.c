// SPDX-License-Identifier: MIT
/*
 * Each symptom has a test, which gives how severe it is in one passage, or zero. A measure that is
 * NAN fails every comparison, and so never makes a symptom.
 */
#include "analysis/outlier.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "analysis/peers.h"

/* So many times the usual stands out, if it is also large enough to matter. */
#define FACTOR 3
#define MIN_WORK_MS 1.0
#define MIN_WORK_PERIODS 0.05
#define MIN_DROPS 5
#define MIN_DROP_SHARE 0.01
#define MIN_STALL_MS 200.0
#define MIN_STALL_PERIODS 4
#define MIN_ABSENCE_MS 1000.0
#define MIN_ABSENCE_PERIODS 10
#define MIN_WAIT_MS 50.0
#define MAX_LIFE_SHARE 0.95
#define MAX_RATE_SHARE 0.8

static double excess(const struct passage *passage, enum measure measure)
{
	return passage->own[measure] - passage->usual[measure];
}

static bool stands_out(const struct passage *passage, enum measure measure, double least)
{
	return passage->own[measure] >= FACTOR * passage->usual[measure] &&
	       excess(passage, measure) >= least;
}

static bool falls_short(const struct passage *passage, enum measure measure, double share)
{
	return passage->own[measure] < share * passage->usual[measure];
}

/* The median has to agree: a few frames that lost their CPU are enough to raise a mean. */
static double test_slow(const struct passage *passage, double period)
{
	double least = fmax(MIN_WORK_MS, MIN_WORK_PERIODS * period);

	if (passage->is_queue || !stands_out(passage, MEASURE_WORK, least))
		return 0;
	return excess(passage, MEASURE_MEDIAN) >= least ? excess(passage, MEASURE_WORK) : 0;
}

static double test_drops(const struct passage *passage, double period)
{
	uint64_t dropped = passage->stream->figures.dropped;

	if (dropped < MIN_DROPS || !stands_out(passage, MEASURE_DROPS, MIN_DROP_SHARE))
		return 0;
	return (double)dropped;
}

static double least_stall(double period)
{
	return fmax(MIN_STALL_MS, MIN_STALL_PERIODS * period);
}

/* A stage that holds a frame until the next one comes is not busy meanwhile. */
static double test_hangs(const struct passage *passage, double period)
{
	double longest = passage->own[MEASURE_MAXIMUM];

	if (passage->is_queue || !stands_out(passage, MEASURE_MAXIMUM, least_stall(period)))
		return 0;
	return excess(passage, MEASURE_WORK) * passage->own[MEASURE_FRAMES] >= longest / 2 ?
		       longest :
		       0;
}

static double test_pauses(const struct passage *passage, double period)
{
	return stands_out(passage, MEASURE_STALL, least_stall(period));
}

/* Files of one length that are read at different speeds have the same number of frames. */
static double test_absent(const struct passage *passage, double period)
{
	return passage->usual[MEASURE_FRAMES] >= PEERS_MIN_FRAMES &&
	       falls_short(passage, MEASURE_LIFE, MAX_LIFE_SHARE) &&
	       falls_short(passage, MEASURE_FRAMES, MAX_LIFE_SHARE) &&
	       -excess(passage, MEASURE_LIFE) >= fmax(MIN_ABSENCE_MS, MIN_ABSENCE_PERIODS * period);
}

static double test_sparse(const struct passage *passage, double period)
{
	return !passage->has_pieces && falls_short(passage, MEASURE_RATE, MAX_RATE_SHARE) &&
	       falls_short(passage, MEASURE_FRAMES, MAX_RATE_SHARE);
}

static double test_waits(const struct passage *passage, double period)
{
	if (!stands_out(passage, MEASURE_MEDIAN, fmax(MIN_WAIT_MS, 2 * period)))
		return 0;
	return excess(passage, MEASURE_MEDIAN);
}

enum {
	SLOW,
	DROPS,
	HANGS,
	PAUSES,
	ABSENT,
	SPARSE,
	WAITS,
	SYMPTOM_COUNT,
};

/* Causes stand before their effects. Of equally severe passages, the earliest is named. */
static const struct symptom {
	const char *name;
	double (*test)(const struct passage *passage, double period);
	const char *before, *after; /* the words around the measure */
	enum measure measure;
	unsigned int causes; /* the symptoms that would explain it */
} symptoms[SYMPTOM_COUNT] = {
	[SLOW] = { "slow", test_slow, "Takes", "of work for a frame", MEASURE_WORK },
	[DROPS] = { "drops", test_drops, "Drops", "of its frames", MEASURE_DROPS },
	[HANGS] = { "hangs", test_hangs, "Takes up to", "over one frame", MEASURE_MAXIMUM,
		    1 << SLOW },
	[PAUSES] = { "pauses", test_pauses, "Delivers nothing for", "on end", MEASURE_STALL,
		     1 << SLOW | 1 << DROPS | 1 << HANGS },
	[ABSENT] = { "absent", test_absent, "Delivers for only", "in all", MEASURE_LIFE,
		     1 << DROPS },
	[SPARSE] = { "sparse", test_sparse, "Delivers", "frames a second", MEASURE_RATE,
		     1 << SLOW | 1 << DROPS },
	[WAITS] = { "waits", test_waits, "Frames wait", "here", MEASURE_MEDIAN,
		    1 << SLOW | 1 << HANGS | 1 << SPARSE },
};

static struct units_text measure_text(enum measure measure, double value)
{
	struct units_text text;

	if (measure == MEASURE_RATE)
		return units_number(value);
	if (measure != MEASURE_DROPS)
		return units_time(value * NS_PER_MS);
	snprintf(text.text, sizeof(text.text), "%.*f%%", value > 0 && value < 0.1, 100 * value);
	return text;
}

static int outliers_add(const struct symptom *symptom, const struct passage *passage)
{
	struct pipeline_summary *pipeline = passage->pipeline;
	enum measure measure = symptom->measure;
	struct outlier *outlier;

	if (array_reserve(pipeline->outliers, pipeline->outlier_capacity,
			  pipeline->outlier_count + 1))
		return -ENOMEM;
	outlier = &pipeline->outliers[pipeline->outlier_count++];
	outlier->stream = passage->stream->name;
	outlier->module = passage->module;
	outlier->stage = passage->stage;
	outlier->symptom = symptom->name;
	outlier->rate = passage->own[MEASURE_RATE];
	if (measure == MEASURE_LIFE && passage->own[MEASURE_FRAMES] < 2)
		snprintf(outlier->reason, sizeof(outlier->reason),
			 "Delivers %s; %s frames are usual.",
			 passage->own[MEASURE_FRAMES] ? "only one frame" : "nothing",
			 units_count((uint64_t)passage->usual[MEASURE_FRAMES]).text);
	else
		snprintf(outlier->reason, sizeof(outlier->reason), "%s %s %s; %s is usual.",
			 symptom->before, measure_text(measure, passage->own[measure]).text,
			 symptom->after, measure_text(measure, passage->usual[measure]).text);
	return 0;
}

/* The time from frame to frame where the stream first has frames, since packets come in bursts. */
static double stream_period(const struct passage *passages, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!passages[i].has_pieces && passages[i].own[MEASURE_RATE] > 0)
			return 1000 / passages[i].own[MEASURE_RATE];
	return 1000 / passages->own[MEASURE_RATE];
}

/*
 * How many of a stream's passages are not explained by the @causes that it has, at @places. Missing
 * frames explain only what follows them, but a delay also holds up the stages before it.
 */
static size_t unexplained(unsigned int causes, const size_t *places, size_t count)
{
	size_t limit = count;

	for (int i = 0; i < SYMPTOM_COUNT; i++)
		if (causes & 1U << i && places[i] < count)
			limit = i == SLOW || i == HANGS ? 0 : MIN(limit, places[i]);
	return limit;
}

static int stream_examine(const struct passage *passages, size_t count)
{
	double period = stream_period(passages, count);
	size_t places[SYMPTOM_COUNT] = { 0 }; /* @count for a symptom that it does not have */
	int err = 0;

	for (int i = 0; i < SYMPTOM_COUNT; i++) {
		size_t limit = unexplained(symptoms[i].causes, places, count);
		double worst = 0;

		places[i] = count;
		for (size_t j = 0; j < limit; j++) {
			double severity = symptoms[i].test(&passages[j], period);

			if (severity > worst) {
				worst = severity;
				places[i] = j;
			}
		}
	}
	for (size_t j = 0; j < count; j++)
		for (int i = 0; i < SYMPTOM_COUNT && !err; i++)
			if (places[i] == j)
				err = outliers_add(&symptoms[i], &passages[j]);
	return err;
}

int outliers_find(struct summary *summary)
{
	struct peers peers;
	int err = peers_compare(summary, &peers);
	size_t length;

	for (size_t i = 0; i < peers.count && !err; i += length) {
		length = peers_stream_length(&peers, i);
		err = stream_examine(peers.passages + i, length);
	}
	free(peers.passages);
	return err;
}
