// SPDX-License-Identifier: MIT
#include "interpret/gst/muxer.h"

#include "interpret/gst/mix.h"

/* A new buffer often gets the address of one that has just been freed, but other memory. */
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

/* A muxer goes by decoding time, which we do not have. But each new time takes some frame. */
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

/* It may have given the buffer another time, in a copy with the same memory. */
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
	/* Its buffers have the time of their first byte, and it has no other input to wait for. */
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
	 * A new frame has made it send the rest of the last, or has gone out under that one's time.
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

/* By the best evidence that it gives: the very buffer, its own word, or the timestamps. */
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
		element->tells_uses |= take_used(exit, &exit->uses[i]);
	if (!element->tells_uses)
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
	 * It waits for a buffer on every pad, even on those that it then takes nothing from. One
	 * that holds each buffer until the next comes has, with no next, been waiting for the end.
	 */
	element->delays |= mix.has_successor;
	if (!element->forwards || !element->delays || mix.has_successor)
		work = gst_exit_work_since(exit, element->last_arrival);
	return gst_mix_complete(exit, &mix, work);
}
