// SPDX-License-Identifier: MIT
#include "interpret/gst/muxer.h"

#include "interpret/gst/mix.h"

/*
 * Find the entry that the muxer is passing on unchanged. The memory is compared too, since a new
 * buffer often gets the address of one that has just been freed.
 */
static struct gst_entry *find_forwarded(const struct gst_exit *exit)
{
	struct gst_entry *entry;

	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next)
		list_for_each(&pad->entries, entry, link)
			if (entry->buffer.tag == exit->tag &&
			    entry->buffer.memory == exit->buffer->memory)
				return entry;
	return NULL;
}

/*
 * A muxer orders frames by DTS, which the records lack. But an output with a new PTS must contain
 * some frame, so take the oldest on the pad that reorders the most.
 */
static struct gst_entry *find_next_decoded(const struct gst_exit *exit)
{
	struct gst_entry *oldest = NULL;

	if (exit->pts == GST_RECORD_NO_PTS || gst_exit_repeats(exit))
		return NULL;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		struct gst_entry *first = gst_pad_first(pad);

		if (first && (!oldest || pad->reordering > oldest->pad->reordering))
			oldest = first;
	}
	return oldest;
}

/*
 * Mark as taken the entry that the muxer reported using. It is found by its memory, since the muxer
 * may have copied the buffer to change its timestamp.
 */
static bool take_used(const struct gst_exit *exit, const struct gst_buffer *used)
{
	struct gst_entry *found = NULL;

	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		struct gst_entry *entry =
			pad->taken ? list_next(pad->taken, link) : gst_pad_first(pad);

		while (entry && entry->buffer.memory != used->memory)
			entry = list_next(entry, link);
		if (entry && (!found || entry->arrival < found->arrival))
			found = entry;
	}
	if (found)
		found->pad->taken = found;
	return found;
}

static struct gst_entry *last_by_time(const struct gst_exit *exit, struct gst_pad *pad)
{
	int64_t pts = gst_exit_input_pts(exit, pad);
	struct gst_entry *entry, *last = NULL;

	if (pts == GST_RECORD_NO_PTS)
		return NULL;
	/*
	 * This muxer's output has the PTS of its first byte, and it has no other input to wait for.
	 * So it has taken everything.
	 */
	if (exit->element->lags && exit->element->info.sink_pads == 1)
		return gst_pad_last(pad);
	if (!pad->reordering)
		return gst_mix_last_due(exit, pad);
	/* With B-frames, only those shown well before this time are surely decoded by it. */
	list_for_each(&pad->entries, entry, link)
		if (entry->buffer.pts >= 0 && pts > pad->reordering &&
		    entry->buffer.pts < pts - pad->reordering)
			last = entry;
	return last;
}

static bool take_all_due(const struct gst_exit *exit)
{
	bool any = false;

	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		pad->taken = last_by_time(exit, pad);
		any |= pad->taken != NULL;
	}
	return any;
}

static void take_by_time(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;
	struct gst_entry *entry;

	if (take_all_due(exit))
		return;
	/*
	 * A new input has led to an output with the previous PTS. With one input, that is the rest
	 * of the previous frame. With several, the new frame has gone out under another's PTS.
	 */
	if (gst_exit_repeats(exit) && element->last_arrival > exit->pad->last_exit) {
		*(element->info.sink_pads == 1 ? &element->lags : &element->shares_times) = true;
		if (take_all_due(exit))
			return;
	}
	entry = find_next_decoded(exit);
	if (entry)
		entry->pad->taken = entry;
}

/*
 * Set each pad's @taken by the best evidence available: a buffer that is passed on unchanged, the
 * muxer's GST_RECORD_USES, or else the timestamps.
 */
static void muxer_take(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;
	struct gst_entry *forwarded = find_forwarded(exit);

	element->forwards |= forwarded && forwarded->counts;
	if (forwarded)
		forwarded->pad->taken = forwarded;
	if (forwarded || element->forwards)
		return;
	for (size_t i = 0; i < exit->use_count; i++)
		element->reports_uses |= take_used(exit, &exit->uses[i]);
	if (!element->reports_uses)
		take_by_time(exit);
}

struct gst_frame *gst_muxer_match(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;
	struct gst_mix mix;
	int64_t work = 0;

	muxer_take(exit);
	mix = gst_mix_measure(exit);
	if (!mix.entries) {
		exit->pad->last_exit = exit->topology->output->now;
		return NULL;
	}
	/*
	 * A muxer waits for a buffer on every pad, even those that it then takes nothing from, so
	 * its work starts at the latest arrival. Some muxers hold each buffer until the next one
	 * comes. If none came, such a muxer was waiting for the end of the stream, and that is not
	 * work.
	 */
	element->outputs_later |= mix.has_successor;
	if (!element->forwards || !element->outputs_later || mix.has_successor)
		work = gst_exit_work_since(exit, element->last_arrival);
	return gst_mix_complete(exit, &mix, work);
}
