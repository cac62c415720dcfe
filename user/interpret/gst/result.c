// SPDX-License-Identifier: MIT
#include "interpret/gst/result.h"

#include "interpret/gst/match.h"

/* Queueing a buffer takes microseconds. A longer call has waited for room, or for a CPU. */
#define QUEUE_WORK_LIMIT (500 * NS_PER_US)

/*
 * Whether @flow means that the element did not accept this call's buffer. An element that holds
 * buffers from earlier calls may only be passing on the error that those met downstream.
 */
static bool is_refusal(const struct gst_element *element, int32_t flow)
{
	/* multiqueue accepts the buffer even when it returns NOT_LINKED. */
	if (flow == GST_RESULT_NOT_LINKED && element->behaviour.role == GST_ROLE_QUEUE &&
	    element->info.traits & GST_TRAIT_MANY_SINKS)
		return false;
	/* imagefreeze takes its one buffer, and wants no more. */
	if (flow == GST_RESULT_EOS && element->behaviour.role == GST_ROLE_PLAIN &&
	    !element->inputs->matched)
		return false;
	return flow == GST_RESULT_FLUSHING ||
	       (flow < GST_RESULT_OK &&
		(!element->outputs_later || element->behaviour.role == GST_ROLE_QUEUE));
}

/* Settle a buffer that is still inside the element when the call that brought it returns. */
static void entry_return(struct gst_topology *topology, struct gst_entry *entry, int32_t flow)
{
	enum gst_role role = entry->pad->element->behaviour.role;

	/* A sink may render its last buffer and then return EOS. */
	if (role == GST_ROLE_SINK && flow != GST_RESULT_FLUSHING) {
		gst_frame_mark(topology->output, entry->buffer.frame, GST_OUTCOME_DELIVERED);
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
 * A gate has discarded the buffers that it still has when the call returns, with two exceptions.
 * Until it has been seen to pass a buffer within a call, it may be holding a few. And the packets
 * of an unfinished frame are kept, since the rest of them may still get through.
 */
static void gate_settle(struct gst_topology *topology, struct gst_pad *pad)
{
	const struct gst_entry *last = gst_pad_last(pad);
	size_t kept = pad->element->outputs_in_call ? 0 : EVENT_MAX_REORDERING;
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
	enum gst_role role = pad->element->behaviour.role;

	if (flow == GST_RESULT_FLUSHING || pad->element->threaded || role == GST_ROLE_MUXER ||
	    role == GST_ROLE_MIXER)
		return false;
	/* If a buffer left the queue during the call, the caller may have been waiting for room. */
	return role != GST_ROLE_QUEUE ||
	       (pad->last_exit < chain->start && now - chain->start <= QUEUE_WORK_LIMIT);
}

/*
 * A push into an empty queue wakes the queue's thread, which often preempts the caller. That @delay
 * was not a wait for room, so it is reported as work.
 */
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
	enum gst_role role = pad->element->behaviour.role;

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
	/* This appsink's queue is not traced, so it may discard buffers without our knowledge. */
	if (unlikely(pad->element->behaviour.flags & GST_BEHAVIOUR_APP) && first &&
	    flow == GST_RESULT_OK)
		gst_element_flag(topology, pad->element, STAGE_HIDES_DROPS);
	/* A sink holds nothing, unless the return of an earlier call was lost. */
	if (pad->entry_count && pad->calls == 1)
		gst_pad_drain(topology, pad);
}

/*
 * A queue discards the rest of a stream whose output is not linked. Those are not counted as drops.
 */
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
