// SPDX-License-Identifier: MIT
#include "interpret/gst/entry.h"

#include "base/util.h"

/*
 * A pad with more entries than this has lost them, or its element gives them out in a way that we
 * cannot follow.
 */
#define MAX_ENTRIES 65536
#define MAX_MIXER_ENTRIES 1024

/* A decoder holds no more frames than it can reorder, and one for each of its threads. */
#define MAX_DECODING 64

/*
 * Working time that no frame's end has reported is emitted as EVENT_WORK once there is this much.
 */
#define MAX_UNREPORTED_WORK (100 * NS_PER_MS)

static bool mixes(const struct gst_element *element)
{
	return element->behaviour.role == GST_ROLE_MUXER ||
	       element->behaviour.role == GST_ROLE_MIXER;
}

/* Whether the element needs each frame to be complete, along with the frames that it refers to. */
static bool decodes(const struct gst_element *element)
{
	enum gst_role role = element->behaviour.role;

	return role == GST_ROLE_DEPAYLOADER || role == GST_ROLE_PARSER || role == GST_ROLE_DECODER;
}

static inline struct event entry_event(struct gst_topology *topology, const struct gst_entry *entry,
				       enum event_kind kind)
{
	return gst_event(topology->output, kind, gst_element_stage(topology, entry->pad->element));
}

static void entry_free(struct gst_topology *topology, struct gst_entry *entry)
{
	list_remove(&entry->pad->entries, &entry->link);
	entry->pad->entry_count--;
	entry->pad->frame_count -= entry->counts;
	gst_frame_put(topology->output, entry->buffer.frame);
	list_prepend(&topology->spare_entries, &entry->link);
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
	if (entry->pad->element->behaviour.role == GST_ROLE_QUEUE)
		entry->time = MAX(entry->time, entry->pad->last_exit);
	event = entry_event(topology, entry, EVENT_BEGIN);
	event.time = entry->time;
	event.thread = entry->thread;
	gst_frame_emit(topology->output, entry->buffer.frame, event);
	entry->begun = true;
}

void gst_entry_hand_on(struct gst_entry *from, struct gst_entry *to)
{
	if (!from->counts || to->counts)
		return;
	to->begun = from->begun;
	to->time = from->time;
	to->arrival = from->arrival;
	to->counts = true;
	from->counts = from->begun = false;
}

void gst_entry_complete(struct gst_topology *topology, struct gst_entry *entry, int64_t work,
			uint8_t flags)
{
	struct gst_pad *pad = entry->pad;

	if (entry->counts) {
		struct event event = entry_event(topology, entry, EVENT_END);

		gst_entry_begin(topology, entry);
		event.work = MIN(pad->work + work, EVENT_TIME_LIMIT);
		event.flags = flags;
		pad->work = 0;
		pad->conceals = entry->buffer.frame->blame;
		gst_frame_emit(topology->output, entry->buffer.frame, event);
		if (entry->buffer.frame->stream.pieces)
			gst_element_flag(topology, pad->element, STAGE_PIECES);
		if (flags & EVENT_UNTIMED)
			gst_frame_untime(entry->buffer.frame);
	} else {
		gst_pad_charge(topology, pad, work);
	}
	pad->last_exit = topology->output->now;
	pad->last_exit_pts = entry->buffer.pts;
	entry_free(topology, entry);
}

static enum drop_cause entry_cause(const struct gst_entry *entry)
{
	const struct gst_element *element = entry->pad->element;
	bool awaited;

