// SPDX-License-Identifier: MIT
#include "source/sample/sampler.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"

#define MAX_TOTALS 4096

#define FORMAT_INTO(text, size, format)                   \
	do {                                              \
		va_list arguments;                        \
		va_start(arguments, format);              \
		vsnprintf(text, size, format, arguments); \
		va_end(arguments);                        \
	} while (0)

/* A gauge of throttling appears with its first @value other than zero. */
static struct reading *reading_find(struct sampler *sampler, const char *name, const char *unit,
				    double value)
{
	uint64_t key = hash_text(hash_text(0, name), unit);
	struct reading *reading = table_get(&sampler->readings, key);
	int stage = -ENOSPC;

	if (reading)
		return reading;
	if (sampler->id == SAMPLER_THROTTLING && !llround(value))
		return NULL;
	if (sampler->readings.count < SAMPLER_MAX_GAUGES)
		stage = names_stage(sampler->names, sampler->name, name, unit, STAGE_GAUGE,
				    DOMAIN_ALL);
	reading = stage < 0 ? NULL : calloc(1, sizeof(*reading));
	if (!reading || table_put(&sampler->readings, key, reading)) {
		sampler->over_limit = true;
		free(reading);
		return NULL;
	}
	reading->stage = stage;
	return reading;
}

/* Record @value for a gauge. If this sample already has a value for it, @combine joins the two. */
static void reading_take(struct sampler *sampler, double value, const char *name, const char *unit,
			 double (*combine)(double, double))
{
	struct reading *reading = sampler->names && fabs(value) < 1e15 ?
					  reading_find(sampler, name, unit, value) :
					  NULL;

	sampler->found++;
	if (!reading)
		return;
	reading->value = reading->fresh ? combine(reading->value, value) : value;
	reading->fresh = true;
}

static double sum(double a, double b)
{
	return a + b;
}

void sampler_add(struct sampler *sampler, double value, const char *unit, const char *name, ...)
{
	char text[NAMES_MAX_LENGTH + 1];

	FORMAT_INTO(text, sizeof(text), name);
	reading_take(sampler, value, text, unit, sum);
}

void sampler_raise(struct sampler *sampler, double value, const char *unit, const char *name, ...)
{
	char text[NAMES_MAX_LENGTH + 1];

	FORMAT_INTO(text, sizeof(text), name);
	reading_take(sampler, value, text, unit, fmax);
}

/*
 * Append @value to this sample's totals. Gives the previous sample's total with the same key, or
 * NULL.
 */
static const struct total *total_keep(struct sampler *sampler, uint64_t value, const char *key)
{
	const struct totals *old = &sampler->old_totals;
	struct totals *new = &sampler->totals;
	size_t place = new->count;

	if (place == MAX_TOTALS || array_reserve(new->items, new->capacity, place + 1))
		return NULL;
	new->items[new->count++] = (struct total){ hash_text(0, key), value };
	/* It is nearly always in the same place as before. */
	for (size_t i = 0; i < old->count; i++) {
		const struct total *before = &old->items[(place + i) % old->count];

		if (before->key == new->items[place].key)
			return before;
	}
	return NULL;
}

double sampler_growth(struct sampler *sampler, uint64_t total, uint64_t range, const char *key, ...)
{
	char text[NAMES_MAX_LENGTH + 1];
	const struct total *before;

	FORMAT_INTO(text, sizeof(text), key);
	before = total_keep(sampler, total, text);
	if (!before)
		return NAN;
	if (total >= before->value)
		return (double)(total - before->value);
	return range >= before->value ? (double)(range - before->value + total) : NAN;
}

double sampler_rise(struct sampler *sampler, uint64_t total, const char *key, ...)
{
	char text[NAMES_MAX_LENGTH + 1];
	const struct total *before;

	FORMAT_INTO(text, sizeof(text), key);
	before = total_keep(sampler, total, text);
	if (!before)
		return NAN;
	total = MAX(total, before->value);
	sampler->totals.items[sampler->totals.count - 1].value = total;
	return (double)(total - before->value);
}

size_t sampler_list_processes(const struct sampler *sampler, pid_t pids[SAMPLE_MAX_PROCESSES])
{
	const struct process_lister *lister = &sampler->processes;

	return lister->list && sampler->names ? lister->list(lister->context, pids) : 0;
}

FILE *sampler_open(struct sampler *sampler, const char *path, ...)
{
	char text[2 * PATH_MAX];
	int length = snprintf(text, PATH_MAX, "%s", sampler->root);
	FILE *file;

	FORMAT_INTO(text + MIN(length, PATH_MAX), PATH_MAX, path);
	file = fopen(text, "re");
	sampler->denied |= !file && errno == EACCES;
	return file;
}

void sampler_begin(struct sampler *sampler, int64_t now)
{
	struct totals spare = sampler->old_totals;

	sampler->old_totals = sampler->totals;
	sampler->totals = spare;
	sampler->totals.count = 0;
	sampler->elapsed = (double)(now - sampler->sampled_at) / NS_PER_S;
	sampler->sampled_at = now;
}

int sampler_flush(struct sampler *sampler, const struct event_sink *sink)
{
	struct event event = { .time = sampler->sampled_at, .kind = EVENT_GAUGE };
	struct reading *reading;
	int result = 0;

	table_for_each(&sampler->readings, reading) {
		event.stage = reading->stage;
		event.value = llround(reading->value);
		if (!result && reading->fresh)
			result = sink->write(sink->context, &event, 1);
		reading->fresh = false;
	}
	return result;
}

void sampler_release(struct sampler *sampler)
{
	table_free_all(&sampler->readings);
	free(sampler->totals.items);
	free(sampler->old_totals.items);
	sensors_release(sampler);
}
