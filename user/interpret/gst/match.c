// SPDX-License-Identifier: MIT
#include "interpret/gst/match.h"

#include <string.h>

#include "interpret/gst/app.h"
#include "interpret/gst/batch.h"
#include "interpret/gst/depayloader.h"
#include "interpret/gst/handover.h"
#include "interpret/gst/mixer.h"
#include "interpret/gst/muxer.h"
#include "interpret/gst/pipe.h"
#include "interpret/gst/relay.h"
#include "interpret/gst/rtp.h"
#include "interpret/gst/stream.h"

/* How many of a pad's oldest buffers are searched, other than in a queue. */
#define MAX_SEARCH 1024

static bool is_same_buffer(const struct gst_exit *exit, const struct gst_entry *entry)
{
	return entry->buffer.tag == exit->tag && entry->buffer.pts == exit->pts;
}

static bool is_piece(const struct gst_entry *entry)
{
	return entry->buffer.frame && entry->buffer.frame->stream.pieces;
}

struct gst_pad *gst_queue_input(const struct gst_pad *output)
{
	struct gst_pad *pad = output->element->inputs;
	const char *number = strchrnul(output->name, '_');

	/* multiqueue pairs src_N with sink_N. */
	while (pad && strcmp(strchrnul(pad->name, '_'), number) != 0)
		pad = pad->next;
	return pad;
}

/* A queue keeps the order, so it has leaked any buffer that is older than the output. */
static struct gst_frame *match_queue(const struct gst_exit *exit)
{
	struct gst_pad *input = gst_queue_input(exit->pad);
	struct gst_entry *entry, *copied = NULL;

	if (!input)
		return gst_exit_unseen(exit, NULL);
	list_for_each(&input->entries, entry, link) {
		if (is_same_buffer(exit, entry))
			break;
		/*
		 * After a leak, a queue sets DISCONT on the next buffer, and copies it first if it
		 * is shared.
		 */
		if (!copied && entry->buffer.pts == exit->pts && exit->pts != GST_RECORD_NO_PTS)
			copied = entry;
	}
	entry = entry ?: copied;
	if (entry) {
		gst_exit_settle_older(exit, entry, gst_entry_drop);
		return gst_exit_pass(exit, entry, 0);
	}
	/* A queue that keeps its bytes in a file or a ring cuts new buffers from them. */
	if (input->entry_count && gst_exit_saw_all(exit) && input->stream.pieces)
		return gst_exit_pass(exit, gst_pad_first(input), EVENT_UNTIMED);
	return gst_exit_unseen(exit, input);
}

/* Find the entry of the output buffer itself, or else the oldest entry with its PTS. */
static struct gst_entry *find_in_pad(const struct gst_exit *exit, struct gst_pad *pad)
{
	struct gst_entry *entry = gst_pad_last(pad), *same_pts = NULL;
	int budget = MAX_SEARCH;
	int64_t pts;

	if (!entry || (is_same_buffer(exit, entry) && gst_exit_is_prompt(exit, entry)))
		return entry;
	pts = gst_exit_input_pts(exit, pad);
	for (entry = gst_pad_first(pad); entry && budget--; entry = list_next(entry, link)) {
		/* An address alone proves nothing: its buffer may have been freed. */
		if (is_same_buffer(exit, entry) && gst_exit_is_prompt(exit, entry))
			return entry;
		if (!same_pts && pts != GST_RECORD_NO_PTS && entry->buffer.pts == pts)
			same_pts = entry;
	}
	return same_pts;
}

static struct gst_entry *find_entry(const struct gst_exit *exit)
{
	struct gst_entry *entry = NULL;

	if (exit->chain)
		return find_in_pad(exit, exit->chain->pad);
	for (struct gst_pad *pad = exit->element->inputs; pad && !entry; pad = pad->next)
		entry = find_in_pad(exit, pad);
	return entry;
}

static bool is_part_of(const struct gst_entry *part, const struct gst_entry *entry)
{
	if (entry->buffer.frame && entry->buffer.frame->packets)
		return part->buffer.frame == entry->buffer.frame;
	return entry->buffer.pts != GST_RECORD_NO_PTS && part->buffer.pts == entry->buffer.pts;
}

/*
 * If the output is a new buffer, it contains all the parts of its frame, so withdraw their entries.
 */
static void absorb_parts(const struct gst_exit *exit, struct gst_entry *entry)
{
	struct gst_entry *part, *next;

	if (entry->buffer.tag == exit->tag)
		return;
	for (part = list_next(entry, link); part && is_part_of(part, entry); part = next) {
		next = list_next(part, link);
		/*
		 * The element handles a buffer list one buffer at a time, so the rest may still
		 * come out.
		 */
		if (part->call == entry->call && exit->element->behaviour.role != GST_ROLE_PARSER)
			break;
		/* A codec's headers have the PTS of its first frame. */
		if (!part->counts || exit->element->behaviour.role == GST_ROLE_DECODER)
			gst_entry_withdraw(exit->topology, part);
	}
}