	if (entry->cause)
		return entry->cause;
	if (decodes(element) && entry->buffer.frame->blame)
		return gst_frame_blame(entry->buffer.frame, &awaited);
	if (element->sheds)
		return CAUSE_LATE;
	switch (element->behaviour.role) {
	case GST_ROLE_QUEUE:
	case GST_ROLE_JITTER_BUFFER:
		return CAUSE_OVERFLOW;
	case GST_ROLE_GATE:
		return CAUSE_PROGRAM;
	case GST_ROLE_DEPAYLOADER:
		return CAUSE_DAMAGED;
	case GST_ROLE_MIXER:
		return CAUSE_RATE;
	default:
		/*
		 * An element that only selects among unchanged pictures, as videorate does, drops
		 * them to lower the rate.
		 */
		return element->shares && !element->copies && element->behaviour.media ?
			       CAUSE_RATE :
			       CAUSE_UNKNOWN;
	}
}

/*
 * Report the packets of a dropped entry as lost. Damaged frames are left out at a depayloader,
 * parser or decoder, since their packets were counted where they went missing.
 */
static void entry_lose_packets(struct gst_topology *topology, const struct gst_entry *entry,
			       enum drop_cause cause)
{
	struct gst_element *element = entry->pad->element;
	const struct gst_frame *frame = entry->buffer.frame;
	int64_t count = 0;

	if (decodes(element)) {
		if (entry->counts && frame->packets && cause == CAUSE_KEYFRAME)
			count = frame->packets->count;
	} else if (entry->buffer.head == GST_HEAD_RTP) {
		count = 1;
		if (frame->packets)
			*gst_sequence_slot(frame->packets->sequence, entry->buffer.packet.number) =
				cause;
	}
	gst_stream_lose_packets(topology->output, frame->stream,
				gst_element_stage(topology, element), cause, count);
}

void gst_entry_abandon(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->counts) {
		gst_frame_emit(topology->output, entry->buffer.frame,
			       entry_event(topology, entry, EVENT_ABANDON));
		gst_frame_mark(topology->output, entry->buffer.frame, GST_OUTCOME_UNKNOWN);
	}
	entry_free(topology, entry);
}

void gst_entry_drop(struct gst_topology *topology, struct gst_entry *entry)
{
	struct gst_frame *frame = entry->buffer.frame;
	struct event event;

	if (entry->pad->unwanted || !frame) {
		gst_entry_withdraw(topology, entry);
		return;
	}
	if (gst_entry_crossed_gap(topology, entry)) {
		gst_entry_abandon(topology, entry);
		return;
	}
	event = entry_event(topology, entry, EVENT_DROP);
	event.cause = entry_cause(entry);
	entry_lose_packets(topology, entry, event.cause);
	if (entry->counts) {
		gst_frame_emit(topology->output, frame, event);
		gst_frame_mark_dropped(topology->output, frame, event.cause);
	}
	entry_free(topology, entry);
}

void gst_entry_leave(struct gst_topology *topology, struct gst_entry *entry)
{
	struct gst_output *output = topology->output;
	struct gst_frame *frame = entry->buffer.frame;

	/* A parser may already have put a chunk in a frame. */
	if (frame &&
	    (!frame->stream.pieces || entry->pad->element->behaviour.role == GST_ROLE_QUEUE))
		gst_entry_begin(topology, entry);
	if (frame && entry->begun && !output->finishing)
		gst_frame_emit(output, frame, entry_event(topology, entry, EVENT_STOP));
	if (entry->counts)
		gst_frame_mark(output, frame,
			       output->finishing ? GST_OUTCOME_ONGOING : GST_OUTCOME_STOPPED);
	entry_free(topology, entry);
}

void gst_entry_withdraw(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->begun)
		gst_frame_emit(topology->output, entry->buffer.frame,
			       entry_event(topology, entry, EVENT_WITHDRAW));
	entry_free(topology, entry);
}

static bool is_blamed(const struct gst_entry *entry)
{
	return entry->counts && entry->buffer.frame->blame && decodes(entry->pad->element);
}

/*
 * Whether the element is expected to give one output for this entry, so that its absence is a drop.
 */
