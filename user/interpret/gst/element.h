/* SPDX-License-Identifier: MIT */
/*
 * The interpreter's model of the pipelines: their elements, bins and pads, and the buffers that are
 * inside each element.
 */
#ifndef INTERPRET_GST_ELEMENT_H
#define INTERPRET_GST_ELEMENT_H

#include "base/list.h"
#include "interpret/gst/frame.h"
#include "interpret/gst/role.h"

/* The header of an RTP packet. */
struct gst_packet {
	uint32_t ssrc, timestamp;
	uint16_t number;
	uint8_t type;
	bool marker;
};

struct gst_buffer {
	int64_t pts;
	struct gst_frame *frame;
	uint32_t tag;
	uint16_t memory; /* gst_record_memory_tag() of its first memory */
	uint8_t flags; /* enum gst_record_flag */
	uint8_t head; /* enum gst_head_kind */
	uint32_t size; /* in bytes, or zero if no record gave the size */
	struct gst_packet packet;
};

/* Whether it is RTCP or a handshake. Such buffers belong to no frame, and are not followed. */
static inline bool gst_buffer_is_control(const struct gst_buffer *buffer)
{
	return buffer->head > GST_HEAD_RTP;
}

/* What the MEMORY and SHARED records ahead of a buffer's own record said about the buffer. */
struct gst_notes {
	uint64_t memory; /* the address and the size in one number, or zero */
	uint64_t shared; /* its place in shared memory, or zero */
	bool borrowed;
};

/* A buffer that has gone into an element, and has not been accounted for yet. */
struct gst_entry {
	struct list_link link;
	struct gst_buffer buffer;
	struct gst_pad *pad;
	int64_t arrival;
	/* When the element accepted it, which is after @arrival if a queue was full. */
	int64_t time;
	uint64_t call; /* the serial of the call that brought it */
	uint32_t thread;
	int port; /* for a frame that was split from a batch, as in struct gst_part; or -1 */
	uint16_t overtaken;
	/* The drop_cause to report for a drop, or zero to infer it from the element. */
	uint8_t cause;
	/* It is its frame's first buffer on this pad, so the frame's events go with it. */
	bool counts;
	bool due; /* its begin event is to be emitted as soon as it is past the pad's probes */
	bool begun; /* its begin event has been emitted */
	bool returned; /* the call that brought it is over */
	bool held; /* it waits in an appsink */
};

struct gst_pad {
	struct gst_pad *next;
	struct gst_element *element;
	unsigned int references; /* from links and RTP senders */
	uint32_t serial;
	struct gst_stream stream; /* of its latest frame */
	uint64_t last_serial;
	int64_t last_pts;
	uint16_t last_memory;
	bool has_packets; /* its buffers are RTP, RTCP or their handshake */
	bool had_rtp;
	struct gst_packet last_packet; /* the latest packet to pass this pad */

	/* These are for a source pad. */
	struct list senders;
	uint16_t demuxed_from; /* on a demuxer: the opening of the input that @stream came from */

	/* These are for a sink pad. */
	struct list entries;
	size_t entry_count, frame_count;
	uint32_t upstream; /* the stage that feeds this pad */
	unsigned int calls; /* how many calls into this pad have not returned */
	int64_t work; /* the element's working time for this pad that is not reported yet */
	uint32_t work_thread;
	int64_t last_arrival, last_exit;
	/*
	 * While a mixer's or a muxer's output is matched: the last entry that went into that
	 * output.
	 */
	struct gst_entry *taken;
	int64_t pts_shift; /* what the element adds to a PTS */
	int64_t pts_step; /* the difference between the PTS of its latest two buffers */
	int64_t reordering; /* how far its timestamps step back, as with B-frames */
	struct gst_parent last_piece; /* the chunk that the latest frame was cut from */
	int64_t last_exit_pts;
	uint16_t last_exit_number; /* the sequence number of the latest packet to leave */
	/*
	 * @blamed and @blame are copied to the frames that enter next: see struct gst_packets and
	 * struct gst_frame.
	 */
	uint16_t blamed;
	uint8_t blame;
	bool had_key_frame;
	bool behind_probes; /* its buffers go through the program's probes first */
	/*
	 * The latest frame came out although it was damaged, so the damaged frames inside may do so
	 * too.
	 */
	bool conceals;
	bool matched; /* an output buffer has been matched to an input of this pad */
	bool flushed; /* it has been flushed, and nothing has come out since */
	bool ended;
	bool unwanted; /* of a queue: its stream leads to a pad that is not linked */

	char name[sizeof(((struct gst_end_info *)0)->pad)];
};

struct gst_element {
	unsigned int references;
	uint64_t identity;
	uint32_t process;
	struct gst_element *parent;
	struct list children;
	struct list_link sibling;

	struct gst_place *place; /* see place.h; NULL until the element needs a name */
	uint32_t overall; /* its pipeline's stage */
	uint32_t program_stage; /* of an appsink */
	/* On a pipeline: the latest thread to start reading one of its appsinks. */
	uint32_t program_thread;
	struct {
		uint32_t stage;
		/* Frames are counted at the sink pad's probes, or else the source pad's. */
		bool at_sink;
		uint64_t frame; /* the serial of the latest frame that was counted */
	} probe;
	struct gst_stream own_stream;
	int64_t next_key; /* for frames with no PTS */

