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

/* What a queue passes over, it has leaked. */
static struct gst_frame *match_queue(const struct gst_exit *exit)
{
	struct gst_pad *input = gst_queue_input(exit->pad);
	struct gst_entry *entry, *copied = NULL;

	if (!input)
		return gst_exit_unseen(exit, NULL);
	list_for_each(&input->entries, entry, link) {
		if (is_same_buffer(exit, entry))
			break;
		/* A queue copies a shared buffer to mark the gap before it. */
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

/* The buffer itself, or else the oldest with its PTS. */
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

/* A new buffer takes in all the parts of its frame. */
static void absorb_parts(const struct gst_exit *exit, struct gst_entry *entry)
{
	struct gst_entry *part, *next;

	if (entry->buffer.tag == exit->tag)
		return;
	for (part = list_next(entry, link); part && is_part_of(part, entry); part = next) {
		next = list_next(part, link);
		/* One by one, the buffers of a list have yet to get their turn. */
		if (part->call == entry->call && exit->element->nature.role != GST_ROLE_PARSER)
			break;
		/* A codec's headers have the PTS of its first frame. */
		if (!part->counts || exit->element->nature.role == GST_ROLE_DECODER)
			gst_entry_withdraw(exit->topology, part);
	}
}

/* Whether the element has let go of all that came before @entry. */
static bool keeps_order(const struct gst_exit *exit, const struct gst_entry *entry)
{
	const struct gst_element *element = exit->element;
	enum gst_role role = element->nature.role;

	if (role == GST_ROLE_DECODER || role == GST_ROLE_ENCODER)
		return false;
	/* It has always answered at once, or it only chooses among buffers, as videorate does. */
	return (!element->delays && gst_exit_is_prompt(exit, entry)) ||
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
	struct gst_birth birth = { .stream = gst_exit_stream(exit, input), .key = exit->pts };
	struct gst_entry *first = input ? gst_pad_first(input) : NULL;
	struct gst_parent parent;
	struct gst_frame *frame;

	birth.stream.pieces = false;
	/* An element that pulls asks for headers and indexes too, and for the frame last of all. */
	if (first && !exit->chain && !exit->element->threaded)
		first = gst_pad_last(input);
	/* One chunk can hold several frames, and has been accounted for with the first. */
	if (!first && exit->chain && exit->chain->count) {
		birth.since = &exit->chain->start;
		birth.piece = exit->chain->buffers[exit->chain->count - 1].frame;
	} else if (first && !gst_entry_crossed_gap(exit->topology, first)) {
		birth.since = &first->time;
		birth.piece = first->buffer.frame;
	}
	if (exit->buffer->head == GST_HEAD_RTP)
		return gst_rtp_receive(exit, input, birth);
	if (gst_exit_repeats(exit))
		return gst_exit_continue(exit, input);
	frame = gst_exit_originate(exit, input, birth);
	if (!frame || !input)
		return frame;
	/* An element that pulls may cut many frames from the chunk that it read last. */
	if (birth.piece)
		input->last_piece = gst_frame_parent(birth.piece, input->upstream);
	else if (first || input->last_arrival <= exit->topology->output->gap_until)
		input->last_piece.stream.known = false;
	parent = birth.piece ? gst_pipe_cut(exit, birth.piece) : (struct gst_parent){ 0 };
	if (parent.stream.known)
		event_queue_edge(&exit->topology->output->event_queue, parent.stage,
				 frame->birthplace);
	else
		parent = input->last_piece;
	gst_frame_link(exit->topology->output, parent, frame, frame->birthplace);
	return frame;
}

/* The buffer is a frame cut from all that has come in since the last one. */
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
		    exit->element->nature.role != GST_ROLE_DEMUXER)
			break;
		gst_entry_withdraw(exit->topology, entry);
	}
	return frame;
}

static struct gst_frame *match_parsed(const struct gst_exit *exit)
{
	struct gst_pad *input = gst_exit_input(exit);
	struct gst_entry *entry;

