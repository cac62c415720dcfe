// SPDX-License-Identifier: MIT
#include "interpret/gst/match.h"

#include <string.h>

#include "interpret/gst/app.h"
#include "interpret/gst/mix.h"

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

static void settle_older(const struct gst_exit *exit, const struct gst_entry *entry,
			 void (*settle)(struct gst_topology *, struct gst_entry *))
{
	struct gst_entry *older, *next;

	gst_entry_for_each(older, next, entry->pad) {
		if (older == entry)
			break;
		settle(exit->topology, older);
	}
}

/* The input that the element is most likely working for. */
static struct gst_pad *likely_input(const struct gst_exit *exit)
{
	struct gst_pad *pad = exit->element->inputs;

	if (exit->visit)
		return exit->visit->pad;
	while (pad && pad->next && !pad->entry_count)
		pad = pad->next;
	return pad;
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
	TAILQ_FOREACH(entry, &input->entries, link) {
		if (is_same_buffer(exit, entry))
			break;
		/* A queue copies a shared buffer to mark the gap before it. */
		if (!copied && entry->buffer.pts == exit->pts && exit->pts != GST_RECORD_NO_PTS)
			copied = entry;
	}
	entry = entry ?: copied;
	if (entry) {
		settle_older(exit, entry, gst_entry_drop);
		return gst_exit_pass(exit, entry, 0);
	}
	if (exit->element->nature.habits & GST_HABIT_POURS && input->entry_count &&
	    gst_exit_saw_all(exit))
		return gst_exit_pass(exit, TAILQ_FIRST(&input->entries), EVENT_UNTIMED);
	return gst_exit_unseen(exit, input);
}

/* Those that @entry passes may still follow, but not from further back than any codec reorders. */
static void overtake(const struct gst_exit *exit, const struct gst_entry *entry)
{
	struct gst_entry *older, *next;

	gst_entry_for_each(older, next, entry->pad) {
		if (older == entry)
			break;
		/* After a seek, a decoder works through frames that nobody asked to see. */
		if (entry->pad->flushed && older->buffer.pts < entry->buffer.pts)
			gst_entry_withdraw(exit->topology, older);
		else if (++older->overtaken > EVENT_MAX_REORDERING)
			gst_entry_give_up(exit->topology, older);
	}
}

static struct gst_frame *match_reordered(const struct gst_exit *exit)
{
	struct gst_entry *entry;
	int budget = MAX_SEARCH;

	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		for (entry = TAILQ_FIRST(&pad->entries); entry && budget--;
		     entry = TAILQ_NEXT(entry, link)) {
			if (entry->buffer.tag == exit->tag) {
				overtake(exit, entry);
				return gst_exit_pass(exit, entry, 0);
			}
		}
		budget = MAX_SEARCH;
	}
	return gst_exit_unseen(exit, likely_input(exit));
}

/* videorate decides on each frame when the next arrives, unless it only drops. */
static struct gst_frame *match_rate(const struct gst_exit *exit)
{
	struct gst_pad *input = likely_input(exit);
	struct gst_entry *entry = input ? TAILQ_LAST(&input->entries, gst_entries) : NULL;

	if (entry && gst_exit_is_prompt(exit, entry) && entry->buffer.pts != exit->pts &&
	    (input->matched || input->entry_count > 1 || !gst_exit_saw_all(exit)))
		entry = TAILQ_PREV(entry, gst_entries, link);
	if (!entry)
		return gst_exit_invent(exit, input);
	settle_older(exit, entry, gst_entry_drop);
	return gst_exit_pass(exit, entry,
			     gst_entry_crossed_gap(exit->topology, entry) ? EVENT_UNTIMED : 0);
}

/* The buffer itself, or else the oldest with its PTS. */
static struct gst_entry *find_in_pad(const struct gst_exit *exit, struct gst_pad *pad)
{
	struct gst_entry *entry = TAILQ_LAST(&pad->entries, gst_entries), *same_pts = NULL;
	int budget = MAX_SEARCH;
	int64_t pts;

