// SPDX-License-Identifier: MIT
/* Hands each record to its thread, and keeps up with the links and elements that come and go. */
#include "interpret/gst/interpreter.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "interpret/gst/app.h"
#include "interpret/gst/facts.h"
#include "interpret/gst/handover.h"
#include "interpret/gst/rtp.h"
#include "interpret/gst/stream.h"
#include "interpret/gst/thread.h"

#define MAX_THREADS 16384
#define MAX_LINKS 4096 /* of one thread */

/* Events are passed on in batches of this size, which are still in the CPU's cache. */
#define BATCH 256

#define ADVANCE_PERIOD (250 * NS_PER_MS)
/* A source that has sent nothing for this long since its start gets a row that says so. */
#define SILENCE (2 * NS_PER_S)
/*
 * If a thread had been quiet for this long when an element stopped, it is sure to notice the stop
 * before its next record, and to describe its links again.
 */
#define IDLE NS_PER_S

struct gst_interpreter {
	struct gst_output output;
	struct gst_topology topology;
	struct table threads; /* by id */
	struct event_sink next;
	int64_t advanced, swept;
};

struct gst_interpreter *gst_interpreter_new(struct names *names, struct event_sink next)
{
	struct gst_interpreter *interpreter = calloc(1, sizeof(*interpreter));

	if (!interpreter)
		return NULL;
	interpreter->next = next;
	interpreter->output.event_queue.names = names;
	interpreter->output.gap_until = INT64_MIN;
	interpreter->topology.output = &interpreter->output;
	return interpreter;
}

/*
 * Remove the thread's links to @element. Returns whether the thread's state is still needed.
 *
 * Removing from a table can move a later slot into the current one, so the loops in this file look
 * at a slot again after a removal.
 */
static bool thread_forget(struct gst_thread *thread, const struct gst_element *element)
{
	size_t before = thread->links.count;

	for (size_t i = 0; i < thread->links.capacity;) {
		struct gst_link *link = thread->links.slots[i].value;

		if (link && gst_link_touches(link, element))
			gst_link_put(table_remove(&thread->links, thread->links.slots[i].key));
		else
			i++;
	}
	return !before || thread->links.count || thread->depth || thread->description;
}

static void thread_remove(struct gst_interpreter *interpreter, struct gst_thread *thread)
{
	gst_thread_free(&interpreter->topology, table_remove(&interpreter->threads, thread->id));
}

/*
 * No record reports the end of a thread, so idle threads are freed whenever an element has stopped.
 * That is safe for one that is still alive, since the stop makes it describe its links again.
 */
static void threads_sweep(struct gst_interpreter *interpreter, uint32_t process)
{
	int64_t idle = interpreter->output.now - IDLE;

	if (interpreter->swept > idle)
		return;
	interpreter->swept = interpreter->output.now;
	for (size_t i = 0; i < interpreter->threads.capacity;) {
		struct gst_thread *thread = interpreter->threads.slots[i].value;

		if (thread && (thread->process == process || !thread->links.count) &&
		    !thread->depth && !thread->stretch.sleeping &&
		    !gst_program_is_at_work(&interpreter->topology, &thread->program) &&
		    thread->last_time < idle)
			thread_remove(interpreter, thread);
		else
			i++;
	}
}

static void element_retire(struct gst_interpreter *interpreter, struct gst_element *element)
{
	struct gst_topology *topology = &interpreter->topology;

	for (size_t i = 0; element->references > 1 && i < interpreter->threads.capacity;) {
		struct gst_thread *thread = interpreter->threads.slots[i].value;

		if (thread && !thread_forget(thread, element))
			thread_remove(interpreter, thread);
		else
			i++;
	}
	if (element->from_start)
		gst_source_expect(topology, element);
	element->stopped = true;
	for (struct gst_pad *pad = element->outputs; pad; pad = pad->next)
		gst_rtp_flush(topology, pad);
	for (struct gst_pad *pad = element->inputs; pad; pad = pad->next)
		gst_pad_drain(topology, pad);
	gst_app_leave(topology, element);
	gst_handover_leave(topology, element);
	gst_streams_leave(topology, element);
	gst_place_leave(element);
	gst_element_remove(topology, element);
}

