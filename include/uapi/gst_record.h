/* SPDX-License-Identifier: MIT */
/*
 * What the GStreamer plugin and the GStreamer uprobes both report, and interpret/gst/ interprets.
 * Neither keeps track of buffers: they only say what each thread calls, and when.
 *
 * A record has a time, a thread, a kind, flags, and the fields small (16 bits), id and arg (32
 * bits) and key (64 bits). This is a private protocol within one release, and is never stored.
 *
 * A record "has a buffer" if key is its PTS, arg its gst_record_tag(), and small the
 * gst_record_memory_tag() of its first memory. HEAD, MEMORY, SHARED and USES records come before
 * the record with a buffer that they add to.
 */
#ifndef UAPI_GST_RECORD_H
#define UAPI_GST_RECORD_H

#include <linux/types.h>

enum gst_record_kind {
	/* Chunk number small of a description, in key, id and arg. Zero chunks are left out. */
	GST_RECORD_CHUNK = 128,
	/*
	 * The preceding chunks are a struct gst_element_info. Its parent has been described before.
	 */
	GST_RECORD_ELEMENT,
	/*
	 * The preceding chunks are a struct gst_link_info, for the link that this thread calls id.
	 * The link's elements have been described before.
	 */
	GST_RECORD_LINK,

	/* The first 12 bytes of the buffer, in key and then arg, as they lie in memory. */
	GST_RECORD_HEAD,
	/*
	 * In process id, the buffer has arg bytes, and key is the address of its first memory. It
	 * is needed before a PUT, and before a push into a sink, out of a source whose memory is
	 * GST_RECORD_BORROWED, or out of a parser or source in a process that reads from a pipe.
	 */
	GST_RECORD_MEMORY,
	/*
	 * The buffer's data lies in memory that processes share, and key is a hash of the file and
	 * the offset. Inside a call to a sink, it says where the sink copies its buffer to.
	 */
	GST_RECORD_SHARED,
	/* The mixer or muxer that will push next on this thread has taken this record's buffer. */
	GST_RECORD_USES,

	/* A buffer of the list that is about to be pushed, other than the last. */
	GST_RECORD_ITEM,
	/* A call starts, which takes a buffer over link id. */
	GST_RECORD_PUSH,
	/* A call starts, which asks for a buffer over link id. */
	GST_RECORD_PULL,
	/* The innermost call returns the GstFlowReturn in id, and if it was a pull, a buffer. */
	GST_RECORD_RETURN,
	/* An exception or a coroutine has left the innermost calls. id says how many. */
	GST_RECORD_UNWIND,
	/* These events go downstream over link id. */
	GST_RECORD_EOS,
	GST_RECORD_FLUSH,
	/* The thread starts, and stops, waiting for a clock. */
	GST_RECORD_SLEEP,
	GST_RECORD_WAKE,
	/* A buffer goes into the queue of an appsrc or an appsink. id is gst_record_queue_id(). */
	GST_RECORD_PUT,
	/* A buffer comes out of such a queue. Only an appsink's need be reported. */
	GST_RECORD_GET,

	/* From here to GST_RECORD_EXIT, key is the address of an element in process id. */
	/* It has discarded a buffer for being late. */
	GST_RECORD_LATE,
	/* It is an appsrc that is full, and discards the buffer that it was given. */
	GST_RECORD_LEAK,
	/* Its socket has discarded arg packets so far. */
	GST_RECORD_SOCKET,
	/* It goes from NULL to READY. Its description follows, as it does after a START. */
	GST_RECORD_READY,
	GST_RECORD_START, /* from READY to PAUSED */
	GST_RECORD_PLAY, /* from PAUSED to PLAYING */
	GST_RECORD_PAUSE, /* from PLAYING to PAUSED */
	GST_RECORD_HALT, /* from PAUSED to READY */
	GST_RECORD_STOP, /* from READY to NULL */
	/* From the recorder: process id has gone, with whatever it had not stopped. */
	GST_RECORD_EXIT,

	/*
	 * The program's thread starts to wait in an appsink or an appsrc, for example because it
	 * asks for a frame that has not arrived yet.
	 */
	GST_RECORD_ASK,
	/*
	 * During a push, the callbacks of a pad's probes start, and finish. id is 1 for a sink pad,
	 * and 0 for a source pad.
	 */
	GST_RECORD_PROBE,
	GST_RECORD_PROBED,
};

