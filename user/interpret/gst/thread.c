// SPDX-License-Identifier: MIT
#include "interpret/gst/thread.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/util.h"
#include "interpret/gst/facts.h"
#include "interpret/gst/result.h"
#include "interpret/gst/app.h"
#include "interpret/gst/depayloader.h"
#include "interpret/gst/handover.h"
#include "interpret/gst/link_events.h"
#include "interpret/gst/match.h"
#include "interpret/gst/rtp.h"
#include "interpret/gst/stream.h"

/* A real thread runs out of stack long before. */
#define MAX_DEPTH 4096
#define LONG_CALL (250 * NS_PER_MS)

static struct gst_call *thread_top(const struct gst_thread *thread)
{
	return thread->depth ? &thread->calls[thread->depth - 1] : NULL;
}

void gst_thread_emit_begins(struct gst_topology *topology, const struct gst_thread *thread)
{
	const struct gst_call *call = thread_top(thread);
	struct gst_entry *entry, *following;

	if (!call || !call->chain.pad || gst_visit_is_open(&call->probe) || call->held_back)
		return;
	gst_entry_for_each(entry, following, call->chain.pad)
		if (entry->call == call->chain.serial)
			gst_entry_begin(topology, entry);
}

void gst_thread_see(struct gst_topology *topology, struct gst_thread *thread,
		    const struct event *event)
{
	if (!gst_visit_is_open(&thread->program))
		return;
	if (!thread->inner)
		thread->inner = event_queue_allocate(&topology->output->event_queue, NULL, 0,
						     sizeof(*thread->inner));
	if (!thread->inner)
		return;
	if (thread->inner->since != thread->program.since)
		inner_time_start(thread->inner, thread->program.since);
	event_queue_flag(&topology->output->event_queue, thread->program.frame.stage,
			 STAGE_NET_LATENCY);
	inner_time_see(thread->inner, event);
	thread->program.inside = thread->inner->inside;
}

size_t gst_thread_frames(struct gst_topology *topology, const struct gst_thread *thread,
			 struct staged_frame frames[FRAMEWORK_MAX_FRAMES])
{
	const struct gst_call *call = thread_top(thread);
	const struct gst_visit *visit = call ? &call->probe : &thread->program;
	const struct gst_frame *frame = visit->batch;
	struct gst_parent first = visit->frame;
	size_t count;

	if (call && !gst_visit_is_open(visit) && call->chain.pad && call->chain.count) {
		frame = call->chain.buffers[call->chain.count - 1].frame;
		first = gst_frame_parent(frame, call->chain.pad->element->stage);
		gst_thread_emit_begins(topology, thread);
	}
	frames[0] = gst_parent_staged(topology->output, first);
	count = frames[0].known;
	for (size_t i = 1; frame && frame->is_batch && i < frame->part_count; i++) {
		if (count == FRAMEWORK_MAX_FRAMES)
			break;
		frames[count] = gst_parent_staged(
			topology->output, gst_frame_parent(frame->parts[i].frame, first.stage));
		count += frames[count].known;
	}
	return count;
}

static uint32_t stage_plus_one(const struct gst_element *element)
{
	return element && element->stage < GST_STAGE_UNNAMED ? element->stage + 1 : 0;
}

/*
 * A bin may stop frames on their way out of one of its elements, as splitmuxsink does until the
 * next key frame. The element after that has no part in the wait.
 */
static const struct gst_element *call_wait_in_bin(struct gst_topology *topology,
						  struct gst_call *call, const struct event *wait)
{
	struct gst_element *element = call->upstream->element;

	call->held_back = true;
	gst_probe_hold(topology, &call->chain);
	if (wait->reason == WAIT_CONDITION && element->behaviour.role == GST_ROLE_QUEUE &&
	    element->last_arrival > call->chain.start)
		gst_facts_note_gathering(topology, element);
	return element;
}

void gst_thread_place(struct gst_topology *topology, const struct gst_thread *thread,
		      struct event *event)
{
	struct gst_call *call = thread_top(thread);
	const struct gst_element *element = NULL;
	uint32_t place = thread->base_stage;

