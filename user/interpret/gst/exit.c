// SPDX-License-Identifier: MIT
#include "interpret/gst/exit.h"

#include "base/util.h"

/* Timestamps this far apart are on different timelines. x264enc, for one, adds 1000 hours. */
#define PTS_JUMP (60 * NS_PER_S)

/* How long to wait for a stream to show its source, on joining a pipeline that is running. */
#define SOURCE_PATIENCE NS_PER_S

bool gst_exit_saw_all(const struct gst_exit *exit)
{
	return exit->element->from_start &&
	       exit->topology->output->gap_until < exit->element->first_seen;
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
	return exit->element->nature.role == GST_ROLE_ENCODER &&
	       !pts_are_far(pts_minus(exit->pts, exit->element->info.pts_shift), entry->buffer.pts);
}

int64_t gst_exit_input_pts(const struct gst_exit *exit, struct gst_pad *input)
{
	const struct gst_entry *first = TAILQ_FIRST(&input->entries);

	if (exit->pts == GST_RECORD_NO_PTS)
		return GST_RECORD_NO_PTS;
	while (first && first->buffer.pts == GST_RECORD_NO_PTS && !input->matched)
		first = TAILQ_NEXT(first, link);
	if (first && first->buffer.pts != GST_RECORD_NO_PTS &&
	    pts_are_far(pts_minus(exit->pts, input->pts_shift), first->buffer.pts)) {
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
	return MAX(MIN(exit->work, exit->topology->output->now - MAX(time, exit->woke)), 0);
}

/* An element's own thread waits for input too, and cannot have worked before that came. */
static int64_t exit_work(const struct gst_exit *exit)
{
	if (exit->element->threaded)
		return gst_exit_work_since(exit, exit->element->last_arrival);
	return MAX(exit->work, 0);
}

struct gst_frame *gst_exit_pass(const struct gst_exit *exit, struct gst_entry *entry, uint8_t flags)
{
	struct gst_frame *frame = gst_frame_get(entry->buffer.frame);
	struct gst_element *element = exit->element;
	struct gst_pad *input = entry->pad;

	element->delays |= !gst_exit_is_prompt(exit, entry);
	element->rewraps |= entry->buffer.tag != exit->tag;
	if (!element->threaded && entry->thread != exit->topology->output->thread &&
	    element->nature.role != GST_ROLE_QUEUE) {
		/* So the time in its calls may have been spent waiting for that thread. */
		element->threaded = true;
		input->work = 0;
		gst_element_flag(exit->topology, element, STAGE_ASYNC);
	}
	if (element->threaded && input->calls)
		flags |= EVENT_PRESSED;
	input->matched |= !(flags & EVENT_UNTIMED);
	input->flushed = false;
	gst_entry_complete(exit->topology, entry, exit_work(exit), flags);
	return frame;
}

struct gst_frame *gst_exit_continue(const struct gst_exit *exit, struct gst_pad *input)
{
	const struct gst_visit *visit = exit->visit;

	/* A thread that sends reports now and then, as for RTCP, waits in between. */
	if (input && visit)
		gst_pad_charge(exit->topology, input, exit_work(exit));
	for (size_t i = 0; visit && i < visit->count; i++)
		if (visit->buffers[i].pts == exit->pts &&
		    (exit->pts != GST_RECORD_NO_PTS || visit->buffers[i].tag == exit->tag))
			return gst_frame_get(visit->buffers[i].frame);
	return NULL;
}

struct gst_stream gst_exit_stream(const struct gst_exit *exit, const struct gst_pad *input)
{
	struct gst_output *output = exit->topology->output;
	struct gst_element *element = exit->element;
	struct gst_stream stream = input ? input->stream : (struct gst_stream){ 0 };

	if (!stream.known) {
		if (!gst_exit_saw_all(exit) && output->now - element->first_seen < SOURCE_PATIENCE)
			return stream;
		stream = gst_element_stream(exit->topology, element);
	}
	if (element->nature.role == GST_ROLE_DEMUXER) {
		if (!exit->pad->stream.known || exit->pad->stream.opening != stream.opening) {
			exit->pad->stream = stream;
			exit->pad->stream.id = outlet_stream(
				&output->outlet, "%s:%s", output->outlet.names->streams[stream.id],
				exit->pad->name);
		}
		return exit->pad->stream;
	}
	return stream;
}

static void exit_report(const struct gst_exit *exit, const struct gst_frame *frame,
			enum event_kind kind, int64_t time, int64_t work, uint8_t flags)
{
	struct event event = gst_frame_event(exit->topology->output, frame, kind,
					     gst_element_stage(exit->topology, exit->element));

	event.time = time;
	event.arg = MIN(work, EVENT_TIME_LIMIT);
	event.flags = flags;
	outlet_add(&exit->topology->output->outlet, event);
	if (frame->stream.pieces)
		gst_element_flag(exit->topology, exit->element, STAGE_PIECES);
}

struct gst_frame *gst_exit_originate(const struct gst_exit *exit, struct gst_pad *input,
				     struct gst_stream stream, const struct gst_entry *entry)
{
	int64_t now = exit->topology->output->now, work = exit_work(exit);
	int64_t begin = entry ? MIN(entry->time, now) : now - work;
	bool timed = entry || exit->work != GST_WORK_UNKNOWN;
	struct gst_frame *frame;

	if (!stream.known)
		return NULL;
	frame = gst_element_new_frame(exit->topology, exit->element, stream, exit->pts, begin);
	if (!frame)
		return NULL;
	if (entry && entry->buffer.frame) {
		frame->start = entry->buffer.frame->start;
		frame->timed = entry->buffer.frame->timed;
		frame->unseen = entry->buffer.frame->unseen;
		if (entry->buffer.frame->overall == GST_STAGE_UNNAMED)
			frame->overall = GST_STAGE_UNNAMED;
	}
	if (input) {
		work += input->work;
		input->work = 0;
	}
	if (timed)
		exit_report(exit, frame, EVENT_BEGIN, begin, 0, 0);
	exit_report(exit, frame, EVENT_END, now, work, timed ? 0 : EVENT_UNTIMED);
	return frame;
}

struct gst_frame *gst_exit_invent(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_frame *frame =
		gst_exit_originate(exit, input, gst_exit_stream(exit, input), NULL);

	if (frame)
		frame->overall = GST_STAGE_UNNAMED;
	return frame;
}

struct gst_frame *gst_exit_unseen(const struct gst_exit *exit, struct gst_pad *input)
{
	struct gst_stream stream = gst_exit_stream(exit, input);
	int64_t now = exit->topology->output->now;
	struct gst_frame *frame;

	if (!stream.known || gst_exit_repeats(exit))
		return NULL;
	frame = gst_element_new_frame(exit->topology, exit->element, stream, exit->pts, now);
	if (!frame)
		return NULL;
	frame->timed = false;
	/* Otherwise it came over a link that was only made while its push was blocked. */
	frame->unseen = !gst_exit_saw_all(exit);
	if (stream.mixed)
		frame->overall = GST_STAGE_UNNAMED;
	/* Keys that count up here must not be taken for those of frames that are open. */
	if (exit->pts == GST_RECORD_NO_PTS)
		frame->key = -1 - frame->key;
	exit_report(exit, frame, EVENT_END, now, 0, frame->unseen ? 0 : EVENT_UNTIMED);
	if (input)
		input->last_exit = now;
	return frame;
}
