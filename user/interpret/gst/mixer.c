// SPDX-License-Identifier: MIT
#include "interpret/gst/mixer.h"

#include "interpret/gst/mix.h"
#include "interpret/gst/stream.h"

/*
 * Find the entry that the mixer reported using. Take the latest match, since a skipped buffer's
 * address can be reused.
 */
static struct gst_entry *find_used(const struct gst_exit *exit, const struct gst_pad *pad)
{
	for (struct gst_entry *entry = gst_pad_last(pad); entry; entry = list_previous(entry, link))
		for (size_t i = 0; i < exit->use_count; i++)
			if (exit->uses[i].tag == entry->buffer.tag &&
			    exit->uses[i].pts == entry->buffer.pts)
				return entry;
	return NULL;
}

/*
 * No input had a new frame, so the mixer has repeated old pictures. The output has no OVERALL
 * event.
 */
static struct gst_frame *mixer_repeat(const struct gst_exit *exit)
{
	struct gst_stream stream = gst_mix_stream(exit);
	struct gst_frame *frame = NULL;

	if (stream.known)
		frame = gst_frame_new(exit->topology, exit->element, stream, exit->pts,
				      exit->topology->output->now);
	if (frame)
		frame->overall = GST_STAGE_UNNAMED;
	return frame;
}

struct gst_frame *gst_mixer_match(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;
	struct gst_frame *frame;
	struct gst_mix mix;

	element->reports_uses |= exit->use_count;
	for (struct gst_pad *pad = element->inputs; pad; pad = pad->next)
		pad->taken =
			element->reports_uses ? find_used(exit, pad) : gst_mix_last_due(exit, pad);
	mix = gst_mix_measure(exit);
	frame = gst_mix_complete(exit, &mix, gst_exit_work_since(exit, mix.last_arrival));
	return mix.frames ? frame : mixer_repeat(exit);
}