	if (call) {
		element = gst_pad_element(!call->link ? NULL :
					  call->pulls ? call->link->from :
							call->link->to);
		if (call->in_bin_probe && event->kind == EVENT_WAIT)
			element = call_wait_in_bin(topology, call, event);
		place = stage_plus_one(element);
	}
	if (call ? gst_visit_is_open(&call->probe) :
		   gst_program_is_at_work(topology, &thread->program)) {
		element = NULL;
		place = (call ? &call->probe : &thread->program)->frame.stage + 1;
	}
	if (event->kind == EVENT_WAIT && thread->stretch.sleeping && event->reason != WAIT_LOCK)
		event->reason = WAIT_CLOCK;
	else if (event->kind == EVENT_WAIT && event->reason <= WAIT_CONDITION && element &&
		 element->paused && element->behaviour.role == GST_ROLE_SINK)
		event->reason = WAIT_PREROLL;
	/*
	 * After the end of the stream, the thread's task waits on a condition, which belongs to no
	 * stage.
	 */
	if (!place || (!call && thread->ended && event->kind == EVENT_WAIT &&
		       event->reason <= WAIT_CONDITION))
		return;
	event->stage = place - 1;
	event->flags |= EVENT_PLACED;
	/*
	 * The call may never return, so emit its frame's begin now to show where the frame is
	 * stuck.
	 */
	if (event->time - thread->stretch.start > LONG_CALL)
		gst_thread_emit_begins(topology, thread);
}

/* Make room for one more call, with @buffers. */
static __attribute__((noinline)) bool thread_reserve(struct gst_topology *topology,
						     struct gst_thread *thread, size_t buffers)
{
	struct event_queue *event_queue = &topology->output->event_queue;
	struct gst_call *call;

	if (thread->depth == MAX_DEPTH)
		gst_thread_unwind(topology, thread);
	if (!event_queue_check(event_queue, array_reserve(thread->calls, thread->call_capacity,
							  thread->depth + 1)))
		return false;
	call = &thread->calls[thread->depth];
	return event_queue_check(event_queue,
				 array_reserve(call->chain.buffers, call->capacity, buffers));
}

static __always_inline struct gst_call *call_begin(struct gst_topology *topology,
						   struct gst_thread *thread,
						   const struct event *record, size_t buffers)
{
	struct gst_output *output = topology->output;
	struct gst_call *call;

	if (unlikely(thread->depth == thread->call_capacity || thread->depth == MAX_DEPTH ||
		     thread->calls[thread->depth].capacity < buffers) &&
	    !thread_reserve(topology, thread, buffers))
		return NULL;
	call = &thread->calls[thread->depth++];
	call->link = table_get(&thread->links, record->stream);
	if (likely(call->link)) {
		call->link->references++;
	} else {
		output->gap_until = MAX(output->gap_until, output->now);
		event_queue_gap(&output->event_queue, DOMAIN_ALL, output->now, output->now, 1);
	}
	call->chain.serial = ++topology->serial;
	call->chain.pad = NULL;
	call->chain.count = 0;
	call->chain.queued = call->chain.taken.stream.known = false;
	call->upstream = NULL;
	call->handed_on = 0;
	call->in_bin_probe = call->held_back = false;
	call->chain.start = output->now;
	call->pulls = record->kind == GST_RECORD_PULL;
	call->no_return = record->flags & GST_RECORD_NO_RETURN;
	return call;
}

static __always_inline void call_end(struct gst_topology *topology, struct gst_thread *thread)
{
	struct gst_call *call = &thread->calls[--thread->depth];

	if (unlikely(gst_visit_is_open(&call->probe) || call->probe.batch))
		gst_visit_withdraw(topology->output, &call->probe);
	for (size_t i = 0; i < call->chain.count; i++)
		gst_frame_put(topology->output, call->chain.buffers[i].frame);
	if (call->chain.pad)
		call->chain.pad->calls--;
	if (call->pulls)
		gst_pad_put(call->upstream);
	gst_link_put(call->link);
}

static void thread_forget_notes(struct gst_thread *thread)
{
	thread->notes = (struct gst_notes){ 0 };
	thread->uses.count = thread->size = 0;
	thread->has_head = false;
}

/*
 * Fill in @buffer, which may be NULL, from @record and the notes before it. It is built in place,
 * since copying a struct that has just been written stalls the CPU.
 */
