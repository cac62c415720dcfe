// SPDX-License-Identifier: MIT
#include "interpret/gst/exit.h"

#include "interpret/gst/facts.h"
#include "base/util.h"
#include "interpret/gst/stream.h"

/* Timestamps this far apart are on different timelines. x264enc, for one, adds 1000 hours. */
#define PTS_JUMP (60 * NS_PER_S)

/*
 * When we attach to a running pipeline, an element's input has no known stream at first. Wait this
 * long for a frame from the source before naming a stream after the element.
 */
#define SOURCE_TIMEOUT NS_PER_S

struct gst_pad *gst_exit_input(const struct gst_exit *exit)
{
	struct gst_pad *pad = exit->element->inputs;

	if (exit->chain)
		return exit->chain->pad;
	while (pad && pad->next && !pad->entry_count)
		pad = pad->next;
	return pad;
}

void gst_exit_settle_older(const struct gst_exit *exit, struct gst_entry *entry,
			   void (*settle)(struct gst_topology *, struct gst_entry *))
{
	struct gst_entry *older;

	while ((older = gst_pad_first(entry->pad)) != entry) {
		if (older->buffer.frame == entry->buffer.frame)
			gst_entry_hand_on(older, entry);
		settle(exit->topology, older);
	}
}

void gst_exit_overtake(const struct gst_exit *exit, const struct gst_entry *entry)
{
	struct gst_entry *older, *next;
	bool awaited = false;

	gst_entry_for_each(older, next, entry->pad) {
		if (older == entry)
			break;
		if (older->counts)
			gst_frame_blame(older->buffer.frame, &awaited);
		/* After a seek, a decoder works through frames that nobody asked to see. */
		if (entry->pad->flushed && older->buffer.pts < entry->buffer.pts) {
			if (older->counts && exit->element->behaviour.role == GST_ROLE_DECODER)
				gst_facts_note_skip(exit->topology, exit->element);
			gst_entry_withdraw(exit->topology, older);
		} else if (++older->overtaken > EVENT_MAX_REORDERING && !awaited) {
			gst_entry_give_up(exit->topology, older);
		}
	}
}

/* A PTS can be any 64 bits, so these wrap. */
static int64_t pts_minus(int64_t a, int64_t b)
{
	return (int64_t)((uint64_t)a - (uint64_t)b);
}

static bool pts_are_far(int64_t a, int64_t b)
{
	return pts_minus(a, b) > PTS_JUMP || pts_minus(a, b) < -PTS_JUMP;
}

static bool exit_fits_stated_shift(const struct gst_exit *exit, const struct gst_entry *entry)
{
	return exit->element->behaviour.role == GST_ROLE_ENCODER &&
	       !pts_are_far(pts_minus(exit->pts, exit->element->info.pts_shift), entry->buffer.pts);
}

/* An encoder that shifts timestamps, as x264enc does, chooses a new shift after each seek. */
static bool shifts_anew(const struct gst_pad *input)
{
	return input->flushed && input->pts_shift &&
	       input->element->behaviour.role == GST_ROLE_ENCODER;
}

int64_t gst_exit_input_pts(const struct gst_exit *exit, struct gst_pad *input)
{
	const struct gst_entry *first = gst_pad_first(input);

	if (exit->pts == GST_RECORD_NO_PTS)
		return GST_RECORD_NO_PTS;
	while (first && first->buffer.pts == GST_RECORD_NO_PTS && !input->matched)
		first = list_next(first, link);
	if (first && first->buffer.pts != GST_RECORD_NO_PTS &&
	    (shifts_anew(input) ||
	     pts_are_far(pts_minus(exit->pts, input->pts_shift), first->buffer.pts))) {
		/* Only the first frame out is known to be the first that went in. */
		if (input->flushed || (!input->matched && gst_exit_saw_all(exit)))
			input->pts_shift = pts_minus(exit->pts, first->buffer.pts);
		else if (!input->matched && exit_fits_stated_shift(exit, first))
			input->pts_shift = exit->element->info.pts_shift;
		else if (!input->matched)
			return GST_RECORD_NO_PTS;
	}
	return pts_minus(exit->pts, input->pts_shift);
}

int64_t gst_exit_work_since(const struct gst_exit *exit, int64_t time)
{
	return MAX(MIN(exit->work, exit->topology->output->now - MAX(time, exit->stretch->woke)),
		   0);
}

/*
 * The working time for this output. If the element has its own thread, that thread also waits for
 * input, and cannot have worked on a buffer before it arrived. Where those waits are recorded,
 * count from the arrival of @entry, and the waits are subtracted later. Otherwise count from the
 * latest arrival, since the thread may have been waiting for that buffer.
 */