	if (!entry || (is_same_buffer(exit, entry) && gst_exit_is_prompt(exit, entry)))
		return entry;
	pts = gst_exit_input_pts(exit, pad);
	for (entry = TAILQ_FIRST(&pad->entries); entry && budget--;
	     entry = TAILQ_NEXT(entry, link)) {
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

	if (exit->visit)
		return find_in_pad(exit, exit->visit->pad);
	for (struct gst_pad *pad = exit->element->inputs; pad && !entry; pad = pad->next)
		entry = find_in_pad(exit, pad);
	return entry;
}

/* A new buffer takes in all the parts of its frame. */
static void absorb_parts(const struct gst_exit *exit, const struct gst_entry *entry)
{
	struct gst_entry *part, *next;

	if (entry->buffer.tag == exit->tag || entry->buffer.pts == GST_RECORD_NO_PTS)
		return;
	for (part = TAILQ_NEXT(entry, link); part && part->buffer.pts == entry->buffer.pts;
	     part = next) {
		next = TAILQ_NEXT(part, link);
		/* One by one, the buffers of a list have yet to get their turn. */
		if (part->call == entry->call && exit->element->nature.role != GST_ROLE_PARSER)
			break;
		/* A codec's headers have the PTS of its first frame. */
		if (!part->counts || exit->element->nature.role == GST_ROLE_DECODER)
			gst_entry_withdraw(exit->topology, part);
	}
}

static struct gst_frame *match_exactly(const struct gst_exit *exit, struct gst_entry *entry)
{
	const struct gst_element *element = exit->element;
	enum gst_role role = element->nature.role;
	bool codec = role == GST_ROLE_DECODER || role == GST_ROLE_ENCODER;

	/* An element that has always answered at once is not still holding an earlier buffer. */
	if (!codec && !element->delays && gst_exit_is_prompt(exit, entry)) {
		entry->pad->matched = true;
		settle_older(exit, entry, gst_entry_give_up);
	} else {
		overtake(exit, entry);
	}
	absorb_parts(exit, entry);
	return gst_exit_pass(exit, entry, 0);
}

/* The buffer is a frame cut from all that has come in since the last one. */
static struct gst_frame *match_joined(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_stream stream = gst_exit_stream(exit, input);
	struct gst_entry *first = input ? TAILQ_FIRST(&input->entries) : NULL, *entry, *next;
	struct gst_frame *frame;

	stream.pieces = false;
	/* An element that pulls asks for headers and indexes too, and for the frame last of all. */
	if (first && !exit->visit && !exit->element->threaded)
		first = TAILQ_LAST(&input->entries, gst_entries);
	if (first && gst_entry_crossed_gap(exit->topology, first))
		first = NULL;
	if (gst_exit_repeats(exit))
		frame = gst_exit_continue(exit, input);
	else
		frame = gst_exit_originate(exit, input, stream, first);
	if (!input)
		return frame;
	gst_entry_for_each(entry, next, input) {
		/* A whole frame with a later time is still to come. */
		if (entry->counts && !is_piece(entry) && exit->pts != GST_RECORD_NO_PTS &&
		    entry->buffer.pts > exit->pts && gst_exit_is_prompt(exit, entry))
			break;
		gst_entry_withdraw(exit->topology, entry);
	}
	return frame;
}

static struct gst_frame *match_parsed(const struct gst_exit *exit)
{
	struct gst_entry *entry = find_entry(exit);

	if (entry && exit->element->nature.role != GST_ROLE_DEMUXER &&
	    (!is_piece(entry) || is_same_buffer(exit, entry)) && entry->buffer.frame)
		return match_exactly(exit, entry);
	return match_joined(exit, likely_input(exit));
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
	struct gst_entry *entry = TAILQ_LAST(&input->entries, gst_entries);