/*
 * Retire the elements of @process, or with @all those of every process. Their missing packets are
 * settled first.
 */
static void elements_retire(struct gst_interpreter *interpreter, uint32_t process, bool all)
{
	struct gst_topology *topology = &interpreter->topology;
	struct gst_element *element;

	for (size_t i = 0; i < interpreter->threads.capacity;) {
		struct gst_thread *thread = interpreter->threads.slots[i].value;

		if (thread && (all || thread->process == process)) {
			gst_thread_stop(topology, thread);
			thread_remove(interpreter, thread);
		} else {
			i++;
		}
	}
	table_for_each(&topology->elements, element) {
		if (!all && element->process != process)
			continue;
		element->halted = true;
		if (element->from_start)
			gst_source_expect(topology, element);
		for (struct gst_pad *pad = element->outputs; pad; pad = pad->next)
			gst_rtp_flush(topology, pad);
	}
	for (size_t i = 0; i < topology->elements.capacity;) {
		element = topology->elements.slots[i].value;
		if (element && (all || element->process == process))
			element_retire(interpreter, element);
		else
			i++;
	}
	gst_app_forget(topology, process, all);
}

static void take_start(struct gst_interpreter *interpreter, struct gst_element *element,
		       const struct event *record)
{
	/* A source that is pulled from can give buffers out before its own state has changed. */
	if (element && (record->kind == GST_RECORD_READY ||
			(element->halted && (element->in_use || element->has_output)))) {
		element_retire(interpreter, element);
		element = NULL;
	}
	element = element ?: gst_element_add(&interpreter->topology, record->stream, record->key);
	if (!element)
		return;
	element->from_start = record->kind == GST_RECORD_START;
	element->first_seen = record->time;
	element->halted = false;
	if (element->from_start)
		gst_facts_note_state(&interpreter->topology, element, record->kind);
}

/* Take a record about an element or a process, which is not part of any thread's calls. */
static void take_status(struct gst_interpreter *interpreter, const struct event *record)
{
	struct gst_topology *topology = &interpreter->topology;
	struct gst_element *element =
		record->key ? gst_element_find(topology, record->stream, record->key) : NULL;

	if (record->kind == GST_RECORD_EXIT)
		elements_retire(interpreter, record->stream, false);
	else if (record->key &&
		 (record->kind == GST_RECORD_READY || record->kind == GST_RECORD_START))
		take_start(interpreter, element, record);
	else if (!element)
		return;
	else if (record->kind == GST_RECORD_SOCKET)
		gst_rtp_note_socket(topology, element, record->arg);
	else if (record->kind == GST_RECORD_LEAK && element->described)
		gst_app_leak(topology, element);
	else if (record->kind == GST_RECORD_PLAY)
		element->resumed = record->time;
	else if (record->kind == GST_RECORD_HALT)
		element->halted = true;
	if (element && record->kind >= GST_RECORD_PLAY && record->kind <= GST_RECORD_HALT)
		gst_facts_note_state(topology, element, record->kind);
	if (record->kind == GST_RECORD_STOP) {
		element_retire(interpreter, element);
		threads_sweep(interpreter, record->stream);
	}
}

#define terminate(text) ((text)[sizeof(text) - 1] = '\0')

static void take_element(struct gst_interpreter *interpreter, struct gst_element_info *info)
{
	struct gst_topology *topology = &interpreter->topology;
	struct gst_element *element = gst_element_find(topology, info->process, info->element);

	terminate(info->factory);
	terminate(info->class);
	terminate(info->name);
	terminate(info->uri);
	/* The plugin knows more of an element than can be read from outside. */
	if (!info->element || (info->traits & GST_TRAIT_FOUND && element && element->described))
		return;
	/* A new element has this address, and we did not see the old one stop. */
	if (element && element->place && strcmp(element->info.name, info->name) != 0) {
		element_retire(interpreter, element);
		element = NULL;
	}
	element = element ?: gst_element_add(topology, info->process, info->element);
	if (element)
		gst_element_describe(topology, element, info);
}