static int64_t exit_work(const struct gst_exit *exit, const struct gst_entry *entry)
{
	const struct gst_stretch *stretch = exit->stretch;

	if (!exit->element->threaded)
		return MAX(exit->work, 0);
	if (entry && (exit->element->is_woken || (stretch->shows_waits && !stretch->waited)))
		return gst_exit_work_since(exit, entry->time);
	return gst_exit_work_since(exit, exit->element->last_arrival);
}

/*
 * A frame may be split by a tee and joined again, for instance to attach inference results to it.
 * The joining element gets it on several pads but gives it out once, so withdraw the other entries.
 */
static void withdraw_other_branches(const struct gst_exit *exit, const struct gst_entry *entry)
{
	enum gst_role role = exit->element->behaviour.role;

	if (role != GST_ROLE_PLAIN && role != GST_ROLE_JOINER)
		return;
	for (struct gst_pad *pad = exit->element->inputs; pad; pad = pad->next) {
		struct gst_entry *other = gst_pad_first(pad);

		if (other && pad != entry->pad && !pad->matched && other->counts &&
		    other->buffer.frame == entry->buffer.frame)
			gst_entry_withdraw(exit->topology, other);
	}
}

struct gst_frame *gst_exit_pass(const struct gst_exit *exit, struct gst_entry *entry, uint8_t flags)
{
	struct gst_frame *frame = gst_frame_get(entry->buffer.frame);
	struct gst_element *element = exit->element;
	struct gst_pad *input = entry->pad;

	*(gst_exit_is_prompt(exit, entry) ? &element->outputs_in_call : &element->outputs_later) =
		true;
	*(gst_exit_shares(exit, entry) ? &element->shares : &element->copies) = true;
	element->rewraps |= entry->buffer.tag != exit->tag;
	/* A gate that gives out a buffer after its call has returned is not a gate after all. */
	if (unlikely(element->outputs_later && element->behaviour.role == GST_ROLE_GATE && frame &&
		     !frame->stream.pieces))
		element->behaviour.role = GST_ROLE_PLAIN;
	if (unlikely(input->next || input != element->inputs))
		withdraw_other_branches(exit, entry);
	if (!element->threaded && entry->thread != exit->topology->output->thread && frame &&
	    element->behaviour.role != GST_ROLE_QUEUE) {
		/*
		 * The element has its own thread. The time in calls into it may have been spent
		 * waiting for that thread, so it is not counted as work.
		 */
		element->threaded = true;
		input->work = 0;
		gst_element_flag(exit->topology, element, STAGE_ASYNC | STAGE_AWAITS_INPUT);
	}
	element->is_woken |= element->threaded && exit->stretch->waker == entry->thread;
	if (element->threaded && input->calls)
		flags |= EVENT_PRESSED;
	input->matched |= !(flags & EVENT_UNTIMED);
	input->flushed = false;
	gst_entry_complete(exit->topology, entry, exit_work(exit, entry), flags);
	return frame;
}

struct gst_frame *gst_exit_continue(const struct gst_exit *exit, struct gst_pad *input)
{
	const struct gst_chain *chain = exit->chain;

	/*
	 * Outside a call, the time is not work: a thread that sends RTCP reports, say, waits
	 * between them.
	 */
	if (input && chain)
		gst_pad_charge(exit->topology, input, exit_work(exit, NULL));
	for (size_t i = 0; chain && i < chain->count; i++)
		if (chain->buffers[i].pts == exit->pts &&
		    (exit->pts != GST_RECORD_NO_PTS || chain->buffers[i].tag == exit->tag))
			return gst_frame_get(chain->buffers[i].frame);
	return NULL;
}

/*
 * Name the stream of a demuxer's pad. For a network source, the first video pad gets the source's
 * name, as with RTP, and the first audio pad gets "NAME:audio". Any other pad gets "NAME:PAD".
 */
static uint32_t demuxed_stream(const struct gst_exit *exit, struct gst_stream stream)
{
	uint32_t *first = &exit->element->first_pads[exit->media];

	*first = *first ?: exit->pad->serial;
	if (!stream.remote || !exit->media || *first != exit->pad->serial)
		return gst_stream_derive(exit->topology, stream, exit->pad->name);
	return exit->media == GST_MEDIA_AUDIO ? gst_stream_derive(exit->topology, stream, "audio") :
						stream.id;
}

