// SPDX-License-Identifier: MIT
#include "interpret/gst/answer.h"

#include "interpret/gst/app.h"
#include "interpret/gst/match.h"

/* Queueing a buffer takes microseconds. A longer call has waited for room, or for a CPU. */
#define QUEUE_WORK_LIMIT (500 * NS_PER_US)

/* An element that still holds buffers from earlier calls may be passing on the answer to those. */
static bool is_refusal(const struct gst_element *element, int32_t flow)
{
	if (flow == GST_ANSWER_NOT_LINKED && element->nature.habits & GST_HABIT_KEEPS_UNLINKED)
		return false;
	/* imagefreeze takes its one buffer, and wants no more. */
	if (flow == GST_ANSWER_EOS && element->nature.role == GST_ROLE_PLAIN &&
	    !element->inputs->matched)
		return false;
	return flow == GST_ANSWER_FLUSHING ||
	       (flow < GST_ANSWER_OK &&
		(!element->delays || element->nature.role == GST_ROLE_QUEUE));
}

/* What the element did with a buffer that is still its own when the call returns. */
static void entry_return(struct gst_topology *topology, struct gst_entry *entry, int32_t flow)
{
	enum gst_role role = entry->pad->element->nature.role;

	/* A sink may well render its last buffer and then answer EOS. */
	if (role == GST_ROLE_SINK && flow != GST_ANSWER_FLUSHING) {
		gst_frame_mark(topology->output, entry->buffer.frame, GST_JOURNEY_DELIVERED);
		entry->pad->matched = true;
		gst_entry_complete(topology, entry, 0, 0);
	} else if (is_refusal(entry->pad->element, flow)) {
		gst_entry_withdraw(topology, entry);
	} else if (role == GST_ROLE_GATE) {
		gst_entry_drop(topology, entry);
	} else if (role == GST_ROLE_QUEUE) {
		if (topology->output->now - entry->time > QUEUE_WORK_LIMIT)
			entry->time = topology->output->now;
		gst_entry_begin(topology, entry);
	}
}

static bool visit_was_work(const struct gst_visit *visit, int32_t flow, int64_t now)
{
	const struct gst_pad *pad = visit->pad;
	enum gst_role role = pad->element->nature.role;

	if (flow == GST_ANSWER_FLUSHING || pad->element->threaded || role == GST_ROLE_MUXER ||
	    role == GST_ROLE_MIXER)
		return false;
	/* If a buffer left the queue meanwhile, the caller may have been waiting for its place. */
	return role != GST_ROLE_QUEUE ||
	       (pad->last_exit < visit->start && now - visit->start <= QUEUE_WORK_LIMIT);
}

/* The thread that an empty queue wakes often takes the CPU from the caller, which is not idle. */
static void queue_note_delay(struct gst_topology *topology, struct gst_pad *pad, int64_t delay)
{
	if (delay <= QUEUE_WORK_LIMIT)
		return;
	gst_pad_charge(topology, pad, delay);
	gst_pad_report_work(topology, pad);
}

void gst_answer_take(struct gst_topology *topology, const struct gst_visit *visit,
		     const struct gst_stretch *stretch, int32_t flow)
{
	int64_t now = topology->output->now;
	struct gst_entry *entry, *first = NULL, *next;
	struct gst_pad *pad = visit->pad;
	bool hands_over = pad->element->nature.habits & GST_HABIT_HANDS_OVER;

	if (visit_was_work(visit, flow, now))
		gst_pad_charge(topology, pad, MAX(gst_stretch_work(stretch, now, pad->element), 0));
	else if (visit->found_room && flow == GST_ANSWER_OK)
		queue_note_delay(topology, pad, gst_stretch_work(stretch, now, pad->element));
	TAILQ_FOREACH_REVERSE(entry, &pad->entries, gst_entries, link) {
		if (entry->call != visit->serial)
			break;
		first = entry;
	}
	for (entry = first; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		/* The buffers of a list may be taken together, and are not followed. */
		if (!hands_over || flow != GST_ANSWER_OK || visit->count > 1 ||
		    !gst_app_hold(topology, entry))
			entry_return(topology, entry, flow);
	}
	/* A sink holds nothing, unless the return of an earlier call was lost. */
	if (pad->element->nature.role == GST_ROLE_SINK && !hands_over && pad->entry_count &&
	    pad->calls == 1)
		gst_pad_drain(topology, pad);
}

/* A queue throws away the rest of a stream that nobody takes, and nobody misses it. */
void gst_answer_queue(struct gst_pad *output, int32_t flow)
{
	struct gst_pad *input;

	if (flow != (output->unwanted ? GST_ANSWER_OK : GST_ANSWER_NOT_LINKED))
		return;
	output->unwanted = !output->unwanted;
	input = gst_queue_input(output);
	if (input)
		input->unwanted = output->unwanted;
}