static bool owes_output(const struct gst_entry *entry)
{
	const struct gst_element *element = entry->pad->element;
	const struct gst_frame *frame = entry->buffer.frame;

	if (!frame || is_blamed(entry))
		return frame;
	switch (element->behaviour.role) {
	case GST_ROLE_QUEUE:
	case GST_ROLE_JITTER_BUFFER:
		return true;
	case GST_ROLE_GATE:
		/* typefind reads chunks for itself. */
		return !frame->stream.pieces;
	case GST_ROLE_DEPAYLOADER:
		/* Packets that end with no marker may be only a codec's parameters. */
		return entry->counts && frame->packets && frame->packets->has_marker &&
		       entry->pad->matched;
	case GST_ROLE_DECODER:
		return !element->retimes && entry->buffer.pts != GST_RECORD_NO_PTS &&
		       entry->counts && !frame->stream.pieces;
	case GST_ROLE_ENCODER:
		/*
		 * An audio encoder regroups its samples, so inputs and outputs do not match one to
		 * one.
		 */
		return element->behaviour.media == GST_MEDIA_VIDEO && !element->retimes &&
		       entry->buffer.pts != GST_RECORD_NO_PTS;
	case GST_ROLE_MIXER:
		return element->behaviour.media == GST_MEDIA_VIDEO;
	case GST_ROLE_PLAIN:
		/*
		 * If new buffers come out after the call has returned, each may be made of several
		 * inputs.
		 */
		return entry->pad->matched &&
		       ((element->shares && !element->copies) ||
			(!element->retimes && !(element->outputs_later && element->rewraps)));
	default:
		return false;
	}
}

/*
 * For an entry that is left when its element stops: whether the element had already discarded it,
 * rather than still holding it.
 */
static bool was_discarded(const struct gst_entry *entry)
{
	const struct gst_pad *pad = entry->pad;

	if (entry->held || !owes_output(entry))
		return false;
	if (pad->element->behaviour.role == GST_ROLE_GATE)
		return entry->returned;
	if (is_blamed(entry) && !pad->conceals)
		return true;
	return entry->overtaken && decodes(pad->element) && entry->buffer.pts < pad->last_exit_pts;
}

/* A mixer or a muxer has put the entry into some output, but we cannot tell which. */
static void entry_complete_unseen(struct gst_topology *topology, struct gst_entry *entry)
{
	if (entry->counts)
		gst_frame_mark(topology->output, entry->buffer.frame, GST_OUTCOME_DELIVERED);
	gst_entry_complete(topology, entry, 0, EVENT_UNTIMED);
}

void gst_entry_give_up(struct gst_topology *topology, struct gst_entry *entry)
{
	struct gst_element *element = entry->pad->element;
	bool doubtful = entry->begun && gst_entry_crossed_gap(topology, entry);
	bool over = element->stopped || topology->output->finishing;

	/*
	 * splitmuxsink ends its muxer's streams in a way that no hook sees, and then restarts it.
	 */
	if (over && element->behaviour.role == GST_ROLE_MUXER && !topology->output->finishing &&
	    !gst_element_pipeline(element)->halted)
		over = false;
	if (over && !doubtful && !was_discarded(entry))
		gst_entry_leave(topology, entry);
	else if (doubtful || owes_output(entry))
		gst_entry_drop(topology, entry);
	else if (mixes(element))
		entry_complete_unseen(topology, entry);
	else
		gst_entry_withdraw(topology, entry);
}

static void pad_note_upstream(struct gst_topology *topology, struct gst_pad *pad,
			      const struct gst_pad *upstream, const struct gst_frame *frame)
{
	uint32_t from;

	if (!upstream)
		return;
	from = gst_element_stage(topology, upstream->element);
	if (likely(from == pad->upstream))
		return;
	pad->upstream = from;
	if (pad->element->stage == GST_STAGE_UNNAMED)
		gst_element_name_stage(topology, pad->element, upstream, frame->stream.id);
	event_queue_edge(&topology->output->event_queue, from, pad->element->stage);
}

