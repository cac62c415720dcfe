// SPDX-License-Identifier: MIT
/*
 * Neighbouring frames are slow together, so the scatter of single frames understates the noise.
 * Each run is cut into batches instead, and the noise is the scatter of those. Medians keep one
 * stall, which spoils one batch, from deciding anything.
 */
#include "analysis/diff.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BATCHES 15
#define MIN_BATCHES 3
/* A change counts when it is this many standard errors. */
#define CERTAINTY 3.0
/* For normal noise, the standard deviation for each unit of median absolute deviation. */
#define MAD_SCALE 1.4826
/* And how much more a median scatters than a mean. */
#define MEDIAN_SCALE 1.2533
/* A rise in drops must be this part of all frames. */
#define LEAST_SHARE 0.01
/*
 * A stage shorter than this differs from run to run by far more than it scatters within one. Its
 * rise in latency must be LEAST_SHARE of its pipeline's total.
 */
#define STEADY_LATENCY (750.0 * NS_PER_US)

struct estimate {
	double value, error; /* NAN with too few frames */
};

/* A stage on one side. */
struct entry {
	const struct pipeline_summary *pipeline;
	const char *module;
	const struct process_summary *process;
	double least; /* ns: the smallest rise in latency that matters */
	bool matched;
};

struct entries {
	struct entry *list;
	size_t count;
	const struct series *series;
	struct table index;
};

static int by_value(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static struct estimate estimate_of(double *values, size_t count)
{
	double middle;

	if (count < MIN_BATCHES)
		return (struct estimate){ NAN, NAN };
	middle = median(values, count);
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - middle);
	return (struct estimate){ middle, MEDIAN_SCALE * MAD_SCALE * median(values, count) /
						  sqrt((double)count) };
}

/* Of the mean latency, or of the rate. */
static struct estimate batch_estimate(const struct stage_series *stage, bool rate)
{
	uint64_t total = 0, frames = 0;
	double values[SERIES_BUCKETS], sum = 0;
	const struct bucket *previous = NULL;
	size_t count = 0;

	for (size_t i = 0; stage && i < SERIES_BUCKETS; i++)
		total += rate ? stage->buckets[i].completed : stage->buckets[i].timed;
	for (size_t i = 0; total && i < SERIES_BUCKETS; i++) {
		const struct bucket *bucket = &stage->buckets[i];

		frames += rate ? bucket->completed : bucket->timed;
		sum += bucket->sum;
		if (frames * BATCHES < total && (previous || !rate || !frames))
			continue;
		if (!rate)
			values[count++] = sum / (double)frames;
		else if (previous)
			values[count++] = (double)frames / (double)(bucket->last - previous->last);
		previous = bucket;
		frames = 0;
		sum = 0;
	}
	return estimate_of(values, count);
}

/* The median latency. Its error comes from how far its rank may be off by chance. */
static struct estimate median_estimate(const struct stage_series *stage)
{
	uint64_t total = 0, spread;
	double low, high;

	for (uint32_t i = 0; stage && i < stage->latencies.length; i++)
		total += stage->latencies.counts[i];
	spread = (uint64_t)ceil(CERTAINTY * sqrt((double)total) / 2);
	if (total / 2 <= spread)
		return (struct estimate){ NAN, NAN };
	low = (double)histogram_value(&stage->latencies, total / 2 - spread);
	high = (double)histogram_value(&stage->latencies, total / 2 + spread);
	return (struct estimate){ (double)histogram_value(&stage->latencies, (total + 1) / 2),
				  (high - low) / (2 * CERTAINTY) };
}

static bool rises(struct estimate from, struct estimate to, double least)
{
	return to.value - from.value > MAX(least, CERTAINTY * hypot(from.error, to.error));
}

static bool drops_rise(const struct figures *before, const struct figures *after, double share)
{
	double n = (double)before->counter, m = (double)after->counter;
	double from = (double)before->dropped / n, to = (double)after->dropped / m;
	double pooled = (double)(before->dropped + after->dropped) / (n + m);

	if (before->hides_drops || after->hides_drops)
		return false;
	return rises((struct estimate){ from, sqrt(pooled * (1 - pooled) / n) },
		     (struct estimate){ to, sqrt(pooled * (1 - pooled) / m) },
		     MAX(from * share, LEAST_SHARE));
}

static bool is_queue(const struct process_summary *process)
{
	return !strcmp(process->name, NAMES_QUEUE_PROCESS);
}

/* A queue's wait is the effect of some other stage, and swings far more than its cause. */
static void judge(struct change *change, const struct entry *entry, const struct stage_series *old,
		  const struct stage_series *new, double share)
{
	struct estimate from = batch_estimate(old, false), to = batch_estimate(new, false);
	struct estimate middle = median_estimate(old), later = median_estimate(new);
	struct estimate rate = batch_estimate(old, true);

	change->judged = !isnan(from.value) && !isnan(to.value);
	if (change->judged && !is_queue(entry->process)) {
		bool mean_rises = rises(from, to, from.value * share);
		bool median_rises = rises(middle, later, middle.value * share);
		double mean = mean_rises ? to.value - from.value : 0;
		double typical = median_rises ? later.value - middle.value : 0;

		if (MAX(mean, typical) > entry->least ||
		    (mean_rises && median_rises && middle.value >= STEADY_LATENCY))
			change->faults |= CHANGE_LATENCY;
		else
			change->slight = mean_rises || median_rises;
	}
	/* The rate of a span in another producer's trace is not a throughput. */
	if (!(entry->process->flags & STAGE_NESTED) &&
	    change->after->fps < change->before->fps * (1 - share) &&
	    rises(batch_estimate(new, true), rate, rate.value * share))
		change->faults |= CHANGE_RATE;
	if (drops_rise(change->before, change->after, share))
		change->faults |= CHANGE_DROPS;
}