	if (exit->element->nature.role == GST_ROLE_DEMUXER || !input)
		return match_joined(exit, input);
	entry = find_entry(exit);
	if (entry && (!is_piece(entry) || is_same_buffer(exit, entry)) &&
	    (entry->buffer.frame || !input->stream.pieces))
		return match_exactly(exit, entry);
	/* A camera's frames are whole already, even if their times have not been kept. */
	entry = gst_pad_last(input);
	if (entry && entry->buffer.frame && entry->buffer.frame->packets &&
	    !gst_exit_repeats(exit) && (input->frame_count == 1 || !exit->element->delays))
		return match_exactly(exit, entry);
	return match_joined(exit, input);
}

/* The oldest frame that a buffer with this PTS can contain. The others in it are absorbed. */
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

/* Nothing that went in has the buffer's PTS. */
static struct gst_frame *match_retimed(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_element *element = exit->element;
	enum gst_role role = element->nature.role;
	bool codec = role == GST_ROLE_DECODER || role == GST_ROLE_ENCODER;
	int64_t pts = gst_exit_input_pts(exit, input);
	struct gst_entry *entry = gst_pad_last(input);

	if (entry && !codec && !element->delays && gst_exit_is_prompt(exit, entry) &&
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

	/* With no times to go by, the order has to do, if every buffer has been seen. */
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
	return gst_exit_invent(exit, input, 0);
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
	return element->nature.role == GST_ROLE_PLAIN && element->delays && element->rewraps;
}

/*
 * A buffer with a new time, around memory that went in. The latest such input is the one, since an
 * earlier must have been freed for its address to come again.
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

	if (!entry || element->nature.role != GST_ROLE_DECODER ||
	    element->nature.media != GST_MEDIA_VIDEO)
		return false;
	if (element->answers && !element->delays && !element->retimes && entry->counts &&
	    gst_exit_is_prompt(exit, entry)) {
		*frame = match_exactly(exit, entry);
		return true;
	}
	if (!gst_exit_repeats(exit))
		return false;
	/* One that holds frames leaves some doubt which of them it was. */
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
	bool chooses = element->nature.role == GST_ROLE_PLAIN && !element->copies;
	struct gst_frame *frame;
	struct gst_entry *entry;

	if (!input)
		return gst_exit_unseen(exit, NULL);
	if (element->nature.role == GST_ROLE_DECODER && input->stream.pieces)
		return match_joined(exit, input);
	entry = find_entry(exit);
	if (chooses && !(entry && gst_exit_shares(exit, entry)) && (element->shares || !entry))
		entry = find_shared(exit, input) ?: entry;
	if (chooses && element->shares && exit->buffer->memory == exit->pad->last_memory &&
	    !(entry && gst_exit_shares(exit, entry)) && !is_copy(exit) && !gst_exit_repeats(exit) &&
	    input->last_exit > exit->topology->output->gap_until)
		return gst_exit_invent(exit, input, EVENT_REPEATED);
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
	struct gst_birth birth = { .key = exit->pts };
	struct gst_parent parent = { 0 };
	struct gst_frame *frame;
	int64_t queued;

	if (unlikely(!element->has_output)) {
		/*
		 * A camera's source makes up packets of its own, to open a way through a firewall.
		 */
		if (gst_element_row(element) != element &&
		    !(element->nature.habits & GST_HABIT_PIECES))
			return NULL;
		gst_source_start(exit->topology, element);
	}
	if (element->nature.habits & GST_HABIT_APP && gst_app_dequeue(exit, &queued, &parent))
		birth.since = &queued;
	else
		parent = gst_handover_find(exit, &birth.flags);
	birth.stream = gst_element_stream(exit->topology, element);
	if (exit->buffer->head == GST_HEAD_RTP)
		return gst_rtp_receive(exit, NULL, birth);
	frame = gst_exit_originate(exit, NULL, birth);
	if (frame)
		gst_handover_receive(exit, frame, parent);
	return frame;
}

static struct gst_frame *match_by_role(const struct gst_exit *exit)
{
	enum gst_role role = exit->element->nature.role;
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
	if (unlikely(gst_buffer_is_helper(exit->buffer)))
		return NULL;
	frame = match_by_role(exit);
	exit->pad->last_pts = exit->pts;
	exit->pad->last_memory = exit->buffer->memory;
	return frame;
}
