// SPDX-License-Identifier: MIT
#include "interpret/gst/entry.h"

#include "base/util.h"
#include "interpret/gst/app.h"

/* An element that holds more has lost them, or gives them out in a way that we cannot follow. */
#define MAX_ENTRIES 65536
#define MAX_MIXER_ENTRIES 1024

/* Work that no frame has taken with it is reported by itself once there is this much. */
#define MAX_UNREPORTED_WORK (100 * NS_PER_MS)

static bool mixes(const struct gst_element *element)
{
	return element->nature.role == GST_ROLE_MUXER || element->nature.role == GST_ROLE_MIXER;
}

static inline struct event entry_event(struct gst_topology *topology, const struct gst_entry *entry,
				       enum event_kind kind)
{
	return gst_frame_event(topology->output, entry->buffer.frame, kind,
			       gst_element_stage(topology, entry->pad->element));
}

static void entry_free(struct gst_topology *topology, struct gst_entry *entry)
{
	TAILQ_REMOVE(&entry->pad->entries, entry, link);
	entry->pad->entry_count--;
	gst_frame_put(topology->output, entry->buffer.frame);
	TAILQ_NEXT(entry, link) = topology->spare_entries;
	topology->spare_entries = entry;
}

bool gst_entry_crossed_gap(const struct gst_topology *topology, const struct gst_entry *entry)
{
	return entry->arrival <= topology->output->gap_until;
}

void gst_entry_begin(struct gst_topology *topology, struct gst_entry *entry)
{
	struct event event;

	if (!entry->counts || entry->begun)
		return;
	/* A full queue keeps the caller waiting outside until another buffer leaves. */
	if (entry->pad->element->nature.role == GST_ROLE_QUEUE)
		entry->time = MAX(entry->time, entry->pad->last_exit);
	event = entry_event(topology, entry, EVENT_BEGIN);
	event.time = entry->time;
	event.thread = entry->thread;
	outlet_add(&topology->output->outlet, event);
	entry->begun = true;
}

void gst_entry_complete(struct gst_topology *topology, struct gst_entry *entry, int64_t work,
			uint8_t flags)
{
	struct gst_pad *pad = entry->pad;

	if (entry->counts) {
		struct event event = entry_event(topology, entry, EVENT_END);

		gst_entry_begin(topology, entry);
		event.arg = MIN(pad->work + work, EVENT_TIME_LIMIT);
		event.flags = flags;
		pad->work = 0;
		outlet_add(&topology->output->outlet, event);
		if (entry->buffer.frame->stream.pieces)
			gst_element_flag(topology, pad->element, STAGE_PIECES);
	} else {
		gst_pad_charge(topology, pad, work);
	}
	pad->last_exit = topology->output->now;
	entry_free(topology, entry);
}

static void entry_lose(struct gst_topology *topology, struct gst_entry *entry, bool known)
{
	if (entry->counts) {
		struct event event =
			entry_event(topology, entry, known ? EVENT_DROP : EVENT_ABANDON);

		outlet_add(&topology->output->outlet, event);
		gst_frame_mark(topology->output, entry->buffer.frame,
			       known ? GST_JOURNEY_DROPPED : GST_JOURNEY_UNKNOWN);
	}
	entry_free(topology, entry);
}

void gst_entry_drop(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->pad->unwanted)
		gst_entry_withdraw(topology, entry);
	else
		entry_lose(topology, entry, !gst_entry_crossed_gap(topology, entry));
}

void gst_entry_abandon(struct gst_topology *topology, struct gst_entry *entry)
{
	entry_lose(topology, entry, false);
}

void gst_entry_leave(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->pad->element->nature.role == GST_ROLE_QUEUE)
		gst_entry_begin(topology, entry);
	gst_frame_mark(topology->output, entry->buffer.frame, GST_JOURNEY_ONGOING);
	entry_free(topology, entry);
}

void gst_entry_withdraw(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->begun) {
		struct event event = entry_event(topology, entry, EVENT_WITHDRAW);

		outlet_add(&topology->output->outlet, event);
	}
	entry_free(topology, entry);
}

/* Whether all that goes into the element is meant to come out, one for one. */
static bool owes_output(const struct gst_entry *entry)
{
	const struct gst_element *element = entry->pad->element;

	/* Whatever an element would have made of a frame, stopping it throws that away. */
	if (element->stopped && !entry->pad->ended && entry->begun &&
	    !entry->buffer.frame->stream.pieces)
		return true;
	switch (element->nature.role) {
	case GST_ROLE_QUEUE:
	case GST_ROLE_GATE:
	case GST_ROLE_RATE:
		return true;
	case GST_ROLE_DECODER:
		return !element->retimes && entry->buffer.pts != GST_RECORD_NO_PTS &&
		       entry->counts && !entry->buffer.frame->stream.pieces;
	case GST_ROLE_ENCODER:
		return element->nature.habits & GST_HABIT_ONE_FOR_ONE && !element->retimes &&
		       entry->buffer.pts != GST_RECORD_NO_PTS;
	case GST_ROLE_PLAIN:
		/* New buffers that come out later may each be made of several. */
		return entry->pad->matched && !element->retimes &&
		       !(element->delays && element->rewraps);
	default:
		return false;
	}
}

/* A mixer has passed it on in some buffer, and there is no telling which. */
static void entry_complete_unseen(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->counts) {
		entry->buffer.frame->timed = false;
		gst_frame_mark(topology->output, entry->buffer.frame, GST_JOURNEY_DELIVERED);
	}
	gst_entry_complete(topology, entry, 0, EVENT_UNTIMED);
}

