// SPDX-License-Identifier: MIT
#include "profile/silence.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "profile/state.h"

#define MAX_SILENCES 4096

static int by_length(const void *left, const void *right)
{
	const struct silence *a = left, *b = right;

	return COMPARE(b->to - b->from, a->to - a->from);
}

static int silences_add(struct profile *profile, const struct silence *silence)
{
	struct silences *silences = &profile->silences;

	if (silences->count == MAX_SILENCES) {
		qsort(silences->items, silences->count, sizeof(*silence), by_length);
		silences->count /= 2;
	}
	if (array_reserve(silences->items, silences->capacity, silences->count + 1))
		return -ENOMEM;
	silences->items[silences->count++] = *silence;
	return 0;
}

static uint32_t pipeline_of(const struct profile *profile, uint32_t stage)
{
	return profile->lineage.graph.vertices[stage]->pipeline;
}

/*
 * The facts about a whole pipeline, such as being paused. They are kept in the stage that reported
 * them, which profile->pipelines finds.
 */
static const struct stage_facts *pipeline_facts(const struct profile *profile, uint32_t stage)
{
	const struct stage *whole = table_get(&profile->pipelines, pipeline_of(profile, stage));

	return &(whole ?: profile->stages[stage])->facts;
}

/*
 * The time from which a row that has had no frame could expect one: when its stream first appeared
 * in the pipeline, or if it has not, when the pipeline was started.
 */
static int64_t stream_row_due(const struct profile *profile, const struct stream_row *stream_row)
{
	int64_t due = INT64_MAX,
		started = pipeline_facts(profile, stream_row->stage_id)->resumed_at;
	bool any = false;

	for (const struct site *site = profile->lineage.streams[stream_row->stream].sites; site;
	     site = site->next_of_stream) {
		const struct stream_row *other = stream_row_of(site);

		if (site->vertex->pipeline != stream_row->site.vertex->pipeline ||
		    other->stage->flags & STAGE_LOAD)
			continue;
		any |= other->tally.fates[FRAME_COMPLETED] || site->open.count;
		due = MIN(due, other->tally.first_begin);
		if (other->flow_state.first)
			due = MIN(due, other->flow_state.first);
		if (site->open.count)
			due = MIN(due, profile->lineage.frames.pool[site->open.head].begin);
		if (other->expected.now)
			due = MIN(due, other->expected.since);
	}
	if (started)
		due = any ? MAX(due, started) : started;
	return MAX(
		due,
		profile->lineage.gap_until[stream_row->stage->origin][stream_row->stage->domain]);
}

bool stream_row_gives_frames(const struct stream_row *stream_row)
{
	return stream_row->flow_state.first || stream_row->site.open.count ||
	       stream_row->expected.now || stream_row->tally.fates[FRAME_DROPPED];
}

bool silence_so_far(const struct profile *profile, const struct stream_row *stream_row, int64_t now,
		    struct silence *silence)
{
	const struct flow_state *flow_state = &stream_row->flow_state;
	uint32_t newest = stream_row->site.open.tail;

	if (flow_state->state >= FLOW_PAUSED || !stream_row->stage->is_step ||
	    !stream_row_gives_frames(stream_row) ||
	    pipeline_facts(profile, stream_row->stage_id)->paused)
		return false;
	*silence = (struct silence){
		.from = MAX(flow_state->state ? flow_state->last :
						stream_row_due(profile, stream_row),
			    profile->window.from),
		.to = MIN(now, profile->window.to),
		.stage = stream_row->stage_id,
		.stream = stream_row->stream,
		.has_period = flow_state->state == FLOW_FLOWING,
		.held_since = newest ? profile->lineage.frames.pool[newest].begin : INT64_MAX,
	};
	return silence->from <= silence->to - SHORTEST_SILENCE;
}