/* Whether the element keeps the order, so that the entries before @entry will never come out. */
static bool keeps_order(const struct gst_exit *exit, const struct gst_entry *entry)
{
	const struct gst_element *element = exit->element;
	enum gst_role role = element->behaviour.role;

	if (role == GST_ROLE_DECODER || role == GST_ROLE_ENCODER)
		return false;
	/*
	 * It does if it has always pushed during the call that brought the input, or if it only
	 * selects among buffers, as videorate does.
	 */
	return (!element->outputs_later && gst_exit_is_prompt(exit, entry)) ||
	       (gst_exit_shares(exit, entry) && !element->copies && !element->threaded &&
		entry->thread == exit->topology->output->thread);
}

static struct gst_frame *match_exactly(const struct gst_exit *exit, struct gst_entry *entry)
{
	struct gst_entry *before;

	/* The parts of a frame that came as packets can each have a time of their own. */
	while (!entry->counts && entry->buffer.frame && entry->buffer.tag != exit->tag &&
	       (before = list_previous(entry, link)) && before->buffer.frame == entry->buffer.frame)
		entry = before;
	if (keeps_order(exit, entry)) {
		entry->pad->matched = true;
		exit->element->shares |= gst_exit_shares(exit, entry);
		gst_exit_settle_older(exit, entry, gst_entry_give_up);
	} else {
		gst_exit_overtake(exit, entry);
	}
	absorb_parts(exit, entry);
	return gst_exit_pass(exit, entry, 0);
}

static struct gst_frame *cut_frame(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_origin origin = { .stream = gst_exit_stream(exit, input), .key = exit->pts };
	struct gst_entry *first = input ? gst_pad_first(input) : NULL;
	struct gst_parent parent;
	struct gst_frame *frame;

	origin.stream.pieces = false;
	/* An element that pulls asks for headers and indexes too, and for the frame last of all. */
	if (first && !exit->chain && !exit->element->threaded)
		first = gst_pad_last(input);
	/* One chunk can hold several frames, and has been accounted for with the first. */
	if (!first && exit->chain && exit->chain->count) {
		origin.since = &exit->chain->start;
		origin.piece = exit->chain->buffers[exit->chain->count - 1].frame;
	} else if (first && !gst_entry_crossed_gap(exit->topology, first)) {
		origin.since = &first->time;
		origin.piece = first->buffer.frame;
	}
	if (exit->buffer->head == GST_HEAD_RTP)
		return gst_rtp_receive(exit, input, origin);
	if (gst_exit_repeats(exit))
		return gst_exit_continue(exit, input);
	frame = gst_exit_originate(exit, input, origin);
	if (!frame || !input)
		return frame;
	/* An element that pulls may cut many frames from the chunk that it read last. */
	if (origin.piece)
		input->last_piece = gst_frame_parent(origin.piece, input->upstream);
	else if (first || input->last_arrival <= exit->topology->output->gap_until)
		input->last_piece.stream.known = false;
	parent = origin.piece ? gst_pipe_cut(exit, origin.piece) : (struct gst_parent){ 0 };
	if (parent.stream.known)
		event_queue_edge(&exit->topology->output->event_queue, parent.stage,
				 frame->first_stage);
	else
		parent = input->last_piece;
	gst_frame_link(exit->topology->output, parent, frame, frame->first_stage);
	return frame;
}

/* The output is a new frame, cut from all the input since the previous output. */
static struct gst_frame *match_joined(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_frame *frame = cut_frame(exit, input);
	struct gst_entry *entry, *next;

	if (!input)
		return frame;
	gst_entry_for_each(entry, next, input) {
		/* A whole frame with a later time is still to come. */
		if (entry->counts && !is_piece(entry) && exit->pts != GST_RECORD_NO_PTS &&
		    entry->buffer.pts > exit->pts && gst_exit_is_prompt(exit, entry) &&
		    exit->element->behaviour.role != GST_ROLE_DEMUXER)
			break;
		gst_entry_withdraw(exit->topology, entry);
	}
	return frame;
}

static struct gst_frame *match_parsed(const struct gst_exit *exit)
{
	struct gst_pad *input = gst_exit_input(exit);
	struct gst_entry *entry;

	if (exit->element->behaviour.role == GST_ROLE_DEMUXER || !input)
		return match_joined(exit, input);
	entry = find_entry(exit);
	if (entry && (!is_piece(entry) || is_same_buffer(exit, entry)) &&
	    (entry->buffer.frame || !input->stream.pieces))
		return match_exactly(exit, entry);
	/* A frame that came as RTP is already whole, even if its timestamp has been changed. */
	entry = gst_pad_last(input);
	if (entry && entry->buffer.frame && entry->buffer.frame->packets &&
	    !gst_exit_repeats(exit) && (input->frame_count == 1 || !exit->element->outputs_later))
		return match_exactly(exit, entry);
	return match_joined(exit, input);
}

