// SPDX-License-Identifier: MIT
#include "interpret/gst/program.h"

#include "interpret/gst/place.h"

static void visit_emit(struct gst_output *output, const struct gst_visit *visit,
		       enum event_kind kind, int64_t work)
{
	struct event event = gst_event(output, kind, visit->frame.stage);

	event.key = visit->frame.key;
	event.work = work;
	event.stream = visit->frame.stream.id;
	event.opening = visit->frame.stream.opening;
	if (visit->batch)
		gst_frame_emit(output, visit->batch, event);
	else
		event_queue_add(&output->event_queue, event);
}

static void visit_begin(struct gst_output *output, struct gst_visit *visit, struct gst_frame *frame,
			uint32_t stage, bool counts)
{
	*visit = (struct gst_visit){ .frame = gst_frame_parent(frame, stage),
				     .batch = frame->is_batch ? gst_frame_get(frame) : NULL,
				     .since = output->now,
				     .counts = counts };
	if (counts && gst_visit_is_open(visit))
		visit_emit(output, visit, EVENT_BEGIN, 0);
}

void gst_visit_end(struct gst_output *output, struct gst_visit *visit)
{
	if (gst_visit_is_open(visit))
		visit_emit(output, visit, visit->counts ? EVENT_END : EVENT_WORK,
			   MAX(output->now - visit->since - visit->inside, 0));
	gst_frame_put(output, visit->batch);
	*visit = (struct gst_visit){ 0 };
}

void gst_visit_stop(struct gst_output *output, struct gst_visit *visit)
{
	if (!visit->counts)
		visit_emit(output, visit, EVENT_BEGIN, 0);
	if (!output->finishing)
		visit_emit(output, visit, EVENT_STOP, 0);
	gst_frame_put(output, visit->batch);
	*visit = (struct gst_visit){ 0 };
}

void gst_visit_withdraw(struct gst_output *output, struct gst_visit *visit)
{
	if (gst_visit_is_open(visit) && visit->counts)
		visit_emit(output, visit, EVENT_WITHDRAW, 0);
	gst_frame_put(output, visit->batch);
	*visit = (struct gst_visit){ 0 };
}

uint32_t gst_program_begin(struct gst_topology *topology, struct gst_visit *visit,
			   struct gst_element *sink, struct gst_frame *frame)
{
	struct gst_element *pipeline = gst_element_pipeline(sink);
	struct gst_output *output = topology->output;

	/* Unless the thread is seen to ask for its next frame, its wait would count as work. */
	if (!frame ||
	    (sink->info.traits & GST_TRAIT_PROBED && !(sink->info.traits & GST_TRAIT_TELLS_ASKS)))
		return sink->stage;
	if (sink->program_stage == GST_STAGE_UNNAMED) {
		sink->program_stage = gst_element_extra_stage(topology, sink, "program", "PROCESS");
		if (sink->program_stage < GST_STAGE_UNNAMED && sink->stage < GST_STAGE_UNNAMED)
			event_queue_edge(&output->event_queue, sink->stage, sink->program_stage);
		/*
		 * Different threads read the appsinks, so the stage can work on several frames at
		 * once.
		 */
		if (pipeline->program_thread && pipeline->program_thread != output->thread)
			event_queue_flag(&output->event_queue, sink->program_stage, STAGE_SHARED);
		pipeline->program_thread = output->thread;
	}
	if (sink->program_stage >= GST_STAGE_UNNAMED)
		return sink->stage;
	visit_begin(output, visit, frame, sink->program_stage, true);
	visit->sink = sink->identity;
	output->has_program = true;
	return sink->program_stage;
}

void gst_program_drain(struct gst_topology *topology, const struct gst_pad *pad)
{
	struct event event = gst_event(topology->output, EVENT_FACT, pad->element->program_stage);

	event.fact = FACT_DRAINED;
	event.stream = pad->stream.id;
	if (pad->ended && !pad->entry_count && pad->stream.known && event.stage < GST_STAGE_UNNAMED)
		event_queue_add(&topology->output->event_queue, event);
}

/*
 * After the last frame, the program's next pull returns at once and leaves no record. So the end of
 * its work on that frame cannot be seen.
 */
