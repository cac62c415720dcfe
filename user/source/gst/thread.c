// SPDX-License-Identifier: MIT
#include "source/gst/thread.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "source/gst/match.h"

/* A real thread runs out of stack long before. */
#define MAX_DEPTH 4096

/* Values of GstFlowReturn. Those above zero are successes too. */
#define FLOW_OK 0
#define FLOW_NOT_LINKED (-1)
#define FLOW_FLUSHING (-2)
#define FLOW_EOS (-3)

/* Putting a buffer in a queue takes microseconds. A longer call has waited for room. */
#define QUEUE_WORK_LIMIT (500 * NS_PER_US)

void gst_link_put(struct gst_topology *topology, struct gst_link *link)
{
	if (!link || --link->references)
		return;
	gst_pad_put(topology, link->from);
	gst_pad_put(topology, link->to);
	free(link);
}

static struct gst_element *element_of(const struct gst_pad *pad)
{
	return pad ? pad->element : NULL;
}

static void stretch_begin(const struct gst_topology *topology, struct gst_thread *thread,
			  const struct gst_element *owner)
{
	thread->owner = owner;
	thread->stretch_start = topology->output->now;
	thread->asleep = 0;
	thread->sleeping = false;
}

/* How long @element has worked in this stretch, or GST_WORK_UNKNOWN. */
static int64_t stretch_work(const struct gst_topology *topology, const struct gst_thread *thread,
			    const struct gst_element *element)
{
	if (element != thread->owner || element->nature.habits & GST_HABIT_WAITS ||
	    element->nature.role == GST_ROLE_REORDER)
		return GST_WORK_UNKNOWN;
	/* While a pipeline is paused, its sinks and live sources hold their threads. */
	return MAX(topology->output->now - MAX(thread->stretch_start, element->resumed) -
			   thread->asleep,
		   0);
}

static void thread_wake(const struct gst_topology *topology, struct gst_thread *thread)
{
	int64_t slept = topology->output->now - thread->sleep_start;

	if (thread->sleeping && slept > 0)
		thread->asleep = MIN(thread->asleep + slept, EVENT_TIME_LIMIT);
	thread->woke = topology->output->now;
	thread->sleeping = false;
}

static struct gst_call *thread_top(const struct gst_thread *thread)
{
	return thread->depth ? &thread->calls[thread->depth - 1] : NULL;
}

void gst_thread_reveal(struct gst_topology *topology, const struct gst_thread *thread)
{
	const struct gst_call *call = thread_top(thread);
	struct gst_entry *entry, *following;

	if (!call || !call->visit.pad)
		return;
	gst_entry_for_each(entry, following, call->visit.pad)
		if (entry->call == call->visit.serial)
			gst_entry_begin(topology, entry);
}

static struct gst_call *call_begin(struct gst_topology *topology, struct gst_thread *thread,
				   const struct event *record, size_t buffers)
{
	struct gst_output *output = topology->output;
	struct gst_call *call;

	if (thread->depth == MAX_DEPTH)
		gst_thread_unwind(topology, thread);
	if (!gst_output_check(
		    output, array_reserve(thread->calls, thread->call_capacity, thread->depth + 1)))
		return NULL;
	call = &thread->calls[thread->depth];
	if (!gst_output_check(output, array_reserve(call->visit.buffers, call->capacity, buffers)))
		return NULL;
	thread->depth++;
	call->link = table_get(&thread->links, record->stream);
	if (call->link) {
		call->link->references++;
	} else {
		output->gap_until = MAX(output->gap_until, output->now);
		gst_output_lose(output);
	}
	call->visit.serial = ++topology->serial;
	call->visit.pad = NULL;
	call->visit.count = 0;
	call->upstream = NULL;
	call->start = output->now;
	call->pulls = record->kind == GST_RECORD_PULL;
	call->no_return = record->flags & GST_RECORD_NO_RETURN;
	return call;
}

static void call_end(struct gst_topology *topology, struct gst_thread *thread)
{
	struct gst_call *call = &thread->calls[--thread->depth];

	for (size_t i = 0; i < call->visit.count; i++)
		gst_frame_put(topology->output, call->visit.buffers[i].frame);
	if (call->visit.pad)
		call->visit.pad->calls--;
	if (call->pulls)
		gst_pad_put(topology, call->upstream);
	gst_link_put(topology, call->link);
}

void gst_thread_unwind(struct gst_topology *topology, struct gst_thread *thread)
{
	while (thread->depth)
		call_end(topology, thread);
	thread->list_count = 0;
	stretch_begin(topology, thread, NULL);
}