int silence_end(struct profile *profile, struct stream_row *stream_row, const struct event *end,
		int64_t held_since)
{
	struct flow_state *flow_state = &stream_row->flow_state;
	uint64_t frames = stream_row->tally.fates[FRAME_COMPLETED];
	struct silence silence;
	bool counts = silence_so_far(profile, stream_row, end->time, &silence);

	if (counts && silence.has_period && frames > 1)
		counts = (silence.to - silence.from) / FEWEST_PERIODS >=
			 (flow_state->last - flow_state->first - flow_state->silent_time) /
				 (int64_t)(frames - 1);
	if (!flow_state->first)
		flow_state->first = end->time;
	else if (counts || flow_state->state != FLOW_FLOWING)
		flow_state->silent_time += end->time - flow_state->last;
	flow_state->silences += counts && silence.has_period;
	flow_state->state = FLOW_FLOWING;
	flow_state->last = end->time;
	flow_state->thread = end->thread;
	if (!counts)
		return 0;
	silence.resumed = true;
	silence.held_since = held_since;
	/* A stage that reports its work may have held the frame without working on it. */
	if (stream_row->stage->flags & STAGE_OWN_TIME)
		silence.held_since = end->time - MAX(end->work, 0);
	return silences_add(profile, &silence);
}

/*
 * There is a good reason for the row to have no frames from @time to @until, such as a pause. End
 * any silence at @time, and put the row in @state from @until on.
 */
static int stream_row_excuse(struct profile *profile, struct stream_row *stream_row, int64_t time,
			     int64_t until, int state)
{
	struct flow_state *flow_state = &stream_row->flow_state;
	struct silence silence;
	int err = silence_so_far(profile, stream_row, time, &silence) ?
			  silences_add(profile, &silence) :
			  0;

	flow_state->silent_time += flow_state->first ? until - flow_state->last : 0;
	if (state != FLOW_CLOSED || flow_state->state != FLOW_ENDED)
		flow_state->state = state;
	flow_state->last = until;
	return err;
}

/*
 * Call stream_row_excuse() for the rows that a gap affects, or for all rows of a fact's pipeline.
 */
static int stream_rows_excuse(struct profile *profile, const struct event *event)
{
	bool is_gap = event->kind == EVENT_GAP;
	int err = 0;

	for (size_t i = 0; i < profile->stage_count; i++) {
		const struct stage *stage = profile->stages[i];
		struct stream_row *stream_row;

		if (is_gap ? stage->origin != event->origin || (event->domain && stage->domain &&
								event->domain != stage->domain) :
			     pipeline_of(profile, i) != pipeline_of(profile, event->stage))
			continue;
		table_for_each(&stage->stream_rows, stream_row) {
			if (stream_row->flow_state.state >= FLOW_CLOSED ||
			    (is_gap && stream_row->flow_state.state == FLOW_PAUSED))
				continue;
			err = stream_row_excuse(profile, stream_row, event->time, is_gap ? event->until : event->time, !is_gap && event->fact == FACT_PAUSED ? FLOW_PAUSED : FLOW_STARTING) ?:
				      err;
		}
	}
	return err;
}

/*
 * Call stream_row_excuse() for the rows of the event's stream: for a close, in all stages of the
 * same origin, and for a fact, in the stages of its pipeline.
 */
static int stream_excuse(struct profile *profile, const struct event *event, int state)
{
	int err = 0;

	if (!event_has_stream(event))
		return 0;
	for (const struct site *site = profile->lineage.streams[event->stream].sites; site;
	     site = site->next_of_stream) {
		if (event->kind == EVENT_CLOSE ?
			    site->vertex->origin == event->origin :
			    site->vertex->pipeline == pipeline_of(profile, event->stage))
			err = stream_row_excuse(profile, stream_row_of(site), event->time, event->time, state) ?:
				      err;
	}
	return err;
}

static int stage_drain(struct profile *profile, const struct event *event)
{
	struct stream_row *stream_row;
	int err = 0;

	table_for_each(&profile->stages[event->stage]->stream_rows, stream_row)
		if (!event_has_stream(event) || stream_row->stream == event->stream)
			err = stream_row_excuse(profile, stream_row, event->time, event->time, FLOW_ENDED) ?:
				      err;
	return err;
}