/*
 * Returns the oldest frame that an output with this PTS can contain. The other entries up to that
 * PTS are taken to be merged into it.
 */
static struct gst_entry *absorb_up_to(const struct gst_exit *exit, struct gst_pad *input,
				      int64_t pts)
{
	struct gst_entry *entry, *next, *first = NULL;
	int budget = MAX_SEARCH;

	gst_entry_for_each(entry, next, input) {
		if (!budget--)
			break;
		if (entry->buffer.pts == GST_RECORD_NO_PTS || entry->buffer.pts > pts)
			continue;
		if (gst_entry_crossed_gap(exit->topology, entry))
			gst_entry_drop(exit->topology, entry);
		else if (first || !entry->counts)
			gst_entry_withdraw(exit->topology, entry);
		else
			first = entry;
	}
	return first;
}

static struct gst_entry *oldest_frame(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_entry *entry, *next;

	gst_entry_for_each(entry, next, input) {
		if (entry->counts)
			return entry;
		gst_entry_withdraw(exit->topology, entry);
	}
	return NULL;
}

/* Match an output whose PTS is not that of any input. */
static struct gst_frame *match_retimed(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_element *element = exit->element;
	enum gst_role role = element->behaviour.role;
	bool codec = role == GST_ROLE_DECODER || role == GST_ROLE_ENCODER;
	int64_t pts = gst_exit_input_pts(exit, input);
	struct gst_entry *entry = gst_pad_last(input);

	if (entry && !codec && !element->outputs_later && gst_exit_is_prompt(exit, entry) &&
	    (input->entry_count == 1 || pts == GST_RECORD_NO_PTS)) {
		element->retimes = true;
		for (entry = gst_pad_first(input); !gst_exit_is_prompt(exit, entry);)
			entry = list_next(entry, link);
		gst_exit_settle_older(exit, entry, gst_entry_give_up);
		return gst_exit_pass(exit, entry, 0);
	}

	entry = pts == GST_RECORD_NO_PTS ? NULL : absorb_up_to(exit, input, pts);
	if (entry) {
		element->retimes = true;
		gst_exit_overtake(exit, entry);
		return gst_exit_pass(exit, entry, 0);
	}

	/*
	 * Without timestamps, match by order. The latency is reliable only if we saw every buffer.
	 */
	entry = oldest_frame(exit, input);
	if (entry && (entry->buffer.pts == GST_RECORD_NO_PTS ||
		      (pts == GST_RECORD_NO_PTS && exit->pts != GST_RECORD_NO_PTS))) {
		element->retimes = true;
		if (gst_exit_saw_all(exit))
			return gst_exit_pass(exit, entry, 0);
		return gst_exit_pass(exit, entry, EVENT_UNTIMED);
	}

	if (exit->pts == GST_RECORD_NO_PTS || role == GST_ROLE_PAYLOADER || role == GST_ROLE_RELAY)
		return gst_exit_continue(exit, input);
	if (!gst_exit_saw_all(exit) && (codec || !input->matched))
		return gst_exit_unseen(exit, input);
	element->retimes = true;
	return gst_exit_insert(exit, input, 0);
}

/* A tee gives the buffer that it was given to each branch in turn. */
static bool is_copy(const struct gst_exit *exit)
{
	for (size_t i = 0; exit->chain && i < exit->chain->count; i++)
		if (exit->chain->buffers[i].tag == exit->tag &&
		    exit->chain->buffers[i].pts == exit->pts)
			return true;
	return false;
}

/* A filter that holds frames back, as deinterlace does, can give two of them the same PTS. */
static bool restamps(const struct gst_element *element)
{
	return element->behaviour.role == GST_ROLE_PLAIN && element->outputs_later &&
	       element->rewraps;
}

/*
 * Find the input whose memory the output has, though with a new PTS. Take the latest such input,
 * since an earlier one must have been freed for its address to be reused.
 */
static struct gst_entry *find_shared(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_entry *entry = gst_pad_last(input);

	for (int budget = MAX_SEARCH; entry && budget--; entry = list_previous(entry, link))
		if (gst_exit_shares(exit, entry) && !gst_entry_crossed_gap(exit->topology, entry))
			return entry;
	return NULL;
}

/*
 * When a camera has frozen, its times can step back or be missing. A video decoder then makes up
 * others, or gives several pictures the same one. Gives false if that does not explain this buffer.
 */
static bool match_corrected(const struct gst_exit *exit, struct gst_pad *input,
			    struct gst_frame **frame)
{
	const struct gst_element *element = exit->element;
	struct gst_entry *entry = gst_pad_last(input);
	int budget = MAX_SEARCH;

