// SPDX-License-Identifier: MIT
#include "analysis/trigger.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "base/util.h"
#include "lineage/route.h"
#include "profile/peek.h"

struct trigger_stage {
	const struct rule *rules[RULE_KIND_COUNT]; /* the strictest of each kind, or NULL */
	bool paused; /* its pipeline is */
	int64_t resumed_at; /* when its pipeline's latest pause ended */
};

struct trigger_row {
	struct trigger_row *next_of_stream;
	uint32_t stage, stream;
	uint64_t dropped;
	bool flowing; /* so a silence is a stall */
	bool at_end; /* of its stream, so that a seek makes frames due again */
	uint16_t opening; /* of the latest frame */
	int64_t since; /* the latest end, or before any, the first begin or EVENT_OPEN */
};

static void trigger_breach(struct trigger *trigger, const struct rule *rule, uint32_t stage,
			   uint32_t stream, int64_t time, const char *what, const char *amount)
{
	const struct stage_name *name = &trigger->names->stages[stage];

	if (trigger->breached)
		return;
	trigger->breached = true;
	trigger->breached_at = time;
	snprintf(trigger->reason, sizeof(trigger->reason),
		 "%.100s/%.100s %s%s on stream %.100s (%.100s)", name->module ?: name->pipeline,
		 name->process, what, amount, trigger->names->streams[stream], rule->text);
}

static void stage_learn(struct trigger *trigger, uint32_t id)
{
	for (size_t i = 0; i < trigger->list->count; i++) {
		const struct rule *rule = &trigger->list->rules[i];
		const struct rule **chosen = &trigger->stages[id].rules[rule->kind];

		if (!rule_matches(rule, &trigger->names->stages[id]))
			continue;
		trigger->matched[i] = trigger->watches[rule->kind] = true;
		if (!*chosen || rule->limit < (*chosen)->limit)
			*chosen = rule;
	}
}

static struct trigger_row *row_find(struct trigger *trigger, uint32_t stage, uint32_t stream)
{
	uint64_t key = (uint64_t)stage << 32 | stream;
	struct trigger_row *row = table_get(&trigger->rows, key);

	if (row)
		return row;
	row = malloc(sizeof(*row));
	if (!row || table_put(&trigger->rows, key, row)) {
		trigger->failed = true;
		free(row);
		return NULL;
	}
	*row = (struct trigger_row){ .next_of_stream = trigger->streams[stream],
				     .stage = stage,
				     .stream = stream };
	return trigger->streams[stream] = row;
}

/* A pause is no stall. Nor is a time in which the tracer lost events: frames may have flowed. */
static void row_check_stall(struct trigger *trigger, struct trigger_row *row, int64_t now)
{
	const struct trigger_stage *stage = &trigger->stages[row->stage];
	const struct rule *rule = stage->rules[RULE_STALL];
	int64_t since =
		MAX(row->since, trigger->blind_until[trigger->names->stages[row->stage].domain]);

	since = MAX(since, stage->resumed_at);
	if (!row->flowing || stage->paused || now - since <= rule->limit)
		return;
	row->flowing = false;
	trigger_breach(trigger, rule, row->stage, row->stream, since + rule->limit,
		       "passed no frame for ", units_time((double)rule->limit).text);
}

/* A stall is one breach: until a frame gets through, further begins do not start another. */
static void take_frame(struct trigger *trigger, const struct event *event)
{
	struct trigger_row *row = row_find(trigger, event->stage, event->stream);

	if (!row)
		return;
	row->opening = event->opening;
	if (event->kind == EVENT_DROP ||
	    ((event->kind == EVENT_BEGIN || event->kind == EVENT_OPEN) && row->since))
		return;
	row_check_stall(trigger, row, event->time);
	row->flowing = true;
	row->at_end = false;
	row->since = MAX(row->since, event->time);
}

static void take_close(struct trigger *trigger, const struct event *event)
{
	for (struct trigger_row *row = trigger->streams[event->stream]; row;
	     row = row->next_of_stream) {
		if (row->opening != event->opening)
			continue;
		if (row->flowing)
			row_check_stall(trigger, row, event->time);
		row->flowing = row->at_end = false;
		row->since = 0;
	}
}

static bool in_same_pipeline(const struct trigger *trigger, uint32_t a, uint32_t b)
{
	const struct stage_name *stages = trigger->names->stages;

	return !strcmp(stages[a].pipeline, stages[b].pipeline);
}

static void take_pipeline_state(struct trigger *trigger, const struct event *event)
{
	struct trigger_row *row;

	table_for_each(&trigger->rows, row)
		if (row->flowing && in_same_pipeline(trigger, row->stage, event->stage))
			row_check_stall(trigger, row, event->time);
	for (uint32_t i = 0; i < trigger->stage_count; i++) {
		struct trigger_stage *stage = &trigger->stages[i];

		if (!in_same_pipeline(trigger, i, event->stage))
			continue;
		if (stage->paused)
			stage->resumed_at = event->time;
		stage->paused = event->fact == FACT_PAUSED;
	}
}

/* A seek starts the wait for the row's next frame anew. The end of its stream ends that wait. */
static void row_take_fact(struct trigger *trigger, struct trigger_row *row,
			  const struct event *event)
{
	if (event->fact == FACT_DRAINED ? row->stage != event->stage :
					  !in_same_pipeline(trigger, row->stage, event->stage))
		return;
	row_check_stall(trigger, row, event->time);
	if (!row->flowing && !row->at_end)
		return;
	row->flowing = event->fact == FACT_SEEK;
	row->at_end = !row->flowing;
	row->since = MAX(row->since, event->time);
}