static uint64_t entry_hash(const struct entry *entry, bool by_pipeline)
{
	uint64_t hash = hash_text(1 + !entry->module, by_pipeline ? entry->pipeline->name : "");

	return hash_text(hash_text(hash, entry->module ?: ""), entry->process->name);
}

static size_t stage_count(const struct summary *summary)
{
	size_t count = 0;

	for (size_t i = 0; i < summary->pipeline_count; i++) {
		count++;
		for (size_t j = 0; j < summary->pipelines[i].module_count; j++)
			count += summary->pipelines[i].modules[j].process_count;
	}
	return count;
}

static void entries_add(struct entries *entries, const struct pipeline_summary *pipeline)
{
	struct entry *first = entries->list + entries->count, *entry = first;
	double total = 0;

	for (const struct module_summary *module = pipeline->modules;
	     module < pipeline->modules + pipeline->module_count; module++) {
		for (size_t i = 0; i < module->process_count; i++) {
			const struct process_summary *process = &module->processes[i];

			*entry++ = (struct entry){ pipeline, module->name, process, 0, false };
			if (!is_queue(process) && !(process->flags & (STAGE_LOAD | STAGE_NESTED)) &&
			    !isnan(process->figures.p50_latency))
				total += process->figures.p50_latency * NS_PER_MS;
		}
	}
	if (pipeline->overall)
		*entry++ = (struct entry){ pipeline, NULL, pipeline->overall, 0, false };
	entries->count = entry - entries->list;
	while (entry > first)
		(--entry)->least = total * LEAST_SHARE;
}

static int entries_make(struct entries *entries, struct change_side side)
{
	entries->series = side.series;
	entries->list = calloc(stage_count(side.summary) + 1, sizeof(*entries->list));
	if (!entries->list)
		return -ENOMEM;
	for (size_t i = 0; i < side.summary->pipeline_count; i++)
		entries_add(entries, &side.summary->pipelines[i]);
	return 0;
}

static struct change change_for(const struct entry *entry)
{
	return (struct change){ .pipeline = entry->pipeline->name,
				.module = entry->module,
				.process = entry->process->name };
}

static void compare(struct changes *changes, const struct entries *old, struct entries *new,
		    bool by_pipeline, double share)
{
	for (const struct entry *entry = old->list; entry < old->list + old->count; entry++) {
		struct entry *other = table_get(&new->index, entry_hash(entry, by_pipeline));
		struct change *change = &changes->list[changes->count++];

		*change = change_for(entry);
		change->before = &entry->process->figures;
		if (other) {
			other->matched = true;
			change->after = &other->process->figures;
			/* Without memory, it names none. */
			hot_spots_grown(&change->growth, entry->process, other->process);
			judge(change, entry, series_of(old->series, entry->process->stage),
			      series_of(new->series, other->process->stage), share);
		}
		if (change->before->completed >= MIN_BATCHES &&
		    !(other && change->after->completed) &&
		    !(entry->process->flags & (STAGE_NESTED | STAGE_LOAD)))
			change->faults |= CHANGE_GONE;
	}
	for (const struct entry *entry = new->list; entry < new->list + new->count; entry++) {
		if (entry->matched)
			continue;
		changes->list[changes->count] = change_for(entry);
		changes->list[changes->count++].after = &entry->process->figures;
	}
}

static size_t pipelines_with_stages(const struct entries *entries)
{
	size_t count = 0;

	for (size_t i = 0; i < entries->count; i++)
		count += !i || entries->list[i].pipeline != entries->list[i - 1].pipeline;
	return count;
}

int changes_find(struct changes *changes, struct change_side before, struct change_side after,
		 double percent)
{
	struct entries old = { 0 }, new = { 0 };
	int status = entries_make(&old, before) ?: entries_make(&new, after);
	/* One pipeline on each side is the same one, whatever it is called. */
	bool by_pipeline = pipelines_with_stages(&old) > 1 || pipelines_with_stages(&new) > 1;

	*changes = (struct changes){ calloc(old.count + new.count + 1, sizeof(*changes->list)), 0 };
	if (!changes->list)
		status = -ENOMEM;
	for (size_t i = 0; i < new.count && !status; i++)
		status = table_put(&new.index, entry_hash(&new.list[i], by_pipeline), &new.list[i]);
	if (!status)
		compare(changes, &old, &new, by_pipeline, percent / 100);
	table_release(&new.index);
	free(old.list);
	free(new.list);
	return status;
}
