/* SPDX-License-Identifier: MIT */
/*
 * What the GStreamer plugin and the GStreamer uprobes both report, and interpret/gst/ interprets.
 * Neither keeps track of buffers: they only say what each thread calls, and when.
 *
 * A record has a time, a thread, a kind, flags, and the fields small (16 bits), id and arg (32
 * bits) and key (64 bits). This is a private protocol within one release, and is never stored.
 */
#ifndef UAPI_GST_RECORD_H
#define UAPI_GST_RECORD_H

#include <linux/types.h>

enum gst_record_kind {
	/* Chunk number small of a struct gst_link_info, in key, id and arg. Zero chunks are left
	 * out. */
	GST_RECORD_CHUNK = 128,
	/* Those chunks describe the link that this thread calls id. */
	GST_RECORD_LINK,
	/* A buffer of the list that is about to be pushed, other than the last: key is its PTS, arg
	 * its tag. */
	GST_RECORD_ITEM,
	/* A call starts, which takes a buffer (key and arg, as above) over link id. */
	GST_RECORD_PUSH,
	/* A call starts, which asks for a buffer over link id. */
	GST_RECORD_PULL,
	/* The innermost call returns the GstFlowReturn in id, and if it was a pull, a buffer. */
	GST_RECORD_RETURN,
	/* The id innermost calls will report no return: an exception or a coroutine left them. */
	GST_RECORD_UNWIND,
	/* These events go downstream over link id. */
	GST_RECORD_EOS,
	GST_RECORD_FLUSH,
	/* The thread starts, and stops, waiting for a clock. */
	GST_RECORD_SLEEP,
	GST_RECORD_WAKE,
	/* The element at address key in process id has discarded a buffer for being late. */
	GST_RECORD_LATE,
	/* The appsrc at address key in process id is full, and discards a buffer. */
	GST_RECORD_LEAK,
	/* Process id puts a buffer (key and arg) in a sample, as it does to take it from an
	 * appsink. */
	GST_RECORD_TAKE,
	/* The element at address key in process id goes from READY to PAUSED, to PLAYING, or to
	 * NULL. */
	GST_RECORD_START,
	GST_RECORD_PLAY,
	GST_RECORD_STOP,
	/* From the recorder: process id has gone, with whatever it had not stopped. */
	GST_RECORD_EXIT,
};

enum gst_record_flag {
	/* This thread's previous record was lost. */
	GST_RECORD_AFTER_LOSS = 1 << 0,
	/* No return will be reported for this call. */
	GST_RECORD_NO_RETURN = 1 << 1,
};

#define GST_RECORD_NO_PTS (-1LL)

/* Buffers of one list past this many go unseen. */
#define GST_RECORD_MAX_ITEMS 1024

/* Bins nested deeper than this are taken for the pipeline. */
#define GST_RECORD_MAX_BINS 16

enum gst_end_trait {
	GST_END_GHOST = 1 << 0, /* a ghost pad, or its hidden partner */
	GST_END_SINK = 1 << 1, /* the element is a sink */
	GST_END_GENERATES =
		1 << 2, /* a GstBaseSrc with no unlock(), so one that never waits for input */
};

/* One end of a link. Strings are padded with zeroes. */
struct gst_end_info {
	__u64 element; /* its address; zero for a ghost pad, a pad with no parent, or no pad */
	__u64 pipeline; /* the address of its outermost bin, or its own */
	__u32 traits;
	__u32 sink_pads;
	__s64 pts_shift; /* what a video encoder adds to each PTS; anything, for other elements */
	char pad[48];
	char factory[48];
	char name[128];
	char bin[128]; /* the outermost bin inside the pipeline, if it is in one */
	char pipeline_name[128];
};

struct gst_link_info {
	__u32 process;
	__u32 from_probes;
	__u64 unused;
	struct gst_end_info from, to; /* as buffers flow, whichever end makes the call */
};

struct gst_chunk {
	__s64 key;
	__u32 id;
	__u32 arg;
};

union gst_link_chunks {
	struct gst_link_info info;
	struct gst_chunk chunks[sizeof(struct gst_link_info) / sizeof(struct gst_chunk)];
};

_Static_assert(sizeof(struct gst_link_info) == 65 * sizeof(struct gst_chunk), "whole chunks");

/*
 * A thread describes a link before it first uses it, and again when the peer has changed or any
 * element has started or stopped, since addresses may then have been reused.
 */
static inline __u32 gst_record_link_id(__u64 pad)
{
	return (__u32)(pad >> 3) ^ (__u32)(pad >> 35);
}

/* Tells buffers apart. Addresses are soon reused, so without a PTS the offset has to help. */
static inline __u32 gst_record_tag(__u64 buffer, __s64 pts, __u64 offset)
{
	return gst_record_link_id(buffer) +
	       (pts == GST_RECORD_NO_PTS ? (__u32)offset * 0x9e3779b1U : 0);
}

#endif