enum gst_record_flag {
	/* This thread's previous record was lost. */
	GST_RECORD_AFTER_LOSS = 1 << 0,
	/* No return will be reported for this call. */
	GST_RECORD_NO_RETURN = 1 << 1,
	/* The buffer has GST_BUFFER_FLAG_DELTA_UNIT, and GST_BUFFER_FLAG_DISCONT. */
	GST_RECORD_DELTA = 1 << 2,
	GST_RECORD_DISCONT = 1 << 3,
	/* The buffer has the head that this thread reported last, so no HEAD record came. */
	GST_RECORD_SAME_HEAD = 1 << 4,
	/* On MEMORY: another buffer holds that memory too, or someone else holds this buffer. */
	GST_RECORD_BORROWED = 1 << 5,
};

#define GST_RECORD_NO_PTS (-1LL)

/* Buffers of one list past this many are counted as lost. */
#define GST_RECORD_MAX_ITEMS 65536

/* Bins nested deeper than this are taken for the pipeline. */
#define GST_RECORD_MAX_BINS 16

enum gst_element_trait {
	GST_TRAIT_PROBED = 1 << 0, /* uprobes describe it, and not the plugin */
	/* The element has GST_ELEMENT_FLAG_SINK, _SOURCE or _PROVIDE_CLOCK. */
	GST_TRAIT_SINK = 1 << 1,
	GST_TRAIT_SOURCE = 1 << 2,
	GST_TRAIT_PROVIDES_CLOCK = 1 << 3,
	/* A GstBaseSrc with no unlock(), and one that is live. */
	GST_TRAIT_NO_UNLOCK = 1 << 4,
	GST_TRAIT_LIVE = 1 << 5,
	GST_TRAIT_TASK = 1 << 6, /* its first source pad has a task */
	/* Of its class's pad templates. */
	GST_TRAIT_TAKES_ANY = 1 << 7, /* a sink template has ANY caps */
	GST_TRAIT_MANY_SINKS = 1 << 8, /* a sink template is not GST_PAD_ALWAYS */
	GST_TRAIT_MANY_SOURCES = 1 << 9, /* a source template is not GST_PAD_ALWAYS */
	/*
	 * The element has GStreamer's default name: its type and a number, as in "queue0". This
	 * need not be set if the name is that of the factory and a number, which the interpreter
	 * sees for itself.
	 */
	GST_TRAIT_NUMBERED = 1 << 10,
	/* An appsrc that may discard the buffer that it is given. */
	GST_TRAIT_LEAKY = 1 << 11,
	/* It may discard buffers without a record of that. */
	GST_TRAIT_HIDES_DROPS = 1 << 12,
	GST_TRAIT_RTCP = 1 << 13, /* a source that feeds a pad which only takes RTCP */
	GST_TRAIT_SYNCS = 1 << 14, /* it holds each buffer until that is due by the clock */
	GST_TRAIT_TELLS_ASKS =
		1 << 15, /* a sink for which, if it is an appsink, uprobes give GST_RECORD_ASK */
	/* A GstBaseSink that drops the buffers which come too late, as video sinks do. */
	GST_TRAIT_DROPS_LATE = 1 << 16,
	/* A GstVideoAggregator. Its delay is the extra time that it waits for a late input. */
	GST_TRAIT_MIXES_PICTURES = 1 << 17,
	/* The recorder read it from the memory of a process whose plugin had not described it. */
	GST_TRAIT_FOUND = 1 << 18,
	/* It skips buffers to keep to the frame rate of its output's caps, as videorate does. */
	GST_TRAIT_RESAMPLES = 1 << 19,
};

enum gst_queue_policy {
	GST_POLICY_UNKNOWN,
	GST_POLICY_WAITS,
	GST_POLICY_DROPS_NEWEST,
	GST_POLICY_DROPS_OLDEST,
};

/* A queue is full when it has reached any of these that is not zero. */
struct gst_queue_limits {
	__u32 buffers, bytes, microseconds;
	__u32 policy; /* enum gst_queue_policy */
};