void gst_entry_give_up(struct gst_topology *topology, struct gst_entry *entry)
{
	const struct gst_element *element = entry->pad->element;
	bool doubtful = entry->begun && gst_entry_crossed_gap(topology, entry);
	/* splitmuxsink ends its muxer's streams in a way that no hook sees. */
	bool mixed =
		mixes(element) && (entry->pad->ended || element->nature.role == GST_ROLE_MUXER);

	if (entry->held)
		gst_app_give_up(topology, entry);
	else if (topology->output->finishing)
		gst_entry_leave(topology, entry);
	else if (mixed && !doubtful)
		entry_complete_unseen(topology, entry);
	else if (doubtful || owes_output(entry))
		gst_entry_drop(topology, entry);
	else
		gst_entry_withdraw(topology, entry);
}

static void pad_note_upstream(struct gst_topology *topology, struct gst_pad *pad,
			      struct gst_element *upstream)
{
	uint32_t from;

	if (!upstream || upstream == pad->upstream)
		return;
	pad->upstream = upstream;
	from = gst_element_stage(topology, upstream);
	outlet_edge(&topology->output->outlet, from, gst_element_stage(topology, pad->element));
}

static void pad_make_room(struct gst_topology *topology, struct gst_pad *pad)
{
	struct gst_entry *oldest = TAILQ_FIRST(&pad->entries);

	if (mixes(pad->element) && pad->entry_count == MAX_MIXER_ENTRIES)
		entry_complete_unseen(topology, oldest);
	else if (pad->entry_count == MAX_ENTRIES && oldest->begun)
		gst_entry_abandon(topology, oldest);
	else if (pad->entry_count == MAX_ENTRIES)
		gst_entry_withdraw(topology, oldest);
}

static struct gst_entry *entry_allocate(struct gst_topology *topology)
{
	struct gst_entry *entry = topology->spare_entries;

	if (!entry)
		return outlet_allocate(&topology->output->outlet, NULL, 0, sizeof(*entry));
	topology->spare_entries = TAILQ_NEXT(entry, link);
	return entry;
}

void gst_entry_add(struct gst_topology *topology, struct gst_pad *pad,
		   const struct gst_buffer *buffer, struct gst_element *upstream, uint64_t call)
{
	struct gst_entry *entry = entry_allocate(topology);
	enum gst_role role = pad->element->nature.role;
	struct gst_frame *frame = buffer->frame;

	if (!entry)
		return;
	pad_note_upstream(topology, pad, upstream);
	pad_make_room(topology, pad);
	/* Field by field, since zeroing the whole first is slow. */
	entry->buffer = *buffer;
	entry->pad = pad;
	entry->arrival = entry->time = topology->output->now;
	entry->call = call;
	entry->thread = topology->output->thread;
	entry->overtaken = 0;
	entry->counts = frame && frame->serial != pad->last_serial;
	entry->begun = entry->held = entry->taken = false;
	TAILQ_INSERT_TAIL(&pad->entries, entry, link);
	pad->entry_count++;
	pad->ended = false;
	if (buffer->pts >= 0 && buffer->pts < pad->last_pts)
		pad->reordering = MAX(pad->reordering, MIN(pad->last_pts - buffer->pts, NS_PER_S));
	pad->last_pts = buffer->pts;
	pad->element->last_arrival = entry->time;
	if (!frame)
		return;
	gst_frame_get(frame);
	pad->last_serial = frame->serial;
	pad->stream = frame->stream;
	if (pad->element->nature.habits & GST_HABIT_HANDS_OVER)
		gst_app_offer(topology, entry);

	/* A queue may not have room yet, and pieces seldom turn out to be frames. */
	if (role != GST_ROLE_QUEUE && role != GST_ROLE_PARSER && role != GST_ROLE_DEMUXER &&
	    !(role == GST_ROLE_DECODER && frame->stream.pieces))
		gst_entry_begin(topology, entry);
}

void gst_pad_report_work(struct gst_topology *topology, struct gst_pad *pad)
{
	if (pad->work && pad->stream.known)
		outlet_add(&topology->output->outlet,
			   (struct event){ .time = topology->output->now,
					   .arg = MIN(pad->work, EVENT_TIME_LIMIT),
					   .stage = gst_element_stage(topology, pad->element),
					   .stream = pad->stream.id,
					   .thread = pad->work_thread,
					   .opening = pad->stream.opening,
					   .kind = EVENT_WORK });
	pad->work = 0;
}

void gst_pad_charge(struct gst_topology *topology, struct gst_pad *pad, int64_t work)
{
	pad->work += work;
	pad->work_thread = topology->output->thread;
	/* Before the first output, the time may yet prove to be a wait for a thread. */
	if (pad->work >= MAX_UNREPORTED_WORK &&
	    (pad->matched || pad->element->nature.role == GST_ROLE_GATE))
		gst_pad_report_work(topology, pad);
	pad->work = MIN(pad->work, EVENT_TIME_LIMIT);
}

void gst_pad_drain(struct gst_topology *topology, struct gst_pad *pad)
{
	struct gst_entry *entry, *next;

	gst_entry_for_each(entry, next, pad)
		gst_entry_give_up(topology, entry);
	/* A remnant is not worth an event that would stretch its thread's life to this moment. */
	if (pad->work > NS_PER_MS)
		gst_pad_report_work(topology, pad);
	pad->work = 0;
}

void gst_pad_flush(struct gst_topology *topology, struct gst_pad *pad)
{
	struct gst_entry *entry, *next;

	gst_entry_for_each(entry, next, pad) {
		if (entry->held && !pad->element->is_taken_from)
			gst_app_give_up(topology, entry);
		else
			gst_entry_withdraw(topology, entry);
	}
	pad->last_pts = GST_RECORD_NO_PTS;
	pad->flushed = true;
	pad->ended = false;
}
