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

/* Whether the output has the very time of a frame of one of several inputs. */
static bool exit_is_exact(const struct gst_exit *exit)
{
	return exit->pts > 0 && exit->pts == exit->element->exact_pts &&
	       exit->element->info.sink_pads > 1;
}

/*
 * A muxer orders frames by DTS, which the records lack. But an output with a new PTS must contain
 * some frame, so take the oldest on the pad that reorders the most. If the muxer keeps its inputs'
 * times, the frames of a pad that does not reorder are found by those. Guessing one of them would
 * take it too early, and so would leave the next output to be guessed too.
 */
static struct gst_entry *find_next_decoded(const struct gst_exit *exit)
{
	struct gst_entry *oldest = NULL;

	if (exit->pts == GST_RECORD_NO_PTS || gst_exit_repeats(exit) || exit_is_exact(exit))
		return NULL;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		struct gst_entry *first = gst_pad_first(pad);

		if (exit->element->exact_pts && !pad->reordering)
			continue;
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

/* Whether @pad has a frame with @pts, or its latest had it and was taken for an earlier output. */
static bool pad_had_pts(struct gst_pad *pad, int64_t pts)
{
	const struct gst_entry *entry;

	if (pts == GST_RECORD_NO_PTS)
		return false;
	list_for_each(&pad->entries, entry, link)
		if (entry->buffer.pts == pts)
			return true;
	return pad->last_pts == pts;
}

/*
 * Each pad's shift is first guessed from the muxer's first output, which belongs to only one of
 * them. A muxer that sends a frame's own memory after a header, as matroskamux does, shows the true
 * one.
 */
static void pads_correct_shifts(const struct gst_exit *exit)
{
	if (exit->element->info.sink_pads < 2 || exit->element->shares_times ||
	    !exit->buffer->memory || exit->pts < 0 || !gst_exit_repeats(exit))
		return;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next)
		if (pad->pts_shift && pad->last_pts >= 0 &&
		    pad->last_memory == exit->buffer->memory)
			pad->pts_shift = exit->pts - pad->last_pts;
}

static void note_exact_pts(const struct gst_exit *exit)
{
	for (struct gst_pad *pad = exit->element->inputs; pad && exit->pts > 0; pad = pad->next)
		if (pad_had_pts(pad, gst_exit_input_pts(exit, pad)))
			exit->element->exact_pts = exit->pts;
}

/*
 * An output that has the very time of one frame is not a rounded one of another. Cameras that run
 * in step are less than a millisecond apart, and yet a muxer holds one's frame until another's
 * next.
 */
static struct gst_entry *last_in_order(const struct gst_exit *exit, struct gst_pad *pad,
				       int64_t pts)
{
	struct gst_entry *last = gst_mix_last_due(exit, pad);

	while (last && exit_is_exact(exit) && last->buffer.pts > pts)
		last = list_previous(last, link);
	return last;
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
		return last_in_order(exit, pad, pts);
	/*
	 * With B-frames, only the frame with this time and those shown well before are surely in.
	 */
	list_for_each(&pad->entries, entry, link)
		if ((entry->buffer.pts == pts && exit_is_exact(exit)) ||
		    (entry->buffer.pts >= 0 && pts > pad->reordering &&
		     entry->buffer.pts < pts - pad->reordering && !exit_is_exact(exit)))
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

	pads_correct_shifts(exit);
	note_exact_pts(exit);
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