/* Take the call's buffers out of their element. @visit is the call that they come out of, if any.
 */
static void call_leave_element(struct gst_topology *topology, const struct gst_thread *thread,
			       struct gst_call *call, const struct gst_visit *visit)
{
	struct gst_pad *pad = call->link->from;
	struct gst_exit exit = {
		.topology = topology, .element = pad->element, .pad = pad, .woke = thread->woke
	};

	/* A queue's thread waits for buffers, and does nothing else. */
	exit.work = pad->element->nature.role == GST_ROLE_QUEUE ?
			    GST_WORK_UNKNOWN :
			    stretch_work(topology, thread, pad->element);
	if (visit && element_of(visit->pad) == pad->element)
		exit.visit = visit;
	for (size_t i = 0; i < call->visit.count; i++) {
		exit.pts = call->visit.buffers[i].pts;
		exit.tag = call->visit.buffers[i].tag;
		call->visit.buffers[i].frame = gst_match(&exit);
		exit.work = GST_WORK_UNKNOWN;
	}
}

/* A ghost pad hands on what it was given: all of a list, or one buffer of it at a time. */
static void call_inherit(struct gst_call *call, const struct gst_call *outer)
{
	size_t at = 0;

	call->upstream = outer->upstream;
	for (size_t i = 0; i < call->visit.count; i++) {
		while (at + 1 < outer->visit.count &&
		       outer->visit.buffers[at].tag != call->visit.buffers[i].tag)
			at++;
		if (at < outer->visit.count)
			call->visit.buffers[i].frame =
				gst_frame_get(outer->visit.buffers[at].frame);
	}
}

/* The program itself feeds the element, through a pad that belongs to nothing. */
static void call_from_outside(struct gst_topology *topology, struct gst_call *call)
{
	struct gst_output *output = topology->output;
	struct gst_pad *pad = call->link->to;
	struct gst_stream stream = pad->stream;

	if (!stream.known)
		stream = (struct gst_stream){ .id = gst_output_stream(output, call->link->from_name,
								      "", ""),
					      .known = true };
	for (size_t i = 0; i < call->visit.count; i++)
		call->visit.buffers[i].frame = gst_element_new_frame(
			topology, pad->element, stream, call->visit.buffers[i].pts, output->now);
}

static void call_enter_element(struct gst_topology *topology, struct gst_call *call,
			       uint64_t serial)
{
	struct gst_pad *pad = call->link->to;

	if (!call->upstream && !call->link->from_ghost)
		call_from_outside(topology, call);
	for (size_t i = 0; i < call->visit.count; i++)
		gst_entry_add(topology, pad, &call->visit.buffers[i], element_of(call->upstream),
			      serial);
}

static void thread_add_item(struct gst_topology *topology, struct gst_thread *thread,
			    const struct event *record)
{
	/* An empty list has no buffer. */
	if ((record->arg || record->key != GST_RECORD_NO_PTS) &&
	    thread->list_count < GST_RECORD_MAX_ITEMS &&
	    gst_output_check(topology->output, array_reserve(thread->list, thread->list_capacity,
							     thread->list_count + 1)))
		thread->list[thread->list_count++] =
			(struct gst_buffer){ record->key, record->arg, NULL };
}

static void thread_push(struct gst_topology *topology, struct gst_thread *thread,
			const struct event *record)
{
	struct gst_call *call, *outer;

	thread_add_item(topology, thread, record);
	call = call_begin(topology, thread, record, thread->list_count);
	if (!call)
		return;
	outer = thread->depth > 1 ? call - 1 : NULL;
	for (size_t i = 0; i < thread->list_count; i++)
		call->visit.buffers[call->visit.count++] = thread->list[i];
	thread->list_count = 0;
	if (!call->link) {
		stretch_begin(topology, thread, NULL);
		return;
	}

	if (call->link->from) {
		call->upstream = call->link->from;
		call_leave_element(topology, thread, call, outer ? &outer->visit : NULL);
	} else if (call->link->from_ghost && outer && !outer->visit.pad && !outer->pulls) {
		call_inherit(call, outer);
	}
	if (call->link->to) {
		call_enter_element(topology, call, call->visit.serial);
		call->visit.pad = call->link->to;
		call->visit.pad->calls++;
	}
	stretch_begin(topology, thread, element_of(call->link->to));
}

