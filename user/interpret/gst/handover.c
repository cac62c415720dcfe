// SPDX-License-Identifier: MIT
#include "interpret/gst/handover.h"

#include "interpret/gst/pipe.h"
#include "interpret/gst/rtp.h"

/*
 * How many buffers a sink can have for a source to borrow: its latest, and the one that it is
 * waiting to show.
 */
#define HELD_BY_SINK 2

/*
 * How many frames are remembered for each sink. A source, or the program, may hold one buffer while
 * many more pass through the sink.
 */
#define KEPT_BY_SINK 64
#define KEPT_BY_PROGRAM 256

struct departure {
	struct gst_parent frame;
	uint64_t memory;
	int64_t pts;
	int64_t previous_left; /* when the sink was done with the frame before */
	uint16_t memory_tag;
	uint32_t first_stage;
	uint32_t thread;
	uint32_t borrower; /* the stage of the source that gave it out last */
};

/* The latest frames that left one sink. */
struct gst_departures {
	unsigned int count, capacity;
	struct departure ring[];
};

static void departure_add(struct gst_topology *topology, struct gst_element *sink, uint32_t stage,
			  const struct gst_buffer *buffer, struct gst_notes notes,
			  unsigned int capacity)
{
	struct gst_departures *departures = sink->departures;
	struct event_queue *event_queue = &topology->output->event_queue;

	if (!departures) {
		departures = sink->departures = event_queue_allocate(
			event_queue, NULL, 0,
			sizeof(*departures) + capacity * sizeof(*departures->ring));
		if (!departures)
			return;
		departures->capacity = capacity;
		event_queue_check(event_queue,
				  table_put(&topology->departures, sink->identity, sink));
	}
	departures->ring[departures->count++ % departures->capacity] = (struct departure){
		.frame = gst_frame_parent(buffer->frame, stage),
		.memory = notes.memory,
		.pts = buffer->pts,
		.previous_left = sink->inputs ? sink->inputs->last_exit : 0,
		.memory_tag = buffer->memory,
		.first_stage = buffer->frame->first_stage,
		.thread = topology->output->thread,
		.borrower = GST_STAGE_UNNAMED,
	};
}

/* The sink's latest departure if @back is 1, the one before if it is 2, and so on; or NULL. */
static struct departure *departure_at(const struct gst_element *sink, unsigned int back)
{
	struct gst_departures *departures = sink->departures;

	return back <= MIN(departures->count, departures->capacity) ?
		       &departures->ring[(departures->count - back) % departures->capacity] :
		       NULL;
}

static void token_emit(struct gst_topology *topology, enum event_kind kind, uint32_t stage,
		       const struct gst_frame *frame, uint64_t token, uint8_t flags)
{
	struct event event = gst_event(topology->output, kind, stage);

	event.token = (int64_t)token;
	event.flags = flags;
	gst_frame_emit(topology->output, frame, event);
}

void gst_handover_send(struct gst_topology *topology, const struct gst_entry *entry,
		       struct gst_notes notes)
{
	const struct gst_buffer *buffer = &entry->buffer;
	struct gst_pad *pad = entry->pad;
	struct gst_element *sink = pad->element;

	if (unlikely(sink->info.pipe))
		gst_pipe_write(topology, sink, buffer);
	if (!buffer->frame)
		return;
	if (buffer->head == GST_HEAD_RTP) {
		if (entry->counts || buffer->packet.timestamp != pad->last_packet.timestamp)
			token_emit(topology, EVENT_SEND, sink->stage, buffer->frame,
				   gst_rtp_token(&buffer->packet), EVENT_GLOBAL);
		pad->last_packet = buffer->packet;
	} else if (notes.shared) {
		token_emit(topology, EVENT_SEND, sink->stage, buffer->frame, notes.shared, 0);
	} else if (notes.memory && !(sink->behaviour.flags & GST_BEHAVIOUR_APP)) {
		departure_add(topology, sink, sink->stage, buffer, notes, KEPT_BY_SINK);
	}
}

static const struct gst_frame *chain_frame(const struct gst_chain *chain)
{
	return chain && chain->pad && chain->count ? chain->buffers[chain->count - 1].frame : NULL;
}

void gst_handover_share(struct gst_topology *topology, const struct gst_chain *chain,
			uint64_t place)
{
	if (chain_frame(chain))
		token_emit(topology, EVENT_SEND, chain->pad->element->stage, chain_frame(chain),
			   place, 0);
}

void gst_handover_take(struct gst_topology *topology, struct gst_element *sink, uint32_t stage,
		       const struct gst_buffer *buffer, struct gst_notes notes)
{
	if (buffer->frame)
		departure_add(topology, sink, stage, buffer, notes, KEPT_BY_PROGRAM);
}

/*
 * Score, from 0 to 4, how likely it is that @buffer was made from @departure. An equal address
 * counts only if the memory has another holder, since it may otherwise have been freed and
 * allocated again. An equal PTS is weaker evidence, since cameras can have equal timestamps.
 */
static int evidence(const struct departure *departure, const struct gst_buffer *buffer,
		    struct gst_notes notes, uint32_t thread)
{
	bool memory = notes.memory && departure->memory == notes.memory;