struct gst_stream gst_exit_stream(const struct gst_exit *exit, const struct gst_pad *input)
{
	struct gst_output *output = exit->topology->output;
	struct gst_element *element = exit->element;
	struct gst_stream stream = input ? input->stream : (struct gst_stream){ 0 };

	if (!stream.known) {
		/*
		 * Leave the stream unknown for a while, and for as long as buffers without a frame
		 * arrive, such as the packets of a frame that began before the recording.
		 */
		if (!gst_exit_saw_all(exit) &&
		    (output->now - element->first_seen < SOURCE_TIMEOUT ||
		     (input && input->last_arrival >= element->first_seen)))
			return stream;
		stream = gst_element_stream(exit->topology, element);
	}
	if (element->behaviour.role != GST_ROLE_DEMUXER)
		return stream;
	if (!exit->pad->stream.known || exit->pad->demuxed_from != stream.opening) {
		gst_stream_put(output, exit->pad->stream);
		exit->pad->demuxed_from = stream.opening;
		stream.id = demuxed_stream(exit, stream);
		exit->pad->stream = gst_stream_open(exit->topology, stream);
	}
	return exit->pad->stream;
}

static void exit_report(const struct gst_exit *exit, const struct gst_frame *frame,
			enum event_kind kind, int64_t time, int64_t work, uint8_t flags)
{
	struct event event = gst_event(exit->topology->output, kind, frame->first_stage);

	event.time = time;
	event.work = MIN(work, EVENT_TIME_LIMIT);
	event.flags = flags;
	gst_frame_emit(exit->topology->output, frame, event);
	if (frame->stream.pieces)
		gst_element_flag(exit->topology, exit->element, STAGE_PIECES);
}

struct gst_frame *gst_exit_originate(const struct gst_exit *exit, struct gst_pad *input,
				     struct gst_origin origin)
{
	int64_t now = exit->topology->output->now, work = exit_work(exit, NULL);
	int64_t begin = origin.since ? MIN(*origin.since, now) : now - work;
	bool timed = origin.since || exit->work != GST_WORK_UNKNOWN;
	struct gst_frame *frame;

	if (!origin.stream.known)
		return NULL;
	frame = gst_frame_new(exit->topology, exit->element, origin.stream, origin.key, begin);
	if (!frame)
		return NULL;
	if (origin.piece) {
		frame->start = origin.piece->start;
		frame->timed = origin.piece->timed;
		frame->unseen = origin.piece->unseen;
		if (origin.piece->overall == GST_STAGE_UNNAMED)
			frame->overall = GST_STAGE_UNNAMED;
	}
	if (input) {
		work += input->work;
		input->work = 0;
	}
	if (timed)
		exit_report(exit, frame, EVENT_BEGIN, begin, 0, 0);
	exit_report(exit, frame, EVENT_END, now, work, origin.flags | (timed ? 0 : EVENT_UNTIMED));
	return frame;
}

struct gst_frame *gst_exit_insert(const struct gst_exit *exit, struct gst_pad *input, uint8_t flags)
{
	struct gst_origin origin = { .stream = gst_exit_stream(exit, input),
				     .key = exit->pts,
				     .flags = flags };
	struct gst_frame *frame;

	/* A frame from the source may have the same PTS, so the key must differ from the PTS. */
	if (origin.key != GST_RECORD_NO_PTS)
		origin.key = (int64_t)((uint64_t)origin.key + 1);
	frame = gst_exit_originate(exit, input, origin);
	if (frame)
		frame->overall = GST_STAGE_UNNAMED;
	return frame;
}

struct gst_frame *gst_exit_unseen(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_stream stream = gst_exit_stream(exit, input);
	int64_t now = exit->topology->output->now;
	struct gst_frame *frame;

	if (!stream.known || gst_exit_repeats(exit) || exit->buffer->head == GST_HEAD_RTP)
		return NULL;
	frame = exit->pts == GST_RECORD_NO_PTS ?
			gst_frame_new_without_pts(exit->topology, exit->element, stream, now) :
			gst_frame_new(exit->topology, exit->element, stream, exit->pts, now);
	if (!frame)
		return NULL;
	frame->timed = false;
	/*
	 * If we did see everything, the buffer came over a link that was made while its push was
	 * blocked.
	 */
	frame->unseen = !gst_exit_saw_all(exit);
	if (stream.mixed)
		frame->overall = GST_STAGE_UNNAMED;
	exit_report(exit, frame, EVENT_END, now, 0, frame->unseen ? 0 : EVENT_UNTIMED);
	if (input)
		input->last_exit = now;
	return frame;
}
