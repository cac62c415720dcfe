// SPDX-License-Identifier: MIT
/* Hands each record to its thread, and keeps up with the links and elements that come and go. */
#include "interpret/gst/interpreter.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "interpret/gst/app.h"
#include "interpret/gst/thread.h"

#define MAX_THREADS 16384
#define MAX_LINKS 4096 /* of one thread */

/* Events go on in batches that are still in the cache. */
#define BATCH 256

struct gst_interpreter {
	struct gst_output output;
	struct gst_topology topology;
	struct table threads; /* by id */
	struct event_sink next;
};

struct gst_interpreter *gst_interpreter_new(struct names *names, struct event_sink next)
{
	struct gst_interpreter *interpreter = calloc(1, sizeof(*interpreter));

	if (!interpreter)
		return NULL;
	interpreter->next = next;
	interpreter->output.outlet.names = names;
	interpreter->output.gap_until = INT64_MIN;
	interpreter->topology.output = &interpreter->output;
	return interpreter;
}

static bool link_touches(const struct gst_link *link, const struct gst_element *element)
{
	return (link->from && link->from->element == element) ||
	       (link->to && link->to->element == element);
}

/*
 * Remove the thread's links to @element, and give whether it still has use. A removal can move a
 * later slot of a table into this one, which is why the loops in this file look at it again.
 */
static bool thread_forget(struct gst_topology *topology, struct gst_thread *thread,
			  const struct gst_element *element)
{
	bool in_use = thread->depth || thread->description;

	for (size_t i = 0; i < thread->links.capacity;) {
		struct gst_link *link = thread->links.slots[i].value;

		if (link && link_touches(link, element)) {
			gst_link_put(topology,
				     table_remove(&thread->links, thread->links.slots[i].key));
		} else {
			in_use |= link && (link->from || link->to);
			i++;
		}
	}
	return in_use;
}

static void element_retire(struct gst_interpreter *interpreter, struct gst_element *element)
{
	struct gst_topology *topology = &interpreter->topology;

	for (size_t i = 0; element->references > 1 && i < interpreter->threads.capacity;) {
		struct gst_thread *thread = interpreter->threads.slots[i].value;

		if (thread && !thread_forget(topology, thread, element))
			gst_thread_free(topology, table_remove(&interpreter->threads, thread->id));
		else
			i++;
	}
	element->stopped = true;
	for (struct gst_pad *pad = element->inputs; pad; pad = pad->next)
		gst_pad_drain(topology, pad);
	gst_element_remove(topology, element);
}

static void take_state(struct gst_interpreter *interpreter, const struct event *record)
{
	uint64_t identity = gst_identity(record->stream, record->key);
	struct gst_element *element = table_get(&interpreter->topology.elements, identity);

	if (element && record->kind == GST_RECORD_PLAY)
		element->resumed = record->time;
	else if (element)
		element_retire(interpreter, element);
	if (record->kind == GST_RECORD_START) {
		element = gst_element_add(&interpreter->topology, identity);
		if (element) {
			element->from_start = true;
			element->process = record->stream;
		}
	}
}

/* This frees the names of its pipelines, so that the same program has the same rows when it
 * restarts. */
static void take_exit(struct gst_interpreter *interpreter, uint32_t process)
{
	struct gst_topology *topology = &interpreter->topology;

	for (size_t i = 0; i < interpreter->threads.capacity;) {
		struct gst_thread *thread = interpreter->threads.slots[i].value;

		if (thread && thread->process == process)
			gst_thread_free(topology, table_remove(&interpreter->threads, thread->id));
		else
			i++;
	}
	for (size_t i = 0; i < topology->elements.capacity;) {
		struct gst_element *element = topology->elements.slots[i].value;

		if (element && element->process == process)
			element_retire(interpreter, element);
		else
			i++;
	}
}

static void take_leak(struct gst_topology *topology, const struct event *record)
{
	struct gst_element *source =
		table_get(&topology->elements, gst_identity(record->stream, record->key));

	if (source) {
		source->leaks++;
		gst_app_report_leaks(topology, source);
	}
}

/* These are no part of a thread's calls. */
static void take_news(struct gst_interpreter *interpreter, const struct event *record)
{
	if (record->kind == GST_RECORD_LEAK)
		take_leak(&interpreter->topology, record);
	else if (record->kind == GST_RECORD_TAKE)
		gst_app_take(&interpreter->topology, record);
	else if (record->kind == GST_RECORD_EXIT)
		take_exit(interpreter, record->stream);
	else if (record->kind <= GST_RECORD_STOP)
		take_state(interpreter, record);
}

#define terminate(text) ((text)[sizeof(text) - 1] = '\0')

static struct gst_pad *end_pad(struct gst_interpreter *interpreter, struct gst_link_info *link,
			       struct gst_end_info *end)
{
	uint64_t identity = gst_identity(link->process, end->element);
	struct gst_topology *topology = &interpreter->topology;
	struct gst_element *element = table_get(&topology->elements, identity);
	struct gst_pad *pad = NULL;

	terminate(end->pad);
	terminate(end->factory);
	terminate(end->name);
	terminate(end->bin);
	terminate(end->pipeline_name);
	if (!end->element)
		return NULL;
	/* The address has a new owner, and the old one's end was not seen. */
	if (element && element->pipeline && strcmp(element->info.name, end->name) != 0) {
		element_retire(interpreter, element);
		element = NULL;
	}
	element = element ?: gst_element_add(topology, identity);
	if (element)
		gst_element_describe(topology, element, link, end);
	if (element && element->pipeline)
		pad = gst_pad_get(topology, element, end == &link->to, end->pad);
	if (!pad)
		gst_output_lose(&interpreter->output);
	return pad;
}

