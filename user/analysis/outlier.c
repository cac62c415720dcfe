// SPDX-License-Identifier: MIT
/*
 * Each symptom has a test, which returns how severe it is for one stream in one stage, or zero. A
 * measure that is NAN fails every comparison, and so never makes a symptom.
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

/*
 * A measure stands out at this many times the peers' value, if it is also large enough to matter.
 */
#define FACTOR 3
#define MIN_WORK_MS 1.0
#define MIN_WORK_PERIODS 0.05
#define MIN_DROPS 5
#define MIN_DROP_SHARE 0.01
#define MIN_STALL_MS 200.0
#define MIN_STALL_PERIODS 4
#define MIN_ABSENT_MS 1000.0
#define MIN_ABSENT_PERIODS 10
#define MIN_WAIT_MS 50.0
#define MAX_LIFE_SHARE 0.95
#define MAX_RATE_SHARE 0.8

static double excess(const struct peer_row *row, enum measure measure)
{
	return row->own[measure] - row->usual[measure];
}

static bool stands_out(const struct peer_row *row, enum measure measure, double least)
{
	return row->own[measure] >= FACTOR * row->usual[measure] && excess(row, measure) >= least;
}

static bool falls_short(const struct peer_row *row, enum measure measure, double share)
{
	return row->own[measure] < share * row->usual[measure];
}

/* The median has to agree: a few frames that lost their CPU are enough to raise a mean. */
static double test_slow(const struct peer_row *row, double period)
{
	double least = fmax(MIN_WORK_MS, MIN_WORK_PERIODS * period);

	if (row->is_queue || !stands_out(row, MEASURE_WORK, least))
		return 0;
	return excess(row, MEASURE_MEDIAN) >= least ? excess(row, MEASURE_WORK) : 0;
}

static double test_drops(const struct peer_row *row, double period)
{
	uint64_t dropped = row->stream->figures.dropped;

	if (dropped < MIN_DROPS || !stands_out(row, MEASURE_DROPS, MIN_DROP_SHARE))
		return 0;
	return (double)dropped;
}

static double least_stall(double period)
{
	return fmax(MIN_STALL_MS, MIN_STALL_PERIODS * period);
}

/*
 * The long frame must show in the busy time too. A stage that only holds a frame until the next one
 * comes has a long latency, but has not hung.
 */
static double test_hangs(const struct peer_row *row, double period)
{
	double longest = row->own[MEASURE_MAXIMUM];

	if (row->is_queue || !stands_out(row, MEASURE_MAXIMUM, least_stall(period)))
		return 0;
	return excess(row, MEASURE_WORK) * row->own[MEASURE_FRAMES] >= longest / 2 ? longest : 0;
}

static double test_pauses(const struct peer_row *row, double period)
{
	return stands_out(row, MEASURE_STALL, least_stall(period));
}

/*
 * The stream must also have fewer frames than its peers. A file that is read faster ends sooner,
 * but has as many frames.
 */
static double test_absent(const struct peer_row *row, double period)
{
	return row->usual[MEASURE_FRAMES] >= PEERS_MIN_FRAMES &&
	       falls_short(row, MEASURE_LIFE, MAX_LIFE_SHARE) &&
	       falls_short(row, MEASURE_FRAMES, MAX_LIFE_SHARE) &&
	       -excess(row, MEASURE_LIFE) >= fmax(MIN_ABSENT_MS, MIN_ABSENT_PERIODS * period);
}

static double test_sparse(const struct peer_row *row, double period)
{
	return !row->has_pieces && falls_short(row, MEASURE_RATE, MAX_RATE_SHARE) &&
	       falls_short(row, MEASURE_FRAMES, MAX_RATE_SHARE);
}

static double test_waits(const struct peer_row *row, double period)
{
	if (!stands_out(row, MEASURE_MEDIAN, fmax(MIN_WAIT_MS, 2 * period)))
		return 0;
	return excess(row, MEASURE_MEDIAN);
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

/*
 * A symptom is listed before those that it can cause. If it is equally severe in several stages,
 * the earliest is named.
 */
static const struct symptom {
	const char *name;
	double (*test)(const struct peer_row *row, double period);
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

static int outliers_add(const struct symptom *symptom, const struct peer_row *row)
{
	struct pipeline_summary *pipeline = row->pipeline;
	enum measure measure = symptom->measure;
	struct outlier *outlier;

	if (array_reserve(pipeline->outliers, pipeline->outlier_capacity,
			  pipeline->outlier_count + 1))
		return -ENOMEM;
	outlier = &pipeline->outliers[pipeline->outlier_count++];
	outlier->stream = row->stream->name;
	outlier->module = row->module;
	outlier->stage = row->stage;
	outlier->symptom = symptom->name;
	outlier->rate = row->own[MEASURE_RATE];
	if (measure == MEASURE_LIFE && row->own[MEASURE_FRAMES] < 2)
		snprintf(outlier->reason, sizeof(outlier->reason),
			 "Delivers %s; %s frames are usual.",
			 row->own[MEASURE_FRAMES] ? "only one frame" : "nothing",
			 units_count((uint64_t)row->usual[MEASURE_FRAMES]).text);
	else
		snprintf(outlier->reason, sizeof(outlier->reason), "%s %s %s; %s is usual.",
			 symptom->before, measure_text(measure, row->own[measure]).text,
			 symptom->after, measure_text(measure, row->usual[measure]).text);
	return 0;
}

/* The time from frame to frame where the stream first has frames, since packets come in bursts. */
static double stream_period(const struct peer_row *rows, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!rows[i].has_pieces && rows[i].own[MEASURE_RATE] > 0)
			return 1000 / rows[i].own[MEASURE_RATE];
	return 1000 / rows->own[MEASURE_RATE];
}

/*
 * How many of a stream's rows, from the first, are not explained by the symptoms in @causes.
 * @places has the row at which each symptom was found. Missing frames explain only the later
 * stages, but a delay also holds up the earlier ones.
 */
static size_t unexplained(unsigned int causes, const size_t *places, size_t count)
{
	size_t limit = count;

	for (int i = 0; i < SYMPTOM_COUNT; i++)
		if (causes & 1U << i && places[i] < count)
			limit = i == SLOW || i == HANGS ? 0 : MIN(limit, places[i]);
	return limit;
}

static int stream_examine(const struct peer_row *rows, size_t count)
{
	double period = stream_period(rows, count);
	size_t places[SYMPTOM_COUNT] = { 0 }; /* @count for a symptom that it does not have */
	int err = 0;

	for (int i = 0; i < SYMPTOM_COUNT; i++) {
		size_t limit = unexplained(symptoms[i].causes, places, count);
		double worst = 0;

		places[i] = count;
		for (size_t j = 0; j < limit; j++) {
			double severity = symptoms[i].test(&rows[j], period);

			if (severity > worst) {
				worst = severity;
				places[i] = j;
			}
		}
	}
	for (size_t j = 0; j < count; j++)
		for (int i = 0; i < SYMPTOM_COUNT && !err; i++)
			if (places[i] == j)
				err = outliers_add(&symptoms[i], &rows[j]);
	return err;
}

int outliers_find(struct summary *summary)
{
	struct peers peers;
	int err = peers_compare(summary, &peers);
	size_t length;

	for (size_t i = 0; i < peers.count && !err; i += length) {
		length = peers_stream_length(&peers, i);
		err = stream_examine(peers.rows + i, length);
	}
	free(peers.rows);
	return err;
}
