/* SPDX-License-Identifier: MIT */
/*
 * An output, which is the stage "write". A packet may wait in it twice: in the queue that
 * interleaves the streams, and then for the end of its segment.
 */
#ifndef INTERPRET_FFMPEG_MUXER_H
#define INTERPRET_FFMPEG_MUXER_H

#include "interpret/ffmpeg/stage_row.h"

enum segmenting {
	SEGMENTS_NONE,
	SEGMENTS_AT_OPEN, /* it opens a file only when a segment is complete */
	SEGMENTS_AT_KEY, /* it opens others too, but ends a segment only at a key frame */
	SEGMENTS_UNSEEN, /* it uploads them, at times that no call tells */
};

struct muxer {
	struct context *context;
	unsigned int number;
	char kind[sizeof(((struct ffmpeg_name *)0)->kind)];
	enum segmenting segmenting;
	uint32_t pipe;
	bool whole; /* every call since it was made has been seen */
	struct output_stream *streams; /* by index */
	size_t stream_capacity;
	struct stage_row *row; /* that of its latest packet */
	uint64_t packets; /* that have left the queue */
	/* Of the call that is under way. */
	struct output_stream *current;
	uint64_t packets_at_entry;
	bool counted; /* muxer_count() has told what left the queue */
	bool opened_file;
	int64_t work;
};

void muxer_name(struct muxer *muxer, const struct ffmpeg_name *name);

void muxer_enter(struct muxer *muxer, const struct call *call);
void muxer_count(struct muxer *muxer, const struct ffmpeg_written *written);
void muxer_send_rtp(struct muxer *muxer, const struct call *call);
void muxer_return(struct muxer *muxer, const struct call *call);

/* The row for a call that has no packet. May be NULL. */
struct stage_row *muxer_main_row(struct muxer *muxer, const struct call *call);

/* Records were lost. */
void muxer_lose(struct muxer *muxer, const struct call *call);

/* What is still inside stays ongoing. */
void muxer_release(struct muxer *muxer, const struct call *call);

#endif