	if (!entry || element->behaviour.role != GST_ROLE_DECODER ||
	    element->behaviour.media != GST_MEDIA_VIDEO)
		return false;
	if (element->outputs_in_call && !element->outputs_later && !element->retimes &&
	    entry->counts && gst_exit_is_prompt(exit, entry)) {
		*frame = match_exactly(exit, entry);
		return true;
	}
	if (!gst_exit_repeats(exit))
		return false;
	/*
	 * The decoder holds several frames, so we cannot be sure which this is, and do not time it.
	 */
	for (entry = gst_pad_first(input); entry && budget--; entry = list_next(entry, link))
		if (entry->counts && !entry->overtaken && entry->buffer.pts <= exit->pts) {
			*frame = gst_exit_pass(exit, entry, EVENT_UNTIMED);
			return true;
		}
	return false;
}

static struct gst_frame *match_transformed(const struct gst_exit *exit)
{
	const struct gst_element *element = exit->element;
	struct gst_pad *input = gst_exit_input(exit);
	bool chooses = element->behaviour.role == GST_ROLE_PLAIN && !element->copies;
	struct gst_frame *frame;
	struct gst_entry *entry;

	if (!input)
		return gst_exit_unseen(exit, NULL);
	if (element->behaviour.role == GST_ROLE_DECODER && input->stream.pieces)
		return match_joined(exit, input);
	entry = find_entry(exit);
	if (chooses && !(entry && gst_exit_shares(exit, entry)) && (element->shares || !entry))
		entry = find_shared(exit, input) ?: entry;
	if (chooses && element->shares && exit->buffer->memory == exit->pad->last_memory &&
	    !(entry && gst_exit_shares(exit, entry)) && !is_copy(exit) && !gst_exit_repeats(exit) &&
	    input->last_exit > exit->topology->output->gap_until)
		return gst_exit_insert(exit, input, EVENT_REPEATED);
	if (entry)
		return match_exactly(exit, entry);
	if (match_corrected(exit, input, &frame))
		return frame;
	if ((gst_exit_repeats(exit) && !restamps(element)) || is_copy(exit))
		return gst_exit_continue(exit, input);
	return match_retimed(exit, input);
}

static struct gst_frame *match_source(const struct gst_exit *exit)
{
	struct gst_element *element = exit->element;
	struct gst_origin origin = { .key = exit->pts };
	struct gst_parent parent = { 0 };
	struct gst_frame *frame;
	int64_t queued;

	if (unlikely(!element->has_output)) {
		/*
		 * A source such as rtspsrc sends dummy packets of its own to open a firewall. They
		 * are not frames.
		 */
		if (gst_element_row(element) != element &&
		    !(element->behaviour.flags & GST_BEHAVIOUR_PIECES))
			return NULL;
		gst_source_start(exit->topology, element);
	}
	if (element->behaviour.flags & GST_BEHAVIOUR_APP && gst_app_dequeue(exit, &queued, &parent))
		origin.since = &queued;
	else
		parent = gst_handover_find(exit, &origin.flags);
	origin.stream = gst_element_stream(exit->topology, element);
	if (exit->buffer->head == GST_HEAD_RTP)
		return gst_rtp_receive(exit, NULL, origin);
	frame = gst_exit_originate(exit, NULL, origin);
	if (frame)
		gst_handover_receive(exit, frame, parent);
	return frame;
}

static struct gst_frame *match_by_role(const struct gst_exit *exit)
{
	enum gst_role role = exit->element->behaviour.role;
	struct gst_frame *frame;

	if (role == GST_ROLE_SOURCE)
		return match_source(exit);
	if (role == GST_ROLE_QUEUE)
		return match_queue(exit);
	if (exit->buffer->head == GST_HEAD_RTP && gst_relay_match(exit, &frame))
		return frame;
	if (gst_batch_match(exit, &frame))
		return frame;
	switch (role) {
	case GST_ROLE_DEPAYLOADER:
		return gst_depayloader_match(exit, &frame) ? frame : match_parsed(exit);
	case GST_ROLE_PARSER:
	case GST_ROLE_DEMUXER:
		return match_parsed(exit);
	case GST_ROLE_MUXER:
		return gst_muxer_match(exit);
	case GST_ROLE_MIXER:
		return gst_mixer_match(exit);
	default:
		return match_transformed(exit);
	}
}

struct gst_frame *gst_match(const struct gst_exit *exit)
{
	struct gst_frame *frame;

	exit->element->in_use = true;
	if (unlikely(gst_buffer_is_control(exit->buffer)))
		return NULL;
	frame = match_by_role(exit);
	exit->pad->last_pts = exit->pts;
	exit->pad->last_memory = exit->buffer->memory;
	return frame;
}