static void thread_pull(struct gst_topology *topology, struct gst_thread *thread,
			const struct event *record)
{
	struct gst_call *call = call_begin(topology, thread, record, 1);
	struct gst_link *link = call ? call->link : NULL;

	if (link && link->to)
		gst_pad_charge(topology, link->to,
			       MAX(stretch_work(topology, thread, link->to->element), 0));
	stretch_begin(topology, thread, link ? element_of(link->from) : NULL);
}

static struct gst_pad *pad_hold(struct gst_topology *topology, struct gst_pad *pad)
{
	return pad ? gst_pad_get(topology, pad->element, false, pad->name) : NULL;
}

/* The buffer comes back up the calls, so a ghost pad's call is handed it by the one inside. */
static void call_finish_pull(struct gst_topology *topology, struct gst_thread *thread,
			     struct gst_call *call, const struct event *record)
{
	struct gst_call *outer = thread->depth > 1 ? call - 1 : NULL;
	struct gst_link *link = call->link;
	bool nested = outer && outer->pulls && outer->link;

	if (!call->visit.count)
		call->visit.buffers[call->visit.count++].frame = NULL;
	call->visit.buffers[0].pts = record->key;
	call->visit.buffers[0].tag = record->arg;
	if (link->from && !call->upstream) {
		struct gst_visit visit = { call->visit.serial, link->from->element->inputs, NULL,
					   0 };

		call->upstream = pad_hold(topology, link->from);
		call_leave_element(topology, thread, call, &visit);
	}
	if (link->to) {
		/* An element that is itself being pulled from takes the buffer in as part of that
		 * call. */
		call_enter_element(topology, call, (nested ? outer : call)->visit.serial);
	} else if (nested && outer->link->from_ghost && !outer->visit.count) {
		outer->visit.buffers[outer->visit.count++].frame =
			gst_frame_get(call->visit.buffers[0].frame);
		outer->upstream = pad_hold(topology, call->upstream);
	}
}

/* An element that still holds buffers from earlier calls may be passing on the answer to those. */
static bool is_refusal(const struct gst_element *element, int32_t flow)
{
	if (flow == FLOW_NOT_LINKED && element->nature.habits & GST_HABIT_KEEPS_UNLINKED)
		return false;
	/* imagefreeze takes its one buffer, and wants no more. */
	if (flow == FLOW_EOS && element->nature.role == GST_ROLE_PLAIN && !element->inputs->matched)
		return false;
	return flow == FLOW_FLUSHING ||
	       (flow < FLOW_OK && (!element->delays || element->nature.role == GST_ROLE_QUEUE));
}

