// SPDX-License-Identifier: MIT
#include "interpret/gst/mix.h"

#include "base/util.h"
#include "interpret/gst/stream.h"

/* Containers round timestamps, some to the millisecond. */
#define PTS_ROUNDING NS_PER_MS

/* What one buffer was made from. */
struct inputs {
	const struct gst_entry *only; /* where a muxer is known to have taken just this one */
	const struct gst_pad *only_pad;
	size_t entries, frames;
	bool has_successor; /* a later buffer has arrived on one of their pads */
	int64_t last_arrival;
	struct gst_frame *frame; /* any of them */
};

/* A new buffer often gets the address of one that has just been freed, but other memory. */
static const struct gst_entry *find_forwarded(const struct gst_exit *exit)
{
	const struct gst_entry *entry;

	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next)
		list_for_each(&pad->entries, entry, link)
			if (entry->buffer.tag == exit->tag &&
			    entry->buffer.memory == exit->buffer->memory)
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
		const struct gst_entry *first = gst_pad_first(pad);

		if (first && (!oldest || pad->reordering > oldest->pad->reordering))
			oldest = first;
	}
	return oldest;
}

/* The latest, since a buffer's address can come again once an earlier one has been skipped. */
static const struct gst_entry *find_used(const struct gst_exit *exit, const struct gst_pad *pad)
{
	for (const struct gst_entry *entry = gst_pad_last(pad); entry;
	     entry = list_previous(entry, link))
		for (size_t i = 0; i < exit->use_count; i++)
			if (exit->uses[i].tag == entry->buffer.tag &&
			    exit->uses[i].pts == entry->buffer.pts)
				return entry;
	return NULL;
}

/* Whether a mixer has left out @entry, which is no later than @last, the latest that it took. */
static bool is_skipped(const struct gst_exit *exit, const struct gst_entry *entry,
		       const struct gst_entry *last)
{
	const struct gst_pad *pad = entry->pad;
	int64_t pts = entry->buffer.pts;

	if (exit->element->nature.role != GST_ROLE_MIXER)
		return false;
	if (exit->element->nature.media == GST_MEDIA_VIDEO)
		return entry != last;
	/* Sound is too late if it ends before the part that is being mixed begins. */
	return pad->pts_step && pts >= 0 && exit->pts >= 0 && !pad->pts_shift &&
	       entry->arrival > exit->pad->last_exit && exit->pad->last_pts != GST_RECORD_NO_PTS &&
	       exit->pts - pts >= pad->pts_step;
}

/* The last of the pad's entries that are in the buffer, or NULL. They are taken in order. */
static const struct gst_entry *last_taken(const struct gst_exit *exit, const struct inputs *inputs,
					  struct gst_pad *pad)
{
	const struct gst_entry *entry, *last = NULL;
	int64_t pts;

	if (inputs->only || exit->element->forwards)
		return inputs->only_pad == pad ? inputs->only : NULL;
	if (exit->element->tells_uses)
		return find_used(exit, pad);
	pts = gst_exit_input_pts(exit, pad);
	if (pts == GST_RECORD_NO_PTS)
		return NULL;
	/* Its buffers have the time of their first byte, and it has no other input to wait for. */
	if (exit->element->lags && exit->element->info.sink_pads == 1)
		return gst_pad_last(pad);
	/* With B-frames, only those shown well before this time are surely decoded by it. */
	if (pad->reordering && exit->element->nature.role == GST_ROLE_MUXER) {
		list_for_each(&pad->entries, entry, link)
			if (entry->buffer.pts >= 0 && pts > pad->reordering &&
			    entry->buffer.pts < pts - pad->reordering)
				last = entry;
		return last;
	}
	list_for_each(&pad->entries, entry, link) {
		if (entry->buffer.pts > 0 && entry->buffer.pts - PTS_ROUNDING > pts)
			break;
		if (entry->buffer.pts != GST_RECORD_NO_PTS || !last)
			last = entry;
	}
	return last;
}

static void inputs_measure(const struct gst_exit *exit, struct inputs *inputs)
{
	inputs->only_pad = inputs->only ? inputs->only->pad : NULL;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		const struct gst_entry *last = last_taken(exit, inputs, pad), *entry = last;

		inputs->has_successor |= entry && list_next(entry, link);
		for (; entry; entry = list_previous(entry, link)) {
			inputs->entries++;
			inputs->last_arrival = MAX(inputs->last_arrival, entry->time);
			if (entry->counts && !is_skipped(exit, entry, last)) {
				inputs->frames++;
				inputs->frame = entry->buffer.frame;
			}
		}
	}
}