static void take_link(struct gst_interpreter *interpreter, struct gst_thread *thread, uint32_t id)
{
	struct gst_link *link = gst_link_new(&interpreter->topology, &thread->description->link);
	struct gst_link *old = table_get(&thread->links, id);

	if (!link)
		return;
	thread->process = thread->description->link.process;
	if ((old || thread->links.count < MAX_LINKS) &&
	    event_queue_check(&interpreter->output.event_queue,
			      table_put(&thread->links, id, link)))
		link = old;
	gst_link_put(link);
}

static void description_discard(struct gst_thread *thread)
{
	free(thread->description);
	thread->description = NULL;
}

static void take_description(struct gst_interpreter *interpreter, struct gst_thread *thread,
			     const struct event *record)
{
	if (!thread->description)
		thread->description = event_queue_allocate(&interpreter->output.event_queue, NULL,
							   0, sizeof(*thread->description));
	if (!thread->description)
		return;
	if (record->kind == GST_RECORD_CHUNK) {
		if (record->stage < ARRAY_SIZE(thread->description->chunks))
			thread->description->chunks[record->stage] =
				(struct gst_chunk){ record->key, record->stream, record->arg };
		return;
	}
	if (record->kind == GST_RECORD_ELEMENT)
		take_element(interpreter, &thread->description->element);
	else
		take_link(interpreter, thread, record->stream);
	description_discard(thread);
}

static struct gst_thread *thread_get(struct gst_interpreter *interpreter, uint32_t id)
{
	struct gst_thread *thread = table_get(&interpreter->threads, id);

	if (likely(thread) || interpreter->threads.count == MAX_THREADS)
		return thread;
	thread = event_queue_allocate(&interpreter->output.event_queue, &interpreter->threads, id,
				      sizeof(*thread));
	if (thread)
		thread->id = id;
	return thread;
}

/* Take @record, and perhaps more of the @count from there on. Returns how many were taken. */
static size_t take_records(struct gst_interpreter *interpreter, const struct event *record,
			   size_t count)
{
	struct gst_output *output = &interpreter->output;
	bool is_status = record->kind >= GST_RECORD_LEAK && record->kind <= GST_RECORD_EXIT;
	struct gst_thread *thread = is_status ? table_get(&interpreter->threads, record->thread) :
						thread_get(interpreter, record->thread);

	output->now = record->time;
	output->thread = record->thread;
	if (unlikely(record->flags & GST_RECORD_AFTER_LOSS)) {
		output->gap_until = MAX(output->gap_until, record->time - 1);
		if (thread) {
			gst_thread_unwind(&interpreter->topology, thread);
			description_discard(thread);
		}
	}
	if (thread)
		thread->last_time = record->time;
	if (unlikely(is_status))
		take_status(interpreter, record);
	else if (unlikely(!thread))
		gst_output_lose(output);
	else if (unlikely(record->kind <= GST_RECORD_LINK))
		take_description(interpreter, thread, record);
	else
		return gst_thread_follow(&interpreter->topology, thread, record, count);
	return 1;
}

/* GStreamer's records come through shared memory or from probes. */
static void take_gap(struct gst_output *output, const struct event *gap)
{
	if (gap->domain == DOMAIN_ALL || gap->domain == DOMAIN_MEMORY || gap->domain == DOMAIN_BPF)
		output->gap_until = MAX(output->gap_until, MAX(gap->time, gap->key));
}

/* A device job is about to be linked to whichever frames its thread is seen to have open. */
static void take_submission(struct gst_interpreter *interpreter, const struct event *event)
{
	const struct gst_thread *thread = table_get(&interpreter->threads, event->thread);

	if (thread)
		gst_thread_emit_begins(&interpreter->topology, thread);
}

static void framework_share(void *context, const struct table *notes)
{
	struct gst_interpreter *interpreter = context;

	interpreter->output.notes = notes;
}

static size_t framework_frames(void *context, uint32_t id,
			       struct staged_frame frames[FRAMEWORK_MAX_FRAMES])
{
	struct gst_interpreter *interpreter = context;
	const struct gst_thread *thread = table_get(&interpreter->threads, id);

	return thread ? gst_thread_frames(&interpreter->topology, thread, frames) : 0;
}

static void framework_deduct(void *context, const struct event *event)
{
	struct gst_interpreter *interpreter = context;
	struct gst_thread *thread = table_get(&interpreter->threads, event->thread);

	if (thread)
		gst_thread_see(&interpreter->topology, thread, event);
}