static void pad_make_room(struct gst_topology *topology, struct gst_pad *pad)
{
	struct gst_entry *oldest = gst_pad_first(pad);

	if (mixes(pad->element) && pad->entry_count >= MAX_MIXER_ENTRIES)
		gst_entry_give_up(topology, oldest);
	else if (pad->entry_count >= MAX_ENTRIES && oldest->begun)
		gst_entry_abandon(topology, oldest);
	else if (pad->entry_count >= MAX_ENTRIES)
		gst_entry_withdraw(topology, oldest);

	/*
	 * A decoder that waits for a key frame has no output that would reveal its drops, so settle
	 * them here.
	 */
	while (pad->frame_count > MAX_DECODING && decodes(pad->element)) {
		oldest = gst_pad_first(pad);
		if (oldest->counts && !is_blamed(oldest))
			break;
		gst_entry_give_up(topology, oldest);
	}
}

static struct gst_entry *entry_allocate(struct gst_topology *topology)
{
	struct gst_entry *entry = list_first(&topology->spare_entries, struct gst_entry, link);

	if (!entry)
		return event_queue_allocate(&topology->output->event_queue, NULL, 0,
					    sizeof(*entry));
	list_remove(&topology->spare_entries, &entry->link);
	return entry;
}

static bool is_new_frame(struct gst_pad *pad, const struct gst_buffer *buffer)
{
	struct gst_packets *packets = buffer->frame->packets;

	if (buffer->frame->serial == pad->last_serial)
		return false;
	if (!packets || buffer->head != GST_HEAD_RTP)
		return true;
	for (unsigned int i = 0; i < packets->pad_count; i++)
		if (packets->pads[i] == pad->serial)
			return false;
	if (packets->pad_count < ARRAY_SIZE(packets->pads))
		packets->pads[packets->pad_count++] = pad->serial;
	return true;
}

static void pad_note_pts(struct gst_pad *pad, int64_t pts)
{
	if (pts >= 0 && pts < pad->last_pts)
		pad->reordering = MAX(pad->reordering, MIN(pad->last_pts - pts, NS_PER_S));
	else if (pad->last_pts >= 0 && pts > pad->last_pts)
		pad->pts_step = pts - pad->last_pts;
	pad->last_pts = pts;
}

/* A frame that comes before the first key frame has nothing to be decoded against. */
static void pad_note_key_frame(struct gst_topology *topology, struct gst_pad *pad,
			       const struct gst_buffer *buffer)
{
	struct gst_frame *frame = buffer->frame;

	if (!(buffer->flags & GST_RECORD_DELTA) || !gst_element_saw_all(topology, pad->element))
		pad->had_key_frame = true;
	else if (!frame->blame && !frame->stream.pieces && !frame->packets)
		frame->blame = CAUSE_KEYFRAME;
}

struct gst_entry *gst_entry_add(struct gst_topology *topology, struct gst_pad *pad,
				const struct gst_buffer *buffer, const struct gst_pad *upstream,
				uint64_t call)
{
	struct gst_entry *entry = entry_allocate(topology);
	enum gst_role role = pad->element->behaviour.role;
	struct gst_frame *frame = buffer->frame;

	if (!entry)
		return NULL;
	if (unlikely(pad->entry_count > MAX_DECODING))
		pad_make_room(topology, pad);
	/* Field by field, since zeroing the whole first is slow. */
	entry->buffer = *buffer;
	entry->pad = pad;
	entry->arrival = entry->time = topology->output->now;
	entry->call = call;
	entry->thread = topology->output->thread;
	entry->port = -1;
	entry->overtaken = entry->cause = 0;
	entry->counts = frame && is_new_frame(pad, buffer);
	entry->begun = entry->held = entry->returned = false;
	list_append(&pad->entries, &entry->link);
	pad->entry_count++;
	pad->frame_count += entry->counts;
	pad->ended = false;
	pad_note_pts(pad, buffer->pts);
	pad->last_memory = buffer->memory;
	pad->element->last_arrival = pad->last_arrival = entry->time;
	pad->element->in_use = true;
	if (!frame)
		return entry;
	gst_frame_get(frame);
	pad->last_serial = frame->serial;
	pad->stream = frame->stream;
	pad_note_upstream(topology, pad, upstream, frame);
	if (!pad->had_key_frame && (role == GST_ROLE_PARSER || role == GST_ROLE_DECODER))
		pad_note_key_frame(topology, pad, buffer);

	/*
	 * Delay the begin where it may not hold: a queue may have no room yet, and the chunks that
	 * go into a parser are seldom whole frames.
	 */
	entry->due = role != GST_ROLE_QUEUE && role != GST_ROLE_PARSER &&
		     role != GST_ROLE_DEMUXER && !(decodes(pad->element) && frame->stream.pieces);
	if (entry->due && !pad->behind_probes)
		gst_entry_begin(topology, entry);
	return entry;
}

