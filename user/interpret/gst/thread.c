// SPDX-License-Identifier: MIT
#include "interpret/gst/thread.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/util.h"
#include "interpret/gst/answer.h"
#include "interpret/gst/match.h"

/* A real thread runs out of stack long before. */
#define MAX_DEPTH 4096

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
	if (!outlet_check(&output->outlet,
			  array_reserve(thread->calls, thread->call_capacity, thread->depth + 1)))
		return NULL;
	call = &thread->calls[thread->depth];
	if (!outlet_check(&output->outlet,
			  array_reserve(call->visit.buffers, call->capacity, buffers)))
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
	call->visit.start = output->now;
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
	gst_stretch_begin(&thread->stretch, topology->output->now, NULL);
}

/* Take the call's buffers out of their element. @visit is the call into that, if any. */
static void call_leave_element(struct gst_topology *topology, const struct gst_thread *thread,
			       struct gst_call *call, const struct gst_visit *visit)
{
	struct gst_pad *pad = call->link->from;
	struct gst_exit exit = { .topology = topology,
				 .element = pad->element,
				 .pad = pad,
				 .woke = thread->stretch.woke };

	/* A queue's thread waits for buffers, and does nothing else. */
	exit.work = pad->element->nature.role == GST_ROLE_QUEUE ?
			    GST_WORK_UNKNOWN :
			    gst_stretch_work(&thread->stretch, topology->output->now, pad->element);
	if (visit && gst_pad_element(visit->pad) == pad->element)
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
		stream = (struct gst_stream){ .id = outlet_stream(&output->outlet, "%s",
								  call->link->from_name),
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
		gst_entry_add(topology, pad, &call->visit.buffers[i],
			      gst_pad_element(call->upstream), serial);
}

static void thread_add_item(struct gst_topology *topology, struct gst_thread *thread,
			    const struct event *record)
{
	/* An empty list has no buffer. */
	if ((record->arg || record->key != GST_RECORD_NO_PTS) &&
	    thread->list_count < GST_RECORD_MAX_ITEMS &&
	    outlet_check(
		    &topology->output->outlet,
		    array_reserve(thread->list, thread->list_capacity, thread->list_count + 1)))
		thread->list[thread->list_count++] =
			(struct gst_buffer){ record->key, record->arg, NULL };
}

/* Once a buffer that was seen to go in has come out, no older one is left. */
static bool is_empty_queue(const struct gst_topology *topology, const struct gst_pad *pad)
{
	return pad->element->nature.role == GST_ROLE_QUEUE && !pad->entry_count && pad->matched &&
	       topology->output->gap_until < pad->last_exit;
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
		gst_stretch_begin(&thread->stretch, topology->output->now, NULL);
		return;
	}

	if (call->link->from) {
		call->upstream = call->link->from;
		call_leave_element(topology, thread, call, outer ? &outer->visit : NULL);
	} else if (call->link->from_ghost && outer && !outer->visit.pad && !outer->pulls) {
		call_inherit(call, outer);
	}
	if (call->link->to) {
		call->visit.found_room = is_empty_queue(topology, call->link->to);
		call_enter_element(topology, call, call->visit.serial);
		call->visit.pad = call->link->to;
		call->visit.pad->calls++;
	}
	gst_stretch_begin(&thread->stretch, topology->output->now, gst_pad_element(call->link->to));
}

static void thread_pull(struct gst_topology *topology, struct gst_thread *thread,
			const struct event *record)
{
	struct gst_call *call = call_begin(topology, thread, record, 1);
	struct gst_link *link = call ? call->link : NULL;

	if (link && link->to)
		gst_pad_charge(topology, link->to,
			       MAX(gst_stretch_work(&thread->stretch, topology->output->now,
						    link->to->element),
				   0));
	gst_stretch_begin(&thread->stretch, topology->output->now,
			  link ? gst_pad_element(link->from) : NULL);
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
		struct gst_visit visit = { .serial = call->visit.serial,
					   .pad = link->from->element->inputs };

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
			if (call->pulls && flow == GST_ANSWER_OK)
				call_finish_pull(topology, thread, call, record);
			else if (call->visit.pad)
				gst_answer_take(topology, &call->visit, &thread->stretch, flow);
			if (call->link->from &&
			    call->link->from->element->nature.role == GST_ROLE_QUEUE)
				gst_answer_queue(call->link->from, flow);
			caller = gst_pad_element(call->pulls ? call->link->to : call->link->from);
		}
		call_end(topology, thread);
	} while (!last);

	/* After a failure a thread's loop pauses, for any length of time. */
	gst_stretch_begin(&thread->stretch, topology->output->now,
			  flow < GST_ANSWER_NOT_LINKED && !thread->depth ? NULL : caller);
}

/* Nobody knows what became of the buffers that these calls had brought into an element. */
static void thread_abandon(struct gst_topology *topology, struct gst_thread *thread, uint32_t count)
{
	while (count && thread->depth) {
		const struct gst_call *call = thread_top(thread);
		struct gst_entry *entry, *following;

		count -= !call->no_return;
		if (call->visit.pad)
			gst_entry_for_each(entry, following, call->visit.pad)
				if (entry->call == call->visit.serial && !entry->held)
					gst_entry_abandon(topology, entry);
		call_end(topology, thread);
	}
	gst_stretch_begin(&thread->stretch, topology->output->now, NULL);
}

static void thread_event(struct gst_topology *topology, struct gst_thread *thread,
			 const struct event *record)
{
	const struct gst_link *link = table_get(&thread->links, record->stream);
	bool eos = record->kind == GST_RECORD_EOS;

	if (link && eos)
		gst_link_end(topology, link);
	else if (link)
		gst_link_flush(topology, link);
	/* At the end of a stream, an element works off what it holds. */
	gst_stretch_begin(&thread->stretch, topology->output->now,
			  link && eos ? gst_pad_element(link->to) : NULL);
}

/* Any other element than a sink gives the buffer away by not passing it on. */
static void thread_late(struct gst_topology *topology, const struct gst_thread *thread,
			const struct event *record)
{
	struct gst_element *element =
		table_get(&topology->elements, gst_identity(record->stream, record->key));
	const struct gst_call *call = thread_top(thread);
	struct gst_pad *pad = call ? call->visit.pad : NULL;
	struct gst_entry *entry;

	if (!element || element->stage == GST_STAGE_UNNAMED)
		return;
	if (element->nature.role != GST_ROLE_SINK) {
		gst_element_flag(topology, element, STAGE_SHEDS);
	} else if (gst_pad_element(pad) == element) {
		TAILQ_FOREACH(entry, &pad->entries, link)
			if (!entry->held)
				break;
		if (entry)
			gst_entry_drop(topology, entry);
	}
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
	case GST_RECORD_UNWIND:
		thread_abandon(topology, thread, record->stream);
		break;
	case GST_RECORD_EOS:
	case GST_RECORD_FLUSH:
		thread_event(topology, thread, record);
		break;
	case GST_RECORD_LATE:
		thread_late(topology, thread, record);
		break;
	case GST_RECORD_SLEEP:
		gst_stretch_sleep(&thread->stretch, record->time);
		break;
	case GST_RECORD_WAKE:
		gst_stretch_wake(&thread->stretch, record->time);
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