static void take_link(struct gst_interpreter *interpreter, struct gst_thread *thread, uint32_t id)
{
	struct gst_link *link = outlet_allocate(&interpreter->output.outlet, NULL, 0,
						sizeof(*link)),
			*old;
	struct gst_link_info *info = &thread->description->info;

	if (!link)
		return;
	thread->process = info->process;
	link->references = 1;
	link->from = end_pad(interpreter, info, &info->from);
	link->to = end_pad(interpreter, info, &info->to);
	link->from_ghost = info->from.traits & GST_END_GHOST;
	memcpy(link->from_name, info->from.pad, sizeof(link->from_name));

	old = table_get(&thread->links, id);
	if ((old || thread->links.count < MAX_LINKS) &&
	    outlet_check(&interpreter->output.outlet, table_put(&thread->links, id, link)))
		link = old;
	gst_link_put(&interpreter->topology, link);
}

static void description_discard(struct gst_thread *thread)
{
	free(thread->description);
	thread->description = NULL;
}

static void take_chunk(struct gst_interpreter *interpreter, struct gst_thread *thread,
		       const struct event *record)
{
	if (!thread->description)
		thread->description = outlet_allocate(&interpreter->output.outlet, NULL, 0,
						      sizeof(*thread->description));
	if (thread->description && record->stage < ARRAY_SIZE(thread->description->chunks))
		thread->description->chunks[record->stage] =
			(struct gst_chunk){ record->key, record->stream, record->arg };
}

static struct gst_thread *thread_add(struct gst_interpreter *interpreter, uint32_t id)
{
	struct gst_thread *thread;

	if (interpreter->threads.count == MAX_THREADS)
		return NULL;
	thread = outlet_allocate(&interpreter->output.outlet, &interpreter->threads, id,
				 sizeof(*thread));
	if (thread)
		thread->id = id;
	return thread;
}

static void take_record(struct gst_interpreter *interpreter, const struct event *record)
{
	struct gst_thread *thread = table_get(&interpreter->threads, record->thread);
	struct gst_output *output = &interpreter->output;

	output->now = record->time;
	output->thread = record->thread;
	if (record->flags & GST_RECORD_AFTER_LOSS) {
		output->gap_until = MAX(output->gap_until, record->time - 1);
		if (thread) {
			gst_thread_unwind(&interpreter->topology, thread);
			description_discard(thread);
		}
	}
	if (record->kind >= GST_RECORD_LEAK) {
		take_news(interpreter, record);
		return;
	}
	/* A thread that streams has described a link before anything else. */
	if (!thread && record->kind == GST_RECORD_CHUNK)
		thread = thread_add(interpreter, record->thread);

	if (!thread) {
		if (record->kind == GST_RECORD_PUSH)
			gst_output_lose(output);
	} else if (record->kind == GST_RECORD_CHUNK) {
		take_chunk(interpreter, thread, record);
	} else if (record->kind == GST_RECORD_LINK && thread->description) {
		take_link(interpreter, thread, record->stream);
		description_discard(thread);
	} else {
		gst_thread_follow(&interpreter->topology, thread, record);
	}
}

static void take_gap(struct gst_output *output, const struct event *gap)
{
	if (gap->stream != DOMAIN_MODULE && gap->stream != DOMAIN_UNSEEN)
		output->gap_until = MAX(output->gap_until, MAX(gap->time, gap->key));
}

/* A device job is about to be linked to whichever frames its thread is seen to have open. */
static void take_submission(struct gst_interpreter *interpreter, const struct event *event)
{
	const struct gst_thread *thread = table_get(&interpreter->threads, event->thread);

	if (thread)
		gst_thread_reveal(&interpreter->topology, thread);
}

static void take_event(struct gst_interpreter *interpreter, const struct event *event)
{
	if (event->kind == EVENT_GAP)
		take_gap(&interpreter->output, event);
	else if (event->kind == EVENT_LINK_TO)
		take_submission(interpreter, event);
}

int gst_interpreter_write(void *context, const struct event *events, size_t count)
{
	struct gst_interpreter *interpreter = context;
	const struct event_sink *next = &interpreter->next;
	struct outlet *outlet = &interpreter->output.outlet;

	for (size_t i = 0, past; i < count && !outlet->error; i = past) {
		if (events[i].kind >= EVENT_RAW) {
			take_record(interpreter, &events[i]);
			if (outlet->count >= BATCH)
				outlet_flush(outlet, next);
			past = i + 1;
			continue;
		}
		for (past = i; past < count && events[past].kind < EVENT_RAW; past++)
			take_event(interpreter, &events[past]);
		if (!outlet_flush(outlet, next))
			outlet->error = next->write(next->context, &events[i], past - i);
	}
	return outlet_flush(outlet, next);
}

int gst_interpreter_finish(struct gst_interpreter *interpreter, int64_t time)
{
	struct gst_topology *topology = &interpreter->topology;
	struct gst_thread *thread;

	interpreter->output.now = time;
	interpreter->output.finishing = true;
	table_for_each(&interpreter->threads, thread)
		gst_thread_free(topology, thread);
	table_release(&interpreter->threads);
	for (size_t i = 0; i < topology->elements.capacity;) {
		if (topology->elements.slots[i].value)
			element_retire(interpreter, topology->elements.slots[i].value);
		else
			i++;
	}
	return outlet_flush(&interpreter->output.outlet, &interpreter->next);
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
	gst_topology_release(&interpreter->topology);
	outlet_release(&interpreter->output.outlet);
	free(interpreter);
}
