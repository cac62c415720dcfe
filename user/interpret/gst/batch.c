// SPDX-License-Identifier: MIT
#include "interpret/gst/batch.h"

#include "interpret/gst/stream.h"

/*
 * A frame that we assigned to a batch too early really comes with the next batch. Fewer than this
 * many frames can overtake it meanwhile.
 */
#define MAX_OVERTAKEN 256

static bool is_same(const struct gst_exit *exit, const struct gst_buffer *buffer)
{
	return buffer->pts == exit->pts &&
	       (buffer->tag == exit->tag ||
		(buffer->memory && buffer->memory == exit->buffer->memory));
}

/* Whether the element passes on single buffers from its inputs in turn, and so makes no batches. */
static bool takes_turns(const struct gst_exit *exit)
{
	const struct gst_entry *entry;

	for (const struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		entry = gst_pad_first(pad);
		if (entry && !exit->element->batches && is_same(exit, &entry->buffer))
			return true;
	}
	return exit->element->outputs_in_call || exit->element->outputs_later;
}

/*
 * Assume that the batch has the oldest frame of each input that has one. Nothing in the buffer
 * confirms this. But the frames get their PTS back when the batch is split, which shows any
 * mistake.
 */
static struct gst_frame *batch_make(const struct gst_exit *exit)
{
	struct gst_topology *topology = exit->topology;
	struct gst_frame *batch = NULL;
	bool ordered = gst_exit_saw_all(exit);

	exit->element->batches = true;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		struct gst_entry *entry = gst_pad_first(pad);
		struct gst_frame *frame = entry ? entry->buffer.frame : NULL;

		/* An input that it has emptied holds nothing from before the recording or a gap. */
		if (!entry && pad->last_arrival > topology->output->gap_until)
			pad->matched = true;
		if (frame && !batch)
			batch = gst_frame_new(topology, exit->element, frame->stream, exit->pts,
					      frame->start);
		if (frame && batch) {
			batch->is_batch = true;
			batch->batcher = exit->element->identity;
			gst_frame_batch(
				topology->output, batch,
				(struct gst_part){ frame, entry->buffer.pts, gst_pad_port(pad) });
		}
		if (entry)
			gst_entry_complete(topology, entry, 0,
					   gst_entry_crossed_gap(topology, entry) ||
							   !(ordered || pad->matched ||
							     pad->entry_count == 1) ?
						   EVENT_UNTIMED :
						   0);
	}
	return batch;
}

/*
 * Find the frame of a batch that the output is. Two cameras can have equal timestamps, and then the
 * numbers in the pads' names tell them apart.
 */
static struct gst_entry *find_part(const struct gst_exit *exit, const struct gst_pad *input)
{
	int port = gst_pad_port(exit->pad);
	struct gst_entry *entry, *same_pts = NULL, *same_port = NULL;

	list_for_each(&input->entries, entry, link) {
		if (entry->buffer.pts == exit->pts && entry->port == port)
			return entry;
		if (entry->buffer.pts == exit->pts && !same_pts)
			same_pts = entry;
		if (entry->port == port && gst_exit_is_prompt(exit, entry))
			same_port = entry;
	}
	return same_port && port >= 0 ? same_port : same_pts;
}

/*
 * The batching element had discarded some frames, so we took an earlier frame for this output. Drop
 * its entries up to the output's PTS, to get back in step.
 */
static void batcher_catch_up(const struct gst_exit *exit, int port)
{
	struct gst_element *batcher = table_get(&exit->topology->elements, exit->element->batcher);

	for (struct gst_pad *pad = batcher ? batcher->inputs : NULL; pad; pad = pad->next)
		while (gst_pad_port(pad) == port && pad->entry_count &&
		       gst_pad_first(pad)->buffer.pts <= exit->pts)
			gst_entry_drop(exit->topology, gst_pad_first(pad));
}

static struct gst_frame *batch_split(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_entry *entry = gst_pad_last(input), *older, *next;

	if (entry && entry->buffer.frame && entry->buffer.frame->is_batch) {
		exit->element->batcher = entry->buffer.frame->batcher;
		gst_entry_split(exit->topology, entry);
	}
	entry = find_part(exit, input);
	if (!entry)
		return NULL;
	/*
	 * A frame whose stream has no source pad here never comes out, and is not counted as a
	 * drop.
	 */
	gst_entry_for_each(older, next, input) {
		if (older == entry)
			break;
		if (older->port == entry->port)
			gst_entry_drop(exit->topology, older);
		else if (exit->chain->serial != older->call && ++older->overtaken > MAX_OVERTAKEN)
			gst_entry_withdraw(exit->topology, older);
	}
	if (entry->buffer.pts == exit->pts)
		return gst_exit_pass(exit, entry, 0);
	batcher_catch_up(exit, entry->port);
	return gst_exit_pass(exit, entry, EVENT_UNTIMED);
}

static bool splits(const struct gst_exit *exit)
{
	const struct gst_element *element = exit->element;
	const struct gst_buffer *given =
		exit->chain && exit->chain->count ? exit->chain->buffers : NULL;

	return given && given->frame && given->frame->is_batch && given->tag != exit->tag &&
	       (element->info.traits & GST_TRAIT_MANY_SOURCES || element->info.source_pads > 1);
}

bool gst_batch_match(const struct gst_exit *exit, struct gst_frame **frame)
{
	if (exit->element->behaviour.role == GST_ROLE_JOINER && !takes_turns(exit))
		*frame = batch_make(exit);
	else if (splits(exit))
		*frame = batch_split(exit, exit->chain->pad);
	else
		return false;
	return true;
}