/* An element, which may be a bin or the pipeline. Strings are padded with zeroes. */
struct gst_element_info {
	__u64 element; /* its address */
	__u64 parent; /* or zero */
	__u32 process;
	__u32 traits;
	__u32 sink_pads, source_pads;
	__s64 pts_shift; /* what a video encoder adds to each PTS; meaningless for other elements */
	__u64 pipe; /* a hash of the pipe that it reads or writes, or zero */
	char factory[48];
	char class[64]; /* its "klass", such as Codec/Decoder/Video */
	char name[128];
	char uri[248]; /* of a source, if known. It may hold secrets. */
	/*
	 * How long it is configured to hold each buffer, in ns. It is -1 if it holds a fixed number
	 * of buffers instead, and otherwise zero.
	 */
	__s64 delay;
	struct gst_queue_limits limits;
};

/* One end of a link. */
struct gst_end_info {
	__u64 element; /* for a ghost pad or its hidden partner, the bin; zero if there is none */
	__u32 ghost;
	__u32 unused;
	char pad[48];
};

/* What the link's caps say, where they can be read. */
enum gst_link_trait {
	GST_LINK_PACKETS = 1 << 0, /* RTP or RTCP, encrypted or not */
	GST_LINK_VIDEO = 1 << 1,
	GST_LINK_AUDIO = 1 << 2,
};

struct gst_link_info {
	__u32 process;
	__u32 traits;
	__u32 rate; /* in frames for each 1,000 s, or zero if the caps give none */
	__u32 size; /* in bytes, of the buffer whose push caused this description, or zero */
	struct gst_end_info from, to; /* as buffers flow, whichever end makes the call */
};

struct gst_chunk {
	__s64 key;
	__u32 id;
	__u32 arg;
};

union gst_description {
	struct gst_element_info element;
	struct gst_link_info link;
	struct gst_chunk chunks[sizeof(struct gst_element_info) / sizeof(struct gst_chunk)];
};

_Static_assert(sizeof(struct gst_element_info) == 35 * sizeof(struct gst_chunk), "whole chunks");
_Static_assert(sizeof(struct gst_link_info) == 9 * sizeof(struct gst_chunk), "whole chunks");

/*
 * A thread describes a link before it first uses it, and again when the peer has changed or any
 * element has had a START or a STOP, since addresses may then have been reused.
 */
static inline __u32 gst_record_link_id(__u64 pad)
{
	return (__u32)(pad >> 3) ^ (__u32)(pad >> 35);
}

static inline __u32 gst_record_queue_id(__u64 queue, __u32 process)
{
	return gst_record_link_id(queue) + process * 0x9e3779b1U;
}

/*
 * A number that tells buffers apart. Addresses are soon reused, so for a buffer without a PTS its
 * offset is mixed in.
 */
static inline __u32 gst_record_tag(__u64 buffer, __s64 pts, __u64 offset)
{
	return gst_record_link_id(buffer) +
	       (pts == GST_RECORD_NO_PTS ? (__u32)offset * 0x9e3779b1U : 0);
}

/* Tells the memories within one element apart. Zero is for a buffer with none. */
static inline __u16 gst_record_memory_tag(__u64 memory)
{
	return memory ? (__u16)(gst_record_link_id(memory) * 0x9e3779b1U >> 16) ?: 1 : 0;
}

/* What a buffer's first bytes may be, by RFC 7983 and RFC 5761. */
enum gst_head_kind {
	GST_HEAD_OTHER,
	GST_HEAD_RTP,
	GST_HEAD_RTCP,
	GST_HEAD_HANDSHAKE, /* DTLS or STUN */
};

#define GST_RECORD_HEAD_SIZE 12

/*
 * Decides which buffers get a GST_RECORD_HEAD. On a GST_LINK_PACKETS link, all do. On a link whose
 * caps are not known, those in system memory do, unless this gives GST_HEAD_OTHER. On any other
 * link, none does.
 */
static inline enum gst_head_kind gst_record_head_kind(const __u8 *head)
{
	if (head[0] >> 6 == 2)
		return head[1] >= 192 && head[1] <= 223 ? GST_HEAD_RTCP : GST_HEAD_RTP;
	if (head[0] >= 20 && head[0] <= 23 && head[1] == 0xfe && head[2] >= 0xfc && !head[3])
		return GST_HEAD_HANDSHAKE;
	if (head[0] <= 3 && head[4] == 0x21 && head[5] == 0x12 && head[6] == 0xa4 &&
	    head[7] == 0x42)
		return GST_HEAD_HANDSHAKE;
	return GST_HEAD_OTHER;
}

#endif