static int pipeline_take_state(struct profile *profile, const struct event *event)
{
	struct stage *stage = profile->stages[event->stage];
	bool paused = event->fact == FACT_PAUSED;
	int err = 0;

	/* Going on from preroll to playing is no new start. */
	if (!paused && !stage->facts.paused && stage->facts.resumed_at)
		return 0;
	if (paused || stage->facts.paused)
		err = stream_rows_excuse(profile, event);
	stage->facts.paused = paused;
	stage->facts.resumed_at = event->time;
	return err ?: table_put(&profile->pipelines, pipeline_of(profile, event->stage), stage);
}

static int fact_take(struct profile *profile, const struct event *event)
{
	struct stage_facts *facts = &profile->stages[event->stage]->facts;

	switch (event->fact) {
	case FACT_LIVE:
	case FACT_NOT_LIVE:
		facts->liveness = event->fact == FACT_LIVE ? LIVENESS_LIVE : LIVENESS_NOT_LIVE;
		/* The sound of a file declares no rate, which must not erase that of its video. */
		if (event->value > 0 || event->flags & EVENT_NO_STREAM)
			facts->declared_fps = (double)MAX(event->value, 0) / 1000;
		return 0;
	case FACT_RATE:
		facts->declared_fps = (double)MAX(event->value, 0) / 1000;
		return 0;
	case FACT_RESAMPLES:
		facts->output_fps = (double)MAX(event->value, 0) / 1000;
		return 0;
	case FACT_GATHERS:
		facts->gathers = true;
		return 0;
	case FACT_DEAD_END:
		facts->dead_end = true;
		return 0;
	case FACT_FED:
		facts->fed = true;
		return 0;
	case FACT_PROBING:
		facts->probing_from = time_shift(event->time, -MAX(event->value, 0));
		facts->probing_to = event->time;
		return 0;
	case FACT_SEEK_FRAME:
		facts->seek_frames += window_holds(profile->window, event->time);
		return 0;
	case FACT_SEEK_SKIP:
		facts->seek_skips += window_holds(profile->window, event->time);
		return 0;
	case FACT_SEGMENT:
		facts->has_segments = true;
		return 0;
	case FACT_BUFFERS:
		facts->buffers = true;
		facts->delay = MAX(event->value, 0);
		return 0;
	case FACT_FULL_WAITS:
	case FACT_FULL_DROPS_NEWEST:
	case FACT_FULL_DROPS_OLDEST:
		facts->when_full = event->fact;
		facts->capacity = MAX(event->value, 0);
		return 0;
	case FACT_BEHIND:
		if (window_holds(profile->window, event->time))
			facts->behind = MAX(facts->behind, event->value);
		return 0;
	case FACT_SYNCS:
		facts->syncs = true;
		facts->drops_late = event->value;
		return 0;
	case FACT_MIXES:
		facts->mixes = true;
		facts->mixer_wait = MAX(event->value, 0);
		return 0;
	case FACT_END_OF_STREAM:
		return stream_excuse(profile, event, FLOW_ENDED);
	case FACT_DRAINED:
		return stage_drain(profile, event);
	case FACT_SEEK:
		return stream_excuse(profile, event, FLOW_STARTING);
	case FACT_PAUSED:
	case FACT_STARTED:
		return pipeline_take_state(profile, event);
	default:
		return 0;
	}
}

int silences_take(struct profile *profile, const struct event *event)
{
	if (event->time > profile->window.to)
		return 0;
	if (event->kind == EVENT_FACT)
		return fact_take(profile, event);
	if (event->kind == EVENT_CLOSE)
		return stream_excuse(profile, event, FLOW_CLOSED);
	/* These domains hold only records of threads, so a gap in them hides no frames. */
	if (event->domain == DOMAIN_WAITS || event->domain == DOMAIN_SCHEDULER)
		return 0;
	return stream_rows_excuse(profile, event);
}

void silences_forget(struct profile *profile)
{
	struct silences *silences = &profile->silences;
	size_t kept = 0;

	for (size_t i = 0; i < silences->count; i++)
		if (table_get(&profile->stages[silences->items[i].stage]->stream_rows,
			      silences->items[i].stream))
			silences->items[kept++] = silences->items[i];
	silences->count = kept;
}