static __always_inline void
thread_take_buffer(struct gst_thread *thread, const struct event *record, struct gst_buffer *buffer)
{
	if (buffer) {
		*buffer = (struct gst_buffer){ .pts = record->key,
					       .tag = record->arg,
					       .memory = record->stage,
					       .flags = record->flags,
					       .size = thread->size };
		if (thread->has_head || record->flags & GST_RECORD_SAME_HEAD) {
			buffer->head = thread->head;
			buffer->packet = thread->packet;
		}
	}
	thread->has_head = false;
	thread->size = 0;
}

void gst_thread_unwind(struct gst_topology *topology, struct gst_thread *thread)
{
	while (thread->depth)
		call_end(topology, thread);
	gst_visit_withdraw(topology->output, &thread->program);
	thread->list.count = 0;
	thread_forget_notes(thread);
	gst_stretch_begin(&thread->stretch, topology->output->now, NULL);
}

static bool expects_packets(const struct gst_link *link)
{
	const struct gst_element *to = link->to ? link->to->element : link->to_bin;

	return link->traits & GST_LINK_PACKETS || (to && to->behaviour.flags & GST_BEHAVIOUR_RTP &&
						   to->behaviour.role != GST_ROLE_PAYLOADER);
}

/* A live source that waits for the clock is not waiting for a device. */
static void source_note_pace(struct gst_topology *topology, struct gst_element *source,
			     const struct gst_stretch *stretch)
{
	if (stretch->slept) {
		source->behaviour.flags &= ~(GST_BEHAVIOUR_WAITS | GST_BEHAVIOUR_MAY_WAIT);
	} else if (stretch->owner == source) {
		source->behaviour.flags &= ~GST_BEHAVIOUR_MAY_WAIT;
		gst_element_flag(topology, source, STAGE_UNLINKED);
	}
}

/*
 * Match the call's buffers as outputs of the element that pushes them. @chain is the enclosing
 * call, or NULL.
 */
static __always_inline void call_leave_element(struct gst_topology *topology,
					       const struct gst_thread *thread,
					       struct gst_call *call, const struct gst_chain *chain)
{
	struct gst_pad *pad = call->link->from;
	struct gst_exit exit;

	if (unlikely(pad->element->stopped))
		return;
	if (unlikely(pad->element->behaviour.flags & GST_BEHAVIOUR_MAY_WAIT))
		source_note_pace(topology, pad->element, &thread->stretch);
	/* Field by field, since zeroing the whole first is slow. */
	exit.topology = topology;
	exit.element = pad->element;
	exit.pad = pad;
	exit.notes = thread->notes;
	exit.media = call->link->media;
	exit.uses = thread->uses.at;
	exit.use_count = thread->uses.count;
	exit.outer = call->pulls ? NULL : chain;
	exit.chain = chain && gst_pad_element(chain->pad) == pad->element ? chain : NULL;
	exit.made = thread->stretch.slept ? thread->stretch.sleep_start : topology->output->now;
	exit.stretch = &thread->stretch;
	/* A queue's thread waits for buffers, and does nothing else. */
	exit.work = pad->element->behaviour.role == GST_ROLE_QUEUE ?
			    GST_WORK_UNKNOWN :
			    gst_stretch_work(&thread->stretch, topology->output->now, pad->element);
	for (size_t i = 0; i < call->chain.count; i++) {
		struct gst_buffer *buffer = &call->chain.buffers[i];

		if (buffer->head || pad->had_rtp)
			gst_rtp_classify(topology, pad, buffer, expects_packets(call->link));
		exit.buffer = buffer;
		exit.pts = buffer->pts;
		exit.tag = buffer->tag;
		buffer->frame = gst_match(&exit);
		exit.work = GST_WORK_UNKNOWN;
		exit.use_count = 0;
	}
	if (pad->element->behaviour.role == GST_ROLE_SOURCE)
		gst_facts_note_source(topology, call->link);
	else if (pad->element->info.traits & GST_TRAIT_TASK)
		gst_facts_note_store(topology, call->link);
	else if (pad->element->behaviour.role == GST_ROLE_DECODER && call->link->rate)
		gst_facts_note_rate(topology, call->link);
	else if (pad->element->info.traits & (GST_TRAIT_SYNCS | GST_TRAIT_RESAMPLES))
		gst_facts_note_pacing(topology, call->link);
}

