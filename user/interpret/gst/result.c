// SPDX-License-Identifier: MIT
#include "interpret/gst/result.h"

#include "interpret/gst/match.h"

/* Queueing a buffer takes microseconds. A longer call has waited for room, or for a CPU. */
#define QUEUE_WORK_LIMIT (500 * NS_PER_US)

/* An element that still holds buffers from earlier calls may be passing on the answer to those. */
static bool is_refusal(const struct gst_element *element, int32_t flow)
{
	/* A queue of several streams takes a buffer in, and yet passes on that answer. */
	if (flow == GST_RESULT_NOT_LINKED && element->nature.role == GST_ROLE_QUEUE &&
	    element->info.traits & GST_TRAIT_MANY_SINKS)
		return false;
	/* imagefreeze takes its one buffer, and wants no more. */
	if (flow == GST_RESULT_EOS && element->nature.role == GST_ROLE_PLAIN &&
	    !element->inputs->matched)
		return false;
	return flow == GST_RESULT_FLUSHING ||
	       (flow < GST_RESULT_OK &&
		(!element->delays || element->nature.role == GST_ROLE_QUEUE));
}

/* What the element did with a buffer that is still its own when the call returns. */
static void entry_return(struct gst_topology *topology, struct gst_entry *entry, int32_t flow)
{
	enum gst_role role = entry->pad->element->nature.role;

	/* A sink may well render its last buffer and then answer EOS. */
	if (role == GST_ROLE_SINK && flow != GST_RESULT_FLUSHING) {
		gst_frame_mark(topology->output, entry->buffer.frame, GST_JOURNEY_DELIVERED);
		entry->pad->matched = true;
		gst_entry_complete(topology, entry, 0, 0);
	} else if (flow == GST_RESULT_FLUSHING && gst_element_is_halted(entry->pad->element)) {
		gst_entry_leave(topology, entry);
	} else if (is_refusal(entry->pad->element, flow)) {
		gst_entry_withdraw(topology, entry);
	} else if (role == GST_ROLE_QUEUE) {
		if (topology->output->now - entry->time > QUEUE_WORK_LIMIT)
			entry->time = topology->output->now;
		gst_entry_begin(topology, entry);
	}
}

/*
 * A gate has discarded what it still has. But until it is seen to pass one at once, it may be
 * holding a few. And the rest of a frame's packets may yet get through.
 */
static void gate_settle(struct gst_topology *topology, struct gst_pad *pad)
{
	const struct gst_entry *last = gst_pad_last(pad);
	size_t kept = pad->element->answers ? 0 : EVENT_MAX_REORDERING;
	const struct gst_frame *unfinished =
		last && last->buffer.head == GST_HEAD_RTP && !last->buffer.packet.marker ?
			last->buffer.frame :
			NULL;

	while (pad->entry_count > kept &&
	       (!unfinished || gst_pad_first(pad)->buffer.frame != unfinished))
		gst_entry_drop(topology, gst_pad_first(pad));
}

static bool chain_was_work(const struct gst_chain *chain, int32_t flow, int64_t now)
{
	const struct gst_pad *pad = chain->pad;
	enum gst_role role = pad->element->nature.role;

	if (flow == GST_RESULT_FLUSHING || pad->element->threaded || role == GST_ROLE_MUXER ||
	    role == GST_ROLE_MIXER)
		return false;
	/* If a buffer left the queue meanwhile, the caller may have been waiting for its place. */
	return role != GST_ROLE_QUEUE ||
	       (pad->last_exit < chain->start && now - chain->start <= QUEUE_WORK_LIMIT);
}

/* The thread that an empty queue wakes often takes the CPU from the caller, which is not idle. */
static void queue_note_delay(struct gst_topology *topology, struct gst_pad *pad, int64_t delay)
{
	if (delay <= QUEUE_WORK_LIMIT)
		return;
	gst_pad_charge(topology, pad, delay);
	gst_pad_report_work(topology, pad);
}

void gst_result_take(struct gst_topology *topology, const struct gst_chain *chain,
		     const struct gst_stretch *stretch, int32_t flow)
{
	int64_t now = topology->output->now;
	struct gst_entry *entry, *first = NULL, *next;
	struct gst_pad *pad = chain->pad;
	enum gst_role role = pad->element->nature.role;

	if (chain_was_work(chain, flow, now))
		gst_pad_charge(topology, pad, MAX(gst_stretch_work(stretch, now, pad->element), 0));
	else if (chain->found_room && flow == GST_RESULT_OK)
		queue_note_delay(topology, pad, gst_stretch_work(stretch, now, pad->element));
	for (entry = gst_pad_last(pad); entry && entry->call == chain->serial;
	     entry = list_previous(entry, link))
		first = entry;
	for (entry = first; entry; entry = next) {
		next = list_next(entry, link);
		entry->returned = true;
		if (!entry->held)
			entry_return(topology, entry, flow);
	}
	if (role == GST_ROLE_GATE && pad->calls == 1)
		gate_settle(topology, pad);
	if (role != GST_ROLE_SINK || pad->element->queue)
		return;
	/* An appsink whose queue cannot be seen. */
	if (unlikely(pad->element->nature.habits & GST_HABIT_APP) && first && flow == GST_RESULT_OK)
		gst_element_flag(topology, pad->element, STAGE_HIDES_DROPS);
	/* A sink holds nothing, unless the return of an earlier call was lost. */
	if (pad->entry_count && pad->calls == 1)
		gst_pad_drain(topology, pad);
}

/* A queue throws away the rest of a stream that nobody takes, and nobody misses it. */
void gst_result_queue(struct gst_pad *output, int32_t flow)
{
	struct gst_pad *input;

	if (flow != (output->unwanted ? GST_RESULT_OK : GST_RESULT_NOT_LINKED))
		return;
	output->unwanted = !output->unwanted;
	input = gst_queue_input(output);
	if (input)
		input->unwanted = output->unwanted;
}
