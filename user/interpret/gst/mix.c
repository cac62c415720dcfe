// SPDX-License-Identifier: MIT
#include "interpret/gst/mix.h"

#include "base/util.h"

/* Containers round timestamps, some to the millisecond. */
#define PTS_ROUNDING NS_PER_MS

/* What one buffer was made from. */
struct batch {
	const struct gst_entry *only; /* where a muxer is known to have taken just this one */
	const struct gst_pad *only_pad;
	size_t entries, frames;
	bool has_successor; /* a later buffer has arrived on one of their pads */
	int64_t last_arrival;
	struct gst_frame *frame; /* any of them */
};

static const struct gst_entry *find_forwarded(const struct gst_exit *exit)
{
	const struct gst_entry *entry;

	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next)
		TAILQ_FOREACH(entry, &pad->entries, link)
			if (entry->buffer.tag == exit->tag)
				return entry;
	return NULL;
}

/* A muxer goes by decoding time, which we do not have. But each new time takes some frame. */
static const struct gst_entry *find_next_decoded(const struct gst_exit *exit)
{
	const struct gst_entry *oldest = NULL;

	if (exit->element->forwards || exit->pts == GST_RECORD_NO_PTS || gst_exit_repeats(exit))
		return NULL;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		const struct gst_entry *first = TAILQ_FIRST(&pad->entries);

		if (first && (!oldest || pad->reordering > oldest->pad->reordering))
			oldest = first;
	}
	return oldest;
}

/* The last of the pad's entries that are in the buffer, or NULL. They are taken in order. */
static const struct gst_entry *last_taken(const struct gst_exit *exit, const struct batch *batch,
					  struct gst_pad *pad)
{
	const struct gst_entry *entry, *last = NULL;
	int64_t pts;

	if (batch->only || exit->element->forwards)
		return batch->only_pad == pad ? batch->only : NULL;
	pts = gst_exit_input_pts(exit, pad);
	if (pts == GST_RECORD_NO_PTS)
		return NULL;
	/* With B-frames, only those shown well before this time are surely decoded by it. */
	if (pad->reordering && exit->element->nature.role == GST_ROLE_MUXER) {
		TAILQ_FOREACH(entry, &pad->entries, link)
			if (entry->buffer.pts >= 0 && pts > pad->reordering &&
			    entry->buffer.pts < pts - pad->reordering)
				last = entry;
		return last;
	}
	TAILQ_FOREACH(entry, &pad->entries, link) {
		if (entry->buffer.pts > 0 && entry->buffer.pts - PTS_ROUNDING > pts)
			break;
		if (entry->buffer.pts != GST_RECORD_NO_PTS || !last)
			last = entry;
	}
	return last;
}

static void batch_measure(const struct gst_exit *exit, struct batch *batch)
{
	batch->only_pad = batch->only ? batch->only->pad : NULL;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		const struct gst_entry *entry = last_taken(exit, batch, pad);

		batch->has_successor |= entry && TAILQ_NEXT(entry, link);
		for (; entry; entry = TAILQ_PREV(entry, gst_entries, link)) {
			batch->entries++;
			batch->last_arrival = MAX(batch->last_arrival, entry->time);
			if (entry->counts) {
				batch->frames++;
				batch->frame = entry->buffer.frame;
			}
		}
	}
}

/* Each frame ends now, and takes an equal part of the work, so that the work counts once. */
static void batch_complete(const struct gst_exit *exit, const struct batch *batch, int64_t work,
			   struct gst_frame *mixed)
{
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		const struct gst_entry *last = last_taken(exit, batch, pad);

		while (last) {
			struct gst_entry *entry = TAILQ_FIRST(&pad->entries);
			bool doubtful = gst_entry_crossed_gap(exit->topology, entry);

			if (entry == last)
				last = NULL;
			if (entry->counts)
				gst_frame_mix(exit->topology->output, mixed, entry->buffer.frame);
			if (doubtful && entry->counts)
				entry->buffer.frame->timed = false;
			pad->matched = true;
			pad->flushed = false;
			gst_entry_complete(exit->topology, entry,
					   entry->counts ? work / (int64_t)MAX(batch->frames, 1) :
							   0,
					   doubtful ? EVENT_UNTIMED : 0);
		}
	}
}

static int64_t batch_work(const struct gst_exit *exit, const struct batch *batch)
{
	struct gst_element *element = exit->element;

	if (element->nature.role == GST_ROLE_MIXER)
		return gst_exit_work_since(exit, batch->last_arrival);
	/* A muxer that holds each buffer until the next comes has been waiting for the end. */
	element->delays |= batch->has_successor;
	if (element->delays && !batch->has_successor)
		return 0;
	/* It waits for a buffer on every pad, even on those that it then takes nothing from. */
	return gst_exit_work_since(exit, element->last_arrival);
}

struct gst_frame *gst_mix(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;
	bool muxes = element->nature.role == GST_ROLE_MUXER;
	struct batch batch = { .last_arrival = -EVENT_TIME_LIMIT };
	struct gst_frame *frame = NULL, *mixed = NULL;
	struct gst_stream stream;

	if (muxes) {
		batch.only = find_forwarded(exit);
		element->forwards |= batch.only && batch.only->counts;
	}
	batch_measure(exit, &batch);
	if (muxes && !batch.entries) {
		batch.only = find_next_decoded(exit);
		if (!batch.only)
			return NULL;
		batch_measure(exit, &batch);
	}

	if (element->info.sink_pads == 1 && element->inputs)
		stream = gst_exit_stream(exit, element->inputs);
	else
		stream = gst_element_stream(exit->topology, element);
	/* A mixer repeats the last picture of a stream that has no new one. */
	if (!batch.frames && !muxes && stream.known) {
		frame = gst_element_new_frame(exit->topology, element, stream, exit->pts,
					      exit->topology->output->now);
		if (frame)
			frame->overall = GST_STAGE_UNNAMED;
	} else if (batch.frames == 1 && element->info.sink_pads == 1) {
		frame = gst_frame_get(batch.frame);
	} else if (batch.frames) {
		stream.pieces |= muxes && element->info.sink_pads == 1;
		frame = mixed = gst_element_new_frame(exit->topology, element, stream, exit->pts,
						      exit->topology->output->now);
	}

	batch_complete(exit, &batch, batch_work(exit, &batch), mixed);
	return frame;
}