/* A ghost pad hands on what it was given: all of a list, or one buffer of it at a time. */
static void call_inherit(struct gst_call *call, struct gst_call *outer)
{
	size_t at = outer->handed_on < outer->chain.count ? outer->handed_on : 0;

	call->upstream = outer->upstream;
	for (struct gst_buffer *buffer = call->chain.buffers;
	     outer->chain.count && buffer < call->chain.buffers + call->chain.count; buffer++) {
		while (at + 1 < outer->chain.count && outer->chain.buffers[at].tag != buffer->tag)
			at++;
		buffer->frame = gst_frame_get(outer->chain.buffers[at].frame);
		buffer->head = outer->chain.buffers[at].head;
		buffer->packet = outer->chain.buffers[at].packet;
	}
	outer->handed_on = at;
}

/* The program itself feeds the element, through a pad that belongs to nothing. */
static void call_from_outside(struct gst_topology *topology, struct gst_call *call)
{
	struct gst_output *output = topology->output;
	struct gst_pad *pad = call->link->to;
	struct gst_stream *stream = &pad->element->own_stream;

	if (!stream->known) {
		gst_facts_note_external_input(topology, pad->element);
		*stream = gst_stream_open(
			topology,
			(struct gst_stream){ .id = event_queue_stream(&output->event_queue, "%s",
								      call->link->from_name),
					     .known = true });
	}
	for (size_t i = 0; i < call->chain.count; i++) {
		call->chain.buffers[i].head = GST_HEAD_OTHER;
		call->chain.buffers[i].frame = gst_frame_new(
			topology, pad->element, *stream, call->chain.buffers[i].pts, output->now);
	}
}

static void packet_enter(struct gst_topology *topology, struct gst_pad *pad,
			 const struct gst_buffer *buffer)
{
	if (pad->element->behaviour.role == GST_ROLE_DEPAYLOADER)
		gst_depayloader_take(topology, pad, buffer);
	pad->had_rtp = true;
}

static __always_inline void call_enter_element(struct gst_topology *topology,
					       const struct gst_thread *thread,
					       struct gst_call *call, uint64_t serial)
{
	struct gst_pad *pad = call->link->to;

	/* A call can outlast the element that it goes to. */
	if (unlikely(pad->element->stopped))
		return;
	if (!call->upstream && !call->link->from_ghost)
		call_from_outside(topology, call);
	for (size_t i = 0; i < call->chain.count; i++) {
		const struct gst_buffer *buffer = &call->chain.buffers[i];
		struct gst_pending_stream *pending =
			buffer->frame ?
				gst_output_pending(topology->output, buffer->frame->stream.id) :
				NULL;
		struct gst_entry *entry;

		if (unlikely(gst_buffer_is_control(buffer)))
			continue;
		if (unlikely(pending) && !pending->media)
			pending->media = call->link->media;
		if (buffer->head == GST_HEAD_RTP)
			packet_enter(topology, pad, buffer);
		entry = gst_entry_add(topology, pad, buffer, call->upstream, serial);
		if (entry && pad->element->behaviour.role == GST_ROLE_SINK) {
			gst_handover_send(topology, entry, thread->notes);
			gst_facts_note_sink(topology, pad->element);
		}
	}
}

/* The push of an empty list has none. */
static bool record_has_buffer(const struct event *record)
{
	return (uint32_t)record->arg || record->key != GST_RECORD_NO_PTS;
}

/* Add the buffer of @record, with only its PTS and its tag. Gives it, or NULL. */
static struct gst_buffer *buffers_add(struct gst_topology *topology, struct gst_buffers *buffers,
				      const struct event *record)
{
	const struct gst_buffer buffer = { .pts = record->key,
					   .tag = record->arg,
					   .memory = record->stage };

	if (!record_has_buffer(record))
		return NULL;
	if (buffers->count == GST_RECORD_MAX_ITEMS) {
		topology->output->gap_until =
			MAX(topology->output->gap_until, topology->output->now);
		gst_output_lose(topology->output);
	} else if (event_queue_check(
			   &topology->output->event_queue,
			   array_reserve(buffers->at, buffers->capacity, buffers->count + 1))) {
		buffers->at[buffers->count] = buffer;
		return &buffers->at[buffers->count++];
	}
	return NULL;
}

