// SPDX-License-Identifier: MIT
#include "profile/sentry.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "profile/peek.h"

struct sentry_stage {
	const struct rule *rules[RULE_KIND_COUNT]; /* the strictest of each kind, or NULL */
};

struct sentry_row {
	struct sentry_row *next_of_stream;
	uint32_t stage, stream;
	uint64_t dropped;
	bool flowing; /* so a silence is a stall */
	uint16_t opening; /* of the latest frame */
	int64_t since; /* the latest end, or before any, the first begin */
};

static void sentry_breach(struct sentry *sentry, const struct rule *rule, uint32_t stage,
			  uint32_t stream, int64_t time, const char *what, const char *amount)
{
	const struct stage_name *name = &sentry->names->stages[stage];

	if (sentry->breached)
		return;
	sentry->breached = true;
	sentry->breached_at = time;
	snprintf(sentry->reason, sizeof(sentry->reason),
		 "%.100s/%.100s %s%s on stream %.100s (%.100s)", name->module ?: name->pipeline,
		 name->process, what, amount, sentry->names->streams[stream], rule->text);
}

static void stage_learn(struct sentry *sentry, uint32_t id)
{
	for (size_t i = 0; i < sentry->list->count; i++) {
		const struct rule *rule = &sentry->list->rules[i];
		const struct rule **chosen = &sentry->stages[id].rules[rule->kind];

		if (!rule_matches(rule, &sentry->names->stages[id]))
			continue;
		sentry->matched[i] = sentry->watches[rule->kind] = true;
		if (!*chosen || rule->limit < (*chosen)->limit)
			*chosen = rule;
	}
}

static struct sentry_row *row_find(struct sentry *sentry, uint32_t stage, uint32_t stream)
{
	uint64_t key = (uint64_t)stage << 32 | stream;
	struct sentry_row *row = table_get(&sentry->rows, key);

	if (row)
		return row;
	row = malloc(sizeof(*row));
	if (!row || table_put(&sentry->rows, key, row)) {
		sentry->failed = true;
		free(row);
		return NULL;
	}
	*row = (struct sentry_row){ .next_of_stream = sentry->streams[stream],
				    .stage = stage,
				    .stream = stream };
	return sentry->streams[stream] = row;
}

/* Where the tracer lost events, the frames may well have flowed. */
static void row_check_stall(struct sentry *sentry, struct sentry_row *row, int64_t now)
{
	const struct rule *rule = sentry->stages[row->stage].rules[RULE_STALL];
	int64_t since = MAX(row->since, sentry->blind_until);

	if (!row->flowing || now - since <= rule->limit)
		return;
	row->flowing = false;
	sentry_breach(sentry, rule, row->stage, row->stream, since + rule->limit,
		      "passed no frame for ", units_time((double)rule->limit).text);
}

/* A stall is one breach: until a frame gets through, further begins do not start another. */
static void take_frame(struct sentry *sentry, const struct event *event)
{
	struct sentry_row *row = row_find(sentry, event->stage, event->stream);

	if (!row)
		return;
	row->opening = event->opening;
	if (event->kind == EVENT_DROP || (event->kind == EVENT_BEGIN && row->since))
		return;
	row_check_stall(sentry, row, event->time);
	row->flowing = true;
	row->since = MAX(row->since, event->time);
}

static void take_close(struct sentry *sentry, const struct event *event)
{
	for (struct sentry_row *row = sentry->streams[event->stream]; row;
	     row = row->next_of_stream) {
		if (row->opening != event->opening)
			continue;
		if (row->flowing)
			row_check_stall(sentry, row, event->time);
		row->flowing = false;
		row->since = 0;
	}
}

void sentry_write(struct sentry *sentry, const struct event *events, size_t count)
{
	const struct names *names = sentry->names;

	if (array_reserve(sentry->stages, sentry->stage_capacity, names->stage_count) ||
	    array_reserve(sentry->streams, sentry->stream_capacity, names->stream_count))
		sentry->failed = true;
	if (sentry->failed)
		return;
	while (sentry->stage_count < names->stage_count)
		stage_learn(sentry, sentry->stage_count++);
	for (const struct event *event = events; sentry->watches[RULE_STALL] && count--; event++) {
		if (event->kind == EVENT_GAP)
			sentry->blind_until = MAX(sentry->blind_until, event->until);
		else if (event->kind == EVENT_CLOSE)
			take_close(sentry, event);
		else if (event->kind <= EVENT_SPAN &&
			 sentry->stages[event->stage].rules[RULE_STALL])
			take_frame(sentry, event);
	}
}

void sentry_see(struct sentry *sentry, const struct frame_outcome *frame)
{
	const struct rule *rule =
		sentry->failed ? NULL : sentry->stages[frame->stage].rules[RULE_LATENCY];
	int64_t latency = frame->end - frame->begin;

	if (rule && !sentry->breached && frame->fate == FRAME_COMPLETED && frame->timed &&
	    latency > rule->limit)
		sentry_breach(sentry, rule, frame->stage, frame->stream, frame->end, "took ",
			      units_time((double)latency).text);
}

/* The profile tells of an inferred drop only much later, so its counts are watched instead. */
static void check_drops(void *context, const struct row_counts *counts)
{
	struct sentry *sentry = context;
	const struct rule *rule = sentry->stages[counts->stage].rules[RULE_DROPPED];
	struct sentry_row *row =
		rule && counts->dropped ? row_find(sentry, counts->stage, counts->stream) : NULL;

	if (!row)
		return;
	/* What a module drops, its pipeline drops too, and the module is the one to name. */
	if (counts->dropped > row->dropped && (!sentry->breached || sentry->vague)) {
		sentry->breached = false;
		sentry->vague = !sentry->names->stages[row->stage].module;
		sentry_breach(sentry, rule, row->stage, row->stream, sentry->now, "dropped a frame",
			      "");
	}
	row->dropped = counts->dropped;
}

void sentry_patrol(struct sentry *sentry, const struct profile *profile, int64_t now)
{
	struct sentry_row *row;

	sentry->now = now;
	sentry->vague = false;
	if (sentry->failed)
		return;
	if (sentry->watches[RULE_DROPPED])
		peek_rows(profile, false, check_drops, sentry);
	table_for_each(&sentry->rows, row)
		if (row->flowing)
			row_check_stall(sentry, row, now);
}

void sentry_release(struct sentry *sentry)
{
	table_free_all(&sentry->rows);
	free(sentry->stages);
	free(sentry->streams);
}
