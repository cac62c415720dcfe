/* SPDX-License-Identifier: MIT */
/* The elements, bins and pads that the records describe, and the buffers that are in them. */
#ifndef INTERPRET_GST_ELEMENT_H
#define INTERPRET_GST_ELEMENT_H

#include "base/list.h"
#include "interpret/gst/frame.h"
#include "interpret/gst/role.h"

/* The head of an RTP packet. */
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
	uint16_t memory; /* its tag */
	uint8_t flags; /* enum gst_record_flag */
	uint8_t head; /* enum gst_head_kind */
	uint32_t size; /* where it was reported */
	struct gst_packet packet;
};

/* RTCP and the like, which is no part of any frame and is not followed. */
static inline bool gst_buffer_is_helper(const struct gst_buffer *buffer)
{
	return buffer->head > GST_HEAD_RTP;
}

/* What the records before a buffer's own have said about it. */
struct gst_notes {
	uint64_t memory; /* its address and size, or zero */
	uint64_t shared; /* its place in shared memory, or zero */
	bool borrowed;
};

/* A buffer that has gone into an element, and has not been accounted for yet. */
struct gst_entry {
	struct list_link link;
	struct gst_buffer buffer;
	struct gst_pad *pad;
	int64_t arrival;
	int64_t time; /* when it was let in, which in a queue can be later */
	uint64_t call; /* the serial of the call that brought it */
	uint32_t thread;
	int port; /* of a frame from a batch, as in struct gst_part */
	uint16_t overtaken;
	uint8_t cause; /* if it is dropped, and the element's role does not say it better */
	bool counts; /* it is the first buffer of its frame here */
	bool due; /* its begin event is to go out as soon as it is in the element */
	bool begun; /* its begin event is out */
	bool returned; /* the call that brought it is over */
	bool held; /* it waits in an appsink */
};

struct gst_pad {
	struct gst_pad *next;
	struct gst_element *element;
	unsigned int references; /* from links and RTP senders */
	uint32_t serial;
	char name[sizeof(((struct gst_end_info *)0)->pad)];
	struct gst_stream stream; /* of its latest frame */
	uint64_t last_serial;
	int64_t last_pts;
	bool has_packets; /* its buffers are RTP, RTCP or their handshake */
	bool had_rtp;
	struct gst_packet last_packet; /* the latest that went over it */

	/* A source pad. */
	struct list senders;
	uint16_t last_memory;
	uint16_t demuxed_from; /* the opening that a demuxer has made @stream of */

	/* A sink pad. */
	struct list entries;
	size_t entry_count, frame_count;
	uint32_t upstream; /* the stage */
	unsigned int calls; /* how many are inside it now */
	int64_t work; /* not reported yet */
	uint32_t work_thread;
	int64_t last_arrival, last_exit;
	struct gst_entry
		*taken; /* while a mixer's or a muxer's buffer is matched: the last in it */
	int64_t pts_shift; /* what the element adds to a PTS */
	int64_t pts_step; /* between its latest two buffers */
	int64_t reordering; /* how far its timestamps step back, as with B-frames */
	struct gst_parent last_piece; /* that a frame was cut from */
	int64_t last_exit_pts;
	uint16_t last_exit_number; /* of a packet */
	uint16_t blamed; /* for the frames that come next, as in struct gst_packets */
	uint8_t blame;
	bool had_key_frame;
	bool behind_probes; /* its buffers go through the program's probes first */
	bool conceals; /* the latest frame out had a blame, so those inside may come out too */
	bool matched; /* an output has been traced back to it */
	bool flushed; /* and nothing has come out since */
	bool ended;
	bool unwanted; /* of a queue: its stream leads to a pad that is not linked */
};

struct gst_element {
	unsigned int references;
	uint64_t identity;
	uint32_t process;
	struct gst_element_info info;
	struct gst_nature nature;
	struct gst_element *parent;
	struct list children;
	struct list_link sibling;
	struct gst_pad *inputs, *outputs;

	struct gst_place *place; /* NULL until it needs one */
	uint32_t stage;
	uint32_t overall; /* its pipeline's stage */
	uint32_t program_stage; /* of an appsink */
	uint32_t program_thread; /* of a pipeline: the latest to start reading its appsinks */
	struct {
		uint32_t stage;
		bool at_sink; /* on which side its frames are counted */
		uint64_t frame; /* the serial of the latest */
	} probe;
	struct gst_stream own_stream;
	int64_t next_key; /* for frames with no PTS */

	bool described;
	bool from_start; /* it was not running before the recording */
	bool in_use; /* it has handled a buffer, so its nature stands */
	bool paused; /* it has been seen to start or pause, and not to play since */
	bool has_stages; /* of a pipeline: some element in it has one */
	bool halted; /* it has been told to stop */
	bool stopped; /* and whatever it held is gone */
	int64_t first_seen, resumed, last_arrival;

	/* What it has been seen to do. */
	bool answers; /* gives a buffer out in the call that brought it */
	bool delays; /* gives a buffer out after its call has returned */
	bool lags; /* a muxer's buffer has begun with the rest of an earlier frame */
	bool rewraps; /* gives out other buffers than it was given */
	bool shares; /* gives out the memory that it was given */
	bool copies; /* gives out other memory */
	bool retimes;
	bool forwards; /* a muxer that gives out the very buffers that it was given */
	bool threaded; /* gives a buffer out on another thread */
	bool is_woken; /* the thread that brings a buffer wakes that one, so its waits for input
			  show */
	bool sheds; /* skips frames that are late */
	bool tells_uses; /* a mixer or a muxer that says which buffers it takes */
	bool shares_times; /* a muxer that gives the frames of one input the time of another's */
	bool batches;
	uint64_t batcher; /* the identity of the element whose batches it splits */

	uint32_t first_pads[GST_MEDIA_AUDIO + 1]; /* of a demuxer, by their serials */

	/* A source. */
	bool has_output, is_expected;
	int64_t facts_due, dead_end_due;
	uint32_t socket_drops, socket_credit; /* so far, and those that no gap has claimed yet */
	bool has_socket;
	uint8_t payload_types[GST_MEDIA_AUDIO + 1]; /* of its main RTP streams, plus one */
	bool tells_leaks;

	/* A source or a sink. */
	struct gst_app_queue *queue;
	struct gst_departures *departures;
};

struct gst_topology {
	struct gst_output *output;
	struct table elements; /* by identity */
	struct table places, signatures;
	struct table app_queues, pipes;
	size_t app_items;
	struct table departures; /* the sinks that have some, by identity */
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

/* Take it out of the topology. Its pads hold no entries. */
void gst_element_remove(struct gst_topology *topology, struct gst_element *element);

static inline struct gst_element *gst_element_get(struct gst_element *element)
{
	if (element)
		element->references++;
	return element;
}

void gst_element_put(struct gst_element *element);

/* Its outermost bin, or itself. */
struct gst_element *gst_element_pipeline(struct gst_element *element);

/* It, or a bin around it, has been told to stop. */
bool gst_element_is_halted(const struct gst_element *element);

/* Every buffer that has gone into it has been seen. */
static inline bool gst_element_saw_all(const struct gst_topology *topology,
				       const struct gst_element *element)
{
	return element->from_start && topology->output->gap_until < element->first_seen;
}

/* A reference to a pad, and through it to its element. */
struct gst_pad *gst_pad_get(struct gst_topology *topology, struct gst_element *element, bool input,
			    const char *name);
struct gst_pad *gst_pad_hold(struct gst_pad *pad);
void gst_pad_put(struct gst_pad *pad);

/* The number that its name ends in, or -1. */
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