/*
 * Whether the queue is known to be empty. Once a buffer that we saw go in has come out, the queue
 * has none left that we did not see.
 */
static bool is_empty_queue(const struct gst_topology *topology, const struct gst_pad *pad)
{
	return pad->element->behaviour.role == GST_ROLE_QUEUE && !pad->entry_count &&
	       pad->matched && topology->output->gap_until < pad->last_exit;
}

/* Begin the call of a push, with its buffers. */
static __always_inline struct gst_call *
push_begin(struct gst_topology *topology, struct gst_thread *thread, const struct event *record)
{
	struct gst_call *call;

	if (likely(!thread->list.count && record_has_buffer(record))) {
		call = call_begin(topology, thread, record, 1);
		if (call)
			thread_take_buffer(thread, record,
					   &call->chain.buffers[call->chain.count++]);
		return call;
	}
	thread_take_buffer(thread, record, buffers_add(topology, &thread->list, record));
	call = call_begin(topology, thread, record, thread->list.count);
	for (size_t i = 0; call && i < thread->list.count; i++)
		call->chain.buffers[call->chain.count++] = thread->list.at[i];
	thread->list.count = 0;
	return call;
}

static void thread_push(struct gst_topology *topology, struct gst_thread *thread,
			const struct event *record)
{
	struct gst_call *call = push_begin(topology, thread, record), *outer;

	if (!call)
		return;
	outer = thread->depth > 1 ? call - 1 : NULL;
	if (!call->link) {
		gst_stretch_begin(&thread->stretch, topology->output->now, NULL);
		return;
	}

	if (call->link->from) {
		call->upstream = call->link->from;
		call_leave_element(topology, thread, call, outer ? &outer->chain : NULL);
	} else if (call->link->from_ghost && outer && !outer->chain.pad && !outer->pulls) {
		call_inherit(call, outer);
	}
	if (call->link->to) {
		call->chain.found_room = is_empty_queue(topology, call->link->to);
		call_enter_element(topology, thread, call, call->chain.serial);
		call->chain.pad = call->link->to;
		call->chain.pad->calls++;
		thread->before_probes = call->chain.pad->behind_probes;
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

/*
 * A pull has returned a buffer. The buffer travels outwards through the nested calls, so the call
 * of a ghost pad gets its frame from the call inside it.
 */
static __attribute__((noinline)) void call_finish_pull(struct gst_topology *topology,
						       struct gst_thread *thread,
						       struct gst_call *call,
						       const struct event *record)
{
	struct gst_call *outer = thread->depth > 1 ? call - 1 : NULL;
	struct gst_link *link = call->link;
	bool nested = outer && outer->pulls && outer->link;

	if (!call->chain.count)
		call->chain.buffers[call->chain.count++].frame = NULL;
	call->chain.buffers[0] = (struct gst_buffer){ .pts = record->key,
						      .frame = call->chain.buffers[0].frame,
						      .tag = record->arg,
						      .memory = record->stage,
						      .flags = record->flags };
	if (link->from && !call->upstream) {
		struct gst_chain chain = { .serial = call->chain.serial,
					   .pad = link->from->element->inputs };

		call->upstream = gst_pad_hold(link->from);
		call_leave_element(topology, thread, call, &chain);
	}
	if (link->to) {
		/* An element that is itself being pulled from takes the buffer in as part of that
		 * call. */
		call_enter_element(topology, thread, call, (nested ? outer : call)->chain.serial);
	} else if (nested && outer->link->from_ghost && !outer->chain.count) {
		outer->chain.buffers[outer->chain.count++].frame =
			gst_frame_get(call->chain.buffers[0].frame);
		outer->upstream = gst_pad_hold(call->upstream);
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
			if (call->pulls && flow == GST_RESULT_OK)
				call_finish_pull(topology, thread, call, record);
			else if (call->chain.pad)
				gst_result_take(topology, &call->chain, &thread->stretch, flow);
			if (call->link->from &&
			    call->link->from->element->behaviour.role == GST_ROLE_QUEUE)
				gst_result_queue(call->link->from, flow);
			if (unlikely(flow == GST_RESULT_NOT_LINKED) && call->upstream &&
			    !call->link->to && !call->link->to_bin)
				gst_facts_note_dead_end(topology, call->upstream->element);
			caller = gst_pad_element(call->pulls ? call->link->to : call->link->from);
		}
		thread->base_stage = stage_plus_one(caller);
		thread->ended = false;
		call_end(topology, thread);
	} while (!last);

	/* After a failure a thread's loop pauses, for any length of time. */
	gst_stretch_begin(&thread->stretch, topology->output->now,
			  flow < GST_RESULT_NOT_LINKED && !thread->depth ? NULL : caller);
}

/* The innermost @count calls will never return. Report the fate of their buffers as unknown. */
static void thread_abandon(struct gst_topology *topology, struct gst_thread *thread, uint32_t count)
{
	while (count && thread->depth) {
		const struct gst_call *call = thread_top(thread);
		struct gst_entry *entry, *following;

		count -= !call->no_return;
		if (call->chain.pad)
			gst_entry_for_each(entry, following, call->chain.pad)
				if (entry->call == call->chain.serial && !entry->held)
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
	if (link)
		gst_facts_note_event(topology, link, !eos);
	if (link && link->to)
		gst_program_drain(topology, link->to);
	/* On EOS an element processes the buffers that it still holds, so that time is its own. */
	if (link && eos && link->to)
		thread->base_stage = stage_plus_one(link->to->element);
	thread->ended = eos;
	gst_stretch_begin(&thread->stretch, topology->output->now,
			  link && eos ? gst_pad_element(link->to) : NULL);
}

/*
 * An element has discarded a buffer for being late. A sink's is dropped here. In other elements,
 * the drop shows later, when the buffer fails to come out.
 */
static void thread_late(struct gst_topology *topology, const struct gst_thread *thread,
			const struct event *record)
{
	struct gst_element *element = gst_element_find(topology, record->stream, record->key);
	const struct gst_call *call = thread_top(thread);
	struct gst_pad *pad = call ? call->chain.pad : NULL;
	struct gst_entry *entry;

	if (!element || element->stage == GST_STAGE_UNNAMED)
		return;
	if (element->behaviour.role != GST_ROLE_SINK) {
		element->sheds = true;
		gst_element_flag(topology, element, STAGE_SHEDS);
	} else if (gst_pad_element(pad) == element) {
		list_for_each(&pad->entries, entry, link)
			if (!entry->held)
				break;
		if (entry) {
			entry->cause = CAUSE_LATE;
			gst_entry_drop(topology, entry);
		}
	}
}

/* A packet's head is reported once for all its pushes on a thread, so it is parsed here. */
static void thread_take_head(struct gst_thread *thread, const struct event *record)
{
	uint8_t head[GST_RECORD_HEAD_SIZE];
	uint32_t rest = record->arg;

	memcpy(head, &record->key, sizeof(record->key));
	memcpy(head + sizeof(record->key), &rest, sizeof(rest));
	thread->head = gst_record_head_kind(head);
	gst_rtp_parse(&thread->packet, head);
	thread->has_head = true;
}

static void thread_note(struct gst_topology *topology, struct gst_thread *thread,
			const struct event *record)
{
	const struct gst_call *call = thread_top(thread);

	if (record->kind == GST_RECORD_MEMORY) {
		thread->process = record->stream;
		thread->size = record->arg;
		thread->notes.memory = record->key ? record->key ^ (uint64_t)record->arg << 40 : 0;
		thread->notes.borrowed = record->flags & GST_RECORD_BORROWED;
	} else if (call && call->chain.pad &&
		   call->chain.pad->element->behaviour.role == GST_ROLE_SINK) {
		gst_handover_share(topology, &call->chain, record->key);
	} else {
		thread->notes.shared = record->key;
	}
}

static void thread_move(struct gst_topology *topology, struct gst_thread *thread,
			const struct event *record)
{
	struct gst_buffer buffer;
	struct gst_call *call = thread_top(thread);
	const struct gst_app_move move = { record->stream,
					   thread->process,
					   &buffer,
					   thread->notes,
					   call ? &call->chain : NULL,
					   &thread->program };

	thread_take_buffer(thread, record, &buffer);
	if (record->kind == GST_RECORD_PUT)
		gst_app_put(topology, &move);
	else
		gst_app_get(topology, &move);
	thread_forget_notes(thread);
}

/* The element's own time, and the buffer's stay in it, start after the probes. */
static void thread_probe(struct gst_topology *topology, struct gst_thread *thread,
			 const struct event *record)
{
	struct gst_call *call = thread_top(thread);

	if (!call || !call->link || call->pulls)
		return;
	if (gst_visit_is_open(&call->probe) || call->held_back) {
		gst_probe_end(topology, &call->probe, &call->chain);
		call->chain.start = topology->output->now;
		gst_stretch_begin(&thread->stretch, topology->output->now,
				  gst_pad_element(call->link->to));
	}
	call->in_bin_probe = call->held_back = false;
	if (record->kind == GST_RECORD_PROBED) {
		thread->before_probes = true;
		return;
	}
	gst_probe_begin(topology, &call->probe, call->link, call->upstream, &call->chain,
			record->stream);
	call->in_bin_probe = !record->stream && call->upstream && !gst_visit_is_open(&call->probe);
}

static void thread_ask(struct gst_topology *topology, struct gst_thread *thread)
{
	if (thread->depth)
		return;
	if (gst_program_is_at_work(topology, &thread->program))
		gst_visit_end(topology->output, &thread->program);
	else
		gst_visit_withdraw(topology->output, &thread->program);
}

static __attribute__((noinline)) void thread_follow_rare(struct gst_topology *topology,
							 struct gst_thread *thread,
							 const struct event *record)
{
	switch (record->kind) {
	case GST_RECORD_MEMORY:
	case GST_RECORD_SHARED:
		thread_note(topology, thread, record);
		break;
	case GST_RECORD_USES:
		buffers_add(topology, &thread->uses, record);
		break;
	case GST_RECORD_ITEM:
		thread_take_buffer(thread, record, buffers_add(topology, &thread->list, record));
		break;
	case GST_RECORD_PUT:
	case GST_RECORD_GET:
		thread_move(topology, thread, record);
		break;
	case GST_RECORD_ASK:
		thread_ask(topology, thread);
		break;
	case GST_RECORD_PROBE:
	case GST_RECORD_PROBED:
		thread_probe(topology, thread, record);
		break;
	case GST_RECORD_PULL:
		thread_pull(topology, thread, record);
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

/* Whether @record is another of the thread's calls, which needs nothing from the caller. */
static bool record_continues(const struct gst_thread *thread, const struct event *record)
{
	return record->thread == thread->id && record->kind >= GST_RECORD_HEAD &&
	       record->kind <= GST_RECORD_RETURN && !(record->flags & GST_RECORD_AFTER_LOSS);
}

size_t gst_thread_follow(struct gst_topology *topology, struct gst_thread *thread,
			 const struct event *records, size_t count)
{
	const struct event *record = records, *end = records + count;

	do {
		topology->output->now = record->time;
		if (unlikely(thread->before_probes)) {
			thread->before_probes = false;
			if (thread->depth && record->kind != GST_RECORD_PROBE)
				gst_probes_pass(topology, &thread_top(thread)->chain);
		}
		if (record->kind == GST_RECORD_RETURN) {
			thread_return(topology, thread, record);
		} else if (record->kind == GST_RECORD_PUSH) {
			thread_push(topology, thread, record);
			thread_forget_notes(thread);
		} else if (record->kind == GST_RECORD_HEAD) {
			thread_take_head(thread, record);
		} else {
			thread_follow_rare(topology, thread, record);
		}
	} while (++record < end && record_continues(thread, record));
	thread->last_time = record[-1].time;
	return record - records;
}

void gst_thread_stop(struct gst_topology *topology, struct gst_thread *thread)
{
	struct gst_call *call = thread_top(thread);

	if (call && gst_visit_is_open(&call->probe))
		gst_probe_stop(topology, &call->probe, &call->chain);
	if (gst_program_is_at_work(topology, &thread->program))
		gst_visit_stop(topology->output, &thread->program);
}

void gst_thread_free(struct gst_topology *topology, struct gst_thread *thread)
{
	struct gst_link *link;

	gst_thread_unwind(topology, thread);
	table_for_each(&thread->links, link)
		gst_link_put(link);
	table_release(&thread->links);
	for (size_t i = 0; i < thread->call_capacity; i++)
		free(thread->calls[i].chain.buffers);
	free(thread->calls);
	free(thread->list.at);
	free(thread->uses.at);
	free(thread->description);
	free(thread->inner);
	free(thread);
}