static void entry_mix(const struct gst_exit *exit, struct gst_entry *entry, int64_t work,
		      struct gst_frame *mixed)
{
	struct gst_topology *topology = exit->topology;
	bool doubtful = gst_entry_crossed_gap(topology, entry);
	struct gst_frame *frame = entry->counts ? gst_frame_get(entry->buffer.frame) : NULL;

	gst_frame_mix(topology->output, mixed, frame);
	entry->pad->matched = true;
	entry->pad->flushed = false;
	gst_entry_complete(topology, entry, frame ? work : 0, doubtful ? EVENT_UNTIMED : 0);
	for (size_t i = 0; frame && i < (frame->is_batch ? frame->part_count : 1); i++)
		gst_frame_link(topology->output,
			       gst_frame_parent(frame->is_batch ? frame->parts[i].frame : frame,
						exit->element->stage),
			       mixed, exit->element->stage);
	gst_frame_put(topology->output, frame);
}

/* Each frame ends now, and takes an equal part of the work, so that the work counts once. */
static void inputs_complete(const struct gst_exit *exit, const struct inputs *inputs, int64_t work,
			    struct gst_frame *mixed)
{
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		const struct gst_entry *last = last_taken(exit, inputs, pad);

		for (bool done = !last; !done;) {
			struct gst_entry *entry = gst_pad_first(pad);

			done = entry == last;
			if (!is_skipped(exit, entry, last)) {
				entry_mix(exit, entry, work / (int64_t)MAX(inputs->frames, 1),
					  mixed);
				continue;
			}
			if (exit->element->nature.media != GST_MEDIA_VIDEO)
				entry->cause = CAUSE_LATE;
			gst_entry_drop(exit->topology, entry);
		}
	}
}

static int64_t inputs_work(const struct gst_exit *exit, const struct inputs *inputs)
{
	struct gst_element *element = exit->element;

	if (element->nature.role == GST_ROLE_MIXER)
		return gst_exit_work_since(exit, inputs->last_arrival);
	/* A muxer that holds each buffer until the next comes has been waiting for the end. */
	element->delays |= inputs->has_successor;
	if (element->forwards && element->delays && !inputs->has_successor)
		return 0;
	/* It waits for a buffer on every pad, even on those that it then takes nothing from. */
	return gst_exit_work_since(exit, element->last_arrival);
}

struct gst_frame *gst_mix(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;
	bool muxes = element->nature.role == GST_ROLE_MUXER;
	struct inputs inputs = { .last_arrival = -EVENT_TIME_LIMIT };
	struct gst_frame *frame = NULL, *mixed = NULL;
	struct gst_stream stream;

	element->tells_uses |= exit->use_count;
	if (muxes) {
		inputs.only = find_forwarded(exit);
		element->forwards |= inputs.only && inputs.only->counts;
	}
	inputs_measure(exit, &inputs);
	/* A new frame has made it send the rest of the last. */
	if (muxes && !inputs.entries && gst_exit_repeats(exit) &&
	    element->last_arrival > exit->pad->last_exit && element->info.sink_pads == 1) {
		element->lags = true;
		inputs_measure(exit, &inputs);
	}
	if (muxes && !inputs.entries) {
		inputs.only = find_next_decoded(exit);
		if (!inputs.only) {
			exit->pad->last_exit = exit->topology->output->now;
			return NULL;
		}
		inputs_measure(exit, &inputs);
	}

	if (element->info.sink_pads == 1 && element->inputs)
		stream = gst_exit_stream(exit, element->inputs);
	else
		stream = gst_element_stream(exit->topology, element);
	/* A mixer repeats the last picture of a stream that has no new one. */
	if (!inputs.frames && !muxes && stream.known) {
		frame = gst_frame_new(exit->topology, element, stream, exit->pts,
				      exit->topology->output->now);
		if (frame)
			frame->overall = GST_STAGE_UNNAMED;
	} else if (inputs.frames == 1 && element->info.sink_pads == 1) {
		frame = gst_frame_get(inputs.frame);
	} else if (inputs.frames) {
		stream.pieces |= muxes && element->info.sink_pads == 1;
		frame = mixed = gst_frame_new(exit->topology, element, stream, exit->pts,
					      exit->topology->output->now);
	}

	inputs_complete(exit, &inputs, inputs_work(exit, &inputs), mixed);
	exit->pad->last_exit = exit->topology->output->now;
	return frame;
}