void gst_entry_postpone(struct gst_topology *topology, struct gst_entry *entry)
{
	/*
	 * Only the first buffer on this pad can have begun, since @behind_probes delays the begins
	 * of later ones.
	 */
	if (entry->begun)
		gst_frame_emit(topology->output, entry->buffer.frame,
			       entry_event(topology, entry, EVENT_WITHDRAW));
	entry->begun = false;
	entry->time = entry->arrival = topology->output->now;
	entry->pad->behind_probes = true;
}

void gst_entry_split(struct gst_topology *topology, struct gst_entry *entry)
{
	const struct gst_frame *batch = entry->buffer.frame;

	for (size_t i = 0; i < batch->part_count; i++) {
		struct gst_entry *part = entry_allocate(topology);

		if (!part)
			break;
		*part = *entry;
		part->buffer.frame = gst_frame_get(batch->parts[i].frame);
		part->buffer.pts = batch->parts[i].pts;
		part->port = batch->parts[i].port;
		list_insert(&entry->pad->entries, entry->link.previous, &part->link);
		entry->pad->entry_count++;
		entry->pad->frame_count += part->counts;
	}
	entry_free(topology, entry);
}

void gst_pad_report_work(struct gst_topology *topology, struct gst_pad *pad)
{
	if (pad->work && pad->stream.known)
		event_queue_add(&topology->output->event_queue,
				(struct event){ .time = topology->output->now,
						.work = MIN(pad->work, EVENT_TIME_LIMIT),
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
	/*
	 * Before the first output, this time may still turn out to be a wait for the element's own
	 * thread.
	 */
	if (pad->work >= MAX_UNREPORTED_WORK &&
	    (pad->matched || pad->element->behaviour.role == GST_ROLE_GATE))
		gst_pad_report_work(topology, pad);
	pad->work = MIN(pad->work, EVENT_TIME_LIMIT);
}

void gst_pad_drain(struct gst_topology *topology, struct gst_pad *pad)
{
	struct gst_entry *entry, *next;

	gst_entry_for_each(entry, next, pad)
		gst_entry_give_up(topology, entry);
	/*
	 * The event has the current time, and would make its thread seem to have lived until now.
	 * That is not worth it for a millisecond of work or less.
	 */
	if (pad->work > NS_PER_MS)
		gst_pad_report_work(topology, pad);
	pad->work = 0;
}

void gst_pad_flush(struct gst_topology *topology, struct gst_pad *pad)
{
	struct gst_entry *entry, *next;

	gst_entry_for_each(entry, next, pad) {
		if (pad->element->halted)
			gst_entry_leave(topology, entry);
		else
			gst_entry_withdraw(topology, entry);
	}
	pad->last_pts = GST_RECORD_NO_PTS;
	pad->flushed = true;
	pad->ended = pad->had_rtp = false;
}

void gst_entries_release(struct gst_topology *topology)
{
	while (!list_is_empty(&topology->spare_entries))
		free(entry_allocate(topology));
}