struct framework gst_interpreter_framework(struct gst_interpreter *interpreter)
{
	return (struct framework){ interpreter, framework_share, framework_frames,
				   framework_deduct };
}

static void take_event(struct gst_interpreter *interpreter, const struct event *event)
{
	if (event->kind == EVENT_GAP)
		take_gap(&interpreter->output, event);
	else if (event->kind == EVENT_LINK_TO)
		take_submission(interpreter, event);
	else if (event_marks_work(interpreter->output.event_queue.names, event))
		framework_deduct(interpreter, event);
}

/*
 * Waits, usages and samples are frequent, so they are queued with the frames' events and not
 * written singly.
 */
static void take_thread_event(struct gst_interpreter *interpreter, struct event event)
{
	struct gst_thread *thread = table_get(&interpreter->threads, event.thread);

	if (thread)
		gst_stretch_note(&thread->stretch, &event);
	/* FFmpeg's interpreter has already placed the event if the element was calling FFmpeg. */
	if (thread && !(event.flags & EVENT_PLACED))
		gst_thread_place(&interpreter->topology, thread, &event);
	event_queue_add(&interpreter->output.event_queue, event);
}

static bool passes_unchanged(const struct event *event)
{
	return likely(event->kind <= EVENT_DROP) ||
	       (event->kind < EVENT_RAW && !event_is_about_thread(event));
}

int gst_interpreter_write(void *context, const struct event *events, size_t count)
{
	struct gst_interpreter *interpreter = context;
	const struct event_sink *next = &interpreter->next;
	struct event_queue *event_queue = &interpreter->output.event_queue;

	for (size_t i = 0, past; i < count && !event_queue->error; i = past) {
		if (!passes_unchanged(&events[i])) {
			past = i + 1;
			if (events[i].kind >= EVENT_RAW)
				past = i + take_records(interpreter, &events[i], count - i);
			else
				take_thread_event(interpreter, events[i]);
			if (event_queue->count >= BATCH)
				gst_output_flush(&interpreter->output, next);
			continue;
		}
		for (past = i; past < count && passes_unchanged(&events[past]); past++)
			if (unlikely(events[past].kind > EVENT_DROP ||
				     interpreter->output.has_program))
				take_event(interpreter, &events[past]);
		if (!gst_output_flush(&interpreter->output, next))
			event_queue->error = next->write(next->context, &events[i], past - i);
	}
	return gst_output_flush(&interpreter->output, next);
}

int gst_interpreter_advance(struct gst_interpreter *interpreter, int64_t time)
{
	struct gst_output *output = &interpreter->output;
	struct gst_element *element;

	if (time - interpreter->advanced < ADVANCE_PERIOD)
		return 0;
	interpreter->advanced = output->now = time;
	output->thread = 0;
	gst_rtp_advance(&interpreter->topology);
	table_for_each(&interpreter->topology.elements, element)
		if (element->behaviour.role == GST_ROLE_SOURCE && !element->has_output &&
		    !element->halted &&
		    (element->from_start ||
		     element->info.traits & (GST_TRAIT_PROBED | GST_TRAIT_FOUND)) &&
		    time - element->first_seen > SILENCE)
			gst_source_expect(&interpreter->topology, element);
	return gst_output_flush(output, &interpreter->next);
}

int gst_interpreter_finish(struct gst_interpreter *interpreter, int64_t time)
{
	interpreter->output.now = time;
	interpreter->output.finishing = true;
	elements_retire(interpreter, 0, true);
	return gst_output_flush(&interpreter->output, &interpreter->next);
}

static int discard(void *context, const struct event *events, size_t count)
{
	return 0;
}

void gst_interpreter_free(struct gst_interpreter *interpreter)
{
	if (!interpreter)
		return;
	interpreter->next.write = discard;
	gst_interpreter_finish(interpreter, interpreter->output.now);
	table_release(&interpreter->threads);
	table_release(&interpreter->topology.elements);
	table_release(&interpreter->topology.app_queues);
	table_release(&interpreter->topology.departures);
	table_free_all(&interpreter->topology.pipes);
	gst_places_release(&interpreter->topology);
	gst_entries_release(&interpreter->topology);
	gst_output_release(&interpreter->output);
	free(interpreter);
}