static void take_fact(struct trigger *trigger, const struct event *event)
{
	struct trigger_row *row;

	if (event->fact == FACT_PAUSED || event->fact == FACT_STARTED)
		take_pipeline_state(trigger, event);
	if (event->fact != FACT_SEEK && event->fact != FACT_END_OF_STREAM &&
	    event->fact != FACT_DRAINED)
		return;
	if (event_has_stream(event)) {
		for (row = trigger->streams[event->stream]; row; row = row->next_of_stream)
			row_take_fact(trigger, row, event);
	} else if (event->fact == FACT_DRAINED) {
		table_for_each(&trigger->rows, row)
			row_take_fact(trigger, row, event);
	}
}

/* A gap because probes were out hides only the stages of their domain. Any other gap hides all. */
static void take_gap(struct trigger *trigger, const struct event *gap)
{
	for (uint32_t domain = 0; domain < DOMAIN_COUNT; domain++)
		if (gap->gap_cause < GAP_BLIND || domain == gap->domain || domain == DOMAIN_ALL)
			trigger->blind_until[domain] =
				MAX(trigger->blind_until[domain], gap->until);
}

/* The profile tells of an inferred drop only much later, so its counts are watched instead. */
static void check_drops(void *context, const struct row_counts *counts)
{
	struct trigger *trigger = context;
	const struct rule *rule = trigger->stages[counts->stage].rules[RULE_DROPPED];
	struct trigger_row *row =
		rule && counts->dropped ? row_find(trigger, counts->stage, counts->stream) : NULL;

	if (!row)
		return;
	/* A module's drop also counts in its pipeline's overall row. Prefer to name the module. */
	if (counts->dropped > row->dropped && (!trigger->breached || trigger->vague)) {
		trigger->breached = false;
		trigger->vague = !trigger->names->stages[row->stage].module;
		trigger_breach(trigger, rule, row->stage, row->stream, trigger->now,
			       "dropped a frame", "");
	}
	row->dropped = counts->dropped;
}

static void forget_stream(struct trigger *trigger, const struct profile *profile,
			  const struct event *event)
{
	struct trigger_row *row;

	trigger->now = MAX(trigger->now, event->time);
	if (trigger->watches[RULE_DROPPED])
		peek_stream(profile, event->stream, check_drops, trigger);
	while ((row = trigger->streams[event->stream])) {
		trigger->streams[event->stream] = row->next_of_stream;
		free(table_remove(&trigger->rows, (uint64_t)row->stage << 32 | row->stream));
	}
}

void trigger_write(struct trigger *trigger, const struct profile *profile,
		   const struct event *events, size_t count)
{
	const struct names *names = trigger->names;

	if (array_reserve(trigger->stages, trigger->stage_capacity, names->stage_count) ||
	    array_reserve(trigger->streams, trigger->stream_capacity, names->stream_count))
		trigger->failed = true;
	if (trigger->failed)
		return;
	while (trigger->stage_count < names->stage_count)
		stage_learn(trigger, trigger->stage_count++);
	for (size_t i = 0; i < count && events[i].kind == EVENT_FORGET; i++)
		forget_stream(trigger, profile, &events[i]);
	for (const struct event *event = events; trigger->watches[RULE_STALL] && count--; event++) {
		if (event->kind == EVENT_GAP)
			take_gap(trigger, event);
		else if (event->kind == EVENT_CLOSE)
			take_close(trigger, event);
		else if (event->kind == EVENT_FACT)
			take_fact(trigger, event);
		else if ((event->kind <= EVENT_SPAN || event->kind == EVENT_OPEN) &&
			 trigger->stages[event->stage].rules[RULE_STALL])
			take_frame(trigger, event);
	}
}

void trigger_see(struct trigger *trigger, const struct visit *frame)
{
	const struct rule *rule =
		trigger->failed ? NULL : trigger->stages[frame->stage].rules[RULE_LATENCY];
	int64_t latency = frame->end - frame->begin;

	if (rule && !trigger->breached && frame->fate == FRAME_COMPLETED && frame->timed &&
	    latency > rule->limit)
		trigger_breach(trigger, rule, frame->stage, frame->stream, frame->end, "took ",
			       units_time((double)latency).text);
}

void trigger_see_route(void *context, const struct route *route)
{
	struct trigger *trigger = context;
	const struct names *names = trigger->names;
	const struct stage_name *source = &names->stages[route->source->stage];
	int64_t latency = route->end - route->begin;
	char what[NAMES_MAX_LENGTH];

	if (!route->timed || route->is_copy || site_passes_on(route->sink))
		return;
	for (size_t i = 0; i < trigger->list->count; i++) {
		const struct rule *rule = &trigger->list->rules[i];

		if ((trigger->matched[i] && latency <= rule->limit) ||
		    !rule_matches_path(rule, names->streams[route->source->stream], source,
				       &names->stages[route->sink->stage]))
			continue;
		trigger->matched[i] = true;
		if (latency <= rule->limit)
			continue;
		snprintf(what, sizeof(what), "ended a path from %.100s that took ", source->module);
		trigger_breach(trigger, rule, route->sink->stage, route->source->stream, route->end,
			       what, units_time((double)latency).text);
	}
}

void trigger_poll(struct trigger *trigger, const struct profile *profile, int64_t now)
{
	struct trigger_row *row;

	trigger->now = now;
	trigger->vague = false;
	if (trigger->failed)
		return;
	if (trigger->watches[RULE_DROPPED])
		peek_rows(profile, false, check_drops, trigger);
	table_for_each(&trigger->rows, row)
		if (row->flowing)
			row_check_stall(trigger, row, now);
}

void trigger_release(struct trigger *trigger)
{
	table_free_all(&trigger->rows);
	free(trigger->stages);
	free(trigger->streams);
}
