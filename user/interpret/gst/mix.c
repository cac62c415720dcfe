// SPDX-License-Identifier: MIT
#include "interpret/gst/mix.h"

#include "base/util.h"
#include "interpret/gst/stream.h"

/* Containers round timestamps, some to the millisecond. */
#define PTS_ROUNDING NS_PER_MS

struct gst_entry *gst_mix_last_due(const struct gst_exit *exit, struct gst_pad *pad)
{
	int64_t pts = gst_exit_input_pts(exit, pad);
	struct gst_entry *entry, *last = NULL;

	if (pts == GST_RECORD_NO_PTS)
		return NULL;
	list_for_each(&pad->entries, entry, link) {
		if (entry->buffer.pts > 0 && entry->buffer.pts - PTS_ROUNDING > pts)
			break;
		if (entry->buffer.pts != GST_RECORD_NO_PTS || !last)
			last = entry;
	}
	return last;
}

/* Whether a mixer has skipped @entry, which is the pad's @taken or an older entry. */
static bool is_skipped(const struct gst_exit *exit, const struct gst_entry *entry)
{
	const struct gst_pad *pad = entry->pad;
	int64_t pts = entry->buffer.pts;

	if (exit->element->behaviour.role != GST_ROLE_MIXER)
		return false;
	if (exit->element->behaviour.media == GST_MEDIA_VIDEO)
		return entry != pad->taken;
	/* Sound is too late if it ends before the part that is being mixed begins. */
	return pad->pts_step && pts >= 0 && exit->pts >= 0 && !pad->pts_shift &&
	       entry->arrival > exit->pad->last_exit && exit->pad->last_pts != GST_RECORD_NO_PTS &&
	       exit->pts - pts >= pad->pts_step;
}

struct gst_mix gst_mix_measure(const struct gst_exit *exit)
{
	struct gst_mix mix = { .last_arrival = -EVENT_TIME_LIMIT };

	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		const struct gst_entry *entry = pad->taken;

		mix.has_successor |= entry && list_next(entry, link);
		for (; entry; entry = list_previous(entry, link)) {
			mix.entries++;
			mix.last_arrival = MAX(mix.last_arrival, entry->time);
			if (entry->counts && !is_skipped(exit, entry)) {
				mix.frames++;
				mix.frame = entry->buffer.frame;
			}
		}
	}
	return mix;
}

static void entry_mix(const struct gst_exit *exit, struct gst_entry *entry, int64_t work,
		      struct gst_frame *mixed)
{
	struct gst_topology *topology = exit->topology;
	bool doubtful = gst_entry_crossed_gap(topology, entry) || exit->element->shares_times;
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

static void pad_mix(const struct gst_exit *exit, struct gst_pad *pad, int64_t work,
		    struct gst_frame *mixed)
{
	for (bool done = !pad->taken; !done;) {
		struct gst_entry *entry = gst_pad_first(pad);

		done = entry == pad->taken;
		if (!is_skipped(exit, entry)) {
			entry_mix(exit, entry, work, mixed);
			continue;
		}
		if (exit->element->behaviour.media != GST_MEDIA_VIDEO)
			entry->cause = CAUSE_LATE;
		gst_entry_drop(exit->topology, entry);
	}
	pad->taken = NULL;
}

struct gst_stream gst_mix_stream(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;

	if (element->info.sink_pads == 1 && element->inputs)
		return gst_exit_stream(exit, element->inputs);
	return gst_element_stream(exit->topology, element);
}

struct gst_frame *gst_mix_complete(const struct gst_exit *exit, const struct gst_mix *mix,
				   int64_t work)
{
	struct gst_element *element = exit->element;
	struct gst_stream stream = gst_mix_stream(exit);
	struct gst_frame *frame = NULL, *mixed = NULL;
	int64_t now = exit->topology->output->now;

	if (mix->frames == 1 && element->info.sink_pads == 1) {
		frame = gst_frame_get(mix->frame);
	} else if (mix->frames) {
		stream.pieces |=
			element->behaviour.role == GST_ROLE_MUXER && element->info.sink_pads == 1;
		frame = mixed = gst_frame_new(exit->topology, element, stream, exit->pts, now);
	}
	for (struct gst_pad *pad = element->inputs; pad; pad = pad->next)
		pad_mix(exit, pad, work / (int64_t)MAX(mix->frames, 1), mixed);
	exit->pad->last_exit = now;
	return frame;
}