bool gst_program_is_at_work(const struct gst_topology *topology, const struct gst_visit *visit)
{
	const struct gst_element *sink =
		gst_visit_is_open(visit) ? table_get(&topology->elements, visit->sink) : NULL;

	return sink && !sink->halted && sink->inputs &&
	       (!sink->inputs->ended || sink->inputs->entry_count);
}

/* A ghost pad's probes count for the element that the buffer came out of. */
static struct gst_element *probe_owner(const struct gst_link *link, const struct gst_pad *upstream,
				       bool at_sink)
{
	struct gst_element *element = gst_pad_element(at_sink ? link->to : link->from);
	struct gst_element *holder = element ?: at_sink ? link->to_bin : link->from_bin;

	/* A bin such as decodebin has probes of its own on the elements that it makes. */
	if (!holder || gst_element_maker(holder, gst_element_pipeline(holder)))
		return NULL;
	return element ?: gst_pad_element(upstream);
}

static void chain_visit(struct gst_topology *topology, const struct gst_chain *chain,
			void (*visit)(struct gst_topology *, struct gst_entry *))
{
	struct gst_entry *first = NULL;

	for (struct gst_entry *entry = chain->pad ? gst_pad_last(chain->pad) : NULL;
	     entry && entry->call == chain->serial; entry = list_previous(entry, link))
		first = entry;
	for (; first; first = list_next(first, link))
		visit(topology, first);
}

void gst_probe_hold(struct gst_topology *topology, const struct gst_chain *chain)
{
	chain_visit(topology, chain, gst_entry_postpone);
}

void gst_probe_begin(struct gst_topology *topology, struct gst_visit *visit,
		     const struct gst_link *link, const struct gst_pad *upstream,
		     const struct gst_chain *chain, bool at_sink)
{
	struct gst_element *owner = probe_owner(link, upstream, at_sink);
	struct gst_frame *frame = chain->count ? chain->buffers[chain->count - 1].frame : NULL;
	struct event_queue *event_queue = &topology->output->event_queue;
	bool counts;

	if (!owner || !frame || !upstream || upstream->element->stage >= GST_STAGE_UNNAMED)
		return;
	if (owner->probe.stage == GST_STAGE_UNNAMED) {
		owner->probe.stage = gst_element_extra_stage(topology, owner, NULL, "PROBE");
		owner->probe.at_sink = at_sink;
	}
	if (owner->probe.stage >= GST_STAGE_UNNAMED)
		return;
	/* A frame counts once, though it may pass several pads or come in several buffers. */
	counts = at_sink == owner->probe.at_sink && frame->serial != owner->probe.frame;
	if (counts) {
		owner->probe.frame = frame->serial;
		event_queue_edge(event_queue, upstream->element->stage, owner->probe.stage);
		if (link->to && link->to->element->stage < GST_STAGE_UNNAMED)
			event_queue_edge(event_queue, owner->probe.stage, link->to->element->stage);
	}
	gst_probe_hold(topology, chain);
	visit_begin(topology->output, visit, frame, owner->probe.stage, counts);
}

void gst_probe_end(struct gst_topology *topology, struct gst_visit *visit,
		   const struct gst_chain *chain)
{
	gst_visit_end(topology->output, visit);
	gst_probe_hold(topology, chain);
}

void gst_probe_stop(struct gst_topology *topology, struct gst_visit *visit,
		    const struct gst_chain *chain)
{
	struct gst_output *output = topology->output;
	struct gst_entry *entry, *next;

	gst_visit_stop(output, visit);
	for (size_t i = 0; i < chain->count; i++)
		gst_frame_mark(output, chain->buffers[i].frame,
			       output->finishing ? GST_OUTCOME_ONGOING : GST_OUTCOME_STOPPED);
	if (chain->pad)
		gst_entry_for_each(entry, next, chain->pad)
			if (entry->call == chain->serial)
				gst_entry_withdraw(topology, entry);
}

static void entry_begin_if_due(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->due)
		gst_entry_begin(topology, entry);
}

void gst_probes_pass(struct gst_topology *topology, const struct gst_chain *chain)
{
	chain_visit(topology, chain, entry_begin_if_due);
}