	if (entry && !codec && !element->delays && gst_exit_is_prompt(exit, entry) &&
	    (input->entry_count == 1 || pts == GST_RECORD_NO_PTS)) {
		element->retimes = true;
		for (entry = TAILQ_FIRST(&input->entries); !gst_exit_is_prompt(exit, entry);)
			entry = TAILQ_NEXT(entry, link);
		settle_older(exit, entry, gst_entry_give_up);
		return gst_exit_pass(exit, entry, 0);
	}

	entry = pts == GST_RECORD_NO_PTS ? NULL : absorb_up_to(exit, input, pts);
	if (entry) {
		element->retimes = true;
		overtake(exit, entry);
		return gst_exit_pass(exit, entry, 0);
	}

	/* With no times to go by, the order has to do, if every buffer has been seen. */
	entry = oldest_frame(exit, input);
	if (entry && (entry->buffer.pts == GST_RECORD_NO_PTS ||
		      (pts == GST_RECORD_NO_PTS && exit->pts != GST_RECORD_NO_PTS))) {
		element->retimes = true;
		if (gst_exit_saw_all(exit))
			return gst_exit_pass(exit, entry, 0);
		entry->buffer.frame->timed = false;
		return gst_exit_pass(exit, entry, EVENT_UNTIMED);
	}

	if (exit->pts == GST_RECORD_NO_PTS || role == GST_ROLE_PAYLOADER)
		return gst_exit_continue(exit, input);
	if (!gst_exit_saw_all(exit) && (codec || !input->matched))
		return gst_exit_unseen(exit, input);
	element->retimes = true;
	return gst_exit_invent(exit, input);
}

/* A tee gives the buffer that it was given to each branch in turn. */
static bool is_copy(const struct gst_exit *exit)
{
	for (size_t i = 0; exit->visit && i < exit->visit->count; i++)
		if (exit->visit->buffers[i].tag == exit->tag &&
		    exit->visit->buffers[i].pts == exit->pts)
			return true;
	return false;
}

/* A filter that holds frames back, as deinterlace does, can give two of them the same PTS. */
static bool restamps(const struct gst_element *element)
{
	return element->nature.role == GST_ROLE_PLAIN && element->delays && element->rewraps;
}

static struct gst_frame *match_transformed(const struct gst_exit *exit)
{
	struct gst_pad *input = likely_input(exit);
	struct gst_entry *entry;

	if (!input)
		return gst_exit_unseen(exit, NULL);
	if (exit->element->nature.role == GST_ROLE_DECODER && input->stream.pieces)
		return match_joined(exit, input);
	entry = find_entry(exit);
	if (entry)
		return match_exactly(exit, entry);
	if ((gst_exit_repeats(exit) && !restamps(exit->element)) || is_copy(exit))
		return gst_exit_continue(exit, input);
	return match_retimed(exit, input);
}

static struct gst_frame *match_by_role(const struct gst_exit *exit)
{
	switch (exit->element->nature.role) {
	case GST_ROLE_SOURCE:
		if (unlikely(exit->element->leaks))
			gst_app_report_leaks(exit->topology, exit->element);
		return gst_exit_originate(exit, NULL,
					  gst_element_stream(exit->topology, exit->element), NULL);
	case GST_ROLE_QUEUE:
		return match_queue(exit);
	case GST_ROLE_REORDER:
		return match_reordered(exit);
	case GST_ROLE_RATE:
		return match_rate(exit);
	case GST_ROLE_PARSER:
	case GST_ROLE_DEMUXER:
		return match_parsed(exit);
	case GST_ROLE_MUXER:
	case GST_ROLE_MIXER:
		return gst_mix(exit);
	default:
		return match_transformed(exit);
	}
}

struct gst_frame *gst_match(const struct gst_exit *exit)
{
	struct gst_frame *frame = match_by_role(exit);

	exit->pad->last_pts = exit->pts;
	return frame;
}