/* What the element did with a buffer that is still its own when the call returns. */
static void entry_return(struct gst_topology *topology, struct gst_entry *entry, int32_t flow)
{
	enum gst_role role = entry->pad->element->nature.role;

	/* A sink may well render its last buffer and then answer EOS. */
	if (role == GST_ROLE_SINK && flow != FLOW_FLUSHING) {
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

static bool call_was_work(const struct gst_call *call, int32_t flow, int64_t now)
{
	const struct gst_pad *pad = call->visit.pad;
	enum gst_role role = pad->element->nature.role;

	if (flow == FLOW_FLUSHING || pad->element->threaded || role == GST_ROLE_MUXER ||
	    role == GST_ROLE_MIXER)
		return false;
	/* If a buffer left the queue meanwhile, the caller may have been waiting for its place. */
	return role != GST_ROLE_QUEUE ||
	       (pad->last_exit < call->start && now - call->start <= QUEUE_WORK_LIMIT);
}

static void call_finish_push(struct gst_topology *topology, const struct gst_thread *thread,
			     const struct gst_call *call, int32_t flow)
{
	struct gst_pad *pad = call->visit.pad;
	struct gst_entry *entry, *first = NULL, *next;

	if (call_was_work(call, flow, topology->output->now))
		gst_pad_charge(topology, pad, MAX(stretch_work(topology, thread, pad->element), 0));
	TAILQ_FOREACH_REVERSE(entry, &pad->entries, gst_entries, link) {
		if (entry->call != call->visit.serial)
			break;
		first = entry;
	}
	for (entry = first; entry; entry = next) {
		next = TAILQ_NEXT(entry, link);
		entry_return(topology, entry, flow);
	}
	/* A sink holds nothing, unless the return of an earlier call was lost. */
	if (pad->element->nature.role == GST_ROLE_SINK && pad->entry_count && pad->calls == 1)
		gst_pad_drain(topology, pad);
}

/* A queue throws away the rest of a stream that nobody takes, and nobody misses it. */
static void queue_note_answer(struct gst_pad *output, int32_t flow)
{
	struct gst_pad *input;

	if (!output || output->element->nature.role != GST_ROLE_QUEUE ||
	    flow != (output->unwanted ? FLOW_OK : FLOW_NOT_LINKED))
		return;
	output->unwanted = !output->unwanted;
	input = gst_queue_input(output);
	if (input)
		input->unwanted = output->unwanted;
}

static void thread_return(struct gst_topology *topology, struct gst_thread *thread,
			  const struct event *record)
{
	int32_t flow = (int32_t)record->stream;
	const struct gst_element *caller;
	struct gst_call *call;
	bool last;

	/* The calls that report no return have returned by now too. */
	do {
		call = thread_top(thread);
		caller = NULL;
		if (!call)
			break;
		last = !call->no_return;
		if (call->link) {
			if (call->pulls && flow == FLOW_OK)
				call_finish_pull(topology, thread, call, record);
			else if (call->visit.pad)
				call_finish_push(topology, thread, call, flow);
			queue_note_answer(call->link->from, flow);
			caller = element_of(call->pulls ? call->link->to : call->link->from);
		}
		call_end(topology, thread);
	} while (!last);

	/* After a failure a thread's loop pauses, for any length of time. */
	stretch_begin(topology, thread, flow < FLOW_NOT_LINKED && !thread->depth ? NULL : caller);
}

/* All that will ever come out of the element on this pad has come. */
static void pad_end_output(struct gst_topology *topology, const struct gst_pad *output)
{
	const struct gst_element *element = output->element;

	for (struct gst_pad *input = element->inputs; input; input = input->next)
		if (input->ended &&
		    (element->nature.role != GST_ROLE_QUEUE || input == gst_queue_input(output)))
			gst_pad_drain(topology, input);
}

static void thread_event(struct gst_topology *topology, struct gst_thread *thread,
			 const struct event *record)
{
	const struct gst_link *link = table_get(&thread->links, record->stream);
	bool eos = record->kind == GST_RECORD_EOS;

	if (link && link->from && eos)
		pad_end_output(topology, link->from);
	else if (link && link->from)
		link->from->last_pts = GST_RECORD_NO_PTS;
	if (link && link->to && eos) {
		link->to->ended = true;
		link->to->element->last_arrival = record->time;
	} else if (link && link->to) {
		gst_pad_flush(topology, link->to);
	}
	/* At the end of a stream, an element works off what it holds. */
	stretch_begin(topology, thread, link && eos ? element_of(link->to) : NULL);
}

/* Any other element that discards a late buffer gives itself away by not passing it on. */
static void thread_late(struct gst_topology *topology, const struct gst_thread *thread,
			const struct event *record)
{
	const struct gst_call *call = thread_top(thread);
	struct gst_pad *pad = call ? call->visit.pad : NULL;

	if (pad && pad->entry_count && pad->element->nature.role == GST_ROLE_SINK &&
	    pad->element->identity == gst_identity(record->stream, record->key))
		gst_entry_drop(topology, TAILQ_FIRST(&pad->entries));
}

void gst_thread_follow(struct gst_topology *topology, struct gst_thread *thread,
		       const struct event *record)
{
	switch (record->kind) {
	case GST_RECORD_ITEM:
		thread_add_item(topology, thread, record);
		break;
	case GST_RECORD_PUSH:
		thread_push(topology, thread, record);
		break;
	case GST_RECORD_PULL:
		thread_pull(topology, thread, record);
		break;
	case GST_RECORD_RETURN:
		thread_return(topology, thread, record);
		break;
	case GST_RECORD_EOS:
	case GST_RECORD_FLUSH:
		thread_event(topology, thread, record);
		break;
	case GST_RECORD_LATE:
		thread_late(topology, thread, record);
		break;
	case GST_RECORD_SLEEP:
		thread->sleeping = true;
		thread->sleep_start = record->time;
		break;
	case GST_RECORD_WAKE:
		thread_wake(topology, thread);
		break;
	default:
		break;
	}
}

void gst_thread_free(struct gst_topology *topology, struct gst_thread *thread)
{
	struct gst_link *link;

	gst_thread_unwind(topology, thread);
	table_for_each(&thread->links, link)
		gst_link_put(topology, link);
	table_release(&thread->links);
	for (size_t i = 0; i < thread->call_capacity; i++)
		free(thread->calls[i].visit.buffers);
	free(thread->calls);
	free(thread->list);
	free(thread->description);
	free(thread);
}