	uint64_t batcher; /* the identity of the element whose batches it splits */

	/* On a demuxer: the serial of the first source pad for each enum gst_media. */
	uint32_t first_pads[GST_MEDIA_AUDIO + 1];

	/* These are for a source. */
	bool has_output, is_expected;
	int64_t dead_end_due;
	/*
	 * How many packets its socket has discarded, and how many of those are not yet matched to
	 * missing sequence numbers.
	 */
	uint32_t socket_drops, socket_unclaimed;
	bool has_socket;
	/* For each enum gst_media, the payload type of its first RTP stream, plus one. */
	uint8_t payload_types[GST_MEDIA_AUDIO + 1];
	bool reports_leaks;

	/* These are for a source or a sink. */
	struct gst_app_queue *queue;
	struct gst_departures *departures;

	/* Every push reads these and the start of @info, so they lie together. */
	struct gst_pad *inputs, *outputs;
	struct gst_behaviour behaviour;
	uint32_t stage;
	int64_t facts_due;
	bool described;
	bool from_start; /* it was not running before the recording */
	bool in_use; /* it has handled a buffer, so later descriptions do not change @behaviour */
	bool paused; /* it has been seen to start or pause, and not to play since */
	bool has_stages; /* on a pipeline: at least one of its elements has a stage */
	bool halted; /* it has been told to stop */
	bool stopped; /* it has stopped, and the buffers that it held are accounted for */
	int64_t first_seen, resumed, last_arrival;

	/* What the element has been seen to do so far. */
	bool outputs_in_call; /* gives a buffer out in the call that brought it */
	bool outputs_later; /* gives a buffer out after its call has returned */
	bool lags; /* a muxer's buffer has begun with the rest of an earlier frame */
	bool rewraps; /* gives out other buffers than it was given */
	bool shares; /* gives out the memory that it was given */
	bool copies; /* gives out other memory */
	bool retimes;
	bool forwards; /* a muxer that gives out the very buffers that it was given */
	bool threaded; /* gives a buffer out on another thread */
	/*
	 * The thread that brings a buffer has been seen to wake the output thread, so that thread's
	 * waits for input are recorded.
	 */
	bool is_woken;
	bool sheds; /* skips frames that are late */
	bool reports_uses; /* a mixer or a muxer for which GST_RECORD_USES names the inputs */
	bool shares_times; /* a muxer that gives the frames of one input the time of another's */
	bool batches;
	int64_t exact_pts; /* the latest of a muxer's output times that an input had too, or zero */

	struct gst_element_info info;
};

struct gst_topology {
	struct gst_output *output;
	struct table elements; /* by identity */
	struct table places, signatures;
	struct table app_queues, pipes;
	size_t app_items;
	struct table departures; /* the sinks that have a struct gst_departures, by identity */
	struct list senders;
	struct list spare_entries;
	uint64_t serial;
	uint16_t opening;
};

uint64_t gst_identity(uint32_t process, uint64_t address);

static inline struct gst_element *gst_element_find(const struct gst_topology *topology,
						   uint32_t process, uint64_t address)
{
	return table_get(&topology->elements, gst_identity(process, address));
}

/* A new element, which the topology holds a reference to; NULL past the limit. */
struct gst_element *gst_element_add(struct gst_topology *topology, uint32_t process,
				    uint64_t address);
void gst_element_describe(struct gst_topology *topology, struct gst_element *element,
			  const struct gst_element_info *info);

/* Remove @element from the topology. Its pads must hold no entries. */
void gst_element_remove(struct gst_topology *topology, struct gst_element *element);

static inline struct gst_element *gst_element_get(struct gst_element *element)
{
	if (element)
		element->references++;
	return element;
}

void gst_element_put(struct gst_element *element);

/* The outermost bin around @element, or @element itself if it is in no bin. */
struct gst_element *gst_element_pipeline(struct gst_element *element);

/* Whether @element, or a bin around it, has been told to stop. */
bool gst_element_is_halted(const struct gst_element *element);

/*
 * Whether we saw every buffer that went into @element: it started during the recording, and no
 * records have been lost since.
 */
static inline bool gst_element_saw_all(const struct gst_topology *topology,
				       const struct gst_element *element)
{
	return element->from_start && topology->output->gap_until < element->first_seen;
}

/* Find or add the pad @name. Returns a reference to it, which also holds its element; or NULL. */
struct gst_pad *gst_pad_get(struct gst_topology *topology, struct gst_element *element, bool input,
			    const char *name);
struct gst_pad *gst_pad_hold(struct gst_pad *pad);
void gst_pad_put(struct gst_pad *pad);

/* The number at the end of the pad's name, such as 3 for sink_3; or -1. */
int gst_pad_port(const struct gst_pad *pad);

static inline struct gst_element *gst_pad_element(const struct gst_pad *pad)
{
	return pad ? pad->element : NULL;
}

static inline struct gst_entry *gst_pad_first(const struct gst_pad *pad)
{
	return list_first(&pad->entries, struct gst_entry, link);
}

static inline struct gst_entry *gst_pad_last(const struct gst_pad *pad)
{
	return list_last(&pad->entries, struct gst_entry, link);
}

#endif
