// SPDX-License-Identifier: MIT
#include "interpret/gst/facts.h"

#include <math.h>

#include "interpret/gst/place.h"

#define REPEAT_PERIOD NS_PER_S

/* @stream is NULL for a fact about all streams of the stage. */
static void fact_emit(struct gst_topology *topology, uint32_t stage,
		      const struct gst_stream *stream, enum fact fact, int64_t value)
{
	struct event event = gst_event(topology->output, EVENT_FACT, stage);

	event.fact = fact;
	event.value = value;
	event.stream = stream ? stream->id : 0;
	event.flags = stream ? 0 : EVENT_NO_STREAM;
	if (stage != GST_STAGE_UNNAMED && (!stream || stream->known))
		event_queue_add(&topology->output->event_queue, event);
}

/*
 * Nothing is reported for a source that is not flagged live but blocks for its input, such as a
 * pipe's reader: its data may or may not be live.
 */
void gst_facts_note_source(struct gst_topology *topology, const struct gst_link *link)
{
	struct gst_element *source = link->from->element;
	bool live = source->info.traits & GST_TRAIT_LIVE;

	if (topology->output->now < source->facts_due ||
	    (!live && source->behaviour.flags & GST_BEHAVIOUR_WAITS))
		return;
	source->facts_due = topology->output->now + REPEAT_PERIOD;
	fact_emit(topology, source->stage, NULL, live ? FACT_LIVE : FACT_NOT_LIVE, link->rate);
}

/* How many buffers of the size and rate of @link fill the queue, or zero if it has no limit. */
static int64_t queue_capacity(const struct gst_queue_limits *limits, const struct gst_link *link)
{
	const double counts[] = {
		limits->buffers,
		link->size ? ceil((double)limits->bytes / link->size) : 0,
		ceil(limits->microseconds / 1e6 * link->rate / 1000),
	};
	double least = 0;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		if (counts[i] > 0 && (least <= 0 || counts[i] < least))
			least = counts[i];
	return (int64_t)least;
}

void gst_facts_note_store(struct gst_topology *topology, const struct gst_link *link)
{
	struct gst_element *element = link->from->element;
	const struct gst_queue_limits *limits = &element->info.limits;
	int64_t delay = MIN(MAX(element->info.delay, 0), EVENT_TIME_LIMIT);

	if (topology->output->now < element->facts_due)
		return;
	element->facts_due = topology->output->now + REPEAT_PERIOD;
	if (element->info.traits & GST_TRAIT_MIXES_PICTURES)
		fact_emit(topology, element->stage, NULL, FACT_MIXES, delay);
	else if (element->info.delay || element->behaviour.role == GST_ROLE_JITTER_BUFFER)
		fact_emit(topology, element->stage, NULL, FACT_BUFFERS, delay);
	if (limits->policy >= GST_POLICY_WAITS && limits->policy <= GST_POLICY_DROPS_OLDEST)
		fact_emit(topology, element->stage, NULL,
			  FACT_FULL_WAITS + limits->policy - GST_POLICY_WAITS,
			  queue_capacity(limits, link));
}

void gst_facts_note_sink(struct gst_topology *topology, struct gst_element *sink)
{
	if (!(sink->info.traits & GST_TRAIT_SYNCS) || topology->output->now < sink->facts_due)
		return;
	sink->facts_due = topology->output->now + REPEAT_PERIOD;
	fact_emit(topology, sink->stage, NULL, FACT_SYNCS,
		  !!(sink->info.traits & GST_TRAIT_DROPS_LATE));
}

void gst_facts_note_rate(struct gst_topology *topology, const struct gst_link *link)
{
	struct gst_element *element = link->from->element;

	if (topology->output->now < element->facts_due)
		return;
	element->facts_due = topology->output->now + REPEAT_PERIOD;
	fact_emit(topology, element->stage, NULL, FACT_RATE, link->rate);
}

void gst_facts_note_pacing(struct gst_topology *topology, const struct gst_link *link)
{
	struct gst_element *element = link->from->element;

	if (topology->output->now < element->facts_due)
		return;
	element->facts_due = topology->output->now + REPEAT_PERIOD;
	if (element->info.traits & GST_TRAIT_SYNCS)
		fact_emit(topology, element->stage, NULL, FACT_SYNCS, 0);
	if (element->info.traits & GST_TRAIT_RESAMPLES)
		fact_emit(topology, element->stage, NULL, FACT_RESAMPLES, link->rate);
}

void gst_facts_note_gathering(struct gst_topology *topology, struct gst_element *queue)
{
	fact_emit(topology, queue->stage, NULL, FACT_GATHERS, 0);
}

void gst_facts_note_skip(struct gst_topology *topology, struct gst_element *decoder)
{
	fact_emit(topology, decoder->stage, NULL, FACT_SEEK_SKIP, 0);
}

void gst_facts_note_dead_end(struct gst_topology *topology, struct gst_element *element)
{
	if (topology->output->now < element->dead_end_due)
		return;
	element->dead_end_due = topology->output->now + REPEAT_PERIOD;
	fact_emit(topology, element->stage, NULL, FACT_DEAD_END, 0);
}

void gst_facts_note_external_input(struct gst_topology *topology, struct gst_element *element)
{
	fact_emit(topology, gst_element_stage(topology, element), NULL, FACT_FED, 0);
}

void gst_facts_note_event(struct gst_topology *topology, const struct gst_link *link, bool flush)
{
	bool into_sink = link->to && link->to->element->behaviour.role == GST_ROLE_SINK;

	if (into_sink)
		fact_emit(topology, link->to->element->stage, flush ? &link->to->stream : NULL,
			  flush ? FACT_SEEK : FACT_DRAINED, 0);
	if (flush || !link->from)
		return;
	if (!link->from->element->outputs->next)
		fact_emit(topology, link->from->element->stage, NULL, FACT_DRAINED, 0);
	else if (link->to)
		fact_emit(topology, link->from->element->stage, &link->to->stream, FACT_DRAINED, 0);
}

void gst_facts_note_state(struct gst_topology *topology, struct gst_element *element, uint8_t kind)
{
	element->paused = kind != GST_RECORD_PLAY;
	if (element->has_stages)
		gst_pipeline_emit_fact(topology, element,
				       kind <= GST_RECORD_PLAY ? FACT_STARTED : FACT_PAUSED,
				       topology->output->now);
}