	if (buffer->pts == GST_RECORD_NO_PTS || departure->pts != buffer->pts)
		return memory && notes.borrowed ? 3 : 0;
	return memory && notes.borrowed ? 4 : 1 + (departure->thread == thread);
}

/*
 * The frame that the program took from an appsink during the call @outer, or else the frame that
 * the call brought.
 */
static struct gst_parent nested_parent(const struct gst_chain *outer)
{
	if (outer && outer->taken.stream.known)
		return outer->taken;
	return gst_frame_parent(chain_frame(outer),
				chain_frame(outer) ? outer->pad->element->stage : 0);
}

struct gst_parent gst_handover_trace(struct gst_topology *topology, uint32_t process,
				     const struct gst_buffer *buffer, struct gst_notes notes,
				     const struct gst_chain *outer)
{
	const struct departure *best = NULL, *departure;
	const struct gst_element *sink, *best_sink = NULL;
	bool ambiguous = false;
	int most = 0;

	table_for_each(&topology->departures, sink) {
		if (sink->process != process || !(sink->behaviour.flags & GST_BEHAVIOUR_APP))
			continue;
		for (unsigned int back = 1; (departure = departure_at(sink, back)); back++) {
			int weight = evidence(departure, buffer, notes, topology->output->thread);

			if (weight > most) {
				most = weight;
				best = departure;
				best_sink = sink;
				ambiguous = false;
			} else if (weight && weight == most && sink != best_sink) {
				ambiguous = true;
			}
			if (weight)
				break;
		}
	}
	if (best && !ambiguous && (most > 1 || !chain_frame(outer)))
		return best->frame;
	return nested_parent(outer);
}

/*
 * Whether the output may have a sink's memory although it is not flagged as borrowed. A live source
 * makes its buffer and then waits for the clock, and the sink may release the memory meanwhile. We
 * allow for that if the source has borrowed before, or if it has been watched from its start and
 * has never used memory of its own.
 */
static bool may_have_borrowed(const struct gst_exit *exit)
{
	const struct gst_element *source = exit->element;

	return exit->made < exit->topology->output->now && exit->buffer->memory &&
	       (source->shares || (!source->copies && gst_exit_saw_all(exit)));
}

/*
 * Find the departure that has the output's memory, among those that @sink has held since the output
 * was made. Earlier ones have been freed, and any source may have been given their addresses.
 */
static struct departure *find_lent(const struct gst_exit *exit, const struct gst_element *sink)
{
	unsigned int held =
		sink->behaviour.flags & GST_BEHAVIOUR_APP ? KEPT_BY_PROGRAM : HELD_BY_SINK;
	const struct gst_pad *input = sink->inputs;
	int64_t left = !input || input->entry_count ? INT64_MAX : input->last_exit;
	struct departure *departure;

	for (unsigned int back = 1; (departure = departure_at(sink, back)); back++) {
		/* A source that repeats a picture must not find it at its own sink. */
		if (departure->first_stage != exit->element->stage &&
		    (exit->notes.borrowed ? departure->memory == exit->notes.memory :
					    departure->memory_tag == exit->buffer->memory))
			return departure;
		if (left <= exit->made && (!exit->notes.borrowed || back >= held))
			break;
		left = departure->previous_left;
	}
	return NULL;
}

struct gst_parent gst_handover_find(const struct gst_exit *exit, uint8_t *flags)
{
	struct gst_element *source = exit->element;
	const struct gst_element *sink;

	if (unlikely(exit->outer))
		return nested_parent(exit->outer);
	if (likely(!exit->notes.borrowed && !may_have_borrowed(exit)))
		return (struct gst_parent){ 0 };
	table_for_each(&exit->topology->departures, sink) {
		struct departure *departure;

		/* A program may free a buffer at any time, and its address come again. */
		if (sink->process != source->process ||
		    (!exit->notes.borrowed && sink->behaviour.flags & GST_BEHAVIOUR_APP))
			continue;
		departure = find_lent(exit, sink);
		if (!departure)
			continue;
		source->shares = true;
		if (departure->borrower == source->stage) {
			*flags |= EVENT_REPEATED;
			return (struct gst_parent){ 0 };
		}
		departure->borrower = gst_element_stage(exit->topology, source);
		return departure->frame;
	}
	source->copies |= !exit->notes.borrowed;
	return (struct gst_parent){ 0 };
}

void gst_handover_receive(const struct gst_exit *exit, struct gst_frame *frame,
			  struct gst_parent parent)
{
	struct gst_output *output = exit->topology->output;

	if (unlikely(exit->notes.shared))
		token_emit(exit->topology, EVENT_RECEIVE, frame->first_stage, frame,
			   exit->notes.shared, 0);
	if (unlikely(exit->element->info.pipe))
		parent = gst_pipe_read(exit, frame);
	if (unlikely(parent.stream.known) && parent.stage < GST_STAGE_UNNAMED) {
		event_queue_edge(&output->event_queue, parent.stage, frame->first_stage);
		gst_frame_link(output, parent, frame, frame->first_stage);
	}
}

void gst_handover_leave(struct gst_topology *topology, struct gst_element *element)
{
	gst_pipe_leave(topology, element);
	table_remove(&topology->departures, element->identity);
	free(element->departures);
	element->departures = NULL;
}
